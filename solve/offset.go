package solve

import (
	"math"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// hasFewDigits reports whether the rounding of x shows in the objective, as it does when
// a large offset leaves x few digits in which to vary. floor is the result of roundingGap.
func (s *Solver[T]) hasFewDigits(floor float64) bool {
	size := s.at.magnitude()
	return size > floor && floor > 1e-6*min(size, max(s.gained(), 1e-4*size))
}

// findLongStep looks for a forward–backward step that lowers the objective, among those too long
// for the line search, and leaves the best in s.next. Where rounding swallows the usual step,
// such a one can still move along a valley. floor is the result of roundingGap.
func (s *Solver[T]) findLongStep(floor float64) (found bool, err error) {
	const mostLeaps, longest = 100, 1024
	if s.valueless || s.inexact != nil || s.monitor.leaps == mostLeaps {
		return false, nil
	}
	at := s.at
	noise := max(8*s.epsilon*math.Abs(at.smooth), s.noise.at(at.smooth))
	// floor is the effect of about six units in the last place, so this is that of a fifth of one.
	best := -max(floor/1024, 8*s.epsilon*math.Abs(at.penalty))
	for t := 2 * s.step; t <= min(longest*s.step, longestStep[T]()); t *= 2 {
		p := s.trial
		vec.AddScaled(p.move, at.x, at.grad, -t)
		if err := s.prox(p.x, p.move, t); err != nil {
			return false, err
		}
		if !finite(kernels.MaxModulus(p.x)) || !s.evaluate(p) {
			break
		}
		if p.penalty, err = s.value(p.x); err != nil {
			return false, err
		}
		// The gradients give the change in F with less rounding error, if they agree with it.
		vec.AddScaled(p.move, p.x, at.x, -1)
		change := p.smooth - at.smooth
		if trapezoid := (s.space.Inner(at.grad, p.move) + s.space.Inner(p.grad, p.move)) / 2; math.Abs(change-trapezoid) <= noise {
			change = trapezoid
		}
		if change += p.penalty - at.penalty; change < best {
			best, found = change, true
			s.trial, s.next = s.next, s.trial
		}
	}
	if found {
		s.monitor.leaps++
	}
	return found, nil
}
