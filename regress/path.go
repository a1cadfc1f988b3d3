package regress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/check"
	f64 "github.com/proxkernel/prox/kernels/float64"
)

// Grid is the sequence of penalties along a path. The zero value is an
// automatic one. It may have Penalties, or Strengths, or neither.
type Grid struct {
	// Penalties take the place of the problem's penalty, in this order.
	Penalties []prox.Functional
	// Strengths multiply the problem's penalty, in this order. Decreasing ones
	// are the quickest. A multiple of MCP or SCAD keeps its knots, so give a path
	// over their Lambda as Penalties.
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
	// Penalties are those that were fitted.
	Penalties []prox.Functional
	// Strengths are the multiples of the problem's penalty that those are. They
	// are nil if the grid gave the penalties.
	Strengths []float64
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
	f, err := newFitter(p, settings)
	if err != nil {
		return nil, err
	}
	path := &Path{Penalties: slices.Clone(grid.Penalties), Strengths: slices.Clone(grid.Strengths)}
	if grid.Penalties == nil && grid.Strengths == nil {
		if path.Strengths, err = f.strengths(ctx, p.Penalty, grid); err != nil {
			return nil, err
		}
	}
	for _, strength := range path.Strengths {
		path.Penalties = append(path.Penalties, prox.Scale(strength, p.Penalty))
	}
	f.expect(len(path.Penalties))
	for i, penalty := range path.Penalties {
		fit, err := f.fit(ctx, penalty)
		if err != nil {
			path.truncate()
			return path, fmt.Errorf("point %d of the path: %w", i, err)
		}
		if path.Fits = append(path.Fits, fit); fit.Termination == Stopped {
			break
		}
	}
	path.truncate()
	return path, nil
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

// strengths returns an automatic grid, and moves the point to the null model.
func (f *fitter) strengths(ctx context.Context, penalty prox.Functional, grid Grid) ([]float64, error) {
	if err := f.adopt(penalty); err != nil {
		return nil, err
	}
	if err := f.fitNull(ctx); err != nil {
		return nil, err
	}
	first, err := f.firstStrength()
	if err != nil {
		return nil, err
	}
	ratio := 1e-4
	if countPositive(f.weights) < f.features {
		ratio = 0.01
	}
	ratio = cmp.Or(grid.Ratio, ratio)
	strengths := make([]float64, cmp.Or(grid.Count, 100))
	for i := range strengths {
		strengths[i] = first * math.Pow(ratio, float64(i)/float64(max(len(strengths)-1, 1)))
	}
	return strengths, nil
}

// fitNull fits the variables that nothing penalises, with the others at 0.
func (f *fitter) fitNull(ctx context.Context) error {
	free, err := f.unaffected()
	if err != nil {
		return err
	}
	intercepts := 0
	if f.centre {
		intercepts = len(f.y)
	}
	if len(free) == intercepts && f.settings.Start == nil {
		return nil // a fitter starts there
	}
	clear(f.point[:f.penalized])
	count, _ := slices.BinarySearch(free, f.penalized)
	f.working = &f.guessed
	if err := f.restrict(f.working, free[:count]); err != nil {
		return err
	}
	// The first strength is only as accurate as this fit.
	_, err = f.minimize(ctx, max(f.tolerance/1000, f.noise)*f.plan.finest, false)
	f.inspect(&f.all)
	return err
}

// unaffected returns the variables that nothing penalises, such as those of a
// group with no weight.
func (f *fitter) unaffected() ([]int, error) {
	g, ok := f.plan.form.(*general)
	if !ok || !g.sparse() {
		return f.plan.free, nil
	}
	probe := slices.Repeat([]float64{1}, len(f.column))
	err := f.all.operator.Prox(probe, probe, 1e30)
	return slices.DeleteFunc(sequence(len(probe)), func(v int) bool { return probe[v] != 1 }), err
}

// firstStrength returns the smallest multiple of the penalty that keeps the null model.
func (f *fitter) firstStrength() (float64, error) {
	g := f.gradient[:f.penalized]
	steepest := f64.MaxModulus(g)
	if steepest <= f.noise*f.plan.finest {
		return 1, nil // every strength does
	}
	ridgeLike := steepest / 0.001
	if l := f.plan.lasso; l != nil {
		if l.l1 == 0 {
			if l.ridgeWeights != nil { // g is wanted in the ridge's own variables
				ridgeLike = 0
				for v, w := range l.ridgeWeights {
					ridgeLike = max(ridgeLike, math.Abs(g[v])/math.Sqrt(w)/0.001)
				}
			}
			return ridgeLike / cmp.Or(l.l2, 1), nil
		}
		return cmp.Or(pureLasso{l}.gauge(g, f.all.held(), 0), 1), nil
	}
	negated := make([]float64, len(g))
	floats.ScaleTo(negated, -1, g)
	if penalty, ok := f.plan.form.(gauged); ok && penalty.sparse() {
		return penalty.gauge(negated, f.all.held(), 0), nil
	}

	// The null model stays if a proximal-gradient step from it gives 0. The bits
	// of positive numbers are in their order, so bisection finds the edge exactly.
	step := f.progress.Step
	floats.Scale(step, negated)
	free, err := f.unaffected()
	for _, v := range free {
		if v < len(negated) {
			negated[v] = 0
		}
	}
	image := func(strength float64) []float64 {
		z := make([]float64, len(g))
		err = cmp.Or(err, f.all.operator.held.Prox(z, negated, step*strength))
		return z
	}
	// A penalty such as total variation ends at a flat point instead of at 0, and
	// only to rounding. One like ridge is still on its way at a very large strength.
	limit, slack := image(steepest*0x1p100), 0.0
	if f64.MaxModulus(limit) != 0 {
		slack = 1e-12 * f64.MaxModulus(negated)
	}
	isFinal := func(strength float64) bool { return floats.Distance(image(strength), limit, math.Inf(1)) <= slack }
	lo, hi := math.Float64bits(steepest*0x1p-100), math.Float64bits(steepest*0x1p100)
	switch {
	case isFinal(math.Float64frombits(lo)):
		return 0, cmp.Or(err, errors.New("scaling the penalty changes nothing, as with a constraint: give the path as Grid.Penalties"))
	case slack > 0 && !isFinal(steepest*0x1p30):
		return ridgeLike, err
	}
	for lo+1 < hi {
		if middle := lo + (hi-lo)/2; isFinal(math.Float64frombits(middle)) {
			hi = middle
		} else {
			lo = middle
		}
	}
	return math.Float64frombits(hi), err
}
