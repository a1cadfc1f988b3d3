// Package newton takes Newton steps on the face of a penalty that the proximal
// steps have identified, where the objective is smooth. Its weighted least squares
// also make a dual point feasible, and find out whether classes are separable.
package newton

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/model"
)

// Stepper minimises the quadratic model of the objective on a face. Where a step
// reaches the end of the face, it goes on along that end, as an active-set method does.
type Stepper struct {
	m       *model.Model
	systems []*system // one for all responses, or for each if nothing couples them
	// credit is the work that may go into factors. It accrues with the work of the
	// alternative, so that declining a step and taking it both stay within a constant
	// factor of the better choice. price is what the last proposal cost, or would have.
	credit, price float64

	gain float64 // that the last proposal promised
	slow int     // how many in a row have promised nearly as much as the one before

	face    *face.Face
	beyond  *face.Neighbours // nil if the step must stay on the face
	shift   []float64        // the change in the model's Slope so far, if Settle wants it
	blocked bool             // a step that promised more than a negligible gain has met the end of the face
	// By row of the system in hand:
	slope, step, change []float64
	// By pool: its step, and the pool that it has joined, or itself.
	steps []float64
	into  []int
}

// NewStepper returns a Stepper for penalties that do or do not couple the responses.
func NewStepper(m *model.Model, w *Workspace, coupled bool) *Stepper {
	s, count := &Stepper{m: m}, 1
	if coupled {
		count = len(m.Y)
	}
	for first := 0; first < len(m.Y); first += count {
		s.systems = append(s.systems, &system{hessian: newHessian(m, w, first, count)})
	}
	return s
}

// Earn adds to the credit, which lasts for horizon proposals, and reports whether that now covers
// the last one's cost.
func (s *Stepper) Earn(work, horizon float64) bool {
	s.credit = min(s.credit+work, max(horizon*work, s.price))
	return s.credit >= s.price
}

// Propose sets u to the result of a Newton step from x, which has the face f and the
// gradient grad, and is the point that the model last evaluated. It returns false if
// the credit does not cover the step. Unless beyond is nil, the step may go on to the neighbours of f.
func (s *Stepper) Propose(f *face.Face, beyond *face.Neighbours, u, x, grad []float64) bool {
	if !s.Fits(len(f.Pools)) {
		return false
	}
	update := s.m.UpdateWork(len(x))
	// Steps converge by about the factor by which the curvature has drifted since it
	// was factored. The cheaper a new factor is beside an update, the less is allowed.
	pools := float64(len(f.Pools))
	renewal := min(pools*s.m.ProductWork(pools/2), design.SparseGramWork(s.m.X, len(f.Pools), len(f.Pools))+pools*pools*pools/6)
	drift := min(0.1, 0.01*renewal/update)
	if s.slow >= 3 || renewal < update/2 {
		drift, s.slow = 0, 0
	}
	cost := s.prepare(f, drift)
	if array.Finite(cost) {
		s.price = cost
	}
	if cost > s.credit {
		return false
	}
	s.credit -= cost
	if s.beyond = beyond; beyond != nil {
		beyond.Reset(f, x)
	}
	last := s.gain
	if s.gain = s.run(u, x, grad, nil); s.gain > last/4 {
		s.slow++
	} else {
		s.slow = 0
	}
	s.beyond = nil
	return true
}

// Step is Propose at any cost, with the loss's current curvature.
func (s *Stepper) Step(f *face.Face, u, x, grad []float64) {
	s.prepare(f, 0)
	s.run(u, x, grad, nil)
}

// Fits reports whether the factors of so many pools would fit in their memory.
func (s *Stepper) Fits(pools int) bool {
	return float64(pools)*float64(pools) <= maxRows*maxRows*float64(len(s.systems))
}

// Refine is Propose at any cost and to the given accuracy. It returns the decrease
// that the model promises, which is +Inf if it has no bound. If that is negligible
// and the step was not blocked, u is unspecified.
func (s *Stepper) Refine(f *face.Face, u, x, grad []float64, a Accuracy) (gain float64) {
	s.prepare(f, 0.5)
	a.budget = 8 * s.m.UpdateWork(len(x))
	return s.run(u, x, grad, &a)
}

// Settle is Refine that always sets u, and that makes grad, which is on the subset on, the
// model's gradient at the end of the step. That is free of the error which rounding the
// variables causes, even if the step is too short for them to take.
func (s *Stepper) Settle(f *face.Face, on *model.Subset, u, x, grad []float64, a Accuracy) (gain float64) {
	s.shift, a.exhaustive = make([]float64, len(s.m.Slope)), true
	gain = s.Refine(f, u, x, grad, a)
	s.change = array.Resize(s.change, len(grad))
	s.m.Correlate(on, s.change, s.shift)
	floats.Add(grad, s.change)
	s.shift = nil
	return gain
}

// Blocked reports whether the face cut the latest step of Refine or Settle short. A
// small gain is then no sign of an optimum.
func (s *Stepper) Blocked() bool { return s.blocked }

// IllConditioned reports whether the latest step had nearly dependent columns.
func (s *Stepper) IllConditioned() bool {
	return slices.ContainsFunc(s.systems, (*system).illConditioned)
}

// NearlyOrthogonal reports whether most of each column was new to those before it, when last factored.
func (s *Stepper) NearlyOrthogonal() bool {
	return !slices.ContainsFunc(s.systems, func(h *system) bool {
		return slices.ContainsFunc(h.rows, func(r *row) bool { return r.explained > 0.5 })
	})
}

// Dependent marks the pools of f whose columns are nearly combinations of the others. The
// face must have no curvature. If the pools are too many to tell, it marks all.
func (s *Stepper) Dependent(f *face.Face) []bool {
	known := array.Finite(s.prepare(f, 0.5))
	marks := slices.Repeat([]bool{!known}, len(f.Pools))
	for _, h := range s.systems {
		if !known {
			break
		}
		h.factorize(nil)
		for i, r := range h.rows {
			if !r.dependent() {
				continue
			}
			s.step = h.factor.combination(s.step, i)
			for k, share := range s.step {
				if math.Abs(share) > 1e-6 {
					marks[h.rows[k].pool.Index], marks[r.pool.Index] = true, true
				}
			}
		}
	}
	return marks
}

// Handles reports whether f has at most one constraint for each system of equations.
func (s *Stepper) Handles(f *face.Face) bool {
	constraints := 0
	for _, shape := range f.Shapes {
		if shape.Kind != face.Norm {
			constraints++
		}
	}
	return constraints <= len(s.systems)
}

// prepare makes the systems those of f, and returns the cost of factoring them. They keep
// the loss's old curvature unless that has drifted by more than the given share.
func (s *Stepper) prepare(f *face.Face, drift float64) (cost float64) {
	s.face = f
	for _, h := range s.systems {
		if h.weights == nil || !s.m.Family.Quadratic() {
			h.readCurvature()
			if h.kept == nil || h.drift() > drift*loops.Total(h.current) {
				if h.reweigh(); !s.m.Family.Quadratic() && (drift > 0 || h.kept != nil) {
					h.kept = append(h.kept[:0], h.current...)
					h.weights = h.kept
				}
			}
		}
		h.follow(f.Pools, f.Shapes)
		cost += h.cost()
		if slices.ContainsFunc(f.Shapes, func(shape face.Shape) bool { return shape.Kind == face.Ball }) {
			cost += 4 * h.factorCost(0) // each multiplier that is tried has its own factor
		}
	}
	return cost
}

// readCurvature makes the current weights the loss's curvature as last sampled.
func (p *products) readCurvature() { p.m.Curvature(p.current, p.first) }

func (s *Stepper) run(u, x, grad []float64, a *Accuracy) (gain float64) {
	pools := s.face.Pools
	s.blocked = false
	s.steps, s.into = array.Zeros(s.steps, len(pools)), array.Resize(s.into, len(pools))
	for k := range s.into {
		s.into[k] = k
	}
	for _, h := range s.systems {
		s.slope = array.Resize(s.slope, len(h.rows))
		for i, r := range h.rows {
			s.slope[i] = r.pool.Slope + r.pool.Total(grad)
		}
		gain += s.descend(h, a)
		clear(s.steps)
	}
	copy(u, x)
	for k, p := range pools {
		for _, m := range p.Members {
			u[m.At] = m.Factor * pools[s.root(k)].Value
		}
	}
	return gain
}

// root returns the pool that k is now part of.
func (s *Stepper) root(k int) int {
	for s.into[k] != k {
		s.into[k] = s.into[s.into[k]]
		k = s.into[k]
	}
	return k
}

// descend moves the pools of one system, and returns the decrease in the model.
func (s *Stepper) descend(h *system, a *Accuracy) (gain float64) {
	// Without a factor each end of the face costs a whole solution.
	const maxUnfactored = 20
	for ends := 0; len(h.rows) > 0; ends++ {
		ray, slack := s.direction(h, a)
		decrement, length := -f64.Inner(s.slope, s.step), 1.0
		small := !ray && a != nil && slack+decrement/2 <= a.Negligible
		if ray {
			length = math.Inf(1)
		} else if small && !s.blocked && s.shift == nil && len(s.systems) == 1 {
			return slack + decrement/2
		}
		end := s.nearestEnd(h, length)
		s.blocked = s.blocked || !small && end.length < length
		switch {
		case math.IsInf(end.length, 1):
			return math.Inf(1)
		case ray:
			floats.Scale(end.length, s.step)
			gain += s.move(h, a, true)
		default:
			s.advance(h, end.length)
			gain += end.length * (slack + decrement*(1-end.length/2))
			floats.Scale(1-end.length, s.slope)
		}
		switch {
		case end.row >= 0 && s.beyond != nil && s.beyond.Cross(h.rows[end.row].pool, end.bound):
			s.bend(h, end.row)
		case end.row >= 0:
			s.hold(h, end.row, end.bound)
		case end.wall >= 0:
			s.join(h, s.face.Walls[end.wall])
		case end.shape >= 0 && h.shapes[end.shape].Kind == face.Norm:
			gain += s.collapse(h, end.shape, a)
		case end.shape >= 0:
			h.shapes[end.shape].Kind = face.Plane
		default:
			return gain
		}
		if !h.factored && ends >= maxUnfactored {
			break
		}
	}
	return gain
}

// direction sets s.step as system.solveInBall does.
func (s *Stepper) direction(h *system, a *Accuracy) (ray bool, slack float64) {
	s.step = array.Resize(s.step, len(h.rows))
	if len(h.shapes) > 0 {
		for _, r := range h.rows {
			if ball := r.pool.Shape; ball >= 0 && h.shapes[ball].Kind == face.Ball {
				return h.solveInBall(s.step, s.slope, ball, a)
			}
		}
	}
	return h.solve(s.step, s.slope, a), 0
}

// move takes a step that is not Newton's, and returns the decrease in the model.
func (s *Stepper) move(h *system, a *Accuracy, ray bool) (gain float64) {
	s.change = array.Resize(s.change, len(s.step))
	if ray && a == nil {
		h.timesRay(s.change, s.step)
	} else {
		h.times(s.change, s.step, a != nil)
	}
	gain = -f64.Inner(s.slope, s.step) - f64.Inner(s.change, s.step)/2
	floats.Add(s.slope, s.change)
	s.advance(h, 1)
	return gain
}

// advance moves the pools by a multiple of the step.
func (s *Stepper) advance(h *system, length float64) {
	for i, r := range h.rows {
		r.pool.Value += length * s.step[i]
	}
	if s.shift != nil {
		shift, change := s.shift[h.first*len(s.m.Weights):][:len(h.current)], h.predictor(h.rows, s.step)
		h.weigh(h.current)
		f64.AddScaled(shift, shift, change, length)
	}
}

// end is where a step leaves the face: at a row's bound, a wall or a shape. The
// indices that do not apply are −1.
type end struct {
	length           float64
	row, wall, shape int
	bound            float64
}

// nearestEnd returns the first end that the step meets within the given length.
func (s *Stepper) nearestEnd(h *system, length float64) end {
	nearest := end{length, -1, -1, -1, 0}
	for i, r := range h.rows {
		p, step := r.pool, s.step[i]
		s.steps[p.Index] = step
		bound := p.Lower
		if step > 0 {
			bound = p.Upper
		}
		if gap := math.Abs(bound - p.Value); gap < nearest.length*math.Abs(step) {
			nearest = end{gap / math.Abs(step), i, -1, -1, bound}
		}
	}
	pools := s.face.Pools
	for i, w := range s.face.Walls {
		upper, lower := s.root(w.Upper), s.root(w.Lower)
		if closing, gap := s.steps[lower]-s.steps[upper], max(pools[upper].Value-pools[lower].Value, 0); gap < nearest.length*closing {
			nearest = end{gap / closing, -1, i, -1, 0}
		}
	}
	if len(h.shapes) == 0 {
		return nearest
	}
	s.change = append(s.change[:0], h.alongShapes(func(i int) float64 { return s.step[i] })...)
	for k, level := range h.alongShapes(func(i int) float64 { return h.rows[i].pool.Value }) {
		shape := h.shapes[k]
		if gap := max(level-shape.Level, 0); (shape.Kind == face.Norm || shape.Kind == face.HalfSpace) && gap < -nearest.length*s.change[k] {
			nearest = end{-gap / s.change[k], -1, -1, k, 0}
		}
	}
	return nearest
}

// hold fixes the pool of row i at a value.
func (s *Stepper) hold(h *system, i int, value float64) {
	p := h.rows[i].pool
	if p.Value, s.steps[p.Index] = value, 0; p.Shape >= 0 {
		h.shapes[p.Shape].Exclude(p.Axis, value)
	}
	h.remove(i)
	s.slope = slices.Delete(s.slope, i, i+1)
}

// bend takes row i, whose curvature has changed, out of the factor.
func (s *Stepper) bend(h *system, i int) {
	if i < h.factor.size {
		slope := s.slope[i]
		h.postpone(i)
		s.slope[i+copy(s.slope[i:], s.slope[i+1:h.computed])] = slope
	}
}

// join makes the two pools at a wall go on as one.
func (s *Stepper) join(h *system, w face.Wall) {
	a, b := &s.face.Pools[s.root(w.Upper)], &s.face.Pools[s.root(w.Lower)]
	i := slices.IndexFunc(h.rows, func(r *row) bool { return r.pool == a })
	j := slices.IndexFunc(h.rows, func(r *row) bool { return r.pool == b })
	if i > j {
		i, j, a, b = j, i, b, a
	}
	if i < 0 { // a is fixed
		s.hold(h, j, a.Value)
		return
	}
	s.into[a.Index] = b.Index
	b.Lower, b.Upper, b.Curvature, b.Axis = max(a.Lower, b.Lower), min(a.Upper, b.Upper), a.Curvature+b.Curvature, a.Axis+b.Axis
	s.slope[j] += s.slope[i]
	h.merge(i, j)
	s.slope = slices.Delete(s.slope, i, i+1)
}

// collapse fixes at 0 a group whose norm the model has taken there, and returns the
// decrease in the model. If some member matters too much to the loss for that, the
// group instead goes on under the parabola that lies above its norm, as in iteratively
// reweighted least squares. Other columns that are nearly equal can make up for a slight one.
func (s *Stepper) collapse(h *system, shape int, a *Accuracy) (gain float64) {
	for i, r := range h.rows {
		if s.step[i] = 0; r.pool.Shape == shape {
			s.step[i] = -r.pool.Value
		}
	}
	group := &h.shapes[shape]
	slight := slices.ContainsFunc(h.shapes, func(other face.Shape) bool { return other.Strength*other.Norm > 1e4*group.Strength*group.Norm })
	if gain = s.move(h, a, false); gain > -group.Strength*group.Norm/2 || slight && (s.m.Uncentred || h.illConditioned()) {
		for i := len(h.rows) - 1; i >= 0; i-- {
			if h.rows[i].pool.Shape == shape {
				s.hold(h, i, 0)
			}
		}
		return gain
	}
	s.advance(h, -1)
	for i, r := range h.rows {
		if s.slope[i] -= s.change[i]; r.pool.Shape == shape {
			s.slope[i] -= group.Strength * r.pool.Axis
			h.factor.size = min(h.factor.size, i)
		}
	}
	group.Weight, group.Level = 0, math.Inf(-1)
	return -group.Strength * group.Norm / 2
}
