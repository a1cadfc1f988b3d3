package regress_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/solve"
)

func TestSmallCase(t *testing.T) {
	fit := study{x: mat.NewDense(2, 2, []float64{7, -1, 7, 1}), y: [][]float64{{0, 4}}, penalty: lasso(0.5)}.fit(t)
	checkNear(t, "intercept and coefficients", append(fit.Intercepts, fit.Coefficients...), []float64{2, 0, 1.5}, 1e-9)
}

func TestNoPenaltyIsLeastSquares(t *testing.T) {
	s := drawn(1, 30, 5)
	var design, want mat.Dense
	design.Augment(s.x, mat.NewDense(30, 1, slices.Repeat([]float64{1}, 30)))
	if err := want.Solve(&design, mat.NewVecDense(30, s.y[0])); err != nil {
		t.Fatal(err)
	}
	everyColumn := s.with(lasso(1))
	everyColumn.unpenalized = []int{0, 1, 2, 3, 4}
	for _, s := range []study{s, s.with(lasso(0)), everyColumn} {
		fit := s.fit(t)
		checkNear(t, "coefficients", append(fit.Coefficients, fit.Intercepts...), want.RawMatrix().Data, 1e-8)
	}
}

func TestOrdinaryButAwkwardData(t *testing.T) {
	zero, constant, degenerate, separable, single := drawn(1, 10, 6), drawn(1, 10, 6), drawn(2, 20, 6), drawn(3, 20, 6), drawn(1, 1, 6)
	clear(zero.y[0])
	constant.y[0] = slices.Repeat([]float64{0.1}, 10)
	degenerate.x.SetCol(0, make([]float64, 20))
	degenerate.x.SetCol(1, slices.Repeat([]float64{0.1}, 20))
	degenerate.x.SetCol(2, degenerate.y[0])
	degenerate.x.SetCol(3, degenerate.y[0])
	separable.y[0] = mat.Col(nil, 0, separable.x)
	for name, s := range map[string]study{
		"zero response": zero, "constant response": constant, "constant and duplicate columns": degenerate,
		"separable classes": separable.classified(), "wide": drawn(4, 5, 400), "one sample": single, "one feature": drawn(5, 9, 1),
	} {
		t.Run(name, func(t *testing.T) {
			_, p := s.x.Dims()
			for _, f := range seven(p) {
				s := s.with(prox.Scale(0.01, f))
				s.checkOptimal(t, s.fit(t))
			}
		})
	}
}

func TestScaleOfTheDataDoesNotMatter(t *testing.T) {
	base := drawn(1, 40, 30)
	for _, f := range screened(30) {
		want := base.with(prox.Scale(0.05, f)).fit(t)
		for _, c := range [][2]float64{{1, 1e-12}, {1, 1e12}, {1e-170, 1e-100}, {1e170, 1e100}} {
			s := study{x: &mat.Dense{}, y: [][]float64{floats.ScaleTo(make([]float64, 40), c[1], base.y[0])}, penalty: prox.Scale(0.05*c[1], f)}
			s.x.Scale(c[0], base.x)
			got := s.fit(t).Coefficients
			floats.Scale(c[0]/c[1], got)
			checkNear(t, fmt.Sprintf("%T at scales %g", f, c), got, want.Coefficients, 1e-4)
		}
		for _, c := range []float64{1e-9, 1e9} {
			raw := base.with(prox.Scale(0.05, f))
			raw.settings.NoStandardize = true
			want := raw.fit(t)
			raw.x, raw.penalty = &mat.Dense{}, prox.Scale(0.05*c, f)
			raw.x.Scale(c, base.x)
			got := raw.fit(t).Coefficients
			floats.Scale(c, got)
			checkNear(t, fmt.Sprintf("%T, unstandardised at scale %g", f, c), got, want.Coefficients, 1e-4)
		}
	}
}

func TestWeightsAreRepeatedRows(t *testing.T) {
	for _, s := range []study{drawn(1, 20, 6), drawn(1, 20, 6).classified()} {
		s.penalty = lasso(0.03)
		repeated := study{y: make([][]float64, 1), binomial: s.binomial, penalty: s.penalty}
		var rows []float64
		for i, y := range s.y[0] {
			s.weights = append(s.weights, 1e300*float64(i%3))
			for range i % 3 {
				rows, repeated.y[0] = append(rows, s.x.RawRowView(i)...), append(repeated.y[0], y)
			}
		}
		repeated.x = mat.NewDense(len(rows)/6, 6, rows)
		s.x.Set(0, 0, 1e308) // it has no weight
		checkNear(t, "coefficients", s.fit(t).Coefficients, repeated.fit(t).Coefficients, 1e-5)
	}
}

func sparseOf(x *mat.Dense) regress.Design {
	n, p := x.Dims()
	var (
		start, row = []int{0}, []int(nil)
		values     []float64
	)
	for j := range p {
		for i, v := range mat.Col(nil, j, x) {
			if v != 0 {
				row, values = append(row, i), append(values, v)
			}
		}
		start = append(start, len(row))
	}
	return regress.Sparse(n, p, start, row, values)
}

func productsOf(x *mat.Dense) regress.Design {
	n, p := x.Dims()
	by := func(m mat.Matrix) func(dst, v []float64) {
		return func(dst, v []float64) { mat.NewVecDense(len(dst), dst).MulVec(m, mat.NewVecDense(len(v), v)) }
	}
	return regress.Products(n, p, by(x), by(x.T()))
}

func TestDesignsAgree(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		s := drawStudy(t, seven)
		s.x.Apply(func(i, j int, v float64) float64 {
			if j == 2 || j > 3 && (i+j)%3 > 0 {
				return 0
			}
			return v
		}, s.x)
		before := mat.DenseCopyOf(s.x)
		want := s.fit(t)
		predictions, err := want.Predict(regress.Dense(s.x))
		if err != nil {
			t.Fatal(err)
		}
		for i, x := range []regress.Design{productsOf(s.x), sparseOf(s.x), regress.Dense(mat.DenseCopyOf(s.x.T()).T())} {
			p := s.problem()
			p.X = x
			got := mustFit(t, p, s.settings)
			if s.checkOptimal(t, got); math.Abs(got.Objective-want.Objective) > 1e-8 || i == 0 && got.Screening.Passes > 0 {
				t.Fatalf("design %d: objective %v, want %v; %+v", i, got.Objective, want.Objective, got.Screening)
			}
			again, err := want.Predict(x)
			if checkNear(t, "predictions", again, predictions, 1e-12); err != nil {
				t.Fatal(err)
			}
		}
		_, residuals := s.loss(want)
		for i, y := range slices.Concat(s.y...) {
			if math.Abs(s.weight(i%len(s.y[0]))*(y-predictions[i])-residuals[i]) > 1e-12 {
				t.Fatalf("prediction %d is %v", i, predictions[i])
			}
		}
		if !mat.Equal(before, s.x) {
			t.Fatal("X was changed")
		}
	})
}

func TestHugeMeansCostNoAccuracy(t *testing.T) {
	s := drawn(1, 30, 5).with(lasso(0.01))
	want := s.fit(t)
	s.x.Apply(func(_, _ int, v float64) float64 { return v + 1e9 }, s.x)
	floats.AddConst(1e9, s.y[0])
	p := s.problem()
	for _, p.X = range []regress.Design{regress.Dense(s.x), sparseOf(s.x)} {
		checkNear(t, "coefficients", mustFit(t, p, regress.Settings{}).Coefficients, want.Coefficients, 1e-6)
	}
}

func TestSparseDesignStaysSparse(t *testing.T) {
	const n = 10_000
	start, row, values, y := datasets.Sparse(n, 10)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fit := mustFit(t, regress.Problem{X: regress.Sparse(n, n, start, row, values), Loss: regress.Gaussian(y), Penalty: lasso(0.012)}, regress.Settings{})
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 20e6 || fit.Certificate.Gap > 1e-5 || fit.Coefficients[100] == 0 {
		t.Errorf("%d bytes allocated, gap %g", allocated, fit.Certificate.Gap)
	}
}

func TestWarmStart(t *testing.T) {
	for _, f := range seven(30) {
		s := drawn(1, 40, 30).classified().with(prox.Scale(0.02, f))
		cold := s.fit(t)
		s.settings.Start = cold
		warm := s.fit(t)
		if checkNear(t, "coefficients", warm.Coefficients, cold.Coefficients, 1e-4); warm.Updates > 1 {
			t.Errorf("%T: %d updates from the solution", f, warm.Updates)
		}
		s.settings.Start = &regress.Result{Coefficients: slices.Repeat([]float64{5}, 30), Intercepts: []float64{-20}}
		s.checkOptimal(t, s.fit(t))
	}
}

func TestSolverSettings(t *testing.T) {
	s := drawn(1, 40, 60).with(prox.AddConst(prox.Scale(0.1, penalty.Fused{L1: 1, Fusion: 1}), 7))
	want := s.fit(t)
	if math.Abs(want.Objective-want.Certificate.DualObjective) > 1e-4 || want.Objective < 7 {
		t.Errorf("the objective is %v, and its dual %v", want.Objective, want.Certificate.DualObjective)
	}
	s.settings.Solver.Method = solve.Plain
	checkNear(t, "plain", s.fit(t).Coefficients, want.Coefficients, 1e-4)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var seen []solve.Progress
	s.settings.Solver.Progress = func(p solve.Progress) bool { seen = append(seen, p); return p.Updates < 25 }
	fit, err := regress.Fit(ctx, s.problem(), s.settings)
	if err != nil || fit.Termination != regress.Stopped || len(seen) != 25 || math.Abs(seen[24].Objective-fit.Objective) > 1e-12 {
		t.Errorf("%v after %d calls, error %v", fit.Termination, len(seen), err)
	}
	s.settings.Solver.MaxUpdates = 20
	if fit, err = regress.Fit(ctx, s.problem(), s.settings); err != nil || fit.Termination != regress.UpdateLimit || fit.Updates != 20 {
		t.Errorf("%v after %d updates, error %v", fit.Termination, fit.Updates, err)
	}
	s.settings.Solver.Progress = func(solve.Progress) bool { cancel(); return true }
	if _, err := regress.Fit(ctx, s.problem(), s.settings); !errors.Is(err, context.Canceled) {
		t.Errorf("the error is %v", err)
	}
}

func TestBadInput(t *testing.T) {
	type problem = regress.Problem
	y := []float64{0, 1, 1}
	withEntry := func(v float64) *mat.Dense { return mat.NewDense(3, 2, []float64{1, 2, 3, 5, 4, v}) }
	sparse := func(start, row []int) regress.Design { return regress.Sparse(3, 2, start, row, []float64{1, 2}) }
	cycle := prox.Summed{Terms: make([]prox.Functional, 1)}
	cycle.Terms[0] = cycle
	for _, c := range []struct {
		want     string
		problem  problem
		settings regress.Settings
	}{
		{want: "NaN in row 2, column 1", problem: problem{X: regress.Dense(withEntry(math.NaN()))}},
		{want: "+Inf in row 2, column 1", problem: problem{X: sparseOf(withEntry(math.Inf(1)))}},
		{want: "NaN in column 1", problem: problem{X: productsOf(withEntry(math.NaN()))}},
		{want: "both of its products", problem: problem{X: regress.Products(3, 2, nil, nil)}},
		{want: "3 rows", problem: problem{X: regress.Sparse(math.MaxInt, 1, []int{0, 0}, nil, nil)}},
		{want: "0 rows", problem: problem{X: regress.Dense(&mat.Dense{})}},
		{want: "2 column starts", problem: problem{X: sparse([]int{0, 2}, []int{0, 1})}},
		{want: "1 row indices", problem: problem{X: sparse([]int{0, 1, 2}, []int{0})}},
		{want: "column 0 of X runs", problem: problem{X: sparse([]int{0, 9, 2}, []int{0, 1})}},
		{want: "column 1 of X has row 3", problem: problem{X: sparse([]int{0, 1, 2}, []int{0, 3})}},
		{want: "row 1 after row 1", problem: problem{X: sparse([]int{0, 2, 2}, []int{1, 1})}},
		{want: "response 1 has 2 rows", problem: problem{Loss: regress.Gaussian(y, y[:2])}},
		{want: "no response", problem: problem{Loss: regress.Gaussian()}},
		{want: "-Inf in row 1", problem: problem{Loss: regress.Gaussian([]float64{0, math.Inf(-1), 0})}},
		{want: "overflows", problem: problem{Loss: regress.Gaussian([]float64{0, 1e200, 0})}},
		{want: "-1 in row 2", problem: problem{Loss: regress.Binomial([]float64{0, 1, -1})}},
		{want: "single class", problem: problem{Loss: regress.Binomial([]float64{1, 1, 1})}},
		{want: "single class", problem: problem{Loss: regress.Binomial(y), Weights: []float64{1, 0, 0}}},
		{want: "2 sample weights", problem: problem{Weights: y[:2]}},
		{want: "row 1 is -1", problem: problem{Weights: []float64{1, -1, 1}}},
		{want: "every sample weight", problem: problem{Weights: make([]float64, 3)}},
		{want: "column 2", problem: problem{Unpenalized: []int{2}}},
		{want: "Layout", problem: problem{Layout: 3}},
		{want: "scale", problem: problem{Penalty: prox.Scale(-1, lasso(-1))}},
		{want: "Weights", problem: problem{Penalty: penalty.SLOPE{Weights: y}}},
		{want: "string", problem: problem{Penalty: "lasso"}},
		{want: "nil", problem: problem{Penalty: prox.Scale(1, nil)}},
		{want: "more than", problem: problem{Penalty: cycle}},
		{want: "Start", settings: regress.Settings{Start: &regress.Result{}}},
		{want: "Tolerance", settings: regress.Settings{Solver: solve.Settings{Tolerance: -1}}},
	} {
		p := c.problem
		if p.X == nil {
			p.X = regress.Dense(withEntry(0))
		}
		if reflect.ValueOf(p.Loss).IsZero() {
			p.Loss = regress.Gaussian(y)
		}
		if _, err := regress.Fit(t.Context(), p, c.settings); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("the error %v does not say %q", err, c.want)
		}
	}
	for _, x := range []regress.Design{nil, regress.Dense(nil), regress.Dense((*mat.Dense)(nil))} {
		if _, err := regress.Fit(t.Context(), problem{X: x, Loss: regress.Gaussian(y)}, regress.Settings{}); err == nil {
			t.Error("a nil design was accepted")
		}
	}
	fit := mustFit(t, problem{X: regress.Dense(withEntry(0)), Loss: regress.Gaussian(y)}, regress.Settings{})
	for want, x := range map[string]mat.Matrix{"3 columns": withEntry(0).T(), "row 2, column 1": withEntry(math.NaN())} {
		if _, err := fit.Predict(regress.Dense(x)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error %v does not say %q", err, want)
		}
	}
}
