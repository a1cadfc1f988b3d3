package network

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func sorts(x []int) bool {
	for pairs := Pairs(len(x)); pairs[1] != 0; pairs = pairs[2:] {
		i, j := pairs[0], pairs[1]
		x[i], x[j] = min(x[i], x[j]), max(x[i], x[j])
	}
	return slices.IsSorted(x)
}

// A network that sorts every list of zeros and ones sorts every list.
func TestNetworksSort(t *testing.T) {
	for n := range 13 {
		for pattern := range 1 << n {
			x := make([]int, n)
			for i := range x {
				x[i] = pattern >> i & 1
			}
			if !sorts(x) {
				t.Fatalf("%0*b is not sorted", n, pattern)
			}
		}
	}
	r := rand.New(rand.NewPCG(1, 2))
	for n := 13; n < 2*len(kept); n += 1 + n/32 {
		if !sorts(r.Perm(n)) {
			t.Fatalf("%d values are not sorted", n)
		}
	}
}
