package penalty_test

import (
	"math"
	"math/cmplx"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

// The second element has the modulus 40·unit, which overflows.
func TestModulusMayOverflow(t *testing.T) {
	const unit = 0x1p1019
	ones := []float64{1, 1, 1}
	for _, c := range []struct {
		f         prox.Functional
		step      float64
		conjugate bool
		want      float64 // the new modulus, over 40
	}{
		{penalty.CappedL1{Cap: 1}, 1, false, unit},
		{penalty.CappedL1{Cap: 31 * unit}, 20 * unit, false, unit / 2},
		{penalty.MCP{Lambda: 30 * unit, Gamma: 3, Weights: ones}, 1, false, 15 * (unit / 40)},
		{penalty.SCAD{Lambda: 30 * unit, Gamma: 3, Weights: ones}, 1, false, unit / 4},
		// 25 + 1.5·2·√25 = 40, in units of 2¹⁰¹⁹.
		{penalty.Lp{P: 1.5}, 2 * math.Sqrt(unit), false, 25 * (unit / 40)},
		// 4·5·z⁴ = 40·2¹⁰¹⁹ for z = 2²⁵⁵.
		{penalty.Lp{P: 5}, 4, false, 0x1p255 / 40},
		// The conjugate of |x|³ has the slope √(p/3), and 12 + 14·√4 = 40.
		{penalty.Lp{P: 3}, 14 * math.Sqrt(unit), true, 12 * (unit / 40)},
	} {
		op, err := prox.New(c.f, space.Euclidean[complex128](3))
		if err != nil {
			t.Fatal(err)
		}
		call := op.Prox
		if c.conjugate {
			call = op.ConjugateProx
		}
		z, others := []complex128{3 + 4i, complex(24*unit, -31.999999999999996*unit), -7}, []complex128{3 + 4i, 0, -7}
		if err := call(others, others, c.step); err != nil {
			t.Fatal(err)
		}
		if err := call(z, z, c.step); err != nil {
			t.Fatal(err)
		}
		got := complex(real(z[1])/c.want, imag(z[1])/c.want)
		// Lp finds ln(z/r), whose rounding shows in a z that is so much smaller than r.
		tolerance := 0x1p-52 * (4 + math.Log(unit/c.want)/8)
		if !(cmplx.Abs(got-(24-32i)) < 40*tolerance) || z[0] != others[0] || z[2] != others[2] {
			t.Errorf("%#v: got %v, want the modulus 40·%v between %v and %v", c.f, z, c.want, others[0], others[2])
		}
	}
}

// In the conjugate (P − 1)·s·(|p|/(P·s))^Q of s·|x|^P, Q is 3 and |p|/(P·s) is 4/3.
func TestValueWhereModulusOverflows(t *testing.T) {
	const s = 20 * 0x1p1019
	op, err := prox.New(prox.Scale(s, penalty.Lp{P: 1.5}), space.Euclidean[complex128](1))
	if err != nil {
		t.Fatal(err)
	}
	const want = s / 2 * 64 / 27
	if got, err := op.ConjugateValue([]complex128{complex(24*0x1p1019, 0x1p1024-0x1p971)}); err != nil || !(math.Abs(got/want-1) < 1e-14) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
}
