package kernels_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/lpref"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/lp"
)

func TestLpResidual(t *testing.T) {
	t.Run("float64", testLpResidual[float64])
	t.Run("float32", testLpResidual[float32])
	t.Run("complex128", testLpResidual[complex128])
	t.Run("complex64", testLpResidual[complex64])
}

func testLpResidual[T kernels.Scalar](t *testing.T) {
	t.Run("special", func(t *testing.T) { testkit.EachTarget(t, testLpResidualSpecial[T]) })
	rng := rand.New(rand.NewPCG(8, 4))
	eachLpSample(t, 10, func(t *testing.T, p float64, samples []*lpSample[T]) {
		e, loose := lpNew(t, p), lpNew(t, p, lp.Tolerance(1e-3))
		for _, s := range samples {
			right := s.prox(e)
			checkLpBounds(t, e, s, right, 48*s.eps)
			checkLpBounds(t, e, s, s.prox(loose), 2.2e-3)

			// Wrong in the last bits, grossly, in sign or phase, and in the zeros.
			wrong := slices.Clone(right)
			for i := range wrong {
				if rng.IntN(8) == 0 {
					wrong[i] = s.x[i]
				}
				parts := kernels.Parts(wrong[i : i+1])
				factors := [...]float64{1 + 64*s.eps, 1 - 64*s.eps, 1 - rng.Float64(), 1e-3, 1e-20, -1, 0, 1}
				parts.Set(0, min(max(parts.At(0)*factors[rng.IntN(len(factors))], -s.largest), s.largest))
			}
			checkLpBounds(t, e, s, wrong, math.Inf(1))
		}
	})
}

// checkLpBounds requires the bound of each element to hold and to be at most
// limit, and those of the slice to be their maximum and sum.
func checkLpBounds[T kernels.Scalar](t *testing.T, e *lp.Exponent, s *lpSample[T], z []T, limit float64) {
	t.Helper()
	var largest, count float64
	for i, a := range s.answers {
		bound, undecided := s.certify(e, z, i, i+1)
		largest, count = max(largest, bound), count+undecided
		// Subnormal steps count toward rounding only at the threshold.
		step := s.step / lpref.Float(a.modulus)
		err := s.error(z, i, undecided*(25*s.eps+3*step), 4*undecided)
		normal := lpref.Float(a.modulus)*lpref.Float(a.gain) > s.step/s.eps
		if !(err <= bound) || normal && bound > limit+55*s.eps*undecided {
			t.Errorf("p = %v, t = %v, x = %v, weighted %v: %v errs by %.3g with the bound %.3g, %.3g from the threshold",
				e.P(), s.t, s.x[i], s.w.Len() > 0, z[i], err, bound, a.excess)
		}
	}
	if bound, undecided := s.certify(e, z, 0, len(z)); bound != largest || undecided != count {
		t.Errorf("p = %v: the slice gives %v and %v, its elements %v and %v", e.P(), bound, undecided, largest, count)
	}
}

func testLpResidualSpecial[T kernels.Scalar](t *testing.T) {
	e, inf, nan := lpNew(t, 0.5), math.Inf(1), math.NaN()
	const small = 1e-5
	element := func(v float64) []T {
		x := make([]T, 1)
		kernels.Parts(x).Set(0, v)
		return x
	}
	// At λ = 1 the threshold is 1.5, the jump is 1, and the prox of 4.25 is 4.
	for _, c := range []struct{ z, x, t, w, low, high, undecided float64 }{
		{4, 4.25, 1, 1, 0, small, 0},
		{4.001, 4.25, 1, 1, 2e-4, 4e-4, 0},
		{0, 4.25, 1, 1, 1, 1, 0},
		{-4, 4.25, 1, 1, 1, inf, 0},
		{0.0625, 2.0625, 1, 1, inf, inf, 0},      // the smaller root
		{0.765625, 1.3370536, 1, 1, inf, inf, 0}, // a local minimum below the threshold
		{0, 1.5, 1, 1, 0, 0, 1},
		{1, 1.5, 1, 1, 0, small, 1},
		{0, 0, 1, 1, 0, 0, 0},
		{0, 0, 0, 1, 0, 0, 0},
		{0, 0, 1, 0, 0, 0, 0},
		{1, 0, 0, 1, inf, inf, 0},
		{3, 3, 0, 1, 0, small, 0},
		{3, 3, 0, inf, 0, small, 0},
		{3, 3, inf, 0, 0, small, 0},
		{0, 3, 0, 1, 1, 1, 0},
		{0, 3, inf, 1, 0, 0, 0},
		{0, 3, 1, inf, 0, 0, 0},
		{3, 3, 1, inf, inf, inf, 0},
		{-inf, -inf, inf, 1, 0, 0, 0},
		{3, inf, 1, 1, inf, inf, 0},
		{inf, 3, 1, 1, inf, inf, 0},
		{inf, 3, 1, 0, inf, inf, 0},
		{nan, 3, 1, 1, nan, nan, 0},
		{0, nan, 1, 1, nan, nan, 0},
	} {
		report := func(bound, undecided float64) {
			if !(bound >= c.low && bound <= c.high || math.IsNaN(bound) && math.IsNaN(c.low)) || undecided != c.undecided {
				t.Errorf("%+v: bound %v, %v undecided", c, bound, undecided)
			}
		}
		report(kernels.LpResidualWeighted(element(c.z), element(c.x), kernels.RealsOf[T]([]float64{c.w}), e, c.t))
		if c.w == 1 {
			report(kernels.LpResidual(element(c.z), element(c.x), e, c.t))
		}
	}
}
