package set

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
)

// longest is for planes and cones.
var longest = entry.Longest{Portable: 12, NEON: 48, AVX2: 128, AVX512: 160}

func (s *side) overflows() bool {
	return !s.open && (math.IsInf(s.level, 0) || math.IsInf(s.offset, 0))
}

// lanes returns the kernels for batches of a plane and of its conjugate, if they apply.
func (p *plane[T]) lanes() (primal, dual *registry.Lanes[T]) {
	n := len(p.covector)
	if !longest.Allows(n) || p.rise < 0x1p-20 || p.lower.overflows() || p.upper.overflows() {
		return nil, nil
	}
	covector, normal := make([]float64, n), make([]float64, n)
	for i := range n {
		covector[i], normal[i] = float64(p.covector[i]), float64(p.normal[i])
	}
	lo, hi := p.lower.level, p.upper.level
	// The rest of what contains allows is for rounding to T, and for its own order of sums.
	tolerance, most := min(3*vec.Epsilon[T](), 0.7*p.rounding), p.most*p.rise/4/float64(n)
	contains := func(x []T) float64 { return entry.Indicate(p.contains(x)) }
	primal = &registry.Lanes[T]{
		Prox: func(dst, x []T, at registry.Points, _ []float64, _ float64) {
			loops.ProjectPlanes(dst, x, covector, normal, entry.Batch(n, at), lo, hi, p.rise, tolerance, most,
				func(_ int, z []T) { p.project(z, z, 1) })
		},
		Value: func(x []T, at registry.Points) (sum float64) {
			outside := loops.OutsidePlanes(x, covector, entry.Batch(n, at), lo, hi, p.underflow, p.rounding,
				func(_ int, z []T) { sum = entry.AddValue(sum, contains, z) })
			return sum + entry.Indicate(outside == 0)
		},
	}
	dual = &registry.Lanes[T]{
		Prox: func(dst, x []T, at registry.Points, steps []float64, scale float64) {
			loops.NormalParts(dst, x, covector, normal, steps, entry.Batch(n, at), scale, lo, hi, p.rise, most,
				func(k int, z []T) { p.dualProx(z, z, entry.StepOf(steps, scale, k)) })
		},
		Value: func(x []T, at registry.Points) (hard float64) {
			sum := loops.SumNormalParts(x, covector, normal, entry.Batch(n, at), p.lower.offset, p.upper.offset, p.rise, 2*p.rounding,
				func(_ int, z []T) { hard += p.dualValue(z) })
			return sum + hard
		},
	}
	return primal, dual
}
