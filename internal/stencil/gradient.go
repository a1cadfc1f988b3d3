package stencil

import (
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// shortPeriod is the length below which an axis has too many boundaries to take the runs
// between them one by one. Such an axis reads a mask instead.
const shortPeriod = 192

// longRow is the length of the last axis up to which its mask stays in cache.
const longRow = 4096

// gradient has a plane of forward differences for each axis of a row-major array.
type gradient[T kernels.Scalar] struct {
	axes  []axis[T]
	reach Reach
	// rowMask is the mask of the last axis, if the last two axes are taken in one pass.
	rowMask []T
}

// axis describes the differences x[i + stride] − x[i]. In each period of the array, the last
// stride elements have none.
type axis[T kernels.Scalar] struct {
	stride, period, n int
	// mask is 1 where there is a difference and 0 elsewhere. It is nil unless the period is short.
	mask []T
}

// Gradient returns the forward differences of an array, whose lengths must be positive.
func Gradient[T kernels.Scalar](shape []int) Stencil[T] {
	n := 1
	for _, length := range shape {
		n *= length
	}
	g := &gradient[T]{reach: Reach{Planes: len(shape)}}
	period := n
	for _, length := range shape {
		a := axis[T]{stride: period / length, period: period, n: n}
		if length > 1 {
			g.reach.After = max(g.reach.After, a.stride)
		} else {
			a.stride, a.period = n, n // one run, with no differences
		}
		if a.period < shortPeriod && a.period < n {
			a.mask = a.newMask()
		}
		g.axes, period = append(g.axes, a), period/length
	}
	if d := len(shape); d >= 2 && shape[d-2] > 2 && shape[d-1] > 1 && shape[d-1] <= longRow && g.axes[d-2].mask == nil {
		g.rowMask = g.axes[d-1].newMask()
	}
	return g
}

func (ax *axis[T]) newMask() []T {
	one := make([]T, ax.period)
	vec.Spread(kernels.Parts(one[:ax.period-ax.stride]), []float64{1}, 2*ax.period, 1)
	return vec.Tile(one, block+2*ax.period)
}

// IsGradient reports whether s is from [Gradient]. Its columns then have norms within a
// small factor of each other, and so have its rows that are not 0.
func IsGradient[T kernels.Scalar](s Stencil[T]) bool {
	_, ok := s.(*gradient[T])
	return ok
}

func (g *gradient[T]) Reach() Reach { return g.reach }

// singles returns how many axes are taken one at a time.
func (g *gradient[T]) singles() int {
	if g.rowMask != nil {
		return len(g.axes) - 2
	}
	return len(g.axes)
}

func (g *gradient[T]) AddApply(dst, base, x Window[T], a float64, lo, hi int) {
	if base.Data == nil {
		for p := range g.axes {
			clear(dst.from(p).at(lo, hi))
		}
		base = dst
	}
	p := g.singles()
	for p := range p {
		g.axes[p].addForward(dst.from(p), base.from(p), x, a, lo, hi)
	}
	if g.rowMask == nil {
		return
	}
	down, across := &g.axes[p], &g.axes[p+1]
	dst0, dst1, base0, base1, w := dst.from(p), dst.from(p+1), base.from(p), base.from(p+1), across.period
	for lo < hi {
		lastRow := lo - lo%down.period + down.period - w
		next := min(hi, lastRow, lo+block)
		if lo < next {
			loops.AddGradient(dst0.parts(lo, next), dst1.parts(lo, next), base0.parts(lo, next), base1.parts(lo, next),
				x.parts(lo, next), x.parts(lo+w, next+w), x.parts(lo+1, next+1), kernels.Parts(g.rowMask[lo%w:][:next-lo]), a)
		} else {
			next = min(hi, lastRow+w)
			down.addForward(dst0, base0, x, a, lo, next)
			across.addForward(dst1, base1, x, a, lo, next)
		}
		lo = next
	}
}

func (g *gradient[T]) AddAdjoint(dst, base, y Window[T], a float64, lo, hi int) {
	base = orZeros(base, dst, lo, hi)
	p := g.singles()
	for p := range p {
		g.axes[p].addBackward(dst, base, y.from(p), a, lo, hi)
		base = dst
	}
	if g.rowMask == nil {
		return
	}
	down, across := &g.axes[p], &g.axes[p+1]
	y0, y1, w := y.from(p), y.from(p+1), across.period
	for lo < hi {
		start := lo - lo%down.period
		next := min(hi, start+down.period-w, lo+block)
		if lo >= start+w && lo < next {
			mask := g.rowMask[lo%w+w-1:]
			loops.AddDivergence(dst.parts(lo, next), base.parts(lo, next), y0.parts(lo-w, next-w), y0.parts(lo, next),
				y1.parts(lo-1, next-1), kernels.Parts(mask[:next-lo]), y1.parts(lo, next), kernels.Parts(mask[1:][:next-lo]), a)
		} else { // the first row or the last
			next = min(hi, lo-lo%w+w)
			down.addBackward(dst, base, y0, a, lo, next)
			across.addBackward(dst, dst, y1, a, lo, next)
		}
		lo = next
	}
}

// addForward adds a·(x[i + stride] − x[i]) where there is a difference.
func (ax *axis[T]) addForward(dst, base, x Window[T], a float64, lo, hi int) {
	s := ax.stride
	for end := min(hi, ax.n-s); ax.mask != nil && lo < end; {
		next := min(lo+block, end)
		mask := kernels.Parts(ax.mask[lo%ax.period:][:next-lo])
		loops.AddMaskedDifference(kernels.Parts(dst.at(lo, next)), kernels.Parts(base.at(lo, next)),
			kernels.Parts(x.at(lo+s, next+s)), mask, kernels.Parts(x.at(lo, next)), mask, a)
		lo = next
	}
	for start := lo - lo%ax.period; lo < hi; start += ax.period {
		if next := min(hi, start+ax.period-s); lo < next {
			addDifference(dst.at(lo, next), base.at(lo, next), x.at(lo+s, next+s), x.at(lo, next), a)
			lo = next
		}
		next := min(hi, start+ax.period)
		addTerm(dst.at(lo, next), base.at(lo, next), nil, a)
		lo = next
	}
}

// addBackward adds a·(y[i − stride] − y[i]), with 0 for each y that is not a difference.
func (ax *axis[T]) addBackward(dst, base, y Window[T], a float64, lo, hi int) {
	s := ax.stride
	if s == ax.period {
		addTerm(dst.at(lo, hi), base.at(lo, hi), nil, a)
		return
	}
	for start := lo - lo%ax.period; lo < hi; start += ax.period {
		if next := min(hi, start+s); lo < next {
			addTerm(dst.at(lo, next), base.at(lo, next), y.at(lo, next), -a)
			lo = next
		}
		for ax.mask != nil && lo < hi {
			next := min(lo+block, hi)
			mask := ax.mask[(lo-s)%ax.period:]
			loops.AddMaskedDifference(kernels.Parts(dst.at(lo, next)), kernels.Parts(base.at(lo, next)),
				kernels.Parts(y.at(lo-s, next-s)), kernels.Parts(mask[:next-lo]),
				kernels.Parts(y.at(lo, next)), kernels.Parts(mask[s:][:next-lo]), a)
			lo = next
		}
		if next := min(hi, start+ax.period-s); lo < next {
			addDifference(dst.at(lo, next), base.at(lo, next), y.at(lo-s, next-s), y.at(lo, next), a)
			lo = next
		}
		if next := min(hi, start+ax.period); lo < next {
			addTerm(dst.at(lo, next), base.at(lo, next), y.at(lo-s, next-s), a)
			lo = next
		}
	}
}

func addDifference[T kernels.Scalar](dst, base, u, v []T, a float64) {
	loops.AddDifference(kernels.Parts(dst), kernels.Parts(base), kernels.Parts(u), kernels.Parts(v), a)
}

// addTerm sets dst to base + a·x, or to base if x is nil. It serves the boundaries, which on the
// last axis are single elements.
func addTerm[T kernels.Scalar](dst, base, x []T, a float64) {
	to, from, term := kernels.Parts(dst), kernels.Parts(base), kernels.Parts(x)
	switch {
	case x == nil:
		if len(dst) > 0 && &dst[0] != &base[0] {
			copy(dst, base)
		}
	case len(dst) > 1:
		kernels.AddScaled(to, from, term, a)
	case kernels.IsNarrow[T]():
		addShort(to.Float32s(), from.Float32s(), term.Float32s(), float32(a))
	default:
		addShort(to.Float64s(), from.Float64s(), term.Float64s(), a)
	}
}

func addShort[F float32 | float64](dst, base, x []F, a F) {
	for i := range dst {
		dst[i] = base[i] + F(a*x[i]) //nolint:unconvert // it rounds, as the kernel does
	}
}
