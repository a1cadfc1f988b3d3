package solve

import (
	"context"
	"math"
)

// action is what follows a review of the accepted point.
type action int

const (
	proceed action = iota
	correct        // proceed, and try s.direction first
	leap           // proceed to s.next
	converge
	stall
)

// monitor follows the iteration from one review to the next.
type monitor struct {
	startSize      float64 // the largest modulus in the start
	startObjective float64 // at the first point in the domain

	// The lowest values so far, and the updates since either fell.
	objective, mapping float64
	idle               int

	target    float64 // the mapping at which to estimate the error again
	notBefore int     // the first update at which to do so
	nextCheck int     // the update at which to look into slow progress
	// A Newton step finishes a long run sooner than the updates would. It is worth its
	// cost from this update on.
	nextNewton int

	// The least estimated gap and objective at a standstill, and the standstills
	// since either fell.
	gap, stillObjective float64
	retries             int

	fewDigits bool // the run would have ended, but for hasFewDigits
	leaps     int  // the updates that findLongStep has supplied
	leaped    bool // the latest was one
}

func newMonitor(startSize float64) monitor {
	m := monitor{startSize: startSize, startObjective: math.Inf(1), nextCheck: 64, nextNewton: 64, gap: math.Inf(1), stillObjective: math.Inf(1)}
	m.restart()
	return m
}

func (m *monitor) restart() {
	m.objective, m.mapping, m.idle, m.target = math.Inf(1), math.Inf(1), 0, math.Inf(1)
}

// standstill records the accepted point, and reports whether progress has ended.
func (s *Solver[T]) standstill() bool {
	m, p, at := &s.monitor, &s.progress, s.at
	m.idle++
	if p.Objective < m.objective-s.epsilon*at.magnitude() {
		m.objective, m.idle = p.Objective, 0
	}
	if mapping := at.largestMove / s.step; mapping < 0.99*m.mapping {
		m.mapping, m.idle = mapping, 0
	}
	if at.largestMove == 0 {
		return s.problem.Solved == nil || m.idle > 1 // a proposal may still move it
	}
	return m.idle > max(30, p.Updates/8)
}

// review decides whether the minimisation is over. A small mapping proves
// nothing, since it depends on units, but it says when to estimate the error.
// No update follows if stopped or last is set.
func (s *Solver[T]) review(ctx context.Context, stopped, last bool) (action, error) {
	m, p, at := &s.monitor, &s.progress, s.at
	// A start outside R's domain is no solution, however close it is.
	if !finite(at.penalty) {
		return proceed, nil
	}
	if s.unmapped {
		if !last && p.Updates%mapEvery != 0 && p.Mapping > p.Tolerance {
			m.idle++
			return proceed, nil
		}
		if err := s.ensureMapped(); err != nil {
			return proceed, err
		}
	}
	still := s.standstill()
	if m.leaped && !stopped && !last {
		var err error
		if m.leaped, err = s.findLongStep(s.roundingGap()); m.leaped || err != nil {
			return leap, err
		}
		still = true // the usual step would only drift back
	}
	if solved := s.problem.Solved; solved != nil {
		switch {
		case solved(at.x, at.grad, *p):
			return converge, nil
		case still:
			return stall, nil
		}
		return proceed, nil
	}
	if len(at.x) == 0 {
		return converge, nil
	}
	if math.IsInf(m.startObjective, 1) {
		m.startObjective = p.Objective
	}
	due := p.Updates >= max(m.nextCheck, m.notBefore) && (!s.momentum.active || p.Updates >= s.momentum.firstCheck())
	if due {
		m.nextCheck = 2 * p.Updates
	}
	switch {
	case stopped, p.Updates < m.notBefore && !last:
	case still, (last || (due || at.largestMove/s.step <= m.target) && !s.isEarly()) && s.isSmall():
		s.momentum.active = false
		return s.examine(ctx, still, last, due)
	case due && !last && !s.fixedStep:
		_, err := s.adapt(ctx)
		return proceed, err
	}
	return proceed, nil
}

// isEarly reports whether an estimate of the error should wait, though the mapping may be within a loose
// tolerance. It asks for the gap of a hundredth of the tolerance, so until then it would fail at a cost.
func (s *Solver[T]) isEarly() bool {
	const loose = 1e-4
	tolerance := s.settings.Tolerance
	return tolerance > loose && s.progress.Mapping > s.progress.Tolerance*max(0.01, loose/tolerance)
}

// isSmall reports whether the mapping of the exact operator is within the
// tolerance, or is rounding error.
func (s *Solver[T]) isSmall() bool {
	at, p := s.at, &s.progress
	if p.Mapping+at.entryError/s.step <= p.Tolerance {
		return true
	}
	// The first test saves a pass over x in most updates.
	return at.squaredMove/s.step <= math.Sqrt(s.epsilon)*at.magnitude() && at.largestMove <= at.resolution(s.step)
}

// examine estimates the error of the accepted point, and acts on it. The Newton
// step is the costly part, so it waits until each coordinate by itself passes,
// unless progress has ended (still), the updates have (last), or it is slow (due).
func (s *Solver[T]) examine(ctx context.Context, still, last, due bool) (action, error) {
	m, at, evaluations := &s.monitor, s.at, s.progress.Evaluations
	own, err := s.coordinateError(ctx, still || last)
	if err != nil {
		return proceed, err
	}
	whole, floor := own, s.roundingGap()
	if m.fewDigits && still && !last {
		if m.leaped, err = s.findLongStep(floor); m.leaped || err != nil {
			return leap, err
		}
	}
	if updates := s.progress.Updates; finite(own.gap) && (still || last || due || updates >= m.nextNewton || s.shortfall(own, floor) <= 1) {
		m.nextNewton = max(m.nextNewton, updates+updates/4)
		if whole, err = s.newtonError(ctx, own); err != nil {
			return proceed, err
		}
	}
	stuck := at.largestMove == 0 && !whole.correctable
	settled := still && s.recordStandstill(whole.gap, floor) || stuck || last
	shortfall := s.shortfall(whole, floor)
	near, ended := settled && s.isNearEnough(own, whole, floor, still), stuck || still && m.retries >= 3
	switch {
	case (shortfall <= 1 || near || ended) && !last && !m.fewDigits && s.hasFewDigits(floor):
		m.fewDigits, m.retries, m.gap, m.stillObjective = true, 0, math.Inf(1), math.Inf(1)
		return s.examine(ctx, true, last, due)
	case shortfall <= 1, near:
		s.raiseTolerance()
		return s.confirmGradient()
	case ended:
		return stall, nil
	case still:
		m.restart()
		m.target = 0
	default:
		move := at.largestMove * max(0.5/shortfall, 1e-4)
		m.target = min(max(move, at.resolution(s.step)), at.largestMove/4) / s.step
	}
	// Estimates must not cost much more than the updates between them.
	m.notBefore = s.progress.Updates + (s.progress.Evaluations-evaluations-100)/4
	if whole.correctable && s.inexact == nil {
		return correct, nil
	}
	return proceed, nil
}

// shortfall is the factor by which the error exceeds what the tolerance asks.
// floor is the result of roundingGap.
func (s *Solver[T]) shortfall(e estimate, floor float64) float64 {
	tolerance, size := s.settings.Tolerance, s.at.magnitude()
	// The bound on the gap is strict, since a constant in F inflates the objective.
	distance, gap := max(tolerance/2, 32*s.epsilon), math.Pow(max(tolerance/100, 100*s.epsilon), 2)*size
	// An optimal objective of 0 cannot be reached to a relative error.
	if e.distance <= tolerance*tolerance*tolerance || size <= floor && e.gap <= floor {
		return e.distance / distance
	}
	return max(e.distance/distance, math.Sqrt(e.gap/(gap+0x1p-1022)))
}

// roundingGap is the gap that errors of a few units in the last place of x cause.
func (s *Solver[T]) roundingGap() (gap float64) {
	for i, t := range s.probes.natural {
		d := 4 * s.epsilon * modulus(s.at.x, i)
		gap += s.weight(i) * d * (d / t)
	}
	return gap
}

// recordStandstill reports whether the objective and the gap have stayed where
// they were at an earlier standstill, despite the correction that followed it.
func (s *Solver[T]) recordStandstill(gap, floor float64) (settled bool) {
	m, at := &s.monitor, s.at
	objective := at.smooth + at.penalty
	settled = gap >= m.gap/4 || gap <= floor/4
	if m.retries++; gap < m.gap/2 {
		m.gap, m.retries = gap, 0
	}
	if objective < m.stillObjective-max(8*s.epsilon*at.magnitude(), s.noise.at(at.smooth), floor/16) {
		m.stillObjective, m.retries = objective, 0
		return false
	}
	return settled
}

// isNearEnough is the test for a point that will not be improved. Each coordinate
// must be near its own optimum, and then either the objective or the whole point
// must be about as accurate as the element type allows.
func (s *Solver[T]) isNearEnough(own, whole estimate, floor float64, still bool) bool {
	tolerance, size := s.settings.Tolerance, s.at.magnitude()
	if !(own.distance <= max(10*tolerance, s.coarse())) {
		return false
	}
	gained := s.gained()
	share := max(1e-12, 10*s.epsilon)
	smallGap := whole.gap <= max(share, tolerance*tolerance)*min(size, gained)
	roundingGap := whole.gap <= max(max(1e-14, s.epsilon)*size, s.noise.at(s.at.smooth)) || size <= floor/4
	roundingDistance := whole.distance <= 64*s.epsilon
	// A far start inflates the gain, so this also needs the Newton step to be short.
	smallDistance := still && whole.distance <= s.coarse() && whole.gap <= share/10*gained
	if s.monitor.fewDigits && size > floor {
		// A short distance relative to x may be a long way for the objective.
		roundingDistance, smallDistance = whole.gap <= floor/16, false
	}
	// With steps too uneven, the Newton step overlooks the flat coordinates.
	return roundingGap || roundingDistance || (smallGap || smallDistance) && !s.probes.uneven(hopeless)
}

// gained is by how much the objective has fallen, a measure that no constant in F inflates.
func (s *Solver[T]) gained() float64 {
	if s.valueless {
		return s.at.magnitude()
	}
	return s.monitor.startObjective - s.progress.Objective
}

// coarse is the relative error that still counts as near a solution: 1e-3 in 32
// bits, and 1e-5 in 64.
func (s *Solver[T]) coarse() float64 { return max(1e-5, 3*math.Sqrt(s.epsilon)) }

// raiseTolerance makes the reported tolerance the mapping's rounding error, if
// the iteration has converged above it.
func (s *Solver[T]) raiseTolerance() {
	p := &s.progress
	if rounding := s.at.resolution(s.step) / s.step / s.scaling.smallest; p.Mapping > p.Tolerance {
		p.Tolerance = max(p.Mapping, rounding)
	}
}
