package suite

import (
	"math"
	"math/rand/v2"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

func drawL1(r *rand.Rand, n int) twin {
	w := someWeights(r, n)
	return convexRadialTwin(penalty.L1{Weights: w}, func(i int, x float64) (float64, float64) { return w[i] * x, w[i] })
}

func drawPlainL1(*rand.Rand, int) twin {
	return convexRadialTwin(penalty.L1{}, func(_ int, x float64) (float64, float64) { return x, 1 })
}

func drawLp(r *rand.Rand, _ int) twin {
	p := between(r, 0.05, 0.95)
	return radialTwin(penalty.Lp{P: p}, func(_ int, x float64) float64 { return math.Pow(x, p) })
}

func drawSquaredL2(*rand.Rand, int) twin {
	return twin{
		f:     penalty.SquaredL2{},
		value: func(x []complex128, m []float64) float64 { return dot(x, x, m) / 2 },
		prox:  func(x []complex128, _ []float64, step float64) []complex128 { return combine(1/(1+step), x, 0, x) },
	}
}

func drawOrthant(*rand.Rand, int) twin {
	return scalarTwin(prox.Indicator(set.Orthant{}), func(_ int, x float64) (float64, float64) { return inside(0, x, math.Inf(1), 0, 0) })
}

func init() {
	add(
		entry{name: "penalty.L1", formula: "Σ wᵢ|xᵢ|", cost: "O(n)", geometry: weighted, separable: true, draw: drawL1},
		entry{name: "penalty.L1/plain", geometry: weighted, separable: true, draw: drawPlainL1},
		entry{
			name: "penalty.Lp", formula: "Σ |xᵢ|^P, for P > 0. It is convex for P ≥ 1", cost: "O(n)",
			geometry: weighted, separable: true, nonconvex: true, draw: drawLp,
		},
		entry{name: "penalty.Lp/one", geometry: weighted, separable: true, draw: func(*rand.Rand, int) twin {
			return convexRadialTwin(penalty.Lp{P: 1}, func(_ int, x float64) (float64, float64) { return x, 1 })
		}},
		entry{name: "penalty.SquaredL2", formula: "½‖x‖²", cost: "O(n)", geometry: anyGeometry, separable: true, draw: drawSquaredL2},
		entry{
			name: "set.Orthant", formula: "x ≥ 0", cost: "O(n)",
			geometry: weighted, separable: true, realOnly: true, indicator: true, draw: drawOrthant,
		},
	)
}
