package level

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

var longest = entry.Longest{Portable: 64, NEON: 128, AVX2: 256, AVX512: 256}

func (p *Pair[T]) fitsLanes(radius float64) bool {
	return longest.Allows(p.n) && radius > 0 && p.within.WeightShift == 0
}

// ofModuli returns the shape for the moduli of the elements, which allows a member their rounding.
func (p *Pair[T]) ofModuli() *Pair[float64] {
	return &Pair[float64]{p.shape, p.n, p.within, p.gains, p.rates, p.leastRate, p.epsilon}
}

// weightedLanes returns the lanes of the set or, if support is 1, of its support function.
func (p *Pair[T]) weightedLanes(radius, support float64, prox func(dst, x []T, step float64)) *registry.Lanes[T] {
	gains, shares, sign, sum := p.gains, p.rates, -1.0, kernels.SumModulus(p.rates)
	if gains == nil {
		gains = slices.Repeat([]float64{1}, p.n)
		shares = gains
	}
	if p.shape == Simplex {
		sign = 1
	}
	return &registry.Lanes[T]{Prox: func(dst, x []T, at registry.Points, steps []float64, scale float64) {
		slack := 1.0
		if support == 0 {
			steps, scale, slack = unitStep, 1, 1+p.epsilon
		}
		loops.CutWeighted(dst, x, steps, gains, shares, p.rates, entry.Batch(p.n, at), scale, radius, sign, support, slack, sum, p.leastRate,
			func(k int, z []T) { prox(z, z, entry.StepOf(steps, scale, k)) })
	}}
}

var unitStep = []float64{1}

// withSetLanes returns the rule of the set with kernels for batches, if they apply.
func (p *Pair[T]) withSetLanes(radius float64, r registry.Rule[T]) registry.Rule[T] {
	switch {
	case !p.fitsLanes(radius):
		return r
	case kernels.IsComplex[T]():
		return entry.WithLanesOfModuli(p.n, r, p.ofModuli().Set(radius))
	case p.rates != nil:
		r.Lanes = p.weightedLanes(radius, 0, r.Prox)
		return r
	}
	prox, value := r.Prox, r.Value
	margin := radius*vec.SumError[T](p.n) - float64(p.n)*vec.Floor[T](-math.SmallestNonzeroFloat64) // as in contains
	lo, hi, floor := 0.0, min(radius+margin, math.MaxFloat64), math.Inf(-1)
	if p.shape == Simplex {
		lo, floor = radius-margin, 0
	}
	r.Lanes = &registry.Lanes[T]{
		Prox: func(dst, x []T, at registry.Points, _ []float64, _ float64) {
			if redo := func(_ int, z []T) { prox(z, z, 1) }; p.shape == Simplex {
				loops.ProjectSimplices(dst, x, entry.Batch(p.n, at), radius, redo)
			} else {
				loops.ProjectL1Balls(dst, x, entry.Batch(p.n, at), radius, 1+p.epsilon, redo)
			}
		},
		Value: func(x []T, at registry.Points) (sum float64) {
			outside := loops.OutsideLevels(x, entry.Batch(p.n, at), lo, hi, floor, func(_ int, z []T) { sum = entry.AddValue(sum, value, z) })
			return sum + entry.Indicate(outside == 0)
		},
	}
	return r
}

// withSupportLanes is the same for the support function.
func (p *Pair[T]) withSupportLanes(radius float64, r registry.Rule[T]) registry.Rule[T] {
	switch {
	case !p.fitsLanes(radius):
		return r
	case kernels.IsComplex[T]():
		return entry.WithLanesOfModuli(p.n, r, p.ofModuli().Support(radius))
	case p.rates != nil:
		r.Lanes = p.weightedLanes(radius, 1, r.Prox)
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
