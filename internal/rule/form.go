// Package rule has the one form in which the library calls a functional.
//
// However a rule was stated, it becomes a [Form]: a prox of a run of elements, with
// one step or many. A single point, a batch, a worker's share and a step for each
// element are all runs, so the calculus writes each construction once.
package rule

import (
	"math"
	"unsafe"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Block is a number of elements of which several slices fit in the L1 cache together.
const Block = 512

// Span returns the length of the whole points of n elements that fit in a Block, or
// of one point if none does. Parameters are repeated to that length, so that short
// points can share a kernel call.
func Span(n int) int {
	if n == 0 || n >= Block {
		return n
	}
	return Block / n * n
}

// LaneSpan is Span, rounded up so that short points fill the lanes of whole tiles.
func LaneSpan(n int) int {
	const longest = 256
	if n == 0 || n > longest {
		return n
	}
	return (Block/n + lanes - 1) / lanes * lanes * n
}

// lanes is the number of float64 points in the widest tile.
const lanes = 16

// LongestInLanes is the length of the longest point that any rule puts in a lane.
const LongestInLanes = 2048

// LaneCost is the most that a rule with lanes costs. Workers share the points of a dearer one more finely.
const LaneCost = 48

// Span returns the Span of an elementwise form, and the LaneSpan of any other.
func (s *Shape[T]) Span() int {
	switch n := s.Space.Len(); {
	case s.Elementwise:
		return Span(n)
	case s.LongLanes && n <= LongestInLanes:
		return max(LaneSpan(n), lanes*n)
	default:
		return max(LaneSpan(n), s.BatchSize*n)
	}
}

// ProxFunc is the prox of a piece of a run, where x[0] is element at of a point.
// The piece ends within the shape's Span. It is at most a Block if the form is elementwise,
// and otherwise whole points.
type ProxFunc[T kernels.Scalar] func(dst, x []T, at int, s Steps)

// ValueFunc returns the terms of f for a piece as ProxFunc gets it, which goes past the
// end of a point only in a Euclidean space. The noise is that of [Form.ValueNear].
type ValueFunc[T kernels.Scalar] func(x []T, at int, noise []float64) float64

// Shape is what a form inherits from the forms that it is made of.
type Shape[T kernels.Scalar] struct {
	Space space.Space[T]
	// Elementwise says that a run may start and end anywhere in a point.
	Elementwise bool
	// TakesEach says that there may be a step for each element, as if it is Elementwise.
	TakesEach bool
	// LongLanes says that points go in lanes even if they are too long for LaneSpan to allow for that.
	LongLanes bool
	// BatchSize is how many points should stay together, or 0.
	BatchSize int
	// HasValue says that Value may be called.
	HasValue bool
	// Roundings counts the changes of variable that round an argument on its way
	// in, and Nonconvex says that such a rounding might make the value jump.
	Roundings int
	Nonconvex bool
}

// Form is a functional as the library calls it. The zero value is unset.
type Form[T kernels.Scalar] struct {
	Shape[T]
	prox  ProxFunc[T]
	value ValueFunc[T]
	// These are the arguments of WithValue. If exact is set, value is not.
	exact            func(x []T, at int) float64
	minStep, maxStep float64
	// The functional is scale times that of prox and value, plus constant.
	scale, constant float64
	// span bounds at + len(x) in a call of prox.
	span   int
	kernel Kernel[T]
	// onePoint says that value takes no more than that. Lanes may then take many.
	onePoint bool
	lanes    *Lanes[T]
	planar   *Planar[T]
	// whole identifies the functions that Whole returned.
	whole [2]unsafe.Pointer
}

// Kernel is a single call that does the work of a form's ProxFunc, for one step
// from Min to Max and a piece of any length. The zero value takes no step.
type Kernel[T kernels.Scalar] struct {
	Prox func(dst, x []T, at int, t float64)
	// Grad, if set, is Prox of x − step·grad, and the same at every index.
	Grad func(dst, x, grad []T, step, t float64)
	// Each and GradEach, if set, are those with t·w[i] for element i, and w[i] for the
	// step. AnyEach says that t·w[i] need not be from Min to Max, if t is.
	Each     func(dst, x []T, at int, w kernels.Reals[T], t float64)
	GradEach func(dst, x, grad []T, w kernels.Reals[T], t float64)
	AnyEach  bool
	Min, Max float64
	// End bounds at + len(x).
	End int
}

// New returns the form with the given functions. It ignores value unless HasValue is set.
func New[T kernels.Scalar](shape Shape[T], prox ProxFunc[T], value ValueFunc[T]) Form[T] {
	shape.TakesEach = shape.TakesEach || shape.Elementwise
	return Form[T]{Shape: shape, prox: prox, value: value, scale: 1, span: shape.Span()}
}

// WithKernel returns f with a kernel.
func (f Form[T]) WithKernel(k Kernel[T]) Form[T] {
	f.kernel = k
	return f
}

// Kernel returns the kernel of f, whose t is scale times the step.
func (f *Form[T]) Kernel() (k Kernel[T], scale float64) { return f.kernel, f.scale }

// ProxFunc returns the function that f was made from.
func (f *Form[T]) ProxFunc() ProxFunc[T] { return f.prox }

// IsSet reports whether f is not the zero value.
func (f *Form[T]) IsSet() bool { return f.prox != nil }

// Whole returns the prox and the value of whole points, as a registry.Rule has them.
func (f *Form[T]) Whole() (prox func(dst, x []T, step float64), value func(x []T) float64) {
	own := *f
	prox = func(dst, x []T, step float64) { own.Prox(dst, x, 0, Step(step)) }
	if f.HasValue {
		value = func(x []T) float64 { return own.Value(x, 0) }
	}
	f.whole = identify(prox, value)
	return prox, value
}

// Gave reports whether Whole returned these very functions. If not, a builder has
// put others in their place, and f is out of date.
func (f *Form[T]) Gave(prox func(dst, x []T, step float64), value func(x []T) float64) bool {
	return prox != nil && f.whole == identify(prox, value)
}

// identify returns the addresses of two closures, which Go has no way to compare.
func identify[P, V any](prox P, value V) [2]unsafe.Pointer {
	return [2]unsafe.Pointer{*(*unsafe.Pointer)(unsafe.Pointer(&prox)), *(*unsafe.Pointer)(unsafe.Pointer(&value))}
}

// Scaled returns the form of c·f, for a finite c > 0.
func (f Form[T]) Scaled(c float64) Form[T] {
	if product := c * f.scale; f.scale != 1 && (product < 0x1p-1022 || product > math.MaxFloat64) {
		inner := f
		f = New(f.Shape, inner.Prox, inner.ValueNear)
	}
	f.scale, f.constant = c*f.scale, c*f.constant
	return f
}

// Raised returns the form of f + c.
func (f Form[T]) Raised(c float64) Form[T] {
	f.constant += c
	return f
}
