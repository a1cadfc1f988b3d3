// Package fit drives the solver: it fits one penalty after another to the same
// data, each from where the last ended, and decides how each fit ends.
package fit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/model"
	"github.com/proxkernel/prox/regress/internal/regularizer"
	"github.com/proxkernel/prox/regress/internal/screen"
	"github.com/proxkernel/prox/solve"
)

// Options are the settings that are not part of the problem.
type Options struct {
	Solver                     solve.Settings
	NoScreening, NoWorkingSets bool
	// NoDuals leaves the dual point out of a Result.
	NoDuals bool
}

// Fitter fits penalties to one model.
type Fitter struct {
	options Options // with the solver's defaults filled in
	raw     bool    // every penalty acts on the coefficients as returned
	// steepest is the largest entry of the standardised gradient at the null model.
	steepest  float64
	firstStep float64 // as the caller gave it
	atNull    bool    // the point fits the intercepts alone
	given     bool    // it is the caller's
	nullLoss  float64
	last      solve.Termination // of the fit before

	in        *screen.Inspection
	certifier *screen.Certifier
	sets      *screen.Sets
	runner    runner
	judge     judge
	trail     trail

	// What was last adopted, and whether Fit needs to adopt it again.
	functional prox.Functional
	displaced  bool
}

// New returns a Fitter at the null model.
func New(ctx context.Context, spec model.Spec, options Options) (*Fitter, error) {
	f := &Fitter{options: options, raw: spec.NoStandardize, firstStep: options.Solver.Step, atNull: true}
	var err error
	if f.options.Solver, err = options.Solver.WithDefaults(); err != nil {
		return nil, err
	}
	m, err := model.New(ctx, spec)
	if err != nil {
		return nil, err
	}
	f.options.NoScreening = options.NoScreening || design.IsProducts(m.X)
	f.in = screen.NewInspection(m)
	f.certifier = screen.NewCertifier(f.in)
	f.sets = screen.NewSets(f.certifier)
	f.runner.init(f.in, f.sets, f.options.Solver)
	f.judge = judge{runner: &f.runner}

	var all model.Subset
	m.Choose(&all, array.Sequence(m.Penalized))
	gradient := make([]float64, len(all.Variables))
	f.nullLoss = m.Evaluate(&all, gradient, f.in.Point)
	for v, g := range gradient {
		f.steepest = max(f.steepest, math.Abs(g)/cmp.Or(all.Norms[v], 1))
	}
	if !array.Finite(f.nullLoss + f.steepest) {
		return nil, fmt.Errorf("%w: the loss of the null model is %v, and its gradient reaches %v", solve.ErrNonFinite, f.nullLoss, f.steepest)
	}
	return f, nil
}

// Start moves a new Fitter to a model on the data's own scale.
func (f *Fitter) Start(coefficients, intercepts []float64) (err error) {
	f.in.Point, err = f.in.Model.Encode(coefficients, intercepts)
	f.atNull, f.given = false, true
	return err
}

// Expect says that so many fits will follow.
func (f *Fitter) Expect(fits int) { f.in.Model.Expect(fits) }

// Adopt makes functional the penalty whose multiples Fit takes.
func (f *Fitter) Adopt(functional prox.Functional) error {
	f.functional, f.displaced = functional, false
	return f.adopt(functional, false)
}

// Succeed is Adopt for another member of the adopted penalty's Family. Neither may have the strength 0.
func (f *Fitter) Succeed(functional prox.Functional) error {
	f.functional, f.displaced = functional, false
	return f.adopt(functional, true)
}

// Wide reports whether there are fewer samples than features.
func (f *Fitter) Wide() bool { return array.CountPositive(f.in.Model.Weights) < f.in.Model.Features }

// Penalty returns the adopted penalty.
func (f *Fitter) Penalty() *regularizer.Penalty { return f.in.Penalty }

// adopt leaves all variables inspected.
func (f *Fitter) adopt(functional prox.Functional, succeeds bool) error {
	in := f.in
	p, err := regularizer.New(in.Model, functional, f.raw)
	if err != nil {
		return fmt.Errorf("penalty: %w", err)
	}
	var changed bool
	if succeeds && p.Rule.Convex == in.Penalty.Rule.Convex {
		changed, err = p.Succeed(in.Penalty, in.Point)
	} else {
		changed, err = p.Adopt(in.Point, !f.options.NoScreening)
	}
	if err != nil {
		return fmt.Errorf("penalty: %w", err)
	}
	in.Adopt(p, changed)
	f.trail.count = 0
	f.runner.adopt(f.firstStep, changed)
	return nil
}

// Result is a fit, on the data's own scale.
type Result struct {
	Coefficients, Intercepts []float64
	Termination              solve.Termination
	solve.Progress

	// Deviance is twice the loss above that of a perfect fit, and NullDeviance that of the intercepts alone.
	Deviance, NullDeviance float64

	// HasGap says that the problem has a duality gap, and so that the next three are set.
	HasGap             bool
	Dual               []float64
	DualObjective, Gap float64
	screen.Counts
	Remaining int
	Zero      []bool
}

// Fit fits a multiple of the adopted penalty.
func (f *Fitter) Fit(ctx context.Context, strength float64) (*Result, error) {
	if err := f.setStrength(strength); err != nil {
		return nil, err
	}
	// Steps from a point that is absurdly far away would be lost in its rounding.
	if in := f.in; in.Size > 1e12*in.ResponseSize || f.given && !(in.Loss <= 1e3*f.nullLoss) {
		in.Point, f.trail.count = in.Model.Null(), 0
		in.Inspect(in.On)
	}
	f.atNull, f.given = false, false
	termination, err := f.minimize(ctx, &f.in.Penalty.All, f.options.Solver.Tolerance)
	if err != nil {
		return nil, err
	}
	if f.last = termination; termination == solve.Converged && f.in.Penalty.Rule.Convex {
		f.trail.add(f.in.Point, strength)
	} else {
		f.trail.count = 0
	}
	return f.result(termination)
}

// Assess describes the current point under the adopted penalty, and leaves it where it is.
func (f *Fitter) Assess() (*Result, error) { return f.result(solve.Stopped) }

func (f *Fitter) setStrength(strength float64) error {
	if wasDisplaced := f.displaced; strength == 0 {
		// That is another functional: nothing is left but any constraint.
		f.displaced = true
		return f.adopt(prox.Scale(0, f.functional), false)
	} else if f.displaced = false; wasDisplaced {
		if err := f.adopt(f.functional, false); err != nil {
			return err
		}
	}
	if p := f.in.Penalty; p.SetStrength(strength) || f.in.Model.WantsCovariance() {
		f.in.Inspect(&p.All)
	}
	return nil
}

// minimize fits the variables of all, which have been inspected and are so again at the end.
//
// The solver runs on the working set until its mapping is small. That is not yet proof
// of a small error, as the columns may be nearly dependent. So the fit is Converged
// only if the duality gap is small too, or else if the judge finds little left to gain.
func (f *Fitter) minimize(ctx context.Context, all *regularizer.Restricted, relative float64) (_ solve.Termination, err error) {
	in, r, sets, p := f.in, &f.runner, f.sets, &f.runner.progress
	whole, wasSeparated := all == &in.Penalty.All, f.last == solve.Separated
	r.begin(whole, relative)
	f.judge.begin()
	if err := sets.Begin(p.Step, whole && !f.options.NoScreening, whole && !f.options.NoScreening && !f.options.NoWorkingSets); err != nil {
		return solve.Failed, err
	}
	// A ray along which a convex objective fell usually serves at the next strength too.
	if wasSeparated && in.Penalty.Rule.Convex && sets.Working == all {
		still := r.isSeparated(in.Values)
		if in.Restore(); still {
			p.Mapping, err = in.Mapping(p.Step)
			p.Tolerance = f.tolerance(relative)
			return solve.Separated, err
		}
	}
	predicted := whole && f.predict()
	for aim, complete, retried := f.tolerance(relative), false, false; ; {
		outcome, err := r.run(ctx, aim)
		if err != nil {
			return solve.Failed, err
		}
		if outcome == shrink || outcome == grow {
			if err := sets.Choose(p.Step, outcome == grow); err != nil {
				return solve.Failed, err
			}
			continue
		}

		// Only until the working set is complete, so that this cannot undo the solver's progress for ever.
		polished := outcome == reached && !complete && (p.Updates > 0 || predicted)
		if polished {
			r.fitIntercepts()
		}
		sets.Survey()
		within := p.Mapping
		if sets.Working != all || outcome != reached || polished && !in.Model.Family.Quadratic() {
			if p.Mapping, err = in.Mapping(p.Step); err != nil {
				return solve.Failed, err
			}
		}
		p.Tolerance = f.tolerance(relative)
		aim = p.Tolerance
		small := p.Mapping <= p.Tolerance
		complete = complete || !sets.Lacking()
		switch {
		case outcome == separated:
			return solve.Separated, nil
		case small && whole && f.gapIsSmall(relative):
			return solve.Converged, nil
		case outcome == stopped:
			return solve.Stopped, nil
		case r.exhausted() && (!small || sets.Lacking()):
			return solve.UpdateLimit, nil
		case sets.Lacking():
			if err := sets.Choose(p.Step, true); err != nil {
				return solve.Failed, err
			}
			continue
		case !small && outcome == reached && within > 0:
			// The tolerance has fallen with the residuals, or a certified zero wants to
			// move. A more accurate point will quiet that.
			aim = min(aim, within/4)
			continue
		case small && outcome == reached && r.sweeping && !retried && whole && f.trustsGap():
			// Without a factor, the gap is closed sooner than the decrement is found.
			aim, retried = max(p.Mapping/4, in.Noise()), true
			continue
		}

		// At rest the mapping is as small as rounding allows.
		atRest := outcome == stalled || outcome == reached
		verdict, err := f.judge.assess(small || atRest)
		switch {
		case err != nil:
			return solve.Failed, err
		case verdict == optimal:
			p.Tolerance = max(p.Tolerance, p.Mapping)
			return solve.Converged, nil
		case verdict == unbounded:
			return solve.Separated, nil
		case verdict == undecidable:
			return solve.Stalled, nil
		case r.exhausted():
			return solve.UpdateLimit, nil
		case verdict == doubtful:
			aim = min(aim, p.Mapping) / 1e4
		case verdict == improvable:
			if err := f.judge.improve(); err != nil {
				return solve.Failed, err
			}
		}
	}
}

// tolerance is what the mapping must reach at the inspected point. It is relative to the
// null gradient, or to the residuals if they are much smaller. Unless the fit is slow, a
// scale above 1 counts as 1, or as 10⁻⁵ of itself.
func (f *Fitter) tolerance(relative float64) float64 {
	scale := cmp.Or(f.options.Solver.Scale, f.steepest, 1)
	if f.in.Model.Family.Quadratic() && f.options.Solver.Scale == 0 {
		scale = min(scale, 100*f.in.Residual())
	}
	if f.runner.progress.Updates < 10*firstPause {
		scale = max(min(scale, 1), 1e-5*scale)
	}
	return max(relative*scale*f.runner.finest, f.in.Noise())
}

// trustsGap reports whether there is a duality gap that can end a fit. There is none beside unpenalised
// features, to which the dual point is orthogonal only as far as they are well conditioned.
func (f *Fitter) trustsGap() bool {
	in := f.in
	return in.Penalty.Certifiable() && !in.Model.Swamped && !hasFeatures(in.Model, in.Penalty.Free)
}

// gapIsSmall reports whether the duality gap proves the inspected point near optimal.
func (f *Fitter) gapIsSmall(relative float64) bool {
	in := f.in
	if !f.trustsGap() {
		return false
	}
	in.Sharpen()
	objective, err := in.Objective()
	return err == nil && f.certifier.Gap(f.certifier.Certify(), objective) <= relative*objective
}

// hasFeatures reports whether some of the variables, are not intercepts.
func hasFeatures(m *model.Model, variables []int) bool {
	return slices.ContainsFunc(variables, func(v int) bool { return m.Column[v] < m.Features })
}

// result describes the point, at which all variables have been inspected.
func (f *Fitter) result(termination solve.Termination) (*Result, error) {
	in, m, p := f.in, f.in.Model, f.in.Penalty
	if in.Sharpen(); !f.options.NoDuals && p.Certifiable() {
		in.Resample()
	}
	objective, err := in.Objective()
	if err != nil {
		return nil, err
	}
	r := &Result{Termination: termination, Progress: f.runner.progress}
	r.Objective = objective + in.Constant()
	least := m.Family.Traits().Least
	r.Deviance, r.NullDeviance = 2*max(in.Loss-m.RidgeValue(&in.On.Subset, in.Values)-least, 0), 2*max(f.nullLoss-least, 0)
	if p.Certifiable() {
		b := f.certifier.Certify()
		r.HasGap, r.DualObjective, r.Gap = true, b.Value+in.Constant(), max(objective-b.Value, 0)
		if !f.options.NoDuals {
			r.Dual = f.certifier.Dual(nil, b)
		}
		if f.sets.Screens {
			if err := f.sets.Screen(1); err != nil {
				return nil, err
			}
		}
	}
	point, zeros := p.Unfold(in.Point, f.sets.Certified)
	r.Coefficients, r.Intercepts = m.Decode(point)
	if r.Counts = f.sets.Counts; r.HasGap && f.sets.Screens {
		r.Zero = m.Spread(zeros)
		r.Certified *= m.Penalized / max(p.All.Penalized, 1) // with their mirror images
	}
	r.Remaining = m.Penalized - r.Certified
	return r, nil
}
