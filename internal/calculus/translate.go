package calculus

import (
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Translate returns the rule of f(x − b).
func Translate[T kernels.Scalar](f registry.Rule[T], b []T, in space.Space[T]) registry.Rule[T] {
	tiled := vec.Tile(b, registry.Span(len(b)))
	ranged := f.Ranges != nil
	inner, traits := formOf(f, ranged), traitsOf(f)
	if f.Role == registry.Quadratic {
		traits.Role, traits.Curvature = f.Role, f.Curvature
	}
	if f.Constraint != nil {
		traits.Constraint = new(Translate(*f.Constraint, b, in))
	}
	traits.Conjugate = func(scale float64) (registry.Rule[T], error) {
		dual, err := registry.ConjugateOf(f, scale)
		if err != nil {
			return dual, err
		}
		return chain(linear(tiled, in), dual, in), nil
	}
	moved := form[T]{prox: func(dst, x []T, at int, s steps) {
		z, loan := scratch.Get[T](len(x))
		defer loan.Return()
		b := tiled[at : at+len(x)]
		vec.AddScaled(z, x, b, -1)
		inner.prox(z, z, at, s)
		kernels.ShiftBack(kernels.Parts(dst), kernels.Parts(z), kernels.Parts(x), kernels.Parts(b))
	}}
	if inner.value != nil {
		l := lenientOf(f, ranged)
		moved.value = func(x []T, at int) float64 {
			y, loan := scratch.Get[T](len(x))
			defer loan.Return()
			vec.AddScaled(y, x, tiled[at:at+len(x)], -1)
			return l.value(y, at, func(miss []T) bool {
				if ranged {
					return vec.IsRounding(miss, x, y)
				}
				return in.Norm(miss) <= 4*vec.Epsilon[T]()*(in.Norm(x)+in.Norm(y))
			})
		}
	}
	return moved.rule(traits, ranged)
}

// lenient is the value of a functional at an argument that was itself computed,
// and so may miss a constraint by rounding.
type lenient[T kernels.Scalar] struct {
	exact   func(y []T, at int) float64
	project func(dst, y []T, at int, s steps) // nil without a constraint
}

func lenientOf[T kernels.Scalar](f registry.Rule[T], ranged bool) lenient[T] {
	l := lenient[T]{exact: formOf(f, ranged).value}
	if set := constraintOf(f); set != nil && (set.Ranges != nil || !ranged) {
		l.project = formOf(*set, ranged).prox
	}
	return l
}

// value returns f(y) or, if isRounding accepts the miss, f at y's projection.
func (l *lenient[T]) value(y []T, at int, isRounding func(miss []T) bool) float64 {
	value := l.exact(y, at)
	if l.project == nil || !math.IsInf(value, 1) {
		return value
	}
	memory, loan := scratch.Get[T](2 * len(y))
	defer loan.Return()
	z, miss := memory[:len(y)], memory[len(y):]
	l.project(z, y, at, steps{Scale: 1})
	vec.AddScaled(miss, z, y, -1)
	if size := vec.Largest(miss); size > 0 && size <= math.MaxFloat64 && isRounding(miss) {
		return l.exact(z, at)
	}
	return value
}
