package penalty

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// LogBarrier is −Σ ln xᵢ on x > 0, in real spaces. With t = step/mᵢ in the metric m
// its prox is (xᵢ + √(xᵢ² + 4t))/2, which stays positive even where that underflows.
// Its conjugate is −Σ (1 + ln(−mᵢ·pᵢ)).
type LogBarrier struct{}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, logBarrier, logBarrier, nil, nil))
}

func logBarrier[T constraints.Float](_ LogBarrier, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	least := entry.GridOf(l).Least()
	e := registry.Kernel[T]{
		Plain:    func(dst, x []T, t float64) { loops.LogBarrier(dst, x, t, least) },
		Weighted: func(dst, x []T, w kernels.Reals[T], t float64) { loops.LogBarrierWeighted(dst, x, w, t, least) },
		Value:    func(x []T) float64 { return loops.SumLogBarrier(kernels.Parts(x)) },
	}.Elementwise()
	e.Convex, e.Cost, e.Traits.DataUnits = true, 0.5, true
	e.Conjugate = func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
		return barrierDual(l, []float64{0}, entry.Map(s, math.Sqrt), []float64{-least}), nil
	}
	return e, nil
}

// barrierDual describes c·(ln(c/(wall − p)) − 1) for c = root². Its prox is cut to
// most, the last number of the domain.
func barrierDual[T constraints.Float](l *registry.Layout[T], wall, root, most []float64) registry.Elementwise[T] {
	// The size of most, which may be subnormal, is no reason to compute in 64 bits.
	walls, roots, limits := entry.NewStream(l, wall), entry.NewStream(l, root), entry.NewStream(new(*l), most)
	e := entry.Dual(
		func(dst, p []T, at int, w kernels.Reals[T], t float64) {
			loops.BarrierDual(dst, p, walls.For(p, at), roots.For(p, at), limits.For(p, at), w, t)
		},
		func(p []T, at int, w kernels.Reals[T]) float64 {
			return loops.SumBarrierDual(p, walls.For(p, at), roots.For(p, at), w)
		})
	e.Cost = 0.8
	return e
}
