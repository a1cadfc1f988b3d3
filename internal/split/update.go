package split

import (
	"math"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// step is the numbers of one update.
type step struct {
	// The primal step is tau, and the dual steps are those that go with nextTau.
	tau, nextTau, theta float64
	// If the update is anchored, each part v of the state becomes
	// v⁺ + reach·(v⁺ − v) + pull·(anchor − v⁺), and otherwise v⁺.
	anchored    bool
	reach, pull float64
	keep        bool // x is wanted afterwards
}

// nextStep counts an update and returns its numbers.
func (s *Solver[T]) nextStep() step {
	s.updates++
	p := step{tau: s.tau, theta: 1, anchored: !s.accelerated}
	if s.accelerated {
		p.theta = 1 / math.Sqrt(1+2*acceleration*s.g.modulus*s.tau)
		s.tau *= p.theta
	}
	p.nextTau, p.pull = s.tau, 1/float64(s.updates-s.epoch.start+1)
	if p.reach = 1 - p.pull; s.smooth != nil {
		// PD3O is averaged, and may be relaxed by the factor 2 − τ·L/2.
		p.reach *= 1 - min(s.tau*s.smooth.lipschitz, 1)*overstep/2
	}
	return p
}

// forward sets v to t − τ·Σ Aₖ*·yₖ on a block.
func (s *Solver[T]) forward(v []T, tau float64, lo, hi int) {
	if len(s.terms) == 0 {
		copy(v, s.t[lo:hi])
	}
	s.addAdjoints(v, s.t, -tau, lo, hi)
}

// addAdjoints sets v to base + a·Σ Aₖ*·yₖ on a block, if there is a term. The base is a whole vector.
func (s *Solver[T]) addAdjoints(v, base []T, a float64, lo, hi int) {
	dst, from := stencil.Window[T]{Data: v, Start: lo}, stencil.Window[T]{Data: base}
	for _, f := range s.terms {
		f.stencil.AddAdjoint(dst, from, f.whole(f.y), a, lo, hi)
		from = dst
	}
}

// backward sets z to the prox of g at v, on a block.
func (s *Solver[T]) backward(z, v []T, tau float64, lo, hi int) {
	if s.isFree {
		copy(z, v)
	} else {
		_, at := pixels(s.g.whole(s.x), lo, hi)
		s.g.primal.Prox(z, v, at, tau)
	}
}

// advancePrimal moves t on from the new point z of a block, and sets the extrapolation.
// It overwrites spare.
func (s *Solver[T]) advancePrimal(p *step, z, spare []T, lo, hi int) {
	t, ahead, next := s.t[lo:hi], s.ahead[lo:hi], z
	if p.keep && !s.accelerated {
		copy(s.x[lo:hi], z)
	}
	switch {
	case s.smooth != nil:
		next = spare
		vec.AddScaled(next, z, s.smooth.grad, -p.tau)
		vec.AddScaled(ahead, next, t, -1)
		if vec.AddScaled(ahead, z, ahead, 1); !p.anchored {
			copy(t, next)
		}
	case p.anchored:
		loops.Extrapolate(kernels.Parts(z), kernels.Parts(ahead), kernels.Parts(z), kernels.Parts(t), p.theta)
	default:
		loops.Extrapolate(kernels.Parts(t), kernels.Parts(ahead), kernels.Parts(z), kernels.Parts(t), p.theta)
	}
	if p.anchored {
		mix(p, t, next, s.anchor[lo:hi])
	}
}

// mix takes a part v of the state to its place in Halpern's iteration.
func mix[T kernels.Scalar](p *step, v, next, anchor []T) {
	loops.Halpern(kernels.Parts(v), kernels.Parts(next), kernels.Parts(v), kernels.Parts(anchor), p.reach, p.pull)
}

// primalStep is the first half of an update, on a block.
func (s *Solver[T]) primalStep(p *step, w *buffers[T], lo, hi int) {
	z := w[0][:hi-lo]
	if stride := p.tau * s.g.modulus; s.accelerated && s.g.rule.Quadratic && stride <= 1 {
		// The prox of a quadratic goes part of the way to its minimiser, and needs no pass of its own.
		s.forward(z, p.tau, lo, hi)
		t := kernels.Parts(s.t[lo:hi])
		loops.DampAndExtrapolate(t, kernels.Parts(s.ahead[lo:hi]), kernels.Parts(z), kernels.Parts(s.anchor[lo:hi]), t, stride/(1+stride), p.theta)
		return
	}
	for {
		s.forward(z, p.tau, lo, hi)
		if s.backward(z, z, p.tau, lo, hi); s.accept(p, z) {
			break
		}
	}
	s.advancePrimal(p, z, w[1][:hi-lo], lo, hi)
}

// dualStep is one term's part in the second half of an update, on a block.
func (s *Solver[T]) dualStep(f *term[T], p *step, w *buffers[T], lo, hi int) {
	y, sigma := f.whole(f.y), f.sigma(p.nextTau)
	next := y
	if p.anchored {
		next = w.window(0, lo, hi)
	}
	f.stencil.AddApply(next, y, stencil.Window[T]{Data: s.ahead}, sigma, lo, hi)
	v, at := pixels(next, lo, hi)
	if f.conjugate.Prox(v, v, at, sigma); p.anchored {
		for r := range f.planes {
			mix(p, row(y, r, lo, hi), row(next, r, lo, hi), row(f.whole(f.anchor), r, lo, hi))
		}
	}
}
