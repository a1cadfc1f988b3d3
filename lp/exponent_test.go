package lp_test

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/proxkernel/prox/internal/lpref"
	"github.com/proxkernel/prox/lp"
)

func TestNewRefuses(t *testing.T) {
	for _, p := range []float64{0, 1, -0.5, 2, math.NaN(), math.Inf(1)} {
		if _, err := lp.New(p); err == nil {
			t.Errorf("p = %v is accepted", p)
		}
	}
	for _, tol := range []float64{0, -1, math.NaN(), math.Inf(1)} {
		if _, err := lp.New(0.5, lp.Tolerance(tol)); err == nil {
			t.Errorf("the tolerance %v is accepted", tol)
		}
	}
	if _, err := lp.New(0.5, lp.Tolerance(1e-16)); !errors.Is(err, lp.ErrTolerance) {
		t.Errorf("a tolerance below rounding gave %v", err)
	}
}

func TestZeroExponentPanicsClearly(t *testing.T) {
	for _, e := range []*lp.Exponent{nil, {}} {
		func() {
			defer func() {
				if message, _ := recover().(string); !strings.Contains(message, "lp.New") {
					t.Errorf("panic %q", message)
				}
			}()
			e.Threshold(1)
		}()
	}
}

func TestThresholdAndJump(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 4))
	for _, p := range lpref.Exponents(rng, 14) {
		e, ref := must(lp.New(p)), lpref.New(p)
		floor, _ := ref.Solve(lpref.Big(1e-9), lpref.Big(1))
		for range 200 {
			lambda := lpref.Strength(rng, -1074, 1024)
			want, got := ref.Threshold(lpref.Big(lambda)), e.Threshold(lambda)
			above := lpref.Big(math.Nextafter(got, math.Inf(1)))
			if above.Cmp(want) <= 0 || new(big.Float).Mul(lpref.Big(got), lpref.Big(0).Sub(lpref.Big(1), lpref.Big(eps/32))).Cmp(want) > 0 {
				t.Fatalf("p = %v, λ = %v: threshold %v, want %.20g", p, lambda, got, want)
			}
			jump := lpref.Float(want.Mul(want, floor))
			if got := e.Jump(lambda); !(math.Abs(got-jump) <= eps*jump+step) {
				t.Fatalf("p = %v, λ = %v: jump %v, want %v", p, lambda, got, jump)
			}
		}
	}
}

func TestThresholdSpecialValues(t *testing.T) {
	e := must(lp.New(0.5))
	for _, c := range [][3]float64{{0, 0, 0}, {1, 1.5, 1}, {8, 6, 4}, {27, 13.5, 9}, {math.Inf(1), math.Inf(1), math.Inf(1)}} {
		if tau, jump := e.Threshold(c[0]), e.Jump(c[0]); tau != c[1] || jump != c[2] {
			t.Errorf("λ = %v: threshold %v and jump %v", c[0], tau, jump)
		}
	}
	for _, lambda := range []float64{-1, math.NaN()} {
		if !math.IsNaN(e.Threshold(lambda)) || !math.IsNaN(e.Jump(lambda)) {
			t.Errorf("λ = %v does not give NaN", lambda)
		}
	}
}

func TestCoefficients(t *testing.T) {
	for _, p := range []float64{1e-300, 0.25, 0.5, 0.99, 1 - 1e-12} {
		e, q := must(lp.New(p)), new(big.Float).Sub(lpref.Big(1), lpref.Big(p))
		if want := math.Pow(1-p, 1-p) / math.Pow(2-p, 2-p); math.Abs(e.Radius()-want) > 4*eps*want {
			t.Errorf("p = %v: radius %v, want %v", p, e.Radius(), want)
		}
		for _, n := range []int{1, 2, 3, 17, 129, 130, 400} {
			// Γ(nr − 1)/Γ(nq) is a rising factorial.
			product, nq := lpref.Big(1), new(big.Float).Mul(q, lpref.Big(float64(n)))
			for i := range n - 1 {
				product.Mul(product, new(big.Float).Add(nq, lpref.Big(float64(i)))).Quo(product, lpref.Big(float64(i+2)))
			}
			want, tol := lpref.Float(product), eps
			if n > 129 {
				tol = 32 * eps
			}
			if got := e.Coefficient(n); !(math.Abs(got-want) <= tol*want) {
				t.Errorf("p = %v: coefficient %d is %v, want %v", p, n, got, want)
			}
		}
	}
	e := must(lp.New(0.5))
	if got, scaled := e.Coefficient(math.MaxInt), e.ScaledCoefficient(math.MaxInt); !math.IsInf(got, 1) || !(scaled > 0 && scaled < 1e-14) {
		t.Errorf("the last coefficient is %v, and %v scaled", got, scaled)
	}
}

func TestReportedBounds(t *testing.T) {
	for _, p := range []float64{1e-300, 0.1, 0.7, 0.9999} {
		if e := must(lp.New(p, lp.Option{})); e.Bound() != 4*eps || e.Bound32() != 0x1p-21 {
			t.Errorf("p = %v: bounds %v and %v", p, e.Bound(), e.Bound32())
		}
		for _, tol := range []float64{4 * eps, 2e-15, 1e-9, 1e-3, math.MaxFloat64} {
			e := must(lp.New(p, lp.Tolerance(tol)))
			if e.Bound() > tol || e.Bound() < 4*eps || e.Bound32() > max(tol, 0x1p-21) || e.Bound32() < 0x1p-21 {
				t.Errorf("p = %v, tolerance %v: bounds %v and %v", p, tol, e.Bound(), e.Bound32())
			}
		}
	}
}
