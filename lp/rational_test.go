package lp_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/lpref"
	"github.com/proxkernel/prox/lp"
)

func TestHypergeometricParameters(t *testing.T) {
	r := must(lp.NewRational(3, 6))
	upper, lower := r.Parameters(1)
	if a, b := r.Fraction(); a != 1 || b != 2 ||
		!slices.Equal(upper, []float64{1, 1.0 / 6, 0.5, 5.0 / 6}) || !slices.Equal(lower, []float64{1, 1.5, 0.5}) {
		t.Errorf("%d/%d has the parameters %v and %v", a, b, upper, lower)
	}
	for _, f := range [][2]int{{0, 1}, {1, 1}, {3, 2}, {-1, 2}, {-1, -2}, {1, 0}, {1, lp.MaxDenominator + 1}} {
		if _, err := lp.NewRational(f[0], f[1]); err == nil {
			t.Errorf("%d/%d is accepted", f[0], f[1])
		}
	}
	if _, err := r.Prox(1, -1); err == nil {
		t.Error("a negative strength is accepted")
	}
}

func TestHypergeometricFormMatchesReference(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for _, f := range [][3]int{{1, 2, 200}, {2, 3, 200}, {1, 3, 200}, {4, 5, 200}, {9, 10, 100}, {1, 256, 10}, {129, 256, 10}, {255, 256, 4}} {
		r := must(lp.NewRational(f[0], f[1]))
		e := r.Exponent()
		ref := lpref.New(e.P())
		for range f[2] {
			lambda := lpref.Strength(rng, -1074, 1000)
			y := -min(e.Threshold(lambda)*lpref.Distance(rng, 54), math.MaxFloat64)
			if x := must(r.Prox(y, lambda)); !newProblem(t, e, ref, y, lambda).holds(x, -4*eps*y+step) {
				t.Errorf("p = %d/%d: Prox(%v, %v) = %v", f[0], f[1], y, lambda, x)
			}
		}
	}
}

func TestRadicalForms(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for _, form := range []struct {
		p           float64
		prox        func(y, lambda float64) float64
		yUp, lambda int // scaling y and λ by these powers of two scales the answer exactly
	}{{0.5, lp.Half, 2, 3}, {2.0 / 3, lp.TwoThirds, 3, 4}} {
		e, ref := must(lp.New(form.p)), lpref.New(form.p)
		for range 2000 {
			lambda := 0.1 + 4*rng.Float64()
			y := -e.Threshold(lambda) * lpref.Distance(rng, 49)
			n := rng.IntN(500) - 250
			x := math.Ldexp(form.prox(math.Ldexp(y, n*form.yUp), math.Ldexp(lambda, n*form.lambda)), -n*form.yUp)
			if !newProblem(t, e, ref, y, lambda).holds(x, -4*eps*y) {
				t.Errorf("p = %v: the prox of %v at %v, scaled by %d, is %v", form.p, y, lambda, n, x)
			}
		}
		nan, inf := math.NaN(), math.Inf(1)
		for _, c := range [][3]float64{
			{0, 0, 0}, {0, 1, 0}, {-3, 0, -3}, {3, inf, 0}, {-inf, 1, -inf}, {inf, inf, inf}, {1e308, step, 1e308},
			{step, 1e308, 0}, {e.Threshold(1), 1, 0}, {nan, 1, nan}, {3, nan, nan}, {3, -1, nan},
		} {
			if got := form.prox(c[0], c[1]); got != c[2] && (!math.IsNaN(got) || !math.IsNaN(c[2])) {
				t.Errorf("p = %v: the prox of %v at %v is %v", form.p, c[0], c[1], got)
			}
		}
	}
}
