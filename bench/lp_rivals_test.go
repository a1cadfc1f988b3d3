package bench

import (
	"math"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/lp"
)

// lpProblem is what a careful root finder works out once for a whole slice. It
// solves z − 1 + ε·z^−q = 0 for z = x/y, whose root lies in [floor, 1].
//
// Powers are taken as exp and log of a number near 1, which is faster than
// math.Pow and loses nothing at extreme scales.
type lpProblem struct {
	p, q, r    float64
	tau, floor float64
	load       float64 // ε at the threshold
}

func newLpProblem(e *lp.Exponent, lambda float64) *lpProblem {
	p, tau := e.P(), e.Threshold(lambda)
	q, r := 1-p, 2-p
	load := dd.Of(tau).Pow(dd.Sum(p, -2)).Times(lambda).Times(p)
	return &lpProblem{p, q, r, tau, 2 * q / r, load.Hi}
}

// start returns ε and a point above the root: one Newton step from z = 1, which
// costs no further power.
func (s *lpProblem) start(y float64) (eps, z float64) {
	ratio := s.tau / math.Abs(y)
	eps = s.load * ratio * math.Exp(s.q*math.Log(ratio))
	return eps, 1 - eps/(1-s.q*eps)
}

func (s *lpProblem) pull(eps, z float64) float64 { return eps * math.Exp(-s.q*math.Log(z)) }

// bisection narrows the bracket that the tangent at 1 and the bound on z^−q give.
func (s *lpProblem) bisection(y, tol float64) float64 {
	eps, high := s.start(y)
	low := max(s.floor, 1-eps/s.load*s.p/s.r)
	for high-low > tol {
		if z := (low + high) / 2; z-1+s.pull(eps, z) > 0 {
			high = z
		} else {
			low = z
		}
	}
	return y * ((low + high) / 2)
}

// newton is kept inside the bracket, and stops as soon as the error that its
// last step leaves is predicted to be small enough.
func (s *lpProblem) newton(y, tol float64) float64 {
	eps, z := s.start(y)
	for step, curvature := 1-z, s.q*eps; 4*curvature*step*step > tol*z; {
		pull := s.pull(eps, z)
		curvature = s.q * pull / z
		step = (z - 1 + pull) / (1 - curvature)
		z = min(max(z-step, s.floor), 1)
	}
	return y * z
}

// halley starts with its own step from z = 1, and stops like newton.
func (s *lpProblem) halley(y, tol float64) float64 {
	eps, _ := s.start(y)
	for z, pull := 1.0, eps; ; pull = s.pull(eps, z) {
		inverse := 1 / z
		curvature := s.q * pull * inverse
		value, slope := z-1+pull, 1-curvature
		step := value * slope / (slope*slope - 0.5*s.r*value*curvature*inverse)
		z = min(max(z-step, s.floor), 1)
		if relative := step * inverse; 8*curvature*relative*relative*math.Abs(step) <= tol {
			return y * z
		}
	}
}

// each applies a root finder to the elements above the threshold.
func (s *lpProblem) each(dst, x []float64, tol float64, solve func(y, tol float64) float64) {
	for i, y := range x {
		if dst[i] = 0; math.Abs(y) > s.tau {
			dst[i] = solve(y, tol)
		}
	}
}
