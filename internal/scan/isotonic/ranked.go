package isotonic

import (
	"math"

	"github.com/proxkernel/prox/internal/scan/order"
	"github.com/proxkernel/prox/internal/scratch"
)

// A ranked penalty is Σ wₖ·x₍ₖ₎, with the weights and the elements both in
// descending order. The functions here take the elements as a sorted list, and
// one weight for each. They write only the places that the list holds.

// Shrink sets dst to the prox of a ranked penalty, raised to at least floor. It
// overwrites the list's values.
func Shrink(dst []float64, l *order.List, weights []float64, floor float64) {
	blocks, loan := poolRanked(l.Values, l.Values, weights)
	defer loan.Return()
	// Levels are marked at the ends of the blocks, and carried down without a
	// branch for each block, which would be mispredicted.
	const unmarked = math.MaxUint64 // a NaN
	levels := l.Values
	for i := range levels {
		levels[i] = math.Float64frombits(unmarked)
	}
	for _, b := range blocks {
		level := b.sum / b.mass
		if level < floor {
			level = floor
		}
		levels[b.end-1] = level
	}
	var level uint64
	for i := len(levels) - 1; i >= 0; i-- {
		if mark := math.Float64bits(levels[i]); mark != unmarked {
			level = mark
		}
		dst[l.Places[i].Index()] = math.Float64frombits(level)
	}
}

func poolRanked(y, values, weights []float64) ([]block, *scratch.Loan) {
	for i, v := range values {
		y[i] = v - weights[len(values)-1-i]
	}
	return pool(y, nil)
}

// Remainder sets dst to what Shrink takes away, for a floor of 0 or −Inf. That is
// the projection onto the domain of the conjugate, and its errors are in
// proportion to the weights, however large the values are.
func Remainder(dst []float64, l *order.List, weights []float64, floor float64) {
	n := len(l.Values)
	if n == 0 {
		return
	}
	memory, loan := scratch.Get[float64](2 * n)
	defer loan.Return()
	// No block spans a gap that is wider than the range of the weights, so closing
	// such gaps up changes nothing but the size of the numbers.
	near, widest := memory[:n], 4*weights[0]
	near[0] = 0
	if floor == 0 {
		near[0] = min(l.Values[0], widest)
	}
	for i := 1; i < n; i++ {
		near[i] = near[i-1] + min(l.Values[i]-l.Values[i-1], widest)
	}
	blocks, blocksLoan := poolRanked(memory[n:], near, weights)
	defer blocksLoan.Return()
	start := 0
	for _, b := range blocks {
		// Values are taken from their median, and weights in pairs from both ends,
		// which keeps the terms small.
		median, shift := l.Values[(start+b.end)/2], 0.0
		for i, j := start, b.end-1; i < b.end; i, j = i+1, j-1 {
			shift += (weights[n-1-i]+weights[n-1-j])/2 - (l.Values[i] - median)
		}
		shift /= b.mass
		if median-shift <= floor {
			median, shift = 0, 0
		}
		for ; start < b.end; start++ {
			dst[l.Places[start].Index()] = max(l.Values[start]-median+shift, floor)
		}
	}
}
