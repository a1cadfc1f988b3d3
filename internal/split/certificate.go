package split

import (
	"math"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
)

// isInfeasible reports whether the constraints do not meet. Their duals then grow without end,
// along normals that separate them.
//
// If nₖ is normal to the domain of fₖ at uₖ, and likewise for g, every feasible z has
// Σ ⟨nₖ, Aₖ·z − uₖ⟩ ≤ 0, and so ‖z − x‖·‖Σ Aₖ*·nₖ‖ ≥ Σ ⟨nₖ, Aₖ·x − uₖ⟩. The test is that this
// puts z further off than the violation by a factor that rounding could not resolve.
func (s *Solver[T]) isInfeasible(e *errorEstimate) bool {
	violation, constant := 0.0, false
	for _, f := range s.terms {
		if math.IsInf(f.sums.value, 1) && f.sums.residual > 4*f.bound*s.resolution() {
			violation, constant = max(violation, f.sums.residual/f.bound), constant || f.isConstant
		}
	}
	if m := &s.monitor; violation == 0 || e.force < 100*s.ownForce && !constant || s.updates < m.nextProof {
		return false
	}
	s.monitor.nextProof = s.updates + s.updates/8
	// A step of this size along a dual goes about as far as x is long, and so keeps its digits.
	stride := (s.sums.point + violation) / firstPositive(e.force, 1)
	sum, separation, rounding := s.ahead, 0.0, 0.0
	clear(sum)
	add := func(f *function[T], t *term[T], direction []T, bound float64) {
		v, u, normal := s.argument(f, t)
		f.probe(u, normal, v, shortStep)
		vec.AddScaled(normal, u, direction, stride*bound*bound)
		size := f.space.Norm(normal)
		if length := f.probe(u, normal, normal, shortStep); !(length > 16*s.epsilon*size) {
			return
		}
		scale(normal, 1/bound)
		vec.AddScaled(v, v, u, -1)
		separation += f.space.Inner(normal, v) / bound
		if rounding += s.epsilon * size / bound; t != nil {
			t.a.Adjoint(v[:len(sum)], normal)
			normal = v[:len(sum)]
		}
		vec.AddScaled(sum, sum, normal, 1/bound)
	}
	s.pull()
	add(s.g, nil, s.force, 1)
	for _, t := range s.terms {
		add(t.function, t, t.y, t.bound)
	}
	return separation > math.Pow(s.epsilon, -0.6)*violation*max(s.space.Norm(sum)-4*rounding, 0) && separation > 1e3*rounding*violation
}

// Gap returns a duality gap at x, or +Inf if the last update gives none.
func (s *Solver[T]) Gap() float64 {
	if s.reviewed != s.updates || s.err != nil {
		return math.Inf(1)
	}
	if finite(s.monitor.gap) || s.smooth != nil || s.isFree || !finite(s.objective) {
		return s.monitor.gap
	}
	// The dual objective is −g*(−Σ Aₖ*·yₖ) − Σ fₖ*(yₖ). Where g* is finite only on a
	// set, as for a norm, shrinking y may take the sum into that.
	n := len(s.x)
	s.pull()
	for shrink := s.epsilon; shrink < 1; shrink *= 8 {
		v, _, _ := s.sweep.vectors(n)
		scaling.Multiply(v, s.force, scaling.Widen(1-shrink))
		conjugates, err := s.g.op.ConjugateValue(v)
		for k := 0; k < len(s.terms) && err == nil && finite(conjugates); k++ {
			f := s.terms[k]
			v, _, _ = s.sweep.vectors(len(f.y))
			scaling.Multiply(v, f.y, scaling.Widen(1-shrink))
			var value float64
			value, err = f.op.ConjugateValue(v)
			conjugates += value
		}
		if err != nil {
			break
		}
		if finite(conjugates) {
			return max(s.objective+conjugates, 0)
		}
	}
	return math.Inf(1)
}

// pull sets s.force to −Σ Aₖ*·yₖ, which at a solution is a subgradient of s + g.
func (s *Solver[T]) pull() {
	clear(s.force)
	s.addAdjoints(s.force, s.force, -1, 0, len(s.x))
}
