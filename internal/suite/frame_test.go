package suite

import (
	"math/rand/v2"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// butterflies maps each pair (a, b) to a + b and, if it is square, a − b as well.
// Either way A·A* = 2·I.
type butterflies[T kernels.Scalar] struct{ square bool }

func (f butterflies[T]) apply(dst, x []T) {
	for i := range len(x) / 2 {
		dst[i] = x[2*i] + x[2*i+1]
		if f.square {
			dst[len(x)/2+i] = x[2*i] - x[2*i+1]
		}
	}
}

func (f butterflies[T]) adjoint(dst, y []T) {
	for i := range len(dst) / 2 {
		var difference T
		if f.square {
			difference = y[len(dst)/2+i]
		}
		dst[2*i], dst[2*i+1] = y[i]+difference, y[i]-difference
	}
}

func compose[T kernels.Scalar](f prox.Functional, square bool, rows int) prox.Functional {
	a := butterflies[T]{square}
	return prox.Compose(f, prox.Frame[T]{Apply: a.apply, Adjoint: a.adjoint, Range: space.Euclidean[T](rows), Bound: 2})
}

func composed(square bool, draw func(*rand.Rand, int) twin) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, n int) twin {
		rows := n / 2
		if square {
			rows = n
		}
		g, a := draw(r, rows), butterflies[complex128]{square}
		image := func(x []complex128) []complex128 {
			y := make([]complex128, rows)
			a.apply(y, x)
			return y
		}
		return twin{
			f: typed{
				compose[float32](g.f, square, rows), compose[float64](g.f, square, rows), compose[complex64](g.f, square, rows),
				compose[complex128](g.f, square, rows), compose[named](g.f, square, rows),
			},
			value: func(x []complex128, m []float64) float64 { return g.value(image(x), m[:rows]) },
			prox: func(x []complex128, m []float64, step float64) []complex128 {
				back := make([]complex128, n)
				a.adjoint(back, combine(1, g.prox(image(x), m[:rows], 2*step), -1, image(x)))
				return combine(1, x, 0.5, back)
			},
		}
	}
}

func init() {
	even := []int{0, 2, 10, 38}
	ball := func(r *rand.Rand, _ int) twin { return dualBall(between(r, 0.5, 2)) }
	add(
		entry{name: "calculus/L1 of a square frame", lengths: even, draw: composed(true, drawL1)},
		entry{name: "calculus/L1 of a wide frame", lengths: even, draw: composed(false, drawL1)},
		entry{name: "calculus/Lp of a square frame", lengths: even, nonconvex: true, draw: composed(true, drawLp)},
		entry{name: "calculus/ball of a square frame", lengths: even, indicator: true, draw: composed(true, ball)},
		entry{name: "calculus/ball of a wide frame", lengths: even, indicator: true, draw: composed(false, ball)},
		entry{name: "calculus/orthant of a wide frame", lengths: even, indicator: true, realOnly: true, draw: composed(false, drawOrthant)},
	)
}
