package split

import (
	"math"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/internal/vec"
)

// sums is what a measured update finds out about g or an fₖ.
//
// Each prox gives a point u and a subgradient there. For g these are x and q. For fₖ the
// subgradient is yₖ⁺. They solve the problem if every primal residual Aₖ·x − uₖ is 0, and so is
// the dual residual q + ∇s(x) + Σ Aₖ*·yₖ⁺.
type sums struct {
	// value is at x or Aₖ·x, and valueAtProx at u. slope is ⟨yₖ⁺, Aₖ·x − uₖ⟩.
	value, valueAtProx, slope float64
	// These are norms: of u, of the subgradient and of the residual; and of how
	// far t or yₖ has moved in this update, and since the restart.
	point, subgradient, residual, move, travel float64
}

func (a *sums) merge(b *sums) {
	a.value, a.valueAtProx, a.slope = a.value+b.value, a.valueAtProx+b.valueAtProx, a.slope+b.slope
	a.point, a.subgradient = scaling.Hypot(a.point, b.point), scaling.Hypot(a.subgradient, b.subgradient)
	a.residual, a.move, a.travel = scaling.Hypot(a.residual, b.residual), scaling.Hypot(a.move, b.move), scaling.Hypot(a.travel, b.travel)
}

// measuredUpdate does an update that is not anchored, and sets the sums of g and of each term.
func (s *Solver[T]) measuredUpdate() {
	w := &s.sweep
	w.steps = append(w.steps[:0], s.nextStep())
	w.steps[0].anchored, w.steps[0].keep = false, true
	s.sums = w.run(measuredPrimalPass, nil)
	for _, f := range s.terms {
		f.sums = w.run(measuredDualPass, f)
	}
	s.sums.residual = w.run(residualPass, nil).residual
}

func (s *Solver[T]) measuredPrimalStep(total *sums, p *step, w *buffers[T], lo, hi int) {
	g, z, force := s.g, w[0][:hi-lo], s.force[lo:hi]
	for {
		s.forward(force, p.tau, lo, hi)
		if s.backward(z, force, p.tau, lo, hi); s.accept(p, z) {
			break
		}
	}
	vec.AddScaled(force, force, z, -1)
	scaling.Multiply(force, force, scaling.Widen(1/p.tau))
	x, spare, t := w.window(0, lo, hi), w.window(1, lo, hi), g.whole(s.t)
	found := sums{value: g.valueAtProx(x, lo, hi), point: g.norm(x, lo, hi), subgradient: g.norm(g.whole(s.force), lo, hi)}
	if s.smooth != nil {
		vec.AddScaled(force, force, s.smooth.grad, 1)
	}
	s.advancePrimal(p, z, spare.Data[:hi-lo], lo, hi)
	if !s.accelerated {
		found.move, found.travel = g.distance(spare, g.whole(s.ahead), x, lo, hi), g.distance(spare, t, g.whole(s.anchor), lo, hi)
	}
	total.merge(&found)
}

func (s *Solver[T]) measuredDualStep(total *sums, f *term[T], p *step, w *buffers[T], lo, hi int) {
	y, u, next, sigma := f.whole(f.y), w.window(1, lo, hi), w.window(2, lo, hi), f.sigma(p.nextTau)
	f.stencil.AddApply(next, y, stencil.Window[T]{Data: s.ahead}, sigma, lo, hi)
	for r := range f.planes {
		scaling.Multiply(row(u, r, lo, hi), row(next, r, lo, hi), scaling.Widen(1/sigma))
	}
	// Moreau's identity would give u from y⁺, but rounding could take it out of the domain.
	_, at := pixels(u, lo, hi)
	f.primal.Prox(u.Data, u.Data, at, 1/sigma)
	f.conjugate.Prox(next.Data, next.Data, at, sigma)

	found := sums{valueAtProx: f.valueAtProx(u, lo, hi), point: f.norm(u, lo, hi), subgradient: f.norm(next, lo, hi)}
	image := s.image(f, w, lo, hi)
	found.value, found.residual = f.value(image, lo, hi), f.distance(u, image, u, lo, hi)
	found.slope = f.inner(next, u, lo, hi)
	if !s.accelerated {
		found.move, found.travel = f.distance(u, next, y, lo, hi), f.distance(u, next, f.whole(f.anchor), lo, hi)
	}
	for r := range f.planes {
		copy(row(y, r, lo, hi), row(next, r, lo, hi))
	}
	total.merge(&found)
}

// image returns A·x on a block, in the first buffer.
func (s *Solver[T]) image(f *term[T], w *buffers[T], lo, hi int) stencil.Window[T] {
	image := w.window(0, lo, hi)
	f.stencil.AddApply(image, stencil.Window[T]{}, stencil.Window[T]{Data: s.x}, 1, lo, hi)
	return image
}

func (s *Solver[T]) addResidual(total *sums, w *buffers[T], lo, hi int) {
	residual := s.g.whole(s.force)
	if len(s.terms) > 0 {
		residual = w.window(0, lo, hi)
		s.addAdjoints(residual.Data[:hi-lo], s.force, 1, lo, hi)
	}
	total.residual = scaling.Hypot(total.residual, s.g.norm(residual, lo, hi))
}

// evaluate returns the objective at x, without a measured update.
func (s *Solver[T]) evaluate() float64 {
	objective := s.sweep.run(primalValuePass, nil).value + s.smoothValue()
	if s.updates == 0 && s.g.rule.Form.HasValue { // the start is not the result of a prox
		objective = s.g.wholeValue(s.x) + s.smoothValue()
	}
	for _, f := range s.terms {
		objective += f.reported(s.sweep.run(dualValuePass, f).value)
	}
	return objective
}

// reported returns what a term adds to the objective, given its value at A·x.
func (t *term[T]) reported(value float64) float64 {
	if t.met && math.IsInf(value, 1) {
		return t.sums.valueAtProx
	}
	return value
}
