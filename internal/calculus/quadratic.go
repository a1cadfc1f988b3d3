package calculus

import (
	"math"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Zero returns the rule of the functional that is 0 everywhere.
func Zero[T kernels.Scalar](in space.Space[T]) registry.Rule[T] {
	traits := registry.Rule[T]{Convex: true, Role: registry.Quadratic, Cost: 0.1}
	traits.Conjugate = func(float64) (registry.Rule[T], error) { return origin(in), nil }
	return form[T]{
		prox:  func(dst, x []T, _ int, _ steps) { copy(dst, x) },
		value: func([]T, int) float64 { return 0 },
	}.rule(traits, in.IsDiagonal())
}

// origin returns the rule of the indicator of {0}.
func origin[T kernels.Scalar](in space.Space[T]) registry.Rule[T] {
	traits := registry.Rule[T]{Convex: true, Indicator: true, Cost: 0.1}
	traits.Conjugate = func(float64) (registry.Rule[T], error) { return Zero(in), nil }
	return form[T]{
		prox: func(dst, x []T, _ int, _ steps) { kernels.ClipModulus(dst, x, 0) },
		value: func(x []T, _ int) float64 {
			if vec.Largest(x) == 0 {
				return 0
			}
			return math.Inf(1)
		},
	}.rule(traits, in.IsDiagonal())
}

// Ridge returns the rule of ‖x‖²/(2·softness).
func Ridge[T kernels.Scalar](softness float64, in space.Space[T]) registry.Rule[T] {
	traits := registry.Rule[T]{Convex: true, Role: registry.Quadratic, Curvature: 1 / softness, Cost: 0.15}
	traits.Conjugate = func(scale float64) (registry.Rule[T], error) { return Ridge(positive(scale/softness), in), nil }
	m := metricOf(in)
	return form[T]{
		prox: func(dst, x []T, _ int, s steps) {
			divisors, loan := mapSteps(s, func(step float64) float64 { return 1 + step/softness })
			defer loan.Return()
			if s.Values == nil {
				vec.Divide(dst, x, divisors.Scale)
			} else {
				vec.DivideEach(dst, x, divisors.Values, s.Repeat)
			}
		},
		value: func(x []T, at int) float64 {
			norm := m.norm(x, at)
			return norm / softness * (norm / 2)
		},
	}.rule(traits, in.IsDiagonal())
}

// addScaled sets dst to y + s·x.
func addScaled[T kernels.Scalar](dst, y, x []T, s steps) {
	if s.Values == nil {
		vec.AddScaled(dst, y, x, s.Scale)
	} else {
		vec.AddScaledEach(dst, y, x, s.Values, s.Repeat, s.Scale)
	}
}

// linear returns the rule of ⟨b, x⟩, where b is tiled to the span.
func linear[T kernels.Scalar](b []T, in space.Space[T]) registry.Rule[T] {
	m := metricOf(in)
	return form[T]{
		prox: func(dst, x []T, at int, s steps) {
			s.Scale = -s.Scale
			addScaled(dst, x, b[at:at+len(x)], s)
		},
		value: func(x []T, at int) float64 { return m.inner(b[at:at+len(x)], x, at) },
	}.rule(registry.Rule[T]{Convex: true, Role: registry.Quadratic, Cost: 0.15}, in.IsDiagonal())
}
