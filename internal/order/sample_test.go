package order

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// Select leaves pinpoint to points that are too long for a quick test.
func TestPinpointFindsTheCutOrLeavesTheBracket(t *testing.T) {
	const n = 1 << 17
	r, found := rand.New(rand.NewPCG(1, 2)), 0
	for _, draw := range []func() float64{
		r.NormFloat64, r.Float64,
		func() float64 { return math.Exp(5 * r.NormFloat64()) },
		func() float64 { return math.Round(3000 * r.NormFloat64()) },
		func() float64 { return math.Round(30 * r.NormFloat64()) },
	} {
		x, sorted := make([]float64, n), make([]float64, n)
		for i := range x {
			x[i] = draw()
			sorted[i] = -math.Abs(x[i])
		}
		slices.Sort(sorted)
		for _, k := range []int{3, 500, n / 10, n / 2} {
			b, ok := sampleBracket(x, k)
			if !ok {
				t.Fatalf("the sample misses modulus %d", k)
			}
			if before := b; !pinpoint(x, k, &b) {
				if b != before {
					t.Errorf("the bracket %v became %v", before, b)
				}
				continue
			}
			found++
			above, _ := slices.BinarySearch(sorted, sorted[k-1])
			if b.least != -sorted[k-1] || b.most != b.least || b.above != above || b.reached < k {
				t.Errorf("modulus %d is in %v, want %v with %d above it", k, b, -sorted[k-1], above)
			}
		}
	}
	if found < 8 {
		t.Errorf("only %d of 20 cuts were found", found)
	}
}
