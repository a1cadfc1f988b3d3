package solve

import (
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// point is a point with what is known about it.
type point[T kernels.Scalar] struct {
	x, grad         []T
	smooth, penalty float64 // F(x) and, at an accepted point, R(x)
	largestGradient float64

	// The forward–backward step from x, at the current step.
	image, move  []T     // prox(x − step·grad), and that minus x
	imagePenalty float64 // R(image)
	slope        float64 // ⟨grad, move⟩
	squaredMove  float64
	largestMove  float64
	// An inexact image is this far from the exact one: in norm, and in any entry.
	normError, entryError float64
}

func (p *point[T]) resize(n int) {
	if len(p.x) != n {
		p.x, p.grad, p.image, p.move = resized(p.x, n), resized(p.grad, n), resized(p.image, n), resized(p.move, n)
	}
	p.normError, p.entryError = 0, 0
}

// model is the quadratic upper bound on F at the image.
func (p *point[T]) model(step float64) float64 { return p.smooth + p.slope + p.squaredMove/(2*step) }

// evaluate computes F and its gradient at p, and reports whether they are finite.
func (s *Solver[T]) evaluate(p *point[T]) bool {
	s.progress.Evaluations++
	p.smooth = s.problem.Smooth(p.grad, p.x)
	p.largestGradient = kernels.MaxModulus(p.grad)
	return finite(p.smooth) && finite(p.largestGradient)
}

// forwardBackward computes the image of an evaluated point.
func (s *Solver[T]) forwardBackward(p *point[T]) (err error) {
	if s.fused != nil {
		u, err := s.fused.Iterate(p.image, p.x, p.grad, s.step)
		p.imagePenalty, p.slope, p.squaredMove, p.largestMove = u.Value, u.Slope, u.Norm*u.Norm, u.Max
		vec.AddScaled(p.move, p.image, p.x, -1)
		return err
	}
	op, forward := s.problem.Operator, p.move
	vec.AddScaled(forward, p.x, p.grad, -s.step)
	if s.inexact != nil {
		// An error beyond the latest move would be no use, whatever the schedule allows.
		allowed := s.inexact.schedule.At(s.progress.Updates)
		if s.progress.Updates > 0 {
			allowed = min(allowed, s.step*s.progress.Mapping/2)
		}
		p.normError, p.entryError, err = s.inexact.proxWithin(p.image, forward, s.step, allowed)
	} else {
		err = op.Prox(p.image, forward, s.step)
	}
	if err != nil {
		return err
	}
	p.imagePenalty = 0
	if !s.valueless {
		if p.imagePenalty, err = op.Value(p.image); err != nil {
			return err
		}
	}
	vec.AddScaled(p.move, p.image, p.x, -1)
	p.slope, p.squaredMove, p.largestMove = s.space.Inner(p.grad, p.move), s.space.Inner(p.move, p.move), kernels.MaxModulus(p.move)
	return nil
}

// verdict is what the line search makes of a step.
type verdict int

const (
	holds        verdict = iota // the quadratic upper bound holds
	holdsBarely                 // it holds as far as rounding lets us see
	violated                    // it does not
	contradicted                // it does not, although the gradients say that it should
	notFinite
)

// judge evaluates the image of from as s.next, and tests the upper bound there.
// It also returns the step times F's curvature along the move.
func (s *Solver[T]) judge(from *point[T]) (v verdict, stiffness float64) {
	next := s.next
	if !finite(from.model(s.step) + from.imagePenalty) {
		return notFinite, 0
	}
	copy(next.x, from.image)
	next.penalty = from.imagePenalty
	if !s.evaluate(next) {
		return notFinite, 0
	}
	if from.squaredMove == 0 {
		return holdsBarely, 1
	}
	change := next.move
	vec.AddScaled(change, next.grad, from.grad, -1)
	stiffness = s.step * s.space.Inner(change, from.move) / from.squaredMove

	// Near a solution the values differ by less than their rounding error. The
	// gradients still tell the curvature, and for a quadratic it is the same test.
	excess, noise := next.smooth-from.model(s.step), max(32*s.epsilon*max(s.peak, math.Abs(from.smooth)), s.noise)
	switch {
	case excess < -noise:
		return holds, stiffness
	case stiffness > 1:
		return violated, stiffness
	case excess <= noise:
		return holdsBarely, stiffness
	}
	return contradicted, stiffness
}

// isNoise reports whether F exceeds its bound at s.next by no more than the
// rounding error of an F that cancels, and then remembers that error. Such an
// excess dwarfs the change that the move can explain, yet is tiny beside F's
// terms, whose size follows from a step that suits the curvature.
func (s *Solver[T]) isNoise(from *point[T], step float64) bool {
	excess := s.next.smooth - from.model(s.step)
	explained := math.Abs(from.slope) + from.squaredMove/(2*s.step)
	if excess <= 2*explained || excess > s.epsilon*max(1024*s.peak, 64*s.space.Inner(from.x, from.x)/step) {
		return false
	}
	s.noise = 4 * excess
	return true
}

// descend halves the step until the upper bound holds at the image of from,
// which it leaves in s.next. It returns the stiffness as judge does.
func (s *Solver[T]) descend(from *point[T], maxHalvings int) (float64, error) {
	// A step short enough passes by rounding alone. That is no success after a
	// run of longer ones that failed for a reason other than curvature.
	const suspicious = 8
	contradictions, overflowed := 0, false
	first := s.step
	for halvings := 0; ; halvings++ {
		v, stiffness := s.judge(from)
		switch {
		case v == notFinite:
			overflowed = true
		case v == contradicted:
			if contradictions < suspicious && s.isNoise(from, first) {
				return stiffness, nil
			}
			contradictions++
		case v == violated:
			contradictions = 0
		case overflowed && from.largestMove <= s.resolution(from):
			return 0, fmt.Errorf("%w: the objective or the gradient, however short the step", ErrNonFinite)
		case v == holdsBarely && contradictions >= suspicious:
			return 0, fmt.Errorf("%w: F does not fall as its gradient says", ErrLineSearch)
		default:
			return stiffness, nil
		}
		if halvings >= maxHalvings || s.step/2 == 0 {
			cause := ErrLineSearch
			if v == notFinite {
				cause = ErrNonFinite
			}
			return 0, fmt.Errorf("%w: still after %d halvings, at step %g", cause, halvings, s.step)
		}
		s.step /= 2
		if err := s.forwardBackward(from); err != nil {
			return 0, err
		}
	}
}
