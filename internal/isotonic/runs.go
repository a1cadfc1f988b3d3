package isotonic

import (
	"math"

	"github.com/proxkernel/prox/internal/order"
)

// On noise, pooling one violator at a time mispredicts a branch for most elements. Each
// falling run lies within one block of the fit, so passes with no such branch pool whole
// runs first. Each about halves the number of blocks.

// IsNoisy looks at three elements in each of so many places, and so needs ShortestNoisy.
const (
	places        = 16
	ShortestNoisy = 3 * places
)

// IsNoisy reports whether x is long, and turns often at a few places.
func IsNoisy(x []float64) bool {
	if len(x) < ShortestNoisy {
		return false
	}
	turns, stride := 0, len(x)/places
	for k := range places {
		v := x[k*stride:][:3]
		turns += order.Bit(v[1] < v[0]) ^ order.Bit(v[2] < v[1])
	}
	return turns >= places/4
}

// poolRuns is PoolPlain with no weights.
func poolRuns(stack []Block, x []float64) []Block {
	top, sum, last := 0, 0.0, math.Inf(-1)
	for i, v := range x {
		rises := order.Bit(v >= last)
		top, sum, last = top+rises, sum*carried[rises]+v, v
		stack[top].Sum, stack[top].End = sum, i+1
	}
	for before := len(x); top > 8 && top < before-before/4; {
		before, top = top, poolFalling(stack[:top+1])
	}
	count, start := top, 0
	top = 0
	for i := 1; i <= count; i++ {
		sum, end := stack[i].Sum, stack[i].End
		weight := float64(end - start)
		for b := &stack[top]; b.Sum*weight > sum*b.Weight; b = &stack[top] {
			sum, weight, top = sum+b.Sum, weight+b.Weight, top-1
		}
		top, start = top+1, end
		stack[top].set(Run{0, sum, weight}, end)
	}
	return stack[1 : top+1]
}

// poolFalling pools each falling run of blocks, of which only Sum and End are set, and
// returns how many are left.
func poolFalling(stack []Block) (top int) {
	start, sum, lastSum, lastWeight := 0, 0.0, math.Inf(-1), 1.0
	for i := 1; i < len(stack); i++ {
		own, end := stack[i].Sum, stack[i].End
		weight := float64(end - start)
		rises := order.Bit(own*lastWeight >= lastSum*weight)
		top, sum, start, lastSum, lastWeight = top+rises, sum*carried[rises]+own, end, own, weight
		stack[top].Sum, stack[top].End = sum, end
	}
	return top
}

// carried is the share of a running sum that goes on after a fall, and after a rise.
var carried = [2]float64{1, 0}
