// Package level solves the problems whose answer is to cut a point at one level:
// the projections onto a simplex and an ℓ1 ball, and the prox of a maximum.
//
// In the metric m, the projection onto the simplex of sum r is zᵢ = max(xᵢ − τ/mᵢ, 0),
// where the level τ solves Σ (1/mᵢ)·max(mᵢxᵢ − τ, 0) = r. The code calls mᵢxᵢ the key of
// element i, 1/mᵢ its rate, and the left side the excess. An ℓ1 ball is the same for |xᵢ|.
// What the projection takes away, min(xᵢ, τ/mᵢ), is the prox of the set's support function.
package level

import (
	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/loops"
	f64 "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/kernels"
)

// find returns the level τ at which the excess, Σ rateᵢ·max(keyᵢ − τ, 0), falls to the
// total, or start if it is no more than that there. The level has twice the precision
// of the keys, so that what lies above it is accurate however small the total is.
//
// This is Michelot's algorithm: Newton's method on a convex, piecewise linear function,
// which ends on the exact piece. Each pass at least halves either the slope or the excess
// beyond the total, so there are O(log n) passes, and usually under ten.
func find(excess func(level dd.Float) (sum, slope float64), total float64, start dd.Float) dd.Float {
	level, lastSlope := start, 0.0
	for {
		sum, slope := excess(level)
		if sum <= total*(1+0x1p-52) || slope == lastSlope {
			return level
		}
		step := (sum - total) / slope
		lastSlope = slope
		if sum > 2*total {
			// The rounding error of a long step could carry it far past the level.
			step, lastSlope = step*(1-0x1p-30), 0
		}
		next := level.Plus(step)
		if next == level {
			return level
		}
		level = next
	}
}

// findAmong is find for the given keys and rates. Nil rates are ones.
func findAmong(keys, rates []float64, total float64, start dd.Float) dd.Float {
	return find(func(level dd.Float) (sum, slope float64) {
		if rates == nil {
			return loops.Excess(keys, level.Hi, level.Lo)
		}
		return f64.ExcessWeighted(keys, rates, level.Hi, level.Lo)
	}, total, start)
}

// highest returns the largest of some real keys, or NaN if any is.
func highest[T kernels.Scalar](keys []T) float64 {
	top := loops.Peak(keys, 0)
	if top != 0 {
		return top
	}
	parts := kernels.Parts(keys)
	top = parts.At(0)
	for i := range keys {
		if key := parts.At(i); key > top {
			top = key
		}
	}
	return top
}
