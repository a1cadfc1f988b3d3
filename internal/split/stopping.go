package split

import (
	"math"

	"github.com/proxkernel/prox/internal/vec"
)

// errorEstimate says how far a measured update is from a solution. For every z,
//
//	objective(z) ≥ objective(x) − excess + ⟨r, z − x⟩ + γ‖z − x‖²/2
//
// where r is the dual residual, γ the modulus of g, and excess the sum of the
// Bregman distances fₖ(Aₖ·x) − fₖ(uₖ) − ⟨yₖ, Aₖ·x − uₖ⟩.
type errorEstimate struct {
	// size is what the objective's error is measured against, and force the same for r.
	size, force float64
	excess      float64
	// noise is the rounding error of r.
	noise float64
	// These are relative: the excess with the violation of constraints, and r.
	primal, dual float64
	// gap is the duality gap that γ > 0 gives, or +Inf.
	gap float64
	// total is the relative error, and certified says that the gap bounds it.
	total         float64
	certified     bool
	isStill       bool // the update moved the state by no more than rounding does
	isConstrained bool // some A·x is outside the domain of its term
}

// monitor follows the iteration from one review to the next.
type monitor struct {
	estimate, gap float64
	// least is the error when it last fell by a tenth.
	least float64
	// idle counts the updates since then in which nothing but rounding moved the state.
	idle int
	// The dual residual, and the update, at which that last fell by a quarter.
	residual   float64
	residualAt int
	// nearAt is the first update since which the error has been near the tolerance, or 0.
	nearAt int

	largest   float64 // ‖x‖
	restarted bool    // from 0
	raises    int     // of the bounds
	nextProof int     // the first update at which to look for a proof of infeasibility
}

func newMonitor() monitor {
	inf := math.Inf(1)
	return monitor{estimate: inf, gap: inf, least: inf, residual: inf}
}

// estimateError turns the sums of a measured update into errors that do not depend on units.
func (s *Solver[T]) estimateError() (e errorEstimate) {
	g, tolerance := &s.sums, s.options.Tolerance
	length := max(g.point, 1e-3*s.monitor.largest)
	values, smoothNoise := math.Abs(g.value-s.g.constant), 0.0
	felt := g.subgradient // the force on the elements of x that have the shortest columns
	if e.force = g.subgradient; s.smooth != nil {
		// The gradient may be a sum that cancels. √(2·L·s) is the size of its terms for least squares.
		m := s.smooth
		e.force += max(m.norm, min(math.Sqrt(2*m.lipschitz*math.Abs(m.value)), m.firstNorm, m.lipschitz*g.point))
		felt += (e.force - g.subgradient) / max(s.unevenness, 1)
		values, smoothNoise = values+math.Abs(m.value), m.lipschitz*g.point
	}
	for _, f := range s.terms {
		if values += math.Abs(f.sums.valueAtProx - f.constant); !f.isConstant {
			e.force += f.bound * f.sums.subgradient
			felt += f.bound * f.sums.subgradient / max(f.unevenness, 1)
		}
	}
	// A constant inflates the values, and an offset in x the work that the forces do. It takes both to inflate the size.
	if e.size = e.force * length; values < e.size {
		e.size = values
	}
	if e.noise = s.epsilon * (e.force + smoothNoise); !s.isFree {
		e.noise += s.epsilon * g.point / s.tau
	}

	violation := 0.0
	for _, f := range s.terms {
		if t := &f.sums; finite(t.value) {
			e.excess += max(t.value-t.valueAtProx-t.slope-0x1p-50*math.Abs(t.value), 0)
		} else {
			// Mending the violation moves x, against the forces on it. It must also be small as a distance.
			relative := ratio(t.residual, max(t.point, f.bound*length))
			violation = max(violation, relative, ratio(t.residual/f.bound*e.force, e.size))
			if e.isConstrained = true; f.isConstant && t.value > 0 {
				violation = math.Inf(1)
			}
		}
	}
	r := g.residual + e.noise
	e.primal, e.dual, e.gap = max(ratio(e.excess, e.size), violation), ratio(r, felt), math.Inf(1)
	// Recent travel stands for the distance to a solution.
	reach := g.travel + s.epoch.travels[0] + s.epoch.travels[1]
	e.total = max(e.primal, e.dual/10, ratio(g.residual*reach, e.size))
	if gamma := s.g.modulus; gamma > 0 {
		gap := e.excess + r/gamma*r/2
		if !e.isConstrained {
			e.gap = gap
		}
		if bound := max(ratio(gap, min(e.size, 10*e.force/gamma*e.force)), violation); s.accelerated || bound <= max(e.total, tolerance) {
			e.total, e.certified = bound, true
		}
	}
	return e
}

// review decides whether the run is over, and otherwise steers it.
func (s *Solver[T]) review() Status {
	m, g := &s.monitor, &s.sums
	if !finite(g.point + g.residual) {
		s.fail("%w in the iteration", ErrNonFinite)
		return Running
	}
	m.largest = max(m.largest, g.point)
	e := s.estimateError()
	s.record(&e)
	s.reviewed = s.updates
	status := s.judge(&e)
	s.objective, s.evaluated = g.value+s.smoothValue(), s.updates
	for _, f := range s.terms {
		f.met = status == Converged || e.primal <= s.options.Tolerance || status == Stalled && s.isRounding(f)
		s.objective += f.reported(f.sums.value)
	}
	switch {
	case status != Running:
	case g.point <= 16*s.epsilon*m.largest && m.largest > 0 && !m.restarted:
		s.restartFromZero()
	default:
		s.steer(&e)
	}
	return status
}

func (s *Solver[T]) record(e *errorEstimate) {
	m := &s.monitor
	if m.estimate, m.gap = e.total, e.gap; e.total < 0.9*m.least {
		m.least, m.idle = e.total, 0
	}
	if e.isStill = s.isStill(e); e.isStill {
		m.idle += s.updates - s.reviewed
	}
	for _, f := range s.terms {
		if !f.isConstrained() {
			s.ownForce = max(s.ownForce, f.bound*f.sums.subgradient)
		}
	}
	if e.dual < 0.75*m.residual {
		m.residual, m.residualAt = e.dual, s.updates
	}
	switch near := e.total / s.options.Tolerance; {
	case near <= 10 && m.nearAt == 0:
		m.nearAt = s.updates
	case near > 1000:
		m.nearAt, m.residual = 0, math.Inf(1)
	}
}

// judge returns how the run stands after a measured update.
func (s *Solver[T]) judge(e *errorEstimate) Status {
	m, tolerance, last := &s.monitor, s.options.Tolerance, s.updates >= s.options.MaxUpdates
	still, coarse := e.isStill, max(10*tolerance, 1e-5)
	switch {
	case e.total <= tolerance && (e.certified || s.isConfirmed(e)):
		return Converged
	case (still || e.force == 0 || e.size == 0) && s.minimisesEachTerm(), s.isZeroOptimal(e):
		m.estimate = 0
		return Converged
	case s.isInfeasible(e):
		return Infeasible
	case s.isUnbounded(e):
		return Unbounded
	case still && m.idle >= 100 && (e.certified && e.total <= coarse || s.settledError(e) <= coarse):
		return Converged // as near as rounding allows
	case still && m.idle >= max(300, s.updates/8):
		return Stalled
	case last:
		return UpdateLimit
	}
	return Running
}

// settledError is the relative error once rounding has ended progress. A violation that is itself
// rounding error then counts for what it gains in the objective, and not for the most that it might.
func (s *Solver[T]) settledError(e *errorEstimate) float64 {
	gain := e.excess
	for _, f := range s.terms {
		if !finite(f.sums.value) {
			if gain += math.Abs(f.sums.slope); !s.isRounding(f) {
				return max(e.total, e.dual)
			}
		}
	}
	return max(ratio(gain, e.size), e.dual)
}

// isConfirmed reports whether a small dual residual can be believed. A long flat valley leaves
// a small one too, but one that stays. So it must be rounding error, or still be falling after
// as many updates again as it took to get near.
func (s *Solver[T]) isConfirmed(e *errorEstimate) bool {
	m, tolerance := &s.monitor, s.options.Tolerance
	if s.sums.residual <= max(4*e.noise, min(tolerance*tolerance, 1e-10)*e.force) {
		return true
	}
	return !s.isWary && s.updates >= min(2*m.nearAt, s.options.MaxUpdates) && s.updates-m.residualAt <= s.updates/8 && m.residualAt > m.nearAt
}

// isStill reports whether the update moved the state by no more than rounding does.
func (s *Solver[T]) isStill(e *errorEstimate) bool {
	g := &s.sums
	if s.accelerated {
		// Only the residuals are known.
		return g.residual <= 16*e.noise && e.primal*e.size <= 4*s.epsilon*g.point*e.force
	}
	move := g.move
	for _, f := range s.terms {
		move = max(move, s.tau*f.bound*f.sums.move)
	}
	return move <= 32*s.epsilon*(g.point+s.tau*e.force)
}

// resolution returns the distance within which rounding leaves x.
func (s *Solver[T]) resolution() float64 { return max(4*s.epsilon, 1e-13) * s.sums.point }

// isRounding reports whether a term's primal residual is rounding error.
func (s *Solver[T]) isRounding(f *term[T]) bool { return f.sums.residual <= 4*f.bound*s.resolution() }

// minimisesEachTerm reports whether x is within rounding of a minimiser of every term by itself, as
// the solution of consistent equations is. All forces vanish there, and no relative error falls.
func (s *Solver[T]) minimisesEachTerm() bool {
	if m := s.smooth; m != nil && m.norm > m.lipschitz*s.resolution() {
		return false
	}
	return s.distanceToMinimisers(false) <= s.resolution()
}

// isZeroOptimal reports whether x has reached a solution of 0 at which the objective is 0 too, so that
// nothing but the iteration's own excursion gives it a scale. That is so if the forces balance, and
// come only from homogeneous terms: these are at least the linear functions of their subgradients.
func (s *Solver[T]) isZeroOptimal(e *errorEstimate) bool {
	rounding := 64 * s.epsilon
	if !s.monitor.restarted || s.sums.point > rounding*s.monitor.largest || e.dual > rounding {
		return false
	}
	other := 0.0
	if s.smooth != nil {
		other = s.smooth.norm
	}
	if !s.g.rule.Homogeneous {
		other += s.sums.subgradient
	}
	for _, f := range s.terms {
		if !f.rule.Homogeneous {
			if other += f.bound * f.sums.subgradient; !finite(f.sums.value) {
				return false
			}
		}
	}
	return other <= rounding*e.force
}

// restartFromZero starts afresh, once x has become rounding error beside what it was. That
// finds a solution of 0, and forgets the scales of a far start.
func (s *Solver[T]) restartFromZero() {
	zero := s.ahead
	clear(zero)
	if s.project(zero); !s.moveTo(zero) {
		s.moveTo(s.x)
	}
	for _, f := range s.terms {
		clear(f.y)
	}
	s.monitor, s.epoch, s.evaluated, s.nextReview = newMonitor(), epoch{}, -1, s.updates+1
	s.monitor.restarted = true
	s.restart(s.firstStep())
}

// isUnbounded reports whether the objective has fallen until x is near the end of its type's range.
func (s *Solver[T]) isUnbounded(e *errorEstimate) bool {
	limit := 1e120
	if vec.Epsilon[T]() > 1e-10 {
		limit = 1e28
	}
	return s.sums.point > limit && s.sums.travel > s.sums.point/4 && e.primal < 1e3 && s.lowerValue() < 0
}

// lowerValue returns the objective with each term at the point of its prox.
func (s *Solver[T]) lowerValue() float64 {
	value := s.sums.value + s.smoothValue()
	for _, f := range s.terms {
		value += f.sums.valueAtProx
	}
	return value
}
