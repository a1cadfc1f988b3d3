package split

import (
	"math"
	"math/rand/v2"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// begin finds the norms of the maps and the first steps. Every estimate scales with
// the problem's units, so that the iteration does too.
func (s *Solver[T]) begin() error {
	s.monitor, s.nextReview = newMonitor(), 1
	s.accelerated = s.g.modulus > 0 && s.gradient == nil && len(s.terms) > 0
	for _, f := range s.terms {
		if f.bound = f.a.Traits().NormBound; f.bound == 0 || !s.isTrusted(f) {
			s.estimateNorm(f)
		}
		f.share = 1 / float64(len(s.terms))
	}
	if s.gradient != nil {
		s.smooth = &smooth[T]{grad: make([]T, len(s.x)), trial: make([]T, len(s.x))}
		if s.project(s.x); !s.moveTo(s.x) {
			s.fail("%w: at the start the smooth term or its gradient is not finite", ErrNonFinite)
		} else if !s.isWarm {
			s.improveStart()
		}
	}
	switch {
	case s.err != nil:
	case s.accelerated:
		s.accelerate()
	default:
		s.restart(s.firstStep())
	}
	return s.err
}

// improveStart moves x to a minimiser of g if the objective is far lower there. The smooth term
// limits the steps, so along its flat directions a far start could take for ever.
func (s *Solver[T]) improveStart() {
	if s.isFree || s.g.rule.Indicator {
		return
	}
	objective := func() (sum float64) {
		for _, f := range s.terms {
			if value := s.sweep.run(dualValuePass, f).value; finite(value) {
				sum += value
			}
		}
		return sum + s.smooth.value + s.sweep.run(primalValuePass, nil).value
	}
	start, candidate, before := s.t, s.ahead, objective()
	copy(start, s.x)
	if finite(s.g.probe(candidate, s.force, start, longStep)) && s.moveTo(candidate) && !(math.Abs(objective()) < before/100) {
		s.moveTo(start)
	}
}

// isTrusted reports whether the bound that a map declares is used without a look at how sharp it is.
func (s *Solver[T]) isTrusted(f *term[T]) bool {
	traits := f.a.Traits()
	return traits.Tight > 0 || traits.Isometric > 0 || s.accelerated && s.sweep.fused
}

// project moves x into the domain of g.
func (s *Solver[T]) project(x []T) {
	if !s.isFree {
		s.g.check(s.g.op.Prox(x, x, max(shortStep, s.g.rule.MinStep)))
	}
}

// randomDirection fills x with a vector of the given norm that favours no direction of the space.
func randomDirection[T kernels.Scalar](in space.Space[T], x []T, norm float64, source *rand.PCG) {
	parts, weights := kernels.Parts(x), in.Weights()
	for i := range parts.Len() {
		v := float64(int64(source.Uint64())) * 0x1p-63
		if weights != nil {
			v /= math.Sqrt(weights[i/vec.PartsPerElement[T]()])
		}
		parts.Set(i, v)
	}
	scale(x, ratio(norm, in.Norm(x)))
}

func scale[T kernels.Scalar](x []T, factor float64) { scaling.Multiply(x, x, scaling.Widen(factor)) }

// estimateNorm sets the bound of a term by Golub–Kahan bidiagonalisation, which approaches
// ‖A‖ from below. It keeps a declared bound as soon as that proves to be nearly sharp.
func (s *Solver[T]) estimateNorm(f *term[T]) {
	const steps, margin = 20, 1.03
	var entries [2 * steps]float64 // of the bidiagonal matrix, row by row
	u, product, _ := s.sweep.vectors(s.longest())
	v, m, n := s.force, f.space.Len(), s.space.Len()
	randomDirection(s.space, v, 1, rand.NewPCG(1, 2))
	clear(u)
	norm, last := 0.0, 0.0
	for k := 0; k < len(entries) && m > 0 && n > 0; k++ {
		next, in := v, s.space
		if k%2 == 0 {
			next, in = u[:m], f.space
			f.a.Apply(product[:m], v)
		} else {
			f.a.Adjoint(product[:n], u[:m])
		}
		vec.AddScaled(next, product[:len(next)], next, -last)
		if last = in.Norm(next); !finite(last) {
			s.fail("%s: %w from its map", f.name, ErrNonFinite)
		}
		if !(last > 100*s.epsilon*norm) || s.err != nil {
			break
		}
		entries[k] = last
		if norm = largestSingularValue(entries[:k+1]); f.bound > 0 && norm >= 0.85*f.bound {
			return
		}
		scale(next, 1/last)
	}
	if f.bound, f.estimated = margin*norm, true; norm == 0 {
		f.bound, f.isConstant = 1, true
	}
}

// largestSingularValue returns that of a bidiagonal matrix, from above. It is the largest
// eigenvalue of the symmetric tridiagonal matrix that has these entries beside a zero diagonal.
func largestSingularValue(entries []float64) float64 {
	largest := kernels.MaxModulus(entries)
	lo, hi := 1.0, 2.0
	for range 12 {
		mid := (lo + hi) / 2
		pivot := mid // of mid·I minus the matrix, which is positive definite if mid is too large
		for k := 0; k < len(entries) && pivot > 0; k++ {
			pivot = mid - entries[k]/largest*(entries[k]/largest)/pivot
		}
		if pivot > 0 {
			hi = mid
		} else {
			lo = mid
		}
	}
	return hi * largest
}

// firstStep sets the shares of the terms, and returns τ: a typical length over a typical force.
func (s *Solver[T]) firstStep() float64 {
	length := s.distanceToMinimisers(true)
	smoothForce, longest := 0.0, math.Inf(1)
	if m := s.smooth; m != nil {
		s.estimateCurvature(length)
		if longest = 1 / m.lipschitz; m.lipschitz > 0 {
			length = max(length, m.norm/m.lipschitz)
		}
		smoothForce = max(m.norm, m.lipschitz*length/10)
	}
	if length == 0 {
		length = firstPositive(s.space.Norm(s.x), 1)
	}
	largest := max(smoothForce, s.typicalSubgradient(s.g, nil, length))
	for _, f := range s.terms {
		f.share = f.bound * s.typicalSubgradient(f.function, f, f.bound*length)
		largest = max(largest, f.share)
	}
	// A constraint pushes back as hard as the others push.
	largest, total := firstPositive(largest, length), 0.0
	s.ownForce = largest
	for _, f := range s.terms {
		f.share = firstPositive(f.share, largest)
		total += f.share
	}
	s.normaliseShares()
	return min(firstPositive(s.options.Step, length/firstPositive(total, largest)), longest)
}

// firstPositive returns a if that is positive and finite, and otherwise b.
func firstPositive(a, b float64) float64 {
	if a > 0 && finite(a) {
		return a
	}
	return b
}

// argument returns x or, for a term, A·x, in the first of the whole vectors. The other two are free.
func (s *Solver[T]) argument(f *function[T], t *term[T]) (v, a, b []T) {
	if v, a, b = s.sweep.vectors(f.space.Len()); t == nil {
		copy(v, s.x)
	} else {
		t.a.Apply(v, s.x)
	}
	return v, a, b
}

// distanceToMinimisers returns how far x is at least from minimising every one of g and the fₖ.
// If lenient is set it overlooks those that have no minimiser, for which it is otherwise +Inf.
func (s *Solver[T]) distanceToMinimisers(lenient bool) float64 {
	of := func(f *function[T], t *term[T]) float64 {
		v, a, b := s.argument(f, t)
		d := f.probe(a, b, v, longStep)
		if d == 0 || f.rule.Indicator || d <= 1.01*f.probe(a, b, v, longStep*1e-40) && finite(d) {
			return d
		}
		if lenient {
			return 0
		}
		return math.Inf(1)
	}
	length := of(s.g, nil)
	for _, t := range s.terms {
		length = max(length, of(t.function, t)/t.bound)
	}
	return length
}

// typicalSubgradient returns the norm of a subgradient of f at about this distance from
// its argument, or 0 for a set. It comes from a prox whose step moves a part of that distance.
func (s *Solver[T]) typicalSubgradient(f *function[T], t *term[T], length float64) (norm float64) {
	if f.rule.Indicator || t == nil && s.isFree {
		return 0
	}
	v, a, b := s.argument(f, t)
	randomDirection(f.space, a, length, rand.NewPCG(3, 4))
	if vec.AddScaled(a, a, v, 1); !finite(f.probe(v, b, a, shortStep)) {
		return 0
	}
	rounding := 16 * s.epsilon * f.space.Norm(v)
	for lo, hi, step, trials := shortStep, longStep, 1.0, 0; trials < 12; trials++ {
		moved := f.probe(a, b, v, step)
		if moved > rounding && finite(moved) {
			norm = max(norm, moved/step)
		}
		switch {
		case !(moved <= 0.3*length):
			hi = step
		case moved < 1e-3*length:
			lo = step
		default:
			return norm
		}
		if step *= 0.03 * length / moved; !(step > lo && step < hi) || moved <= rounding || trials > 0 && moved > 0.3*length {
			step = math.Sqrt(lo * hi)
		}
	}
	return norm
}

// estimateCurvature sets a first L, by power iteration on differences of the gradient.
// The length is a typical distance, or 0.
func (s *Solver[T]) estimateCurvature(length float64) {
	m := s.smooth
	direction, z, spare := s.sweep.vectors(len(s.x))
	size := s.space.Norm(s.x)
	h := max(1e-2*firstPositive(length, firstPositive(size, firstPositive(math.Abs(m.value)/m.norm, 1))), 1e3*s.epsilon*size)
	randomDirection(s.space, direction, 1, rand.NewPCG(5, 6))
	for found, trials := 0, 0; found < 4 && trials < 12; trials++ {
		vec.AddScaled(z, s.x, direction, h)
		s.project(z)
		moved := distance(s.space, spare, z, s.x)
		if !(moved > 0) || !finite(moved) {
			h = -h
			continue
		}
		_, norm, ok := s.call(m.trial, z)
		switch rise := distance(s.space, spare, m.trial, m.grad); {
		case !ok:
			h /= 100
		case rise <= 64*s.epsilon*norm:
			h *= 100
		default:
			m.lipschitz, found = max(m.lipschitz, 1.1*rise/moved), found+1
			scaling.Multiply(direction, spare, scaling.Widen(1/rise))
		}
	}
}
