// Package order sorts and selects float64 numbers in time that is linear on every
// input, and with few branches that depend on the data.
package order

import (
	"math"
	"math/bits"
)

const (
	// digit is the most bits that one counting pass takes, so that its counters
	// stay in the L1 cache.
	digit = 11
	// few is the most numbers that are sorted by insertion.
	few = 20
)

// grid maps numbers to the buckets, or cells, of a radix sort. The first round is even:
// its cells have equal widths, which suits most data. Later rounds take the leading bits
// of the numbers, so that a few of them separate any data.
type grid struct {
	least, density float64 // density is 0 unless the grid is even
	base           uint64
	shift          int
}

// newGrid returns a grid of at most 2^width cells over least < most.
func newGrid(least, most float64, width int, even bool) grid {
	if span := most - least; even && span >= 0x1p-900 && span <= 0x1p900 {
		return grid{least: least, density: (float64(uint64(1)<<width) - 1) / span}
	}
	// The range must hold both zeros.
	if least == 0 {
		least = math.Copysign(0, -1)
	}
	if most == 0 {
		most = 0
	}
	return grid{base: rank(least), shift: max(bits.Len64(rank(most)-rank(least))-width, 0)}
}

func (g grid) cell(v float64) uint32 {
	if g.density > 0 {
		return uint32(int64((v - g.least) * g.density))
	}
	return uint32((rank(v) - g.base) >> (g.shift & 63))
}

// rank maps numbers to integers in the same order.
func rank(v float64) uint64 {
	b := math.Float64bits(v)
	return b ^ (uint64(int64(b)>>63) | 1<<63)
}

// bounds returns the least and the greatest of some values, none of them NaN.
func bounds(values []float64) (least, most float64) {
	least, most = values[0], values[0]
	for _, v := range values {
		if v < least {
			least = v
		}
		if v > most {
			most = v
		}
	}
	return least, most
}

// Bit is 1 if the condition holds. It compiles without a branch.
func Bit(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
