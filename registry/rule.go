package registry

import (
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Rule is a functional f made ready for one space. Only Prox is required.
//
// Its functions may be called from many goroutines at once, and should not
// allocate. They get slices of the right length and finite positive steps, and
// dst is either x itself or apart from it. They cannot fail: NaN in gives NaN out.
type Rule[T kernels.Scalar] struct {
	// Prox sets dst to argmin f(z) + ‖z − x‖²/(2·step), in the space's norm.
	Prox func(dst, x []T, step float64)
	// Value returns f(x), which is +Inf outside the domain.
	Value func(x []T) float64
	// Conjugate returns the rule of (scale·f)*, for a scale > 0 and the space's
	// inner product. Without it a convex f gets a conjugate prox from Moreau's
	// identity, and no conjugate value.
	Conjugate func(scale float64) (Rule[T], error)
	// Batch is Prox of several points laid end to end, where point k has the
	// step scale·steps[k], or scale·steps[0] if that is the only one. It is
	// worth having only where it beats a loop.
	Batch func(dst, x []T, steps []float64, scale float64)
	// Ranges is set if f is a sum over the elements and the metric is diagonal.
	// [RegisterElementwise] and [FromRanges] make such rules.
	Ranges *Ranges[T]

	// Convex says that f is convex.
	Convex bool
	// Indicator says that f is 0 on a set and +Inf outside. Prox then ignores
	// its step, and Value must accept whatever Prox returns for finite input.
	Indicator bool
	// Constraint is the indicator among the terms of f, if f is not one itself.
	// It is what a scale of 0 leaves.
	Constraint *Rule[T]
	// Role tells in which sums f can take part.
	Role Role
	// Curvature is the a of a Quadratic.
	Curvature float64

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
}

// Role is a property that makes the prox of a sum exact.
type Role int

// The roles. A sum of an L1 norm with a GroupNorm, or of a UniformL1 norm with a
// Variation, is the one prox after the other.
const (
	NoRole Role = iota
	// Quadratic is Curvature·‖x‖²/2 plus an affine function, and folds into any term.
	Quadratic
	// UniformL1 is Σ wᵢ|xᵢ| with weights in proportion to those of the metric.
	UniformL1
	// WeightedL1 is Σ wᵢ|xᵢ| with any other weights.
	WeightedL1
	// GroupNorm is a sum of norms of disjoint groups, whose prox scales each
	// group by one factor.
	GroupNorm
	// Variation is Σ wᵢⱼ|xᵢ − xⱼ| over any pairs of real elements.
	Variation
)

// Context is what a rule is built for.
type Context[T kernels.Scalar] struct {
	// Space is the space of the points.
	Space space.Space[T]
	// Tolerance is the error that the caller accepts in each element, relative
	// to |x[i]|. It is 0 by default, and a rule is free to ignore it.
	Tolerance float64
	// Resolve returns the exact rule of another functional, for a rule made of others.
	Resolve func(f any, in space.Space[T]) (Rule[T], error)
}

// Block is the most elements in one call of a function of [Ranges]. Several
// slices of that length fit in the L1 cache together.
const Block = 512

// Span returns how far the ranges of a space of n elements reach: over the
// whole points that fit in a Block, or one point if none does.
func Span(n int) int {
	if n == 0 || n >= Block {
		return n
	}
	return Block / n * n
}

// Ranges is a rule that works on any run of elements. In each call x[i] is
// element (at + i) mod n of a point, len(x) ≤ [Block] and at + len(x) ≤ [Span](n).
type Ranges[T kernels.Scalar] struct {
	// Prox is Rule.Prox of a range.
	Prox func(dst, x []T, at int, step float64)
	// ProxEach is Prox with steps that differ from element to element.
	ProxEach func(dst, x []T, at int, steps Steps)
	// Value returns the terms of f for a range within one point. It may be nil.
	Value func(x []T, at int) float64

	// Direct, if set, is a short cut.
	Direct Direct[T]
}

// Direct is the kernel behind a rule. For Min ≤ step ≤ Max, the prox of a range
// of any length within the span is Kernel(dst, x, at, Scale·step).
type Direct[T kernels.Scalar] struct {
	Kernel          func(dst, x []T, at int, t float64)
	Scale, Min, Max float64
	// Grad, if set, is Kernel of x − step·grad, and is the same at every index.
	Grad func(dst, x, grad []T, step, t float64)
	// Uniform says that Kernel ignores at, and so takes any number of points.
	Uniform bool
}

// Steps gives element i of a range the step Scale·Values[i/Repeat].
type Steps struct {
	Values []float64
	Repeat int
	Scale  float64
}

// At returns the step of element i.
func (s Steps) At(i int) float64 { return s.Scale * s.Values[i/s.Repeat] }

// FromRanges returns rule with the Ranges given, and a Prox and a Value that go
// through them block by block.
func FromRanges[T kernels.Scalar](rule Rule[T], r Ranges[T]) Rule[T] {
	rule.Ranges, rule.Batch, rule.Value = &r, nil, nil
	rule.Prox = func(dst, x []T, step float64) {
		for i := 0; i < len(x); i += Block {
			j := min(i+Block, len(x))
			r.Prox(dst[i:j], x[i:j], i, step)
		}
	}
	if r.Value != nil {
		rule.Value = func(x []T) (sum float64) {
			for i := 0; i < len(x); i += Block {
				sum += r.Value(x[i:min(i+Block, len(x))], i)
			}
			return sum
		}
	}
	return rule
}
