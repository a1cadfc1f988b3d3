package chain

import (
	"github.com/proxkernel/prox/internal/scan/frame"
	"github.com/proxkernel/prox/internal/scratch"
)

// load is Σ mᵢ(xᵢ − origin) and Σ mᵢ over a run of elements.
type load struct{ origin, sum, mass float64 }

// then returns the load of a run followed by another. The heavier gives the origin,
// so that its rounding errors do not swamp the lighter.
func (a load) then(b load) load {
	if b.mass > a.mass {
		a, b = b, a
	}
	return load{a.origin, a.sum + (b.sum + (b.origin-a.origin)*b.mass), a.mass + b.mass}
}

func (p *Problem) load(k int) load { return load{origin: p.X[k], mass: frame.At(p.Masses, k)} }

// run is a would-be segment, whose level is origin + offset.
type run struct {
	load
	offset float64
	end    int
}

// below returns how far the level of r is below origin + offset.
func (r *run) below(origin, offset float64) float64 { return (origin - r.origin) + (offset - r.offset) }

// set goes field by field, as a copy of a whole run would stall.
func (r *run) set(l load, offset float64, end int) {
	r.origin, r.sum, r.mass, r.offset, r.end = l.origin, l.sum, l.mass, offset, end
}

// wall is the segments that the undecided elements would form if every jump were
// down (sign 1) or every jump were up (sign −1).
type wall struct {
	runs       []run
	head, tail int
	sign       float64
}

// push adds the run that ends with element k, and pools it with those that it is
// out of order with. The tension is that at the wall's head.
func (w *wall) push(p *Problem, l load, k int, tension float64) {
	out, tail, offset := w.sign*p.edge(k), w.tail, 0.0
	for ; tail > w.head; tail-- {
		last := &w.runs[tail-1]
		offset = (l.sum + (w.sign*p.edge(last.end-1) - out)) / l.mass
		if w.sign*last.below(l.origin, offset) < 0 {
			break
		}
		l = last.then(l)
	}
	if tail == w.head {
		w.head, tail, offset = 0, 0, (l.sum+(tension-out))/l.mass
	}
	w.runs[tail].set(l, offset, k+1)
	w.tail = tail + 1
}

// pending gives the load of the undecided elements as both ends move on. It never
// subtracts, which would lose light elements beside heavy ones.
type pending struct {
	suffixes []load // from each element before middle up to middle
	middle   int
	rest     load // from middle up to end
	end      int
}

func (q *pending) between(p *Problem, start, end int) load {
	if start >= q.middle {
		q.middle, q.end, q.rest = end, end, load{origin: p.X[end-1]}
		for k, l := end-1, q.rest; k >= start; k-- {
			l = p.load(k).then(l)
			q.suffixes[k] = l
		}
	}
	for ; q.end < end; q.end++ {
		q.rest = q.rest.then(p.load(q.end))
	}
	return q.suffixes[start].then(q.rest)
}

// funnel solves the problem from start on. The solution lies between two walls, and
// where they cross, the first run of one of them is a segment. Each element joins
// and leaves each wall once.
func (p *Problem) funnel(z []float64, start int, tension float64) {
	n := len(p.X)
	runs, loan := scratch.Get[run](2 * (n - start))
	defer loan.Return()
	suffixes, suffixesLoan := scratch.Get[load](n)
	defer suffixesLoan.Return()
	floor, ceiling := &wall{runs: runs[:n-start], sign: 1}, &wall{runs: runs[n-start:], sign: -1}
	undecided := pending{suffixes: suffixes}

	settle := func(w *wall) {
		r := &w.runs[w.head]
		for ; start < r.end; start++ {
			z[start] = r.origin + r.offset
		}
		tension = w.sign * p.edge(r.end-1)
		w.head++
	}
	for k := start; k < n; k++ {
		floor.push(p, p.load(k), k, tension)
		ceiling.push(p, p.load(k), k, tension)
		// The walls can cross only once element k has made one of them a single run.
		bent, straight := floor, ceiling
		if floor.tail-floor.head == 1 {
			bent, straight = ceiling, floor
		}
		for straight.tail-straight.head == 1 && bent.tail-bent.head > 1 {
			// That run is past the other wall's first if its remainder is. Comparing
			// the remainder keeps a heavy part that they share from hiding the gap.
			r := &bent.runs[bent.head]
			rest := undecided.between(p, r.end, k+1)
			offset := (rest.sum + (bent.sign*p.edge(r.end-1) - straight.sign*p.edge(k))) / rest.mass
			if straight.sign*r.below(rest.origin, offset) <= 0 {
				break
			}
			settle(bent)
			straight.runs[straight.head].set(rest, offset, k+1)
		}
	}
	for start < n {
		settle(floor)
	}
}
