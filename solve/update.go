package solve

import (
	"errors"
	"math"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// update replaces the accepted point by a better one.
func (s *Solver[T]) update() error {
	accelerated := s.settings.Method == Accelerated
	var (
		stiffness float64
		found     bool
		err       error
	)
	if accelerated && finite(s.at.penalty) {
		if stiffness, found, err = s.extrapolate(); err != nil {
			return err
		}
	}
	if !found {
		if stiffness, err = s.descend(s.at, s.settings.MaxHalvings); err != nil {
			return err
		}
	}
	p := &s.progress
	p.Updates++
	p.CertifiedError = s.at.normError
	p.TotalError += p.CertifiedError
	s.at, s.next = s.next, s.at

	step := s.step
	if accelerated && stiffness < slack {
		s.step = min(s.step*growth(stiffness), max(s.step, s.longestStep()))
	}
	if err := s.settle(); err != nil {
		return err
	}
	if accelerated && !found && step == s.step {
		s.history.push(s.next, s.at, step)
	}
	return nil
}

// slack is the stiffness below which the step grows.
const slack = 0.25

// growth is the factor by which the step grows after a move of this stiffness.
// One move sees one direction only, so it is cautious unless F is nearly flat.
func growth(stiffness float64) float64 {
	if stiffness > 0 && stiffness < 1e-4 {
		return 16
	}
	return 1.5
}

// longestStep keeps a growing step, and its product with a strength, in range.
func (s *Solver[T]) longestStep() float64 {
	if kernels.IsNarrow[T]() {
		return 0x1p100
	}
	return 0x1p900
}

// extrapolate searches along a direction for a point whose image lowers the
// objective enough, and leaves that image in s.next. If it finds none, the
// accepted point and the step are as they were.
func (s *Solver[T]) extrapolate() (stiffness float64, found bool, err error) {
	at, trial, step := s.at, s.trial, s.step
	if propose := s.problem.Propose; propose != nil && propose(trial.x, at.x, at.grad) {
		vec.AddScaled(s.direction, trial.x, at.x, -1)
	} else if s.history.direction(s.direction, at.move, step) {
		vec.AddScaled(trial.x, at.x, s.direction, 1)
	} else {
		return 0, false, nil
	}

	// Any fixed share of what the plain step promises ensures convergence.
	const share, tries = 0.01, 5
	target := share*min(0, s.rise(at, at.model(step))) + max(8*s.epsilon*(math.Abs(at.smooth)+math.Abs(at.penalty)), s.noise)
	for try, length := 0, 1.0; try < tries; try++ {
		if try > 0 {
			length /= 3
			vec.AddScaled(trial.x, at.x, s.direction, length)
		}
		if !finite(kernels.MaxModulus(trial.x)) {
			continue
		}
		if !s.problem.DefinedEverywhere {
			// As its step tends to 0, a prox becomes the projection onto the domain.
			copy(trial.move, trial.x)
			if err := s.problem.Operator.Prox(trial.x, trial.move, step*s.epsilon); err != nil {
				return 0, false, err
			}
		}
		if !s.evaluate(trial) {
			continue
		}
		if err := s.forwardBackward(trial); err != nil {
			return 0, false, err
		}
		// This is the forward–backward envelope at the trial point.
		if !(s.rise(trial, trial.model(step)) <= target) {
			continue
		}
		s.history.push(at, trial, step)
		stiffness, err = s.descend(trial, min(s.settings.MaxHalvings, 10))
		if err == nil && s.rise(trial, s.next.smooth) <= target {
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

// rise returns by how much the objective at p's image exceeds that at the
// accepted point, if F there is smooth.
func (s *Solver[T]) rise(p *point[T], smooth float64) float64 {
	at := s.at
	if !s.valueless {
		return (smooth - at.smooth) + (p.imagePenalty - at.penalty)
	}
	// −grad − move/step is a subgradient of R at the image, which bounds the
	// change in a convex R from above.
	shift := s.next.image
	vec.AddScaled(shift, p.image, at.x, -1)
	return smooth - at.smooth - s.space.Inner(p.grad, shift) - s.space.Inner(p.move, shift)/s.step
}
