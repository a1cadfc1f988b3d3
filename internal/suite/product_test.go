package suite

import (
	"math/rand/v2"

	"github.com/proxkernel/prox"
)

func thirds(n int) []int { return []int{n / 3, 0, n - n/3} }

// stacked draws one functional for each of the thirds.
func stacked(draws ...func(*rand.Rand, int) twin) func(*rand.Rand, int) twin {
	return func(r *rand.Rand, n int) twin {
		var parts []twin
		var terms []prox.Functional
		for k, length := range thirds(n) {
			parts = append(parts, draws[k](r, length))
			terms = append(terms, parts[k].f)
		}
		return twin{
			f: prox.Separable(terms...),
			value: func(x []complex128, m []float64) (sum float64) {
				for k, length := range thirds(n) {
					sum += parts[k].value(x[:length], m[:length])
					x, m = x[length:], m[length:]
				}
				return sum
			},
			prox: func(x []complex128, m []float64, step float64) (z []complex128) {
				for k, length := range thirds(n) {
					z = append(z, parts[k].prox(x[:length], m[:length], step)...)
					x, m = x[length:], m[length:]
				}
				return z
			},
		}
	}
}

func init() {
	add(
		entry{
			name: "calculus/separable", geometry: weighted, separable: true, factors: thirds,
			draw: stacked(drawL1, drawPlainL1, drawSquaredL2),
		},
		entry{
			name: "calculus/separable nonconvex", geometry: weighted, separable: true, nonconvex: true, factors: thirds,
			draw: stacked(drawSquaredL2, drawL1, drawLp),
		},
		entry{
			name: "calculus/separable by factors only", geometry: weighted, realOnly: true, factors: thirds,
			draw: stacked(drawOrthant, drawL1, drawDistance),
		},
		entry{
			name: "calculus/separable in any geometry", geometry: anyGeometry, separable: true, factors: thirds,
			draw: stacked(drawSquaredL2, drawSquaredL2, drawSquaredL2),
		},
	)
}
