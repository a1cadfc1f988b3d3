package solve

import (
	"context"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// action is what follows a review of the accepted point.
type action int

const (
	proceed action = iota
	correct        // proceed, and try s.direction first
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
	nextAdapt int     // the update at which to adapt the steps, however things stand

	// The least estimated gap and objective at a standstill, and the standstills
	// since either fell.
	gap, stillObjective float64
	retries             int
}

func newMonitor(startSize float64) monitor {
	m := monitor{startSize: startSize, startObjective: math.Inf(1), nextAdapt: 64, gap: math.Inf(1), stillObjective: math.Inf(1)}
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
	still := s.standstill()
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
	switch {
	case stopped:
	case still, (last || at.largestMove/s.step <= m.target) && s.isSmall():
		return s.examine(ctx, still, last)
	case p.Updates >= m.nextAdapt && !last && !s.fixedStep:
		m.nextAdapt = 2 * p.Updates
		_, err := s.adapt(ctx)
		return proceed, err
	}
	return proceed, nil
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

// estimate says how far the accepted point is from a solution.
type estimate struct {
	// distance is the largest error in a coordinate, relative to its size.
	distance float64
	// gap is the excess of the objective.
	gap float64
}

// examine estimates the error of the accepted point, and acts on it.
func (s *Solver[T]) examine(ctx context.Context, still, last bool) (action, error) {
	m, at, tolerance := &s.monitor, s.at, s.settings.Tolerance
	final := still || last
	known, err := s.adapt(ctx)
	if err != nil {
		return proceed, err
	}
	own := estimate{math.Inf(1), math.Inf(1)}
	if known {
		if own, err = s.coordinateError(ctx); err != nil {
			return proceed, err
		}
	}

	// The bound on the gap is strict, since a constant in F inflates the objective.
	aim := estimate{max(10*tolerance, 64*s.epsilon), math.Pow(max(tolerance/100, 8*s.epsilon), 2) * at.magnitude()}
	shortfall := func(e estimate) float64 {
		if e.distance <= tolerance*tolerance*tolerance {
			return 0 // the optimal objective may be 0
		}
		return max(e.distance/aim.distance, math.Sqrt(e.gap/(aim.gap+0x1p-1022)))
	}
	whole, next := own, proceed
	if known && (final || shortfall(own) <= 1) {
		// A gradient this small is harmless at any condition number up to 1/ε.
		small := 10 * tolerance * tolerance
		enough := small * min(kernels.MaxModulus(at.x)/s.step, math.Sqrt(at.magnitude()/(s.step*s.weight(0)*float64(len(at.x)))))
		decrease, err := s.newtonStep(ctx, enough)
		if err != nil {
			return proceed, err
		}
		for i, size := range s.probes.size {
			whole.distance = max(whole.distance, modulus(s.direction, i)/size)
		}
		if whole.gap = max(own.gap, decrease); decrease > 0 {
			next = correct
		}
	}
	exhausted := still && s.exhausted(whole.gap, next == correct)
	if shortfall(whole) <= 1 || (exhausted || last) && s.isNearEnough(own, whole) {
		s.raiseTolerance()
		return converge, nil
	}
	if exhausted {
		return stall, nil
	}

	// If the solution and its objective are both 0, no relative error ever falls.
	if kernels.MaxModulus(s.Point()) < 1e-3*m.startSize && whole.distance > 1e-3 && next == proceed {
		vec.Divide(s.direction, at.x, -1)
		next = correct
	}
	m.target = at.largestMove / s.step * min(max(0.5/shortfall(whole), 1e-4), 0.25)
	if still {
		m.restart()
		m.target = 0
	}
	if s.inexact != nil {
		return proceed, nil
	}
	return next, nil
}

// exhausted records a standstill, and reports whether to give up on further progress.
func (s *Solver[T]) exhausted(gap float64, correctable bool) bool {
	m, at, objective := &s.monitor, s.at, s.progress.Objective
	m.retries++
	if gap < m.gap/2 {
		m.gap, m.retries = gap, 0
	}
	if objective < m.stillObjective-max(8*s.epsilon*at.magnitude(), s.noise.at(at.smooth)) {
		m.stillObjective, m.retries = objective, 0
	}
	return m.retries >= 2 || at.largestMove == 0 && !correctable
}

// isNearEnough is the test for a point that cannot be improved. Each coordinate
// must be near its own optimum, and either the objective or the whole point must
// be about as accurate as the element type allows.
func (s *Solver[T]) isNearEnough(own, whole estimate) bool {
	at := s.at
	tolerance, size := s.settings.Tolerance, at.magnitude()
	// What the objective has gained is a measure that no constant in F inflates.
	gained := size
	if !s.valueless {
		gained = s.monitor.startObjective - s.progress.Objective
	}
	gap := max(max(tolerance*tolerance, 1e-12, 100*s.epsilon)*min(size, gained), max(1e-14, s.epsilon)*size, s.noise.at(at.smooth))
	return own.distance <= max(10*tolerance, s.coarse()) && (whole.gap <= gap ||
		whole.distance <= 64*s.epsilon ||
		whole.distance <= 1e4*s.epsilon && whole.gap <= s.epsilon*gained)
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

// coordinateError estimates the error from how far each coordinate moves at its
// own natural step, which no choice of units and no other coordinate can hide.
func (s *Solver[T]) coordinateError(ctx context.Context) (e estimate, err error) {
	if err := s.measureSizes(ctx); err != nil {
		return e, err
	}
	p, at, forward, move := &s.probes, s.at, s.trial.move, s.trial.image
	// One prox serves all the natural steps from t up to 16·t.
	for t := slices.Min(p.natural); finite(t); {
		vec.AddScaled(forward, at.x, at.grad, -t)
		if err := s.prox(move, forward, t); err != nil {
			return e, err
		}
		vec.AddScaled(move, move, at.x, -1)
		longer := math.Inf(1)
		for i, natural := range p.natural {
			if natural >= 16*t {
				longer = min(longer, natural)
			} else if natural >= t {
				// The current step gives a second bound, which rounding blurs but which
				// does not jump to another local minimum if R is not convex.
				local := (modulus(at.move, i) + s.epsilon*modulus(at.x, i)) * max(1, natural/s.step)
				distance := modulus(move, i) * (natural / t)
				if !(distance < local) {
					distance = local
				}
				e.distance = max(e.distance, distance/p.size[i])
				e.gap += s.weight(i) * distance * (distance / natural) / 2
			}
		}
		t = longer
	}
	return e, nil
}

// measureSizes sets the size of each coordinate to its modulus, plus how far its
// optimum would move if the gradient and all other coordinates changed by theirs.
func (s *Solver[T]) measureSizes(ctx context.Context) error {
	p, at, share := &s.probes, s.at, s.coarse()
	energy := at.magnitude()
	for i, t := range p.natural {
		size := modulus(at.x, i)
		p.amplitude[i], energy = share*size, max(energy, s.weight(i)*size*(size/t))
	}
	ok, err := s.perturb(ctx, 3)
	if !ok {
		clear(p.response)
	}
	largest := kernels.MaxModulus(at.x)
	for i, t := range p.natural {
		// A coordinate that is 0 at the solution has only the rounding error of the rest.
		least := 16 * math.Sqrt(s.epsilon) * max(min(largest, math.Sqrt(energy*t/s.weight(i))), math.Sqrt(at.magnitude()*t/s.weight(i)))
		p.size[i] = max(modulus(at.x, i)+t*(modulus(at.grad, i)+p.response[i]/share), least, 0x1p-1022)
	}
	return err
}
