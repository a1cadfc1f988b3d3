package regress_test

import (
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
)

func TestSeparation(t *testing.T) {
	line := study{x: mat.NewDense(4, 1, []float64{-2, -1, 1, 2}), y: [][]float64{{0, 0, 1, 1}}, binomial: true}
	touching := study{x: mat.NewDense(6, 1, []float64{-2, -1, 0, 0, 1, 2}), y: [][]float64{{0, 0, 0, 1, 1, 1}}, binomial: true}
	overlapping := touching.mapped(func(i, _ int, v float64) float64 { return v + []float64{0, 0, 1e-6, -1e-6, 0, 0}[i] })
	fractions := line
	fractions.y = [][]float64{{1e-9, 0, 1, 1 - 1e-9}}
	// The last column marks three samples of one class.
	noisy := normal(1, 300, 5).classified()
	first := slices.Index(noisy.y[0], 1)
	noisy.y[0][first+1], noisy.y[0][first+2] = 1, 1
	rare := noisy.mapped(func(i, j int, v float64) float64 {
		if j < 4 {
			return v
		}
		return map[bool]float64{true: 1}[first <= i && i <= first+2]
	})
	unpenalized := rare.with(lasso(0.01))
	unpenalized.unpenalized = []int{4}
	// Only the difference of two columns does.
	hidden := rare.mapped(func(i, j int, v float64) float64 { return v + map[int]float64{4: rare.x.At(i, 3)}[j] })
	mcp := penalty.MCP{Lambda: 0.05, Gamma: 3}
	for name, c := range map[string]struct {
		study
		want regress.Termination
	}{
		"complete":           {line, regress.Separated},
		"complete, MCP":      {line.with(mcp), regress.Separated},
		"complete, SCAD":     {line.with(penalty.SCAD{Lambda: 0.05, Gamma: 3}), regress.Separated},
		"complete, orthant":  {line.with(set.Orthant{}), regress.Separated},
		"complete, TV":       {line.with(penalty.TotalVariation{}), regress.Separated},
		"wide":               {normal(1, 20, 50).classified(), regress.Separated},
		"quasi":              {touching, regress.Separated},
		"quasi, MCP":         {touching.with(mcp), regress.Separated},
		"rare":               {rare, regress.Separated},
		"rare, unpenalised":  {unpenalized, regress.Separated},
		"rare, no weight":    {rare.with(prox.Scale(0.01, penalty.L1{Weights: []float64{1, 1, 1, 1, 0}})), regress.Separated},
		"rare, orthant":      {rare.with(set.Orthant{}), regress.Separated},
		"hidden":             {hidden, regress.Separated},
		"overlapping":        {overlapping, regress.Converged},
		"fractions":          {fractions, regress.Converged},
		"noisy":              {noisy, regress.Converged},
		"weak lasso":         {line.with(lasso(1e-9)), regress.Converged},
		"weak ridge":         {line.with(prox.Scale(1e-12, penalty.SquaredL2{})), regress.Converged},
		"weak Lp":            {line.with(prox.Scale(1e-6, penalty.Lp{P: 0.5})), regress.Converged},
		"strong MCP":         {line.with(penalty.MCP{Lambda: 2, Gamma: 3}), regress.Converged},
		"ball":               {line.with(set.L2Ball{Radius: 20}), regress.Converged},
		"user's ball":        {line.with(opaqueBall{20}), regress.Converged},
		"wrong side":         {line.with(set.Box{Upper: []float64{1}}), regress.Converged},
		"rare, penalised":    {rare.with(lasso(1e-6)), regress.Converged},
		"rare, upper bound":  {rare.with(set.Box{Upper: []float64{30}}), regress.Converged},
		"linear, duplicates": {normal(1, 30, 4).mapped(func(i, j int, v float64) float64 { return map[bool]float64{true: float64(i), false: v}[j > 1] }).with(penalty.Linear{C: []float64{0, 0, 1, 0}}), regress.Separated},
		"linear, binomial":   {noisy.with(penalty.Linear{C: []float64{0, 0, 0, 5, 0}}), regress.Separated},
	} {
		for _, tolerance := range []float64{0, 1e-9} {
			for design, p := range c.designs() {
				fit, err := regress.Fit(t.Context(), p, regress.Settings{Solver: solve.Settings{Tolerance: tolerance}})
				if err != nil {
					t.Errorf("%s, %s: %v", name, design, err)
				} else if fit.Termination != c.want || c.want == regress.Separated && fit.Updates > 40 {
					t.Errorf("%s, %s, tolerance %g: %v after %d updates at %v", name, design, tolerance, fit.Termination, fit.Updates, fit.Coefficients)
				}
			}
		}
	}
	if got := regress.Separated.String(); got != "separated" {
		t.Errorf("the name is %q", got)
	}
}

func TestValidationPassesOverSeparatedPoints(t *testing.T) {
	s := normal(1, 40, 3)
	s.y[0] = mat.Col(nil, 0, s.x)
	grid := regress.Grid{Penalties: []prox.Functional{lasso(0.3), lasso(0.1), nil}}
	v, err := regress.CrossValidate(t.Context(), s.classified().problem(), grid, regress.Folds{Count: 4}, regress.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	if v.Fits[2].Termination != regress.Separated || floats.MinIdx(v.Loss) != 2 || v.Best != 1 || v.Simplest > 1 {
		t.Errorf("the best of %v is %d, and the last point is %v", v.Loss, v.Best, v.Fits[2].Termination)
	}
}
