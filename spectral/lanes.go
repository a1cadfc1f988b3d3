package spectral

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/jacobi"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels/points"
)

// This file takes a batch of small matrices, with one in each lane.

// Past these orders the Jacobi method in lanes is slower than one matrix at a time.
var longestOrder = entry.Longest{Portable: 6, NEON: 16, AVX2: 20, AVX512: 24}

// fitsLanes reports whether the order is short enough, and the tiles stay in the L2 cache.
func (s shape) fitsLanes(parts int) bool {
	return s.isTiny(parts) || s.order() > 0 && longestOrder.Allows(max(s.order(), 2)) && s.rows*s.cols <= rule.LongestInLanes/parts
}

// isTiny reports whether one such matrix is quickest in a tile of its own, in portable Go.
func (s shape) isTiny(parts int) bool {
	return s.order() > 0 && s.rows*s.cols <= 64/parts && s.order() <= 6
}

func (s shape) newPlan(parts int) *jacobi.Plan {
	if s.hermitian {
		return jacobi.Hermitian(s.storage(), parts)
	}
	return jacobi.Rectangular(s.rows, s.cols, parts)
}

// route is how the result for a matrix is made. It depends on that matrix alone.
type route uint8

const (
	filtered route = iota // by jacobi.Filter
	composed              // by jacobi.Compose
	copied                // it is the matrix itself
	alone                 // as for a single matrix
	routes
)

// route returns that of the matrix x, whose values go from the one list to the other. For
// filtered it has set the gains.
func (l lifted[T]) route(x []T, norm float64, from, to, gain []float64) route {
	// The nearest orthogonal matrix to a singular one, for example, needs vectors that
	// Compose lacks. Those are the vectors of values below faint times the largest.
	const faint = 0x1p-36
	var size float64
	for _, v := range to {
		size += math.Abs(v)
	}
	switch {
	case norm != norm || size != 0 && !(size >= 0x1p-500 && size <= 0x1p500):
		return alone
	case l.f.keeps(from, to) && !l.isTooSkew(x, 0):
		return copied
	case l.hermitian:
		return composed
	case gains(gain, from, to):
		return filtered
	}
	for i, v := range to {
		if from[i] <= faint*from[0] && math.Abs(v) > min(2*from[i], 0x1p-12*size) {
			return alone
		}
	}
	return composed
}

// decompose is jacobi.Decompose, with values of 0 for a matrix that has none.
func (l lifted[T]) decompose(b *jacobi.Block, values, norms []float64, x []T) {
	jacobi.Decompose(b, values, norms, x)
	for k, norm := range norms {
		if norm != norm {
			clear(values[k*l.order():][:l.order()])
		}
	}
}

// prox is that of a single matrix. Package matrix finds the values of a diagonal one exactly.
func (l lifted[T]) prox(dst, x []T, step float64) {
	if !l.isTiny(vec.PartsPerElement[T]()) || l.isDiagonal(x) {
		l.proxAlone(dst, x, step)
		return
	}
	b := l.plan().Borrow(1, 1)
	defer b.Return()
	l.proxOfBlock(&b, dst, x, rule.Step(step))
}

func (l lifted[T]) value(x []T) float64 {
	if !l.isTiny(vec.PartsPerElement[T]()) || l.isDiagonal(x) {
		return l.valueAlone(x)
	}
	b := l.plan().Borrow(1, 1)
	defer b.Return()
	return l.valueOfBlock(&b, x)
}

func (l lifted[T]) proxInLanes(dst, x []T, at rule.Points, steps []float64, scale float64) {
	b, length := l.plan().Borrow(at.Count, points.Width()), l.length()
	defer b.Return()
	for first := 0; first < at.Count; first += b.Cap {
		end, s := min(first+b.Cap, at.Count), rule.Steps{Scale: rule.Positive(scale * steps[0]), Batch: true}
		if len(steps) > 1 {
			s.Scale, s.Values, s.Repeat = scale, steps[first:end], l.order()
		}
		l.proxOfBlock(&b, dst[first*length:end*length], x[first*length:end*length], s)
	}
}

func (l lifted[T]) proxOfBlock(b *jacobi.Block, dst, x []T, s rule.Steps) {
	n, length := l.order(), l.length()
	count := len(x) / length
	memory, loan := scratch.Get[float64]((3*n + 1) * count)
	defer loan.Return()
	taken, takenLoan := scratch.Get[route](count)
	defer takenLoan.Return()
	from, to, gain, norms := memory[:n*count], memory[n*count:][:n*count], memory[2*n*count:][:n*count], memory[3*n*count:]
	l.decompose(b, from, norms, x)
	l.f.Prox(to, from, 0, s)
	clear(gain)
	var takers [routes]int
	for k := range taken {
		taken[k] = l.route(x[k*length:][:length], norms[k], from[k*n:][:n], to[k*n:][:n], gain[k*n:][:n])
		takers[taken[k]]++
	}
	for r := filtered; r <= composed; r++ {
		if takers[r] == 0 {
			continue
		}
		// A route gives a result for every lane. Unless all take it, only some of those are kept.
		z, zLoan := dst, (*scratch.Loan)(nil)
		if takers[r] < count {
			z, zLoan = scratch.Get[T](len(x))
		}
		if r == filtered {
			jacobi.Filter(b, z, gain)
		} else {
			jacobi.Compose(b, z, to, l.keepsSkew)
		}
		if takers[r] == count {
			return
		}
		for k := range taken {
			if taken[k] == r {
				copy(dst[k*length:][:length], z[k*length:])
			}
		}
		zLoan.Return()
	}
	for k, r := range taken {
		switch z, x := dst[k*length:][:length], x[k*length:][:length]; {
		case r == copied:
			copy(z, x)
		case r == alone && s.Values == nil:
			l.proxAlone(z, x, s.Scale)
		case r == alone:
			l.proxAlone(z, x, entry.StepOf(s.Values, s.Scale, k))
		}
	}
}

func (l lifted[T]) valueInLanes(x []T, at rule.Points) (sum float64) {
	b, length := l.plan().Borrow(at.Count, points.Width()), l.length()
	defer b.Return()
	for first := 0; first < at.Count; first += b.Cap {
		sum += l.valueOfBlock(&b, x[first*length:min(first+b.Cap, at.Count)*length])
	}
	return sum
}

func (l lifted[T]) valueOfBlock(b *jacobi.Block, x []T) (sum float64) {
	n, length := l.order(), l.length()
	count := len(x) / length
	memory, loan := scratch.Get[float64]((n + 1) * count)
	defer loan.Return()
	values, noise, kept := memory[:n*count], memory[n*count:], 0
	jacobi.Decompose(b, values, noise, x)
	for k, norm := range noise {
		own, its := x[k*length:][:length], values[k*n:][:n]
		limit := l.noise(norm, largest(its))
		switch {
		// At the edge of a barrier's domain, the digits that a diagonal matrix has exactly matter.
		case norm != norm || l.hermitian && math.Abs(its[n-1]) <= limit && !l.f.domain.IsSet() && l.isDiagonal(own):
			sum += l.valueAlone(own)
		case l.isTooSkew(own, limit):
			sum += math.Inf(1)
		default:
			if noise[kept] = limit; kept < k {
				copy(values[kept*n:], its)
			}
			kept++
		}
	}
	if kept == 0 {
		return sum
	}
	rest := l.f.value(values[:kept*n], noise[:kept])
	if !math.IsInf(rest, 1) || l.f.indicator {
		return sum + rest
	}
	for k := 0; k < kept && !math.IsInf(sum, 1); k++ {
		sum += l.f.valueNear(values[k*n:][:n], noise[k], false)
	}
	return sum
}
