package lpref

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox/internal/testkit"
)

// Case is a row of testdata/lp.csv.
type Case struct{ Bits, P, Lambda, Y, Want, Threshold float64 }

// Cases reads the reference answers from the file at path.
func Cases(t testing.TB, path string) []Case {
	t.Helper()
	var cases []Case
	for _, v := range testkit.Numbers(t, path) {
		cases = append(cases, Case{v[0], v[1], v[2], v[3], v[4], v[5]})
	}
	return cases
}

// Exponents returns n values of p: both extremes, and then random ones that
// crowd toward 0 and 1.
func Exponents(rng *rand.Rand, n int) []float64 {
	ps := []float64{1 - 0x1p-53, math.SmallestNonzeroFloat64}
	for len(ps) < n {
		choices := [...]float64{
			1 - math.Exp2(-1-52*rng.Float64()), 0.01 + 0.98*rng.Float64(),
			1 - math.Exp2(-1-12*rng.Float64()), math.Exp2(-1 - 60*rng.Float64()*rng.Float64()),
		}
		ps = append(ps, choices[len(ps)%len(choices)])
	}
	return ps
}

// Distance returns a random y/τ that crowds toward 1, mostly from above, to
// within the given number of bits.
func Distance(rng *rand.Rand, bits float64) float64 {
	switch near := math.Exp2(-bits * rng.Float64()); rng.IntN(8) {
	case 0:
		return 1 - near
	case 1:
		return 1 / near
	case 2, 3:
		return 1 + 2*rng.Float64()
	default:
		return 1 + near
	}
}

// Strength returns a random λ between 2^low and 2^high: ordinary, anywhere, or
// at one of those ends.
func Strength(rng *rand.Rand, low, high int) float64 {
	choices := [...]int{rng.IntN(8) - 4, rng.IntN(8) - 4, low + rng.IntN(high-low), low + rng.IntN(high-low), low + rng.IntN(64), high - 1 - rng.IntN(4)}
	return math.Ldexp(1+0.999*rng.Float64(), choices[rng.IntN(len(choices))])
}
