package regress

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/solve"
)

// Nonzeros counts the coefficients that are not 0, over all responses and without the intercepts.
func (r *Result) Nonzeros() int { return int(f64.CountOutside(r.Coefficients, 0, 0)) }

// DevianceExplained returns 1 − Deviance/NullDeviance, which for a Gaussian loss is R².
// It is 0 if there was nothing to explain.
func (r *Result) DevianceExplained() float64 {
	if r.NullDeviance == 0 {
		return 0
	}
	return 1 - r.Deviance/r.NullDeviance
}

// String returns a table with a row for each point: its strength, nonzeros, deviance explained and termination.
func (p *Path) String() string { return p.table("", func(int) string { return "" }) }

// String returns the path's table with the held-out loss and any score, and marks Best and Simplest.
func (v *Validation) String() string {
	header := "loss\t±\t"
	if v.Score != nil {
		header += v.ScoreName + "\t±\t"
	}
	return v.table(header, func(i int) string {
		cells := fmt.Sprintf("%.5g\t%.2g\t", v.Loss[i], v.StandardError[i])
		if v.Score != nil {
			cells += fmt.Sprintf("%.5g\t%.2g\t", v.Score[i], v.ScoreError[i])
		}
		if i == v.Best {
			cells += "  best"
		}
		if i == v.Simplest {
			cells += "  simplest"
		}
		return cells
	})
}

// table returns that of the path, with more cells at the end of each row.
func (p *Path) table(header string, more func(point int) string) string {
	var cells strings.Builder
	fmt.Fprintf(&cells, "point\tstrength\tnonzeros\tdeviance explained\ttermination\t%s\n", header)
	for i, fit := range p.Fits {
		strength := "-"
		if i < len(p.Strengths) {
			strength = fmt.Sprintf("%.4g", p.Strengths[i])
		}
		percent := 100 * fit.DevianceExplained()
		if math.Abs(percent) < 0.005 { // or else a null model may show −0.00%
			percent = 0
		}
		fmt.Fprintf(&cells, "%d\t%s\t%d\t%.2f%%\t%v\t%s\n", i, strength, fit.Nonzeros(), percent, fit.Termination, more(i))
	}
	var table strings.Builder
	w := tabwriter.NewWriter(&table, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = w.Write([]byte(cells.String())) // a strings.Builder never fails
	_ = w.Flush()
	return strings.TrimSuffix(table.String(), "\n")
}

// At fits the model at any strength, on the path or off it, starting from the nearest
// point. The problem and the settings are those that gave the path.
func (p *Path) At(ctx context.Context, problem Problem, strength float64, settings Settings) (*Result, error) {
	weaker, stronger, err := p.around(strength)
	if err != nil {
		return nil, wrap(err)
	}
	// A path is fitted from strong to weak, which under a nonconvex penalty decides the local optimum.
	if stronger < 0 {
		stronger = weaker
	}
	settings.Start, settings.KeepDuals, settings.Progress = p.Fits[stronger], true, nil
	single, err := FitPath(ctx, problem, Grid{Strengths: []float64{strength}}, settings)
	if err != nil {
		return nil, err
	}
	return single.Fits[0], nil
}

// Interpolate returns a model for a strength within the path's range, without the data: it is
// linear in the strength between the two neighbouring fits, as glmnet's coef is. That is exact
// for a Gaussian lasso while the same coefficients are nonzero, and otherwise only near. Between
// points the result has only Coefficients, Intercepts and Link, and NaN for its objective and deviance.
func (p *Path) Interpolate(strength float64) (*Result, error) {
	weaker, stronger, err := p.around(strength)
	if err == nil && (weaker < 0 || stronger < 0) {
		err = fmt.Errorf("the strength %v is outside the path's, from %v to %v; use At", strength, slices.Min(p.Strengths), slices.Max(p.Strengths))
	}
	if err != nil {
		return nil, wrap(err)
	}
	a, b := p.Fits[weaker], p.Fits[stronger]
	if weaker == stronger {
		return a, nil
	}
	share := (strength - p.Strengths[weaker]) / (p.Strengths[stronger] - p.Strengths[weaker])
	between := func(x, y []float64) []float64 {
		z := make([]float64, len(x))
		f64.AddScaled(z, y, x, -1)
		f64.AddScaled(z, x, z, share)
		return z
	}
	return &Result{
		Coefficients: between(a.Coefficients, b.Coefficients), Intercepts: between(a.Intercepts, b.Intercepts), Link: a.Link,
		Deviance: math.NaN(), NullDeviance: a.NullDeviance, Progress: solve.Progress{Objective: math.NaN()},
	}, nil
}

// around returns the nearest points that are no stronger and no weaker than a strength, or −1.
func (p *Path) around(strength float64) (weaker, stronger int, err error) {
	switch {
	case len(p.Strengths) == 0 || len(p.Strengths) != len(p.Fits):
		return 0, 0, errors.New("the path has no strengths, as when its grid gave the penalties")
	case !(strength >= 0) || math.IsInf(strength, 1):
		return 0, 0, fmt.Errorf("the strength is %v, want a finite number that is not negative", strength)
	}
	weaker, stronger = -1, -1
	for i, s := range p.Strengths {
		if s <= strength && (weaker < 0 || s > p.Strengths[weaker]) {
			weaker = i
		}
		if s >= strength && (stronger < 0 || s < p.Strengths[stronger]) {
			stronger = i
		}
	}
	return weaker, stronger, nil
}
