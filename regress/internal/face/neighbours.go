package face

import (
	"math"

	"github.com/proxkernel/prox/regress/internal/array"
)

// Neighbours knows the pieces of an elementwise penalty next to those of a face. Where two
// pieces meet without a kink, as SCAD's do, a Newton step can go on into the next.
type Neighbours struct {
	// Describe makes f the face at x, and reports whether it can.
	Describe func(f *Face, x []float64) bool

	centre *Face
	from   []float64 // the point of centre
	// sides are the faces just below every pool's lower end, and just above its upper end.
	sides [2]struct {
		Face
		known, valid bool
	}
	crossed []bool // by pool
	x       []float64
}

// Reset makes these the neighbours of f, which is the face at x. They are described when first needed.
func (n *Neighbours) Reset(f *Face, x []float64) {
	n.centre, n.from, n.crossed = f, x, array.Zeros(n.crossed, len(f.Pools))
	n.sides[0].known, n.sides[1].known = false, false
}

// Cross gives p the piece beyond one of its ends, unless the slope jumps there. It reports
// whether it has. A pool crosses only once, so that a step cannot cycle.
func (n *Neighbours) Cross(p *Pool, end float64) bool {
	if end == 0 || n.crossed[p.Index] || p.Shape >= 0 {
		return false
	}
	m, above := &p.Members[0], end == p.Upper
	next := n.side(above)
	if next == nil {
		return false
	}
	q := next.poolOf(m.At)
	if q == nil || above && q.Lower != end || !above && q.Upper != end {
		return false
	}
	here, there := p.Curvature*(end-n.from[m.At]/m.Factor), q.Curvature*(end-q.Value)
	if size := math.Abs(p.Slope) + math.Abs(here) + math.Abs(q.Curvature*end); !(math.Abs(p.Slope+here-q.Slope-there) <= 1e-9*size) {
		return false
	}
	n.crossed[p.Index], p.Value, p.Lower, p.Upper, p.Curvature = true, end, q.Lower, q.Upper, q.Curvature
	return true
}

// side returns the face above or below, or nil if there is none.
func (n *Neighbours) side(above bool) *Face {
	s, sign := &n.sides[0], -1.0
	if above {
		s, sign = &n.sides[1], 1
	}
	if !s.known {
		n.x = append(n.x[:0], n.from...)
		for k := range n.centre.Pools {
			p := &n.centre.Pools[k]
			end := p.Lower
			if above {
				end = p.Upper
			}
			if array.Finite(end) {
				n.x[p.Members[0].At] = p.Members[0].Factor * (end + sign*0x1p-30*math.Abs(end))
			}
		}
		s.known, s.valid = true, n.Describe(&s.Face, n.x)
	}
	if !s.valid {
		return nil
	}
	return &s.Face
}
