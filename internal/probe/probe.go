// Package probe tests what is claimed of a linear map, at fixed random points.
package probe

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Pair is a function from Domain to Range, with one that is said to be its adjoint.
type Pair[T kernels.Scalar] struct {
	Domain, Range  space.Space[T]
	Apply, Adjoint func(dst, x []T)
}

// Reversed returns the pair of the adjoint.
func (p Pair[T]) Reversed() Pair[T] { return Pair[T]{p.Range, p.Domain, p.Adjoint, p.Apply} }

// CheckAdjoint tests ⟨A·x, y⟩ = ⟨x, A*·y⟩, and that both functions set all of dst and leave their argument alone.
func (p Pair[T]) CheckAdjoint() error {
	if p.Domain.Len() == 0 || p.Range.Len() == 0 {
		return nil
	}
	const trials = 3
	random := rand.New(rand.NewPCG(1, 2))
	for range trials {
		x, y := point(random, p.Domain), point(random, p.Range)
		image, err := p.image("Apply", x)
		if err != nil {
			return err
		}
		back, err := p.Reversed().image("Adjoint", y)
		if err != nil {
			return err
		}
		left, right := p.Range.Inner(image, y), p.Domain.Inner(x, back)
		if scale := typicalInner(p.Range, image, y) + typicalInner(p.Domain, back, x); !(math.Abs(left-right) <= math.Sqrt(vec.Epsilon[T]())*scale) {
			return fmt.Errorf("the function Adjoint must be the adjoint of Apply in the inner products of the two spaces, "+
				"but ⟨A·x, y⟩ = %.9g and ⟨x, A*·y⟩ = %.9g", left, right)
		}
	}
	return nil
}

// typicalInner returns the usual size of ⟨v, r⟩ for a random r. That is √n times less than the
// Cauchy–Schwarz bound, against which a mistake at the boundary of an image would pass for rounding.
func typicalInner[T kernels.Scalar](in space.Space[T], v, r []T) float64 {
	size := in.Norm(v) * in.Norm(r)
	if in.IsDiagonal() {
		size /= math.Sqrt(float64(len(r)))
	}
	return size
}

// image returns A·x, and refuses a function that breaks the contract on its arguments.
func (p Pair[T]) image(name string, x []T) ([]T, error) {
	dst, argument := make([]T, p.Range.Len()), slices.Clone(x)
	vec.FillNaN(dst)
	p.Apply(dst, argument)
	switch {
	case !slices.Equal(argument, x):
		return nil, fmt.Errorf("%s changes its argument", name)
	case !(vec.Largest(dst) <= math.MaxFloat64):
		return nil, fmt.Errorf("%s gives a value that is not finite, or does not overwrite all of dst", name)
	}
	return dst, nil
}

// CheckTight tests A·A* = bound·I, and returns the relative error that it saw. An error says what A·A* does instead.
func (p Pair[T]) CheckTight(bound float64) (accuracy float64, err error) {
	y, back, again := point(rand.New(rand.NewPCG(1, 2)), p.Range), make([]T, p.Domain.Len()), make([]T, p.Range.Len())
	// Filter coefficients are often tabulated to about twelve digits.
	tolerance := math.Pow(vec.Epsilon[T](), 2.0/3)

	p.Adjoint(back, y)
	p.Apply(again, back)
	size, rest := p.Range.Norm(y), make([]T, len(y))
	missBy := func(factor float64) float64 {
		vec.Divide(rest, again, factor)
		vec.AddScaled(rest, rest, y, -1)
		return p.Range.Norm(rest)
	}
	miss := missBy(bound)
	if !(miss <= tolerance*size) {
		// The usual cause is an FFT that is not normalised.
		if factor := p.Range.Norm(again) / size; factor > 0 && factor <= math.MaxFloat64 && missBy(factor) <= tolerance*size {
			return 0, fmt.Errorf("multiplies by %.*g", int(-math.Log10(tolerance))+2, factor)
		}
		return 0, fmt.Errorf("misses by %.2g of its argument", miss/size)
	}
	if accuracy = vec.Epsilon[T](); miss > accuracy*size {
		accuracy = miss / size
	}
	return accuracy, nil
}

// CheckNorm looks for a point that the map stretches by more than bound, with a few steps of the power method.
func (p Pair[T]) CheckNorm(bound float64) error {
	const products = 12
	x, y := point(rand.New(rand.NewPCG(1, 2)), p.Domain), make([]T, p.Range.Len())
	for range products {
		size := p.Domain.Norm(x)
		if size == 0 {
			break
		}
		vec.Divide(x, x, size)
		p.Apply(y, x)
		if stretch := p.Range.Norm(y); stretch > bound*(1+math.Sqrt(vec.Epsilon[T]())) {
			return fmt.Errorf("the norm is at least %.6g", stretch)
		}
		p, x, y = p.Reversed(), y, x
	}
	return nil
}

// point returns a point whose elements are standard normal in the space's own units.
func point[T kernels.Scalar](random *rand.Rand, in space.Space[T]) []T {
	x := make([]T, in.Len())
	for i, parts := 0, kernels.Parts(x); i < parts.Len(); i++ {
		parts.Set(i, random.NormFloat64()/math.Sqrt(vec.At(in.Weights(), i/vec.PartsPerElement[T]())))
	}
	return x
}
