package calculus

import (
	"errors"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Envelope returns the rule of the Moreau envelope min f(z) + ‖z − x‖²/(2μ). Its prox
// at step t goes the share t/(t + μ) of the way to the prox of f at step t + μ.
func Envelope[T kernels.Scalar](f registry.Rule[T], mu float64) (registry.Rule[T], error) {
	if !f.Indicator && (mu < f.MinStep || mu >= f.MaxStep) {
		return f, errors.New("the smoothing Mu is outside the steps that the functional takes")
	}
	inner, isSet := f.Form, f.Indicator
	r := combine(f)
	r.Traits = symmetries(f)
	r.Indicator, r.Divides, r.Cost = false, false, f.Cost+passCost
	r.MinStep, r.MaxStep = 0, rule.Positive(f.MaxStep-mu)
	// An envelope is continuous, so the rounding of its argument does no harm.
	r.Form.HasValue, r.Form.Roundings = inner.HasValue || isSet, 0
	r.Conjugate = conjugateVia(f, func(dual registry.Rule[T], scale float64) (registry.Rule[T], error) {
		return inTurn(Ridge(rule.Positive(scale/mu), inner.Space), dual), nil
	})
	return define(r, func(dst, x []T, at int, s rule.Steps) {
		z, loan := scratch.Get[T](len(x))
		defer loan.Return()
		longer, longerLoan := s.Map(func(step float64) float64 { return rule.Positive(step + mu) })
		defer longerLoan.Return()
		inner.Prox(z, x, at, longer)
		shares, sharesLoan := s.Map(func(step float64) float64 { return 1 / (1 + mu/step) })
		defer sharesLoan.Return()
		vec.AddScaled(z, z, x, -1)
		rule.AddScaled(dst, x, z, shares)
	}, func(x []T, at int, _ []float64) (value float64) {
		z, loan := scratch.Get[T](len(x))
		defer loan.Return()
		inner.Prox(z, x, at, rule.Steps{Scale: mu, Batch: len(x) > inner.Space.Len()})
		if !isSet {
			value = inner.Value(z, at)
		}
		vec.AddScaled(z, z, x, -1)
		norm := normAt(inner.Space, z, at)
		return value + norm/mu*(norm/2)
	}), nil
}

// Distance returns the rule of the distance to a convex set, whose prox moves by
// the step toward the projection and stops there.
func Distance[T kernels.Scalar](set registry.Rule[T]) registry.Rule[T] {
	in, projection := set.Form.Space, set.Prox
	// project sets z to the projection and returns its distance from x.
	project := func(z, x []T) float64 {
		d, loan := scratch.Get[T](len(x))
		defer loan.Return()
		projection(z, x, 1)
		vec.AddScaled(d, z, x, -1)
		return in.Norm(d)
	}
	r := elementary(in, set.Cost+2*passCost)
	r.Traits = symmetries(set)
	r.Separable, r.Homogeneous = false, set.Homogeneous
	r.Conjugate = func(scale float64) (registry.Rule[T], error) { return distanceConjugate(set, scale) }
	return withForm(r, rule.Pointwise(r.Form.Shape, func(dst, x []T, step float64) {
		z, loan := scratch.Get[T](len(x))
		defer loan.Return()
		if distance := project(z, x); distance <= step {
			copy(dst, z)
		} else {
			vec.AddScaled(z, z, x, -1)
			vec.Divide(z, z, distance)
			vec.AddScaled(dst, x, z, step)
		}
	}, func(x []T, _ int, _ []float64) float64 {
		z, loan := scratch.Get[T](len(x))
		defer loan.Return()
		return project(z, x)
	}, nil, nil))
}
