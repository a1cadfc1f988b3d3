package calculus

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/proxkernel/prox/internal/rule"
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
	// accuracy is the relative error of Apply after Adjoint, which Check measures.
	accuracy float64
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
	miss := missBy(a.Bound)
	if !(miss <= tolerance*size) {
		// The usual cause is an FFT that is not normalised.
		fault := fmt.Sprintf("misses by %.2g of its argument", miss/size)
		if factor := a.Range.Norm(again) / size; factor > 0 && factor <= math.MaxFloat64 && missBy(factor) <= tolerance*size {
			fault = fmt.Sprintf("multiplies by %.*g", int(-math.Log10(tolerance))+2, factor)
		}
		return registry.Unsupported(fmt.Sprintf("Apply after Adjoint must multiply by Bound = %v, but %s", a.Bound, fault))
	}
	if a.accuracy = vec.Epsilon[T](); miss > a.accuracy*size {
		a.accuracy = miss / size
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
// x + A*(prox_{Bound·t·f}(Ax) − Ax)/Bound. The frame must have passed Check.
func Compose[T kernels.Scalar](f registry.Rule[T], a *Frame[T]) registry.Rule[T] {
	r := combine(Scale(a.Bound, f))
	r.Separable, r.Homogeneous, r.Cost = false, f.Homogeneous, f.Cost+2
	r.Form.Space, r.Form.Roundings = a.Domain, f.Form.Roundings+2 // a transform does not even keep zeros
	if f.Constraint != nil {
		r.Constraint = new(Compose(*f.Constraint, a))
	}
	if a.isSquare() {
		r.Conjugate = conjugateVia(f, func(dual registry.Rule[T], _ float64) (registry.Rule[T], error) {
			// (f∘A)*(p) = f*(Ap/Bound).
			if a.Bound != 1 {
				dual = dilate(dual, a.Bound)
			}
			return Compose(dual, a), nil
		})
	}
	inner := f.Form
	return withForm(r, rule.Pointwise(r.Form.Shape, func(dst, x []T, step float64) { a.prox(dst, x, &inner, step) },
		func(x []T, _ int, noise []float64) float64 {
			y, loan := scratch.Get[T](a.Range.Len())
			defer loan.Return()
			a.Apply(y, x)
			noise, noiseLoan := a.noise(y, x, noise)
			defer noiseLoan.Return()
			return inner.ValueNear(y, 0, noise)
		}, nil, nil))
}

func (a *Frame[T]) isSquare() bool { return a.Domain.Len() == a.Range.Len() }

func (a *Frame[T]) prox(dst, x []T, f *rule.Form[T], step float64) {
	m := a.Range.Len()
	memory, loan := scratch.Get[T](2*m + len(x))
	defer loan.Return()
	y, z, back := memory[:m:m], memory[m:2*m:2*m], memory[2*m:]
	a.Apply(y, x)
	f.Prox(z, y, 0, rule.Step(a.Bound*step))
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
		// A·dst misses z by the rounding of x. If dst is much smaller than x, iterative
		// refinement brings that down to its own rounding.
		for before := vec.Largest(x); ; x = dst {
			vec.AddScaled(y, z, y, -1)
			a.Adjoint(back, y)
			vec.AddScaled(dst, x, back, 1/a.Bound)
			after := vec.Largest(dst)
			if !(after < before/4) || after == 0 {
				return
			}
			before = after
			a.Apply(y, dst)
		}
	}
}

// noise returns the noise of y = Ax, given that of x. It is nil if that is.
func (a *Frame[T]) noise(y, x []T, before []float64) ([]float64, *scratch.Loan) {
	if before == nil {
		return nil, nil
	}
	// Sizes are in the spaces' own units, in which A is √Bound times an isometry.
	root := func(in space.Space[T], i int) float64 { return math.Sqrt(vec.At(in.Weights(), i)) }
	var size, inherited float64
	for j, noise := range before {
		unit := math.Sqrt(a.Bound) * root(a.Domain, j)
		if size = max(size, unit*rule.Modulus(x, j)); noise > 0 {
			inherited = math.Hypot(inherited, unit*noise)
		}
	}
	for i := range y {
		size = max(size, root(a.Range, i)*rule.Modulus(y, i))
	}
	// The errors of a transform are spread over its outputs, so each is relative to
	// the largest element and not to the norm. Rounding x is worse only among subnormals.
	const margin = 16
	spacing := -vec.Floor[T](-math.SmallestNonzeroFloat64) * (1 + math.Sqrt(a.Bound*float64(len(x))))
	noise, loan := scratch.Get[float64](len(y))
	for i := range noise {
		noise[i] = (margin*a.accuracy*size+inherited)/root(a.Range, i) + margin*spacing
	}
	return noise, loan
}
