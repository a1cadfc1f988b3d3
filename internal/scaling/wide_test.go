package scaling

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

func exact(a Wide) *big.Float {
	return new(big.Float).SetMantExp(big.NewFloat(a.mantissa), a.exponent)
}

// Each operation must round as a float64 with an unlimited exponent would.
func TestWideRoundsCorrectly(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	draw := func() Wide {
		size := []float64{0, 1, math.MaxFloat64, 0x1p-1060, math.Ldexp(1, r.IntN(2000)-1000)}[r.IntN(5)]
		return Wide{size * (2*r.Float64() - 1), []int{0, 0, r.IntN(5000) - 2500}[r.IntN(3)]}
	}
	for range 20_000 {
		a, b := draw(), draw()
		x, y := exact(a), exact(b)
		check := func(name string, got Wide, want *big.Float) {
			if exact(got).Cmp(want) != 0 {
				t.Fatalf("%s of %v and %v is %v, want %v", name, a, b, got, want)
			}
		}
		check("Add", a.Add(b), new(big.Float).Add(x, y))
		check("Mul", a.Mul(b), new(big.Float).Mul(x, y))
		if !b.IsZero() {
			check("Div", a.Div(b), new(big.Float).Quo(x, y))
		}
		if x.Sign() > 0 {
			check("Sqrt", a.Sqrt(), new(big.Float).SetPrec(200).Sqrt(x).SetPrec(53))
		}
		if a.AtMost(b) != (x.Cmp(y) <= 0) {
			t.Fatalf("AtMost of %v and %v is wrong", a, b)
		}
	}
}
