package group

import (
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/points"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// A step tᵢ for each element is the metric mᵢ/tᵢ, in which each group's prox is the root
// of its secular equation.

// WithEach returns r, which is the rule of the groups' norms or balls, with a ProxEach.
func (w *Weighted[T]) WithEach(r registry.Rule[T], in space.Space[T]) registry.Rule[T] {
	return withEach(r, &w.partition, w.weights, 1, in.Weights())
}

// WholeWithEach is the same for the rule of c·‖x‖ or of the ball of radius c. In a
// space that is not Euclidean those are not of a group, and it returns r.
func WholeWithEach[T kernels.Scalar](r registry.Rule[T], c float64, in space.Space[T]) registry.Rule[T] {
	if !in.Equal(space.Euclidean[T](in.Len())) {
		return r
	}
	return withEach(r, &partition[T]{Batch: points.Batch{Len: in.Len(), Count: 1, Stride: 1}}, nil, c, nil)
}

// withEach takes groups whose strengths or radii are c·weights[g].
func withEach[T kernels.Scalar](r registry.Rule[T], p *partition[T], weights []float64, c float64, metric []float64) registry.Rule[T] {
	isBall, parts := r.Indicator, vec.PartsPerElement[T]()
	r.ProxEach = func(dst, x []T, steps []float64, scale float64) {
		size := scaling.Widen(c)
		if !isBall {
			size = size.Mul(scaling.Widen(scale))
		}
		p.splitAll(dst, x, splitting{metric, steps, weights, size, !isBall, isBall}, func(g int) {
			m := p.members(g)
			local, localLoan := scratch.Get[float64](m.count * parts)
			e := ellipsoid[T]{metric: local, dual: !isBall, ordinary: true}
			for k := range local {
				i := m.at(k / parts)
				local[k] = rule.Positive(vec.At(metric, i) / steps[i])
				e.ordinary = e.ordinary && local[k] >= 1/ordinary && local[k] <= ordinary
			}
			radius := size.Mul(scaling.Widen(vec.At(weights, g)))
			p.visit(dst, dst, g, func(_ int, z, _ []T) {
				if isBall {
					e.project(z, radius)
				} else {
					e.shrink(z, radius)
				}
			})
			localLoan.Return()
		})
	}
	if conjugate := r.Conjugate; metric == nil && conjugate != nil {
		// In a Euclidean space the norms and the balls are each other's conjugates.
		r.Conjugate = func(scale float64) (registry.Rule[T], error) {
			dual, err := conjugate(scale)
			if isBall {
				scale = 1
			}
			return withEach(dual, p, weights, c*scale, nil), err
		}
	}
	return r
}
