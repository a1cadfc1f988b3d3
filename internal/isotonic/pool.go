// Package isotonic fits non-decreasing sequences by pooling adjacent violators, and builds
// on that the proxes of penalties that weigh the elements of a point by their rank.
package isotonic

import (
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
)

// Run is neighbouring elements x with weights w, held as Sum = Σ wᵢ·(xᵢ − Origin) and
// Weight = Σ wᵢ. With an origin near the mean, a common offset costs Sum no digits.
type Run struct{ Origin, Sum, Weight float64 }

// Mean returns the weighted mean of the elements.
func (a Run) Mean() float64 { return a.Origin + a.Sum/a.Weight }

// Join returns the elements of both runs. The heavier gives the origin, so that its
// rounding errors do not swamp the lighter.
func (a Run) Join(b Run) Run {
	if b.Weight > a.Weight {
		a, b = b, a
	}
	return Run{a.Origin, a.Sum + b.SumFrom(a.Origin), a.Weight + b.Weight}
}

// SumFrom returns Sum for another origin.
func (a Run) SumFrom(origin float64) float64 { return a.Sum + (a.Origin-origin)*a.Weight }

// Block is a run of elements that all take its mean in the fit.
type Block struct {
	Run
	// End is the index after its last element.
	End int
}

// set goes field by field, as a copy of a whole block would stall.
func (b *Block) set(r Run, end int) {
	b.Origin, b.Sum, b.Weight, b.End = r.Origin, r.Sum, r.Weight, end
}

// bottom starts each stack of blocks. Its mean is −Inf, so it is never pooled.
var bottom = Run{Sum: math.Inf(-1), Weight: 1}

// newStack returns room for n blocks, after the bottom.
func newStack(n int) ([]Block, *scratch.Loan) {
	stack, loan := scratch.Get[Block](n + 1)
	stack[0].set(bottom, 0)
	return stack, loan
}

// Pool returns the blocks of the non-decreasing sequence nearest to x, in the metric of
// the weights, which are nil for ones. It takes linear time.
//
// It first pools by plain sums, whose error in a mean is about ε·√length·|mean|. If that is
// not far below the spread of a block of more than trusted elements, as under a common
// offset, the wrong elements may have been pooled, and it starts again with poolCentred.
func Pool(x, weights []float64, trusted int) ([]Block, *scratch.Loan) {
	stack, loan := newStack(len(x))
	blocks, start := PoolPlain(stack, x, weights), 0
	for i := range blocks {
		b := &blocks[i]
		if length := b.End - start; length > min(trusted, 16) {
			mean := b.Mean()
			spread := max(x[start]-x[b.End-1], math.Abs(x[start+length/2]-mean))
			if length > trusted && math.Sqrt(float64(length))*math.Abs(mean) > 0x1p24*spread {
				return poolCentred(stack, x, weights, nil), loan
			}
			b.Origin = mean // a second pass undoes the error
			b.Sum, b.Weight = vec.Deviation(x, weights, start, b.End, mean)
		}
		start = b.End
	}
	return blocks, loan
}

// PoolPlain is Pool by plain sums alone, with the origin 0, in a stack that is longer than x.
func PoolPlain(stack []Block, x, weights []float64) []Block {
	stack[0].set(bottom, 0)
	if len(x) == 0 {
		return nil
	}
	if weights == nil && IsNoisy(x) {
		return poolRuns(stack, x)
	}
	top, weight := 0, vec.At(weights, 0)
	sum := weight * x[0]
	for i := 1; i < len(x); i++ {
		w := vec.At(weights, i)
		if x[i]*weight >= sum {
			top++
			stack[top].set(Run{0, sum, weight}, i)
			sum, weight = w*x[i], w
			continue
		}
		sum, weight = sum+w*x[i], weight+w
		for b := &stack[top]; b.Sum*weight > sum*b.Weight; b = &stack[top] {
			sum, weight = sum+b.Sum, weight+b.Weight
			top--
		}
	}
	stack[top+1].set(Run{0, sum, weight}, len(x))
	return stack[1 : top+2]
}

// poolCentred pools adjacent violators among xᵢ − thresholds[n−1−i], or among xᵢ if there
// are no thresholds. It keeps each origin near its mean, and never forms that difference,
// so neither an offset nor a large x costs the sums digits.
func poolCentred(stack []Block, x, weights, thresholds []float64) []Block {
	top := 0
	for i, v := range x {
		r := Run{Origin: v, Weight: vec.At(weights, i)}
		if thresholds != nil {
			r.Sum = -thresholds[len(x)-1-i]
		}
		for b := &stack[top]; r.SumFrom(b.Origin)*b.Weight < b.Sum*r.Weight; b = &stack[top] {
			if r, top = b.Join(r), top-1; i%16 == 0 || weights != nil {
				mean := r.Mean()
				r.Origin, r.Sum = mean, r.SumFrom(mean)
			}
		}
		top++
		stack[top].set(r, i+1)
	}
	return stack[1 : top+1]
}

// fitTrusted is the length up to which plain sums are right to a few roundings of the fit.
const fitTrusted = 128

// Fit sets z to the sequence of Pool. Rounding never breaks its order, and never
// moves an x that is in order. z may be x.
func Fit(z, x, weights []float64) {
	blocks, loan := Pool(x, weights, fitTrusted)
	defer loan.Return()
	start, level := 0, math.Inf(-1)
	for i := range blocks {
		// A block's mean lies between its last element and its first.
		mean, end := x[start], blocks[i].End
		if end-start > 1 {
			mean = min(max(blocks[i].Mean(), x[end-1]), mean)
		}
		if mean > level {
			level = mean
		}
		if end-start > 64 {
			vec.Fill(z[start:end], level)
			start = end
		}
		for ; start < end; start++ {
			z[start] = level
		}
	}
}
