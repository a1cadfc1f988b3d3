package kernels_test

import (
	"math"
	"testing"

	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
)

// TestSumPowerOverTheWholeRange uses square roots, which are correctly rounded.
func TestSumPowerOverTheWholeRange(t *testing.T) {
	testkit.EachTarget(t, func(t *testing.T) {
		for exponent := -1074; exponent < 1024; exponent += 3 {
			x := math.Ldexp(1+float64(exponent&63)/64, exponent)
			half, quarter := math.Sqrt(x), math.Sqrt(math.Sqrt(x))
			for p, want := range map[float64]float64{0.25: quarter, 0.5: half, 0.75: half * quarter, 1: x} {
				if got := kernels.SumPower([]float64{0, -x}, p); math.Abs(got-want) > 0x1p-50*want+0x1p-1074 {
					t.Fatalf("%v^%v = %v, want %v", x, p, got, want)
				}
			}
		}
	})
}
