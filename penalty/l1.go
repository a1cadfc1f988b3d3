package penalty

import (
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/kernels"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/registry"
)

// L1 is Σ wᵢ|xᵢ|. In the metric m its prox is the soft threshold at step·wᵢ/mᵢ,
// which keeps the phase of a complex element. Its conjugate is the indicator of
// |mᵢ·pᵢ| ≤ wᵢ.
type L1 struct {
	// Weights are finite and not negative.
	Weights []float64
}

func init() { registry.Must(registry.RegisterElementwise(registry.Default, l1, l1, l1, l1)) }

func l1[T kernels.Scalar](f L1, _ *registry.Layout[T]) (registry.Elementwise[T], error) {
	e := registry.Elementwise[T]{
		Convex: true, Uniform: true, Weights: f.Weights,
		Traits:        registry.Traits{Elastic: &registry.Elastic{L1: 1}, Homogeneous: true, SignSymmetric: true},
		Prox:          func(dst, x []T, _ int, t float64) { kernels.SoftThreshold(dst, x, t) },
		ProxWeighted:  func(dst, x []T, _ int, w kernels.Reals[T], t float64) { kernels.SoftThresholdWeighted(dst, x, w, t) },
		Value:         func(x []T, _ int) float64 { return kernels.SumModulus(x) },
		ValueWeighted: func(x []T, _ int, w kernels.Reals[T]) float64 { return kernels.SumModulusWeighted(x, w) },
		Conjugate:     entry.Discs[T],
	}
	if !kernels.IsComplex[T]() {
		least, most := scaling.Normal[T]()
		e.ProxWeighted = func(dst, x []T, _ int, w kernels.Reals[T], t float64) {
			if t >= least && t <= most {
				loops.SoftWeighted(dst, x, w, t)
			} else {
				kernels.SoftThresholdWeighted(dst, x, w, t)
			}
		}
		e.ProxGrad = func(dst, x, grad []T, step, t float64) {
			kernels.SoftThresholdGrad(kernels.Parts(dst), kernels.Parts(x), kernels.Parts(grad), step, t)
		}
		e.ProxGradEach = func(dst, x, grad []T, steps kernels.Reals[T], t float64) {
			kernels.SoftThresholdGradEach(kernels.Parts(dst), kernels.Parts(x), kernels.Parts(grad), steps, t)
		}
	}
	// On short points the call of the generic kernel is a fifth of the time.
	if prox, ok := any(softThreshold64).(func(dst, x []T, at int, t float64)); ok {
		e.Prox = prox
	}
	return e, nil
}

func softThreshold64(dst, x []float64, _ int, t float64) { f64.SoftThreshold(dst, x, t) }
