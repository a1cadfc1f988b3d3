package penalty

import (
	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Hinge is Σ max(1 − xᵢ, 0), on real spaces. In the metric m its prox raises xᵢ by
// step/mᵢ, but not past 1. Its conjugate is Σ mᵢ·pᵢ on −1 ≤ mᵢ·pᵢ ≤ 0.
type Hinge struct{}

func init() { registry.Must(registry.RegisterElementwise(registry.Default, hinge, hinge, nil, nil)) }

func hinge[T constraints.Float](Hinge, *registry.Layout[T]) (registry.Elementwise[T], error) {
	e := registry.Kernel[T]{
		Plain: loops.Hinge[T], Weighted: loops.HingeWeighted[T],
		Value: func(x []T) float64 { return loops.SumHinge(kernels.Parts(x)) },
	}.Elementwise()
	e.Convex, e.Conjugate, e.Traits.DataUnits = true, hingeDual, true
	return e, nil
}

func hingeDual[T constraints.Float](l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
	depths := entry.StreamOf(l, s, entry.GridOf(l).Floor)
	return entry.Dual(
		func(dst, p []T, at int, w kernels.Reals[T], t float64) {
			loops.HingeDual(dst, p, depths.For(p, at), w, t)
		},
		func(p []T, at int, w kernels.Reals[T]) float64 {
			return loops.SumHingeDual(kernels.Parts(p), depths.For(p, at), w)
		}), nil
}
