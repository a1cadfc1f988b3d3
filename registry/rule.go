package registry

import (
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Rule is a functional f made ready for one space. Only Prox is required.
//
// Its functions should not allocate. They get slices of the right length and finite
// positive steps, and dst is either x itself or apart from it. They cannot fail: NaN
// in gives NaN out.
type Rule[T kernels.Scalar] struct {
	// Prox sets dst to argmin f(z) + ‖z − x‖²/(2·step), in the space's norm.
	Prox func(dst, x []T, step float64)
	// Value returns f(x), which is +Inf outside the domain.
	Value func(x []T) float64
	// Batch is Prox of several points laid end to end, where point k has the
	// step scale·steps[k], or scale·steps[0] if that is the only one. It is
	// worth having only where it beats a loop.
	Batch func(dst, x []T, steps []float64, scale float64)
	// BatchSize, if set, is how many points Batch needs to reach its speed. Workers
	// then share a batch in parts of at least so many.
	BatchSize int
	// Lanes takes the place of Batch for a rule that has more to offer for many points.
	Lanes *Lanes[T]
	// Planar is set if f is a sum over the pixels of some planes, for solvers that work
	// on one block of pixels at a time.
	Planar *Planar[T]
	// ProxEach is Prox with the step scale·steps[i] for element i, which is the prox at
	// step 1 once the metric's weight i is divided by that.
	ProxEach func(dst, x []T, steps []float64, scale float64)
	// Conjugate returns the rule of (scale·f)*, for a scale > 0 and the space's
	// inner product. Without it a convex f gets a conjugate prox from Moreau's
	// identity, and no conjugate value. It may be called long after the builder.
	Conjugate func(scale float64) (Rule[T], error)

	// Convex says that f is convex.
	Convex bool
	// Indicator says that f is 0 on a set and +Inf outside. Prox then ignores
	// its step, and Value must accept whatever Prox returns for finite input.
	Indicator bool
	// Traits say what else is known of f.
	Traits
	// Constraint is the indicator among the terms of f, if f is not one itself.
	// It is what a scale of 0 leaves.
	Constraint *Rule[T]
	// Terms is set if f is Constant plus a sum of multiples of other functionals.
	// A larger sum takes f apart into them.
	Terms    []Term[T]
	Constant float64

	// Serial says that the functions must not be called from several goroutines
	// at once, as otherwise they are.
	Serial bool
	// Cost is roughly the nanoseconds that Prox takes for each element, and
	// decides when more workers pay. Zero means 1.
	Cost float64
	// MinStep and MaxStep bound the steps that Prox takes. Zero means no bound.
	MinStep, MaxStep float64
	// Divides says that Prox computes x/step, as Moreau's identity does. The
	// operator then refuses a point for which that is out of T's range.
	Divides bool

	// ErrorBound is set by a rule that made use of the context's Tolerance. Each
	// element of Prox is then within ErrorBound·|x[i]| of the exact one.
	ErrorBound float64
	// Certify returns a bound such that each z[i] is within bound·|x[i]| of the
	// exact prox, and the number of elements that are too near a tie to decide.
	Certify func(z, x []T, step float64) (bound float64, undecided int)

	// Form is how the library calls the rule. It is made from the functions above,
	// or from an [Elementwise]. Leave it as it is.
	Form rule.Form[T]
}

// Lanes is a rule of many points at once, such as kernels with a point in each lane.
// Every batch then goes through it, and so do the lines of prox.Along.
type Lanes[T kernels.Scalar] struct {
	// Prox is Rule.Batch of the points p.
	Prox func(dst, x []T, p Points, steps []float64, scale float64)
	// Value returns the sum of their values. It may be nil.
	Value func(x []T, p Points) float64
}

// Points says where Count points lie in a slice. If Stride is 1 they are laid end to
// end. Otherwise element i of point k is at i·Stride + k, and Count is at most Stride.
type Points = rule.Points

// Planar is a rule on some of the pixels of a point that is planes laid end to end.
type Planar[T kernels.Scalar] = rule.Planar[T]

// Pixels says where those lie: pixel First + j has its element of plane r at r·Stride + j.
type Pixels = rule.Pixels

// Term is Scale·F, where Rule is what [Context.Resolve] returns for F.
type Term[T kernels.Scalar] struct {
	Scale float64
	F     Functional
	Rule  Rule[T]
}

// Context is what a rule is built for.
type Context[T kernels.Scalar] struct {
	// Space is the space of the points.
	Space space.Space[T]
	// Tolerance is the error that the caller accepts in each element, relative
	// to |x[i]|. It is 0 by default, and a rule is free to ignore it.
	Tolerance float64
	// Resolve returns the exact rule of another functional, for a rule made of
	// others. If you replace its Prox or Value, its Traits and Terms are dropped.
	Resolve func(f any, in space.Space[T]) (Rule[T], error)
	// ResolveFloat64 is Resolve for a functional of real numbers that the rule
	// derives from a point, such as the singular values of a complex matrix.
	ResolveFloat64 func(f any, in space.Space[float64]) (Rule[float64], error)
}
