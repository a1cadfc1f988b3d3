package solve

import (
	"math"
	"unsafe"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
)

// momentum is the first phase of the Accelerated method, whose updates cost no more than FISTA's:
//
//	x⁺ = prox(x + β·(x − x⁻) − s·(∇F(x) + θ·β·(∇F(x) − ∇F(x⁻)))),  β = k/(k + 3)
//
// For a quadratic F, θ = 1 is FISTA and θ = 0 the heavy ball. The iteration is stable for steps up to
// 4/((1 + 2θ)·L), and θ damps the stiff directions, so a small θ gains on FISTA through a longer step.
// F is called only at x⁺, which is in the domain, and the update is kept only if the objective falls there.
type momentum[T kernels.Scalar] struct {
	active  bool // the phase has not ended
	moving  bool // x and grad hold the point before the accepted one
	x, grad []T

	k, failures int
	flat        int // updates whose stiffness shows a gap in the spectrum
}

const (
	theta = 0.25
	// The step is steered by the stiffness of each move, to stay below the 8/3 of instability.
	growBelow, shrinkAbove = 1.5, 2
	// mapEvery is how often the phase pays one more prox for the mapping at x itself.
	mapEvery = 8
)

func (m *momentum[T]) reset(n int) {
	*m = momentum[T]{active: true, x: resized(m.x, n), grad: resized(m.grad, n)}
}

// remember takes the vectors of the point that has just been replaced.
func (m *momentum[T]) remember(p *point[T]) {
	m.x, p.x, m.grad, p.grad, m.moving = p.x, m.x, p.grad, m.grad, true
}

// isShort reports whether L-BFGS's history stays in cache.
func (m *momentum[T]) isShort() bool { return len(m.x)*int(unsafe.Sizeof(T(0))) <= 16<<10 }

// firstCheck is the update by which the phase has gained enough on FISTA to pay for a look at F's curvatures.
func (m *momentum[T]) firstCheck() int {
	if m.isShort() {
		return 256
	}
	return 512
}

// suits reports whether momentum is still a better choice than L-BFGS. It is not if its updates often fail, or if a few
// stiff directions hold the step back, which L-BFGS removes, or in a long run where L-BFGS is cheap.
func (m *momentum[T]) suits(updates int) bool {
	return m.failures <= 8+updates/4 && m.flat < 8 && (updates < 2*m.firstCheck() || !m.isShort())
}

// coast tries an update with momentum, and reports whether the objective fell enough to accept it.
func (s *Solver[T]) coast() (bool, error) {
	m, at, trial, next := &s.momentum, s.at, s.trial, s.next
	beta := float64(m.k+1) / float64(m.k+4)
	extrapolate(trial.x, at.x, m.x, beta)
	extrapolate(trial.grad, at.grad, m.grad, theta*beta)
	for range 2 {
		if err := s.forwardBackward(trial); err != nil || !finite(trial.squaredMove+trial.imagePenalty) || trial.squaredMove == 0 {
			return false, err
		}
		copy(next.x, trial.image)
		if next.penalty = trial.imagePenalty; !s.evaluate(next) {
			break
		}
		// For a quadratic F, this is the slope along the move at trial.x.
		slope := s.space.Inner(at.grad, trial.move)
		slope += (trial.slope - slope) / theta
		stiffness := s.step * (s.space.Inner(next.grad, trial.move) - slope) / trial.squaredMove
		fell := s.fallsBy(0.01*trial.squaredMove/(2*s.step), max(8*s.epsilon*at.magnitude(), s.noise.at(at.smooth)))
		if fell {
			s.at, s.next, s.unmapped = next, at, true
			s.progress.Updates++
			s.describe(trial)
			m.remember(at)
			if m.k++; math.Abs(stiffness)*float64(m.k) < 0.4 {
				m.flat++
			}
		}
		switch {
		case stiffness > shrinkAbove:
			s.step /= min(1.1*math.Sqrt(stiffness/shrinkAbove), 2)
		case stiffness < growBelow:
			s.step = min(1.07*s.step, max(s.step, longestStep[T]()))
		}
		if fell || !(stiffness > shrinkAbove) {
			return fell, nil
		}
	}
	return false, nil
}

// extrapolate sets dst to now + a·(now − before).
func extrapolate[T kernels.Scalar](dst, now, before []T, a float64) {
	loops.AddDifference(kernels.Parts(dst), kernels.Parts(now), kernels.Parts(now), kernels.Parts(before), a)
}
