package regress

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/solve"
)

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
		termination, err := f.minimize(ctx, aim, true)
		if err != nil {
			return nil, err
		}
		if f.run.advice != carryOn && termination == Stopped && f.progress.Updates < f.solving.MaxUpdates {
			if err := f.rework(f.run.advice == grow); err != nil {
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
		case f.run.stopped:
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
		} else if err := f.rework(true); err != nil {
			return nil, err
		}
	}
}

// inspectionInterval is the number of accepted updates between inspections.
const inspectionInterval = 10

// run is one call of the solver.
type run struct {
	updates, evaluations int  // before it
	watched              bool // by the caller's callback and by reviews
	// What stopped it: the caller, a stale working set or an error in a review.
	stopped bool
	advice  advice
	err     error
}

// minimize runs the solver on the working set.
func (f *fitter) minimize(ctx context.Context, tolerance float64, watched bool) (Termination, error) {
	f.run = run{updates: f.progress.Updates, evaluations: f.progress.Evaluations, watched: watched}
	problem := f.problem
	problem.Operator = &f.working.operator
	if f.plan.lasso != nil {
		f.newton.use(f.plan.lasso, &f.working.subset)
	}
	settings := f.solving
	settings.Tolerance, settings.Scale, settings.Step = tolerance, 1, f.progress.Step
	settings.MaxUpdates -= f.progress.Updates

	f.upper = gather(f.upper, f.point, f.working.variables)
	result, err := f.solver.Minimize(ctx, problem, f.upper, settings)
	if err = cmp.Or(err, f.run.err); err != nil {
		return solve.Failed, err
	}
	scatter(f.point, result.X, f.working.variables)
	f.absorb(result.Progress)
	return result.Termination, nil
}

func (f *fitter) smooth(grad, x []float64) float64 { return f.evaluate(&f.working.subset, grad, x) }

// propose offers the solver a Newton step, if the penalty has one and it is worth its cost.
func (f *fitter) propose(u, x, grad []float64) bool {
	if f.byProducts {
		return false
	}
	if penalty, ok := f.plan.form.(faceted); ok {
		return f.pooled.propose(penalty, &f.working.subset, u, x, grad)
	}
	return f.plan.lasso != nil && f.newton.propose(u, x, grad)
}

// absorb makes the solver's progress that of the fit.
func (f *fitter) absorb(p solve.Progress) {
	p.Updates += f.run.updates
	p.Evaluations += f.run.evaluations
	p.Objective += f.plan.constant
	f.progress = p
}

// proceed is the solver's callback.
func (f *fitter) proceed(p solve.Progress) bool {
	r, callback := &f.run, f.settings.Solver.Progress
	if !r.watched {
		return true
	}
	f.absorb(p)
	if r.stopped = callback != nil && !callback(f.progress); !r.stopped && f.progress.Updates%inspectionInterval == 0 {
		scatter(f.point, f.solver.Point(), f.working.variables)
		r.advice, r.err = f.review()
	}
	return !r.stopped && r.advice == carryOn && r.err == nil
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
			if f.worthTesting(b, 1) {
				if err := f.screen(penalty, b, objective); err != nil {
					return nil, err
				}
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
