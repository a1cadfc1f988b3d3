// Package isotonic fits non-decreasing sequences, and builds on that the proxes of
// penalties that weigh the elements of a point by their rank.
package isotonic

import (
	"math"

	"github.com/proxkernel/prox/internal/scan/frame"
	"github.com/proxkernel/prox/internal/scratch"
)

// block is a run of elements that share one value, sum/mass.
type block struct {
	sum, mass float64
	end       int
}

// pool returns the blocks of the non-decreasing sequence nearest to y, by pooling
// adjacent violators. Nil masses are ones.
func pool(y, masses []float64) ([]block, *scratch.Loan) {
	stack, loan := scratch.Get[block](len(y) + 1)
	if len(y) == 0 {
		return nil, loan
	}
	stack[0] = block{sum: math.Inf(-1), mass: 1} // never pooled
	top, mass := 0, frame.At(masses, 0)
	sum := mass * y[0]
	for i := 1; i < len(y); i++ {
		m := frame.At(masses, i)
		if y[i]*mass >= sum {
			top++
			stack[top] = block{sum, mass, i}
			sum, mass = m*y[i], m
			continue
		}
		sum, mass = sum+m*y[i], mass+m
		for b := &stack[top]; b.sum*mass > sum*b.mass; b = &stack[top] {
			sum, mass = sum+b.sum, mass+b.mass
			top--
		}
	}
	stack[top+1] = block{sum, mass, len(y)}
	return stack[1 : top+2], loan
}

// Fit sets z to the non-decreasing sequence nearest to y in the metric of the
// masses, which are nil for ones. Rounding never breaks its order, and never moves
// a y that is in order. z may be y.
func Fit(z, y, masses []float64) {
	blocks, loan := pool(y, masses)
	defer loan.Return()
	start, level := 0, math.Inf(-1)
	for _, b := range blocks {
		// A block's mean lies between its last element and its first.
		mean := y[start]
		if b.end-start > 1 {
			mean = min(max(b.sum/b.mass, y[b.end-1]), mean)
		}
		if mean > level {
			level = mean
		}
		for ; start < b.end; start++ {
			z[start] = level
		}
	}
}
