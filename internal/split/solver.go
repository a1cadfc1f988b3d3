// Package split is the iteration behind solve.Split, for the problem
//
//	minimise s(x) + g(x) + Σ fₖ(Aₖ·x)
//
// with a smooth s. It is Yan's primal–dual three-operator splitting, PD3O, on a state (t, y):
//
//	x   = prox of τ·g at t − τ·Σ Aₖ*·yₖ
//	t⁺  = x − τ·∇s(x)
//	yₖ⁺ = prox of σₖ·fₖ* at yₖ + σₖ·Aₖ·(x + θ·(t⁺ − t))
//
// which converges for θ = 1 if τ·Σ σₖ‖Aₖ‖² ≤ 1 and τ < 2/L, where ∇s is L-Lipschitz. Without
// s it is Chambolle–Pock. With one fₖ and Aₖ = I it is Davis–Yin, and with both Douglas–Rachford.
//
// If g is strongly convex, θ and the steps follow Chambolle and Pock's accelerated schedule.
// Otherwise the map is reflected and drawn towards an anchor, which is Halpern's iteration.
// Every so often an update is measured. The review that follows decides whether to stop, or to
// restart with new steps.
package split

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// ErrNonFinite is solve.ErrNonFinite.
var ErrNonFinite = errors.New("non-finite value")

// Status is how the iteration stands.
type Status int

// All but Running are final, and are the terminations of package solve.
const (
	Running Status = iota
	Converged
	UpdateLimit
	Stalled
	Infeasible
	Unbounded
)

// Options are the settings of a run. Step is the first τ, or 0 to estimate it.
type Options struct {
	MaxUpdates      int
	Tolerance, Step float64
}

// Solver is one run of the iteration.
type Solver[T kernels.Scalar] struct {
	*Form[T]
	options Options
	epsilon float64

	// x is the latest point, ahead the extrapolation at which the maps are applied, and anchor
	// the t of the last restart. A measured update leaves a subgradient of g in force.
	t, x, ahead, anchor, force []T
	ownT                       []T        // the memory of t, while that shares x's
	smooth                     *smooth[T] // nil if there is none

	tau         float64
	accelerated bool
	unevenness  float64 // of the smooth term, as for a term
	isWary      bool    // the columns may be uneven, so that a small dual residual proves little
	ownForce    float64 // the largest that is known not to come from a constraint
	updates     int
	// reviewed is the update of the last review.
	reviewed, nextReview int

	sweep   sweep[T]
	sums    sums // of g, at the last measured update
	epoch   epoch
	monitor monitor
	// objective is that of x, as it was after so many updates.
	objective float64
	evaluated int
}

// NewSolver returns a solver that has chosen its first steps. It does not keep start.
func NewSolver[T kernels.Scalar](f *Form[T], start []T, options Options) (*Solver[T], error) {
	n := len(start)
	s := &Solver[T]{
		Form: f, options: options, epsilon: vec.Epsilon[T](), evaluated: -1, reviewed: -1,
		t: make([]T, n), x: slices.Clone(start), ahead: make([]T, n), anchor: make([]T, n), force: make([]T, n),
	}
	s.options.Tolerance = max(options.Tolerance, 64*s.epsilon)
	if err := s.equilibrate(); err != nil {
		return nil, err
	}
	s.sweep.init(s)
	return s, s.begin()
}

// Updates returns how many updates there have been.
func (s *Solver[T]) Updates() int { return s.updates }

// Evaluations returns how often the smooth term has been called.
func (s *Solver[T]) Evaluations() int { return s.evaluations }

// Step returns τ.
func (s *Solver[T]) Step() float64 { return s.tau }

// Error returns the relative error that the last review estimated, and what it must reach.
func (s *Solver[T]) Error() (estimate, tolerance float64) {
	return s.monitor.estimate, s.options.Tolerance
}

// Advance does at least one update and at most limit, and stops at the next review.
func (s *Solver[T]) Advance(limit int) (Status, error) {
	if plain := min(s.nextReview, s.options.MaxUpdates) - s.updates - 1; plain > 0 {
		s.sweep.update(min(plain, limit))
		return Running, s.err
	}
	if s.measuredUpdate(); s.err != nil {
		return Running, s.err
	}
	status := s.review()
	return status, s.err
}

// Objective returns the objective at the latest point. A constraint adds 0 if the last
// review found it met to the tolerance.
func (s *Solver[T]) Objective() (float64, error) {
	if s.evaluated != s.updates && s.err == nil {
		s.objective, s.evaluated = s.evaluate(), s.updates
	}
	if s.evaluated != s.updates {
		return math.NaN(), s.err
	}
	return s.objective, s.err
}

// Solution ends the run, and returns x and the dual of each of the problem's terms.
func (s *Solver[T]) Solution() (x []T, dual [][]T) {
	dual = make([][]T, s.count)
	for _, f := range s.terms {
		if f.index >= 0 {
			dual[f.index] = multiply(f.y, f.rows)
		}
	}
	return multiply(s.x, s.columns), dual
}

// fail records the first error of the run. The iteration goes on to its next check of s.err.
func (f *Form[T]) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// ratio is a/b, and 0 where a is.
func ratio(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return a / b
}

// distance returns ‖a − b‖, and leaves a − b in dst.
func distance[T kernels.Scalar](in space.Space[T], dst, a, b []T) float64 {
	vec.AddScaled(dst, a, b, -1)
	return in.Norm(dst)
}
