package split

import (
	"errors"
	"math"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// ErrGradient means that the values of the smooth term are not those of a convex function with its gradient.
var ErrGradient = errors.New("the smooth term is not convex, or its gradient does not belong to its value")

const (
	// overstep is the most that τ·L may turn out to be before a step is taken back.
	overstep = 1.2
	// mostRetries is how often one update may shorten its step.
	mostRetries = 200
)

// smooth is the term s at the latest point, and what has been seen of its curvature.
type smooth[T kernels.Scalar] struct {
	value       float64
	grad, trial []T
	norm        float64 // of grad
	firstNorm   float64

	// lipschitz is the estimate of L, and seen the largest curvature since the restart.
	lipschitz, seen float64
	// L may fall after wait more restarts. Each rise doubles the patience that wait is set to.
	wait, patience int
	retries        int
	contradictions int // of convexity
}

func (s *Solver[T]) smoothValue() float64 {
	if s.smooth == nil {
		return 0
	}
	return s.smooth.value
}

// call evaluates the smooth term, and reports whether all is finite.
func (s *Solver[T]) call(grad, x []T) (value, norm float64, ok bool) {
	s.evaluations++
	value = s.gradient(grad, x)
	norm = s.space.Norm(grad)
	return value, norm, finite(value) && finite(norm)
}

// moveTo starts afresh from a point in the domain of g, unless the smooth term is not finite there.
func (s *Solver[T]) moveTo(x []T) bool {
	if m := s.smooth; m != nil {
		value, norm, ok := s.call(m.trial, x)
		if !ok {
			return false
		}
		*m = smooth[T]{value: value, norm: norm, firstNorm: norm, grad: m.trial, trial: m.grad}
	}
	copy(s.x, x)
	return true
}

// accept evaluates the smooth term at a new point z. If that shows the step to be
// too long, it restarts from x with a shorter one, which it puts in p, and returns false.
func (s *Solver[T]) accept(p *step, z []T) bool {
	m := s.smooth
	if m == nil || s.err != nil {
		return true
	}
	value, norm, ok := math.NaN(), math.NaN(), finite(vec.Largest(z))
	if ok {
		value, norm, ok = s.call(m.trial, z)
	}
	curvature := 4 / p.tau
	if ok {
		curvature = s.compare(z, value, norm)
	}
	if p.tau*curvature <= overstep {
		m.value, m.norm, m.grad, m.trial, m.retries = value, norm, m.trial, m.grad, 0
		m.seen = max(m.seen, curvature)
		return true
	}
	if m.retries++; m.retries > mostRetries {
		s.fail("%w from the smooth term, at every step", ErrNonFinite)
		copy(z, s.x)
		return true
	}
	// A steep function says little about the curvature nearer to x.
	m.lipschitz = min(1.1*curvature, 100/p.tau)
	m.patience = 2*m.patience + 1
	m.wait, m.patience = m.patience, min(m.patience, 4)
	s.updates--
	s.restart(1 / m.lipschitz)
	retry := s.nextStep()
	p.tau, p.nextTau, p.reach, p.pull = retry.tau, retry.nextTau, retry.reach, retry.pull
	return false
}

// compare returns the curvature of s between x and z, where it has this value and
// the gradient s.smooth.trial of this norm. That is 0 if rounding hides it.
func (s *Solver[T]) compare(z []T, value, norm float64) float64 {
	m := s.smooth
	_, move, change := s.sweep.vectors(len(z))
	length, size := distance(s.space, move, z, s.x), s.space.Norm(z)
	rise := distance(s.space, change, m.trial, m.grad)
	if length <= 64*s.epsilon*size {
		return 0
	}
	// A convex function changes by an amount between its slopes at the two ends.
	least, most, gain := s.space.Inner(m.grad, move), s.space.Inner(m.trial, move), value-m.value
	rounding := math.Sqrt(s.epsilon) * (math.Abs(value) + size*(norm+m.lipschitz*size))
	if max(least-gain, gain-most) > 0.1*max(math.Abs(least), math.Abs(most))+rounding {
		if m.contradictions++; m.contradictions >= 3 {
			s.fail("%w", ErrGradient)
		}
	}
	if rise <= 64*s.epsilon*norm {
		return 0
	}
	// Cocoercivity gives a better bound on L than rise/length does, but rounding can spoil it.
	return rise / length * min(max(rise*length/math.Abs(most-least), 1), 4)
}

// longestStep returns the limit on τ for the epoch that starts now.
func (m *smooth[T]) longestStep() float64 {
	if m == nil {
		return math.Inf(1)
	}
	if m.wait--; m.wait < 0 && m.seen < m.lipschitz/4 {
		m.lipschitz = max(2*m.seen, m.lipschitz/100)
	}
	m.seen = 0
	return 1 / m.lipschitz
}
