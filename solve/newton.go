package solve

import (
	"context"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// newton estimates the Newton step from the accepted point x by conjugate
// gradients. That finds the flat valleys which no test of the gradient can see.
//
// R is known only by its prox. If ξ is a subgradient of R at x, then x is the prox
// of v = x + t·ξ, and the prox z of v + δ is a point nearby on the same smooth
// piece of R. There the objective has the gradient ∇F(z) + (v + δ − z)/t, so
// finite differences give products with its Hessian, without leaving the domain.
type newton[T kernels.Scalar] struct {
	*Solver[T]
	fine      bool // digits are scarce, so probes are as short as rounding allows
	t         float64
	rounding  float64   // of a prox at the step t
	shortest  float64   // probe
	base      *point[T] // the prox of v
	probe     *point[T]
	v, search []T
	residual  []T // the gradient of the quadratic model
}

// newtonStep sets s.direction to the step, and returns the decrease that it
// predicts. It stops when the model's gradient is below enough.
func (s *Solver[T]) newtonStep(ctx context.Context, enough float64, fine bool) (decrease float64, err error) {
	n := newton[T]{Solver: s, fine: fine, base: s.next, probe: s.trial, v: s.next.image, residual: s.next.move, search: s.trial.image}
	if err := n.measureResidual(); err != nil {
		return 0, err
	}
	clear(s.direction)
	size := kernels.MaxModulus(n.residual)
	if enough = max(enough, 16*s.epsilon*size, n.rounding/n.t/4); !(size > enough) {
		return 0, nil
	}
	if err := s.prox(n.base.x, n.v, n.t); err != nil || !s.evaluate(n.base) {
		return 0, err
	}
	natural := math.Sqrt(slices.Min(s.probes.natural) * s.objectiveScale() / s.weight(0))
	longest := max(kernels.MaxModulus(s.at.x), natural)
	n.shortest = max(128*n.rounding, min(1e6*n.rounding, math.Cbrt(s.epsilon)*natural))
	if fine {
		n.shortest = 6 * n.rounding
	}

	vec.AddScaled(n.search, s.direction, n.residual, -1)
	length := max(n.shortest, 4*slices.Min(s.probes.natural)*size)
	for range 50 + min(s.progress.Updates/2, 20*len(n.v)) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		moved, change, ok, err := n.multiply(length)
		if err != nil {
			return 0, err
		}
		if !ok {
			break
		}
		slope, curvature := s.space.Inner(n.residual, moved), s.space.Inner(change, moved)
		// For a quadratic the two slopes are equal. Probes that cross kinks of R make
		// them differ, and the residual grow.
		if !(slope < 0) || kernels.MaxModulus(n.residual) > 16*size && n.slopeAtStart(moved) > slope/8 {
			break
		}
		// A curvature that a short probe cannot resolve is measured over a longer one.
		alpha := -slope / curvature
		if flat := !(alpha > 0 && alpha <= 64); flat && length < longest {
			length = min(64*length, longest)
			continue
		} else if flat || alpha*length > longest {
			vec.AddScaled(s.direction, s.direction, moved, longest/length)
			break
		}
		vec.AddScaled(s.direction, s.direction, moved, alpha)
		vec.AddScaled(n.residual, n.residual, change, alpha)
		copy(n.search, moved)
		if err := n.projectResidual(); err != nil {
			return 0, err
		}
		if !(kernels.MaxModulus(n.residual) > enough) {
			break
		}
		// This is the Hestenes–Stiefel formula: search = β·moved − residual.
		vec.AddScaled(n.search, n.residual, n.search, -s.space.Inner(n.residual, change)/curvature)
		vec.Divide(n.search, n.search, -1)
		length = max(n.shortest, alpha*length)
	}
	// The mapping's rounding error gives a slope even to a direction in which the
	// objective is constant.
	blur := n.rounding / n.t / 8 * math.Sqrt(s.weight(0)) * s.space.Norm(s.direction)
	return max(math.Abs(n.slopeAtStart(s.direction))-blur, 0) / 2, nil
}

// slopeAtStart is the objective's derivative at x along d. Unlike the residual
// it does not drift. It overwrites the probe's move.
func (n *newton[T]) slopeAtStart(d []T) float64 {
	scaledSubgradient := n.probe.move
	vec.AddScaled(scaledSubgradient, n.v, n.at.x, -1)
	return n.space.Inner(n.at.grad, d) + n.space.Inner(scaledSubgradient, d)/n.t
}

// measureResidual chooses t, and sets v, and the residual to the mapping at t.
// The mapping's rounding error is about ε·|x|/t, so t is as long as it can be
// without a real change in the mapping.
func (n *newton[T]) measureResidual() error {
	at, longer, difference := n.at, n.probe.x, n.probe.grad
	mapping := func(dst []T, t float64) error {
		vec.AddScaled(n.v, at.x, at.grad, -t)
		err := n.prox(dst, n.v, t)
		vec.AddScaled(dst, at.x, dst, -1)
		vec.Divide(dst, dst, t)
		return err
	}
	n.t = min(n.step, slices.Max(n.probes.natural))
	if err := mapping(n.residual, n.t); err != nil {
		return err
	}
	size, limit := kernels.MaxModulus(at.x), min(1e4*max(n.t, slices.Min(n.probes.natural)), longestStep[T]())
	for n.t < limit && n.t*at.largestGradient < size {
		if err := mapping(longer, 8*n.t); err != nil {
			return err
		}
		vec.AddScaled(difference, longer, n.residual, -1)
		if !(kernels.MaxModulus(difference) <= n.resolution()/n.t) {
			break
		}
		copy(n.residual, longer)
		n.t *= 8
	}
	n.rounding = n.resolution()
	// The subgradient is the mapping minus ∇F.
	vec.AddScaled(n.v, n.residual, at.grad, -1)
	vec.AddScaled(n.v, at.x, n.v, n.t)
	return nil
}

// resolution is the rounding error of a prox at the step t. It has a margin unless the probes are fine.
func (n *newton[T]) resolution() float64 {
	if n.fine {
		return n.at.resolution(n.t) / 8
	}
	return n.at.resolution(n.t)
}

// multiply probes this far along the search direction. It returns the move, and
// the change in the objective's gradient, if that is finite.
func (n *newton[T]) multiply(length float64) (moved, change []T, ok bool, err error) {
	p, shifted := n.probe, n.probe.move
	vec.AddScaled(shifted, n.v, n.search, length/kernels.MaxModulus(n.search))
	if !finite(kernels.MaxModulus(shifted)) {
		return nil, nil, false, nil
	}
	if err := n.prox(p.x, shifted, n.t); err != nil || !n.evaluate(p) {
		return nil, nil, false, err
	}
	moved, change = p.x, p.grad
	vec.AddScaled(moved, p.x, n.base.x, -1)
	vec.AddScaled(change, p.grad, n.base.grad, -1)
	vec.AddScaled(shifted, shifted, n.v, -1)
	vec.AddScaled(shifted, shifted, moved, -1)
	vec.AddScaled(change, change, shifted, 1/n.t)
	return moved, change, true, nil
}

// projectResidual removes the part of the residual that the prox absorbs, which
// is normal to the smooth piece of R.
func (n *newton[T]) projectResidual() error {
	size := kernels.MaxModulus(n.residual)
	if !(size > 0 && finite(size)) {
		return nil
	}
	shifted, absorbed, scale := n.probe.move, n.probe.x, n.shortest/size
	vec.AddScaled(shifted, n.v, n.residual, -scale)
	if err := n.prox(absorbed, shifted, n.t); err != nil {
		return err
	}
	vec.AddScaled(absorbed, absorbed, n.base.x, -1)
	vec.AddScaled(absorbed, absorbed, n.residual, scale)
	for i := range absorbed {
		if modulus(absorbed, i) <= n.rounding/2 {
			absorbed[i] = 0
		}
	}
	vec.AddScaled(n.residual, n.residual, absorbed, -1/scale)
	return nil
}
