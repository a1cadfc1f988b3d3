package dd_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox/internal/dd"
)

func exact(x dd.Float) *big.Float {
	sum := new(big.Float).SetPrec(400).SetFloat64(x.Hi)
	return sum.Add(sum, big.NewFloat(x.Lo))
}

func relativeError(got, want *big.Float) float64 {
	d, _ := got.Sub(got, want).Quo(got, want).Float64()
	return math.Abs(d)
}

func TestArithmetic(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	random := func() dd.Float { return dd.Product(rng.ExpFloat64(), rng.ExpFloat64()) }
	for range 1000 {
		x, y := random(), random()
		a, b, short := exact(x), exact(y), big.NewFloat(y.Hi)
		for name, c := range map[string]struct {
			got  dd.Float
			want *big.Float
		}{
			"Add": {x.Add(y), new(big.Float).Add(a, b)}, "Sub": {x.Sub(y), new(big.Float).Sub(a, b)},
			"Mul": {x.Mul(y), new(big.Float).Mul(a, b)}, "Div": {x.Div(y), new(big.Float).Quo(a, b)},
			"Plus": {x.Plus(y.Hi), new(big.Float).Add(a, short)}, "Times": {x.Times(y.Hi), new(big.Float).Mul(a, short)},
			"Sqrt": {x.Sqrt(), new(big.Float).Sqrt(a)}, "Pow": {x.Pow(dd.Of(0.5)), new(big.Float).Sqrt(a)},
		} {
			if err := relativeError(exact(c.got), c.want); !(err <= 0x1p-100) {
				t.Fatalf("%s of %v and %v errs by %.3g", name, x, y, err)
			}
		}
	}
}

func TestExpAndLog(t *testing.T) {
	e := dd.Float{Hi: 0x1.5bf0a8b145769p1, Lo: 0x1.4d57ee2b1013ap-53}
	if err := max(relativeError(exact(dd.Of(1).Exp()), exact(e)), relativeError(exact(e.Log()), big.NewFloat(1))); !(err <= 0x1p-102) {
		t.Errorf("error %.3g", err)
	}
}

// Repeated square roots give x^(±k/8) with no logarithm.
func TestPowerKeepsItsBound(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	var p dd.Power
	for _, eighths := range []int{-8, -7, -1, 4, 5, 8} {
		p.Init(dd.Of(3), dd.Of(float64(eighths)/8))
		for i := range 1500 {
			x := math.Ldexp(1+rng.Float64(), rng.IntN(2098)-1074)
			if i%2 == 0 { // the edge of a cell, where the correction is largest
				x = math.Ldexp(1+float64(rng.IntN(8))/128, rng.IntN(2098)-1074)
			}
			root, want := exact(dd.Of(x)), exact(dd.Of(3))
			root.Sqrt(root).Sqrt(root).Sqrt(root)
			for range eighths {
				want.Mul(want, root)
			}
			for range -eighths {
				want.Quo(want, root)
			}
			m, n := p.At(x)
			if err := relativeError(new(big.Float).SetMantExp(exact(m), n), want); !(err <= dd.PowerError) {
				t.Fatalf("3·%v^(%d/8) errs by %.3g", x, eighths, err)
			}
		}
	}
}
