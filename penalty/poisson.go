package penalty

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Poisson is Σ xᵢ − cᵢ·ln xᵢ on x ≥ 0, in real spaces, where 0·ln 0 is 0: the negative
// log-likelihood of the counts c at the rates x, up to a constant. Its prox is
// positive wherever the count is. Its conjugate in the metric m is
// Σ cᵢ·(ln(cᵢ/(1 − mᵢ·pᵢ)) − 1) on mᵢ·pᵢ ≤ 1.
type Poisson struct {
	// Counts has an entry for each element, finite and not negative.
	Counts []float64
}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, poisson, poisson, nil, nil))
}

func poisson[T constraints.Float](f Poisson, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	if err := check.NonNegative.Slice("Counts", f.Counts, l.Len); err != nil {
		return registry.Elementwise[T]{}, err
	}
	// A step times a count may be out of range where its root is not.
	rootCounts := entry.Map(f.Counts, math.Sqrt)
	counts, roots, least := l.Stream(f.Counts), l.Stream(rootCounts), entry.GridOf(l).Least()
	return registry.Elementwise[T]{
		Convex: true, Cost: 0.5, Traits: registry.Traits{DataUnits: true},
		Prox: func(dst, x []T, at int, t float64) { loops.Poisson(dst, x, roots.Slice(at, at+len(x)), t, least) },
		ProxWeighted: func(dst, x []T, at int, w kernels.Reals[T], t float64) {
			loops.PoissonWeighted(dst, x, roots.Slice(at, at+len(x)), w, t, least)
		},
		Value: func(x []T, at int) float64 { return loops.SumPoisson(kernels.Parts(x), counts.Slice(at, at+len(x))) },
		Conjugate: func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
			return poissonDual(l, s, rootCounts), nil
		},
	}, nil
}

func poissonDual[T constraints.Float](l *registry.Layout[T], s, rootCounts []float64) registry.Elementwise[T] {
	grid, roots, most := entry.GridOf(l), make([]float64, l.Len), make([]float64, l.Len)
	for i, root := range rootCounts {
		wall := s[min(i, len(s)-1)]
		if roots[i], most[i] = math.Sqrt(wall)*root, grid.Floor(wall); root > 0 {
			most[i] = grid.Below(wall)
		}
	}
	return barrierDual(l, s, roots, most)
}
