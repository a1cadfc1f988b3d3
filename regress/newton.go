package regress

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// newton proposes Newton steps to the solver, for the lasso, ridge and elastic
// net. On the support and the signs that the proximal steps have identified the
// objective is smooth. The Hessian's factor follows the support from update to
// update and along a path, so that a step costs about as much as a gradient.
type newton struct {
	*model
	penalty *lasso
	on      *subset

	hessians []gram // one for each response
	// credit is the work that may go into the factors. It accrues with the work
	// of the updates, so that declining a step and taking it both stay within a
	// constant factor of the better choice.
	credit float64

	place       []int // of each column in the subset, plus 1, while a response is in hand
	slope, step []float64
	curvature   []float64
	own         []int
}

// accrue returns the credit after one more update. A Newton step saves several.
func accrue(credit, update float64) float64 {
	const saved, most = 8, 1000
	return min(credit+saved*update, most*update)
}

// maxHessian limits the rows of a factor, and so its memory to some tens of MB.
const maxHessian = 2048

func newNewton(m *model) *newton {
	return &newton{model: m, hessians: make([]gram, len(m.y)), place: make([]int, m.features+1), curvature: make([]float64, len(m.weights))}
}

// use prepares for steps on a subset.
func (n *newton) use(penalty *lasso, on *subset) {
	if n.penalty != nil && n.penalty.l2 != penalty.l2 {
		for k := range n.hessians {
			n.hessians[k].clear()
		}
	}
	n.penalty, n.on = penalty, on
}

// propose is a solve.Problem.Propose.
func (n *newton) propose(u, x, grad []float64) bool {
	n.credit = accrue(n.credit, n.updateWork(len(x)))

	cost := 0.0
	for k := range n.hessians {
		n.locate(k, x)
		cost += n.cost(k)
		n.release()
	}
	if cost > n.credit {
		return false
	}
	n.credit -= cost
	copy(u, x)
	for k := range n.hessians {
		n.locate(k, x)
		n.follow(k)
		n.descend(&n.hessians[k], u, grad)
		n.release()
	}
	return true
}

// locate fills place for the columns of response k on which x can move smoothly.
func (n *newton) locate(k int, x []float64) {
	p := n.on.parts[k]
	n.own = n.own[:0]
	for i, at := range p.at {
		if j := p.column[i]; (x[at] != 0 || n.l1(at) == 0) && n.norm[j] > 0 {
			n.place[j] = at + 1
			n.own = append(n.own, j)
		}
	}
}

func (n *newton) release() {
	for _, j := range n.own {
		n.place[j] = 0
	}
}

func (n *newton) l1(at int) float64 { return n.penalty.l1Of(n.on.variables[at]) }
func (n *newton) l2(at int) float64 { return n.penalty.l2Of(n.on.variables[at]) }

// cost estimates the multiplications that follow would take.
func (n *newton) cost(k int) float64 {
	h := &n.hessians[k]
	if len(n.own)*len(n.own)*len(n.hessians) > maxHessian*maxHessian {
		return math.Inf(1)
	}
	if h.size > 0 && !n.family.quadratic() && n.drifted(k) {
		h.clear()
	}
	kept := 0
	for _, j := range h.index {
		kept += min(n.place[j], 1)
	}
	if 2*kept < h.size { // starting again is cheaper than so many removals
		h.clear()
		kept = 0
	}
	added, size := float64(len(n.own)-kept), float64(len(n.own)+kept)/2
	return added * (size*(n.columnWork()+size/2) + 4*n.sampleWork())
}

// drifted reports whether the curvature is far from the one that was factored.
// Until then the steps converge fast enough with the old one.
func (n *newton) drifted(k int) bool {
	const allowed = 0.1
	n.family.curvature(n.curvature, n.of(k, n.eta), n.weights)
	return floats.Distance(n.curvature, n.hessians[k].curvature, 1) > allowed*floats.Sum(n.curvature)
}

// follow makes the factor of response k that of the located columns.
func (n *newton) follow(k int) {
	h := &n.hessians[k]
	if h.size == 0 {
		h.restart(n.model, k)
	}
	for i := h.size - 1; i >= 0; i-- {
		if j := h.index[i]; n.place[j] == 0 {
			h.drop(i)
		} else {
			n.place[j] *= -1
		}
	}
	h.reserve(len(n.own))
	for _, j := range n.own {
		if n.place[j] < 0 {
			n.place[j] *= -1
		} else {
			h.add(n.model, j, n.l2(n.place[j]-1))
		}
	}
}

// descend takes the Newton step from u. Where a coefficient reaches 0 on the way
// it stays there, and the rest of the step is taken without it.
func (n *newton) descend(h *gram, u, grad []float64) {
	slope := resized(n.slope, h.size)
	n.slope = slope
	for i, j := range h.index {
		at := n.place[j] - 1
		slope[i] = grad[at] + math.Copysign(n.l1(at), u[at]) + n.l2(at)*u[at]
	}
	for {
		n.step = append(n.step[:0], slope...)
		h.solve(n.step)
		length, blocking := 1.0, -1
		for i, j := range h.index {
			at := n.place[j] - 1
			if reach := u[at] / n.step[i]; reach > 0 && reach < length && n.l1(at) > 0 {
				length, blocking = reach, i
			}
		}
		for i, j := range h.index {
			u[n.place[j]-1] -= length * n.step[i]
		}
		if blocking < 0 {
			return
		}
		u[n.place[h.index[blocking]]-1] = 0
		h.drop(blocking)
		slope = slices.Delete(slope, blocking, blocking+1)
		floats.Scale(1-length, slope)
	}
}
