package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
)

// pooledNewton proposes Newton steps on the face that the proximal steps have
// identified, for SLOPE and the clustered and fused lassos. Pools change too
// much for a factor to be kept, so each step builds its own.
type pooledNewton struct {
	*model
	face
	hessian cholesky
	support subset
	credit  float64 // as in newton

	held, places, rows []int
	x, unit, product   []float64
	slope, step        []float64
	curvature          []float64
	pooled             denseColumns // the sum of each pool's columns, for all responses end to end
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
	n.credit = accrue(n.credit, n.updateWork(len(x)))
	if guess := n.cost(float64(min(len(n.pools), len(n.places)))); guess > n.credit && finite(guess) {
		return false
	}
	n.x = gather(n.x, x, n.places)
	n.reset()
	penalty.trace(&n.face, n.x[:len(n.held)], n.held)
	for at := len(n.held); at < len(n.x); at++ {
		n.open(n.x[at])
		n.join(at, 1, 0)
	}
	cost := n.cost(float64(len(n.pools) - 1))
	if cost > n.credit {
		return false
	}
	n.credit -= cost

	n.factorize()
	n.product, n.slope = gather(n.product, grad, n.places), resized(n.slope, len(n.rows))
	for i, k := range n.rows {
		n.slope[i] = n.pools[k].slope + n.total(k, n.product)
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

// cost estimates the multiplications in a step with so many pools.
func (n *pooledNewton) cost(pools float64) float64 {
	samples, support := float64(len(n.y))*n.sampleWork(), float64(len(n.places))
	if pools > maxHessian || pools*samples > max(maxHessian*maxHessian, support*n.columnWork()) {
		return math.Inf(1) // the factor or the pooled columns would take too much memory
	}
	return support*n.columnWork() + pools*(20*support+4*samples+pools*(samples+pools+50)/2)
}

// factorize factors the Hessian of the loss in the pools' values.
func (n *pooledNewton) factorize() {
	n.choose(&n.support, n.held)
	count, samples := len(n.pools)-1, len(n.y)*int(n.sampleWork())
	n.hessian.size, n.rows = 0, n.rows[:0]
	n.hessian.reserve(count)
	n.unit, n.product = resized(n.unit, len(n.x)), resized(n.product, max(len(n.x), samples))
	n.curvature, n.pooled = resized(n.curvature, samples), denseColumns{resized(n.pooled.data, (count+1)*samples), samples, samples}
	if n.covariance == nil {
		for k := range n.y {
			n.family.curvature(n.of(k, n.curvature), n.of(k, n.eta), n.weights)
		}
	}
	for k := 1; k <= count; k++ {
		clear(n.unit)
		for _, m := range n.membersOf(k) {
			n.unit[m.at] = m.sign
		}
		n.rows, n.step = append(n.rows, k), resized(n.step, k)
		if c := n.covariance; c != nil {
			clear(c.slope)
			c.addProduct(n.model, &n.support, c.slope, n.product, n.unit)
			for i, other := range n.rows {
				n.step[i] = n.total(other, n.product)
			}
		} else {
			n.combine(&n.support, n.pooled.column(k), n.unit)
			f64.Multiply(n.product[:samples], n.pooled.column(k), n.curvature)
			n.pooled.dots(n.step, n.rows, n.product[:samples])
		}
		n.hessian.push(n.step)
	}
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
