package chain

import (
	"github.com/proxkernel/prox/internal/scan/frame"
	"github.com/proxkernel/prox/internal/scratch"
)

// load is Σ mᵢ(xᵢ − first) and Σ mᵢ over a run of elements.
type load struct{ first, sum, mass float64 }

// then returns the load of a run followed by another.
func (a load) then(b load) load {
	return load{a.first, a.sum + (b.sum + (b.first-a.first)*b.mass), a.mass + b.mass}
}

func (p *Problem) load(k int) load { return load{first: p.X[k], mass: frame.At(p.Masses, k)} }

// run is a would-be segment, whose level is first + offset.
type run struct {
	load
	offset float64
	end    int
}

// above returns how far the level of r is above that of other.
func (r *run) above(other *run) float64 { return (r.first - other.first) + (r.offset - other.offset) }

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
	r, out := run{load: l, end: k + 1}, w.sign*p.edge(k)
	for ; w.tail > w.head; w.tail-- {
		last := &w.runs[w.tail-1]
		r.offset = (r.sum + (w.sign*p.edge(last.end-1) - out)) / r.mass
		if w.sign*r.above(last) < 0 {
			break
		}
		r.load = last.then(r.load)
	}
	if w.tail == w.head {
		w.head, w.tail = 0, 0
		r.offset = (r.sum + (tension - out)) / r.mass
	}
	w.runs[w.tail] = r
	w.tail++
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
		q.middle, q.end, q.rest = end, end, load{first: p.X[end-1]}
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
			z[start] = r.first + r.offset
		}
		tension = w.sign * p.edge(r.end-1)
		w.head++
	}
	for k := start; k < n; k++ {
		floor.push(p, p.load(k), k, tension)
		ceiling.push(p, p.load(k), k, tension)
		for floor.runs[floor.head].above(&ceiling.runs[ceiling.head]) > 0 {
			bent, straight := floor, ceiling
			if floor.runs[floor.head].end > ceiling.runs[ceiling.head].end {
				bent, straight = ceiling, floor
			}
			if bent.runs[bent.head].end > k {
				break // both are one run, and cross only by rounding
			}
			settle(bent)
			straight.tail = straight.head
			straight.push(p, undecided.between(p, start, k+1), k, tension)
		}
	}
	for start < n {
		settle(floor)
	}
}
