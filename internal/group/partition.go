package group

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/points"
	"github.com/proxkernel/prox/kernels/support"
)

// longGroup is the most real numbers in a group whose squares are added one after another.
// A longer group has the vectors to itself.
const longGroup = 256

// partition is groups that cover a point. They go one by one if they are few or long, in
// tiles if float32 keeps their sums accurate, and otherwise one to a lane. The last two leave to
// the functions for a whole point any group whose sum of squares is out of range.
type partition[T kernels.Scalar] struct {
	// Batch says where the groups are. If they are listed, it only counts them.
	points.Batch
	listed *listed[T]
	// slack is the factor by which rounding may seem to take a group out of its ball.
	slack float64
	// onePoint says that the groups are those of one point, and not of a batch, whose results
	// must not depend on how many points it has or how they lie.
	onePoint bool
	// inCache says that the result is about to be used, however long its slice is.
	inCache bool
	// isCones says that the first element of each group is its radius, and no part of its norm.
	isCones bool
}

// newPartition returns the groups of one point, of which the longest short one has size elements.
func newPartition[T kernels.Scalar](b points.Batch, l *listed[T], size int) partition[T] {
	return partition[T]{Batch: b, listed: l, slack: slackOf[T](size), onePoint: true}
}

// slackOf returns the slack of groups of size elements. Sums of float32 are compensated or widened.
func slackOf[T kernels.Scalar](size int) float64 {
	roundings := min(size*vec.PartsPerElement[T](), longGroup)
	if kernels.IsNarrow[T]() {
		roundings = 8
	}
	return 1 + float64(3+(roundings+1)/2)*vec.Epsilon[T]()
}

func isShort[T kernels.Scalar](size int) bool { return size*vec.PartsPerElement[T]() <= longGroup }

// members is the indices start + list[k] or, without a list, start + k·stride, for k < count.
type members struct {
	start, stride, count int
	list                 []int
}

func (m members) at(k int) int {
	if m.list != nil {
		return m.start + m.list[k]
	}
	return m.start + k*m.stride
}

func (p *partition[T]) members(group int) members {
	switch {
	case p.listed != nil:
		return p.listed.members(group)
	case p.Stride == 1:
		return members{start: group * p.Len, stride: 1, count: p.Len}
	}
	return members{start: group, stride: p.Stride, count: p.Len}
}

// gather returns the members of x side by side. They are a copy if there is a loan.
func gather[T kernels.Scalar](x []T, m members) ([]T, *scratch.Loan) {
	if m.stride == 1 {
		return x[m.start:][:m.count], nil
	}
	z, loan := scratch.Get[T](m.count)
	for k := range z {
		z[k] = x[m.at(k)]
	}
	return z, loan
}

// radii gives group g the radius scale·weights[g]. Nil weights are ones, and one stands for all.
type radii struct {
	weights []float64
	scale   float64
}

func (r radii) at(g int) float64 {
	if len(r.weights) == 0 {
		return r.scale
	}
	return entry.Times(r.weights[min(g, len(r.weights)-1)], r.scale)
}

// factors returns r as the kernels take it, which may be in one.
func (p *partition[T]) factors(r radii, one *[1]float64) (weights []float64, scale float64) {
	switch {
	case len(r.weights) == 0:
		one[0] = r.scale
		return one[:], 1
	case r.scale > math.MaxFloat64 || kernels.IsNarrow[T]() && (r.scale < 0x1p-40 || r.scale > 0x1p40):
		// With a moderate scale, a weight that float32 cannot hold is too small or too large
		// to matter. With this one, the kernels must give up.
		return r.weights, math.NaN()
	}
	return r.weights, r.scale
}

// each calls visit with the elements of each group in x, and with where its result goes.
// That is nil if dst is.
func (p *partition[T]) each(dst, x []T, visit func(g int, dst, x []T)) {
	switch {
	case p.listed != nil:
		copy(dst, x)
		for g := range p.Count {
			p.visit(dst, x, g, visit)
		}
	case p.Stride > 1:
		p.eachStrided(dst, x, visit)
	case dst == nil:
		for g := range p.Count {
			visit(g, nil, x[g*p.Len:][:p.Len])
		}
	case p.Len <= support.Chunk && support.Stream(dst, x):
		z, loan := scratch.Get[T](p.Len)
		defer loan.Return()
		defer tile.Fence()
		for g := range p.Count {
			visit(g, z, x[g*p.Len:][:p.Len])
			tile.Stream(kernels.View[float32](dst[g*p.Len:][:p.Len]), kernels.View[float32](z), kernels.View[float32](x[(g+1)*p.Len:]))
		}
	default:
		for g := range p.Count {
			visit(g, dst[g*p.Len:][:p.Len], x[g*p.Len:][:p.Len])
		}
	}
}

// eachStrided lays some groups end to end at a time.
func (p *partition[T]) eachStrided(dst, x []T, visit func(g int, dst, x []T)) {
	const side = 32
	pitch := p.Len | 16 // so that the groups do not all fall in one set of the cache
	memory, loan := scratch.Get[T](min(side, p.Count) * pitch)
	defer loan.Return()
	for first := 0; first < p.Count; first += side {
		count := min(side, p.Count-first)
		vec.Transpose(memory, pitch, x[first:], p.Stride, p.Len, count)
		for k := range count {
			z := memory[k*pitch:][:p.Len]
			visit(first+k, z, z)
		}
		if dst != nil {
			vec.Transpose(dst[first:], p.Stride, memory, pitch, count, p.Len)
		}
	}
}

// shrink shortens each group by its radius.
func (p *partition[T]) shrink(dst, x []T, r radii) {
	p.scale(dst, x, r, gain{1, -1, 1}, func(g int, dst, x []T) { shrink(dst, x, r.at(g), nil) })
}

// clip shortens each group to its radius.
func (p *partition[T]) clip(dst, x []T, r radii) {
	p.scale(dst, x, r, gain{0, 1, p.slack}, func(g int, dst, x []T) { clip(dst, x, r.at(g), p.slack, nil) })
}

// scale multiplies each group by its gain. Whole does the same for one group, over the whole range.
func (p *partition[T]) scale(dst, x []T, r radii, g gain, whole func(g int, dst, x []T)) {
	var one [1]float64
	switch {
	case p.isOneByOne():
		p.each(dst, x, whole)
	case p.isInTiles():
		p.scaleTiles(dst, x, r, g, whole)
	default:
		weights, scale := p.factors(r, &one)
		slack := min(g.slack, 1+4*vec.Epsilon[T]()) // contains sums in float64, and so needs some of the slack
		loops.ScaleNorms(dst, x, weights, p.Batch, g.share, g.factor*scale, slack, func(g int, z []T) { whole(g, z, z) })
	}
}

// contains reports whether every group is within its radius, but for rounding.
func (p *partition[T]) contains(x []T, r radii) bool {
	var one [1]float64
	inside := true
	whole := func(g int, _, x []T) { inside = inside && within(lengthOf(x, nil), r.at(g), p.slack) }
	switch weights, scale := p.factors(r, &one); {
	case p.isOneByOne():
		p.each(nil, x, whole)
	case p.isInTiles():
		return p.tilesContain(x, r)
	default:
		if loops.OutsideBalls(x, weights, p.Batch, scale, p.slack, func(g int, z []T) { whole(g, nil, z) }) > 0 {
			return false
		}
	}
	return inside
}

// sumNorms returns the sum of the norms of the groups, each times its radius. No
// radius is more than most.
func (p *partition[T]) sumNorms(x []T, r radii, most float64) float64 {
	var one [1]float64
	var sum, rest float64
	whole := func(g int, _, x []T) { rest += times(r.at(g), lengthOf(x, nil)) }
	switch weights, scale := p.factors(r, &one); {
	case p.isOneByOne():
		p.each(nil, x, whole)
	case p.isInTiles():
		if sum, ok := p.sumTiles(x, r, max(most, 0x1p-1000)); ok {
			return sum
		}
		p.each(nil, x, whole)
	default:
		sum = loops.SumNorms(x, weights, p.Batch, scale, func(g int, z []T) { whole(g, nil, z) })
	}
	return sum + rest
}

// visit calls f with the elements of a group in x or, unless it is nil, in dst, which f may change.
func (p *partition[T]) visit(dst, x []T, group int, f func(g int, dst, x []T)) {
	if dst != nil {
		x = dst
	}
	m := p.members(group)
	z, loan := gather(x, m)
	defer loan.Return()
	f(group, z, z)
	for k := 0; loan != nil && dst != nil && k < len(z); k++ {
		dst[m.at(k)] = z[k]
	}
}

func (p *partition[T]) lengthOf(x []T, g int) scaling.Wide {
	z, loan := gather(x, p.members(g))
	defer loan.Return()
	return lengthOf(z, nil)
}
