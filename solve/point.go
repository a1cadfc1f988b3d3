package solve

import (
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

// magnitude is |F| + |R|, against which changes in the objective are measured.
func (p *point[T]) magnitude() float64 { return math.Abs(p.smooth) + math.Abs(p.penalty) }

// resolution is the length below which a move from p at this step may be
// rounding error.
func (p *point[T]) resolution(step float64) float64 {
	return 8 * vec.Epsilon[T]() * (kernels.MaxModulus(p.x) + step*p.largestGradient)
}

// modulus returns |x[i]|.
func modulus[T kernels.Scalar](x []T, i int) float64 {
	parts := kernels.Parts(x)
	if kernels.IsComplex[T]() {
		return math.Hypot(parts.At(2*i), parts.At(2*i+1))
	}
	return math.Abs(parts.At(i))
}

// evaluate computes F and its gradient at p, and reports whether they are finite.
func (s *Solver[T]) evaluate(p *point[T]) bool {
	s.progress.Evaluations++
	p.smooth = s.problem.Smooth(p.grad, s.scaling.original(p.x))
	if s.scaling.active {
		s.scaling.multiply(p.grad, p.grad)
	}
	p.largestGradient = kernels.MaxModulus(p.grad)
	return finite(p.smooth) && finite(p.largestGradient)
}

// prox is the exact prox of R in the solver's variables. dst is not x.
func (s *Solver[T]) prox(dst, x []T, step float64) error {
	if s.scaling.active {
		return s.scaling.prox(dst, x, step)
	}
	return s.problem.Operator.Prox(dst, x, step)
}

// value is R at the result of a prox, in the solver's variables.
func (s *Solver[T]) value(x []T) (float64, error) {
	switch {
	case !s.scaling.active:
		return s.problem.Operator.Value(x)
	case s.fused != nil && s.fused.Rule().Indicator:
		return 0, nil
	}
	return s.scaling.value(x)
}

// evaluateInDomain moves p.x into R's domain, and then evaluates it. It
// overwrites p.move.
func (s *Solver[T]) evaluateInDomain(p *point[T]) (ok bool, err error) {
	if !finite(kernels.MaxModulus(p.x)) {
		return false, nil
	}
	if !s.problem.DefinedEverywhere {
		// As its step tends to 0, a prox becomes the projection onto the domain.
		if err := s.prox(p.move, p.x, max(s.step*s.epsilon, 0x1p-1022)); err != nil {
			return false, err
		}
		p.x, p.move = p.move, p.x
	}
	return s.evaluate(p), nil
}

// forwardBackward computes the image of an evaluated point.
func (s *Solver[T]) forwardBackward(p *point[T]) (err error) {
	if s.fused != nil && !s.scaling.active {
		u, err := s.fused.Iterate(p.image, p.x, p.grad, s.step)
		p.imagePenalty, p.slope, p.squaredMove, p.largestMove = u.Value, u.Slope, u.Norm*u.Norm, u.Max
		vec.AddScaled(p.move, p.image, p.x, -1)
		return err
	}
	forward := p.move
	vec.AddScaled(forward, p.x, p.grad, -s.step)
	if s.inexact != nil {
		// An error beyond the latest move would be no use, whatever the schedule allows.
		allowed := s.inexact.schedule.At(s.progress.Updates)
		if s.progress.Updates > 0 {
			allowed = min(allowed, s.step*s.progress.Mapping/2)
		}
		p.normError, p.entryError, err = s.inexact.proxWithin(p.image, forward, s.step, allowed)
	} else {
		err = s.prox(p.image, forward, s.step)
	}
	if err != nil {
		return err
	}
	p.imagePenalty = 0
	if !s.valueless {
		if p.imagePenalty, err = s.value(p.image); err != nil {
			return err
		}
	}
	vec.AddScaled(p.move, p.image, p.x, -1)
	p.slope, p.squaredMove, p.largestMove = s.space.Inner(p.grad, p.move), s.space.Inner(p.move, p.move), kernels.MaxModulus(p.move)
	return nil
}
