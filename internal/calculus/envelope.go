package calculus

import (
	"errors"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Envelope returns the rule of min f(z) + ‖z − x‖²/(2μ), whose prox at step t is
// the share t/(t + μ) of the way to that of f at step t + μ.
func Envelope[T kernels.Scalar](f registry.Rule[T], mu float64, in space.Space[T]) (registry.Rule[T], error) {
	if !f.Indicator && (mu < f.MinStep || mu >= maxStep(f)) {
		return f, errSmoothing
	}
	ranged, m := f.Ranges != nil, metricOf(in)
	inner := formOf(f, ranged)
	traits := registry.Rule[T]{Convex: f.Convex, Cost: traitsOf(f).Cost, MaxStep: positive(maxStep(f) - mu)}
	traits.Conjugate = func(scale float64) (registry.Rule[T], error) {
		dual, err := registry.ConjugateOf(f, scale)
		if err != nil {
			return dual, err
		}
		return chain(Ridge(positive(scale/mu), in), dual, in), nil
	}
	smooth := form[T]{prox: func(dst, x []T, at int, s steps) {
		z, loan := scratch.Get[T](len(x))
		defer loan.Return()
		longer, longerLoan := mapSteps(s, func(step float64) float64 { return positive(step + mu) })
		defer longerLoan.Return()
		inner.prox(z, x, at, longer)
		shares, sharesLoan := mapSteps(s, func(step float64) float64 { return 1 / (1 + mu/step) })
		defer sharesLoan.Return()
		vec.AddScaled(z, z, x, -1)
		addScaled(dst, x, z, shares)
	}}
	if inner.value != nil || f.Indicator {
		smooth.value = func(x []T, at int) (value float64) {
			z, loan := scratch.Get[T](len(x))
			defer loan.Return()
			inner.prox(z, x, at, steps{Scale: mu})
			if !f.Indicator {
				value = inner.value(z, at)
			}
			vec.AddScaled(z, z, x, -1)
			norm := m.norm(z, at)
			return value + norm/mu*(norm/2)
		}
	}
	return smooth.rule(traits, ranged), nil
}

// Distance returns the rule of the distance to a convex set, whose prox moves by
// the step toward the projection and stops there.
func Distance[T kernels.Scalar](set registry.Rule[T], in space.Space[T]) registry.Rule[T] {
	// project sets z to the projection and returns its distance from x.
	project := func(z, x []T) float64 {
		d, loan := scratch.Get[T](len(x))
		defer loan.Return()
		set.Prox(z, x, 1)
		vec.AddScaled(d, z, x, -1)
		return in.Norm(d)
	}
	return registry.Rule[T]{
		Convex: true, Cost: traitsOf(set).Cost + 0.3,
		Conjugate: func(scale float64) (registry.Rule[T], error) { return distanceConjugate(set, scale, in) },
		Prox: func(dst, x []T, step float64) {
			z, loan := scratch.Get[T](len(x))
			defer loan.Return()
			if distance := project(z, x); distance <= step {
				copy(dst, z)
			} else {
				vec.AddScaled(z, z, x, -1)
				vec.Divide(z, z, distance)
				vec.AddScaled(dst, x, z, step)
			}
		},
		Value: func(x []T) float64 {
			z, loan := scratch.Get[T](len(x))
			defer loan.Return()
			return project(z, x)
		},
	}
}

var errSmoothing = errors.New("the smoothing Mu is outside the steps that the functional takes")
