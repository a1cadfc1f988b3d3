package prox

import (
	"math"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Set is a value from package set, or any value that is a [Projector].
type Set any

// Projector is a set of the caller's own. It needs no registration. Its methods
// must be safe to call from many goroutines.
type Projector[T kernels.Scalar] interface {
	// Project sets dst, which may be x, to the member nearest to x in the norm of the space.
	Project(dst, x []T, in space.Space[T])
	// Convex reports whether the set is convex.
	Convex() bool
}

// Container is a [Projector] with a membership test, which gives its indicator
// a value.
type Container[T kernels.Scalar] interface {
	Contains(x []T, in space.Space[T]) bool
}

// Supporter is a [Projector] that can project in some spaces only.
type Supporter[T kernels.Scalar] interface {
	// Supports returns nil, or an error such as that of [registry.Unsupported].
	Supports(in space.Space[T]) error
}

// projecting is a Projector that may have left out Convex.
type projecting[T kernels.Scalar] interface {
	Project(dst, x []T, in space.Space[T])
}

func projectorRule[T kernels.Scalar](set projecting[T], in space.Space[T]) (registry.Rule[T], error) {
	declared, ok := set.(Projector[T])
	if !ok || !declared.Convex() {
		return registry.Rule[T]{}, registry.Unsupported("a set must declare itself convex, with a method Convex that returns true")
	}
	if s, ok := set.(Supporter[T]); ok {
		if err := s.Supports(in); err != nil {
			return registry.Rule[T]{}, err
		}
	}
	rule := registry.Rule[T]{Convex: true, Indicator: true, Prox: func(dst, x []T, _ float64) { set.Project(dst, x, in) }}
	if c, ok := set.(Container[T]); ok {
		rule.Value = func(x []T) float64 {
			if c.Contains(x, in) {
				return 0
			}
			return math.Inf(1)
		}
	}
	return rule, nil
}
