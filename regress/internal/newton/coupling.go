package newton

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
)

// coupling lets sweeps use diagonal weights for a loss that couples the responses. A sample
// adds Σ dₖ(eₖ − c)² to the model, where c is the weighted mean of its changes e, and so
// adding one number to them all changes nothing.
//
// If the other classes' changes have the weighted mean 0, that is dₖ(1 − dₖ/Σd)·eₖ² in class k
// alone. Groups may span the classes, and for them c is one more block to minimise over.
type coupling struct {
	byClass bool
	// inverses has 1/Σd over the other classes, or over all. own has the weights of each class alone.
	inverses, own, mean []float64
}

// couple prepares for the current weights and coordinates.
func (s *Sweeper) couple() {
	m := s.m
	s.byClass, s.inverses = len(s.groups) == 0, array.Zeros(s.inverses, len(s.weights))
	for k := range m.Y {
		for other := range m.Y {
			if other != k || !s.byClass {
				floats.Add(m.Of(k, s.inverses), m.Of(other, s.weights))
			}
		}
	}
	s.own = array.Resize(s.own, len(s.weights))
	for i, others := range s.inverses {
		if s.own[i], s.inverses[i] = 0, 0; others > 0x1p-900 {
			s.own[i], s.inverses[i] = s.weights[i]*others/(s.weights[i]+others), 1/others
		}
	}
	if s.byClass {
		slices.SortStableFunc(s.coordinates, func(a, b coordinate) int { return a.Response - b.Response })
		for k, cursor := range s.cursors {
			cursor.Weigh(m.Of(k, s.own))
		}
	}
}

// centre takes from each sample's changes their weighted mean over the classes but one, or over all for −1.
func (s *Sweeper) centre(except int) {
	m := s.m
	s.mean, s.scratch = array.Zeros(s.mean, len(m.Weights)), array.Resize(s.scratch, len(m.Weights))
	for k := range m.Y {
		if k != except {
			f64.Multiply(s.scratch, s.vector(s.state, k), m.Of(k, s.weights))
			f64.AddScaled(s.mean, s.mean, s.scratch, 1)
		}
	}
	f64.Multiply(s.mean, s.mean, m.Of(max(except, 0), s.inverses))
	for k := range m.Y {
		f64.AddScaled(s.vector(s.state, k), s.vector(s.state, k), s.mean, -1)
	}
}
