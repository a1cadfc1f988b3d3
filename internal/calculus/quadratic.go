package calculus

import (
	"math"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Zero returns the rule of the functional that is 0 everywhere.
func Zero[T kernels.Scalar](in space.Space[T]) registry.Rule[T] {
	r := elementary(in, 0.1)
	r.Traits = constantTraits(0)
	r.Conjugate = func(float64) (registry.Rule[T], error) { return origin(in), nil }
	return define(r, func(dst, x []T, _ int, _ rule.Steps) { copy(dst, x) }, func([]T, int, []float64) float64 { return 0 })
}

// origin returns the rule of the indicator of {0}.
func origin[T kernels.Scalar](in space.Space[T]) registry.Rule[T] {
	r := elementary(in, 0.1)
	r.Indicator, r.Homogeneous, r.Radial = true, true, true
	r.Conjugate = func(float64) (registry.Rule[T], error) { return Zero(in), nil }
	form := rule.New(r.Form.Shape, func(dst, x []T, _ int, _ rule.Steps) { kernels.ClipModulus(dst, x, 0) }, nil)
	return withForm(r, form.WithValue(func(x []T, _ int) float64 { return indicate(vec.Largest(x) == 0) }, 0, math.MaxFloat64))
}

// Ridge returns the rule of ‖x‖²/(2μ), whose prox at step t is x/(1 + t/μ).
func Ridge[T kernels.Scalar](mu float64, in space.Space[T]) registry.Rule[T] {
	r := elementary(in, 0.15)
	r.Quadratic, r.Curvature, r.Radial = true, 1/mu, true
	r.Conjugate = func(scale float64) (registry.Rule[T], error) { return Ridge(rule.Positive(scale/mu), in), nil }
	return define(r, func(dst, x []T, _ int, s rule.Steps) {
		rule.Divide(dst, x, s, func(step float64) float64 { return 1 + step/mu })
	}, func(x []T, at int, _ []float64) float64 {
		norm := normAt(in, x, at)
		return norm / mu * (norm / 2)
	})
}

// linear returns the rule of ⟨b, x⟩, where b is repeated to the span.
func linear[T kernels.Scalar](b []T, in space.Space[T]) registry.Rule[T] {
	r := elementary(in, 0.15)
	r.Quadratic, r.DataUnits = true, true
	return define(r,
		func(dst, x []T, at int, s rule.Steps) { rule.AddScaled(dst, x, b[at:at+len(x)], s.Times(-1)) },
		func(x []T, at int, _ []float64) float64 { return innerAt(in, b[at:at+len(x)], x, at) })
}
