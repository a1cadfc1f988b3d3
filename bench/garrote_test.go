package bench

import (
	"fmt"
	"math"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/examples/garrote"
	"github.com/proxkernel/prox/space"
)

//go:noinline
func plainGarrote(dst, x []float64, t float64) {
	for i, v := range x {
		if math.Abs(v) > t {
			dst[i] = v - t*t/v
		} else {
			dst[i] = 0
		}
	}
}

// BenchmarkUserKernel times an operator from outside the catalogue, through the
// front end. At the smaller size the plain loop's branches are memorised.
func BenchmarkUserKernel(b *testing.B) {
	for _, n := range []int{1024, 1 << 16} {
		op, err := prox.New(garrote.Penalty{}, space.Euclidean[float64](n), prox.Workers(1))
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint("op=garrote/n=", n), func(b *testing.B) {
			race(b, make([]float64, n), gaussian[float64](n, 1), append(onEachTarget(func(dst, x []float64) {
				if err := op.Prox(dst, x, strength); err != nil {
					b.Fatal(err)
				}
			}), plain(func(dst, x []float64) { plainGarrote(dst, x, strength) })))
		})
	}
}
