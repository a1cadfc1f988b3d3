// Package regress fits penalised linear, logistic, Poisson and multinomial regression:
// one model, a path of them, or a cross-validated path.
//
// A fit minimises
//
//	Σₖ Σᵢ wᵢ·loss(yₖᵢ, oₖᵢ + bₖ + xᵢ·βₖ) + Penalty(β)
//
// over the coefficients β and the intercepts b, where k runs over the responses,
// o are any offsets and the sample weights w add up to 1. The iteration is that of package solve.
//
// By default the penalty acts on standardised coefficients, those of columns
// divided by their population standard deviation, and the results are
// transformed back. Constraints, and functionals that carry the data's units,
// always act on the coefficients as returned: see [InDataUnits].
package regress

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/regress/internal/fit"
	"github.com/proxkernel/prox/regress/internal/model"
	"github.com/proxkernel/prox/regress/internal/regularizer"
	"github.com/proxkernel/prox/solve"
)

// Problem is a regression.
type Problem struct {
	X    Design
	Loss Loss
	// Penalty is any functional of the coefficients; nil is none.
	Penalty prox.Functional
	// Weights are those of the samples, on any scale. Nil weights are equal.
	Weights []float64
	// Offsets are added to the linear predictor. There is one for each sample and response,
	// response-major. Except under a multinomial loss, one for each sample serves all responses.
	Offsets []float64
	// Unpenalized lists columns that the penalty does not see. It acts on the
	// others in their order, so its weights or labels leave these out.
	Unpenalized []int
	// Layout says how the penalty meets several responses.
	Layout Layout
}

// Layout says which vectors the penalty is applied to. Their values add up.
type Layout int

const (
	// WholeMatrix applies it once, to all coefficients in response-major order.
	WholeMatrix Layout = iota
	// WithinResponses applies it to the coefficients of each response.
	WithinResponses
	// AcrossResponses applies it to the coefficients of each feature.
	// With penalty.L2 that is the multi-task lasso.
	AcrossResponses
)

// Settings tune a fit. The zero value gives the defaults.
type Settings struct {
	// NoIntercept fixes the intercepts at 0. Columns are then not centred.
	NoIntercept bool
	// NoStandardize makes the penalty act on the coefficients as returned.
	NoStandardize bool
	// NoScreening makes every update work on every feature: it turns off Gap
	// Safe screening, and working sets with it.
	NoScreening bool
	// NoWorkingSets makes every update work on all features that are not
	// certified zeros, instead of on the few that seem to matter.
	NoWorkingSets bool
	// Start is an earlier fit with as many features and responses, to start from.
	// Only its Coefficients and Intercepts are read.
	Start *Result
	// KeepDuals makes each fit of a path keep the dual point of its Certificate, which has
	// an entry for each sample. A single Fit always does, and [Certify] finds one afterwards.
	KeepDuals bool
	// Progress is called after each point of a path, and of each fold's path. It is never
	// called concurrently. To stop the work, cancel its context.
	Progress func(Progress)
	// Solver is passed on to package solve, and its limit on updates holds for
	// each fit of a path. The default Step suits the design, and the default Scale
	// is the largest entry of the gradient at the null model.
	Solver solve.Settings
}

// Termination says why a fit ended.
type Termination = solve.Termination

// These are the ways in which a fit ends without an error.
const (
	// Converged means that the mapping is within the tolerance, and that the duality gap
	// or the Newton decrement puts the objective within it of the optimum, relatively.
	// Under a nonconvex penalty that is a local optimum.
	Converged = solve.Converged
	// UpdateLimit means that the updates ran out first.
	UpdateLimit = solve.UpdateLimit
	// Stopped means that Settings.Solver.Progress returned false.
	Stopped = solve.Stopped
	// Stalled means that rounding error ended progress at a point that could not be
	// shown to be near the optimum.
	Stalled = solve.Stalled
	// Separated means that there is no minimiser, because the objective falls for ever
	// along some direction: usually one that separates the classes, or some samples of
	// them, at no cost in the penalty. The coefficients are a point on the way.
	Separated = solve.Separated
)

// Result is a fitted model.
type Result struct {
	// Coefficients are on the data's own scale. That of feature j for response k
	// is at k·features + j.
	Coefficients []float64
	// Intercepts has one entry for each response.
	Intercepts []float64
	// Link is that of the loss. If it is empty, the model has only a linear predictor.
	Link        Link
	Termination Termination
	// Deviance is twice the loss above that of a perfect fit, and so a mean over the samples.
	// NullDeviance is that of the intercepts and offsets alone.
	Deviance, NullDeviance float64
	// Progress has the objective, the number of updates, and the mapping of the
	// whole problem, intercepts and screened features included.
	solve.Progress
	// Certificate is nil unless the penalty's rule has a Gauge, as the lasso, the group lasso, SLOPE and
	// the clustered and fused lassos do. It is nil under a Custom loss.
	Certificate *Certificate
	Screening   Screening
}

// Certificate proves how near to optimal a fit is.
type Certificate struct {
	// Dual is a feasible point of the dual problem, response-major with an entry
	// for each sample. At the solution it is the weighted residual w·(y − mean).
	// The fits of a path have it only with Settings.KeepDuals.
	Dual []float64
	// DualObjective is at most the optimal objective.
	DualObjective float64
	// Gap is the objective minus DualObjective, or 0 if that is less.
	Gap float64
}

// Screening reports the work of Gap Safe screening. It counts penalised
// coefficients, so with several responses a feature counts several times.
type Screening struct {
	// Passes counts the certificates, and ZeroTests the coefficients tested in them.
	Passes, ZeroTests int
	// Certified coefficients are proved to be 0 in every solution. Remaining are the others.
	Certified, Remaining int
	// Rebuilds counts how often the problem was cut down to those remaining.
	Rebuilds int
	// Zero marks the certified entries of Coefficients. It is nil without screening.
	Zero []bool
}

// InDataUnits returns f as a term of a penalty that acts on the coefficients as
// returned, and not on the standardised ones. It may be scaled and summed.
//
// These need no such mark: a set, its indicator or the distance to it; a
// translation; a conjugate; Linear, Hinge, LogBarrier and Poisson; anything
// built from those; and a functional of the caller's own whose rule declares
// DataUnits or whose value shows a constraint.
func InDataUnits(f prox.Functional) prox.Functional { return regularizer.InDataUnits{F: f} }

// Fit solves p. Running out of updates is not an error, but a Termination.
func Fit(ctx context.Context, p Problem, settings Settings) (*Result, error) {
	settings.KeepDuals = true
	f, err := newFitter(ctx, p, settings)
	if err == nil {
		err = f.Adopt(p.Penalty)
	}
	if err != nil {
		return nil, wrap(err)
	}
	r, err := f.Fit(ctx, 1)
	if err != nil {
		return nil, wrap(err)
	}
	return newResult(r, p.Loss), nil
}

// Certify returns the certificate of a model for the problem p, with its dual point, at the
// cost of a few passes over the data. For point i of a path, p.Penalty is the path's
// Penalties[i]. Of the settings it reads NoIntercept and NoStandardize.
func Certify(ctx context.Context, p Problem, model *Result, settings Settings) (*Certificate, error) {
	if model == nil {
		return nil, wrap(errors.New("the model is nil"))
	}
	f, err := newFitter(ctx, p, Settings{NoIntercept: settings.NoIntercept, NoStandardize: settings.NoStandardize, NoScreening: true, KeepDuals: true})
	if err != nil {
		return nil, wrap(err)
	}
	if err := f.Start(model.Coefficients, model.Intercepts); err != nil {
		return nil, wrap(fmt.Errorf("the model %w", err))
	}
	if err := f.Adopt(p.Penalty); err != nil {
		return nil, wrap(err)
	}
	r, err := f.Assess()
	if err == nil && !r.HasGap {
		err = fmt.Errorf("this loss and penalty have no certificate: %w", errors.ErrUnsupported)
	}
	if err != nil {
		return nil, wrap(err)
	}
	return newResult(r, p.Loss).Certificate, nil
}

func newFitter(ctx context.Context, p Problem, settings Settings) (*fit.Fitter, error) {
	if p.Layout < WholeMatrix || p.Layout > AcrossResponses {
		return nil, fmt.Errorf("Problem.Layout is %d, which is not a layout", p.Layout)
	}
	s, err := p.samples()
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	f, err := fit.New(ctx, model.Spec{
		X: p.X.source(), Loss: p.Loss.kind, Responses: s.responses, Offsets: s.offsets, Weights: s.weights,
		Unpenalized: p.Unpenalized, ByResponse: p.Layout == WithinResponses, ByFeature: p.Layout == AcrossResponses,
		NoIntercept: settings.NoIntercept, NoStandardize: settings.NoStandardize,
	}, fit.Options{Solver: settings.Solver, NoScreening: settings.NoScreening, NoWorkingSets: settings.NoWorkingSets, NoDuals: !settings.KeepDuals})
	if start := settings.Start; err == nil && start != nil {
		if err = f.Start(start.Coefficients, start.Intercepts); err != nil {
			err = fmt.Errorf("Settings.Start %w", err)
		}
	}
	return f, err
}

func newResult(r *fit.Result, l Loss) *Result {
	result := &Result{
		Coefficients: r.Coefficients, Intercepts: r.Intercepts, Termination: r.Termination, Progress: r.Progress,
		Link: l.kind.Link, Deviance: r.Deviance, NullDeviance: r.NullDeviance,
		Screening: Screening{
			Passes: r.Passes, ZeroTests: r.ZeroTests, Certified: r.Certified, Remaining: r.Remaining, Rebuilds: r.Rebuilds, Zero: r.Zero,
		},
	}
	if r.HasGap {
		result.Certificate = &Certificate{Dual: r.Dual, DualObjective: r.DualObjective, Gap: r.Gap}
	}
	return result
}

func wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("regress: %w", err)
}
