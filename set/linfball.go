package set

import (
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// LInfBall is max |xᵢ| ≤ Radius, in a Euclidean or weighted space. The radius is
// finite and not negative. The conjugate of its indicator in the metric m is
// Radius·Σ|mᵢ·pᵢ|.
type LInfBall struct{ Radius float64 }

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, lInfBall, lInfBall, lInfBall, lInfBall))
}

func lInfBall[T kernels.Scalar](s LInfBall, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	if err := check.NonNegative.Value("Radius", s.Radius); err != nil {
		return registry.Elementwise[T]{}, err
	}
	e, err := entry.Discs(l, []float64{s.Radius})
	e.Conjugate = func(l *registry.Layout[T], _ []float64) (registry.Elementwise[T], error) {
		radius := l.Scalar(s.Radius)
		return registry.Elementwise[T]{
			Uniform: true,
			Prox:    func(dst, p []T, _ int, t float64) { kernels.SoftThreshold(dst, p, t*radius) },
			ProxWeighted: func(dst, p []T, _ int, w kernels.Reals[T], t float64) {
				loops.ElasticNetWeighted(dst, p, w, t, radius, 0)
			},
			Value: func(p []T, _ int) float64 { return entry.Times(radius, kernels.SumModulus(p)) },
			ValueWeighted: func(p []T, _ int, w kernels.Reals[T]) float64 {
				return entry.Times(radius, kernels.SumModulusWeighted(p, w))
			},
		}, nil
	}
	return e, err
}
