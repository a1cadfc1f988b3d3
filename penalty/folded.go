package penalty

import (
	"cmp"
	"slices"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// folded is a folded concave penalty, MCP or SCAD, whose weights multiply its lambda.
type folded[T kernels.Scalar] struct {
	of      func(lambda float64, weights []float64) registry.Functional
	uniform func(l *registry.Layout[T], lambda, gamma float64) (registry.Elementwise[T], error)
	each    func(l *registry.Layout[T], lambdas []float64, gamma float64) (registry.Elementwise[T], error)
	piece   func(lambda, gamma, r float64) entry.Piece
}

func (f folded[T]) describe(l *registry.Layout[T], lambda, gamma float64, weights []float64) (registry.Elementwise[T], error) {
	e, err := f.uniform(l, lambda, gamma)
	if err = cmp.Or(err, check.Weights("Weights", weights, l.Len)); err != nil {
		return e, err
	}
	if weights = slices.Clone(weights); len(weights) > 0 {
		lambdas := entry.Map(weights, func(w float64) float64 { return lambda * w })
		if err := check.Finite.Slice("Lambda·Weights", lambdas); err != nil {
			return e, err
		}
		if e, err = f.each(l, lambdas, gamma); err == nil && needsHalves(l) {
			h := halved[T]{value: 4, step: 1, gain: 2}
			h.g, err = f.each(l, entry.Map(lambdas, func(lambda float64) float64 { return lambda / 2 }), gamma)
			e = h.extend(e)
		}
		e.Traits.Restrict = func(keep []int) registry.Functional { return f.of(lambda, entry.Pick(weights, keep)) }
	}
	e.Traits.SignSymmetric, e.Traits.LeastAtZero, e.Traits.Subadditive = true, true, weights == nil
	e.Traits.Face = entry.Kinked(weights, func(w, r float64) entry.Piece { return f.piece(w*lambda, gamma, r) })
	e.Traits.Strengthen = func(s float64) registry.Functional { return f.of(s*lambda, weights) }
	return e, err
}
