package lpseries

import (
	"math"
	"strconv"
	"testing"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/lpref"
	"github.com/proxkernel/prox/internal/testkit"
)

// exponents covers both ends, where the fit is hardest.
func exponents() []float64 {
	ps := []float64{5e-324, 1e-300, 1e-17, 1e-9, 1e-6, 1e-3, 0.01, 0.1, 0.3, 0.5, 2.0 / 3, 0.7, 0.8, 0.9, 0.95, 0.99}
	step := 1
	if testing.Short() {
		step = 15
	}
	for n := 53; n >= 8; n -= step {
		ps = append(ps, 1-dd.Pow2(-n))
	}
	return ps
}

// shrink returns 1 − w·P(u) with the roundings of a target that has no FMA.
func shrink[F float32 | float64](c *Call[F], w F) F {
	v := 1 - F(c.Ratio*w) //nolint:unconvert // prevents fusing
	for range c.Roots {
		v = F(math.Sqrt(float64(v)))
	}
	var sum F
	for _, a := range c.Series {
		sum = F(sum*(v-c.Mid)) + a //nolint:unconvert // prevents fusing
	}
	return max(F(dd.Product(-float64(w), float64(sum)).Plus(1).Hi), c.Floor)
}

// model follows the comment on Call, with a correctly rounded power.
func model[F float32 | float64](e *Exponent, y, lambda F, degree int) F {
	if y == 0 {
		return 0
	}
	var c Call[F]
	Prepare(&c, e, lambda, degree)
	m, n := dd.Split(math.Abs(float64(y)))
	ln2 := dd.Of(2).Log()
	octaves := dd.Of(m).Log().Times(float64(degree)).Sub(dd.Of(float64(c.Centre)).Log()).Div(ln2).
		Plus(float64(degree*n) - float64(c.CentreExp)).Plus(float64(c.Offset))
	if octaves.Hi <= 1e-28 {
		return 0
	}
	w := octaves.Mul(dd.Sum(float64(c.RateHi), float64(c.RateLo))).Mul(ln2).Neg().Exp()
	return y * shrink(&c, F(w.Hi))
}

func TestModelMatchesReference(t *testing.T) {
	var e *Exponent
	for _, row := range lpref.Cases(t, "../../testdata/lp.csv") {
		bits, p, lambda, y, want, tau := row.Bits, row.P, row.Lambda, row.Y, row.Want, row.Threshold
		if e == nil || e.Constants().P != p {
			e = New(p, 0)
		}
		if got := e.Threshold(lambda); got != tau && got != math.Nextafter(tau, 0) {
			t.Errorf("%v: threshold %v", row, got)
		}
		for degree := 1; degree <= 2; degree++ {
			got, eps := model(e, y, lambda, degree), 0x1p-52
			if bits == 32 {
				got, eps = float64(model(e, float32(y), float32(lambda), degree)), 0x1p-23
			}
			if !(math.Abs(got-want) <= 2*eps*math.Abs(y)) {
				t.Errorf("%v, degree %d: got %v", row, degree, got)
			}
		}
	}
}

func seriesError[F float32 | float64](e *Exponent) (c Call[F], worst float64) {
	Prepare(&c, e, 1, 1)
	k, z := e.Constants(), dd.Of(1)
	const points = 600
	for i := range points + 1 {
		t := 1 - float64(i)/points
		w := F(1 - t*math.Exp(-40*math.Pow(1-t, 4)))
		z, _ = solve(k.Q, k.Gain.Times(k.P).Times(float64(w)), z)
		worst = max(worst, math.Abs(z.Plus(-float64(shrink(&c, w))).Hi))
	}
	return c, worst / formatOf[F]().eps()
}

func TestSeriesIsAccurate(t *testing.T) {
	for _, p := range exponents() {
		e := New(p, 0)
		wide, wideError := seriesError[float64](e)
		narrow, narrowError := seriesError[float32](e)
		t.Logf("p = %-22v float64: %d roots, degree %2d, %.2f eps; float32: %d roots, degree %2d, %.2f eps",
			p, wide.Roots, len(wide.Series)-1, wideError, narrow.Roots, len(narrow.Series)-1, narrowError)
		if !(max(wideError, narrowError) <= 1) {
			t.Errorf("p = %v: errors of %.2f and %.2f eps", p, wideError, narrowError)
		}
	}
}

func TestToleranceShortensTheSeries(t *testing.T) {
	for _, p := range []float64{0.1, 0.5, 0.7, 0.99, 0.9999, 1 - 1e-7} {
		full, _ := seriesError[float64](New(p, 0))
		for _, tol := range []float64{1e-12, 1e-8, 1e-5, 1e-2} {
			e := New(p, tol)
			wide, wideError := seriesError[float64](e)
			_, narrowError := seriesError[float32](e)
			wideBound, narrowBound := e.Bounds()
			t.Logf("p = %v, tolerance %v: %d roots, degree %d, error %.3g, bound %.3g",
				p, tol, wide.Roots, len(wide.Series)-1, wideError*0x1p-52, wideBound)
			if wide.cost() >= full.cost() || wideError*0x1p-52 > wideBound || narrowError*0x1p-23 > narrowBound {
				t.Errorf("p = %v, tolerance %v: no shorter, or outside its bound", p, tol)
			}
		}
	}
}

func TestRulesReachTheirAccuracy(t *testing.T) {
	for _, p := range exponents() {
		e := New(p, 0)
		k, s := e.Constants(), e.Series()
		for i := range s.Rules {
			rule, z, worst := &s.Rules[i], dd.Of(1), 0.0
			for n := 4.0; n > -40 && p > 1e-100; n -= 0.25 {
				w := dd.Of(-math.Exp(n)).Exp()
				rho := k.Ratio.Mul(w)
				z, _ = solve(k.Q, rho.Mul(k.Radius), z)
				// The series' own coefficients are rounded, which leaves 2⁻⁵³.
				rest, power := z.Neg().Plus(1), rho
				for j := 1; j <= rule.Terms; j++ {
					rest, power = rest.Sub(power.Times(s.Coefficient(j))), power.Mul(rho)
				}
				got, _ := rule.Remainder(-rho.Log().Hi, 0)
				worst = max(worst, math.Abs(got-rest.Hi))
			}
			if !(worst <= rule.Accuracy+0x1p-53) {
				t.Errorf("p = %v: the rule after %d terms errs by %.3g", p, rule.Terms, worst)
			}
		}
	}
}

func TestThresholdIsTheLastZero(t *testing.T) {
	for _, p := range exponents() {
		e := New(p, 0)
		for _, lambda := range []float64{5e-324, 3e-320, 1e-308, 1e-100, 0.5, 1, 7, 1e200, math.MaxFloat64} {
			tau := e.Threshold(lambda)
			var c Call[float64]
			Prepare(&c, e, lambda, 1)
			next := math.Nextafter(tau, math.Inf(1))
			if model(e, tau, lambda, 1) != 0 || tau >= 0x1p-960 && model(e, next, lambda, 1) == 0 {
				t.Errorf("p = %v, λ = %v: threshold %v is not the last zero", p, lambda, tau)
			}
			if c.Centre < math.Sqrt2/2 || c.Centre >= math.Sqrt2 || c.Offset > 0 {
				t.Errorf("p = %v, λ = %v: centre %v, offset %v", p, lambda, c.Centre, c.Offset)
			}
		}
	}
}

func TestPrepareDoesNotAllocate(t *testing.T) {
	e := New(0.5, 0)
	if n := testkit.AllocsPerRun(10, func() {
		var c Call[float32]
		Prepare(&c, e, 0.3, 2)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkPrepare(b *testing.B) {
	e, lambda := New(0.7, 0), 0.5
	var c Call[float64]
	for b.Loop() {
		Prepare(&c, e, lambda, 1)
		lambda += 0.37
	}
}

func BenchmarkNew(b *testing.B) {
	for _, p := range []float64{1e-300, 0.7, 0.99, 1 - 1e-6, 1 - 0x1p-53} {
		b.Run("p="+strconv.FormatFloat(p, 'g', -1, 64), func(b *testing.B) {
			for b.Loop() {
				New(p, 0)
			}
		})
	}
}
