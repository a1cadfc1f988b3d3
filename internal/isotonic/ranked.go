package isotonic

import (
	"math"
	"sort"

	"github.com/proxkernel/prox/internal/order"
	"github.com/proxkernel/prox/internal/vec"
)

// Ranked is the penalty Σ wₖ·x₍ₖ₎, where x₍ₖ₎ is the k-th largest element. Its prox is the
// isotonic fit to x₍ₖ₎ − wₖ, raised to Floor (Bogdan et al., 2015).
//
// Its methods take the elements as a sorted list, and write only the places in that list.
type Ranked struct {
	// Weights descend, and there is one for each element of the list.
	Weights []float64
	// Linear says that they fall in equal steps, through 0.
	Linear bool
	// Floor is 0 for moduli, and −Inf for signed elements.
	Floor float64
}

// means returns the mean of the values from start to end as median + offset, and the
// mean of their weights. Each is right to its own rounding, whatever cancels in the fit.
func (r Ranked) means(values []float64, start, end int) (median, offset, weight float64) {
	median, w := values[(start+end)/2], r.Weights[len(values)-end:len(values)-start]
	sum, count := vec.Deviation(values, nil, start, end, median)
	if r.Linear {
		return median, sum / count, (w[(len(w)-1)/2] + w[len(w)/2]) / 2
	}
	excess, _ := vec.Deviation(w, nil, 0, len(w), w[len(w)-1])
	return median, sum / count, w[len(w)-1] + excess/count
}

// longBlock is the mean length from which blocks are worth a mispredicted branch each.
const longBlock = 12

// Prox sets dst to the prox. It overwrites the list's values.
func (r Ranked) Prox(dst []float64, l *order.List) {
	n, levels := len(l.Values), l.Values
	if n == 0 {
		return
	}
	middle := max(math.Abs(levels[n/2]), math.Abs(levels[(n-1)/2]))
	for i, w := range r.Weights[:n] {
		levels[n-1-i] -= w
	}
	blocks, loan := Pool(levels, nil, fitTrusted)
	defer loan.Return()
	if r.Linear && r.Weights[0] > 4*middle {
		r.refineMiddle(blocks, l)
	}
	if longBlock*len(blocks) <= n {
		start := 0
		for i := range blocks {
			level := max(blocks[i].Mean(), r.Floor)
			for _, p := range l.Places[start:blocks[i].End] {
				dst[p.Index()] = level
			}
			start = blocks[i].End
		}
		return
	}
	// Levels are marked at the ends of the blocks, and carried down without a
	// branch for each block, which would be mispredicted.
	const unmarked = math.MaxUint64 // a NaN
	vec.Fill(levels, math.Float64frombits(unmarked))
	for i := range blocks {
		level := blocks[i].Mean()
		if level < r.Floor {
			level = r.Floor
		}
		levels[blocks[i].End-1] = level
	}
	var level uint64
	for i := len(levels) - 1; i >= 0; i-- {
		if mark := math.Float64bits(levels[i]); mark != unmarked {
			level = mark
		}
		dst[l.Places[i].Index()] = math.Float64frombits(level)
	}
}

// refineMiddle finds again the mean of the block in the middle of the list. There weights of
// both signs cancel, and if they are large they take the digits of the values along.
func (r Ranked) refineMiddle(blocks []Block, l *order.List) {
	k, start := sort.Search(len(blocks), func(k int) bool { return blocks[k].End > len(l.Values)/2 }), 0
	if k > 0 {
		start = blocks[k-1].End
	}
	if b := &blocks[k]; b.End > start+1 {
		l.Restore(start, b.End)
		median, offset, weight := r.means(l.Values, start, b.End)
		b.Run = Run{median - weight, offset, 1}
	}
}

// ConjugateProx sets dst to x minus the prox, which is the projection onto the domain of
// the conjugate. Its errors are in proportion to the weights, however large x is.
func (r Ranked) ConjugateProx(dst []float64, l *order.List) {
	stack, loan := newStack(len(l.Values))
	defer loan.Return()
	blocks, start := poolCentred(stack, l.Values, nil, r.Weights), 0
	for i := range blocks {
		end := blocks[i].End
		median, shift := l.Values[start], r.Weights[len(l.Values)-end]
		if end > start+1 {
			var offset float64
			median, offset, shift = r.means(l.Values, start, end)
			shift -= offset
		}
		if median-shift <= r.Floor {
			median, shift = 0, 0
		}
		for ; start < end; start++ {
			dst[l.Places[start].Index()] = max(l.Values[start]-median+shift, r.Floor)
		}
	}
}
