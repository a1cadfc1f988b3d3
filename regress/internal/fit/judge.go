package fit

import (
	"cmp"
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/newton"
)

// judge decides whether a point is near the optimum, by the Newton decrement: the
// decrease that an accurate Newton step promises. Unlike the mapping, that depends
// neither on the columns' units nor on how nearly dependent they are.
type judge struct {
	*runner

	// doubted is the objective when a point was last found doubtful, or NaN.
	doubted float64
	// blind counts the steps that were taken although rounding hid their gain.
	blind int
	// uneven says that the judged point ties columns of very different sizes.
	uneven bool

	// The point that an improvable verdict leads to, and its objective. If single is a
	// variable, only that one moves, to trial[0].
	trial     []float64
	objective float64
	single    int
	// The objective at the point that was judged, and where the last improvement left it.
	judged, improved float64

	start, image, target, gradient, steps []float64
}

type verdict int

const (
	optimal     verdict = iota
	improvable          // by a call of improve
	unfinished          // the solver should go on
	doubtful            // it should go on to a far smaller mapping, to see what that gains
	undecidable         // rounding prevents both progress and proof
	unbounded           // there is no minimiser
)

func (j *judge) begin() {
	j.doubted, j.improved, j.blind = math.NaN(), math.Inf(-1), 0
}

// assess judges the inspected point, and leaves it inspected. Unless its mapping is
// settled, which is to say small or at its rounding error, the point is not optimal.
func (j *judge) assess(settled bool) (verdict, error) {
	in, m := j.in, j.in.Model
	j.start = array.Gather(j.start, in.Point, j.sets.Working.Variables)
	n := len(j.start)
	j.image, j.target, j.trial = array.Resize(j.image, n), array.Resize(j.target, n), array.Resize(j.trial, n)
	if j.isSeparated(j.start) {
		return unbounded, nil
	}
	j.uneven = j.hasUnevenTies()
	v, err := optimal, error(nil)
	if !settled || !j.isPlainlyOptimal() {
		m.Suspend(j.stepper.IllConditioned() || j.uneven)
		v, err = j.byNewton(settled)
		if m.Suspend(false); v == improvable && j.stepper.IllConditioned() && m.HasCovariance() && settled {
			m.DropCovariance() // it has led the solver astray
			in.Inspect(in.On)
		}
		in.Restore()
	}
	switch {
	case v != optimal || err != nil:
		return v, err
	case !j.sets.Working.Exact(), m.Swamped, j.cancelsTooFar(), j.tiesHideGain():
		return undecidable, nil
	case !in.Penalty.Rule.Convex && in.Penalty.Rule.Form.Elementwise:
		return j.byCoordinates()
	}
	return optimal, nil
}

// cancelsTooFar reports whether the terms of the linear predictor are so much larger than
// their sum that the loss is not known to the tolerance.
func (j *judge) cancelsTooFar() bool {
	in := j.in
	noise := in.LossNoise() / 8 // the errors of the samples partly cancel
	if in.Model.Uncentred {     // those of a common offset do so further, up to the limit of Swamped
		noise /= 8
	}
	return max(j.rounding(), noise) > max(j.relative, 1e-6)*in.Loss+1e-12*in.ResponseSize*in.ResponseSize*in.Unit()
}

// isPlainlyOptimal is the test of byNewton for the usual case, in which it needs no new
// evaluation: the gradient at the point serves for the one a proximal step away.
func (j *judge) isPlainlyOptimal() bool {
	if j.isStiff() || j.in.Model.HasCovariance() && j.stepper.IllConditioned() {
		return false
	}
	_, size, _, err := j.evaluate(j.start) // the model recalls it
	j.steps = append(j.steps[:0], j.gradient...)
	if err != nil || j.descend(j.image, j.start, j.step()) != nil || !j.describe(j.image) {
		return false
	}
	negligible := j.negligible(size)
	return j.stepper.Refine(&j.face, j.target, j.image, j.steps, j.accuracy(negligible)) <= negligible && !j.stepper.Blocked()
}

func (j *judge) accuracy(negligible float64) newton.Accuracy {
	return newton.Accuracy{Negligible: negligible, Noise: j.in.ProductNoise(), Iterations: 20 + j.progress.Updates}
}

// step is the solver's, unless that has grown beyond what suits a single variable.
func (j *judge) step() float64 { return min(j.progress.Step, j.safeStep) }

// evaluate returns the objective at a point of the working set, and sets j.gradient.
// It reports whether the penalty has a value.
func (j *judge) evaluate(x []float64) (objective, size float64, valued bool, err error) {
	j.progress.Evaluations++
	j.gradient = array.Resize(j.gradient, len(x))
	loss := j.in.Model.Evaluate(&j.sets.Working.Subset, j.gradient, x)
	penalty, err := j.sets.Working.Value(x)
	if errors.Is(err, errors.ErrUnsupported) {
		return loss, loss, j.in.Penalty.Rule.Indicator, nil
	}
	return loss + penalty, loss + math.Abs(penalty), true, err
}

// descend sets dst to a proximal-gradient step from x, which was evaluated last, and
// overwrites j.gradient with the subgradient of the penalty that it finds at dst.
func (j *judge) descend(dst, x []float64, step float64) error {
	forward := j.gradient
	f64.AddScaled(forward, x, j.gradient, -step)
	err := j.sets.Working.Prox(dst, forward, step)
	f64.AddScaled(forward, forward, dst, -1)
	f64.Divide(forward, forward, step)
	return err
}

// negligible is a decrease that does not matter in an objective whose terms have this size.
func (j *judge) negligible(size float64) float64 {
	return max(j.relative/100, 0x1p-50)*size + j.rounding()
}

// rounding is the loss that the rounding of the variables alone may cause.
func (j *judge) rounding() float64 { return math.Pow(j.in.Noise()/16/math.Sqrt(j.in.Unit()), 2) }

// byNewton looks for a gain by Newton steps, until the end of a face no longer cuts them short.
func (j *judge) byNewton(settled bool) (verdict, error) {
	const maxRounds = 50
	objective, size, valued, err := j.evaluate(j.start)
	negligible, total, step := j.negligible(size), 0.0, j.plainStep
	if j.isStiff() && valued && array.Finite(objective) && j.describe(j.start) {
		step = j.stiffStep
	}
	copy(j.target, j.start)
	for round := 0; round < maxRounds && err == nil; round++ {
		gain, exact, err := step(negligible)
		if total += gain; err != nil {
			return 0, err
		}
		if total > negligible && !valued {
			total = math.Inf(1) // there is no objective to search on
		}
		if total < -negligible {
			break // the step has gone wrong
		}
		if total > negligible || !j.stepper.Blocked() {
			return j.pursue(objective, total, negligible, exact, settled)
		}
		if _, _, _, err = j.evaluate(j.target); err != nil {
			return 0, err
		}
	}
	if err != nil {
		return 0, err
	}
	return j.pursue(objective, math.NaN(), negligible, true, settled)
}

// plainStep takes a proximal step from j.target, which was evaluated last, to j.image.
// That frees whatever should leave the face, however weakly it is pulled. It then takes a
// Newton step to j.target, and returns its gain and whether it knew the face.
func (j *judge) plainStep(negligible float64) (gain float64, exact bool, err error) {
	if err := j.descend(j.image, j.target, j.step()); err != nil {
		return 0, false, err
	}
	// A convex penalty lies above its tangent, so without a face the tangent's
	// decrement is an upper bound. With more variables than samples it is no use.
	if exact = j.describe(j.image); !exact && (len(j.image) > len(j.in.Model.Eta) || !j.trustsProx()) {
		return math.Inf(1), false, nil
	} else if !exact {
		j.sets.Working.Linearize(&j.face, j.image, j.gradient)
	}
	if _, _, _, err := j.evaluate(j.image); err != nil {
		return 0, false, err
	}
	// The proximal step has gained about this, which matters where rounding allows a large mapping.
	if move := floats.Distance(j.image, j.target, math.Inf(1)); exact && j.in.Penalty.Rule.Convex && move > j.in.Noise()/16*j.step() {
		gain = move * move / (2 * j.step())
	}
	if gain <= negligible {
		gain = 0
	}
	return gain + j.stepper.Refine(&j.face, j.target, j.image, j.gradient, j.accuracy(max(negligible-gain, 0))), exact, nil
}

// trustsProx reports whether the latest prox saw every variable. It does not if it ran out
// of iterations, or if its step is lost in the rounding of some.
func (j *judge) trustsProx() bool { return j.finest > 1e-5 && j.sets.Working.Exact() }

// isStiff reports whether the loss is so much steeper in some directions than in others
// that the least error in those hides which variables should leave their kinks.
func (j *judge) isStiff() bool {
	return j.in.Penalty.Rule.Convex && (j.stepper.IllConditioned() || j.in.Model.Uncentred || j.uneven)
}

// stiffStep is plainStep for a stiff problem. A first Newton step rids the gradient of that
// error, and the proximal step only chooses the face of the second.
func (j *judge) stiffStep(negligible float64) (gain float64, exact bool, err error) {
	copy(j.image, j.target)
	j.describe(j.image)
	if gain = j.stepper.Settle(&j.face, &j.sets.Working.Subset, j.target, j.image, j.gradient, j.accuracy(negligible)); math.Abs(gain) > negligible {
		return gain, true, nil
	}
	// The step grows until it is long enough to part large variables that are tied.
	visible := 0x1p-36 * f64.MaxModulus(j.target)
	for step := j.step(); step < 0x1p60*j.safeStep; step *= 64 {
		f64.AddScaled(j.image, j.target, j.gradient, -step)
		if err := j.sets.Working.Prox(j.image, j.image, step); err != nil {
			return 0, false, err
		}
		if floats.Distance(j.image, j.target, math.Inf(1)) >= visible {
			break
		}
	}
	j.describe(j.image)
	j.face.MoveTo(j.image, j.target)
	return gain + j.stepper.Refine(&j.face, j.target, j.image, j.gradient, j.accuracy(negligible)), true, nil
}

// pursue returns the verdict on a point with this objective, given what the step from j.image
// to j.target promises. It is exact if it is on the penalty's true face.
func (j *judge) pursue(objective, gain, negligible float64, exact, settled bool) (verdict, error) {
	in := j.in
	switch rule := &in.Penalty.Rule; {
	case gain <= negligible && settled:
		return optimal, nil
	case gain <= negligible:
		return unfinished, nil
	case math.IsInf(gain, 1) && exact && rule.Convex && rule.DataUnits && !rule.Indicator && in.Model.Family.Quadratic():
		return unbounded, nil // a linear term falls along dependent columns
	case array.Finite(gain):
		if found, err := j.search(objective, gain, negligible, exact); found || err != nil {
			return improvable, err
		}
	}

	// Newton's method is no help, so the solver must show that it can gain no more.
	switch {
	case !settled:
		return unfinished, nil
	case !(math.Abs(objective-j.doubted) <= negligible+in.LossNoise()):
		j.doubted, j.pause = objective, j.progress.Updates+max(j.progress.Updates, firstPause)
		return doubtful, nil
	case exact && gain <= 100*negligible && !j.stepper.Blocked(), !exact && j.trustsProx() && in.LossNoise() <= negligible && j.progress.Mapping <= j.progress.Tolerance:
		return optimal, nil
	}
	return undecidable, nil
}

// search backtracks from the Newton step for a point that improves on the objective.
func (j *judge) search(objective, gain, negligible float64, exact bool) (found bool, err error) {
	const tries, maxBlind = 20, 30
	j.single, j.judged = -1, objective
	if exact && j.in.Penalty.Rule.Convex && j.isKinked() {
		if err := j.minimizeAlong(); err != nil || j.objective < objective-j.in.LossNoise() {
			return err == nil, err
		}
	}
	for try, length := 0, 1.0; try < tries && length*gain > negligible/100; try, length = try+1, length/4 {
		if err = j.try(length); err == nil && (!exact || math.IsInf(j.objective, 1)) {
			if err = j.descend(j.trial, j.trial, j.step()); err == nil {
				j.objective, _, _, err = j.evaluate(j.trial)
			}
		}
		if noise := j.in.LossNoise(); err != nil || j.objective < objective-max(negligible/10, noise) {
			return err == nil, err
		} else if exact && try == 0 && gain <= 2*noise && j.objective <= objective+noise && j.blind < maxBlind {
			j.blind++
			return true, nil
		}
	}
	return false, nil
}

// try evaluates the trial point that is this share of the way from j.image to j.target.
func (j *judge) try(length float64) (err error) {
	if copy(j.trial, j.target); length < 1 {
		f64.AddScaled(j.trial, j.target, j.image, -1)
		f64.AddScaled(j.trial, j.image, j.trial, length)
	}
	j.objective, _, _, err = j.evaluate(j.trial)
	return err
}

// isKinked reports whether the linear predictors are so large that a sample's loss, which
// bends over a range of about 1, looks piecewise linear. A step must then end right in a
// bend, or the next will not know of it.
func (j *judge) isKinked() bool { return !j.in.Model.Family.Quadratic() && j.in.Size > 1e3 }

// minimizeAlong tries the best length of the step, which it finds by golden-section search.
func (j *judge) minimizeAlong() (err error) {
	at := func(length float64) float64 {
		err = cmp.Or(err, j.try(length))
		return j.objective
	}
	// The search keeps a bracket from near to far, in either order, and its best point.
	near, best, far := 0.0, 1/math.Phi, 1.0
	least := at(best)
	for math.Abs(far-near)*j.in.Size > 0.01 && math.Abs(far-near) > 0x1p-50 {
		next := near + (best-near)/math.Phi
		if value := at(next); value < least || math.IsInf(least, 1) {
			best, far, least = next, best, value
		} else {
			near, far = far, next
		}
	}
	if at(1) > least {
		at(best)
	}
	return err
}

// coordinateSteps returns the step that suits each inspected variable alone.
func (j *judge) coordinateSteps() []float64 {
	on, curvature := j.in.On, j.curvature()
	j.steps = array.Resize(j.steps, len(on.Variables))
	for at, norm := range on.Norms {
		j.steps[at] = 1 / cmp.Or(curvature*norm*norm+j.in.Model.Ridge(on.Variables[at]), 1)
	}
	return j.steps
}

// byCoordinates looks for a better value of a single variable, as coordinate descent
// would. A nonconvex penalty can have one at a distance, and the solver's step, which
// must suit all variables together, may be too short to see it.
func (j *judge) byCoordinates() (verdict, error) {
	in, steps := j.in, j.coordinateSteps()
	j.image = array.Resize(j.image, len(steps))
	for again := true; again; again = in.Tighten(j.image) {
		f64.SubtractProduct(j.image, in.Values, steps, in.Gradient)
		if err := in.On.ProxEach(j.image, j.image, steps); err != nil {
			return 0, err
		}
	}
	best, farthest := 0, 0.0
	for at, x := range j.image[:in.On.Penalized] {
		if distance := math.Abs(x-in.Values[at]) * in.On.Norms[at]; distance > farthest {
			best, farthest = at, distance
		}
	}
	if farthest == 0 {
		return optimal, nil
	}
	j.target = append(j.target[:0], in.Values...)
	j.target[best] = j.image[best]
	before, beforeErr := in.On.Value(in.Values)
	after, err := in.On.Value(j.target)
	move := j.image[best] - in.Values[best]
	j.objective = in.Loss + after + move*(in.Gradient[best]+move/steps[best]/2) // an upper bound
	if m := in.Model; !m.Family.Traits().Bounded {                              // or else a guess
		j.objective = m.Evaluate(&in.On.Subset, make([]float64, len(j.target)), j.target) + after
		in.Restore()
	}
	j.single, j.trial, j.judged = in.On.Variables[best], append(j.trial[:0], j.image[best]), in.Loss+before
	if j.objective < j.judged-j.negligible(in.Loss+math.Abs(before))-in.LossNoise() {
		return improvable, cmp.Or(beforeErr, err)
	}
	return optimal, nil
}

// improve moves to the better point that assess found, which counts as an update.
func (j *judge) improve() error {
	// While the judge's steps on a face gain more than the solver does between them, it keeps the lead.
	if (j.judged-j.objective > j.improved-j.judged || j.isKinked()) && j.sets.Working.HasFace() {
		j.pause = min(j.pause, j.progress.Updates+2)
	}
	j.improved = j.objective
	j.progress.Updates, j.progress.Objective = j.progress.Updates+1, j.objective+j.in.Constant()
	if !j.in.Penalty.Rule.Convex {
		j.progress.Step = j.step()
	}
	if j.report(); j.single < 0 {
		array.Scatter(j.in.Point, j.trial, j.sets.Working.Variables)
		return nil
	}
	j.in.Point[j.single] = j.trial[0]
	j.in.Inspect(j.in.On)
	return j.sets.Choose(j.progress.Step, false)
}
