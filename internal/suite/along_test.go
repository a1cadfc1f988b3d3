package suite

import (
	"fmt"
	"math/rand/v2"

	"github.com/proxkernel/prox"
)

// along draws one functional for the lines along an axis of an array of 2 × 3 × n/6 elements.
func along(axis int, draw func(*rand.Rand, int) twin) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, n int) twin {
		shape, strides := []int{2, 3, n / 6}, []int{n / 2, n / 6, 1}
		g := draw(r, shape[axis])
		// each visits the indices of every line, with the line of x and of the metric.
		each := func(x []complex128, m []float64, visit func(indices []int, x []complex128, m []float64)) {
			for first := range n {
				if first/strides[axis]%shape[axis] != 0 {
					continue
				}
				indices, line, weights := []int{}, []complex128{}, []float64{}
				for k := range shape[axis] {
					i := first + k*strides[axis]
					indices, line, weights = append(indices, i), append(line, x[i]), append(weights, m[i])
				}
				visit(indices, line, weights)
			}
		}
		return twin{
			f: prox.Along(g.f, axis, shape...),
			value: func(x []complex128, m []float64) (sum float64) {
				each(x, m, func(_ []int, x []complex128, m []float64) { sum += g.value(x, m) })
				return sum
			},
			prox: func(x []complex128, m []float64, step float64) []complex128 {
				z := make([]complex128, n)
				each(x, m, func(indices []int, x []complex128, m []float64) {
					for k, v := range g.prox(x, m, step) {
						z[indices[k]] = v
					}
				})
				return z
			},
		}
	}
}

func init() {
	for axis := range 3 {
		for _, e := range []entry{
			{name: "L1", separable: true, draw: drawL1},
			{name: "plain L1", separable: true, draw: drawPlainL1},
			{name: "squares", separable: true, draw: drawSquaredL2},
			{name: "LInf", draw: drawLInf},
			{name: "simplex", realOnly: true, indicator: true, draw: drawSimplex},
			{name: "variation", realOnly: true, draw: drawTotalVariation},
			{name: "top k", nonconvex: true, indicator: true, draw: drawTopK},
		} {
			e.name, e.draw = fmt.Sprintf("calculus/%s along axis %d", e.name, axis), along(axis, e.draw)
			e.geometry, e.lengths = weighted, []int{6, 36, 600}
			add(e)
		}
	}
}
