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
	const piece = 1024 // whose blocks stay in the L1 cache
	top := 0
	for start := 0; start < len(x); start += piece {
		part := x[start:min(start+piece, len(x))]
		count := poolElements(stack[top:], part, start)
		for before := len(part); count > 8 && count < before-before/4; {
			before, count = count, poolFalling(stack[top:top+count+1])
		}
		top += count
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

// poolElements pools each falling run of x, which begins at the index start, into a block after stack[0].
// It sets only Sum and End, and returns how many there are. It takes two elements at a time, since
// the latency of the sum is its limit.
func poolElements(stack []Block, x []float64, start int) (top int) {
	i, sum, last := len(x)%2, 0.0, math.Inf(-1)
	if i == 1 {
		top, sum, last = 1, x[0], x[0]
		stack[1].Sum, stack[1].End = sum, start+1
	}
	for ; i+1 < len(x); i += 2 {
		v, w := x[i], x[i+1]
		first, second := order.Bit(v >= last), order.Bit(w >= v)
		top += first
		stack[top].Sum, stack[top].End = sum*carried[first]+v, start+i+1
		top, sum, last = top+second, sum*carried[first|second]+(v*carried[second]+w), w
		stack[top].Sum, stack[top].End = sum, start+i+2
	}
	return top
}

// poolFalling pools each falling run of the blocks after stack[0], of which only Sum and End are set, and
// returns how many are left.
func poolFalling(stack []Block) (top int) {
	start, sum, lastSum, lastWeight := stack[0].End, 0.0, math.Inf(-1), 1.0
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
