package level

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// longestInLanes is the length past which a point is faster with the vectors to itself.
const longestInLanes = 256

func (p *Pair[T]) fitsLanes(radius float64) bool {
	return p.rates == nil && !kernels.IsComplex[T]() && p.n > 0 && p.n <= longestInLanes && radius > 0
}

// withSetLanes returns the rule of the set with kernels for batches, if they apply.
func (p *Pair[T]) withSetLanes(radius float64, r registry.Rule[T]) registry.Rule[T] {
	if !p.fitsLanes(radius) {
		return r
	}
	prox, value := r.Prox, r.Value
	// A sum within half of what contains allows is surely accepted, in whatever order it is taken.
	margin := radius * vec.SumError[T](p.n) / 2
	lo, hi, floor := 0.0, min(radius+margin, math.MaxFloat64), math.Inf(-1)
	if p.shape == Simplex {
		lo, floor = radius-margin, 0
	}
	r.Lanes = &registry.Lanes[T]{
		Prox: func(dst, x []T, at registry.Points, _ []float64, _ float64) {
			if redo := func(_ int, z []T) { prox(z, z, 1) }; p.shape == Simplex {
				loops.ProjectSimplices(dst, x, entry.Batch(p.n, at), radius, redo)
			} else {
				loops.ProjectL1Balls(dst, x, entry.Batch(p.n, at), radius, 1+vec.Epsilon[T](), redo)
			}
		},
		Value: func(x []T, at registry.Points) (sum float64) {
			loops.SumKeys(x, entry.Batch(p.n, at), lo, hi, floor, func(_ int, z []T) { sum = entry.AddValue(sum, value, z) })
			return sum
		},
	}
	return r
}

// withSupportLanes is the same for the support function.
func (p *Pair[T]) withSupportLanes(radius float64, r registry.Rule[T]) registry.Rule[T] {
	if !p.fitsLanes(radius) {
		return r
	}
	prox, value, sign := r.Prox, r.Value, -1.0
	if p.shape == Simplex {
		sign = 1
	}
	r.Lanes = &registry.Lanes[T]{
		Prox: func(dst, x []T, at registry.Points, steps []float64, scale float64) {
			if redo := func(k int, z []T) { prox(z, z, entry.StepOf(steps, scale, k)) }; p.shape == Simplex {
				loops.LowerPeaks(dst, x, steps, entry.Batch(p.n, at), scale, radius, redo)
			} else {
				loops.LowerModuli(dst, x, steps, entry.Batch(p.n, at), scale, radius, redo)
			}
		},
		Value: func(x []T, at registry.Points) (hard float64) {
			sum := loops.SumPeaks(x, entry.Batch(p.n, at), radius, sign, func(_ int, z []T) { hard += value(z) })
			return sum + hard
		},
	}
	return r
}
