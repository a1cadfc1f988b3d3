package suite

import (
	"cmp"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

// each returns f(i) for every element of x.
func each[E any](x []complex128, f func(i int) E) []E {
	values := make([]E, len(x))
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func addUp(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum
}

// crossing returns where a function that never increases falls to the target.
func crossing(f func(float64) float64, target, lo, hi float64) float64 {
	for range 70 {
		if middle := (lo + hi) / 2; f(middle) > target {
			lo = middle
		} else {
			hi = middle
		}
	}
	return hi
}

func withModulus(x complex128, modulus float64) complex128 {
	return cmplx.Rect(modulus, cmplx.Phase(x))
}

func shrunk(x complex128, t float64) complex128 { return withModulus(x, max(cmplx.Abs(x)-t, 0)) }

// rising is isotonic regression by the formula zᵢ = max over j ≤ i of min over k ≥ i
// of the mean from j to k.
func rising(y, m []float64) []float64 {
	z, means := slices.Repeat([]float64{math.Inf(-1)}, len(y)), make([]float64, len(y))
	for j := range y {
		var sum, mass float64
		for k := j; k < len(y); k++ {
			sum, mass = sum+m[k]*y[k], mass+m[k]
			means[k] = sum / mass
		}
		for i, least := len(y)-1, math.Inf(1); i >= j; i-- {
			least = min(least, means[i])
			z[i] = max(z[i], least)
		}
	}
	return z
}

// byRank returns the indices in ascending order of the keys.
func byRank(keys []float64) []int {
	indices := make([]int, len(keys))
	for i := range indices {
		indices[i] = i
	}
	slices.SortStableFunc(indices, func(i, j int) int { return cmp.Compare(keys[i], keys[j]) })
	return indices
}

// rankedFit takes weight(k) from the k-th smallest key, and restores the order.
func rankedFit(keys, m []float64, weight func(k int) float64) []float64 {
	indices, y, z := byRank(keys), make([]float64, len(keys)), make([]float64, len(keys))
	for k, i := range indices {
		y[k] = keys[i] - weight(k)
	}
	for k, v := range rising(y, m) {
		z[indices[k]] = v
	}
	return z
}

func moduliOf(x []complex128) []float64 {
	return each(x, func(i int) float64 { return cmplx.Abs(x[i]) })
}

func realsOf(x []complex128) []float64 { return each(x, func(i int) float64 { return real(x[i]) }) }

func drawSLOPE(r *rand.Rand, n int) twin {
	w := uniform(r, n, -0.2, 1.5)
	for i := range w {
		w[i] = max(math.Round(64*w[i])/64, 0)
	}
	slices.Sort(w)
	descending := slices.Clone(w)
	slices.Reverse(descending)
	return twin{
		f: penalty.SLOPE{Weights: descending},
		value: func(x []complex128, _ []float64) float64 {
			sorted := slices.Sorted(slices.Values(moduliOf(x)))
			return addUp(each(x, func(k int) float64 { return w[k] * sorted[k] }))
		},
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			z := rankedFit(moduliOf(x), m, func(k int) float64 { return step * w[k] })
			return each(x, func(i int) complex128 { return withModulus(x[i], max(z[i], 0)) })
		},
	}
}

func drawClustered(r *rand.Rand, n int) twin {
	f := penalty.Clustered{L1: between(r, 0.1, 0.6), Fusion: between(r, 0.1, 1) / float64(n+1)}
	return twin{
		f: f,
		value: func(x []complex128, _ []float64) float64 {
			return addUp(each(x, func(i int) float64 {
				return f.L1*cmplx.Abs(x[i]) + f.Fusion*addUp(each(x[:i], func(j int) float64 { return math.Abs(real(x[i] - x[j])) }))
			}))
		},
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			z := rankedFit(realsOf(x), m, func(k int) float64 { return step * f.Fusion * float64(2*k+1-n) })
			return each(x, func(i int) complex128 { return shrunk(complex(z[i], 0), step*f.L1) })
		},
	}
}

// variationTwin is the twin of l1·Σ|xᵢ| + Σ w(i)·|xᵢ₊₁ − xᵢ|, by dynamic programming with
// every root found by bisection.
func variationTwin(f prox.Functional, l1 float64, w func(i int) float64) twin {
	return twin{
		f: f,
		value: func(x []complex128, _ []float64) float64 {
			return l1*addUp(moduliOf(x)) + addUp(each(x[min(1, len(x)):], func(i int) float64 { return w(i) * cmplx.Abs(x[i+1]-x[i]) }))
		},
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			z := make([]complex128, len(x))
			for k := len(x) - 1; k >= 0; k-- {
				// This is minus the derivative, at v, of the least cost up to element k.
				z[k] = complex(crossing(func(v float64) (pull float64) {
					for i := range k + 1 {
						pull += m[i]*(real(x[i])-v) - math.Copysign(step*l1, v)
						if i < k {
							pull = min(max(pull, -step*w(i)), step*w(i))
						} else if k+1 < len(x) {
							pull -= math.Copysign(step*w(i), v-real(z[k+1]))
						}
					}
					return pull
				}, 0, -64, 64), 0)
			}
			return z
		},
	}
}

func drawEdges(r *rand.Rand, n int) []float64 {
	w := uniform(r, max(n-1, 0), -0.3, 2)
	for i := range w {
		w[i] = max(w[i], 0)
	}
	return w
}

func drawTotalVariation(r *rand.Rand, n int) twin {
	w := drawEdges(r, n)
	return variationTwin(penalty.TotalVariation{Weights: w}, 0, func(i int) float64 { return w[i] })
}

func drawPlainVariation(*rand.Rand, int) twin {
	return variationTwin(penalty.TotalVariation{}, 0, func(int) float64 { return 1 })
}

func drawFused(r *rand.Rand, n int) twin {
	f := penalty.Fused{L1: between(r, 0.1, 1), Fusion: between(r, 0.1, 1), Weights: drawEdges(r, n)}
	return variationTwin(f, f.L1, func(i int) float64 { return f.Fusion * f.Weights[i] })
}

func drawTopK(r *rand.Rand, n int) twin {
	k := r.IntN(n + 2)
	return twin{
		f: penalty.TopK{K: k},
		value: func(x []complex128, _ []float64) float64 {
			return indicate(len(slices.DeleteFunc(slices.Clone(x), func(v complex128) bool { return v == 0 })) <= k)
		},
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			z := slices.Clone(x)
			for _, i := range byRank(each(x, func(i int) float64 { return dot(x[i:i+1], x[i:i+1], m[i:]) }))[:max(n-k, 0)] {
				z[i] = 0
			}
			return z
		},
	}
}

func drawLInf(*rand.Rand, int) twin {
	return twin{
		f:     penalty.LInf{},
		value: func(x []complex128, _ []float64) float64 { return largest(x) },
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			level := crossing(func(level float64) float64 {
				return addUp(each(x, func(i int) float64 { return m[i] * max(cmplx.Abs(x[i])-level, 0) }))
			}, step, 0, 64)
			return each(x, func(i int) complex128 { return withModulus(x[i], min(cmplx.Abs(x[i]), level)) })
		},
	}
}

// cutAt returns the point cut(τ) whose moduli add up to the total, for τ ≥ least.
func cutAt(cut func(level float64) []complex128, total, least float64) []complex128 {
	return cut(crossing(func(level float64) float64 { return addUp(moduliOf(cut(level))) }, total, least, 1000))
}

func drawL1Ball(r *rand.Rand, n int) twin {
	radius := between(r, 0.2, float64(n+1))
	return twin{
		f:     prox.Indicator(set.L1Ball{Radius: radius}),
		value: func(x []complex128, _ []float64) float64 { return indicate(addUp(moduliOf(x)) <= radius) },
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			return cutAt(func(level float64) []complex128 {
				return each(x, func(i int) complex128 { return shrunk(x[i], level/m[i]) })
			}, radius, 0)
		},
	}
}

func drawSimplex(r *rand.Rand, _ int) twin {
	sum := between(r, 0.5, 4)
	return twin{
		f: prox.Indicator(set.Simplex{Sum: sum}),
		value: func(x []complex128, _ []float64) float64 {
			return indicate(slices.Min(realsOf(x)) >= 0 && math.Abs(addUp(realsOf(x))-sum) <= 1e-5*sum)
		},
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			return cutAt(func(level float64) []complex128 {
				return each(x, func(i int) complex128 { return complex(max(real(x[i])-level/m[i], 0), 0) })
			}, sum, -1000)
		},
	}
}

func drawMonotone(*rand.Rand, int) twin {
	return twin{
		f:     prox.Indicator(set.Monotone{}),
		value: func(x []complex128, _ []float64) float64 { return indicate(slices.IsSorted(realsOf(x))) },
		prox: func(x []complex128, m []float64, _ float64) []complex128 {
			z := rising(realsOf(x), m)
			return each(x, func(i int) complex128 { return complex(z[i], 0) })
		},
	}
}

func init() {
	signals := []int{0, 1, 2, 3, 9, 37, 300}
	add(
		entry{name: "penalty.SLOPE", formula: "Σ wₖ·(k-th largest modulus), weights non-increasing", cost: "O(n), a radix sort", draw: drawSLOPE},
		entry{
			name: "penalty.Clustered", formula: "L1·Σ|xᵢ| + Fusion·Σ_{i<j}|xᵢ − xⱼ|", cost: "O(n), a radix sort",
			realOnly: true, draw: drawClustered,
		},
		entry{
			name: "penalty.TotalVariation", formula: "Σ wᵢ|xᵢ₊₁ − xᵢ|", cost: "O(n)",
			geometry: weighted, realOnly: true, lengths: signals, draw: drawTotalVariation,
		},
		entry{name: "penalty.TotalVariation/plain", geometry: weighted, realOnly: true, lengths: signals, draw: drawPlainVariation},
		entry{
			name: "penalty.Fused", formula: "L1·Σ|xᵢ| + Fusion·Σ wᵢ|xᵢ₊₁ − xᵢ|", cost: "O(n)",
			geometry: weighted, realOnly: true, lengths: signals, draw: drawFused,
		},
		entry{
			name: "penalty.TopK", formula: "0 with at most K nonzeros, else +Inf", cost: "O(n)",
			geometry: weighted, nonconvex: true, indicator: true, draw: drawTopK,
		},
		entry{name: "penalty.LInf", formula: "max |xᵢ|", cost: "O(n log n), usually O(n)", geometry: weighted, draw: drawLInf},
		entry{
			name: "set.L1Ball", formula: "Σ|xᵢ| ≤ Radius", cost: "O(n log n), usually O(n)",
			geometry: weighted, indicator: true, draw: drawL1Ball,
		},
		entry{
			name: "set.Simplex", formula: "x ≥ 0 and Σxᵢ = Sum", cost: "O(n log n), usually O(n)",
			geometry: weighted, realOnly: true, indicator: true, lengths: []int{1, 2, 3, 9, 37, 600}, draw: drawSimplex,
		},
		entry{name: "set.Monotone", formula: "x₀ ≤ x₁ ≤ …", cost: "O(n)", geometry: weighted, realOnly: true, indicator: true, draw: drawMonotone},
	)
}
