package solve

import (
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/vec"
)

// verdict is what the line search makes of a step.
type verdict int

const (
	holds        verdict = iota // the quadratic upper bound holds, to within rounding error
	violated                    // it does not
	contradicted                // it does not, although the gradients say that it should
	notFinite
)

// judge evaluates the image of from as s.next, and tests the upper bound there.
// It also returns the stiffness: the step times F's curvature along the move.
// For a quadratic F the bound holds if that is at most 1.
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
		return holds, 1
	}
	change := next.move
	vec.AddScaled(change, next.grad, from.grad, -1)
	stiffness = s.step * s.space.Inner(change, from.move) / from.squaredMove

	// Near a solution the values differ by less than their rounding error, but
	// the gradients still tell the curvature.
	excess, noise := next.smooth-from.model(s.step), max(32*s.epsilon*math.Abs(from.smooth), s.noise.at(from.smooth))
	switch {
	case excess < -noise, excess <= noise && stiffness <= 1:
		return holds, stiffness
	case stiffness > 0.5: // a convex F can exceed the bound from here on
		return violated, stiffness
	}
	return contradicted, stiffness
}

// backtrack halves the step until the upper bound holds at the image of from,
// which it leaves in s.next. It returns the stiffness as judge does.
func (s *Solver[T]) backtrack(from *point[T], maxHalvings int) (float64, error) {
	overflowed := false
	explained := math.Inf(1) // contradictions at longer steps than this are due to F's shape
	for halvings := 0; ; halvings++ {
		v, stiffness := s.judge(from)
		if v == contradicted && s.step <= explained {
			var err error
			if explained, err = s.explain(from, stiffness); err != nil {
				return 0, err
			}
			if explained == s.step {
				v, stiffness = s.judge(from)
			}
		}
		switch overflowed = overflowed || v == notFinite; {
		case v == holds && overflowed && s.isRounding(from):
			return 0, fmt.Errorf("%w: the objective or the gradient, however short the step", ErrNonFinite)
		case v == holds:
			return stiffness, nil
		case halvings >= maxHalvings || s.step/2 == 0:
			cause := ErrLineSearch
			if v == notFinite {
				cause = ErrNonFinite
			}
			return 0, fmt.Errorf("%w: still after %d halvings, at step %g", cause, halvings, s.step)
		}
		s.step /= 2
		// The stiffness tells which halvings would fail too, if F is quadratic.
		for skipped := 0; s.momentum.active && v == violated && stiffness > 2 && skipped < 4 && halvings+1 < maxHalvings; skipped++ {
			s.step, stiffness, halvings = s.step/2, stiffness/2, halvings+1
		}
		if err := s.forwardBackward(from); err != nil {
			return 0, err
		}
	}
}

// isRounding reports whether no coordinate of p moves by more than its rounding error.
func (s *Solver[T]) isRounding(p *point[T]) bool {
	for i := range p.x {
		if modulus(p.move, i) > 8*s.epsilon*modulus(p.x, i) {
			return false
		}
	}
	return true
}
