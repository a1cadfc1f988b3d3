package fit

import "github.com/proxkernel/prox/regress/internal/array"

// trail is the last two solutions along a path, from which the next is predicted.
type trail struct {
	latest, before []float64
	strengths      [2]float64 // the latest first
	count          int
}

func (t *trail) add(point []float64, strength float64) {
	t.latest, t.before = t.before, t.latest
	t.latest = append(t.latest[:0], point...)
	t.strengths, t.count = [2]float64{strength, t.strengths[0]}, t.count+1
}

// extend sets x to some variables of the point on the secant at a new strength, and reports
// whether that is near enough. No variable leaves 0 or passes it.
func (t *trail) extend(x []float64, variables []int, strength float64) bool {
	ratio := (strength - t.strengths[0]) / (t.strengths[0] - t.strengths[1])
	if t.count < 2 || !(ratio > 0 && ratio < 2) {
		return false
	}
	for at, v := range variables {
		now := t.latest[v]
		if x[at] = now + ratio*(now-t.before[v]); now == 0 || (x[at] < 0) != (now < 0) {
			x[at] = 0
		}
	}
	return true
}

// predict moves the inspected point along the path if that lowers the objective, and reports whether it has.
func (f *Fitter) predict() bool {
	in, r, working := f.in, &f.runner, f.sets.Working
	// Under a quadratic loss a Newton step is exact from anywhere, and a few sweeps cost no more than a gradient.
	if in.Model.Family.Quadratic() && (!r.sweeping || r.sweeper.Effort() < 0.1) {
		return false
	}
	if len(r.face.Walls) > 0 { // the secant would part variables that have just been tied
		return false
	}
	r.x, r.grad = array.Resize(r.x, len(working.Variables)), array.Resize(r.grad, len(working.Variables))
	if !f.trail.extend(r.x, working.Variables, in.Penalty.Strength()) {
		return false
	}
	// An error here is the solver's to report.
	before, _ := in.Objective()
	penalty, err := working.Value(r.x)
	if err != nil || !array.Finite(penalty) {
		return false
	}
	if !(in.Model.Evaluate(&working.Subset, r.grad, r.x)+penalty < before) { // the model recalls it for the solver
		in.Restore()
		return false
	}
	array.Scatter(in.Point, r.x, working.Variables)
	return true
}
