package newton

import (
	"math"
	"slices"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/model"
)

// Sweeper minimises the model that a Stepper does, but by cyclic coordinate descent with
// Anderson acceleration. It needs no factor, so it is the cheaper where the Hessian keeps
// changing or the columns are sparse, unless they are nearly dependent. It takes a group's
// norm as it is, and not as a parabola.
type Sweeper struct {
	m       *model.Model
	cursors []design.Cursor // of each response
	onGram  bool            // they work on the model's covariance
	weights []float64       // the loss's curvature
	sweeps  float64         // that the last proposals needed

	coordinates []coordinate
	terms
	groups  []group // they have the first coordinates
	grouped int
	grams   []float64
	// state has the move of each coordinate, and then each cursor's vector.
	state, trial, residual []float64
	length                 int // of a cursor's vector
	accelerator            anderson
	coupling

	place   []int
	scratch []float64
}

// coordinate is a pool of one variable.
type coordinate struct {
	*face.Pool
	Response, Column int
	Weight           float64
	start            float64
	curvature        float64 // the model's, or a bound on it within a group
	root             float64 // of the curvature
}

// terms has the rest of what is known of the coordinates, as vectors for the kernels.
type terms struct {
	// slopes are the model's at the start, and bends the penalty's curvatures, both without any norm.
	slopes, bends []float64
	lows, highs   []float64 // the moves that end the face
	gains         []float64 // take a residual to the change in the variable's derivative
}

const (
	// maxGroup limits the size of a group, whose block costs about size/4 sweeps.
	maxGroup = 64
	// maxSweeps limits those of one proposal.
	maxSweeps = 100
)

// NewSweeper returns the Sweeper of a model, or nil if its design has no single columns.
func NewSweeper(m *model.Model) *Sweeper {
	if design.IsProducts(m.X) {
		return nil
	}
	return &Sweeper{m: m, sweeps: 3}
}

// Handles reports whether f has only single variables, and small groups of them.
func (s *Sweeper) Handles(f *face.Face) bool {
	if s == nil || len(f.Walls) > 0 || slices.ContainsFunc(f.Shapes, func(shape face.Shape) bool { return shape.Kind != face.Norm }) {
		return false
	}
	s.place = array.Zeros(s.place, len(f.Shapes))
	for k := range f.Pools {
		p := &f.Pools[k]
		if p.Shape >= 0 {
			s.place[p.Shape]++
		}
		if len(p.Members) > 1 || p.Shape >= 0 && s.place[p.Shape] > maxGroup {
			return false
		}
	}
	return true
}

// Cost estimates the multiplications in a proposal for so many pools.
func (s *Sweeper) Cost(pools int) float64 { return (s.sweeps + 2) * s.sweepCost(pools) }

func (s *Sweeper) sweepCost(pools int) float64 {
	return float64(pools)*(1.5*s.m.ColumnWork()+300) + 3*float64(len(s.m.Y))*s.m.ProductWork(0)
}

// Effort returns about how many sweeps the latest proposals took, as a share of the most that they may.
func (s *Sweeper) Effort() float64 { return s.sweeps / maxSweeps }

// Propose sets u to the model's minimiser on f, which Handles has just accepted. The model is
// that at x, which has the gradient grad, was evaluated last, and lies on the face or at its end.
// It stops once no derivative changes by more than accuracy, or by a share of the first change.
func (s *Sweeper) Propose(f *face.Face, u, x, grad []float64, accuracy float64) {
	s.weigh()
	s.gather(f, x, grad)
	// The face may be wrong, and the model is inexact unless the loss is quadratic.
	share := 1e-5
	if !s.m.Family.Quadratic() {
		share = 3e-3
	}
	const maxWork = 4e9 // so that a cancellation is soon noticed
	count, limit := 1, int(min(maxSweeps, 4+maxWork/s.sweepCost(len(f.Pools))))
	s.accelerator.forget()
	for change, before := s.sweep(), 0.0; count < limit; count++ {
		if count == 1 && share*change > 30*accuracy { // or else this may be the last proposal
			accuracy = share * change
		} else if count == 1 { // on correlated columns a small change can hide a larger derivative
			accuracy = min(accuracy, change/50)
		}
		// Quick sweeps leave less than they change, and have no need of acceleration.
		rate := min(change/before, 0.5)
		if before = change; !(change*max(rate/(1-rate), 0.125) > accuracy) {
			break
		}
		if count > 1 && rate > 0.3 || s.accelerator.started() {
			s.accelerate()
		}
		change = s.sweep()
	}
	s.sweeps += (float64(count) - s.sweeps) / 3
	copy(u, x)
	for i := range s.coordinates {
		c := &s.coordinates[i]
		u[c.Members[0].At] = c.Members[0].Factor * min(max(c.start+s.state[i], c.Lower), c.Upper)
	}
}

// weigh gives the cursors the loss's curvature as last sampled.
func (s *Sweeper) weigh() {
	m := s.m
	if s.cursors != nil && s.onGram == m.HasCovariance() && m.Family.Quadratic() {
		return
	}
	if s.cursors == nil || s.onGram != m.HasCovariance() {
		s.cursors, s.onGram = make([]design.Cursor, len(m.Y)), m.HasCovariance()
		for k := range s.cursors {
			if s.onGram {
				s.cursors[k] = m.Covariance().GramCursor()
			} else {
				s.cursors[k] = m.X.Cursor()
			}
		}
	}
	if s.onGram {
		return
	}
	s.weights = array.Resize(s.weights, len(m.Eta))
	m.Curvature(s.weights, 0)
	for k, cursor := range s.cursors {
		cursor.Weigh(m.Of(k, s.weights))
	}
}

// gather sets the coordinates and the groups, and the state to that of no move.
func (s *Sweeper) gather(f *face.Face, x, grad []float64) {
	s.groups, s.grouped = s.groups[:0], 0
	for k, size := range s.place { // Handles has counted the members
		if s.place[k] = s.grouped; size > 0 {
			s.groups = append(s.groups, group{first: s.grouped, end: s.grouped + size, strength: f.Shapes[k].Strength})
		}
		s.grouped += size
	}
	s.coordinates = array.Resize(s.coordinates, len(f.Pools))
	single := s.grouped
	for k := range f.Pools {
		p, next := &f.Pools[k], &single
		if p.Shape >= 0 {
			next = &s.place[p.Shape]
		}
		m := &p.Members[0]
		s.coordinates[*next] = coordinate{Pool: p, Response: m.Response, Column: m.Column, Weight: m.Weight, start: x[m.At] / m.Factor}
		*next++
	}
	if s.m.Family.Coupled() {
		s.couple()
	}
	for _, vector := range [...]*[]float64{&s.slopes, &s.bends, &s.lows, &s.highs, &s.gains} {
		*vector = array.Resize(*vector, len(s.coordinates))
	}
	for i := range s.coordinates {
		c := &s.coordinates[i]
		slope, bend := c.Slope+c.Total(grad), c.Curvature
		if c.Shape >= 0 {
			shape := &f.Shapes[c.Shape]
			slope, bend = slope-shape.Strength*c.Axis, bend+shape.Weight
		}
		s.slopes[i], s.lows[i], s.highs[i] = slope+bend*(c.start-c.Value), c.Lower-c.start, c.Upper-c.start
		c.curvature = c.Weight * c.Weight * s.cursors[c.Response].Inner(c.Column, c.Column)
		if bend < -0.9*c.curvature {
			bend = 0 // the tangent lies above a concave piece
		}
		s.bends[i], c.curvature = bend, c.curvature+bend
	}
	s.grams = s.grams[:0]
	for k := range s.groups {
		s.measure(&s.groups[k])
	}
	for i := range s.coordinates {
		c := &s.coordinates[i]
		c.root = math.Sqrt(max(c.curvature, 0))
		s.gains[i] = c.root / c.Members[0].Factor
	}
	if s.length = len(s.m.Weights); s.onGram {
		s.length = s.m.Features + 1
	}
	size := wholeLines(len(s.coordinates)) + len(s.cursors)*wholeLines(s.length)
	s.state, s.trial, s.residual = array.Zeros(s.state, size), array.Resize(s.trial, size), array.Resize(s.residual, len(s.coordinates))
}

// vector returns response k's part of a state.
func (s *Sweeper) vector(state []float64, k int) []float64 {
	return state[wholeLines(len(s.coordinates))+k*wholeLines(s.length):][:s.length]
}

// wholeLines rounds a number of values up to cache lines, on which the vectors start.
func wholeLines(n int) int { return (n + 7) &^ 7 }

func (s *Sweeper) begin(state []float64) {
	for k, cursor := range s.cursors {
		cursor.Begin(s.vector(state, k))
	}
}

func (s *Sweeper) end() {
	for _, cursor := range s.cursors {
		cursor.End()
	}
}

// derivatives sets dst to the model's in the coordinates from first on, without any norm.
func (s *Sweeper) derivatives(dst []float64, first int) {
	members, whole := s.coordinates[first:][:len(dst)], len(dst)&^3
	for i := 0; i < whole; i += 4 {
		var cursors [4]design.Cursor
		var columns [4]int
		for k := range cursors {
			cursors[k], columns[k] = s.cursors[members[i+k].Response], members[i+k].Column
		}
		design.Dot4((*[4]float64)(dst[i:]), &cursors, &columns)
	}
	for i := range members {
		c := &members[i]
		if i >= whole {
			dst[i] = s.cursors[c.Response].Dot(c.Column)
		}
		dst[i] = s.slopes[first+i] + s.bends[first+i]*s.state[first+i] + c.Weight*dst[i]
	}
}

// set gives coordinate i a new move in the state that the cursors are on, and returns the change.
func (s *Sweeper) set(state []float64, i int, move float64) float64 {
	c, change := &s.coordinates[i], move-state[i]
	if state[i] = move; change != 0 {
		s.cursors[c.Response].Add(c.Column, c.Weight*change)
	}
	return change
}

// confine returns the nearest move of coordinate i that stays on the face.
func (t *terms) confine(i int, move float64) float64 {
	if move < t.lows[i] {
		return t.lows[i]
	} else if move > t.highs[i] {
		return t.highs[i]
	}
	return move
}

// sweep minimises over each group and single coordinate in turn. It returns the largest
// change that this made in a variable's derivative.
func (s *Sweeper) sweep() float64 {
	if s.m.Family.Coupled() && !s.byClass {
		s.centre(-1)
	}
	s.begin(s.state)
	for k := range s.groups {
		s.minimizeGroup(&s.groups[k])
	}
	for i, class := s.grouped, -1; i < len(s.coordinates); i++ {
		c := &s.coordinates[i]
		if s.byClass && c.Response != class {
			class = c.Response
			s.end()
			s.centre(class)
			s.begin(s.state)
		}
		if s.residual[i] = 0; c.curvature > 0 {
			// This is derivatives and set, whose calls would cost a short column much.
			cursor, old := s.cursors[c.Response], s.state[i]
			move := s.confine(i, old-(s.slopes[i]+s.bends[i]*old+c.Weight*cursor.Dot(c.Column))/c.curvature)
			if move != old {
				s.state[i], s.residual[i] = move, c.root*(move-old)
				cursor.Add(c.Column, c.Weight*(move-old))
			}
		}
	}
	s.end()
	s.scratch = array.Resize(s.scratch, len(s.residual))
	f64.Multiply(s.scratch, s.residual, s.gains)
	return f64.MaxModulus(s.scratch)
}

// accelerate replaces the state by Anderson's extrapolation, if the model is lower there.
func (s *Sweeper) accelerate() {
	if !s.accelerator.extrapolate(s.trial, s.state, s.residual) {
		return
	}
	s.begin(s.trial)
	for i, now := range s.state[:len(s.coordinates)] {
		move := s.confine(i, s.trial[i])
		if now <= s.lows[i] || now >= s.highs[i] || i < s.grouped && now == -s.coordinates[i].start {
			move = now // it stays at its bound, or its group at 0
		}
		if math.Abs(move-s.trial[i]) > 0x1p-48*math.Abs(move) {
			s.set(s.trial, i, move)
		}
		s.trial[i] = move
	}
	s.end()
	if s.value(s.trial) <= s.value(s.state) {
		s.state, s.trial = s.trial, s.state
	}
}

// value returns the model at a state, less that at the start.
func (s *Sweeper) value(state []float64) (sum float64) {
	moves := state[:len(s.coordinates)]
	sum = f64.Inner(moves, s.slopes) + f64.InnerWeighted(moves, moves, s.bends)/2
	for _, g := range s.groups {
		before, rise := 0.0, 0.0 // of the squared norm
		for i := g.first; i < g.end; i++ {
			start := s.coordinates[i].start
			before, rise = before+start*start, rise+state[i]*(2*start+state[i])
		}
		if rise != 0 {
			sum += g.strength * rise / (math.Sqrt(before) + math.Sqrt(max(before+rise, 0)))
		}
	}
	if s.onGram {
		for i, move := range moves {
			c := &s.coordinates[i]
			sum += move * c.Weight * s.vector(state, c.Response)[c.Column] / 2
		}
		return sum
	}
	if !s.m.Family.Coupled() {
		for k := range s.cursors {
			sum += f64.InnerWeighted(s.vector(state, k), s.vector(state, k), s.m.Of(k, s.weights)) / 2
		}
		return sum
	}
	s.scratch = s.scratch[:0]
	for k := range s.cursors {
		s.scratch = append(s.scratch, s.vector(state, k)...)
	}
	s.m.Family.Weigh(s.scratch, s.weights)
	for k := range s.cursors {
		sum += f64.Inner(s.m.Of(k, s.scratch), s.vector(state, k)) / 2
	}
	return sum
}
