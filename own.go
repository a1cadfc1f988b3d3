package prox

import (
	"math"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Set is a value from package set, or any value that is a [Projector].
type Set any

// Projector is a set of the caller's own. It needs no registration. It may also be a
// [Container], a [Supporter] or a [Declarer], and [Concurrent].
type Projector[T kernels.Scalar] interface {
	// Project sets dst, which may be x, to the member nearest to x in the norm of the space.
	Project(dst, x []T, in space.Space[T])
	// Convex reports whether the set is convex.
	Convex() bool
}

// Proximable is a functional of the caller's own. It needs no registration, and works
// in Euclidean spaces unless it is a [Supporter]. It may also be a [Declarer] and
// [Concurrent], and is taken to be convex if it has a method Convex() bool that says so.
//
// An error from either method ends the operator's call, which returns it and leaves
// dst unspecified.
type Proximable[T kernels.Scalar] interface {
	// Prox sets dst, which may be x, to argmin f(z) + ‖z − x‖²/(2·step).
	Prox(dst, x []T, step float64) error
	// Value returns f(x), which is +Inf outside the domain.
	Value(x []T) (float64, error)
}

// Container is a set with a membership test, which gives its indicator a value. It
// need not be a [Projector] for [NewEvaluator].
type Container[T kernels.Scalar] interface {
	Contains(x []T, in space.Space[T]) bool
}

// Supporter is a [Projector] or a [Proximable] that says in which spaces it works.
type Supporter[T kernels.Scalar] interface {
	// Supports returns nil, or an error such as that of [registry.Unsupported].
	Supports(in space.Space[T]) error
}

// Declarer is a [Projector] or a [Proximable] that says what else is known of it,
// for sums and regression to use.
type Declarer interface {
	Traits() registry.Traits
}

// Concurrent is a [Projector], a [Proximable] or a geometry that says whether its methods
// are safe to call from several goroutines at once. Only then do workers share a call.
type Concurrent interface {
	Concurrent() bool
}

// projecting is a Projector that may have left out Convex.
type projecting[T kernels.Scalar] interface {
	Project(dst, x []T, in space.Space[T])
}

// declared returns a rule with what the optional methods of f say.
func declared[T kernels.Scalar](f Functional, in space.Space[T]) (rule registry.Rule[T], err error) {
	if c, ok := f.(interface{ Convex() bool }); ok {
		rule.Convex = c.Convex()
	}
	if d, ok := f.(Declarer); ok {
		rule.Traits = d.Traits()
	}
	if s, ok := f.(Supporter[T]); ok {
		err = s.Supports(in)
	}
	c, ok := f.(Concurrent)
	rule.Serial = !ok || !c.Concurrent()
	return rule, err
}

func projectorRule[T kernels.Scalar](set projecting[T], in space.Space[T]) (registry.Rule[T], error) {
	rule, err := declared(set, in)
	if !rule.Convex {
		return rule, registry.Unsupported("a set must declare itself convex, with a method Convex that returns true")
	}
	rule.Indicator, rule.Prox = true, func(dst, x []T, _ float64) { set.Project(dst, x, in) }
	if c, ok := set.(Container[T]); ok {
		rule.Value = indicatorOf(c, in)
	}
	return rule, err
}

func indicatorOf[T kernels.Scalar](set Container[T], in space.Space[T]) func(x []T) float64 {
	return func(x []T) float64 {
		if set.Contains(x, in) {
			return 0
		}
		return math.Inf(1)
	}
}

var errOtherSpace = registry.Unsupported("it was built for another space")

func proximableRule[T kernels.Scalar](f Proximable[T], in space.Space[T]) (registry.Rule[T], error) {
	rule, err := declared(f, in)
	own, hasSpace := f.(interface{ Space() space.Space[T] }) // as a type that embeds an Operator has
	_, supports := f.(Supporter[T])
	switch {
	case hasSpace && !own.Space().Equal(in):
		return rule, errOtherSpace
	case !hasSpace && !supports && !in.Equal(space.Euclidean[T](in.Len())):
		return rule, registry.Unsupported("it needs a Euclidean space, or a method Supports that accepts this one")
	}
	rule.Prox = func(dst, x []T, step float64) { fail(f.Prox(dst, x, step)) }
	rule.Value = func(x []T) float64 {
		value, err := f.Value(x)
		fail(err)
		return value
	}
	return rule, err
}

// operatorRule returns the rule of an operator that is a term of another.
func (r *resolver[T]) operatorRule(op *Operator[T], in space.Space[T]) (registry.Rule[T], error) {
	switch {
	case !op.Space().Equal(in):
		return registry.Rule[T]{}, errOtherSpace
	case op.ErrorBound() > r.tolerance:
		return registry.Rule[T]{}, registry.Unsupported("it was built with a tolerance, and must be exact here")
	}
	r.fallible, r.sharesItself = r.fallible || op.primal.fallible, r.sharesItself || op.sharesItself
	return op.Rule(), r.count(op.depth, op.terms)
}

// failure carries the error of a Proximable out through the rules, which return none.
type failure struct{ error }

func fail(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// catch, when deferred, stores a failure in err. Any other panic goes on.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}
