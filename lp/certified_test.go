package lp_test

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox/internal/lpref"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/lp"
)

const (
	eps       = 0x1p-52
	step      = math.SmallestNonzeroFloat64
	casesFile = "../testdata/lp.csv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// problem is one y and λ with its reference answer.
type problem struct {
	e         *lp.Exponent
	y, lambda float64
	gain      *big.Float // on the side of the jump that Threshold gives
}

func newProblem(t *testing.T, e *lp.Exponent, ref *lpref.Solver, y, lambda float64) problem {
	t.Helper()
	pr := problem{e, y, lambda, lpref.Big(0)}
	if y == 0 {
		return pr
	}
	gain, excess := ref.Solve(lpref.Big(math.Abs(y)), lpref.Big(lambda))
	active := math.Abs(y) > e.Threshold(lambda)
	if active && excess <= 0 || !active && excess > eps/16 {
		t.Errorf("p = %v, λ = %v: y = %v is on the wrong side of the threshold", e.P(), lambda, y)
	}
	if active {
		pr.gain = gain
	}
	return pr
}

func (pr problem) holds(x, bound float64) bool {
	return lpref.Error(x, pr.y, pr.gain).Cmp(lpref.Big(bound)) <= 0
}

// check runs every method on pr. Only a result too small to hold tol, or the
// series alone, may refuse.
func (pr problem) check(t *testing.T, tol float64) {
	t.Helper()
	e, size := pr.e, math.Abs(pr.y)
	methods := map[string]func(y, lambda, tol float64) (lp.Certificate, error){"Certified": e.Certified, "MellinBarnes": e.MellinBarnes}
	if e.P() < 0.9 || size > 1.1*e.Threshold(pr.lambda) {
		methods["Series"] = e.Series
	}
	for name, method := range methods {
		c, err := method(pr.y, pr.lambda, tol)
		if errors.Is(err, lp.ErrTolerance) && size < step/tol*1.01 {
			continue
		}
		if err != nil || !pr.holds(c.X, c.Bound) || c.Bound > tol*size {
			t.Fatalf("p = %v: %s(%v, %v, %v) = %+v, %v; the error is %.3g",
				e.P(), name, pr.y, pr.lambda, tol, c, err, lpref.Error(c.X, pr.y, pr.gain))
		}
		bound := must(e.Residual(c.X, pr.y, pr.lambda))
		if !c.Undecided && !pr.holds(c.X, bound) || size > 1e-290 && bound > 2.01*c.Bound+2*eps*size {
			t.Fatalf("p = %v: Residual(%v, %v, %v) = %v, and %s gave %+v", e.P(), c.X, pr.y, pr.lambda, bound, name, c)
		}
	}
}

func TestBoundsHoldOnReferenceFile(t *testing.T) {
	var e *lp.Exponent
	var ref *lpref.Solver
	for _, c := range lpref.Cases(t, casesFile) {
		if e == nil || e.P() != c.P {
			e, ref = must(lp.New(c.P)), lpref.New(c.P)
		}
		pr := newProblem(t, e, ref, c.Y, c.Lambda)
		if got := lpref.Float(new(big.Float).Mul(pr.gain, lpref.Big(c.Y))); got != c.Want {
			t.Errorf("%+v: math/big gives %v", c, got)
		}
		for _, tol := range []float64{0.5, 1e-3, 1e-8, 1e-14} {
			pr.check(t, tol)
		}
	}
}

func TestBoundsHoldOnRandomCases(t *testing.T) {
	exponents, each := 250, 400
	if testing.Short() {
		exponents, each = 10, 100
	}
	rng := rand.New(rand.NewPCG(1, 4))
	for _, p := range lpref.Exponents(rng, exponents) {
		e, ref := must(lp.New(p)), lpref.New(p)
		for range each {
			lambda := lpref.Strength(rng, -1074, 1024)
			y := min(e.Threshold(lambda)*lpref.Distance(rng, 54), math.MaxFloat64) * float64(1-2*rng.IntN(2))
			pr := newProblem(t, e, ref, y, lambda)
			pr.check(t, 1e-14)
			pr.check(t, math.Pow(10, -14*rng.Float64()))
			terms := rng.IntN(200)
			if c := must(e.PartialSum(y, lambda, terms)); !pr.holds(c.X, c.Bound) || c.Terms > terms {
				t.Fatalf("p = %v: PartialSum(%v, %v, %d) = %+v", p, y, lambda, terms, c)
			}
		}
	}
}

func TestExtremeScales(t *testing.T) {
	for _, p := range []float64{step, 1e-300, 0.5, 1 - eps/2} {
		e, ref := must(lp.New(p)), lpref.New(p)
		for _, lambda := range []float64{step, 1e-300, 1, math.MaxFloat64} {
			for _, y := range []float64{step, 1e-309, 1e-300, 1, 1e300, math.MaxFloat64} {
				newProblem(t, e, ref, y, lambda).check(t, 1e-14)
			}
		}
	}
}

func TestChoiceOfMethod(t *testing.T) {
	e := must(lp.New(0.99))
	tau := e.Threshold(1)
	for _, c := range []struct {
		y    float64
		want lp.Method
	}{{tau / 2, lp.Exact}, {tau * 1.0001, lp.MellinBarnes}, {tau * 3, lp.Series}} {
		loose, tight := must(e.Certified(c.y, 1, 1e-4)), must(e.Certified(c.y, 1, 1e-14))
		if tight.Method != c.want || tight.Undecided {
			t.Errorf("y = %v: %+v, want %v", c.y, tight, c.want)
		}
		if c.want != lp.Exact && loose.Terms+loose.Nodes >= tight.Terms+tight.Nodes {
			t.Errorf("y = %v: %+v is no cheaper than %+v", c.y, loose, tight)
		}
	}
}

func TestLongSeries(t *testing.T) {
	e := must(lp.New(0.99))
	y := e.Threshold(1) * (1 + 1e-12)
	c := must(e.Series(y, 1, 1e-14))
	if c.Terms < 5000 || !newProblem(t, e, lpref.New(0.99), y, 1).holds(c.X, c.Bound) {
		t.Errorf("%+v", c)
	}
	e = must(lp.New(1 - 1e-9))
	if _, err := e.Series(e.Threshold(1)*(1+1e-12), 1, 1e-14); !errors.Is(err, lp.ErrTolerance) {
		t.Errorf("a series of 1e11 terms gave %v", err)
	}
}

func TestUndecidedOnlyAtTheThreshold(t *testing.T) {
	for _, p := range []float64{1e-9, 0.5, 0.9, 1 - 1e-12} {
		e := must(lp.New(p))
		tau, jump := e.Threshold(0.8), e.Jump(0.8)
		y := math.Nextafter(tau, 0)
		for _, want := range []bool{false, true, true, false} {
			c := must(e.Certified(-y, 0.8, 1e-14))
			nearest, farthest, err := e.Minimisers(-y, 0.8)
			if err != nil || c.Undecided != want || (c.X == 0) != (y <= tau) || (nearest != farthest) != want {
				t.Errorf("p = %v, y = %v: %+v, minimisers %v and %v, %v", p, y, c, nearest, farthest, err)
			}
			if want && (nearest != 0 || farthest != -jump) || !want && math.Abs(nearest-c.X) > c.Bound+eps*y {
				t.Errorf("p = %v, y = %v: minimisers %v and %v", p, y, nearest, farthest)
			}
			if worst := max(must(e.Residual(nearest, -y, 0.8)), must(e.Residual(farthest, -y, 0.8))); worst > 4*eps*y {
				t.Errorf("p = %v, y = %v: a minimiser has the residual bound %v", p, y, worst)
			}
			y = math.Nextafter(y, 2*y)
		}
	}
}

func TestResidualCatchesWrongAnswers(t *testing.T) {
	for _, p := range []float64{0.01, 0.5, 0.999} {
		e, ref := must(lp.New(p)), lpref.New(p)
		tau := e.Threshold(2)
		for _, y := range []float64{0.999999 * tau, 1.000001 * tau, 5 * tau} {
			pr := newProblem(t, e, ref, y, 2)
			right := must(e.Certified(y, 2, 1e-14)).X
			// The smaller root has no residual at all, but is a maximum.
			maximum := 0.0
			for range 200 {
				maximum = math.Pow(2*p/(y-maximum), 1/(1-p))
			}
			for _, x := range []float64{right + 1e-13*y, right - 1e-13*y, 0, e.Jump(2), maximum, y, -right, 3 * y, step, -1e308} {
				if bound := must(e.Residual(x, y, 2)); !pr.holds(x, bound) {
					t.Errorf("p = %v, y = %v: %v passes with the bound %v, but the answer is %v", p, y, x, bound, right)
				}
			}
		}
	}
}

func TestInvalidArguments(t *testing.T) {
	e, nan, inf := must(lp.New(0.5)), math.NaN(), math.Inf(1)
	for _, method := range []func(y, lambda, tol float64) (lp.Certificate, error){e.Certified, e.Series, e.MellinBarnes} {
		for _, a := range [][3]float64{{nan, 1, 1}, {-inf, 1, 1}, {2, -1, 1}, {2, nan, 1}, {2, inf, 1}, {2, 1, 0}, {0, 1, -1}, {2, 1, nan}, {2, 1, inf}} {
			if _, err := method(a[0], a[1], a[2]); err == nil || errors.Is(err, lp.ErrTolerance) {
				t.Errorf("%v gave %v", a, err)
			}
		}
		if _, err := method(2, 1, 1e-17); !errors.Is(err, lp.ErrTolerance) {
			t.Errorf("a tolerance below rounding gave %v", err)
		}
		if c := must(method(-3, 0, 1e-30)); c != (lp.Certificate{X: -3}) {
			t.Errorf("λ = 0 gave %+v", c)
		}
	}
	_, few := e.PartialSum(2, 1, -1)
	_, many := e.PartialSum(2, 1, lp.MaxTerms+1)
	_, claim := e.Residual(nan, 2, 1)
	_, _, strength := e.Minimisers(2, -1)
	if few == nil || many == nil || claim == nil || strength == nil {
		t.Errorf("errors: %v, %v, %v, %v", few, many, claim, strength)
	}
}

func TestCertifiedDoesNotAllocate(t *testing.T) {
	e := must(lp.New(0.9))
	y := e.Threshold(1) * 1.001
	if n := testkit.AllocsPerRun(10, func() {
		must(e.Certified(y, 1, 1e-14))
		must(e.Certified(2*y, 1, 1e-14))
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

// With -v this prints the table in docs/lp.md.
func TestErrorAgainstTerms(t *testing.T) {
	const p, lambda = 2.0 / 3, 0.8
	e, ref := must(lp.New(p)), lpref.New(p)
	for _, distance := range []float64{1.0001, 4} {
		pr := newProblem(t, e, ref, distance*e.Threshold(lambda), lambda)
		report := func(c lp.Certificate) {
			err := lpref.Float(lpref.Error(c.X, pr.y, pr.gain))
			t.Logf("y = %vτ, %v, %d terms, %d nodes: error %.1e, bound %.1e", distance, c.Method, c.Terms, c.Nodes, err, c.Bound)
			if err > c.Bound || c.Bound > 5*err+4*eps*pr.y {
				t.Error("that bound is wrong or loose")
			}
		}
		for terms := 1; terms <= 256; terms *= 2 {
			report(must(e.PartialSum(pr.y, lambda, terms)))
		}
		for _, tol := range []float64{1e-4, 1e-9, 1e-14} {
			report(must(e.MellinBarnes(pr.y, lambda, tol)))
		}
	}
}
