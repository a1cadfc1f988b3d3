package fit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/regularizer"
)

// FirstStrength moves to the null model of the adopted penalty, and returns the smallest
// strength that keeps it there.
func (f *Fitter) FirstStrength(ctx context.Context) (float64, error) {
	in, p := f.in, f.in.Penalty
	if p.IsConstraint() {
		return 0, errors.New("scaling the penalty changes nothing, as with a constraint: give the path as Grid.Penalties")
	}
	if err := f.fitNull(ctx); err != nil {
		return 0, err
	}
	descent := floats.ScaleTo(make([]float64, len(in.Gradient)), -1, in.Gradient)
	for _, v := range p.Free {
		at, _ := slices.BinarySearch(p.All.Variables, v)
		descent[at] = 0
	}
	if f64.MaxModulus(descent) <= in.Noise()*f.runner.finest {
		return 1, nil // every strength does
	}
	if p.Certifiable() {
		if gauge := p.All.Gauge(descent, 0); gauge < math.Inf(1) {
			return cmp.Or(gauge, 1), nil
		}
	}
	return f.bisect(descent)
}

// fitNull fits the variables that nothing penalises, with the others at 0.
func (f *Fitter) fitNull(ctx context.Context) error {
	in, p := f.in, f.in.Penalty
	if f.atNull && !hasFeatures(in.Model, p.Free) {
		return nil
	}
	in.Point, f.given = in.Model.Null(), false
	count, _ := slices.BinarySearch(p.Free, in.Model.Penalized)
	free := new(regularizer.Restricted)
	p.Ignore(free, p.Free[:count])
	in.Inspect(free)
	// The first strength is only as accurate as this fit.
	_, err := f.minimize(ctx, free, f.options.Solver.Tolerance/1000)
	in.Inspect(&p.All)
	return err
}

// bisect finds the least strength at which a proximal-gradient step from the null model
// gives what it does at any greater one. That is 0 for most penalties, and a flat point
// for total variation.
func (f *Fitter) bisect(descent []float64) (_ float64, err error) {
	p := f.in.Penalty
	defer p.SetStrength(1)
	// A nonconvex penalty is left by one variable at a time, at the step that suits it.
	byCoordinates := !p.Rule.Convex && p.Rule.Form.Elementwise
	steps := slices.Repeat([]float64{f.runner.safeStep}, len(descent))
	if byCoordinates {
		steps = f.judge.coordinateSteps()
	}
	steepest := p.All.Steepest(descent)
	floats.Mul(descent, steps)
	image := func(strength float64) []float64 {
		z := make([]float64, len(descent))
		at, failure := p.At(strength)
		if err = cmp.Or(err, failure); err == nil && byCoordinates {
			err = at.ProxEach(z, descent, steps)
		} else if err == nil {
			err = at.Prox(z, descent, steps[0])
		}
		return z
	}

	// A strength has the units of the gradient, or of its square as for L0.
	least := max(min(steepest, steepest*steepest)*0x1p-200, 0x1p-1000)
	most := min(max(steepest, steepest*steepest)*0x1p200, 0x1p1000)
	limit, slack := image(most), 0.0
	size := max(f64.MaxModulus(descent), f64.MaxModulus(limit))
	if f64.MaxModulus(limit) != 0 {
		slack = 1e-12 * size // a flat point is reached only to rounding
	}
	distance := func(strength float64) float64 { return floats.Distance(image(strength), limit, math.Inf(1)) }
	// The bits of positive numbers are in their order, so bisection finds the edge exactly.
	lo, hi := math.Float64bits(least), math.Float64bits(most)
	for lo+1 < hi {
		if middle := lo + (hi-lo)/2; distance(math.Float64frombits(middle)) <= slack {
			hi = middle
		} else {
			lo = middle
		}
	}
	switch first := math.Float64frombits(hi); {
	case first < 2*least && p.Ridge() == 0:
		return steepest, err // a constraint keeps the null model at every strength
	case first < 2*least, first > most*0x1p-20, distance(first/1000) <= 1e-6*size:
		// No strength ends the shrinking. As glmnet does for ridge, start where an ℓ1
		// term of a thousandth of the strength would.
		return steepest / 0.001 / cmp.Or(p.Ridge(), 1), err
	case byCoordinates:
		return first * (1 + 0x1p-46), err // the prox jumps here, and the solver's may round otherwise
	default:
		return first, err
	}
}
