package tv

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/isotonic"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// The kernels take quadratic time. Past these lengths a scan of each point is faster.
// The conjugate of Monotone has a slower scan, which takes over later.
var (
	longestMonotone      = entry.Longest{Portable: 8, NEON: 40, AVX2: 72, AVX512: 120}
	longestMonotoneDual  = entry.Longest{Portable: 6, NEON: 64, AVX2: 128, AVX512: 256}
	longestVariation     = entry.Longest{Portable: 3, NEON: 16, AVX2: 40, AVX512: 76}
	longestVariationDual = entry.Longest{Portable: 2, NEON: 16, AVX2: 32, AVX512: 64}
)

// lanes is a Functional on batches of points of n elements.
type lanes[T kernels.Scalar] struct {
	n        int
	monotone bool
	shares   []float64
	// At step 1, the dual variable uₖ is from lower[k] to upper[k].
	lower, upper []float64
}

// WithLanes returns r, the rule of f on n elements, with kernels for batches if they apply.
func (f *Functional[T]) WithLanes(n int, r registry.Rule[T]) registry.Rule[T] {
	primal, dual := longestVariation.Allows(n), longestVariationDual.Allows(n)
	if f.Monotone {
		primal, dual = longestMonotone.Allows(n), longestMonotoneDual.Allows(n)
	}
	if !primal && !dual || f.Range.Weights != nil || !isotonic.Moderate(f.Weights) {
		return r
	}
	l := &lanes[T]{n, f.Monotone, isotonic.Shares(n), make([]float64, n), make([]float64, n)}
	for k := range n - 1 {
		if w := vec.At(f.Weights, k); f.Monotone {
			l.upper[k] = math.Inf(1)
		} else {
			l.lower[k], l.upper[k] = -w, w
		}
	}
	prox, value, conjugate := r.Prox, r.Value, r.Conjugate
	if primal {
		r.Lanes = &registry.Lanes[T]{
			Prox: func(dst, x []T, at registry.Points, steps []float64, scale float64) {
				l.fit(dst, x, at, steps, scale, 0, prox)
			},
			Value: func(x []T, at registry.Points) float64 { return l.value(x, at, value) },
		}
	}
	if dual {
		r.Conjugate = func(scale float64) (registry.Rule[T], error) {
			set, err := conjugate(scale)
			set.Lanes = l.conjugate(scale, set.Prox, set.Value)
			return set, err
		}
	}
	return r
}

// fit is the prox, or with a conjugate of 1 what that leaves. prox does the hard points.
func (l *lanes[T]) fit(dst, x []T, at registry.Points, steps []float64, scale, conjugate float64, prox func(dst, x []T, step float64)) {
	redo := func(k int, z []T) { prox(z, z, entry.StepOf(steps, scale, k)) }
	if l.monotone {
		loops.FitRising(dst, x, l.shares, entry.Batch(l.n, at), conjugate, redo)
	} else {
		loops.FitVariation(dst, x, steps, l.shares, l.upper, entry.Batch(l.n, at), scale, conjugate, redo)
	}
}

func (l *lanes[T]) value(x []T, at registry.Points, value func(x []T) float64) (hard float64) {
	if l.monotone {
		loops.SumVariations(x, l.lower, entry.Batch(l.n, at), 0, func(_ int, z []T) { hard = entry.AddValue(hard, value, z) })
		return hard
	}
	sum := loops.SumVariations(x, l.upper, entry.Batch(l.n, at), math.Inf(-1), func(_ int, z []T) { hard += value(z) })
	return sum + hard
}

func (l *lanes[T]) conjugate(scale float64, prox func(dst, x []T, step float64), value func(x []T) float64) *registry.Lanes[T] {
	return &registry.Lanes[T]{
		Prox: func(dst, p []T, at registry.Points, _ []float64, _ float64) {
			l.fit(dst, p, at, isotonic.UnitStep, scale, 1, prox)
		},
		Value: func(p []T, at registry.Points) (sum float64) {
			loops.CheckPartialSums(p, l.lower, l.upper, entry.Batch(l.n, at), scale, isotonic.SureSlack[T](l.n),
				func(_ int, z []T) { sum = entry.AddValue(sum, value, z) })
			return sum
		},
	}
}
