package calculus

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Frame is a linear map A from Domain to Range with A·A* = Bound·I.
type Frame[T kernels.Scalar] struct {
	Domain, Range  space.Space[T]
	Apply, Adjoint func(dst, x []T)
	Bound          float64
}

// Check tries the two identities that Compose rests on, at fixed random points.
func (a *Frame[T]) Check() error {
	random := rand.New(rand.NewPCG(1, 2))
	point := func(n int) []T {
		x := make([]T, n)
		for i, parts := 0, kernels.Parts(x); i < parts.Len(); i++ {
			parts.Set(i, random.NormFloat64())
		}
		return x
	}
	y, back, again := point(a.Range.Len()), make([]T, a.Domain.Len()), make([]T, a.Range.Len())
	// Filter coefficients are often tabulated to about twelve digits.
	tolerance := math.Pow(vec.Epsilon[T](), 2.0/3)

	a.Adjoint(back, y)
	a.Apply(again, back)
	size, rest := a.Range.Norm(y), make([]T, len(y))
	missBy := func(factor float64) float64 {
		vec.Divide(rest, again, factor)
		vec.AddScaled(rest, rest, y, -1)
		return a.Range.Norm(rest)
	}
	if miss := missBy(a.Bound); !(miss <= tolerance*size) {
		// The usual cause is an FFT that is not normalised.
		fault := fmt.Sprintf("misses by %.2g of its argument", miss/size)
		if factor := a.Range.Norm(again) / size; factor > 0 && factor <= math.MaxFloat64 && missBy(factor) <= tolerance*size {
			fault = fmt.Sprintf("multiplies by %.*g", int(-math.Log10(tolerance))+2, factor)
		}
		return registry.Unsupported(fmt.Sprintf("Apply after Adjoint must multiply by Bound = %v, but %s", a.Bound, fault))
	}
	// With y = Ax the inner product is large, so that a wrong adjoint shows.
	x := point(a.Domain.Len())
	a.Apply(y, x)
	a.Adjoint(back, y)
	square := a.Range.Inner(y, y)
	scale := math.Sqrt(a.Bound) * a.Domain.Norm(x) * math.Sqrt(square)
	if !(math.Abs(a.Domain.Inner(x, back)-square) <= tolerance*scale) ||
		!(math.Abs(a.Domain.Inner(back, back)/a.Bound-square) <= tolerance*scale) {
		return registry.Unsupported("Adjoint must be the adjoint of Apply in the inner products of the two spaces")
	}
	return nil
}

// Compose returns the rule of f(Ax), whose prox at step t is
// x + A*(prox_{Bound·t·f}(Ax) − Ax)/Bound.
func Compose[T kernels.Scalar](f registry.Rule[T], a *Frame[T]) registry.Rule[T] {
	rule, scaled := traitsOf(f), Scale(a.Bound, f, a.Range)
	rule.Cost, rule.MinStep, rule.MaxStep = rule.Cost+2, scaled.MinStep, scaled.MaxStep
	if f.Constraint != nil {
		rule.Constraint = new(Compose(*f.Constraint, a))
	}
	rule.Prox = func(dst, x []T, step float64) { a.prox(dst, x, scaled.Prox, step) }
	if set := constraintOf(f); set != nil && !a.isSquare() {
		rule.Prox = func(dst, x []T, step float64) {
			before := vec.Largest(x)
			a.prox(dst, x, scaled.Prox, step)
			// The error is relative to x, so a much smaller result may miss the set.
			for after := vec.Largest(dst); after < before/2; before, after = after, vec.Largest(dst) {
				a.prox(dst, dst, set.Prox, 1)
			}
		}
	}
	if f.Value != nil {
		l := lenientOf(f, false)
		rule.Value = func(x []T) float64 {
			y, loan := scratch.Get[T](a.Range.Len())
			defer loan.Return()
			a.Apply(y, x)
			return l.value(y, 0, func(miss []T) bool {
				return a.Range.Norm(miss) <= 2*math.Pow(vec.Epsilon[T](), 2.0/3)*math.Sqrt(a.Bound)*a.Domain.Norm(x)
			})
		}
	}
	if a.isSquare() {
		// (f∘A)*(p) = f*(Ap/Bound).
		rule.Conjugate = func(scale float64) (registry.Rule[T], error) {
			dual, err := registry.ConjugateOf(f, scale)
			if err != nil {
				return dual, err
			}
			if a.Bound != 1 {
				dual = dilate(dual, a.Bound)
			}
			return Compose(dual, a), nil
		}
	}
	return rule
}

func (a *Frame[T]) isSquare() bool { return a.Domain.Len() == a.Range.Len() }

func (a *Frame[T]) prox(dst, x []T, prox func(dst, x []T, step float64), step float64) {
	m := a.Range.Len()
	memory, loan := scratch.Get[T](2*m + len(x))
	defer loan.Return()
	y, z, back := memory[:m:m], memory[m:2*m:2*m], memory[2*m:]
	a.Apply(y, x)
	prox(z, y, step)
	switch {
	case slices.Equal(y, z):
		copy(dst, x)
	case a.isSquare():
		// A*A = Bound·I as well, which saves the cancellation.
		a.Adjoint(dst, z)
		if a.Bound != 1 {
			vec.Divide(dst, dst, a.Bound)
		}
	default:
		vec.AddScaled(z, z, y, -1)
		a.Adjoint(back, z)
		vec.AddScaled(dst, x, back, 1/a.Bound)
	}
}
