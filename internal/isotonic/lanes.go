package isotonic

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// The kernels take quadratic time, which a radix sort of each point soon beats.
var longestRanked = entry.Longest{Portable: 6, NEON: 64, AVX2: 112, AVX512: 192}

// Shares returns 1/(i + 1) for each i below n, which the kernels take means with.
func Shares(n int) []float64 {
	shares := make([]float64, n)
	for i := range shares {
		shares[i] = 1 / float64(i+1)
	}
	return shares
}

// Moderate reports whether the kernels can multiply these weights by a step without
// overflow or underflow.
func Moderate(weights []float64) bool {
	return !slices.ContainsFunc(weights, func(w float64) bool { return w != 0 && (w < 0x1p-300 || w > 0x1p300) })
}

// SureSlack is a relative error in partial sums of n elements that a rule's own test of
// membership surely allows. That test adds the errors of two sums, and rounds differently.
func SureSlack[T kernels.Scalar](n int) float64 { return vec.SumError[T](n) / 4 }

// UnitStep is the steps of a kernel whose strength is the same for all points.
var UnitStep = []float64{1}

// ranking is a [Ranked] penalty as the kernels take it. They sort the negated elements,
// or with a sign of −1 the negated moduli.
type ranking struct {
	sign    float64
	weights []float64
	// The value is Σ ofKeys[k]·|key k| + ofGaps[k]·(key k + 1 − key k).
	ofKeys, ofGaps []float64
	// The partial sums of the keys in the conjugate's domain are from lower to upper.
	lower, upper []float64
	// atJumps is the dual variable at a jump, apart from any weights of moduli.
	atJumps []float64
}

func newRanking(sign float64, weights []float64) ranking {
	n := len(weights)
	g := ranking{sign: sign, weights: weights, lower: make([]float64, n), upper: slices.Repeat([]float64{math.Inf(1)}, n)}
	sum, lost := 0.0, 0.0
	for k, w := range weights {
		next := sum + w
		sum, lost = next, lost+(w-(next-sum))
		g.lower[k] = 0 - (sum + lost)
	}
	return g
}

// WithModuliLanes returns the rule of SLOPE on real elements with kernels for batches, if they apply.
func WithModuliLanes[T kernels.Scalar](weights []float64, r registry.Rule[T]) registry.Rule[T] {
	if !longestRanked.Allows(len(weights)) || !Moderate(weights) {
		return r
	}
	g, zeros := newRanking(-1, weights), make([]float64, len(weights))
	g.ofKeys, g.ofGaps, g.atJumps = weights, zeros, zeros
	return withLanes(&g, r)
}

// WithPairLanes is the same for Σ_{i<j}|xᵢ − xⱼ| on n elements.
func WithPairLanes[T kernels.Scalar](n int, r registry.Rule[T]) registry.Rule[T] {
	if !longestRanked.Allows(n) {
		return r
	}
	weights := make([]float64, n)
	for k := range weights {
		weights[k] = float64(n - 1 - 2*k)
	}
	g := newRanking(1, weights)
	g.ofKeys, g.ofGaps, g.atJumps, g.upper[n-1] = make([]float64, n), entry.Map(g.lower, math.Abs), g.lower, 0
	return withLanes(&g, r)
}

func withLanes[T kernels.Scalar](g *ranking, r registry.Rule[T]) registry.Rule[T] {
	n, prox, value, conjugate := len(g.weights), r.Prox, r.Value, r.Conjugate
	shares := Shares(n)
	r.Lanes = &registry.Lanes[T]{
		Prox: func(dst, x []T, at registry.Points, steps []float64, scale float64) {
			loops.FitRanked(dst, x, steps, shares, g.weights, g.atJumps, entry.Batch(n, at), scale, g.sign, 0,
				func(k int, z []T) { prox(z, z, entry.StepOf(steps, scale, k)) })
		},
		Value: func(x []T, at registry.Points) (hard float64) {
			sum := loops.SumRanked(x, g.ofKeys, g.ofGaps, entry.Batch(n, at), g.sign, func(_ int, z []T) { hard += value(z) })
			return sum + hard
		},
	}
	r.Conjugate = func(scale float64) (registry.Rule[T], error) {
		dual, err := conjugate(scale)
		project, indicate := dual.Prox, dual.Value
		dual.Lanes = &registry.Lanes[T]{
			Prox: func(dst, p []T, at registry.Points, _ []float64, _ float64) {
				loops.FitRanked(dst, p, UnitStep, shares, g.weights, g.atJumps, entry.Batch(n, at), scale, g.sign, 1,
					func(_ int, z []T) { project(z, z, 1) })
			},
			Value: func(p []T, at registry.Points) (sum float64) {
				loops.CheckRankedSums(p, g.lower, g.upper, entry.Batch(n, at), g.sign, scale, SureSlack[T](n),
					func(_ int, z []T) { sum = entry.AddValue(sum, indicate, z) })
				return sum
			},
		}
		return dual, err
	}
	return r
}
