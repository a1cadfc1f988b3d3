package suite

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

var orthant = prox.Indicator(set.Orthant{})

// shifts returns n numbers that float32 holds exactly.
func shifts(r *rand.Rand, n int) []float64 {
	b := uniform(r, n, -2, 2)
	for i := range b {
		b[i] = float64(float32(b[i]))
	}
	return b
}

func translate[T kernels.Scalar](f prox.Functional, b []float64) prox.Functional {
	return prox.Translate(f, fromComplex[T](join(b, nil)))
}

// translated returns wrap(f(x − b)) for each element type.
func translated(f prox.Functional, b []float64, wrap func(prox.Functional) prox.Functional) typed {
	if wrap == nil {
		wrap = func(f prox.Functional) prox.Functional { return f }
	}
	return typed{
		wrap(translate[float32](f, b)), wrap(translate[float64](f, b)), wrap(translate[complex64](f, b)),
		wrap(translate[complex128](f, b)), wrap(translate[named](f, b)),
	}
}

func translatedTwin(r *rand.Rand, n int, g twin) twin {
	b := shifts(r, n)
	return twin{
		f:     translated(g.f, b, nil),
		value: func(x []complex128, m []float64) float64 { return g.value(combine(1, x, -1, join(b, nil)), m) },
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			return combine(1, g.prox(combine(1, x, -1, join(b, nil)), m, step), 1, join(b, nil))
		},
	}
}

// metricTwin is a twin whose terms depend on the metric.
func metricTwin(f prox.Functional, in func(m []float64) twin) twin {
	return twin{
		f:     f,
		value: func(x []complex128, m []float64) float64 { return in(m).value(x, m) },
		prox:  func(x []complex128, m []float64, step float64) []complex128 { return in(m).prox(x, m, step) },
	}
}

func huber(r, delta float64) float64 {
	if r <= delta {
		return r * r / 2
	}
	return delta * (r - delta/2)
}

func init() {
	separable := func(name string, e entry, draw func(r *rand.Rand, n int) twin) {
		e.name, e.draw, e.separable, e.geometry = "calculus/"+name, draw, true, max(e.geometry, weighted)
		add(e)
	}
	separable("scale and constant", entry{}, func(r *rand.Rand, _ int) twin {
		c := between(r, 0.1, 2)
		g := convexRadialTwin(prox.Scale(c, prox.AddConst(prox.Scale(2, penalty.L1{}), 3)), func(_ int, x float64) (float64, float64) { return 2 * c * x, 2 * c })
		terms := g.value
		g.value = func(x []complex128, m []float64) float64 { return terms(x, m) + 3*c }
		return g
	})
	separable("empty sum", entry{geometry: anyGeometry}, func(*rand.Rand, int) twin {
		return convexRadialTwin(prox.Sum(), func(int, float64) (float64, float64) { return 0, 0 })
	})
	separable("scale 0 of a constrained sum", entry{realOnly: true, indicator: true}, func(r *rand.Rand, n int) twin {
		g := drawOrthant(r, n)
		g.f = prox.Scale(0, prox.Sum(penalty.L1{}, orthant))
		return g
	})
	separable("translated L1", entry{}, func(r *rand.Rand, n int) twin { return translatedTwin(r, n, drawL1(r, n)) })
	separable("translated square", entry{geometry: anyGeometry}, func(r *rand.Rand, n int) twin {
		return translatedTwin(r, n, drawSquaredL2(r, n))
	})
	separable("translated dual ball", entry{indicator: true}, func(r *rand.Rand, n int) twin {
		return translatedTwin(r, n, dualBall(between(r, 0.5, 2)))
	})
	separable("conjugate of L1", entry{indicator: true}, func(r *rand.Rand, _ int) twin { return dualBall(between(r, 0.5, 2)) })
	separable("conjugate of the orthant", entry{realOnly: true, indicator: true}, func(*rand.Rand, int) twin {
		return scalarTwin(prox.Conjugate(orthant), func(_ int, x float64) (float64, float64) { return inside(math.Inf(-1), x, 0, 0, 0) })
	})
	separable("conjugate of a square", entry{geometry: anyGeometry}, func(r *rand.Rand, n int) twin {
		g := drawSquaredL2(r, n)
		g.f = prox.Scale(3, prox.Conjugate(prox.Scale(3, g.f)))
		return g
	})
	separable("biconjugate", entry{}, func(r *rand.Rand, n int) twin {
		g := drawL1(r, n)
		g.f = prox.Conjugate(prox.Conjugate(g.f))
		return g
	})
	separable("conjugate of a translation", entry{}, func(r *rand.Rand, n int) twin {
		b := shifts(r, n)
		ball := dualBall(1)
		return twin{
			f:     translated(penalty.L1{}, b, prox.Conjugate),
			value: func(p []complex128, m []float64) float64 { return ball.value(p, m) + dot(p, join(b, nil), m) },
			prox: func(p []complex128, m []float64, step float64) []complex128 {
				return ball.prox(combine(1, p, -step, join(b, nil)), m, step)
			},
		}
	})
	separable("L1 and orthant", entry{realOnly: true}, func(*rand.Rand, int) twin {
		return scalarTwin(prox.Sum(orthant, prox.Scale(0.5, penalty.L1{})), func(_ int, x float64) (float64, float64) { return inside(0, x, math.Inf(1), x/2, 0.5) })
	})
	separable("translated L1 and orthant", entry{realOnly: true}, func(r *rand.Rand, n int) twin {
		b := shifts(r, n)
		f := translated(penalty.L1{}, b, func(f prox.Functional) prox.Functional { return prox.Sum(f, orthant) })
		return scalarTwin(f, func(i int, x float64) (float64, float64) {
			return inside(0, x, math.Inf(1), math.Abs(x-b[i]), math.Copysign(1, x-b[i]))
		})
	})
	separable("Lp and squares", entry{nonconvex: true}, func(*rand.Rand, int) twin {
		f := prox.Sum(prox.Scale(0.5, penalty.SquaredL2{}), prox.Scale(2, prox.Sum(penalty.Lp{P: 0.5}, penalty.SquaredL2{})))
		return metricTwin(f, func(m []float64) twin {
			return radialTwin(nil, func(i int, x float64) float64 { return 2*math.Sqrt(x) + 1.25*m[i]*x*x })
		})
	})
	separable("L1, orthant and a translated square", entry{realOnly: true}, func(r *rand.Rand, n int) twin {
		b := shifts(r, n)
		f := translated(penalty.SquaredL2{}, b, func(f prox.Functional) prox.Functional { return prox.Sum(penalty.L1{}, orthant, f) })
		return metricTwin(f, func(m []float64) twin {
			return scalarTwin(nil, func(i int, x float64) (float64, float64) {
				return inside(0, x, math.Inf(1), x+m[i]*(x-b[i])*(x-b[i])/2, 1+m[i]*(x-b[i]))
			})
		})
	})
	separable("envelope of L1", entry{}, func(r *rand.Rand, _ int) twin {
		mu := between(r, 0.2, 2)
		return metricTwin(prox.Envelope(penalty.L1{}, mu), func(m []float64) twin {
			return convexRadialTwin(nil, func(i int, x float64) (float64, float64) { return huber(x, mu/m[i]) * m[i] / mu, min(x*m[i]/mu, 1) })
		})
	})
	separable("envelope of the orthant", entry{realOnly: true}, func(r *rand.Rand, _ int) twin {
		mu := between(r, 0.2, 2)
		return metricTwin(prox.Envelope(orthant, mu), func(m []float64) twin {
			return scalarTwin(nil, func(i int, x float64) (float64, float64) {
				return m[i] * min(x, 0) * min(x, 0) / (2 * mu), m[i] * min(x, 0) / mu
			})
		})
	})
}

// dualBall is the twin of (c·L1)*.
func dualBall(c float64) twin {
	return metricTwin(prox.Conjugate(prox.Scale(c, penalty.L1{})), func(m []float64) twin {
		return elementTwin(nil, func(i int, p complex128) float64 { return indicate(m[i]*cmplx.Abs(p) <= c) },
			func(i int, p complex128, _ float64) complex128 {
				return cmplx.Rect(min(cmplx.Abs(p), c/m[i]), cmplx.Phase(p))
			})
	})
}

func drawDistance(r *rand.Rand, n int) twin { return distanceTwin(r, n, drawOrthant(r, n)) }

// distanceTwin searches along the line to the projection.
func distanceTwin(_ *rand.Rand, _ int, g twin) twin {
	away := func(x []complex128, m []float64) ([]complex128, float64) {
		d := combine(1, x, -1, g.prox(x, m, 1))
		return d, math.Sqrt(dot(d, d, m))
	}
	return twin{
		f: prox.Distance(g.f),
		value: func(x []complex128, m []float64) float64 {
			_, distance := away(x, m)
			return distance
		},
		prox: func(x []complex128, m []float64, step float64) []complex128 {
			d, distance := away(x, m)
			return combine(1, x, -crossing(func(a float64) float64 { return step - a*distance }, 0, 0, 1), d)
		},
	}
}
