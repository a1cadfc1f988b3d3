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
	// A ball of at least leaping elements, whose radius is at least the share dense of their sum,
	// first tries so many leaps.
	leaping, dense, leaps = 128, 1.0 / 64, 5
)

// plainLevel also returns how many keys lie above the level, or more.
func (p *Pair[T]) plainLevel(x []T, total float64) (level dd.Float, above float64, ok bool) {
	if p.rates != nil || kernels.IsComplex[T]() || len(x) == 0 || total < 1/ordinary || total > ordinary {
		return level, 0, false
	}
	n, start := float64(len(x)), dd.Float{}
	if p.shape != Simplex && len(x) >= leaping && total >= dense/8*n*math.Abs(kernels.Parts(x).At(0)) { // a hint that spares the sum
		if sum := kernels.SumModulus(x); sum > 2*total && total >= dense*sum {
			if start, above = leapToLevel(x, total, sum); above > 0 {
				return start, above, true
			}
		}
	}
	size := kernels.MaxModulus(x)
	if !(size <= ordinary) {
		return level, 0, false
	}
	if p.shape == Simplex {
		start = dd.Sum(highest(x), -total)
	} else if alone := dd.Sum(size, -total); alone.Hi > start.Hi {
		start = alone
	}
	if len(x) >= sampled {
		const share = 32
		sample := x[:len(x)/share]
		guess := find(func(at dd.Float) (float64, float64) { return p.plainExcess(sample, at) }, total/share, start)
		if sum, slope := p.plainExcess(x, guess); slope > 0 {
			if next := stepBelow(guess, sum, slope, total); next.Sub(start).Hi > 0 {
				start = next
			}
		}
	}
	return find(func(at dd.Float) (float64, float64) { return p.plainExcess(x, at) }, total, start), n, true
}

// stepBelow takes a step of Newton's method, which from any guess lands at or below the level.
// It stops short by more than its rounding.
func stepBelow(guess dd.Float, sum, slope, total float64) dd.Float {
	return guess.Plus((sum-total)/slope - 0x1p-30*(sum+total)/slope)
}

// leapToLevel looks for the level of moduli that add up to sum. Newton's steps fall short on
// the tail of usual data, so it supposes that the excess falls as the fourth power of the distance
// from some point, as it nearly does for normal numbers. It returns the level and how many lie
// above it, or else a lower bound and 0.
func leapToLevel[T kernels.Scalar](x []T, total, sum float64) (level dd.Float, above float64) {
	guess, slope := 0.0, float64(len(x))
	for range leaps {
		guess += 4 * (sum / slope) * (1 - math.Sqrt(math.Sqrt(total/sum)))
		if sum, slope = loops.ExcessModulus(x, guess, 0); slope == 0 {
			break
		}
		// Newton's step is exact if it passes no modulus. About slope²/sum lie in each unit of length.
		if miss := math.Abs(sum - total); miss*slope < 2*sum && miss < total/8 {
			if next := dd.Sum(guess, (sum-total)/slope); next.Hi > 0 && countAbove(x, next) == slope {
				return next, slope
			}
		}
		if next := stepBelow(dd.Float{Hi: guess}, sum, slope, total); next.Hi > level.Hi {
			level = next
		}
	}
	return level, 0
}

// countAbove returns how many moduli exceed a positive level.
func countAbove[T kernels.Scalar](x []T, level dd.Float) float64 {
	if level.Lo >= 0 {
		level.Hi = math.Float64frombits(math.Float64bits(level.Hi) + 1)
	}
	return loops.CountFrom(x, -vec.Floor[T](-level.Hi))
}

func (p *Pair[T]) plainExcess(x []T, level dd.Float) (sum, slope float64) {
	if p.shape == Simplex {
		return loops.Excess(x, level.Hi, level.Lo)
	}
	sum, slope = loops.ExcessModulus(x, level.Hi, level.Lo)
	return sum - slope*level.Lo, slope
}

func (p *Pair[T]) projectPlain(dst, x []T, radius float64) bool {
	level, above, ok := p.plainLevel(x, radius)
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
	case above*hi <= 4*radius: // so that lo is below the rounding of their sum
		kernels.SoftThreshold(dst, x, hi)
	default:
		loops.SurplusModulus(dst, x, hi, lo)
	}
	return true
}

func (p *Pair[T]) truncatePlain(dst, x []T, total float64) bool {
	level, _, ok := p.plainLevel(x, total)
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
