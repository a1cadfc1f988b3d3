package penalty

import (
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Huber is the sum of r²/2 for r = |xᵢ| ≤ Delta, and of Delta·(r − Delta/2) for larger
// r. Delta is finite and positive. Its conjugate in the metric m is Σ |mᵢ·pᵢ|²/2 on
// |mᵢ·pᵢ| ≤ Delta.
type Huber struct{ Delta float64 }

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, huber, huber, huber, huber))
}

func huber[T kernels.Scalar](f Huber, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	delta := l.Scalar(f.Delta)
	e := registry.Kernel[T]{
		Plain:    func(dst, x []T, t float64) { loops.Huber(dst, x, t, delta) },
		Weighted: func(dst, x []T, w kernels.Reals[T], t float64) { loops.HuberWeighted(dst, x, w, t, delta) },
		Value:    func(x []T) float64 { return loops.SumHuber(x, delta) },
	}.Elementwise()
	e.Convex, e.Traits.SignSymmetric = true, true
	e.Conjugate = func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
		return huberDual(l, s, delta), nil
	}
	return e, check.Positive.Value("Delta", delta)
}

func huberDual[T kernels.Scalar](l *registry.Layout[T], s []float64, delta float64) registry.Elementwise[T] {
	grid := entry.GridOf(l)
	exact, softness := entry.Map(s, func(s float64) float64 { return s * delta }), entry.NewStream(l, s)
	var radii, limits entry.Stream[T]
	if kernels.IsComplex[T]() {
		radii, limits = entry.NewStream(l, exact), entry.StreamOf(l, exact, grid.Reach)
	} else {
		radii = entry.StreamOf(l, exact, grid.Floor)
		limits = radii
	}
	return entry.Dual(
		func(dst, p []T, at int, w kernels.Reals[T], t float64) {
			loops.HuberDual(dst, p, radii.For(p, at), softness.For(p, at), w, t)
		},
		func(p []T, at int, w kernels.Reals[T]) float64 {
			return loops.SumHuberDual(p, limits.For(p, at), softness.For(p, at), w)
		})
}
