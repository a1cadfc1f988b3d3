package tv

import (
	"math"

	"github.com/proxkernel/prox/internal/isotonic"
	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/order"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
)

// While all jumps are up, u is at its lower bound between segments, and the solution is an
// isotonic regression. So pooling adjacent violators finds a whole staircase in one pass.
// The first block is a segment once the later elements have risen so far above its level that
// u would pass its upper bound, provided that u keeps within that bound inside the block.
// A falling staircase is a rising one of −x.

// stair is a block of such a fit.
type stair struct {
	isotonic.Run
	// pull is Sum less the change of u over the block, so the level is Origin + pull/Weight.
	pull float64
	end  int
}

// set goes field by field, as a copy of a whole stair would stall.
func (b *stair) set(r isotonic.Run, pull float64, end int) {
	b.Origin, b.Sum, b.Weight, b.pull, b.end = r.Origin, r.Sum, r.Weight, pull, end
}

// stairs is the undecided blocks of direction·x, from start on.
type stairs struct {
	queue[stair]
	problem
	direction float64
	start     int
	// The first block ends at firstEnd, and has the level origin + offset.
	firstEnd       int
	origin, offset float64
	// The others have this weight, and exceed that level by excess in all. Its rounding
	// errors are below margin, and waiting for that much more does no harm.
	weight, excess, margin float64

	// brief is 4 while blocks are so seldom longer that a branch on that is predicted, and otherwise 0.
	brief int

	room     *room
	roomLoan *scratch.Loan
}

// room is the memory in which a piece is pooled.
type room struct {
	values [piece]float64
	stack  [piece + 1]isotonic.Block
}

func (s *stairs) release() {
	s.queue.release()
	s.roomLoan.Return()
}

// piece is the most elements of a noisy signal that are pooled on their own first.
const piece = 256

// isSmooth reports whether a few elements from start on all go in the direction, ±1.
func (p *problem) isSmooth(start int, direction float64) bool {
	if start+short > len(p.x) {
		return false
	}
	x, steps := (*[short]float64)(p.x[start:]), 0
	for i := 1; i < short; i++ {
		steps += order.Bit(direction*(x[i]-x[i-1]) > 0)
	}
	return steps == short-1
}

// copyRun is staircase for elements that are in order already, and so are their own segments.
func (p *problem) copyRun(z []float64, start int, direction float64) (next int) {
	if !p.isUniform() {
		return start
	}
	x, end := p.x[:len(p.x)-1], start+1
	for end < len(x) && direction*(x[end]-x[end-1]) >= 0 {
		end++
	}
	next = end - 1
	for excess := 0.0; next > start; next-- {
		if excess += direction * (x[next] - x[next-1]) * float64(end-next); excess > 2*p.uniform*caution {
			break
		}
	}
	if p.conjugate {
		clear(z[start:next])
	} else {
		copy(z[start:next], x[start:])
	}
	return next
}

// caution makes up for the rounding of a sum of positive terms.
const caution = 1 + 0x1p-16

// staircase writes the segments from start on while they go in the direction, ±1, of the jump
// before start. It looks at least as far as seen. It returns the start of the first segment
// that it has not written, and how far it has looked.
func (p *problem) staircase(z []float64, start, seen int, direction float64) (next, looked int) {
	s := stairs{problem: *p, direction: direction, start: start}
	defer s.release()
	for k, n, last := start, len(p.x), start; ; {
		// Blocks are decided only between pieces. A piece that goes far past the top of the
		// staircase pools segments, which must then be found again.
		end := min(k+min(max(seen-k, (k-s.start)/4, (s.start-start)/2, isotonic.ShortestNoisy), piece), n)
		s.reserve(piece)
		noisy := s.pushNoisy(k, end)
		if !noisy {
			end = min(k+min(max(seen-k, (k-s.start)/16+4, s.start-last), piece/4), n)
			s.pushEach(k, end)
		}
		last = s.start
		k = end
		if s.items[s.head].end != s.firstEnd {
			if s.firstEnd != 0 && s.items[s.head].end > seen && k < n {
				return s.start, k // the staircase may turn here
			}
			s.measure()
		}
		if !s.decide(z, k, noisy) || s.len() <= 1 && k > seen || k == n {
			return s.start, k
		}
	}
}

// pushEach adds the elements from start to end.
func (s *stairs) pushEach(start, end int) {
	if !s.isUniform() || end == len(s.x) || s.len() == 0 {
		for k := start; k < end; k++ {
			s.push(isotonic.Run{Origin: s.direction * s.x[k], Weight: vec.At(s.metric, k)}, k, k+1)
		}
		return
	}
	// This is push again, for the usual case in which pull is Sum.
	items, top, excess := s.items[s.head:], s.len()-1, 0.0
	for k := start; k < end; k++ {
		r := isotonic.Run{Origin: s.direction * s.x[k], Weight: 1}
		excess += (r.Origin - s.origin) - s.offset
		for ; top >= 0 && r.SumFrom(items[top].Origin)*items[top].Weight < items[top].Sum*r.Weight; top-- {
			r = items[top].Join(r)
		}
		top++
		items[top].set(r, r.Sum, k+1)
	}
	s.tail, s.weight, s.excess = s.head+top+1, s.weight+float64(end-start), s.excess+excess
}

// pushNoisy is pushEach for noisy elements, on which that would mispredict a branch for each.
// It reports false for any others.
func (s *stairs) pushNoisy(start, end int) bool {
	x := s.x[start:end]
	if !s.isUniform() || end == len(s.x) || !isotonic.IsNoisy(x) {
		return false
	}
	if s.room == nil {
		var memory []room
		memory, s.roomLoan = scratch.Get[room](1)
		s.room = &memory[0]
	}
	y := s.room.values[:len(x)]
	// The plain sums that pool them must lose no digits to an offset, an outlier or a centre.
	centre := x[0]
	size := loops.Recentre(y, x, centre, s.direction)
	if size > 8*s.uniform {
		return false
	}
	if size > math.Abs(centre)/2 {
		centre = 0
		loops.Recentre(y, x, 0, s.direction)
	}
	// Once one of these blocks is in order with the staircase, so are the rest.
	blocks, origin := isotonic.PoolPlain(s.room.stack[:], y, nil), s.direction*centre
	s.brief = 4 * order.Bit(2*len(blocks) > len(y))
	for from, pooled := start, true; pooled && len(blocks) > 0; blocks = blocks[1:] {
		before, b := s.len(), &blocks[0]
		s.push(isotonic.Run{Origin: origin, Sum: b.Sum, Weight: b.Weight}, from, start+b.End)
		from, pooled = start+b.End, s.len() <= before
	}
	items, sum, weight := s.items[s.tail:][:len(blocks)], 0.0, 0.0
	for i := range blocks {
		b := &blocks[i]
		items[i].set(isotonic.Run{Origin: origin, Sum: b.Sum, Weight: b.Weight}, b.Sum, start+b.End)
		sum, weight = sum+b.Sum, weight+b.Weight
	}
	s.tail, s.weight, s.excess = s.tail+len(blocks), s.weight+weight, s.excess+(sum+((origin-s.origin)-s.offset)*weight)
	return true
}

// push adds the run from start to end, and pools it with the blocks that it is out of order with.
func (s *stairs) push(r isotonic.Run, start, end int) {
	out := s.strength(end - 1)
	pull, tail := r.Sum+(out-s.strength(start-1)), s.tail
	s.weight, s.excess = s.weight+r.Weight, s.excess+(pull+((r.Origin-s.origin)-s.offset)*r.Weight)
	s.margin += 0x1p-48 * out
	for ; tail > s.head; tail-- {
		last := &s.items[tail-1]
		if (pull+(r.Origin-last.Origin)*r.Weight)*last.Weight >= last.pull*r.Weight {
			break
		}
		if r, start = last.Join(r), s.start; tail-1 > s.head {
			start = s.items[tail-2].end
		}
		pull = r.Sum + (out - s.strength(start-1))
	}
	s.items[tail].set(r, pull, end)
	s.tail = tail + 1
}

// measure finds the level of the first block, and the excess of the others, afresh.
func (s *stairs) measure() {
	first := &s.items[s.head]
	s.firstEnd, s.origin, s.offset = first.end, first.Origin, first.pull/first.Weight
	s.weight, s.excess = 0, 0
	for i := s.head + 1; i < s.tail; i++ {
		b := &s.items[i]
		s.weight, s.excess = s.weight+b.Weight, s.excess+(b.pull+((b.Origin-s.origin)-s.offset)*b.Weight)
	}
}

// decide writes the blocks that the elements up to end show to be segments. It reports false
// if it meets one that is not flat. On noise it does not branch on which blocks are single elements.
func (s *stairs) decide(z []float64, end int, noisy bool) bool {
	enough, origin, offset, weight, excess := 2*s.strength(end-1)*caution, s.origin, s.offset, s.weight, s.excess
	s.margin += 0x1p-40 * math.Abs(excess)
	if enough += s.margin; end == len(s.x) {
		enough = math.Inf(-1)
	}
	items, start, i, simple := s.items[:s.tail], s.start, s.head, s.isUniform()
	for ; i+1 < len(items) && excess > enough; i++ {
		switch b := &items[i]; {
		case b.end > start+1 || !simple || noisy:
			if flat := simple && s.writeSmall(z, start, b.end) || s.writeFlat(z, start, b.end, origin, offset); !flat {
				s.start = start
				return false
			}
		case s.conjugate:
			z[start] = 0
		default:
			z[start] = s.x[start]
		}
		next := &items[i+1]
		nextOffset := next.pull / next.Weight
		excess -= ((next.Origin - origin) + (nextOffset - offset)) * weight
		start, origin, offset, weight = items[i].end, next.Origin, nextOffset, weight-next.Weight
	}
	s.head, s.start, s.firstEnd, s.origin, s.offset, s.weight, s.excess = i, start, items[i].end, origin, offset, weight, excess
	return true
}

// leading[short−n:] starts with n ones.
var leading = [2 * short]float64{1, 1, 1, 1, 1, 1, 1, 1}

// writeSmall is writeFlat for a short block of a uniform problem, if it varies so little that u
// cannot pass its bound. It takes no branch that depends on the length.
func (s *stairs) writeSmall(z []float64, start, end int) bool {
	length := end - start
	if length > short || start+short > len(s.x) {
		return false
	}
	x, within := (*[short]float64)(s.x[start:]), (*[short]float64)(leading[short-length:])
	a, b, c := (x[1]-x[0])*within[1], (x[2]-x[0])*within[2], (x[3]-x[0])*within[3]
	sum, square := a+b+c, a*a+b*b+c*c
	if length > s.brief {
		d, e, f, g := (x[4]-x[0])*within[4], (x[5]-x[0])*within[5], (x[6]-x[0])*within[6], (x[7]-x[0])*within[7]
		sum, square = sum+(d+e)+(f+g), square+(d*d+e*e)+(f*f+g*g)
	}
	// No partial sum about the level exceeds |a| + … + |g|, which is then below 2t.
	if square >= s.uniform*s.uniform/2 {
		return false
	}
	if offset := sum / float64(length); s.conjugate {
		subtractShort((*[short]float64)(z[start:]), x, offset)
	} else {
		fillShort((*[short]float64)(z[start:]), x[0]+offset)
	}
	return true
}

// writeFlat writes a block of about the level origin + offset, unless u passes its bound within it.
func (s *stairs) writeFlat(z []float64, start, end int, origin, offset float64) bool {
	first, in, out := s.x[start], s.strength(start-1), s.strength(end-1)
	offset += origin - s.direction*first
	sum, weight := 0.0, 0.0
	k := start
	if s.isUniform() { // the next loop again, for the usual case
		level, direction, most := s.direction*offset, s.direction, 2*in
		for _, v := range s.x[start : end-1] {
			if sum += (v - first) - level; sum*direction > most {
				return false
			}
		}
		k, sum, weight = end-1, sum*direction, float64(end-1-start)
	}
	for ; k < end; k++ {
		m := vec.At(s.metric, k)
		if sum, weight = sum+m*(s.direction*(s.x[k]-first)-offset), weight+m; sum-in > s.strength(k) && k < end-1 {
			return false
		}
	}
	offset += (sum + (out - in)) / weight
	s.write(z, start, end, s.direction*offset, -s.direction*in, -s.direction*out)
	return true
}
