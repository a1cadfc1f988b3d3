package order

import (
	"math/bits"

	"github.com/proxkernel/prox/internal/scratch"
)

// Select returns the k-th largest of some values in [0, most], for 1 ≤ k ≤ len(values),
// and how many of the k largest equal it.
func Select(values []float64, k int, most float64) (kth float64, ties int) {
	rest, loan := scratch.Get[float64](len(values))
	defer loan.Return()
	counters, countersLoan := scratch.Get[uint32](1 << digit)
	defer countersLoan.Return()

	for least, even := 0.0, true; least < most; even = false {
		width := min(bits.Len(uint(len(values)))+1, digit)
		g, counts := newGrid(least, most, width, even), counters[:1<<width]
		clear(counts)
		for _, v := range values {
			counts[g.cell(v)]++
		}
		cell := len(counts) - 1
		for ; int(counts[cell]) < k; cell-- {
			k -= int(counts[cell])
		}
		n := 0
		for _, v := range values {
			if g.cell(v) == uint32(cell) {
				rest[n] = v
				n++
			}
		}
		values = rest[:n]
		least, most = bounds(values)
	}
	return most, k
}
