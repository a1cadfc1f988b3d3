package regress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/regress/internal/fit"
)

// Grid is the sequence of penalties along a path. The zero value is an
// automatic one. It may have Penalties, or Strengths, or neither.
type Grid struct {
	// Penalties take the place of the problem's penalty, in this order.
	Penalties []prox.Functional
	// Strengths multiply the problem's penalty, in this order. Decreasing ones
	// are the quickest. For MCP and SCAD they multiply Lambda.
	Strengths []float64

	// An automatic grid has Count strengths, 100 by default, evenly spaced in
	// their logarithm. The first is the smallest that sets all penalised
	// coefficients to 0, and the last is Ratio times that: by default 0.01 with
	// fewer samples than features, and otherwise 1e-4. Total variation starts
	// where it flattens the null gradient. Where no strength ends the shrinking,
	// as for ridge, the first is 1,000 times the largest null gradient.
	Count int
	Ratio float64
}

// Path is a sequence of fits.
type Path struct {
	Fits []*Result
	// Penalties are those that were fitted. They are not saved with the path.
	Penalties []prox.Functional
	// Strengths are what the problem's penalty, or its Lambda, was multiplied by.
	// They are nil if the grid gave the penalties.
	Strengths []float64

	multiples bool // the penalties are multiples of the problem's
	serial    bool // some of them must not be called concurrently
}

// Progress describes a point of a path that has just been fitted.
type Progress struct {
	// Fold is the one that is held out, counting from 0, or AllSamples. Folds is their
	// number, which is 0 outside cross-validation.
	Fold, Folds int
	// Point counts from 0, and Points is the length of the path.
	Point, Points int
	// Strength is NaN if the grid gave the penalties.
	Strength float64
	Fit      *Result
}

// AllSamples is the Fold of a path that holds none out.
const AllSamples = -1

// String returns a line for a log, which counts the fold and the point from 1.
func (p Progress) String() string {
	line := fmt.Sprintf("point %d of %d", p.Point+1, p.Points)
	switch {
	case p.Fold != AllSamples:
		line = fmt.Sprintf("fold %d of %d, %s", p.Fold+1, p.Folds, line)
	case p.Folds > 0:
		line = "all samples, " + line
	}
	if p.Fit != nil {
		line += fmt.Sprintf(": %v, %d nonzeros", p.Fit.Termination, p.Fit.Nonzeros())
	}
	return line
}

// FitPath fits p for each penalty of the grid, each time starting from the fit
// before. A fit that Settings.Solver.Progress stops is the last. An error at a
// point of the path comes with the fits up to there.
func FitPath(ctx context.Context, p Problem, grid Grid, settings Settings) (*Path, error) {
	path, err := fitPath(ctx, p, grid, settings)
	return path, wrap(err)
}

func fitPath(ctx context.Context, p Problem, grid Grid, settings Settings) (*Path, error) {
	if err := grid.check(p.Penalty); err != nil {
		return nil, err
	}
	f, err := newFitter(ctx, p, settings)
	if err != nil {
		return nil, err
	}
	path := &Path{Penalties: slices.Clone(grid.Penalties), Strengths: slices.Clone(grid.Strengths)}
	if grid.Penalties == nil {
		if err := path.vary(ctx, f, p, grid); err != nil {
			return nil, err
		}
	}
	f.Expect(len(path.Penalties))
	defer path.truncate()
	for i := range path.Penalties {
		r, err := path.fit(ctx, f, i)
		if err != nil {
			return path, fmt.Errorf("point %d of the path: %w", i, err)
		}
		path.serial = path.serial || f.Penalty().Rule.Serial
		path.Fits = append(path.Fits, newResult(r, p.Loss))
		if path.report(settings, i, path.Fits[i]); r.Termination == Stopped {
			break
		}
	}
	return path, nil
}

// vary makes the path one over the strength of the problem's penalty, which f adopts.
func (p *Path) vary(ctx context.Context, f *fit.Fitter, problem Problem, grid Grid) error {
	if err := f.Adopt(problem.Penalty); err != nil {
		return err
	}
	if p.Strengths == nil {
		first, err := f.FirstStrength(ctx)
		if err != nil {
			return err
		}
		p.Strengths = grid.descend(first, f.Wide())
	}
	family := f.Penalty().Family()
	if p.multiples = family == nil; p.multiples {
		family = func(strength float64) prox.Functional { return prox.Scale(strength, problem.Penalty) }
	}
	for _, strength := range p.Strengths {
		p.Penalties = append(p.Penalties, family(strength))
	}
	return nil
}

// fit fits point i. If the penalties are multiples of one, f must have adopted that.
func (p *Path) fit(ctx context.Context, f *fit.Fitter, i int) (*fit.Result, error) {
	if p.multiples {
		return f.Fit(ctx, p.Strengths[i])
	}
	adopt := f.Adopt
	if i > 0 && p.strength(i-1) > 0 && p.strength(i) > 0 {
		adopt = f.Succeed
	}
	if err := adopt(p.Penalties[i]); err != nil {
		return nil, err
	}
	return f.Fit(ctx, 1)
}

// report tells the caller of a fit at point i.
func (p *Path) report(settings Settings, i int, fit *Result) {
	if settings.Progress != nil {
		settings.Progress(Progress{Fold: AllSamples, Point: i, Points: len(p.Penalties), Strength: p.strength(i), Fit: fit})
	}
}

// strength returns that of point i, or NaN.
func (p *Path) strength(i int) float64 {
	if i >= len(p.Strengths) {
		return math.NaN()
	}
	return p.Strengths[i]
}

// truncate drops the penalties that were not fitted.
func (p *Path) truncate() {
	p.Penalties = p.Penalties[:len(p.Fits)]
	p.Strengths = p.Strengths[:min(len(p.Fits), len(p.Strengths))]
}

// maxCount is far more points than any path needs.
const maxCount = 1 << 20

func (g Grid) check(penalty prox.Functional) error {
	explicit := g.Penalties != nil || g.Strengths != nil
	switch {
	case g.Penalties != nil && g.Strengths != nil, explicit && (g.Count != 0 || g.Ratio != 0):
		return errors.New("the grid must have only one of Penalties, Strengths, and Count with Ratio")
	case explicit && len(g.Penalties)+len(g.Strengths) == 0:
		return errors.New("the grid is empty")
	case g.Penalties == nil && penalty == nil:
		return errors.New("Problem.Penalty is nil, so the grid has nothing to scale")
	case g.Count < 0 || g.Count > maxCount:
		return fmt.Errorf("Grid.Count is %d, want at most %d and not negative", g.Count, maxCount)
	case !(g.Ratio >= 0 && g.Ratio < 1):
		return fmt.Errorf("Grid.Ratio is %v, want it between 0 and 1", g.Ratio)
	}
	return check.NonNegative.Slice("Grid.Strengths", g.Strengths)
}

// descend returns the strengths of an automatic grid.
func (g Grid) descend(first float64, wide bool) []float64 {
	ratio := 1e-4
	if wide {
		ratio = 0.01
	}
	ratio = cmp.Or(g.Ratio, ratio)
	strengths := make([]float64, cmp.Or(g.Count, 100))
	for i := range strengths {
		strengths[i] = first * math.Pow(ratio, float64(i)/float64(max(len(strengths)-1, 1)))
	}
	return strengths
}
