package order

import (
	"math"
	"math/bits"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// Cut says which moduli are the k largest, if the first among equals go first: those of at least
// Level, but from the index End on only those above it. Level is 0 if at most k are not 0, and
// NaN if any is.
type Cut struct {
	Level float64
	End   int
}

// Select returns the cut of the k largest |xᵢ|.
func Select[F constraints.Float](x []F, k int) Cut {
	if 0 < k && k < len(x) && len(x) >= sampled {
		if b, ok := sampleBracket(x, k); ok {
			return narrow(x, k, &b, b.most)
		}
	}
	least := After[F](0)
	nonzeros, sum := loops.CountFrom(x, least), kernels.SumModulus(x)
	switch {
	case math.IsNaN(sum):
		return Cut{sum, len(x)}
	case int(nonzeros) <= k:
		return Cut{0, len(x)}
	case k == 0:
		return Cut{math.Inf(1), 0}
	case math.IsInf(sum, 1):
		if infinite := loops.CountFrom(x, sum); int(infinite) >= k {
			least, nonzeros = sum, infinite
		}
	}
	// Few normal numbers reach this multiple of their mean modulus.
	return narrow(x, k, &bracket{least, math.Inf(1), int(nonzeros), 0}, 4.75*sum/nonzeros)
}

// After returns the next number of F above a level that F holds, or NaN after +Inf.
func After[F constraints.Float](level float64) float64 {
	if kernels.IsNarrow[F]() {
		return float64(math.Float32frombits(math.Float32bits(float32(level)) + 1))
	}
	return math.Float64frombits(math.Float64bits(level) + 1)
}

// count returns how many moduli reach each of two levels.
func count[F constraints.Float](x []F, low, high float64) (fromLow, fromHigh int) {
	return int(loops.CountFrom(x, low)), int(loops.CountFrom(x, high))
}

// narrow finds the cut within b.
func narrow[F constraints.Float](x []F, k int, b *bracket, top float64) Cut {
	switch vector := kernels.Target() != "portable"; {
	case b.isCut(k):
	case vector && len(x) >= uncached && pinpoint(x, k, b):
	case vector && search(x, k, b, top):
	default:
		moduli, loan := scratch.Get[float64](b.reached + 1)
		defer loan.Return()
		radixSelect(between(moduli, x, b.least, b.most), k, b)
	}
	if b.reached == k {
		return Cut{b.least, len(x)}
	}
	return Cut{b.least, afterTies(x, b.least, k-b.above)}
}

// afterTies returns the index after the first so many elements that have the modulus level.
func afterTies[F constraints.Float](x []F, level float64, ties int) (end int) {
	for past := After[F](level); end+block < len(x); end += block {
		reached, above := count(x[end:end+block], level, past)
		if reached-above >= ties {
			break
		}
		ties -= reached - above
	}
	for ; ties > 0; end++ {
		ties -= Bit(math.Abs(float64(x[end])) == level)
	}
	return end
}

// radixSelect closes b on the k-th largest modulus. It overwrites the moduli, which are those
// from b.least to b.most.
func radixSelect(moduli []float64, k int, b *bracket) {
	counters, loan := scratch.Get[uint32](1 << digit)
	defer loan.Return()
	above := b.reached - len(moduli)
	least, most := bounds(moduli)
	for even := true; least < most; even = false {
		width := min(bits.Len(uint(len(moduli)))+1, digit)
		g, counts := newGrid(least, most, width, even), counters[:1<<width]
		clear(counts)
		for _, v := range moduli {
			counts[g.cell(v)]++
		}
		cell := len(counts) - 1
		for ; above+int(counts[cell]) < k; cell-- {
			above += int(counts[cell])
		}
		n := 0
		for _, v := range moduli {
			if g.cell(v) == uint32(cell) {
				moduli[n] = v
				n++
			}
		}
		moduli = moduli[:n]
		least, most = bounds(moduli)
	}
	*b = bracket{most, most, above + len(moduli), above}
}

// between returns the moduli from low to high, where low ≥ 0, in the memory of dst. That has
// room for one more.
func between[F constraints.Float](dst []float64, x []F, low, high float64) []float64 {
	from, n := math.Float64bits(low), 0
	width := math.Float64bits(high) - from
	for _, v := range x {
		modulus := math.Float64bits(float64(v)) &^ (1 << 63)
		dst[n] = math.Float64frombits(modulus)
		n += Bit(modulus-from <= width)
	}
	return dst[:n]
}
