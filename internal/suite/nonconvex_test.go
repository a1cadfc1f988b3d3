package suite

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
)

// leastTwin is the twin of prox.Min.
func leastTwin(terms ...twin) twin {
	var fs []prox.Functional
	for _, g := range terms {
		fs = append(fs, g.f)
	}
	value := func(x []complex128, m []float64) float64 {
		least := math.Inf(1)
		for _, g := range terms {
			least = min(least, g.value(x, m))
		}
		return least
	}
	return twin{f: prox.Min(fs...), value: value, prox: func(x []complex128, m []float64, step float64) (best []complex128) {
		least := math.Inf(1)
		for _, g := range terms {
			z := g.prox(x, m, step)
			if d := combine(1, z, -1, x); value(z, m)+dot(d, d, m)/(2*step) < least {
				best, least = z, value(z, m)+dot(d, d, m)/(2*step)
			}
		}
		return best
	}}
}

// onOrthant is the twin of f = Σ phi(xᵢ) on x ≥ 0, by a global search.
func onOrthant(f prox.Functional, phi func(x float64) float64) twin {
	return elementTwin(f, func(_ int, x complex128) float64 { return phi(real(x)) + indicate(real(x) >= 0) },
		func(_ int, x complex128, t float64) complex128 {
			return complex(search(func(z float64) float64 { return t*phi(z) + (z-real(x))*(z-real(x))/2 }, 0, 1+cmplx.Abs(x)), 0)
		})
}

func init() {
	nonconvex := func(name string, e entry, draw func(r *rand.Rand, n int) twin) {
		e.name, e.draw, e.nonconvex, e.geometry = "calculus/"+name, draw, true, weighted
		add(e)
	}
	nonconvex("least of three", entry{}, func(r *rand.Rand, n int) twin { return leastTwin(drawL1(r, n), drawHuber(r, n), drawL0(r, n)) })
	nonconvex("union", entry{realOnly: true, indicator: true}, func(r *rand.Rand, n int) twin { return leastTwin(drawOrthant(r, n), drawBox(1, 1)(r, n)) })
	nonconvex("least of a set and a norm", entry{realOnly: true}, func(r *rand.Rand, n int) twin { return leastTwin(drawOrthant(r, n), drawL2(r, n)) })
	nonconvex("MCP and orthant", entry{realOnly: true, separable: true}, func(*rand.Rand, int) twin {
		return onOrthant(prox.Sum(penalty.MCP{Lambda: 0.75, Gamma: 2}, orthant), func(x float64) float64 { return mcp(x, 0.75, 2) })
	})
	nonconvex("SCAD, elastic net and orthant", entry{realOnly: true, separable: true}, func(*rand.Rand, int) twin {
		f := prox.Sum(orthant, penalty.SCAD{Lambda: 0.5, Gamma: 3}, prox.Scale(0.25, penalty.L1{}), penalty.SquaredL2{})
		return metricTwin(f, func(m []float64) twin {
			return elementTwin(nil, func(i int, x complex128) float64 {
				return scad(real(x), 0.5, 3) + real(x)/4 + m[i]*real(x)*real(x)/2 + indicate(real(x) >= 0)
			}, func(i int, x complex128, t float64) complex128 {
				return onOrthant(nil, func(z float64) float64 { return scad(z, 0.5, 3) + z/4 + m[i]*z*z/2 }).prox([]complex128{x}, []float64{1}, t)[0]
			})
		})
	})
	nonconvex("L0 and L1", entry{separable: true}, func(*rand.Rand, int) twin {
		return radialTwin(prox.Sum(penalty.L0{}, prox.Scale(0.5, penalty.L1{})), func(_ int, x float64) float64 { return math.Ceil(min(x, 1)) + x/2 })
	})
}
