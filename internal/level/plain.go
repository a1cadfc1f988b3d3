package level

import (
	"math"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// A real point of ordinary size in a Euclidean space is its own keys, so it needs no
// scaling and no scratch. The functions here report false for any other point.

const (
	// ordinary bounds the sizes whose levels float32 holds in two parts.
	ordinary = 0x1p60
	// sampled is the length from which a sample gives the search its start.
	sampled = 2048
)

func (p *Pair[T]) plainLevel(x []T, total float64) (dd.Float, bool) {
	if p.rates != nil || kernels.IsComplex[T]() || len(x) == 0 || total < 1/ordinary || total > ordinary {
		return dd.Float{}, false
	}
	size := kernels.MaxModulus(x)
	if !(size <= ordinary) {
		return dd.Float{}, false
	}
	start := dd.Sum(size, -total)
	if p.shape == Simplex {
		start = dd.Sum(highest(x), -total)
	} else if start.Hi < 0 {
		start = dd.Float{}
	}
	if len(x) >= sampled {
		// A step of Newton's method from any guess lands at or below the level.
		const share = 32
		sample := x[:len(x)/share]
		guess := find(func(at dd.Float) (float64, float64) { return p.plainExcess(sample, at) }, total/share, start)
		if sum, slope := p.plainExcess(x, guess); slope > 0 {
			step := (sum - total) / slope
			if next := guess.Plus(step - 0x1p-30*(sum+total)/slope); next.Sub(start).Hi > 0 {
				start = next
			}
		}
	}
	return find(func(at dd.Float) (float64, float64) { return p.plainExcess(x, at) }, total, start), true
}

func (p *Pair[T]) plainExcess(x []T, level dd.Float) (sum, slope float64) {
	if p.shape == Simplex {
		return loops.Excess(x, level.Hi, level.Lo)
	}
	return loops.ExcessModulus(x, level.Hi, level.Lo)
}

func (p *Pair[T]) projectPlain(dst, x []T, radius float64) bool {
	level, ok := p.plainLevel(x, radius)
	hi, lo := level.Hi, level.Lo
	if kernels.IsNarrow[T]() {
		hi = float64(float32(hi))
		lo += level.Hi - hi
	}
	switch {
	case ok && hi == 0 && p.shape != Simplex:
		copy(dst, x)
	case !ok || math.Abs(hi) <= vec.Epsilon[T]()*radius: // x may be a member but for rounding
		return false
	case p.shape == Simplex:
		loops.Surplus(dst, x, hi, lo)
	default:
		loops.SurplusModulus(dst, x, hi, lo)
	}
	return true
}

func (p *Pair[T]) truncatePlain(dst, x []T, total float64) bool {
	level, ok := p.plainLevel(x, total)
	switch {
	case !ok:
	case p.shape == Simplex:
		kernels.Clip(dst, x, math.Inf(-1), level.Hi)
	case level.Hi == 0:
		clear(dst)
	default:
		kernels.ClipModulus(dst, x, level.Hi)
	}
	return ok
}
