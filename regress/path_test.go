package regress_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
)

func (s study) path(t *testing.T, grid regress.Grid) *regress.Path {
	t.Helper()
	path, err := regress.FitPath(t.Context(), s.problem(), grid, s.settings)
	if err != nil {
		t.Fatal(err)
	}
	for i, fit := range path.Fits {
		if fit.Termination != regress.Converged {
			t.Fatalf("point %d: %v", i, fit.Termination)
		}
	}
	return path
}

func TestAutomaticPathStartsAtTheLastZeroModel(t *testing.T) {
	const p = 30
	for variant := range 8 {
		s := drawn(1, 25, p+variant/2%2)
		if variant%2 == 1 {
			s = s.classified()
		}
		if variant/2%2 == 1 {
			s.unpenalized = []int{p}
		}
		s.settings.NoStandardize = variant >= 4
		for _, f := range append(slices.Delete(seven(p), 4, 5), penalty.LInf{}) {
			s.penalty = prox.Scale(3, f)
			path := s.path(t, regress.Grid{Count: 5})
			for i, fit := range path.Fits {
				s.with(path.Penalties[i]).checkOptimal(t, fit)
			}
			first := path.Strengths[0]
			below := s.with(prox.Scale(0.999*first, s.penalty)).fit(t)
			if floats.Norm(path.Fits[0].Coefficients[:p], 1) != 0 || floats.Norm(below.Coefficients[:p], 1) == 0 {
				t.Errorf("variant %d, %T: %v at the start, and %v just below", variant, f, path.Fits[0].Coefficients, below.Coefficients)
			}
			checkNear(t, "strengths", path.Strengths, floats.LogSpan(make([]float64, 5), first, first/100), 1e-12)
		}
	}
}

func TestAutomaticPathDefaults(t *testing.T) {
	s := drawn(2, 30, 6)
	l1, ridge := s.with(penalty.L1{}).path(t, regress.Grid{}).Strengths, s.with(penalty.SquaredL2{}).path(t, regress.Grid{}).Strengths
	checkNear(t, "count, ratio and ridge's start", []float64{float64(len(l1)), l1[0] / l1[99], ridge[0] / l1[0]}, []float64{100, 1e4, 1000}, 1e-12)

	raw := s
	raw.settings.NoStandardize = true
	l1, ridge = raw.with(penalty.L1{}).path(t, regress.Grid{Count: 1}).Strengths, raw.with(penalty.SquaredL2{}).path(t, regress.Grid{Count: 1}).Strengths
	checkNear(t, "ridge's start without standardisation", ridge, []float64{1000 * l1[0]}, 1e-12)

	weights := []float64{0, 1, 1}
	for _, f := range []prox.Functional{
		penalty.L1{Weights: []float64{0, 0, 1, 1, 1, 1}}, penalty.GroupL2{Groups: penalty.Blocks(2), Weights: weights},
	} {
		fits := s.with(f).path(t, regress.Grid{Count: 2, Ratio: 0.99}).Fits
		if floats.Norm(fits[0].Coefficients[2:], 1) != 0 || floats.Norm(fits[1].Coefficients[2:], 1) == 0 || fits[0].Coefficients[0] == 0 {
			t.Errorf("%T with a zero weight: %v, then %v", f, fits[0].Coefficients, fits[1].Coefficients)
		}
	}

	clear(s.y[0])
	if last := s.with(penalty.L1{}).path(t, regress.Grid{}).Fits[99]; floats.Norm(last.Coefficients, 1) != 0 {
		t.Errorf("a zero response gave %v", last.Coefficients)
	}
}

// Without Newton steps these paths take many times as many updates.
func TestNewtonStepsShortenPathsOnCollinearData(t *testing.T) {
	for _, rows := range []int{50, 120} {
		x, y := datasets.Correlated{Rows: rows, Columns: 40, Correlation: 0.99, Runs: 8, RunLength: 1}.Draw(1)
		for _, s := range []study{{x: x, y: [][]float64{y}}, {x: x, y: [][]float64{datasets.Classes(y)}, binomial: true}} {
			for _, f := range seven(40)[:6] {
				updates := 0
				for _, fit := range s.with(f).path(t, regress.Grid{Count: 20}).Fits {
					updates += fit.Updates
				}
				if updates > 300 {
					t.Errorf("%T on %d rows, binomial %v: %d updates", f, rows, s.binomial, updates)
				}
			}
		}
	}
}

func TestExplicitPathOverAnyPenalties(t *testing.T) {
	s := drawn(3, 50, 40)
	var penalties []prox.Functional
	for _, f := range seven(40) {
		// Restrictions from a strong penalty must not outlast it.
		penalties = append(penalties, prox.Scale(5, f), prox.Scale(0.02, f), regress.InDataUnits(prox.Scale(0.1, f)))
	}
	penalties = append(penalties, prox.Sum(penalty.SquaredL2{}, set.Simplex{Sum: 1}), lasso(0.1), nil)
	for i, fit := range s.path(t, regress.Grid{Penalties: penalties}).Fits {
		checkNear(t, fmt.Sprint("point ", i), []float64{fit.Objective}, []float64{s.with(penalties[i]).fit(t).Objective}, 1e-8)
	}
	path, err := regress.FitPath(t.Context(), s.problem(), regress.Grid{Penalties: []prox.Functional{lasso(1), lasso(-1)}}, s.settings)
	if err == nil || !strings.Contains(err.Error(), "point 1") || len(path.Fits) != 1 || len(path.Penalties) != 1 {
		t.Errorf("got %+v, error %v", path, err)
	}
}

func TestBadGridsAndFolds(t *testing.T) {
	p := drawn(1, 4, 2).with(penalty.L1{}).problem()
	for _, c := range []struct {
		want  string
		grid  regress.Grid
		folds regress.Folds
	}{
		{want: "only one", grid: regress.Grid{Strengths: []float64{1}, Count: 3}},
		{want: "empty", grid: regress.Grid{Strengths: []float64{}}},
		{want: "Strengths[1]", grid: regress.Grid{Strengths: []float64{1, math.NaN()}}},
		{want: "Count", grid: regress.Grid{Count: math.MaxInt}},
		{want: "Ratio", grid: regress.Grid{Ratio: 1}},
		{want: "5 folds", folds: regress.Folds{Count: 5}},
		{want: "Workers", folds: regress.Folds{Workers: -1}},
		{want: "1 fold labels", folds: regress.Folds{Labels: []int{0}}},
		{want: "row 2 is in fold -1", folds: regress.Folds{Labels: []int{0, 1, -1, 0}}},
		{want: "fold 1 has no sample", folds: regress.Folds{Count: 3, Labels: []int{0, 2, 2, 0}}},
	} {
		c.folds.Count = cmp.Or(c.folds.Count, 2)
		if _, err := regress.CrossValidate(t.Context(), p, c.grid, c.folds, regress.Settings{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("the error %v does not say %q", err, c.want)
		}
	}
	p.Loss = regress.Binomial([]float64{0, 0, 0, 1})
	if _, err := regress.CrossValidate(t.Context(), p, regress.Grid{}, regress.Folds{Labels: []int{0, 1, 0, 1}}, regress.Settings{}); err == nil ||
		!strings.Contains(err.Error(), "without fold 1: response 0 has a single class") {
		t.Errorf("the error is %v", err)
	}
}

// rows returns the study on the samples for which keep holds.
func (s study) rows(keep func(i int) bool) study {
	var x, y []float64
	for i, v := range s.y[0] {
		if keep(i) {
			x, y = append(x, s.x.RawRowView(i)...), append(y, v)
		}
	}
	s.x, s.y = mat.NewDense(len(y), len(x)/len(y), x), [][]float64{y}
	return s
}

func TestCrossValidation(t *testing.T) {
	const folds = 4
	for _, s := range []study{drawn(4, 60, 30), drawn(4, 60, 30).classified()} {
		p, grid := s.with(penalty.L1{}).problem(), regress.Grid{Count: 30, Ratio: 0.02}
		v, err := regress.CrossValidate(t.Context(), p, grid, regress.Folds{Count: folds, Workers: folds}, s.settings)
		if err != nil {
			t.Fatal(err)
		}
		for point, f := range v.Penalties {
			var losses []float64
			for fold := range folds {
				fit := s.with(f).rows(func(i int) bool { return v.Labels[i] != fold }).fit(t)
				held := s.rows(func(i int) bool { return v.Labels[i] == fold })
				loss, _ := held.loss(fit)
				if losses = append(losses, loss); len(held.y[0]) != 15 || s.binomial && math.Abs(floats.Sum(held.y[0])-floats.Sum(s.y[0])/folds) >= 1 {
					t.Fatalf("fold %d has the responses %v", fold, held.y[0])
				}
			}
			mean, deviation := stat.MeanStdDev(losses, nil)
			checkNear(t, "loss and its error", []float64{v.Loss[point], v.StandardError[point]}, []float64{mean, stat.StdErr(deviation, folds)}, 1e-4)
		}
		limit := v.Loss[v.Best] + v.StandardError[v.Best]
		if v.Best != floats.MinIdx(v.Loss) || v.Simplest > v.Best || v.Loss[v.Simplest] > limit || v.Loss[v.Simplest-1] <= limit || v.Unconverged != 0 {
			t.Errorf("best %d and simplest %d of %v", v.Best, v.Simplest, v.Loss)
		}
		for _, p.X = range []regress.Design{p.X, sparseOf(s.x), productsOf(s.x)} {
			again, err := regress.CrossValidate(t.Context(), p, grid, regress.Folds{Labels: v.Labels}, s.settings)
			if err != nil {
				t.Fatal(err)
			}
			checkNear(t, "loss", again.Loss, v.Loss, 1e-4)
		}
	}
}

func TestAutomaticPathOfAPenaltyThatNeverZeroes(t *testing.T) {
	s := drawn(3, 30, 6)
	lasso := s.with(penalty.L1{}).path(t, regress.Grid{Count: 1}).Strengths[0]
	// Partial sums of six centred gradients are at most six times the largest.
	if first := s.with(penalty.TotalVariation{}).path(t, regress.Grid{Count: 1}).Strengths[0]; first > 6*lasso || first < lasso/6 {
		t.Errorf("total variation starts at %v, and the lasso at %v", first, lasso)
	}
	for _, f := range []prox.Functional{penalty.Huber{Delta: 1}, prox.Envelope(penalty.L1{}, 1)} {
		checkNear(t, fmt.Sprintf("the start of %T", f), s.with(f).path(t, regress.Grid{Count: 1}).Strengths, []float64{1000 * lasso}, 1e-12)
	}
	for _, f := range []prox.Functional{prox.Indicator(set.L1Ball{Radius: 1}), penalty.TopK{K: 1}} {
		_, err := regress.FitPath(t.Context(), s.with(f).problem(), regress.Grid{}, regress.Settings{})
		if err == nil || !strings.Contains(err.Error(), "Grid.Penalties") {
			t.Errorf("%T: %v", f, err)
		}
	}
}
