package suite

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

func drawL0(*rand.Rand, int) twin {
	return radialTwin(penalty.L0{}, func(_ int, x float64) float64 { return math.Ceil(min(x, 1)) })
}

func drawElasticNet(a, b float64) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, _ int) twin {
		f := penalty.ElasticNet{L1: a * between(r, 0.1, 1), L2: b * between(r, 0.1, 1)}
		return convexRadialTwin(f, func(_ int, x float64) (float64, float64) { return f.L1*x + f.L2*x*x/2, f.L1 + f.L2*x })
	}
}

func drawHuber(r *rand.Rand, _ int) twin {
	delta := between(r, 0.2, 2)
	return convexRadialTwin(penalty.Huber{Delta: delta}, func(_ int, x float64) (float64, float64) { return huber(x, delta), min(x, delta) })
}

func drawHinge(*rand.Rand, int) twin {
	return scalarTwin(penalty.Hinge{}, func(_ int, x float64) (float64, float64) { return max(1-x, 0), (math.Copysign(1, x-1) - 1) / 2 })
}

func drawLogBarrier(*rand.Rand, int) twin {
	return scalarTwin(penalty.LogBarrier{}, func(_ int, x float64) (float64, float64) { return inside(0, x, math.Inf(1), -math.Log(x), -1/x) })
}

func drawPoisson(r *rand.Rand, n int) twin {
	counts := make([]float64, n)
	for i := range counts {
		counts[i] = float64(r.IntN(4))
	}
	return scalarTwin(penalty.Poisson{Counts: counts}, func(i int, x float64) (float64, float64) {
		if counts[i] == 0 {
			return inside(0, x, math.Inf(1), x, 1)
		}
		return inside(0, x, math.Inf(1), x-counts[i]*math.Log(x), 1-counts[i]/x)
	})
}

func drawMCP(r *rand.Rand, _ int) twin {
	lambda, gamma := between(r, 0.3, 1.5), between(r, 0.5, 4)
	return radialTwin(penalty.MCP{Lambda: lambda, Gamma: gamma}, func(_ int, x float64) float64 { return mcp(x, lambda, gamma) })
}

func mcp(x, lambda, gamma float64) float64 {
	if x <= gamma*lambda {
		return lambda*x - x*x/(2*gamma)
	}
	return gamma * lambda * lambda / 2
}

func drawSCAD(r *rand.Rand, _ int) twin {
	lambda, gamma := between(r, 0.3, 1.5), between(r, 1.2, 4)
	return radialTwin(penalty.SCAD{Lambda: lambda, Gamma: gamma}, func(_ int, x float64) float64 { return scad(x, lambda, gamma) })
}

func scad(x, lambda, gamma float64) float64 {
	switch {
	case x <= lambda:
		return lambda * x
	case x <= gamma*lambda:
		return (2*gamma*lambda*x - x*x - lambda*lambda) / (2 * (gamma - 1))
	}
	return lambda * lambda * (gamma + 1) / 2
}

func drawLogSum(r *rand.Rand, _ int) twin {
	eps := between(r, 0.05, 2)
	return radialTwin(penalty.LogSum{Eps: eps}, func(_ int, x float64) float64 { return math.Log1p(x / eps) })
}

func drawLinear(r *rand.Rand, n int) twin {
	c := uniform(r, n, -2, 2)
	return twin{
		f:     penalty.Linear{C: c},
		value: func(x []complex128, m []float64) float64 { return dot(join(c, nil), x, m) },
		prox: func(x []complex128, _ []float64, step float64) []complex128 {
			return combine(1, x, -step, join(c, nil))
		},
	}
}

// drawBox draws bounds of the given lengths, where −1 stands for n.
func drawBox(lowers, uppers int) func(*rand.Rand, int) twin {
	bounds := func(r *rand.Rand, length, n int, sign float64) (values []float64, at func(i int) float64) {
		if length == 0 {
			return nil, func(int) float64 { return math.Inf(int(sign)) }
		}
		if length < 0 {
			length = n
		}
		values = uniform(r, length, 0.2*sign+0.5, 2*sign+0.5)
		for i := 1; i < length; i += 3 {
			values[i] = math.Inf(int(sign))
		}
		return values, func(i int) float64 { return values[i%length] }
	}
	return func(r *rand.Rand, n int) twin {
		lower, lo := bounds(r, lowers, n, -1)
		upper, hi := bounds(r, uppers, n, 1)
		return scalarTwin(prox.Indicator(set.Box{Lower: lower, Upper: upper}),
			func(i int, x float64) (float64, float64) { return inside(lo(i), x, hi(i), 0, 0) })
	}
}

func drawLInfBall(r *rand.Rand, _ int) twin {
	radius := between(r, 0.3, 3)
	return elementTwin(prox.Indicator(set.LInfBall{Radius: radius}),
		func(_ int, x complex128) float64 { return indicate(cmplx.Abs(x) <= radius) },
		func(_ int, x complex128, _ float64) complex128 {
			return cmplx.Rect(min(cmplx.Abs(x), radius), cmplx.Phase(x))
		})
}

func addSeparable(e entry, name, formula string, draw func(*rand.Rand, int) twin) {
	e.name, e.formula, e.cost, e.draw, e.separable, e.geometry = name, formula, "O(n)", draw, true, max(e.geometry, weighted)
	add(e)
}

func init() {
	realOnly, nonconvex, box := entry{realOnly: true}, entry{nonconvex: true}, entry{realOnly: true, indicator: true}
	addSeparable(entry{}, "penalty.ElasticNet", "Σ wᵢ·(L1·|xᵢ| + (L2/2)·|xᵢ|²)", drawElasticNet(1, 1))
	addSeparable(entry{}, "penalty.ElasticNet/lasso", "", drawElasticNet(1, 0))
	addSeparable(entry{}, "penalty.ElasticNet/ridge", "", drawElasticNet(0, 1))
	addSeparable(entry{}, "penalty.Huber", "Σ of r²/2 for r = |xᵢ| ≤ δ, else δ(r − δ/2)", drawHuber)
	addSeparable(realOnly, "penalty.Hinge", "Σ max(1 − xᵢ, 0)", drawHinge)
	addSeparable(realOnly, "penalty.LogBarrier", "−Σ ln xᵢ", drawLogBarrier)
	addSeparable(realOnly, "penalty.Poisson", "Σ xᵢ − cᵢ·ln xᵢ on x ≥ 0", drawPoisson)
	addSeparable(entry{realOnly: true, geometry: anyGeometry}, "penalty.Linear", "⟨C, x⟩", drawLinear)
	addSeparable(nonconvex, "penalty.L0", "the number of nonzeros", drawL0)
	addSeparable(nonconvex, "penalty.MCP", "Σ of λr − r²/(2γ) for r = |xᵢ| ≤ γλ, else γλ²/2, with λ = wᵢ·Lambda", drawMCP)
	addSeparable(nonconvex, "penalty.SCAD", "Σ of λr for r = |xᵢ| ≤ λ; (2γλr − r² − λ²)/(2(γ−1)) for r ≤ γλ; else λ²(γ+1)/2, with λ = wᵢ·Lambda", drawSCAD)
	addSeparable(nonconvex, "penalty.LogSum", "Σ ln(1 + |xᵢ|/Eps)", drawLogSum)
	addSeparable(box, "set.Box", "Lower ≤ x ≤ Upper", drawBox(-1, -1))
	addSeparable(box, "set.Box/uniform", "", drawBox(1, 1))
	addSeparable(box, "set.Box/mixed", "", drawBox(1, -1))
	addSeparable(box, "set.Box/one-sided", "", drawBox(-1, 0))
	addSeparable(entry{indicator: true}, "set.LInfBall", "max |xᵢ| ≤ Radius", drawLInfBall)
}
