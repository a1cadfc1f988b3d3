package regress_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// normal returns standard normal columns, and the response x₀ + x₁ − x₂ + noise.
func normal(seed uint64, rows, columns int) study {
	random := rand.New(rand.NewPCG(seed, 7))
	s := study{x: mat.NewDense(rows, columns, nil), y: [][]float64{make([]float64, rows)}}
	s.x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, s.x)
	for i := range s.y[0] {
		s.y[0][i] = s.x.At(i, 0) + s.x.At(i, 1) - s.x.At(i, 2) + random.NormFloat64()
	}
	return s
}

// mapped returns the study with each entry of x replaced.
func (s study) mapped(entry func(i, j int, v float64) float64) study {
	x := new(mat.Dense)
	x.Apply(entry, s.x)
	s.x = x
	return s
}

func (s study) raw() study {
	s.settings.NoStandardize = true
	return s
}

// designs returns the problem with each kind of design.
func (s study) designs() map[string]regress.Problem {
	problems := map[string]regress.Problem{}
	for name, x := range map[string]regress.Design{"dense": regress.Dense(s.x), "sparse": sparseOf(s.x), "products": productsOf(s.x)} {
		p := s.problem()
		p.X = x
		problems[name] = p
	}
	return problems
}

// checkObjective checks that each kind of design converges to an objective, relatively.
func (s study) checkObjective(t failer, what string, want float64) {
	t.Helper()
	for name, p := range s.designs() {
		fit, err := regress.Fit(t.Context(), p, s.settings)
		if err != nil {
			t.Fatalf("%s, %s: %v", what, name, err)
		}
		if fit.Termination != regress.Converged || !(math.Abs(fit.Objective-want) <= 1e-6*math.Abs(want)) {
			t.Fatalf("%s, %s: %v at %v after %d updates, want %v", what, name, fit.Termination, fit.Objective, fit.Updates, want)
		}
	}
}

// leastSquares returns the least loss of a Gaussian study with no penalty, by a QR factorisation.
func (s study) leastSquares(t failer) float64 {
	t.Helper()
	n, _ := s.x.Dims()
	var x, beta, residuals mat.Dense
	if x.CloneFrom(s.x); !s.settings.NoIntercept {
		x.Reset()
		x.Augment(s.x, mat.NewDense(n, 1, slices.Repeat([]float64{1}, n)))
	}
	y := mat.NewDense(n, 1, s.y[0])
	if err := beta.Solve(&x, y); err != nil {
		t.Fatalf("%v", err)
	}
	residuals.Mul(&x, &beta)
	residuals.Sub(&residuals, y)
	return math.Pow(mat.Norm(&residuals, 2), 2) / float64(2*n)
}

func TestRareFeaturesInManySamples(t *testing.T) {
	const n, p, ones = 15_000, 20, 30
	if testing.Short() {
		t.Skip("slow under emulation")
	}
	for seed := range uint64(3) {
		random, y := rand.New(rand.NewPCG(seed, 1)), make([]float64, n)
		start, row := []int{0}, []int(nil)
		for range p {
			row = append(row, slices.Sorted(slices.Values(random.Perm(n)[:ones]))...)
			start = append(start, len(row))
		}
		for i := range y {
			y[i] = float64(random.IntN(2))
		}
		x := regress.Sparse(n, p, start, row, slices.Repeat([]float64{1}, len(row)))
		path, err := regress.FitPath(t.Context(), regress.Problem{X: x, Loss: regress.Binomial(y), Penalty: penalty.L1{}}, regress.Grid{}, regress.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		for i, fit := range path.Fits {
			if fit.Termination != regress.Converged || i > 0 && fit.Objective >= path.Fits[i-1].Objective {
				t.Fatalf("point %d: %v at %v", i, fit.Termination, fit.Objective)
			}
		}
	}
}

// opaqueBall is a user's ball, of which regress knows only the projection.
type opaqueBall struct{ radius float64 }

func (opaqueBall) Convex() bool { return true }

func (b opaqueBall) Project(dst, x []float64, in space.Space[float64]) {
	floats.ScaleTo(dst, min(1, b.radius/in.Norm(x)), x)
}

func TestInactiveConstraintBesideAHugeColumn(t *testing.T) {
	base := normal(1, 200, 4)
	want := base.leastSquares(t)
	for _, c := range []float64{1e7, 1e9, 1e15} {
		s := base.mapped(func(_, j int, v float64) float64 { return v * []float64{c, 1, 1, 1}[j] })
		for _, f := range []prox.Functional{
			set.L2Ball{Radius: 10}, set.GroupBall{Groups: penalty.Blocks(2), Radii: []float64{10, 10}}, set.L1Ball{Radius: 10},
			opaqueBall{10}, prox.Distance(set.L2Ball{Radius: 10}), prox.Translate(set.L2Ball{Radius: 10}, []float64{1, 1, 1, 1}),
		} {
			s.with(f).checkObjective(t, fmt.Sprintf("%T at %g", f, c), want)
		}
	}
}

// A huge column's coefficient is too small for the penalty to notice. So the fit is
// that of the other three columns, with the first unpenalised.
func TestUnstandardisedPenaltyBesideAHugeColumn(t *testing.T) {
	base := normal(1, 200, 4).raw()
	s := base.mapped(func(_, j int, v float64) float64 { return v * []float64{1e9, 1, 1, 1}[j] })
	base.unpenalized = []int{0}
	for _, pair := range [][2]prox.Functional{
		{penalty.GroupL2{Groups: penalty.Blocks(2)}, penalty.GroupL2{Groups: penalty.Labels([]int{0, 1, 1})}},
		{penalty.L2{}, penalty.L2{}},
		{penalty.SLOPE{Weights: []float64{4, 3, 2, 1}}, penalty.SLOPE{Weights: []float64{4, 3, 2}}},
		{penalty.Clustered{L1: 1, Fusion: 0.5}, penalty.Clustered{L1: 1.5, Fusion: 0.5}},
		{penalty.Fused{L1: 1, Fusion: 2}, prox.Sum(penalty.L1{Weights: []float64{3, 1, 1}}, prox.Scale(2, penalty.TotalVariation{}))},
		{penalty.LInf{}, penalty.LInf{}},
	} {
		s.with(prox.Scale(0.05, pair[0])).checkObjective(t, fmt.Sprintf("%T", pair[0]), base.with(prox.Scale(0.05, pair[1])).fit(t).Objective)
	}
}

func TestPowersOfTheYear(t *testing.T) {
	const n = 200
	random := rand.New(rand.NewPCG(1, 1))
	years := floats.Span(make([]float64, n), 1990, 2020)
	s := study{x: mat.NewDense(n, 3, nil), y: [][]float64{make([]float64, n)}}
	for i, year := range years {
		u := (year - 2005) / 15
		s.y[0][i] = u + u*u + u*u*u + 0.1*random.NormFloat64()
	}
	centred := s.mapped(func(i, j int, _ float64) float64 { return math.Pow((years[i]-2005)/15, float64(j+1)) })
	s = s.mapped(func(i, j int, _ float64) float64 { return math.Pow(years[i], float64(j+1)) })
	for _, f := range []prox.Functional{nil, lasso(1e-20), prox.Scale(1e-25, penalty.SquaredL2{}), set.L2Ball{Radius: 1e9}, opaqueBall{1e9}} {
		s.with(f).checkObjective(t, fmt.Sprintf("%T", f), centred.leastSquares(t))
	}
	s.classified().checkObjective(t, "binomial", centred.classified().fit(t).Objective)
}

// Without an intercept, large offsets make a nearly free one, and hold the sum of the
// coefficients near 0. So the fit tends to that on a hyperplane.
func TestNoInterceptWithOffsets(t *testing.T) {
	base := normal(2, 200, 5)
	for _, offset := range []float64{1e3, 1e6, 1e8} {
		s := base.mapped(func(_, _ int, v float64) float64 { return v + offset })
		s.settings.NoIntercept = true
		// Differences from the first column span the same space, and are well conditioned.
		twin := s.mapped(func(i, j int, v float64) float64 {
			if j == 0 {
				return v / offset
			}
			return v - s.x.At(i, 0)
		})
		s.checkObjective(t, fmt.Sprint("offset ", offset), twin.leastSquares(t))
		s.classified().checkObjective(t, fmt.Sprint("binomial, offset ", offset), twin.classified().fit(t).Objective)
		if offset < 1e6 {
			continue
		}
		plane := set.Hyperplane{Normal: slices.Repeat([]float64{1}, 5)}
		s.raw().with(prox.Scale(0.1, penalty.SquaredL2{})).checkObjective(t, fmt.Sprint("ridge, offset ", offset),
			base.raw().with(prox.Sum(prox.Scale(0.1, penalty.SquaredL2{}), plane)).fit(t).Objective)
		// The hyperplane's multiplier maximises the dual function.
		for _, f := range []prox.Functional{penalty.L1{}, penalty.L2{}, penalty.Fused{L1: 1, Fusion: 1}, penalty.SLOPE{Weights: []float64{5, 4, 3, 2, 1}}} {
			f = prox.Scale(0.03, f)
			lo, hi, want := -2.0, 2.0, 0.0
			for range 30 {
				fit := base.raw().with(prox.Sum(f, penalty.Linear{C: slices.Repeat([]float64{(lo + hi) / 2}, 5)})).fit(t)
				if want = fit.Objective; floats.Sum(fit.Coefficients) > 0 {
					lo = (lo + hi) / 2
				} else {
					hi = (lo + hi) / 2
				}
			}
			s.raw().with(f).checkObjective(t, fmt.Sprintf("%v, offset %g", f, offset), want)
		}
	}
}

func TestHugeEffectBesideSmallOnes(t *testing.T) {
	for _, f := range []prox.Functional{nil, lasso(0.05), prox.Scale(0.05, penalty.L2{}), penalty.MCP{Lambda: 0.1, Gamma: 3}} {
		base := normal(3, 200, 4).with(f)
		base.unpenalized = []int{0}
		s, want := base, base.fit(t)
		s.y = [][]float64{floats.AddScaledTo(make([]float64, 200), s.y[0], 1e11, mat.Col(nil, 0, s.x))}
		for name, p := range s.designs() {
			got := mustFit(t, p, s.settings)
			// The response has been rounded to 1e-5.
			checkNear(t, fmt.Sprintf("%T, %s", f, name), append(got.Coefficients[1:], got.Objective), append(slices.Clone(want.Coefficients[1:]), want.Objective), 3e-5)
		}
	}
}

func TestColumnConstantToRounding(t *testing.T) {
	s := study{
		x: mat.NewDense(6, 2, []float64{1, 0.3, 2, 0.30000000000000004, 3, 0.3, 4, 0.3, 5, 0.3, 6, 0.3}),
		y: [][]float64{{1, 2.5, 3, 4.5, 5, 6.5}}, penalty: lasso(0.01),
	}
	for name, p := range s.designs() {
		checkNear(t, name, mustFit(t, p, s.settings).Coefficients, []float64{1.037002, 0}, 1e-6)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for _, rows := range []int{12, 60} {
		s = normal(1, rows, 20).with(lasso(0.01)).mapped(func(_, j int, v float64) float64 {
			if j != 3 {
				return v
			}
			shares, total := make([]float64, 200), 0.0
			for k := range shares {
				shares[k] = random.Float64()
			}
			for _, share := range shares {
				total += share / floats.Sum(shares)
			}
			return total
		})
		for name, p := range s.designs() {
			if c := mustFit(t, p, s.settings).Coefficients[3]; c != 0 {
				t.Errorf("%s: a sum of shares has the coefficient %g", name, c)
			}
		}
	}
}

func TestDummiesDoNotRestOnASaddle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	y := make([]float64, 120)
	for i := range y {
		y[i] = 2*float64(i%2) + random.NormFloat64()
	}
	pair := study{x: mat.NewDense(120, 2, nil), y: [][]float64{y}}.mapped(func(i, j int, _ float64) float64 { return float64((i + j) % 2) })
	alone := pair
	alone.x = mat.NewDense(120, 1, mat.Col(nil, 0, pair.x))
	for _, f := range []prox.Functional{
		penalty.MCP{Lambda: 0.5, Gamma: 3}, penalty.SCAD{Lambda: 0.3, Gamma: 3.7}, prox.Scale(0.2, penalty.Lp{P: 0.5}),
		penalty.MCP{Lambda: 0.05, Gamma: 3}, prox.Scale(0.05, penalty.L0{}), prox.Scale(0.1, penalty.LogSum{Eps: 0.5}),
		prox.Sum(penalty.MCP{Lambda: 0.5, Gamma: 3}, prox.Scale(1e-9, penalty.SquaredL2{})),
	} {
		pair.with(f).checkObjective(t, fmt.Sprint(f), alone.with(f).fit(t).Objective)
	}
}

func TestPathsOverLambda(t *testing.T) {
	for _, s := range []study{normal(1, 200, 8), normal(1, 200, 8).classified()} {
		first := s.with(penalty.L1{}).path(t, regress.Grid{Count: 1}).Strengths[0]
		for _, at := range []func(lambda float64) prox.Functional{
			func(lambda float64) prox.Functional { return penalty.MCP{Lambda: lambda, Gamma: 3} },
			func(lambda float64) prox.Functional { return penalty.SCAD{Lambda: lambda, Gamma: 3.7} },
		} {
			path := s.with(at(2)).path(t, regress.Grid{Count: 20})
			checkNear(t, "first Lambda", []float64{2 * path.Strengths[0]}, []float64{first}, 1e-12)
			for i, f := range path.Penalties {
				if !reflect.DeepEqual(f, at(2*path.Strengths[i])) || (floats.Norm(path.Fits[i].Coefficients, 1) == 0) != (i == 0) {
					t.Fatalf("point %d has the penalty %v and the coefficients %v", i, f, path.Fits[i].Coefficients)
				}
			}
			// Unlike a lasso, they leave large coefficients unshrunk.
			checkNear(t, "last point", path.Fits[19].Coefficients, s.fit(t).Coefficients, 1e-4)
		}
	}
}

func TestProductsWithHugeOffsets(t *testing.T) {
	for _, offset := range []float64{1.7e9, 1e12} {
		s := study{
			x: mat.NewDense(5, 2, []float64{offset, 1, offset + 1, 0, offset + 2, 2, offset + 3, 1, offset + 5, 4}),
			y: [][]float64{{1, 2, 2, 5, 4}}, penalty: prox.Scale(0.1, penalty.SquaredL2{}),
		}
		checkNear(t, "coefficients", mustFit(t, s.designs()["products"], s.settings).Coefficients, []float64{0.908244, -0.487894}, 1e-6)
	}
}

func TestNonNegativePathWithNegativeCorrelations(t *testing.T) {
	s := normal(1, 50, 3)
	for i := range s.y[0] {
		s.y[0][i] = -floats.Sum(s.x.RawRowView(i))
	}
	for _, f := range []prox.Functional{penalty.L1{}, penalty.SquaredL2{}, penalty.ElasticNet{L1: 1, L2: 1}, penalty.L2{}} {
		for _, bound := range []prox.Functional{set.Orthant{}, set.Box{Lower: []float64{0}, Upper: []float64{5}}} {
			if _, box := bound.(set.Box); box && f == (penalty.L2{}) {
				continue
			}
			for _, fit := range s.with(prox.Sum(f, bound)).path(t, regress.Grid{Count: 5}).Fits {
				checkNear(t, fmt.Sprintf("%T in %T", f, bound), fit.Coefficients, make([]float64, 3), 0)
			}
		}
	}
}

// watchedBall is a set that notices concurrent calls, and panics after so many.
type watchedBall struct {
	opaqueBall
	inside, overlaps, left *atomic.Int64
}

func (b watchedBall) Project(dst, x []float64, in space.Space[float64]) {
	if b.inside.Add(1) > 1 {
		b.overlaps.Add(1)
	}
	defer b.inside.Add(-1)
	if b.left.Add(-1) == 0 {
		panic("projection")
	}
	b.opaqueBall.Project(dst, x, in)
}

type concurrentBall struct{ watchedBall }

func (concurrentBall) Concurrent() bool { return true }

func TestCallbacksInFolds(t *testing.T) {
	s, folds := normal(1, 400, 20), regress.Folds{Count: 8, Workers: 4}
	ball := watchedBall{opaqueBall{1}, new(atomic.Int64), new(atomic.Int64), new(atomic.Int64)}
	validate := func(f prox.Functional) (cause any) {
		defer func() { cause = recover() }()
		if _, err := regress.CrossValidate(t.Context(), s.problem(), regress.Grid{Penalties: []prox.Functional{f}}, folds, s.settings); err != nil {
			t.Error(err)
		}
		return nil
	}
	if validate(ball); ball.overlaps.Load() > 0 {
		t.Errorf("%d calls were concurrent", ball.overlaps.Load())
	}
	calls := -ball.left.Load()
	for _, f := range []prox.Functional{ball, concurrentBall{ball}} {
		if ball.left.Store(calls / 2); validate(f) != "projection" {
			t.Errorf("%T: the panic did not reach the caller", f)
		}
	}
}

func TestRefusalsComeAtOnce(t *testing.T) {
	y := make([]float64, 1000)
	for _, m := range []mat.Matrix{(*mat.SymDense)(nil), (*mat.VecDense)(nil), mat.Transpose{Matrix: (*mat.TriDense)(nil)}} {
		if _, err := regress.Fit(t.Context(), regress.Problem{X: regress.Dense(m), Loss: regress.Gaussian(y)}, regress.Settings{}); err == nil ||
			!strings.Contains(err.Error(), "nil") {
			t.Errorf("%T: the error is %v", m, err)
		}
	}
	for _, after := range []int{0, 3} {
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		product := func(_, _ []float64) {
			if calls++; calls == after {
				cancel()
			}
		}
		if after == 0 {
			cancel()
		}
		_, err := regress.Fit(ctx, regress.Problem{X: regress.Products(1000, 1000, product, product), Loss: regress.Gaussian(y)}, regress.Settings{})
		if cancel(); !errors.Is(err, context.Canceled) || calls != after {
			t.Errorf("the error is %v after %d products, want %d", err, calls, after)
		}
	}
}

// The first release wrote this of the lasso in TestSmallCase.
const firstJSON = `{"Coefficients":[0,1.5],"Intercepts":[2],"Termination":1,
"Updates":1,"Evaluations":3,"Objective":0.875,"Mapping":0,"Step":1,"Tolerance":0.000001,"CertifiedError":0,"TotalError":0,
"Certificate":{"Dual":[-0.25,0.25],"DualObjective":0.875,"Gap":0},
"Screening":{"Passes":2,"ZeroTests":2,"Certified":1,"Remaining":1,"Rebuilds":0,"Zero":[true,false]}}`

func TestResultOfTheFirstReleaseOpens(t *testing.T) {
	var fit regress.Result
	decoder := json.NewDecoder(strings.NewReader(firstJSON))
	if decoder.DisallowUnknownFields(); decoder.Decode(&fit) != nil || fit.Termination != regress.Converged {
		t.Fatalf("decoded %+v", fit)
	}
	eta, err := fit.PredictLinear(regress.Dense(mat.NewDense(1, 2, []float64{7, 2})))
	if checkNear(t, "prediction", eta, []float64{5}, 1e-9); err != nil || regress.UpdateLimit != 2 || regress.Stopped != 3 {
		t.Errorf("the error is %v, and the terminations are %d and %d", err, regress.UpdateLimit, regress.Stopped)
	}
}

// With offsets the solver's own steps are all but useless, so that a fit which stopped
// early would depend on where it started.
func TestNoInterceptWithOffsetsFromAnyStart(t *testing.T) {
	for seed, offsets := range [][]float64{{1e6, 1e6, 1e6}, {1e6, 2e6, 3e6}, {0, 1e6, 0}} {
		s := normal(uint64(seed), 20, 30).mapped(func(_, j int, v float64) float64 { return v + offsets[j%3] })
		if s.settings.NoIntercept = true; seed == 1 {
			s = s.classified()
		}
		for _, f := range seven(30) {
			path := s.with(f).path(t, regress.Grid{Strengths: []float64{0.3, 0.1, 0.03}})
			if cold, warm := s.with(path.Penalties[2]).fit(t).Objective, path.Fits[2].Objective; math.Abs(cold/warm-1) > 1e-6 {
				t.Errorf("%T with the offsets %v: %v from the null model, and %v along a path", f, offsets, cold, warm)
			}
		}
	}
}

// Common offsets change the optimum by about their reciprocal, until rounding hides it.
func TestNoInterceptWithOffsetsBeyondRounding(t *testing.T) {
	shifted := func(offset float64) study {
		s := normal(1, 80, 6).mapped(func(_, j int, v float64) float64 { return math.Round(v*1024)/1024 + offset*float64(j+1) })
		s.settings.NoIntercept = true
		return s
	}
	for _, f := range []prox.Functional{lasso(0.05), prox.Scale(0.05, penalty.L2{})} {
		shifted(1e9).with(f).checkObjective(t, fmt.Sprintf("%v", f), shifted(1e7).with(f).fit(t).Objective)
		s := shifted(1e12).with(f)
		fit, err := regress.Fit(t.Context(), s.problem(), s.settings)
		if err != nil {
			t.Fatal(err)
		}
		if fit.Termination != regress.Stalled {
			t.Errorf("%v: %v, want Stalled", f, fit.Termination)
		}
	}
}
