package bench

import (
	"fmt"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

// BenchmarkAlong times the same lines as the rows of a matrix, as its columns, and along
// the middle axis of an array.
func BenchmarkAlong(b *testing.B) {
	for _, f := range []prox.Functional{set.Simplex{Sum: 1}, penalty.L2{}, penalty.TotalVariation{}, prox.Envelope(penalty.L2{}, 1)} {
		for _, length := range []int{3, 16, 250} {
			for _, size := range []int{1 << 16, 1 << 22} {
				b.Run(fmt.Sprintf("f=%T/length=%d/n=%d", f, length, size), func(b *testing.B) {
					lines := size / length / 20 * 20
					var contenders []contender[float64]
					for _, c := range []struct {
						name string
						f    prox.Functional
					}{
						{"rows", prox.Along(f, 1, lines, length)},
						{"columns", prox.Along(f, 0, length, lines)},
						{"middle", prox.Along(f, 1, lines/20, length, 20)},
						{"narrow", prox.Along(f, 1, lines/2, length, 2)},
					} {
						op := operatorOn[float64](b, c.f, lines*length)
						contenders = append(contenders, contender[float64]{name: c.name, run: func(dst, x []float64) { failOn(b, op.Prox(dst, x, strength)) }})
					}
					race(b, make([]float64, lines*length), gaussian[float64](lines*length, 1), contenders)
				})
			}
		}
	}
}
