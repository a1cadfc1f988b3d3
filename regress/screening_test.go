package regress_test

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/solve"
)

// drawStudy draws a problem with any mix of the options, under one of the penalties.
func drawStudy(t *rapid.T, penalties func(n int) []prox.Functional) study {
	random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
	sometimes := func() bool { return random.IntN(4) == 0 }
	n, p := 12+random.IntN(50), 3+random.IntN(30+200*random.IntN(2))
	s := drawn(random.Uint64(), n, p)
	if sometimes() {
		s.y = append(s.y, floats.AddTo(make([]float64, n), mat.Col(nil, 0, s.x), s.y[0]))
		s.layout = regress.Layout(random.IntN(3))
	}
	if sometimes() {
		s.x.SetCol(p-1, mat.Col(nil, p-2, s.x))
	}
	if sometimes() {
		s.x.SetCol(1, slices.Repeat([]float64{0.3}, n))
	}
	if sometimes() {
		s.weights = make([]float64, n)
		for i := 1; i < n; i++ {
			s.weights[i] = 0.2 + 3*random.Float64()
		}
	}
	if sometimes() {
		s.unpenalized = []int{random.IntN(p)}
	}
	if random.IntN(2) == 0 {
		s = s.classified()
		// Fractions keep an unpenalised feature from separating the classes.
		for _, y := range s.y[:len(s.y)*len(s.unpenalized)] {
			floats.Scale(0.9, y)
			floats.AddConst(0.05, y)
		}
		for _, y := range s.y {
			y[1], y[2] = 0, 1
		}
	}
	s.settings.NoIntercept, s.settings.NoStandardize = sometimes(), sometimes()
	choices := penalties(len(s.blocks(func(_, _ int) float64 { return 0 })[0]))
	return s.with(prox.Scale(0.4*math.Pow(0.05, random.Float64()), choices[random.IntN(len(choices))]))
}

func TestSevenPenaltiesAreOptimal(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		s := drawStudy(t, seven)
		s.checkOptimal(t, s.fit(t))
	})
}

func TestScreeningFixesOnlyTrueZeros(t *testing.T) {
	certified, zeros := 0, 0
	testkit.Check(t, func(t *rapid.T) {
		s := drawStudy(t, func(n int) []prox.Functional { return append(screened(n), seven(n)[6], penalty.L2{}) })
		exact := s
		exact.settings.NoScreening, exact.settings.Solver.Tolerance = true, 1e-10
		want := exact.fit(t)
		if exact.checkOptimal(t, want); want.Certificate.Gap > 1e-7 || want.Screening.Passes != 0 {
			t.Fatalf("unscreened: gap %g, %+v", want.Certificate.Gap, want.Screening)
		}
		// Certificates must hold far from the solution too.
		for _, limit := range []int{2, 11, 0} {
			for _, s.settings.NoWorkingSets = range []bool{false, true} {
				s.settings.Solver.MaxUpdates = limit
				got, err := regress.Fit(t.Context(), s.problem(), s.settings)
				if err != nil {
					t.Fatal(err)
				}
				s.checkCertificate(t, got)
				for i, zero := range got.Screening.Zero {
					if zero && math.Abs(want.Coefficients[i]) > 1e-9 {
						t.Fatalf("coefficient %d is certified, but is %g", i, want.Coefficients[i])
					}
				}
				if limit == 0 {
					if s.checkOptimal(t, got); math.Abs(got.Objective-want.Objective) > 1e-8 {
						t.Fatalf("the objective is %v, and %v without screening", got.Objective, want.Objective)
					}
					certified += got.Screening.Certified
					zeros += floats.Count(func(v float64) bool { return v == 0 }, got.Coefficients)
				}
			}
		}
	})
	if 10*certified < 9*zeros {
		t.Errorf("only %d of %d zeros were certified", certified, zeros)
	}
}

func TestScreeningReport(t *testing.T) {
	const p = 300
	for _, f := range screened(p)[1:] {
		s := drawn(1, 30, p).with(prox.Scale(0.3, f))
		s.settings.NoWorkingSets, s.settings.Solver.Method = true, solve.Plain
		fit := s.fit(t)
		r, marked := fit.Screening, 0
		for _, zero := range r.Zero {
			if zero {
				marked++
			}
		}
		if r.Passes != 2+fit.Updates/10 || r.Certified != marked || r.Certified+r.Remaining != p || r.Certified < p/2 ||
			r.Rebuilds == 0 || r.ZeroTests < p || r.ZeroTests >= r.Passes*p {
			t.Errorf("%T: after %d updates: %+v", f, fit.Updates, r)
		}
	}
}

func TestOtherPenaltiesAreNotScreened(t *testing.T) {
	for _, f := range seven(40)[4:6] {
		fit := drawn(2, 20, 40).with(prox.Scale(0.1, f)).fit(t)
		if r := fit.Screening; fit.Certificate != nil || r.Passes != 0 || r.Zero != nil || r.Remaining != 40 {
			t.Errorf("%T: %+v", f, r)
		}
	}
}

func TestVariantsOfTheScreenedPenalties(t *testing.T) {
	const p = 40
	weights := make([]float64, p)
	for j := range weights {
		weights[j] = float64(j % 13 % 7)
	}
	oscar, err := regress.OSCAR(p, 0, 0.03)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		f       prox.Functional
		screens bool
	}{
		{penalty.L1{Weights: weights}, true}, {penalty.Lp{P: 1}, true}, {oscar, true}, {penalty.SLOPE{}, true},
		{penalty.ElasticNet{L1: 1}, true},
		{penalty.Fused{L1: 1, Fusion: 0.3, Weights: weights[1:]}, true}, {prox.Sum(penalty.TotalVariation{}, penalty.L1{}), true},
		{penalty.TotalVariation{}, false}, {penalty.Clustered{Fusion: 0.02}, false},
	} {
		for _, s := range []study{drawn(3, 80, p), drawn(3, 200, p).classified()} {
			s.penalty = prox.Scale(0.05, c.f)
			fit := s.fit(t)
			want := 0
			if c.screens {
				want = floats.Count(func(v float64) bool { return v == 0 }, fit.Coefficients)
			}
			if s.checkOptimal(t, fit); fit.Screening.Certified != want {
				t.Errorf("%T: %d certified, want %d", c.f, fit.Screening.Certified, want)
			}
		}
	}
}

func TestSLOPEWeights(t *testing.T) {
	bh, err := regress.BenjaminiHochberg(2, 0.1)
	checkNear(t, "Benjamini–Hochberg", bh.Weights, []float64{1.959963984540054, 1.644853626951473}, 1e-14)
	oscar, oscarErr := regress.OSCAR(3, 1, 0.5)
	checkNear(t, "OSCAR", oscar.Weights, []float64{2, 1.5, 1}, 0)
	if err = cmp.Or(err, oscarErr); err != nil {
		t.Error(err)
	}
	_, err = regress.BenjaminiHochberg(2, math.NaN())
	if _, oscarErr = regress.OSCAR(3, 1, -1); err == nil || oscarErr == nil {
		t.Errorf("bad parameters gave the errors %v and %v", err, oscarErr)
	}
}
