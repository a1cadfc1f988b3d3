package regress

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
)

// face is the piece of a piecewise linear penalty on which a point lies: the
// nonzero variables fall into pools that move as one, until one meets a wall.
type face struct {
	pools   []pool // the first is that of the zeros, and does not move
	members []member
	walls   []wall
	order   []int // scratch
}

type pool struct {
	value float64
	slope float64 // of the penalty
	end   int     // of its members, which follow those of the pool before
	into  int     // the pool that it has joined, or itself
	step  float64
}

// member is a place in the point, where the variable is sign times its pool's value.
type member struct {
	at   int
	sign float64
}

// wall keeps the value of one pool at or above that of another.
type wall struct{ upper, lower int }

// faceted is a penalty that can describe its faces.
type faceted interface {
	// trace adds to f the pools of x, which has the nonzero variables held.
	trace(f *face, x []float64, held []int)
}

func (f *face) reset() {
	f.pools, f.members, f.walls = append(f.pools[:0], pool{}), f.members[:0], f.walls[:0]
}

// open starts a pool, and returns its number.
func (f *face) open(value float64) int {
	f.pools = append(f.pools, pool{value: value, into: len(f.pools)})
	return len(f.pools) - 1
}

// join adds a variable to the newest pool.
func (f *face) join(at int, sign, slope float64) {
	p := &f.pools[len(f.pools)-1]
	f.members = append(f.members, member{at, sign})
	p.slope, p.end = p.slope+slope, len(f.members)
}

// part keeps two pools in the order that they have.
func (f *face) part(a, b int) {
	if f.pools[a].value < f.pools[b].value {
		a, b = b, a
	}
	f.walls = append(f.walls, wall{a, b})
}

func (f *face) membersOf(k int) []member { return f.members[f.pools[k-1].end:f.pools[k].end] }

// root returns the pool that k is now part of.
func (f *face) root(k int) *pool {
	for f.pools[k].into != k {
		f.pools[k].into = f.pools[f.pools[k].into].into
		k = f.pools[k].into
	}
	return &f.pools[k]
}

// nearestWall returns how much of their steps the pools can take, and the wall
// that stops them short, if any does.
func (f *face) nearestWall() (length float64, nearest *wall) {
	length = 1
	for i, w := range f.walls {
		upper, lower := f.root(w.upper), f.root(w.lower)
		if closing, gap := upper.step-lower.step, max(upper.value-lower.value, 0); gap < length*closing {
			length, nearest = gap/closing, &f.walls[i]
		}
	}
	return length, nearest
}

// pooledNewton proposes Newton steps on the face that the proximal steps have
// identified, for SLOPE and the clustered and fused lassos. Pools change too
// much for a factor to be kept, so each step builds its own.
type pooledNewton struct {
	*model
	face
	hessian cholesky
	support subset
	credit  float64 // as in newton

	held, places, rows       []int
	x, unit, product         []float64
	slope, step              []float64
	curvature, sampleProduct []float64
}

// propose is a solve.Problem.Propose for a penalty on a subset.
func (n *pooledNewton) propose(penalty faceted, on *subset, u, x, grad []float64) bool {
	n.held, n.places = n.held[:0], n.places[:0]
	for at, v := range on.variables {
		if at >= on.penalized || x[at] != 0 {
			n.places = append(n.places, at)
		}
		if at < on.penalized && x[at] != 0 {
			n.held = append(n.held, v)
		}
	}
	// The last count of pools is a fair guess, and saves tracing a face in vain.
	size := float64(min(len(n.pools), len(n.places)+1))
	cost := size * (float64(len(n.places))*(n.columnWork()+30) + 4*n.sampleWork() + size*size/2)
	if n.credit = min(n.credit+updatesSaved*n.updateWork(len(x)), 2*cost); cost > n.credit {
		return false
	}
	n.x = gather(n.x, x, n.places)
	n.reset()
	penalty.trace(&n.face, n.x[:len(n.held)], n.held)
	for at := len(n.held); at < len(n.x); at++ {
		n.open(n.x[at])
		n.join(at, 1, 0)
	}
	if float64(len(n.pools)) > 2*size+fewVariables {
		return false
	}
	if n.credit -= cost; len(n.pools) > maxHessian {
		return false
	}

	n.factorize()
	n.slope = resized(n.slope, len(n.rows))
	for i, k := range n.rows {
		n.slope[i] = n.pools[k].slope
		for _, m := range n.membersOf(k) {
			n.slope[i] += m.sign * grad[n.places[m.at]]
		}
	}
	n.descend()
	clear(u)
	for k := 1; k < len(n.pools); k++ {
		for _, m := range n.membersOf(k) {
			u[n.places[m.at]] = m.sign * n.root(k).value
		}
	}
	return true
}

// factorize factors the Hessian of the loss in the pools' values.
func (n *pooledNewton) factorize() {
	n.choose(&n.support, n.held)
	if n.covariance == nil {
		n.curvature, n.sampleProduct = resized(n.curvature, len(n.eta)), resized(n.sampleProduct, len(n.eta))
		for k := range n.y {
			n.family.curvature(n.of(k, n.curvature), n.of(k, n.eta), n.weights)
		}
	}
	n.unit, n.product = resized(n.unit, len(n.x)), resized(n.product, len(n.x))
	n.hessian.size, n.rows = 0, n.rows[:0]
	n.hessian.reserve(len(n.pools))
	for k := 1; k < len(n.pools); k++ {
		clear(n.unit)
		for _, m := range n.membersOf(k) {
			n.unit[m.at] = m.sign
		}
		n.curve()
		n.rows, n.step = append(n.rows, k), resized(n.step, k)
		for i, other := range n.rows {
			n.step[i] = 0
			for _, m := range n.membersOf(other) {
				n.step[i] += m.sign * n.product[m.at]
			}
		}
		n.hessian.push(n.step)
	}
}

// curve sets product to the Hessian times unit.
func (n *pooledNewton) curve() {
	if c := n.covariance; c != nil {
		clear(c.slope)
		c.addProduct(n.model, &n.support, c.slope, n.product, n.unit)
		return
	}
	n.combine(&n.support, n.sampleProduct, n.unit)
	f64.Multiply(n.sampleProduct, n.sampleProduct, n.curvature)
	n.correlate(&n.support, n.product, n.sampleProduct)
}

// descend takes the Newton step. Pools that meet on the way go on as one.
func (n *pooledNewton) descend() {
	for {
		n.step = append(n.step[:0], n.slope...)
		n.hessian.solve(n.step)
		for i, k := range n.rows {
			n.pools[k].step = n.step[i]
		}
		length, met := n.nearestWall()
		for _, k := range n.rows {
			n.pools[k].value -= length * n.pools[k].step
		}
		if met == nil {
			return
		}
		a, b := n.root(met.upper).into, n.root(met.lower).into
		gone, stays := min(a, b), max(a, b)
		if gone == 0 {
			gone, stays = stays, 0
		}
		row := slices.Index(n.rows, gone)
		if n.pools[gone].into = stays; stays != 0 {
			other := slices.Index(n.rows, stays)
			n.slope[other] += n.slope[row]
			n.hessian.fold(row, other)
		}
		n.hessian.remove(row)
		n.rows, n.slope = slices.Delete(n.rows, row, row+1), slices.Delete(n.slope, row, row+1)
		floats.Scale(1-length, n.slope)
	}
}
