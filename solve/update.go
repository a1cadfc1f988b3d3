package solve

import (
	"errors"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// update replaces the accepted point by a better one, in the way that the review has chosen.
func (s *Solver[T]) update(how action) error {
	if how == leap {
		s.progress.Updates++
		s.at, s.next = s.next, s.at
		return s.accept()
	}
	hasDirection := how == correct
	m := &s.momentum
	if m.active = m.active && m.suits(s.progress.Updates); !m.active {
		s.reserve()
	}
	if m.active && m.moving {
		if moved, err := s.coast(); moved || err != nil {
			return err
		}
		m.moving, s.unmapped = false, true
		m.failures, m.k = m.failures+1, m.k+1
	}
	if err := s.ensureMapped(); err != nil {
		return err
	}
	accelerated, first := s.settings.Method == Accelerated, s.step
	var (
		stiffness float64
		found     bool
		err       error
	)
	if hasDirection {
		vec.AddScaled(s.trial.x, s.at.x, s.direction, 1)
	}
	if hasDirection || accelerated && !m.active && finite(s.at.penalty) && s.chooseDirection() {
		if stiffness, found, err = s.extrapolate(); err != nil {
			return err
		}
	}
	if !found {
		if stiffness, err = s.backtrack(s.at, s.settings.MaxHalvings); err != nil {
			return err
		}
	}
	p := &s.progress
	p.Updates++
	p.CertifiedError = s.at.normError
	p.TotalError += p.CertifiedError
	s.at, s.next = s.next, s.at

	step := s.step
	if step < first && stiffness < nearlyFlat {
		// Something other than F's curvature limits the step, such as a nonconvex R.
		s.growFrom = p.Updates + 10
	}
	if accelerated && stiffness < 0.25 && p.Updates >= s.growFrom {
		factor := growth(stiffness)
		if m.active && m.k == 0 && stiffness > 0 {
			factor = 1 / max(stiffness, nearlyFlat) // the first moves are along the stiffest directions
		}
		s.step = min(s.step*factor, max(s.step, longestStep[T]()))
	}
	if err := s.accept(); err != nil {
		return err
	}
	switch {
	case m.active && finite(s.next.penalty) && (m.k > 0 || s.step < 2*step):
		m.remember(s.next)
	case accelerated && !m.active && !found && step == s.step:
		s.history.push(s.next, s.at, step)
	}
	return nil
}

// nearlyFlat is a stiffness that says that the step is far too short.
const nearlyFlat = 1e-4

// growth is the factor by which the step grows after a move of low stiffness.
// One move sees one direction only, so it is cautious unless F is nearly flat.
func growth(stiffness float64) float64 {
	if stiffness > 0 && stiffness < nearlyFlat {
		return 16
	}
	return 1.5
}

// shortestStep and longestStep keep a step that the solver chooses, and its
// product with a strength, in range.
const shortestStep = 0x1p-900

func longestStep[T kernels.Scalar]() float64 {
	if kernels.IsNarrow[T]() {
		return 0x1p100
	}
	return 0x1p900
}

// chooseDirection sets s.trial.x to the caller's proposal or else to that of
// L-BFGS, and s.direction to the way there. It reports whether there is either.
func (s *Solver[T]) chooseDirection() bool {
	at, u := s.at, s.trial.x
	if s.problem.Propose != nil && s.propose(u) {
		vec.AddScaled(s.direction, u, at.x, -1)
		return true
	}
	if !s.history.direction(s.direction, at.move, s.step) {
		return false
	}
	vec.AddScaled(u, at.x, s.direction, 1)
	return true
}

// propose calls Problem.Propose in the caller's variables.
func (s *Solver[T]) propose(u []T) bool {
	if !s.scaling.active {
		return s.problem.Propose(u, s.at.x, s.at.grad)
	}
	s.scaling.divide(s.next.grad, s.at.grad)
	ok := s.problem.Propose(u, s.Point(), s.next.grad)
	s.scaling.divide(u, u)
	return ok
}

// extrapolate searches back from s.trial.x along s.direction for a point whose
// image lowers the objective enough, and leaves that image in s.next. If it
// finds none, the accepted point and the step are as they were.
func (s *Solver[T]) extrapolate() (stiffness float64, found bool, err error) {
	at, trial, step := s.at, s.trial, s.step

	// Any fixed share of what the plain step promises ensures convergence.
	const share, tries = 0.01, 5
	target := share * min(0, s.rise(at, at.slope+at.squaredMove/(2*step)))
	noise := max(8*s.epsilon*at.magnitude(), s.noise.at(at.smooth))
	for try, length := 0, 1.0; try < tries; try++ {
		if try > 0 {
			length /= 3
			vec.AddScaled(trial.x, at.x, s.direction, length)
		}
		if ok, err := s.evaluateInDomain(trial); err != nil {
			return 0, false, err
		} else if !ok {
			continue
		}
		if err := s.forwardBackward(trial); err != nil {
			return 0, false, err
		}
		// This is the forward–backward envelope at the trial point.
		if !(s.rise(trial, trial.model(step)-at.smooth) <= target+noise) {
			continue
		}
		if s.settings.Method == Accelerated {
			s.history.push(at, trial, step)
		}
		if try == 0 && s.problem.KeepProposals && s.isKeepable(trial, target, noise) {
			s.trial, s.next = s.next, trial
			return 1, true, nil
		}
		stiffness, err = s.backtrack(trial, min(s.settings.MaxHalvings, 10))
		if err == nil && s.fallsBy(-target, noise) {
			return stiffness, true, nil
		}
		if err != nil && !errors.Is(err, ErrLineSearch) && !errors.Is(err, ErrNonFinite) {
			return 0, false, err
		}
		s.step = step
	}
	s.history.forget()
	return 0, false, nil
}

// isKeepable reports whether p, which has its forward–backward step, may be accepted in place of
// its image. It must end the run, or else lower the objective by −target and most of the mapping.
func (s *Solver[T]) isKeepable(p *point[T], target, noise float64) bool {
	if s.problem.Solved == nil || s.valueless {
		return false
	}
	var err error
	p.penalty, err = s.problem.Operator.Value(p.x)
	progress := s.progress
	progress.Updates, progress.Objective, progress.Mapping = progress.Updates+1, p.smooth+p.penalty, p.largestMove/s.step
	rise := progress.Objective - s.progress.Objective
	quick := rise <= target+noise && p.largestMove < s.at.largestMove/4
	return err == nil && (quick || rise <= noise && s.problem.Solved(p.x, p.grad, progress)) &&
		slices.EqualFunc(p.x, p.image, func(a, b T) bool { return (a == 0) == (b == 0) })
}

// fallsBy reports whether the objective at s.next, the image of s.trial, is
// lower by this amount. If the noise in F hides the answer, the gradients decide.
func (s *Solver[T]) fallsBy(amount, noise float64) bool {
	at, next := s.at, s.next
	if excess := s.rise(s.trial, next.smooth-at.smooth) + amount; !(math.Abs(excess) <= noise) {
		return excess < 0
	}
	shift := next.image
	vec.AddScaled(shift, next.x, at.x, -1)
	trapezoid := (s.space.Inner(at.grad, shift) + s.space.Inner(next.grad, shift)) / 2
	return s.rise(s.trial, trapezoid)+amount <= s.penaltyRounding()
}

// penaltyRounding is the rounding error of a change in the objective when F's
// part comes from its gradient: that of R, and that of a prox's result.
func (s *Solver[T]) penaltyRounding() float64 {
	return 8 * s.epsilon * (math.Abs(s.at.penalty) + s.space.Norm(s.at.grad)*s.space.Norm(s.at.x))
}

// rise returns by how much the objective at p's image exceeds that at the
// accepted point, if F does so by change.
func (s *Solver[T]) rise(p *point[T], change float64) float64 {
	at := s.at
	if !s.valueless {
		return change + (p.imagePenalty - at.penalty)
	}
	// −grad − move/step is a subgradient of R at the image, which bounds the
	// change in a convex R from above.
	shift := s.next.image
	vec.AddScaled(shift, p.image, at.x, -1)
	return change - s.space.Inner(p.grad, shift) - s.space.Inner(p.move, shift)/s.step
}
