package regress_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
)

func TestValidationMatchesSeparateFits(t *testing.T) {
	const n, count, point = 72, 3, 2
	all := everyLoss(3, n, 4)
	for _, name := range []string{"Gaussian", "binomial", "Poisson", "own Huber", "three classes"} {
		g, grid := all[name], regress.Grid{Strengths: []float64{0.3, 0.1, 0.02}}
		validate := func(score regress.Score) *regress.Validation {
			v, err := regress.CrossValidate(t.Context(), g.problem(penalty.L1{}), grid, regress.Folds{Count: count, Score: score, KeepPredictions: true}, regress.Settings{})
			if err != nil {
				t.Fatal(name, err)
			}
			return v
		}
		v, classifies := validate(regress.Score{}), name == "binomial" || name == "three classes"
		var losses, areas, wrong, shares []float64
		for fold := range count {
			training, held := g, g
			training.weights, held.weights = slices.Clone(g.weights), make([]float64, n)
			for i, label := range v.Labels {
				if label == fold {
					training.weights[i], held.weights[i] = 0, g.weights[i]
				}
			}
			fit := mustFit(t, training.problem(lasso(grid.Strengths[point])), regress.Settings{})
			means, err := fit.PredictWithOffsets(regress.Dense(g.x), g.offsets)
			for at, mean := range means {
				if err != nil || v.Labels[at%n] == fold && math.Abs(v.Predictions[point][at]-mean) > 1e-4*(1+math.Abs(mean)) {
					t.Fatalf("%s: prediction %d is %v, want %v; error %v", name, at, v.Predictions[point][at], mean, err)
				}
			}
			loss, _ := held.naive(fit)
			area, missed := held.classify(means)
			losses, areas, wrong, shares = append(losses, loss), append(areas, area), append(wrong, missed), append(shares, floats.Sum(held.weights))
		}
		checkNear(t, name, v.Loss[point:], []float64{stat.Mean(losses, shares)}, 1e-5)
		if !classifies {
			continue
		}
		byArea, byErrors := validate(regress.AUC()), validate(regress.Misclassification())
		checkNear(t, name, []float64{byArea.Score[point], byErrors.Score[point]}, []float64{stat.Mean(areas, shares), stat.Mean(wrong, shares)}, 1e-9)
		if byArea.Best != floats.MaxIdx(byArea.Score) || byErrors.Best != floats.MinIdx(byErrors.Score) || byArea.Simplest > byArea.Best {
			t.Errorf("%s chose wrongly:\n%v\n%v", name, byArea, byErrors)
		}
	}
}

// classify returns the AUC by comparing all pairs, and the share of wrong classes.
func (g glm) classify(means []float64) (area, wrong float64) {
	n := len(g.weights)
	for k, y := range g.y {
		var won, pairs float64
		for i, w := range g.weights {
			for j, v := range g.weights {
				if pairs += w * v * y[i] * (1 - y[j]); means[k*n+i] > means[k*n+j] {
					won += w * v * y[i] * (1 - y[j])
				}
			}
			rival := 1 - means[i]
			if len(g.y) > 1 {
				rival = max(means[(k+1)%len(g.y)*n+i], means[(k+2)%len(g.y)*n+i])
			}
			if chosen := means[k*n+i] > rival; chosen && y[i] == 0 || !chosen && y[i] == 1 && len(g.y) == 1 {
				wrong += w / floats.Sum(g.weights)
			}
		}
		area += won / pairs / float64(len(g.y))
	}
	return area, wrong
}

func TestOwnScoresAndProgress(t *testing.T) {
	p, grid := drawn(1, 40, 5).classified().problem(), regress.Grid{Count: 4, Ratio: 0.1}
	p.Penalty = penalty.L1{}
	// The race detector sees any concurrent call.
	calls, seen := 0, map[string]int{}
	own := regress.Score{Maximize: true, Measure: func(h regress.HeldOut) float64 {
		calls++
		return -h.Deviance
	}}
	settings := regress.Settings{Progress: func(at regress.Progress) {
		calls++
		place, _, _ := strings.Cut(at.String(), ":")
		seen[place]++
	}}
	v, err := regress.CrossValidate(t.Context(), p, grid, regress.Folds{Count: 3, Workers: 3, Score: own}, settings)
	if err != nil {
		t.Fatal(err)
	}
	checkNear(t, "score", v.Score, floats.ScaleTo(make([]float64, 4), -2, v.Loss), 1e-12)
	if v.Best != floats.MinIdx(v.Loss) || v.Predictions != nil || calls != 28 || len(seen) != 16 || seen["all samples, point 1 of 4"]*seen["fold 3 of 3, point 4 of 4"] != 1 {
		t.Errorf("%d calls, at %v, for\n%v", calls, seen, v)
	}
	// A model without features ties all samples.
	if v, err := regress.CrossValidate(t.Context(), p, regress.Grid{Strengths: []float64{9}}, regress.Folds{Score: regress.AUC()}, regress.Settings{}); err != nil || math.Abs(v.Score[0]-0.5) > 1e-12 {
		t.Errorf("%v, with error %v", v, err)
	}
	for want, folds := range map[string]regress.Folds{
		"lacks a class":      {Count: 40, Score: regress.AUC()},
		"no Measure":         {Score: regress.Score{Name: "mine"}},
		"NaN at every point": {Score: regress.Score{Measure: func(regress.HeldOut) float64 { return math.NaN() }}},
	} {
		if _, err := regress.CrossValidate(t.Context(), p, grid, folds, regress.Settings{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
	p.Loss = drawn(1, 40, 5).problem().Loss
	if _, err := regress.CrossValidate(t.Context(), p, grid, regress.Folds{Score: regress.Misclassification()}, regress.Settings{}); err == nil {
		t.Error("a Gaussian loss has classes")
	}
}

func TestModelAtAnyStrength(t *testing.T) {
	p := regress.Problem{X: regress.Dense(mat.NewDense(4, 2, []float64{1, 1, 1, -1, -1, 1, -1, -1})), Loss: regress.Gaussian([]float64{5, 3, -3, -5}), Penalty: penalty.L1{}}
	path, err := regress.FitPath(t.Context(), p, regress.Grid{Strengths: []float64{4, 0.8, 0.2}}, regress.Settings{})
	if err != nil || path.Fits[1].Certificate.Dual != nil {
		t.Fatalf("%+v, with error %v", path, err)
	}
	for _, strength := range []float64{0, 0.2, 0.5, 2, 4, 9} {
		want := []float64{max(4-strength, 0), max(1-strength, 0)}
		fit, err := path.At(t.Context(), p, strength, regress.Settings{})
		if err != nil {
			t.Fatal(err)
		}
		checkNear(t, "exact", fit.Coefficients, want, 1e-9)
		if fit, err = path.Interpolate(strength); (err != nil) != (strength == 0 || strength == 9) {
			t.Errorf("at %v the error is %v", strength, err)
		} else if err == nil && strength != 2 { // a feature enters at 1
			checkNear(t, "interpolated", fit.Coefficients, want, 1e-9)
		}
	}
	if _, err := path.At(t.Context(), p, math.NaN(), regress.Settings{}); err == nil {
		t.Error("NaN is a strength")
	}
}
