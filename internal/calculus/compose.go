package calculus

import (
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/probe"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Frame is a linear map A from Domain to Range with A·A* = Bound·I.
type Frame[T kernels.Scalar] struct {
	probe.Pair[T]
	Bound float64
	// accuracy is the relative error of Apply after Adjoint, which Check measures.
	accuracy float64
}

// Check tries the two identities that Compose rests on, at fixed random points.
func (a *Frame[T]) Check() (err error) {
	if a.accuracy, err = a.CheckTight(a.Bound); err != nil {
		return registry.Unsupported(fmt.Sprintf("Apply after Adjoint must multiply by Bound = %v, but %v", a.Bound, err))
	}
	if err := a.CheckAdjoint(); err != nil {
		return registry.Unsupported(err.Error())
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
