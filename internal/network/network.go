// Package network has a sorting network for every length: Batcher's merge exchange.
package network

import (
	"math/bits"
	"sync/atomic"
)

// kept has the networks of short lengths, each built at its first use.
var kept [1025]atomic.Pointer[[]int32]

// Pairs returns the comparators that sort n values, in order. Each is two positions
// i < j, and two zeros follow the last. The caller must not change them.
func Pairs(n int) []int32 {
	if n >= len(kept) {
		return build(n)
	}
	if kept[n].Load() == nil {
		pairs := build(n)
		kept[n].Store(&pairs)
	}
	return *kept[n].Load()
}

// build makes the values p apart sorted, for p from the highest power of two below n down to 1.
func build(n int) (pairs []int32) {
	top := 1 << bits.Len(uint(max(n, 1)-1)) / 2
	for p := top; p > 0; p /= 2 {
		for q, gap, side := top, p, 0; q >= p; q, gap, side = q/2, q-p, p {
			for i := range n - gap {
				if i&p == side {
					pairs = append(pairs, int32(i), int32(i+gap))
				}
			}
		}
	}
	return append(pairs, 0, 0)
}
