package penalty

import (
	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// SquaredL2 is ½‖x‖². Its prox is x/(1 + step) in every geometry, and it is its
// own conjugate.
type SquaredL2 struct{}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, squares, squares, squares, squares))
	registry.Must(registry.RegisterAll(registry.Default, squaredNorm, squaredNorm, squaredNorm, squaredNorm))
}

func squaredNorm[T kernels.Scalar](_ SquaredL2, _ space.Geometry, c registry.Context[T]) (registry.Rule[T], error) {
	return calculus.Ridge(1, c.Space), nil
}

func squares[T kernels.Scalar](SquaredL2, *registry.Layout[T]) (registry.Elementwise[T], error) {
	return squaresOver[T](1), nil
}

// squaresOver describes ‖x‖²/(2·softness).
func squaresOver[T kernels.Scalar](softness float64) registry.Elementwise[T] {
	return registry.Elementwise[T]{
		Convex: true, Uniform: true, InMetric: true,
		Traits:        registry.Traits{Quadratic: true, Curvature: 1 / softness, Radial: true, Elastic: &registry.Elastic{L2: 1 / softness}},
		Prox:          func(dst, x []T, _ int, t float64) { vec.Divide(dst, x, 1+t/softness) },
		ProxWeighted:  func(dst, x []T, _ int, w kernels.Reals[T], t float64) { kernels.DampWeighted(dst, x, w, t/softness) },
		Value:         func(x []T, _ int) float64 { return kernels.Inner(x, x) / 2 / softness },
		ValueWeighted: func(x []T, _ int, w kernels.Reals[T]) float64 { return scaling.InnerWeighted(x, x, w) / 2 / softness },
		Conjugate: func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
			return squaresOver[T](l.Scalar(s[0] / softness)), nil
		},
	}
}
