package calculus

import (
	"errors"
	"math"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Scale returns the rule of c·f, for a finite c ≥ 0.
func Scale[T kernels.Scalar](c float64, f registry.Rule[T]) registry.Rule[T] {
	switch {
	case c == 1 || f.Indicator:
		return f
	case c == 0 && f.Constraint != nil:
		return *f.Constraint
	case c == 0:
		return Zero(f.Form.Space)
	}
	r := f
	r.Traits, r.Terms, r.Constant = scaledTraits(c, f.Traits), nil, 0
	r.MinStep, r.MaxStep = f.MinStep/c, rule.Positive(f.MaxStep/c)
	if certify := f.Certify; certify != nil {
		r.Certify = func(z, x []T, step float64) (float64, int) { return certify(z, x, rule.Positive(c*step)) }
	}
	conjugate := conjugator(&f)
	r.Conjugate = func(scale float64) (registry.Rule[T], error) {
		product, err := MultiplyScales(c, scale)
		if err != nil {
			return registry.Rule[T]{}, err
		}
		return conjugate(product)
	}
	return withForm(r, f.Form.Scaled(c))
}

// MultiplyScales returns a·b, or an error if that is out of the range of float64.
func MultiplyScales(a, b float64) (float64, error) {
	product := a * b
	if math.IsInf(product, 0) || product == 0 && a != 0 && b != 0 {
		return 0, errors.New("the product of the scales is out of range")
	}
	return product, nil
}

// addConst returns the rule of f + c.
func addConst[T kernels.Scalar](f registry.Rule[T], c float64) registry.Rule[T] {
	if c == 0 {
		return f
	}
	r := f
	r.Traits, r.Terms, r.Constant = summedTraits(f.Traits, constantTraits(c)), nil, 0
	r.Indicator, r.Constraint = false, constraintOf(f)
	r.Conjugate = conjugateVia(f, func(dual registry.Rule[T], scale float64) (registry.Rule[T], error) {
		return addConst(dual, -scale*c), nil
	})
	return withForm(r, f.Form.Raised(c))
}

// dilate returns the rule of f(x/c), whose prox at step t is c·prox_{t·f/c²}(x/c).
func dilate[T kernels.Scalar](f registry.Rule[T], c float64) registry.Rule[T] {
	r := combine(f)
	r.Traits = symmetries(f)
	r.Homogeneous, r.Cost = f.Homogeneous, f.Cost+passCost
	r.MinStep, r.MaxStep = f.MinStep*c*c, rule.Positive(f.MaxStep*c*c)
	r.Form.Roundings++
	inner := f.Form
	return define(r, func(dst, x []T, at int, s rule.Steps) {
		shorter, loan := s.Map(func(step float64) float64 { return rule.Positive(step / c / c) })
		defer loan.Return()
		vec.Divide(dst, x, c)
		inner.Prox(dst, dst, at, shorter)
		vec.Divide(dst, dst, 1/c)
	}, func(x []T, at int, noise []float64) float64 {
		y, loan := scratch.Get[T](len(x))
		defer loan.Return()
		vec.Divide(y, x, c)
		noise, noiseLoan := roundedNoise(noise, 1/c, x, y)
		defer noiseLoan.Return()
		return inner.ValueNear(y, at, noise)
	})
}
