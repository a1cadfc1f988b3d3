package regress_test

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
)

// readNumbers returns the numbers of a file in testdata, by the word that comes before them.
func readNumbers(t *testing.T, name string) map[string][]float64 {
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	numbers, word := map[string][]float64{}, ""
	for field := range strings.FieldsSeq(strings.ReplaceAll(string(content), ",", " ")) {
		if v, err := strconv.ParseFloat(field, 64); err == nil {
			numbers[word] = append(numbers[word], v)
		} else {
			word = field
		}
	}
	return numbers
}

// TestMigration holds each row of docs/migrating.md to what testdata/glmnet.R and testdata/scikit.py recorded.
func TestMigration(t *testing.T) {
	const n, lambda = 90, 0.04
	data, glmnet, scikit := mat.NewDense(n, 10, readNumbers(t, "peers.csv")[""]), readNumbers(t, "glmnet.txt"), readNumbers(t, "scikit.txt")
	x, column := regress.Dense(data.Slice(0, n, 0, 4)), func(j int) []float64 { return mat.Col(nil, j, data) }
	y, count, offset, w := column(4), column(6), column(8), column(9)
	gaussian, binomial, poisson, multinomial := regress.Gaussian(y), regress.Binomial(column(5)), regress.Poisson(count), regress.Multinomial(wholeNumbers(column(7)))
	gamma := regress.Family{Evaluate: func(value, slope, curvature, eta, y []float64) {
		for i, e := range eta {
			ratio := y[i] * math.Exp(-e)
			value[i], slope[i], curvature[i] = ratio+e, 1-ratio, ratio
		}
	}}
	elastic := func(l1, l2 float64) prox.Functional { return penalty.ElasticNet{L1: l1, L2: l2} }
	rows, across := prox.Scale(lambda, penalty.L2{}), regress.AcrossResponses
	for name, p := range map[string]regress.Problem{
		"lasso":          {Loss: gaussian, Penalty: lasso(lambda)},
		"standardize":    {Loss: gaussian, Penalty: lasso(lambda)},
		"intercept":      {Loss: gaussian, Penalty: lasso(lambda)},
		"alpha":          {Loss: gaussian, Penalty: elastic(lambda*0.3, lambda*0.7/stat.PopStdDev(y, nil))},
		"binomial":       {Loss: binomial, Penalty: elastic(lambda*0.3, lambda*0.7)},
		"poisson":        {Loss: poisson, Penalty: lasso(lambda), Offsets: offset, Weights: w},
		"multinomial":    {Loss: multinomial, Penalty: lasso(lambda)},
		"grouped":        {Loss: multinomial, Penalty: rows, Layout: across},
		"mgaussian":      {Loss: regress.Gaussian(y, count), Penalty: rows, Layout: across},
		"penalty.factor": {Loss: gaussian, Penalty: prox.Scale(lambda, penalty.L1{Weights: []float64{0, 0.5, 1, 2.5}})},
		"limits":         {Loss: gaussian, Penalty: prox.Sum(lasso(lambda), prox.Indicator(set.Box{Lower: []float64{-0.2}, Upper: []float64{1}}))},

		"Lasso":          {Loss: gaussian, Penalty: lasso(lambda), Weights: w},
		"positive":       {Loss: gaussian, Penalty: prox.Sum(lasso(lambda), prox.Indicator(set.Orthant{}))},
		"ElasticNet":     {Loss: gaussian, Penalty: elastic(lambda*0.3, lambda*0.7)},
		"Ridge":          {Loss: gaussian, Penalty: prox.Scale(4/floats.Sum(w), penalty.SquaredL2{}), Weights: w},
		"MultiTaskLasso": {Loss: regress.Gaussian(y, count), Penalty: rows, Layout: across},
		"Logistic":       {Loss: binomial, Penalty: elastic(0.3/(0.5*n), 0.7/(0.5*n))},
		"Softmax":        {Loss: multinomial, Penalty: elastic(0, 1/(0.5*n))},
		"Poisson":        {Loss: poisson, Penalty: prox.Scale(lambda, penalty.SquaredL2{})},
		"Gamma":          {Loss: regress.Custom(gamma, w), Penalty: prox.Scale(lambda, penalty.SquaredL2{})},
	} {
		p.X = x
		fit := mustFit(t, p, regress.Settings{NoStandardize: scikit[name] != nil || name == "standardize", NoIntercept: name == "intercept"})
		if got, want := slices.Concat(fit.Intercepts, fit.Coefficients), slices.Concat(glmnet[name], scikit[name]); !floats.EqualApprox(got, want, 1e-5) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}

	path, err := regress.FitPath(t.Context(), regress.Problem{X: x, Loss: poisson, Offsets: offset, Penalty: penalty.L1{}}, regress.Grid{}, regress.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	for i, fit := range path.Fits[:20] {
		checkNear(t, "path", []float64{path.Strengths[i], fit.DevianceExplained(), float64(fit.Nonzeros())},
			[]float64{glmnet["path.lambda"][i], glmnet["path.dev.ratio"][i], glmnet["path.df"][i]}, 1e-5)
	}
	between, err := path.Interpolate(0.5)
	if err != nil {
		t.Fatal(err)
	}
	checkNear(t, "coef", slices.Concat(between.Intercepts, between.Coefficients), glmnet["path.coef"], 1e-5)

	labels := slices.Repeat([]int{0, 1, 2}, n/3)
	for name, c := range map[string]struct {
		regress.Problem
		score regress.Score
	}{
		"cv.gaussian":    {regress.Problem{Loss: gaussian}, regress.Deviance()},
		"cv.poisson":     {regress.Problem{Loss: poisson, Offsets: offset}, regress.Deviance()},
		"cv.multinomial": {regress.Problem{Loss: multinomial}, regress.Deviance()},
		"cv.auc":         {regress.Problem{Loss: binomial}, regress.AUC()},
		"cv.class":       {regress.Problem{Loss: binomial}, regress.Misclassification()},
		"cv.mae":         {regress.Problem{Loss: gaussian}, regress.MeanAbsoluteError()},
	} {
		c.X, c.Penalty = x, penalty.L1{}
		v, err := regress.CrossValidate(t.Context(), c.Problem, regress.Grid{Strengths: []float64{0.3, 0.15, 0.075, 0.0375, 0.01875, 0.009375}},
			regress.Folds{Labels: labels, Score: c.score}, regress.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		if got := slices.Concat(v.Score, v.ScoreError, []float64{float64(v.Best), float64(v.Simplest)}); !floats.EqualApprox(got, glmnet[name], 1e-5) {
			t.Errorf("%s: got %v, want %v", name, got, glmnet[name])
		}
	}
}
