package kernels_test

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/lpref"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/lp"
)

// copies is enough of one element to reach every loop of every target.
const copies = 150

// filled returns copies of the element with the given parts.
func filled[T kernels.Scalar](re, im float64) []T {
	x := make([]T, copies)
	for i := range x {
		parts := kernels.Parts(x[i : i+1])
		parts.Set(parts.Len()-1, im)
		parts.Set(0, re)
	}
	return x
}

func weights[T kernels.Scalar](w float64) kernels.Reals[T] {
	return kernels.RealsOf[T](filled[float64](w, 0))
}

// checkNear fails unless all of z is within 4ε·|x| and two subnormal steps of want.
func checkNear[T kernels.Scalar](t rapid.TB, z []T, x, want complex128) {
	t.Helper()
	f := lpFormatOf[T]()
	tolerance := 8*f.eps*math.Hypot(real(x)/2, imag(x)/2) + 2*f.step
	for i := range z {
		if re, im := lpParts(z, i); !(math.Hypot(re-real(want), im-imag(want)) <= tolerance) {
			t.Fatalf("element %d: %v gives %v, want %v", i, x, z[i], want)
		}
	}
}

func TestRadialAnswers(t *testing.T) {
	rows := testkit.Numbers(t, "../testdata/radial.csv")
	testkit.EachTarget(t, func(t *testing.T) {
		for _, row := range rows {
			check := checkRadialAnswer[complex128]
			if row[0] == 32 {
				check = checkRadialAnswer[complex64]
			}
			check(t, complex(row[1], row[2]), row[3], complex(row[4], row[5]))
		}
	})
}

func checkRadialAnswer[T kernels.Scalar](t *testing.T, x complex128, threshold float64, want complex128) {
	z := make([]T, copies)
	kernels.SoftThreshold(z, filled[T](real(x), imag(x)), threshold)
	checkNear(t, z, x, want)
	kernels.SoftThresholdWeighted(z, filled[T](real(x), imag(x)), weights[T](threshold), 1)
	checkNear(t, z, x, want)
}

func TestLpAnswers(t *testing.T) {
	cases := lpref.Cases(t, "../testdata/lp.csv")
	e := lpNew(t, cases[0].P)
	for _, c := range cases {
		if e.P() != c.P {
			e = lpNew(t, c.P)
		}
		if c.Bits == 32 {
			checkLpAnswer[float32](t, e, c)
			checkLpAnswer[complex64](t, e, c)
		} else {
			checkLpAnswer[float64](t, e, c)
			checkLpAnswer[complex128](t, e, c)
		}
	}
}

func checkLpAnswer[T kernels.Scalar](t *testing.T, e *lp.Exponent, c lpref.Case) {
	x, z := filled[T](c.Y, 0), make([]T, copies)
	for _, target := range isa.Available() {
		restore := isa.Use(target)
		kernels.Lp(z, x, e, c.Lambda)
		checkNear(t, z, complex(c.Y, 0), complex(c.Want, 0))
		kernels.LpWeighted(z, x, weights[T](c.Lambda), e, 1)
		checkNear(t, z, complex(c.Y, 0), complex(c.Want, 0))
		restore()
	}
}

// TestShrinkAndClip checks the soft threshold and the clip against math/big,
// over the whole range of each type.
func TestShrinkAndClip(t *testing.T) {
	testkit.EachTarget(t, func(t *testing.T) {
		testkit.Check(t, func(t *rapid.T) {
			for range 5 {
				checkShrinkAndClip[float64](t)
				checkShrinkAndClip[float32](t)
				checkShrinkAndClip[complex128](t)
				checkShrinkAndClip[complex64](t)
			}
		})
	})
}

func checkShrinkAndClip[T kernels.Scalar](t *rapid.T) {
	f := lpFormatOf[T]()
	// The parts and the threshold share an exponent, give or take a little or a lot.
	exponent := rapid.OneOf(rapid.IntRange(f.low, f.high), rapid.IntRange(f.low, f.low+60), rapid.IntRange(f.high-2, f.high)).Draw(t, "exponent")
	draw := func(name string) float64 {
		below := rapid.SampledFrom([]int{0, 0, 0, 1, 3, 30, 200}).Draw(t, name+" shift")
		mantissa := float64(rapid.Int64Range(-1<<52, 1<<52-1).Draw(t, name)^0x5555555555555) / (1 << 52)
		return f.round(max(-f.largest, min(f.largest, math.Ldexp(mantissa, exponent-below))))
	}
	re, im, threshold := draw("re"), 0.0, math.Abs(draw("t"))
	if kernels.IsComplex[T]() {
		im = draw("im")
	}
	exact := func(v float64) *big.Float { return new(big.Float).SetPrec(200).SetFloat64(v) }
	share := exact(1) // of x that the clip keeps
	if modulus := lpHypot(exact(re), exact(im)); modulus.Sign() > 0 {
		share.Quo(exact(threshold), modulus)
	}
	ratio, _ := share.Float64()
	if ratio > 1 {
		share = exact(1)
	}
	times := func(gain *big.Float) complex128 {
		a, _ := exact(0).Mul(gain, exact(re)).Float64()
		b, _ := exact(0).Mul(gain, exact(im)).Float64()
		return complex(a, b)
	}

	x, z, inside := filled[T](re, im), make([]T, copies), ratio > 1+8*f.eps
	kernels.SoftThreshold(z, x, threshold)
	checkNear(t, z, complex(re, im), times(exact(0).Sub(exact(1), share)))
	if inside && z[0] != 0 {
		t.Fatalf("%v is below %v, but gives %v", x[0], threshold, z[0])
	}
	kernels.ClipWeighted(z, x, weights[T](threshold), 1)
	// A clip is accurate relative to its result, however large x is.
	checkNear(t, z, times(share), times(share))
	if inside && z[0] != x[0] {
		t.Fatalf("%v is within %v, but moves to %v", x[0], threshold, z[0])
	}
}
