package calculus

import (
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Conjugate returns the rule of f*.
func Conjugate[T kernels.Scalar](f registry.Rule[T], in space.Space[T]) (registry.Rule[T], error) {
	dual, err := registry.ConjugateOf(f, 1)
	direct := dual.Conjugate
	dual.Conjugate = func(scale float64) (registry.Rule[T], error) {
		switch {
		case scale == 1 || dual.Indicator:
			return f, nil
		case direct != nil:
			return direct(scale)
		}
		return Scale(scale, dilate(f, scale), in), nil
	}
	return dual, err
}

// dilate returns the rule of f(x/c).
func dilate[T kernels.Scalar](f registry.Rule[T], c float64) registry.Rule[T] {
	ranged := f.Ranges != nil
	inner, traits := formOf(f, ranged), traitsOf(f)
	traits.MinStep, traits.MaxStep = f.MinStep*c*c, positive(maxStep(f)*c*c)
	dilated := form[T]{prox: func(dst, x []T, at int, s steps) {
		shorter, loan := mapSteps(s, func(step float64) float64 { return positive(step / c / c) })
		defer loan.Return()
		vec.Divide(dst, x, c)
		inner.prox(dst, dst, at, shorter)
		vec.Divide(dst, dst, 1/c)
	}}
	if inner.value != nil {
		l := lenientOf(f, ranged)
		dilated.value = func(x []T, at int) float64 {
			y, loan := scratch.Get[T](len(x))
			defer loan.Return()
			vec.Divide(y, x, c)
			return l.value(y, at, func(miss []T) bool {
				return vec.Norm(miss, nil) <= 8*vec.Epsilon[T]()*vec.Norm(y, nil)
			})
		}
	}
	return dilated.rule(traits, ranged)
}
