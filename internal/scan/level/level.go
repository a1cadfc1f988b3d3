// Package level solves the problems whose answer is to cut a point at one level:
// the projections onto a simplex and an ℓ1 ball, and the prox of a maximum.
package level

import (
	"github.com/proxkernel/prox/internal/dd"
	arith "github.com/proxkernel/prox/internal/scan/arith/float64"
)

// find returns the level τ with Σ rates[i]·max(keys[i] − τ, 0) = total, given a
// start at or below it. Nil rates are ones. The level has twice the precision of
// the keys, so that what lies above it is accurate however small the total is.
//
// This is Newton's method on a convex, piecewise linear function, and ends on the
// exact piece. Each pass at least halves either the slope or what the sum is over
// by, so there are O(log n) passes, and usually under ten.
func find(keys, rates []float64, total float64, start dd.Float) dd.Float {
	level, lastSlope := start, 0.0
	for {
		var sum, slope float64
		if rates == nil {
			sum, slope = arith.Excess(keys, level.Hi, level.Lo)
		} else {
			sum, slope = arith.ExcessWeighted(keys, rates, level.Hi, level.Lo)
		}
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

// highest returns the largest key.
func highest(keys []float64) float64 {
	top := arith.Peak(keys, 0)
	if top > 0 {
		return top
	}
	top = keys[0]
	for _, key := range keys {
		if key > top {
			top = key
		}
	}
	return top
}
