package fit

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/newton"
)

// propose offers the solver the minimiser of the quadratic model on a face: by a Newton step
// if the work that this saves has paid for its factor, and otherwise by coordinate sweeps.
func (r *runner) propose(u, x, grad []float64) bool {
	// The last face stands in for this one, which is described only if a step may follow.
	pools, sweepable := len(r.face.Pools), r.sweeping || r.sweeper.Handles(&r.face)
	horizon := 125.0
	// On sparse columns that are nearly orthogonal sweeps are sure to be quick, so a factor must pay at once.
	if sweepable && !design.IsDense(r.in.Model.X) && r.stepper.NearlyOrthogonal() {
		horizon = 1
	}
	mayStep := r.stepper.Earn(r.saving(len(x), sweepable), horizon) && r.stepper.Fits(pools)
	switch {
	case mayStep:
	case r.sweeping && r.sweep(u, x, grad):
		return true
	case !sweepable && r.progress.Updates%reviewInterval != 0:
		return false
	}
	if !r.describe(x) {
		return false
	}
	var beyond *face.Neighbours
	if r.in.Penalty.Rule.Form.Elementwise {
		beyond = &r.neighbours
	}
	if r.stepper.Propose(&r.face, beyond, u, x, grad) {
		r.sweeping = false
		return true
	}
	wasSweeping := r.sweeping
	if r.sweeping = r.sweeper.Handles(&r.face) && r.sweep(u, x, grad); r.sweeping && !wasSweeping {
		r.relapses++
	}
	return r.sweeping
}

// saving returns the work that one proposal on so many variables earns toward factors.
func (r *runner) saving(variables int, sweepable bool) float64 {
	isNorm := func(s face.Shape) bool { return s.Kind == face.Norm }
	switch update := r.in.Model.UpdateWork(variables); {
	case !sweepable && r.progress.Updates < firstPause && slices.ContainsFunc(r.face.Shapes, isNorm):
		return update / 4 // the factor of a norm serves only once
	case !sweepable:
		return 8 * update // a Newton step saves several updates by L-BFGS
	}
	// A factor may cost much to catch up and little from then on, so sweeps put a share by
	// for one: the less, the quicker they are and the more often that hope has failed.
	share := 1.0
	if effort := r.sweeper.Effort(); effort > 0.6 {
		share = 2
	} else if r.sweeping {
		share = min(effort, 0.2) / float64(1+min(r.relapses, 7))
	}
	return share * r.sweeper.Cost(len(r.face.Pools)+8)
}

// sweep proposes by coordinate sweeps, if the face allows. They take in the variables at 0 that
// nearly want to move, each on the side that a boosted proximal step takes it to.
func (r *runner) sweep(u, x, grad []float64) bool {
	const boost = 1.05
	step := min(r.progress.Step, r.safeStep)
	r.far = array.Resize(r.far, len(x))
	f64.AddScaled(r.far, x, grad, -boost*step)
	if r.sets.Working.Prox(r.far, r.far, step) != nil {
		return false
	}
	for i, v := range x {
		if v != 0 {
			r.far[i] = v
		}
	}
	if !r.sets.Working.Describe(&r.face, r.far) || !r.sweeper.Handles(&r.face) {
		return false
	}
	accuracy := r.settings.Tolerance
	if r.in.Penalty.Certifiable() { // the gap is about the error of the gradient times the ℓ1 norm
		objective, _ := r.in.Objective() // as last inspected
		accuracy = min(accuracy, max(r.relative*objective/f64.SumModulus(x), accuracy/1000))
	}
	r.sweeper.Propose(&r.face, u, x, grad, accuracy/2)
	return true
}

// fitIntercepts takes a Newton step in the intercepts alone, at a point that is nearly optimal. The
// residuals then add up to 0, and make a dual point without another pass over the design.
func (r *runner) fitIntercepts() {
	m, p, working := r.in.Model, r.in.Penalty, r.sets.Working
	if m.Family.Quadratic() || !p.Certifiable() || len(p.Free) == 0 || hasFeatures(m, p.Free) {
		return
	}
	if r.intercepts == nil {
		r.intercepts = newton.NewStepper(m, &r.in.Workspace, m.Family.Coupled())
	}
	r.x = array.Gather(r.x, r.in.Point, working.Variables)
	r.grad, r.far = array.Resize(r.grad, len(r.x)), array.Resize(r.far, len(r.x))
	m.Evaluate(&working.Subset, r.grad, r.x) // the model recalls it
	working.Linearize(&r.plane, r.x, nil)
	if r.intercepts.Step(&r.plane, r.far, r.x, r.grad); floats.Distance(r.far, r.x, 1) < 1e-3 {
		array.Scatter(r.in.Point, r.far, working.Variables)
	}
}
