package solve

import (
	"math"

	"github.com/proxkernel/prox/internal/vec"
)

// noise is the rounding error of F, where it has been seen to exceed a few
// units in the last place, as in a long sum or one that cancels.
type noise struct {
	level, value  float64 // the error, and |F| where it was seen
	firstGradient float64 // the gradient's largest entry at the start
	suspected     bool    // a probe has seen F and its gradient disagree
}

// at returns the rounding error where F has this value.
func (n *noise) at(value float64) float64 {
	if n.level == 0 {
		return 0
	}
	return n.level * min(1, (math.Abs(value)+n.level)/(n.value+n.level))
}

// comparison sets the change in F over one move against the change that the
// gradients along it predict.
type comparison struct {
	step, length     float64
	change, mismatch float64 // the change, and that minus the prediction
}

// slope is the error in the directional derivative that would cause the mismatch.
func (c comparison) slope() float64 { return c.mismatch / c.length }

// sameSlope reports whether the mismatches of c and other are in proportion to
// their lengths.
func (c comparison) sameSlope(other comparison) bool {
	return math.Abs(other.slope()-c.slope()) <= math.Abs(c.slope())/2
}

// compare describes the move that judge has just tested, by the trapezoid rule.
func (s *Solver[T]) compare(from *point[T], stiffness float64) comparison {
	change := s.next.smooth - from.smooth
	predicted := from.slope + stiffness*from.squaredMove/(2*s.step)
	return comparison{s.step, math.Sqrt(from.squaredMove), change, change - predicted}
}

// compareAt makes the comparison at another step, if x moves and F is finite there.
func (s *Solver[T]) compareAt(from *point[T], step float64) (c comparison, ok bool, err error) {
	if step == 0 || step > longestStep[T]() {
		return c, false, nil
	}
	s.step = step
	if err := s.forwardBackward(from); err != nil || from.squaredMove == 0 {
		return c, false, err
	}
	v, stiffness := s.judge(from)
	return s.compare(from, stiffness), v != notFinite, nil
}

// compareClosely is compareAt by Simpson's rule, which holds over longer moves.
func (s *Solver[T]) compareClosely(from *point[T], step float64) (c comparison, ok bool, err error) {
	if c, ok, err = s.compareAt(from, step); !ok {
		return c, false, err
	}
	vec.AddScaled(s.next.x, from.x, from.move, 0.5)
	ok, err = s.evaluateInDomain(s.next)
	c.mismatch = (c.mismatch + 2*(c.change-s.space.Inner(s.next.grad, from.move))) / 3
	return c, ok, err
}

// explain finds out why F and its gradient contradict each other at the current
// step, from how the mismatch depends on the length of the move:
//
//   - If it vanishes faster than the length, F is far from quadratic, and explain
//     returns a shorter step at which the two agree.
//   - If it is proportional to the length, on long moves too, the gradient is
//     wrong, and that is an error.
//   - Otherwise it is rounding error, which explain records. It returns the
//     current step.
func (s *Solver[T]) explain(from *point[T], stiffness float64) (agreeing float64, err error) {
	first := s.compare(from, stiffness)
	suspect, proportional := first, false
	agreeing = first.step
	for run := first; s.step > 0x1p-80*first.step; {
		c, ok, err := s.compareAt(from, s.step/4)
		if err != nil {
			return 0, err
		}
		descent := c.length * c.length / c.step
		if !ok || max(math.Abs(c.mismatch), descent) <= 2*s.epsilon*math.Abs(from.smooth) {
			break
		}
		if math.Abs(c.mismatch) <= descent/4 && c.change != 0 {
			agreeing = c.step
			break
		}
		// Any F is constant over moves that are short enough.
		if !run.sameSlope(c) || c.change == 0 && first.change != 0 {
			run = c
		} else if run.length > 50*c.length && !proportional {
			suspect, proportional = run, true
		}
	}
	if agreeing == first.step {
		// The gradient has rounding error too, which also acts in proportion to the length.
		if slope := math.Abs(suspect.slope()); slope > max(1e-4*s.noise.firstGradient, 16*from.resolution(first.step)/first.step) {
			if err := s.checkLongerMoves(from, suspect, proportional); err != nil {
				return 0, err
			}
		}
		s.noise.level, s.noise.value = 4*math.Abs(first.mismatch), math.Abs(from.smooth)
	}
	s.step = first.step
	return agreeing, s.forwardBackward(from)
}

// checkLongerMoves returns ErrLineSearch if the suspect mismatch is proportional
// to the length, as shorter moves may have shown already, and neither jumps nor
// fades. It does those if rounding has made a staircase of F, or of a part of F.
func (s *Solver[T]) checkLongerMoves(from *point[T], suspect comparison, proportional bool) error {
	run, previous, faded := suspect, suspect, 0
	for step := 2 * suspect.step; step <= 0x1p50*suspect.step; step *= 2 {
		c, ok, err := s.compareClosely(from, step)
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		if faded++; math.Abs(c.slope()) > 0.3*math.Abs(suspect.slope()) {
			faded = 0
		}
		jumped := suspect.sameSlope(previous) && math.Abs(c.slope()) > 8*math.Abs(previous.slope())
		if faded == 2 || jumped || suspect.change == 0 && c.change != 0 {
			return nil
		}
		if c.length < 1.01*previous.length && step > 64*suspect.step {
			break // a constraint bounds the move
		}
		previous = c
		if !run.sameSlope(c) {
			run = c
		}
		// Far beyond the suspect move, a constant slope says nothing about it.
		proportional = proportional || c.length > 12*run.length && run.length < 5*suspect.length
	}
	if !proportional {
		return nil
	}
	if jumps, err := s.findJump(from, suspect); jumps || err != nil {
		return err
	}
	return errWrongGradient
}
