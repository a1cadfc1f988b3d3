package scaling

import (
	"math"
	"math/bits"

	"github.com/proxkernel/prox/internal/vec"
)

// Range is the sizes of point at which a sort or a scan can neither overflow nor lose
// its result to underflow. It is as wide as it can be, since scaling a point down
// costs its smallest elements their digits.
type Range struct {
	// Weights is the metric's weights times 2^WeightShift, or nil for ones.
	Weights     []float64
	WeightShift int
	// Ratio is the largest weight over the smallest.
	Ratio float64

	// A point is safe if its largest magnitude is from least = 2^bottom to most = 2^top.
	least, most float64
	bottom, top int
	// A strength of infinite outweighs any sum of weights times elements. One below
	// negligible may be subnormal once it is shared among the elements.
	infinite, negligible float64
}

// MaxRatio is the largest ratio of two weights for which there is a Range.
const MaxRatio = 1e180

// NewRange returns the range for n elements in a metric.
// It leaves room for an element times three factors that are each a sum of n weights
// or of their inverses. It reports false if two weights are more than MaxRatio apart.
func NewRange(n int, metric *vec.Metric) (*Range, bool) {
	r, weightBits := &Range{Ratio: 1}, 0
	if weights := metric.Weights(); len(weights) > 0 {
		least, most := metric.Bounds()
		if r.Weights, r.Ratio = weights, most/least; r.Ratio > MaxRatio {
			return r, false
		}
		low, high := math.Ilogb(least), math.Ilogb(most)+1
		if weightBits = max(-low, high); weightBits > 64 {
			r.Weights, r.WeightShift, weightBits = make([]float64, len(weights)), -(low+high)/2, (high-low+1)/2
			Shift(r.Weights, weights, r.WeightShift)
		}
	}
	sumBits := bits.Len(uint(n)) + weightBits
	r.setBounds(-300+3*weightBits, 1016-3*sumBits, sumBits)
	return r, true
}

// RangeOfSquares returns the range for elements that are multiplied by each other,
// as in a matrix decomposition.
func RangeOfSquares() *Range {
	r := &Range{Ratio: 1}
	r.setBounds(-300, 300, 32)
	return r
}

func (r *Range) setBounds(bottom, top, sumBits int) {
	r.least, r.most, r.bottom, r.top = powerOfTwo(bottom), powerOfTwo(top), bottom, top
	r.infinite, r.negligible = powerOfTwo(top+sumBits+2), powerOfTwo(-1022+sumBits)
}

// powerOfTwo returns 2^exponent, which must be a normal number.
func powerOfTwo(exponent int) float64 { return math.Float64frombits(uint64(1023+exponent) << 52) }

// shift returns 0 for a size within the range. Otherwise it returns the exponent that
// brings the size down to the top, or up to 1 and at least to the bottom.
func (r *Range) shift(size Wide) int {
	if v := size.Float64(); v >= r.least && v <= r.most || size.IsZero() {
		return 0
	}
	_, exponent := size.Frexp()
	return min(max(exponent, 0, r.bottom+1), r.top) - exponent
}
