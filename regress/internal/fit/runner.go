package fit

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/bits"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/newton"
	"github.com/proxkernel/prox/regress/internal/screen"
	"github.com/proxkernel/prox/solve"
)

// runner runs the solver on the working set, offers it better points and watches over it.
type runner struct {
	in       *screen.Inspection
	sets     *screen.Sets
	settings solve.Settings
	solver   solve.Solver[float64]
	problem  solve.Problem[float64]
	callback func(solve.Progress) bool // the caller's

	face       face.Face
	neighbours face.Neighbours
	stepper    *newton.Stepper
	coupled    bool            // the stepper's responses are
	sweeper    *newton.Sweeper // nil if the design allows none
	sweeping   bool            // the last proposal was the sweeper's
	relapses   int             // from Newton steps to sweeps
	intercepts *newton.Stepper
	plane      face.Face // on which only they move
	separator  *newton.Separator

	// safeStep suits each variable alone. finest is the least norm of a variable's column,
	// which is far below 1 only if the penalty takes no metric.
	safeStep, finest float64

	// The current fit.
	progress solve.Progress
	relative float64 // the tolerance
	visible  bool    // to the caller's callback
	pause    int     // the update after which the solver is next interrupted
	// The current run: the progress before it, and what interrupted it.
	before  solve.Progress
	outcome outcome
	err     error

	x, far, grad []float64
}

// outcome says why a run of the solver ended.
type outcome int

const (
	reached outcome = iota // the mapping is within the aim
	stalled                // rounding ended progress
	paused                 // the run has been long, or the updates have run out
	stopped                // by the caller
	separated
	shrink // the working set should
	grow
)

const (
	// reviewInterval is the number of updates between reviews of the working set.
	reviewInterval = 10
	// firstPause is the least number of updates between pauses.
	firstPause = 100
)

func (r *runner) init(in *screen.Inspection, sets *screen.Sets, settings solve.Settings) {
	r.in, r.sets, r.settings, r.callback = in, sets, settings, settings.Progress
	r.sweeper = newton.NewSweeper(in.Model)
	r.neighbours.Describe = func(f *face.Face, x []float64) bool { return sets.Working.Describe(f, x) }
	r.settings.Progress, r.settings.Scale = r.proceed, 1
	r.problem = solve.Problem[float64]{
		Smooth:            func(grad, x []float64) float64 { return in.Model.Evaluate(&sets.Working.Subset, grad, x) },
		Solved:            func(_, _ []float64, p solve.Progress) bool { return p.Mapping <= r.settings.Tolerance },
		Propose:           r.propose,
		DefinedEverywhere: true,
	}
}

// adopt prepares for a new penalty, whose variables may have changed. A firstStep of 0 is the default.
func (r *runner) adopt(firstStep float64, changed bool) {
	p := r.in.Penalty
	r.problem.KeepProposals = !p.Rule.DataUnits // only a prox is sure to meet a constraint
	if coupled := p.Couples(); r.stepper == nil || coupled != r.coupled {
		r.stepper, r.coupled = newton.NewStepper(r.in.Model, &r.in.Workspace, coupled), coupled
	}
	coarsest := cmp.Or(f64.MaxModulus(p.All.Norms), 1)
	r.safeStep, r.finest = min(max(1/(coarsest*coarsest*r.curvature()), 0x1p-900), 0x1p900), 1
	for _, norm := range p.All.Norms {
		if norm > 0 && norm < 0.125 {
			r.finest = min(r.finest, norm)
		}
	}
	if changed || r.progress.Step == 0 {
		r.progress.Step = cmp.Or(firstStep, r.safeStep)
	}
}

// curvature is that of the loss in a variable whose column has the norm 1. MCP and
// SCAD are meant for a curvature of 1, and at a longer step their proxes jump.
func (r *runner) curvature() float64 {
	if r.in.Penalty.Family() != nil {
		return max(r.in.Model.Family.Traits().Curvature, 1)
	}
	return r.in.Model.Family.Traits().Curvature
}

// begin starts a fit.
func (r *runner) begin(visible bool, relative float64) {
	r.relative = relative
	r.progress, r.visible, r.pause = solve.Progress{Step: r.progress.Step}, visible, firstPause
	if r.outcome = reached; r.settings.Method == solve.Plain { // it gets no Newton steps before its end
		r.pause = math.MaxInt
	}
	if !r.in.Penalty.Rule.Convex { // which points are stationary depends on the step
		r.progress.Step = min(r.progress.Step, r.safeStep)
	}
}

func (r *runner) exhausted() bool { return r.progress.Updates >= r.settings.MaxUpdates }

// run moves the point until the mapping on the working set is within aim.
func (r *runner) run(ctx context.Context, aim float64) (outcome, error) {
	switch {
	case r.outcome == stopped:
		return stopped, nil
	case r.exhausted():
		return paused, nil
	}
	working, settings := r.sets.Working, &r.settings
	r.before, r.outcome, r.problem.Operator = r.progress, reached, working
	settings.Tolerance, settings.Step = max(aim, math.SmallestNonzeroFloat64), r.progress.Step
	r.x = array.Gather(r.x, r.in.Point, working.Variables)
	result, err := r.solver.Minimize(ctx, r.problem, r.x, *settings)
	// The gradient is right, so only rounding can fail the line search.
	if result.Termination == solve.Stalled || errors.Is(err, solve.ErrLineSearch) && settings.MaxHalvings >= 100 {
		r.outcome, err = stalled, nil
		result.Step = max(result.Step, r.safeStep/float64(len(r.x)))
	}
	// On the way to infinity a loss of the caller's may overflow before the next look for separation.
	// There is a step unless the start itself has failed.
	if errors.Is(err, solve.ErrNonFinite) && result.Step > 0 && r.isSeparated(result.X) {
		r.outcome, err = separated, nil
	}
	if err = cmp.Or(err, r.err); err != nil {
		return 0, err
	}
	array.Scatter(r.in.Point, result.X, working.Variables)
	r.absorb(result.Progress)
	if r.outcome == paused && result.Termination == solve.Converged {
		return reached, nil
	}
	return r.outcome, nil
}

// absorb makes the solver's progress that of the fit.
func (r *runner) absorb(p solve.Progress) {
	p.Updates += r.before.Updates
	p.Evaluations += r.before.Evaluations
	p.Objective += r.in.Constant()
	r.progress = p
}

// report tells the caller of an update, and reports whether to go on.
func (r *runner) report() bool {
	if r.visible && r.callback != nil && !r.callback(r.progress) {
		r.outcome = stopped
	}
	return r.outcome != stopped
}

// proceed is the solver's callback.
func (r *runner) proceed(p solve.Progress) bool {
	r.absorb(p)
	updates := r.progress.Updates
	switch {
	case !r.report():
	case updates >= 8 && bits.OnesCount(uint(updates)) == 1 && r.isSeparated(r.solver.Point()):
		r.outcome = separated
	case r.exhausted():
		r.outcome = paused
	case updates >= r.pause:
		r.outcome, r.pause = paused, 2*updates
	case updates%reviewInterval == 0 && p.Mapping > r.settings.Tolerance:
		array.Scatter(r.in.Point, r.solver.Point(), r.sets.Working.Variables)
		var advice screen.Advice
		advice, r.err = r.sets.Review(p.Step, p.Mapping)
		r.outcome = [...]outcome{screen.Keep: reached, screen.Shrink: shrink, screen.Grow: grow}[advice]
	}
	return r.outcome == reached && r.err == nil
}

// describe sets r.face to the face of the working set at x, and reports whether Newton steps can use it.
func (r *runner) describe(x []float64) bool {
	return r.sets.Working.Describe(&r.face, x) && r.stepper.Handles(&r.face)
}

// isSeparated reports whether x, a point of the working set, shows that no minimiser exists.
func (r *runner) isSeparated(x []float64) bool {
	m, p, working := r.in.Model, r.in.Penalty, r.sets.Working
	if p.Coercive || m.Family.Quadratic() && !p.Rule.DataUnits {
		return false
	}
	// The objective may fall for ever along the multiples of x.
	r.grad, r.far = array.Resize(r.grad, len(x)), array.Resize(r.far, len(x))
	f64.Divide(r.far, x, min(max(f64.MaxModulus(x)*0x1p-600, 0x1p-900), 0.5))
	near, nearErr := working.Value(x)
	far, err := working.Value(r.far)
	if m.Family.Quadratic() {
		// That takes a penalty with no lower bound, and an x that X all but annihilates.
		return far < min(near, 0) && math.Sqrt(m.Evaluate(&working.Subset, r.grad, x))+r.in.ResponseSize < 1e-9*f64.MaxModulus(x)
	}
	// A loss of the caller's may reach its least value, as a squared hinge does, so its fall alone shows nothing.
	if err == nil && nearErr == nil && (far < near || far == near && m.Family.Traits().Bounded) {
		far += m.Evaluate(&working.Subset, r.grad, r.far)
	} else {
		far = math.Inf(1)
	}
	if far < near+m.Evaluate(&working.Subset, r.grad, x) {
		return true
	}
	if p.Seminorm { // it is constant along its face at 0
		clear(r.grad)
		x = r.grad
	}
	if !working.Describe(&r.face, x) {
		working.Linearize(&r.face, x, nil)
	}
	if r.separator == nil {
		r.separator = newton.NewSeparator(m)
	}
	return r.separator.Separated(&r.face, &working.Subset)
}
