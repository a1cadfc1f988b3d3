package solve

import (
	"fmt"
	"math"
)

// noise is the rounding error of F, where it has been seen to exceed a few
// units in the last place, as in a long sum or one that cancels.
type noise struct {
	level, value  float64 // the error, and |F| where it was seen
	firstGradient float64 // the gradient's largest entry at the start
}

// at returns the rounding error where F has this value.
func (n *noise) at(value float64) float64 {
	if n.level == 0 {
		return 0
	}
	return n.level * min(1, (math.Abs(value)+n.level)/(n.value+n.level))
}

// comparison sets the change in F over one move against the change that the
// gradients at both ends predict by the trapezoid rule.
type comparison struct {
	change   float64
	mismatch float64 // the change minus the prediction
	slope    float64 // the mismatch for each unit of length
	descent  float64 // ‖move‖²/step, the decrease that the move is meant to make
}

// comparison describes the move that judge has just tested.
func (s *Solver[T]) comparison(from *point[T], stiffness float64) comparison {
	c := comparison{change: s.next.smooth - from.smooth, descent: from.squaredMove / s.step}
	c.mismatch = c.change - (from.slope + stiffness*c.descent/2)
	c.slope = c.mismatch / math.Sqrt(from.squaredMove)
	return c
}

// compareAt makes the comparison at another step, if x moves and F is finite there.
func (s *Solver[T]) compareAt(from *point[T], step float64) (c comparison, ok bool, err error) {
	if s.step = step; step == 0 || step > longestStep[T]() {
		return c, false, nil
	}
	if err := s.forwardBackward(from); err != nil || from.squaredMove == 0 {
		return c, false, err
	}
	v, stiffness := s.judge(from)
	return s.comparison(from, stiffness), v != notFinite, nil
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
	const shorter, proportionalRun = 40, 3
	step, first := s.step, s.comparison(from, stiffness)
	rounding := 2 * s.epsilon * math.Abs(from.smooth)
	var suspect comparison // the longest move of a run with a constant slope
	var suspectStep float64
	agreeing = step
	for k, run, previous := 0, 0, first; k < shorter; k++ {
		c, ok, err := s.compareAt(from, s.step/4)
		if err != nil {
			return 0, err
		}
		if !ok || max(math.Abs(c.mismatch), c.descent) <= rounding {
			break
		}
		if math.Abs(c.mismatch) <= c.descent/4 && c.change != 0 {
			agreeing = s.step
			break
		}
		// Any F is constant over moves that are short enough.
		if run++; math.Abs(c.slope-previous.slope) > 0.2*math.Abs(c.slope) || c.change == 0 && first.change != 0 {
			run = 0
		}
		if previous = c; run == proportionalRun && suspectStep == 0 {
			suspect, suspectStep = c, s.step
		}
	}
	if agreeing == step {
		// The gradient has rounding error too, and that is proportional to the length.
		significant := math.Abs(suspect.slope) > 1e-4*s.noise.firstGradient && step*math.Abs(suspect.slope) > 16*from.resolution(step)
		if significant {
			if err := s.checkLongerMoves(from, suspect, suspectStep, step); err != nil {
				return 0, err
			}
		}
		s.noise.level, s.noise.value = 4*math.Abs(first.mismatch), math.Abs(from.smooth)
	}
	s.step = step
	return agreeing, s.forwardBackward(from)
}

// checkLongerMoves returns ErrLineSearch unless the suspect mismatch fades over
// longer moves. It does so if rounding makes a staircase of F, or of a part of it.
func (s *Solver[T]) checkLongerMoves(from *point[T], suspect comparison, suspectStep, step float64) error {
	for t, faded := 4*suspectStep, 0; t <= step*0x1p30; t *= 4 {
		c, ok, err := s.compareAt(from, t)
		if err != nil {
			return err
		}
		if !ok {
			break
		}
		if faded++; math.Abs(c.slope) > math.Abs(suspect.slope)/4 {
			faded = 0
		}
		if faded == 2 || suspect.change == 0 && c.change != 0 {
			return nil
		}
	}
	return fmt.Errorf("%w: F does not fall as its gradient says", ErrLineSearch)
}
