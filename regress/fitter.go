package regress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/solve"
)

// fitter fits one penalty after another to the same data, each from where the
// last ended.
//
// It keeps three nested subsets of the variables: all, those alive (not yet
// certified zeros), and the working set, on which the solver runs. Every few
// updates it inspects those alive, to certify more zeros and to see whether the
// working set lacks any. A fit ends with an inspection of all.
type fitter struct {
	*model
	settings Settings
	solving  solve.Settings // with the defaults filled in
	// byProducts is set if a product with some columns costs as much as with all.
	byProducts bool

	plan      plan
	nullLoss  float64
	leastLoss float64 // of a perfect fit, which is the dual objective at 0
	noise     float64 // rounding error in an entry of the gradient
	tolerance float64 // on the mapping, for standardised variables

	point    []float64 // a value for every variable
	progress solve.Progress
	solver   solve.Solver[float64]
	newton   *newton

	all, alive, working restriction
	survivors           *restriction // all or alive
	inWorking           []bool

	// The latest inspection: its subset, and on that the point and the gradient.
	inspected        *restriction
	values, gradient []float64
	loss             float64
	dual             dualPoint

	certified []bool
	report    Screening

	// Scratch.
	lower, upper, image []float64
	held                []int
}

// restriction is the problem with the variables outside a subset held at 0.
type restriction struct {
	subset
	operator operator
	reach    []float64 // the norm of each variable's column
}

func newFitter(p Problem, settings Settings) (*fitter, error) {
	solving, err := settings.Solver.WithDefaults()
	if err != nil {
		return nil, err
	}
	m, err := newModel(p, settings)
	if err != nil {
		return nil, err
	}
	f := &fitter{
		model: m, settings: settings, solving: solving, byProducts: math.IsInf(m.x.entries(), 1), newton: newNewton(m),
		point: make([]float64, len(m.column)), certified: make([]bool, m.penalized), inWorking: make([]bool, m.penalized),
	}
	m.choose(&f.all.subset, sequence(m.penalized))
	for v := m.penalized; v < len(m.column); v++ {
		if m.column[v] == m.features && !m.family.quadratic() {
			mean, _ := moments(m.y[m.response[v]], m.weights, 0)
			f.point[v] = m.family.link(mean)
		}
	}
	for k, y := range m.y {
		f.leastLoss += m.family.dual(m.of(k, m.slope), y, m.weights) // the slope is still 0
	}
	f.inspect(&f.all)
	steepest := f64.MaxModulus(f.gradient)
	if !finite(f.loss + steepest) {
		return nil, fmt.Errorf("%w: the loss of the null model is %v, and its gradient reaches %v", solve.ErrNonFinite, f.loss, steepest)
	}
	f.nullLoss, f.noise = f.loss, 0x1p-48*m.responseSize()

	// The tolerance follows a small scale down, and a very large one up.
	scale := cmp.Or(solving.Scale, steepest, 1)
	f.tolerance = max(solving.Tolerance*max(min(scale, 1), 1e-5*scale), f.noise)
	f.restartStep()
	return f, f.warmStart(settings.Start)
}

// restartStep sets the step to one that is right for the stiffest variable alone.
func (f *fitter) restartStep() {
	f.all.reach = resized(f.all.reach, len(f.column))
	for v, j := range f.column {
		f.all.reach[v] = f.norm[j] * f.factorOf(v)
	}
	stiffest := cmp.Or(f64.MaxModulus(f.all.reach), 1)
	f.progress.Step = cmp.Or(f.settings.Solver.Step, min(max(1/(stiffest*stiffest*f.family.stiffest()), 0x1p-900), 0x1p900))
}

func (f *fitter) warmStart(start *Result) error {
	if start == nil {
		return nil
	}
	if len(start.Intercepts) != len(f.y) || len(start.Coefficients) != len(f.y)*f.features {
		return fmt.Errorf("Settings.Start has %d coefficients and %d intercepts, want %d and %d",
			len(start.Coefficients), len(start.Intercepts), len(f.y)*f.features, len(f.y))
	}
	if firstNonFinite(start.Coefficients) >= 0 || firstNonFinite(start.Intercepts) >= 0 {
		return errors.New("Settings.Start has a coefficient or an intercept that is not finite")
	}
	coefficients := split(start.Coefficients, len(f.y))
	for v, j := range f.column {
		if k := f.response[v]; j == f.features {
			f.point[v] = start.Intercepts[k] - f.offset[k] + f64.Inner(coefficients[k], f.shift[:j])
		} else if f.norm[j] > 0 {
			f.point[v] = coefficients[k][j] * f.scale[j]
		}
	}
	f.inspected = nil
	return nil
}

// adopt makes penalty the current one, and leaves all variables inspected.
func (f *fitter) adopt(penalty prox.Functional) error {
	plan, err := f.planFor(penalty)
	if err != nil {
		return fmt.Errorf("penalty: %w", err)
	}
	if !slices.Equal(plan.factor, f.factor) {
		for v := range f.point {
			f.point[v] *= f.factorOf(v)
			if plan.factor != nil {
				f.point[v] /= plan.factor[v]
			}
		}
		f.factor, f.inspected, f.last = plan.factor, nil, evaluation{}
		f.restartStep()
	}
	if plan.ridge != f.ridge {
		f.ridge, f.inspected, f.last = plan.ridge, nil, evaluation{}
	}
	f.dual.fresh = f.dual.fresh && slices.Equal(plan.free, f.plan.free)
	f.plan = plan
	if f.inspected != &f.all || f.wantsCovariance() {
		f.inspect(&f.all)
	}
	return f.equip(&f.all)
}

// restrict makes r the problem on the given penalised variables.
func (f *fitter) restrict(r *restriction, held []int) error {
	f.choose(&r.subset, held)
	r.reach = gather(r.reach, f.all.reach, r.variables)
	return f.equip(r)
}

// equip gives r the current penalty.
func (f *fitter) equip(r *restriction) (err error) {
	if r.operator = (operator{count: r.penalized}); r.penalized > 0 {
		r.operator.held, err = f.plan.form.restrict(r.held())
	}
	return err
}

// inspect evaluates the smooth part at the point, on a subset that holds its support.
func (f *fitter) inspect(r *restriction) {
	f.values, f.gradient = gather(f.values, f.point, r.variables), resized(f.gradient, len(r.variables))
	switching := f.wantsCovariance()
	if switching {
		f.covariance, f.last = newCovariance(f.model), evaluation{}
	}
	f.loss = f.evaluate(&r.subset, f.gradient, f.values)
	if f.covariance != nil {
		f.covariance.moor()
	}
	if f.inspected, f.dual.fresh = r, false; switching {
		f.resample()
	}
}

// resample makes eta and slope those of the inspected point, as they are anyway
// without a covariance. It also rids the loss of the error that one gathers.
func (f *fitter) resample() {
	if c := f.covariance; c != nil {
		exact := f.sample(&f.inspected.subset, f.values)
		f.loss = exact + (f.loss - c.latest.loss)
		c.latest.loss, c.anchor.loss, f.last.loss = exact, exact, f.loss
	}
}

// objective is that of the inspected point, without the penalty's constant.
func (f *fitter) objective() (float64, error) {
	penalty, err := f.inspected.operator.Value(f.values)
	if errors.Is(err, errors.ErrUnsupported) {
		if penalty, err = math.NaN(), nil; f.plan.onlySets {
			penalty = 0
		}
	}
	return f.loss + penalty, err
}

// mapping takes a proximal-gradient step from the inspected point to f.image,
// with the gradient multiplied by boost, and returns the size of the mapping.
func (f *fitter) mapping(boost float64) (float64, error) {
	step := f.progress.Step
	f.image, f.lower = resized(f.image, len(f.values)), resized(f.lower, len(f.values))
	f64.AddScaled(f.image, f.values, f.gradient, -boost*step)
	err := f.inspected.operator.Prox(f.image, f.image, step)
	f64.AddScaled(f.lower, f.image, f.values, -1)
	return f64.MaxModulus(f.lower) / step, err
}

// fit fits one penalty.
func (f *fitter) fit(ctx context.Context, penalty prox.Functional) (*Result, error) {
	if err := f.adopt(penalty); err != nil {
		return nil, err
	}
	f.progress = solve.Progress{Step: f.progress.Step}
	if err := f.begin(); err != nil {
		return nil, err
	}
	tolerance := f.tolerance * f.plan.finest
	for aim := tolerance; ; {
		var (
			stale, stopped bool
			reviewErr      error
		)
		termination, err := f.minimize(ctx, aim, func() bool {
			stopped = f.solving.Progress != nil && !f.solving.Progress(f.progress)
			if !stopped && f.progress.Updates%inspectionInterval == 0 {
				scatter(f.point, f.solver.Point(), f.working.variables)
				stale, reviewErr = f.review()
			}
			return !stopped && !stale && reviewErr == nil
		})
		if err = cmp.Or(err, reviewErr); err != nil {
			return nil, err
		}
		if stale && termination == Stopped && f.progress.Updates < f.solving.MaxUpdates {
			if err := f.rework(); err != nil {
				return nil, err
			}
			continue
		}

		f.inspect(&f.all)
		within := f.progress.Mapping
		f.progress.Tolerance = max(f.progress.Tolerance, tolerance)
		if f.progress.Mapping, err = f.mapping(1); err != nil {
			return nil, err
		}
		switch {
		case termination == Converged && f.progress.Mapping <= f.progress.Tolerance:
			return f.result(Converged)
		case stopped:
			return f.result(Stopped)
		case f.progress.Updates == f.solving.MaxUpdates:
			return f.result(UpdateLimit)
		}
		// Something outside the working set wants to move. If that is a certified
		// zero, or rounding error, a more accurate point will quiet it.
		if !f.lacking() {
			if within == 0 {
				f.progress.Tolerance = f.progress.Mapping
				return f.result(Converged)
			}
			aim = max(within/4, math.SmallestNonzeroFloat64)
		} else if err := f.rework(); err != nil {
			return nil, err
		}
	}
}

// inspectionInterval is the number of accepted updates between inspections.
const inspectionInterval = 10

// minimize runs the solver on the working set. It calls proceed after each update.
func (f *fitter) minimize(ctx context.Context, tolerance float64, proceed func() bool) (Termination, error) {
	w, before := &f.working, f.progress
	absorb := func(p solve.Progress) {
		p.Updates += before.Updates
		p.Evaluations += before.Evaluations
		p.Objective += f.plan.constant
		f.progress = p
	}
	problem := solve.Problem[float64]{
		Smooth:   func(grad, x []float64) float64 { return f.evaluate(&w.subset, grad, x) },
		Operator: &w.operator,
	}
	if f.plan.lasso != nil && !f.byProducts {
		f.newton.use(f.plan.lasso, &w.subset)
		problem.Propose = f.newton.propose
	}
	settings := f.solving
	settings.Tolerance, settings.Scale, settings.Step = tolerance, 1, before.Step
	settings.MaxUpdates -= before.Updates
	settings.Progress = func(p solve.Progress) bool {
		absorb(p)
		return proceed()
	}
	f.upper = gather(f.upper, f.point, w.variables)
	result, err := f.solver.Minimize(ctx, problem, f.upper, settings)
	if err != nil {
		return solve.Failed, err
	}
	scatter(f.point, result.X, w.variables)
	absorb(result.Progress)
	return result.Termination, nil
}

// result describes the point, at which all variables have been inspected.
func (f *fitter) result(termination Termination) (*Result, error) {
	f.resample()
	objective, err := f.objective()
	if err != nil {
		return nil, err
	}
	r := &Result{
		Coefficients: make([]float64, len(f.y)*f.features), Intercepts: slices.Clone(f.offset),
		Termination: termination, Progress: f.progress, family: f.family,
	}
	r.Objective = objective + f.plan.constant
	for v, x := range f.point {
		if x == 0 {
			continue
		}
		if k, j := f.response[v], f.column[v]; j == f.features {
			r.Intercepts[k] += x * f.factorOf(v)
		} else {
			// The divisor is exactly a power of two where a constraint must hold.
			beta := x / (f.scale[j] / f.factorOf(v))
			r.Coefficients[k*f.features+j] = beta
			r.Intercepts[k] -= beta * f.shift[j]
		}
	}
	if penalty, ok := f.plan.form.(gauged); ok {
		b := f.certify(penalty)
		r.Certificate = &Certificate{Dual: f.dualAt(nil, b.shrink), DualObjective: b.value + f.plan.constant, Gap: max(objective-b.value, 0)}
		if f.screening() {
			if err := f.screen(penalty, b); err != nil {
				return nil, err
			}
			f.report.Zero = make([]bool, len(r.Coefficients))
			for v, certain := range f.certified {
				f.report.Zero[f.response[v]*f.features+f.column[v]] = certain
			}
		}
	}
	r.Screening = f.report
	r.Screening.Remaining = f.penalized - f.report.Certified
	return r, nil
}
