// Package solve minimises F(x) + R(x) by proximal gradient, where F is smooth
// and R is known through its proximal operator.
//
// The [Plain] method's update is x⁺ = prox(x − s·∇F(x)), with s halved until F's
// quadratic upper bound holds. The default method extrapolates first, by momentum
// and later by L-BFGS, and keeps the result only if the objective
// falls, so that neither method ever raises the objective by more than its
// rounding error, whether or not F and R are convex.
//
// A minimisation has converged when estimates of the error in each coordinate
// and in the objective are small. They come from F's curvature, so they do not
// depend on units. Variables whose scales differ widely are rescaled.
package solve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/split"
	"github.com/proxkernel/prox/kernels"
)

// Errors that end a minimisation. They come wrapped with their circumstances.
var (
	// ErrLineSearch means that no step satisfied the quadratic upper bound.
	// The usual cause is a gradient that does not belong to the value. Rounding
	// error in the value is measured and allowed for.
	ErrLineSearch = errors.New("line search failed")
	// ErrNonFinite means that a point, value or gradient was NaN or infinite,
	// and that a shorter step did not help.
	ErrNonFinite = split.ErrNonFinite
)

// Smooth returns F(x), and sets grad to the gradient at x in the operator's
// inner product: F(x + d) ≈ F(x) + ⟨grad, d⟩. In a weighted space that is the
// vector of partial derivatives divided by the weights. It must not change x,
// nor keep either slice. Except at the start, x is in the domain of R.
type Smooth[T kernels.Scalar] func(grad, x []T) float64

// Operator is the nonsmooth term R. It is usually a *prox.Operator, whose space
// then gives the metric. One with no Space method is taken to be Euclidean.
type Operator[T kernels.Scalar] interface {
	// Prox sets dst to argmin R(z) + ‖z − x‖²/(2·step).
	Prox(dst, x []T, step float64) error
	// Value returns R(x). A convex R may return errors.ErrUnsupported instead.
	Value(x []T) (float64, error)
}

// Problem is the sum of a smooth and a nonsmooth term.
type Problem[T kernels.Scalar] struct {
	Smooth   Smooth[T]
	Operator Operator[T]
	// Propose is optional. It sets u to a point that should be nearer to the
	// solution than x, such as the result of a Newton step, or returns false to
	// leave this update to L-BFGS. A bad proposal costs time but does no harm.
	// The Plain method never calls it.
	Propose func(u, x, grad []T) bool
	// Solved is optional, and replaces the solver's own test of convergence, for
	// a caller that has a better one, such as a duality gap. It is asked at each
	// accepted point in R's domain, the start included, and must not change or
	// keep the slices. If rounding ends progress first, the result is Stalled.
	Solved func(x, grad []T, p Progress) bool
	// KeepProposals lets a proposal be accepted as it is, if its forward–backward step
	// has the same zeros and it either satisfies Solved or makes quick progress. That
	// saves a call of Smooth, but the result is then not that of a prox. It needs Solved.
	KeepProposals bool
	// DefinedEverywhere allows calls of Smooth outside R's domain, which saves
	// the Accelerated method one prox in each update.
	DefinedEverywhere bool
}

// Method selects the iteration.
type Method int

const (
	// Accelerated extrapolates by momentum, and later by L-BFGS on the proximal-gradient
	// mapping, with a line search on the forward–backward envelope. Its step can grow.
	Accelerated Method = iota
	// Plain steps from the current point, and keeps no history. Its step grows only
	// if an estimate of F's curvature shows that it is far too short.
	Plain
)

// Settings tune a minimisation. A zero field stands for its default.
type Settings struct {
	Method Method
	// MaxUpdates limits the accepted updates. The default is 10,000.
	MaxUpdates int
	// Step is the first step that is tried. The default is 1.
	Step float64
	// MaxHalvings limits the halvings of the step in one update. The default is
	// 1,000, and a negative number allows none.
	MaxHalvings int
	// Tolerance bounds the estimated relative error of each coordinate. It also
	// bounds the largest entry of the mapping (x − prox(x − s·∇F(x)))/s, and for
	// that is multiplied by Scale if Scale is below 1. The default is 1e-6.
	Tolerance float64
	// Scale is the size of the mapping far from a solution. The default is its
	// size at the start; a warm start saves work by setting it.
	Scale float64
	// Memory is the number of past updates that L-BFGS keeps, at two vectors
	// each. The default is 20. It is cut to MaxUpdates, and may then be at most 10,000.
	Memory int
	// Progress is called after each accepted update, and stops the minimisation
	// by returning false.
	Progress func(Progress) bool
}

// Progress describes an accepted point.
type Progress struct {
	// Updates counts the accepted updates, and Evaluations the calls of Smooth.
	Updates, Evaluations int
	// Objective is F + R, or NaN if the operator has no value.
	Objective float64
	// Mapping is the largest modulus in the proximal-gradient mapping at Step.
	// Once the variables are rescaled, each has its own multiple of Step.
	// For [Split], Mapping is the estimated relative error, and Step the primal step.
	Mapping, Step float64
	// Tolerance is what Mapping must reach. It rises to the mapping's rounding
	// error if the iteration converges there.
	Tolerance float64
	// CertifiedError bounds the distance from this point to the exact prox that
	// it stands for, and TotalError is its sum over all updates. Both are 0
	// unless the operator is an [InexactLp].
	CertifiedError, TotalError float64
}

// Termination says why a minimisation ended.
type Termination int

const (
	// Failed comes with an error.
	Failed Termination = iota
	// Converged means that the point is near a solution, whatever the units, or
	// that Problem.Solved accepted it.
	Converged
	// UpdateLimit means that the updates ran out first.
	UpdateLimit
	// Stopped means that Settings.Progress returned false.
	Stopped
	// Stalled means that rounding error ended progress at a point that could
	// not be shown to be near a solution.
	Stalled
	// Separated means that the objective falls for ever along a ray, so that no
	// minimiser exists. Package regress detects that; Minimize does not.
	Separated
	// Infeasible means that [Split] found that the constraints have no point in common.
	Infeasible
	// Unbounded means that [Split] followed the objective down to the end of the element
	// type's range.
	Unbounded
)

func (t Termination) String() string {
	switch t {
	case Failed:
		return "failed"
	case Converged:
		return "converged"
	case UpdateLimit:
		return "update limit"
	case Stopped:
		return "stopped"
	case Stalled:
		return "stalled"
	case Separated:
		return "separated"
	case Infeasible:
		return "infeasible"
	case Unbounded:
		return "unbounded"
	}
	return fmt.Sprintf("Termination(%d)", int(t))
}

// Result is the last accepted point. For [Minimize] that is also the best.
type Result[T kernels.Scalar] struct {
	X []T
	Progress
	Termination Termination

	// Only [Split] sets the rest.

	// Dual has a subgradient of each term's F at A·X, for a warm start. It is nil for a
	// term whose prox was applied to x itself.
	Dual [][]T
	// Gap is the duality gap, which bounds the excess of Objective over the optimum.
	// It is +Inf where there is none.
	Gap float64
}

// Minimize minimises p from the point start, which it does not change.
//
// If ctx ends or the iteration fails, the error comes with the best point so
// far. Running out of updates is not an error.
func Minimize[T kernels.Scalar](ctx context.Context, p Problem[T], start []T, settings Settings) (Result[T], error) {
	return new(Solver[T]).Minimize(ctx, p, start, settings)
}

// WithDefaults checks s, and returns it with its zero fields filled in. Scale,
// whose default depends on the problem, stays as it is.
func (s Settings) WithDefaults() (Settings, error) {
	for _, field := range [...]struct {
		name  string
		value float64
	}{
		{"MaxUpdates", float64(s.MaxUpdates)}, {"Step", s.Step}, {"Tolerance", s.Tolerance},
		{"Scale", s.Scale}, {"Memory", float64(s.Memory)},
	} {
		if field.value < 0 || !finite(field.value) {
			return s, fmt.Errorf("the setting %s is %v, want a finite number that is not negative", field.name, field.value)
		}
	}
	if s.Method != Accelerated && s.Method != Plain {
		return s, fmt.Errorf("the setting Method is %d, want Accelerated or Plain", s.Method)
	}
	s.MaxUpdates = cmp.Or(s.MaxUpdates, 10_000)
	s.Step = cmp.Or(s.Step, 1)
	s.MaxHalvings = cmp.Or(s.MaxHalvings, 1000)
	s.Tolerance = cmp.Or(s.Tolerance, 1e-6)
	if s.Memory = min(cmp.Or(s.Memory, 20), s.MaxUpdates); s.Memory > maxMemory {
		return s, fmt.Errorf("the setting Memory is %d, want at most %d", s.Memory, maxMemory)
	}
	return s, nil
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
