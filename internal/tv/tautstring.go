package tv

import (
	"github.com/proxkernel/prox/internal/isotonic"
	"github.com/proxkernel/prox/internal/vec"
)

func (p *problem) element(k int) isotonic.Run {
	return isotonic.Run{Origin: p.x[k], Weight: vec.At(p.metric, k)}
}

// candidate is a run that may become a segment, with the level Origin + offset.
type candidate struct {
	isotonic.Run
	offset float64
	end    int
}

// below returns how far the level of c is below origin + offset.
func (c *candidate) below(origin, offset float64) float64 {
	return (origin - c.Origin) + (offset - c.offset)
}

// set goes field by field, as a copy of a whole candidate would stall.
func (c *candidate) set(r isotonic.Run, offset float64, end int) {
	c.Origin, c.Sum, c.Weight, c.offset, c.end = r.Origin, r.Sum, r.Weight, offset, end
}

// hull is the segments that the undecided elements would form if every jump were down
// (sign 1) or every jump were up (sign −1). They are the slopes of the concave majorant
// of the tube's lower side, or of the convex minorant of its upper side.
type hull struct {
	queue[candidate]
	sign float64
}

// push adds element k, and pools it with the candidates that it is out of order with.
// The dual variable before the hull's head is u.
func (h *hull) push(p *problem, k int, u float64) {
	h.reserve(1)
	r, out, tail, offset := p.element(k), h.sign*p.strength(k), h.tail, 0.0
	for ; tail > h.head; tail-- {
		last := &h.items[tail-1]
		offset = (r.Sum + (h.sign*p.strength(last.end-1) - out)) / r.Weight
		if h.sign*last.below(r.Origin, offset) < 0 {
			break
		}
		r = last.Join(r)
	}
	if tail == h.head {
		h.head, tail, offset = 0, 0, (r.Sum+(u-out))/r.Weight
	}
	h.items[tail].set(r, offset, k+1)
	h.tail = tail + 1
}

// slidingSum gives the run between two indices that only rise, in constant amortised
// time. It never subtracts, which would lose light elements beside heavy ones.
type slidingSum struct {
	suffixes queue[isotonic.Run] // item i is the i + 1 elements before middle
	middle   int
	rest     isotonic.Run // from middle up to end
	end      int
}

func (s *slidingSum) between(p *problem, start, end int) isotonic.Run {
	if start >= s.middle {
		s.middle, s.end, s.rest = end, end, isotonic.Run{Origin: p.x[end-1]}
		s.suffixes.reserve(end - start)
		for i, r := 0, s.rest; i < end-start; i++ {
			r = p.element(end - 1 - i).Join(r)
			s.suffixes.items[i] = r
		}
	}
	for ; s.end < end; s.end++ {
		s.rest = s.rest.Join(p.element(s.end))
	}
	return s.suffixes.items[s.middle-1-start].Join(s.rest)
}

// tautString solves the problem from start on, with the dual variable u before it. The
// sums of mᵢzᵢ are the shortest path through a tube of half-width t about those of mᵢxᵢ
// (Davies and Kovac, 2001). The path lies between two hulls, and where they cross, the
// first candidate of one is a segment. Each element joins and leaves each hull once.
func (p *problem) tautString(z []float64, start int, u float64) {
	n := len(p.x)
	lower, upper, undecided := &hull{sign: 1}, &hull{sign: -1}, &slidingSum{}
	defer lower.release()
	defer upper.release()
	defer undecided.suffixes.release()

	accept := func(h *hull) {
		c := &h.items[h.head]
		out := h.sign * p.strength(c.end-1)
		if level := c.Origin + c.offset; p.conjugate {
			p.residual(z, start, c.end, level, u, out)
		} else {
			p.fill(z, start, c.end, level, u, out)
		}
		start, u = c.end, out
		h.head++
	}
	for k := start; k < n; k++ {
		lower.push(p, k, u)
		upper.push(p, k, u)
		// The hulls can cross only once element k has made one of them straight.
		bent, straight := lower, upper
		if lower.len() == 1 {
			bent, straight = upper, lower
		}
		for straight.len() == 1 && bent.len() > 1 {
			// The straight hull has crossed the other's first candidate if the rest of it has.
			// Comparing the rest keeps a heavy part that they share from hiding the gap.
			c := &bent.items[bent.head]
			rest := undecided.between(p, c.end, k+1)
			offset := (rest.Sum + (bent.sign*p.strength(c.end-1) - straight.sign*p.strength(k))) / rest.Weight
			if straight.sign*c.below(rest.Origin, offset) <= 0 {
				break
			}
			accept(bent)
			straight.items[straight.head].set(rest, offset, k+1)
		}
	}
	for start < n {
		accept(lower)
	}
}
