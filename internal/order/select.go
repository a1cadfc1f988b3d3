package order

import (
	"math"
	"math/bits"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// Select returns the k-th largest of some moduli, whose largest is most, for 1 ≤ k ≤ len(values),
// and how many of the k largest equal it.
func Select(values []float64, k int, most float64) (kth float64, ties int) {
	if len(values) <= searched && kernels.Target() != "portable" {
		if kth, ties, ok := search(values, k, most); ok {
			return kth, ties
		}
	}
	rest, loan := scratch.Get[float64](len(values))
	defer loan.Return()
	counters, countersLoan := scratch.Get[uint32](1 << digit)
	defer countersLoan.Return()

	least := 0.0
	if len(values) >= sampled {
		if low, high, above, ok := bracket(values, k, most); ok {
			values, k = between(rest, values, low, high), k-above
			least, most = bounds(values)
		}
	}
	for even := true; least < most; even = false {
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

const (
	// searched is the length up to which the values stay in cache for several passes.
	searched = 1 << 15
	// sampled is the length from which a sample narrows the range.
	sampled = 8192
)

// bracket guesses from a sample a narrow range that holds the k-th largest value, and
// counts the values above it. It reports whether the guess was right.
func bracket(values []float64, k int, most float64) (low, high float64, above int, ok bool) {
	const stride = 61 // a prime, which few patterns repeat at
	sample, loan := scratch.Get[float64](len(values) / stride)
	defer loan.Return()
	for i := range sample {
		sample[i] = values[i*stride]
	}
	largest := kernels.MaxModulus(sample)
	margin := 2 + int(3.5*math.Sqrt(float64(min(k, len(values)-k)/stride)))
	if high = most; k/stride > margin {
		high, _ = Select(sample, k/stride-margin, largest)
	}
	if k/stride+margin <= len(sample) {
		low, _ = Select(sample, k/stride+margin, largest)
	}
	all := kernels.Parts(values)
	above = int(kernels.CountOutside(all, 0, high))
	return low, high, above, above < k && int(kernels.CountOutside(all, low, math.Inf(1))) <= len(values)-k
}

// between returns, in the memory of dst, the values in [low, high], where low ≥ 0.
func between(dst, values []float64, low, high float64) []float64 {
	from, n := math.Float64bits(low), 0
	width := math.Float64bits(high) - from
	for _, v := range values {
		dst[n] = v
		n += Bit(math.Float64bits(v)-from <= width)
	}
	return dst[:n]
}
