package suite

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/proxkernel/prox/penalty"
)

func drawLogistic(*rand.Rand, int) twin {
	return scalarTwin(penalty.Logistic{}, func(_ int, x float64) (float64, float64) { return math.Log1p(math.Exp(-x)), -1 / (1 + math.Exp(x)) })
}

func drawSquaredHinge(*rand.Rand, int) twin {
	return scalarTwin(penalty.SquaredHinge{}, func(_ int, x float64) (float64, float64) { return max(1-x, 0) * max(1-x, 0), -2 * max(1-x, 0) })
}

func drawEntropy(*rand.Rand, int) twin {
	return scalarTwin(penalty.Entropy{}, func(_ int, x float64) (float64, float64) {
		return inside(0, x, math.Inf(1), x*math.Log(max(x, 1e-300)), 1+math.Log(x))
	})
}

func drawQuantile(r *rand.Rand, _ int) twin {
	tau := r.Float64()
	return scalarTwin(penalty.Quantile{Tau: tau}, func(_ int, x float64) (float64, float64) {
		return max(tau*x, (tau-1)*x), tau + (math.Copysign(1, x)-1)/2
	})
}

func drawCappedL1(r *rand.Rand, _ int) twin {
	ceiling := between(r, 0.2, 3)
	return radialTwin(penalty.CappedL1{Cap: ceiling}, func(_ int, x float64) float64 { return min(x, ceiling) })
}

func drawConvexLp(lo, hi float64) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, _ int) twin {
		p := between(r, lo, hi)
		return convexRadialTwin(penalty.Lp{P: p}, func(_ int, x float64) (float64, float64) { return math.Pow(x, p), p * math.Pow(x, p-1) })
	}
}

// someWeights returns n weights, of which a few are 0.
func someWeights(r *rand.Rand, n int) []float64 {
	w := uniform(r, n, -0.3, 2)
	for i := range w {
		w[i] = max(w[i], 0)
	}
	return w
}

func drawWeightedElasticNet(r *rand.Rand, n int) twin {
	f := penalty.ElasticNet{L1: between(r, 0.1, 1), L2: between(r, 0.1, 1), Weights: someWeights(r, n)}
	w := f.Weights
	return convexRadialTwin(f, func(i int, x float64) (float64, float64) { return w[i] * (f.L1*x + f.L2*x*x/2), w[i] * (f.L1 + f.L2*x) })
}

func drawWeightedMCP(r *rand.Rand, n int) twin {
	f := penalty.MCP{Lambda: between(r, 0.3, 1.5), Gamma: between(r, 0.5, 4), Weights: someWeights(r, n)}
	return radialTwin(f, func(i int, x float64) float64 { return mcp(x, f.Lambda*f.Weights[i], f.Gamma) })
}

func drawWeightedSCAD(r *rand.Rand, n int) twin {
	f := penalty.SCAD{Lambda: between(r, 0.3, 1.5), Gamma: between(r, 1.2, 4), Weights: someWeights(r, n)}
	return radialTwin(f, func(i int, x float64) float64 { return scad(x, f.Lambda*f.Weights[i], f.Gamma) })
}

func drawLevels(count int) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, _ int) twin {
		values := shifts(r, count)
		nearest := func(x complex128) float64 {
			return slices.MinFunc(values, func(a, b float64) int { return int(math.Copysign(1, math.Abs(a-real(x))-math.Abs(b-real(x)))) })
		}
		// A translation takes a member off its level by a rounding.
		return elementTwin(penalty.Levels{Values: values},
			func(_ int, x complex128) float64 { return indicate(math.Abs(nearest(x)-real(x)) < 1e-6) },
			func(_ int, x complex128, _ float64) complex128 { return complex(nearest(x), 0) })
	}
}

func init() {
	realOnly, nonconvex, levels := entry{realOnly: true}, entry{nonconvex: true}, entry{realOnly: true, nonconvex: true, indicator: true}
	addSeparable(realOnly, "penalty.Logistic", "Σ ln(1 + e^−xᵢ)", drawLogistic)
	addSeparable(realOnly, "penalty.SquaredHinge", "Σ max(1 − xᵢ, 0)²", drawSquaredHinge)
	addSeparable(realOnly, "penalty.Entropy", "Σ xᵢ·ln xᵢ on x ≥ 0", drawEntropy)
	addSeparable(realOnly, "penalty.Quantile", "Σ max(τxᵢ, (τ − 1)xᵢ)", drawQuantile)
	addSeparable(nonconvex, "penalty.CappedL1", "Σ min(|xᵢ|, Cap)", drawCappedL1)
	addSeparable(entry{}, "penalty.Lp/below two", "", drawConvexLp(1.01, 2))
	addSeparable(entry{}, "penalty.Lp/two", "", drawConvexLp(2, 2))
	addSeparable(entry{}, "penalty.Lp/above two", "", drawConvexLp(2, 4))
	addSeparable(entry{}, "penalty.ElasticNet/weights", "", drawWeightedElasticNet)
	addSeparable(nonconvex, "penalty.MCP/weights", "", drawWeightedMCP)
	addSeparable(nonconvex, "penalty.SCAD/weights", "", drawWeightedSCAD)
	addSeparable(levels, "penalty.Levels", "0 if each xᵢ is one of the values, else +Inf", drawLevels(3))
	levels.lengths = []int{1, 37}
	addSeparable(levels, "penalty.Levels/several", "", drawLevels(11))
	addSeparable(levels, "penalty.Levels/many", "", drawLevels(150))
}
