// Package vec builds on the kernels the vector arithmetic of the front end.
package vec

import (
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// Weights is the diagonal of a metric. Nil and the zero value stand for ones.
type Weights[T kernels.Scalar] struct {
	values []float64
	reals  kernels.Reals[T]
	// coarse says that reals has lost digits, as subnormal numbers do.
	coarse bool
	most   float64
}

// NewWeights returns the given positive weights, which it keeps.
func NewWeights[T kernels.Scalar](values []float64) Weights[T] {
	w := Weights[T]{values: values, reals: Narrow[T](values)}
	for _, v := range values {
		w.coarse = w.coarse || kernels.IsNarrow[T]() && v < 0x1p-126
		w.most = max(w.most, v)
	}
	return w
}

// Values returns the weights, or nil for ones.
func (w *Weights[T]) Values() []float64 {
	if w == nil {
		return nil
	}
	return w.values
}

// Slice returns the weights from i up to j.
func (w *Weights[T]) Slice(i, j int) Weights[T] {
	if w.Values() == nil {
		return Weights[T]{}
	}
	return Weights[T]{w.values[i:j], w.reals.Slice(i, j), w.coarse, w.most}
}

// Narrow returns values in T's width, and shares their memory if that is 64 bits.
func Narrow[T kernels.Scalar](values []float64) kernels.Reals[T] {
	if kernels.IsNarrow[T]() {
		return kernels.RealsOf[T](values)
	}
	return kernels.Reals[T](kernels.Parts(values))
}

// isSafe reports whether a sum of products is far enough inside the range of
// float64 that no overflow or underflow on the way can have mattered.
func isSafe(sum float64) bool {
	size := math.Abs(sum)
	return size >= 0x1p-900 && size <= math.MaxFloat64
}

// trusts reports whether a sum that a kernel weighted by w is right to rounding.
func (w *Weights[T]) trusts(sum float64) bool {
	return isSafe(sum) && (w == nil || !w.coarse && math.Abs(sum) >= 0x1p-900*w.most)
}

// Inner returns Re Σ conj(xᵢ)·wᵢ·yᵢ.
func Inner[T kernels.Scalar](x, y []T, w *Weights[T]) float64 {
	sum, exponent := scaledInner(x, y, w)
	if exponent == 0 {
		return sum
	}
	return math.Ldexp(sum, exponent)
}

// Norm returns √(Σ wᵢ·|xᵢ|²).
func Norm[T kernels.Scalar](x []T, w *Weights[T]) float64 {
	sum, exponent := scaledInner(x, x, w)
	if exponent == 0 {
		return math.Sqrt(sum)
	}
	return math.Ldexp(math.Sqrt(math.Ldexp(sum, exponent&1)), exponent>>1)
}

// scaledInner returns the inner product as sum·2^exponent.
func scaledInner[T kernels.Scalar](x, y []T, w *Weights[T]) (sum float64, exponent int) {
	sum = plainInner(x, y, w)
	// Products of float32 numbers never leave the range of float64.
	if w.trusts(sum) || kernels.IsNarrow[T]() && (w == nil || !w.coarse) {
		return sum, 0
	}
	xSize, ySize := Largest(x), Largest(y)
	if xSize == 0 || ySize == 0 || math.IsNaN(xSize+ySize) {
		return sum, 0
	}
	// Moving the largest parts to 1 is enough, unless the large terms lie elsewhere.
	xExponent, yExponent := math.Ilogb(xSize), math.Ilogb(ySize)
	if !kernels.IsNarrow[T]() && max(xSize, ySize) <= math.MaxFloat64 {
		if sum = innerOver(x, y, math.Ldexp(1, xExponent), math.Ldexp(1, yExponent), w); w.trusts(sum) {
			return sum, xExponent + yExponent
		}
	}
	return carefulInner(x, y, w.Values())
}

func plainInner[T kernels.Scalar](x, y []T, w *Weights[T]) float64 {
	if w.Values() == nil {
		return kernels.Inner(x, y)
	}
	return kernels.InnerWeighted(x, y, w.reals)
}

// innerOver is plainInner of x/a and y/b.
func innerOver[T kernels.Scalar](x, y []T, a, b float64, w *Weights[T]) (sum float64) {
	const block = 512
	memory, loan := scratch.Get[T](2 * block)
	defer loan.Return()
	for i := 0; i < len(x); i += block {
		j := min(i+block, len(x))
		u, v := memory[:j-i], memory[block:][:j-i]
		Divide(u, x[i:j], a)
		Divide(v, y[i:j], b)
		sum += plainInner(u, v, new(w.Slice(i, j)))
	}
	return sum
}

// SumSquares returns Σ wᵢ·|xᵢ|².
func SumSquares[T kernels.Scalar](x []T, w kernels.Reals[T]) float64 {
	if sum := kernels.InnerWeighted(x, x, w); isSafe(sum) || kernels.IsNarrow[T]() || Largest(x) == 0 {
		return sum
	}
	return math.Ldexp(carefulInner(x, x, w.Float64s()))
}

// carefulInner is scaledInner with each term's exponent held apart.
func carefulInner[T kernels.Scalar](x, y []T, w []float64) (sum float64, exponent int) {
	xs, ys := kernels.Parts(x), kernels.Parts(y)
	for i := range xs.Len() {
		if xs.At(i)*ys.At(i) == 0 && (xs.At(i) == 0 || ys.At(i) == 0) { // 0·Inf is not skipped
			continue
		}
		a, aExponent := math.Frexp(xs.At(i))
		b, bExponent := math.Frexp(ys.At(i))
		term, termExponent := a*b, aExponent+bExponent
		if w != nil {
			c, cExponent := math.Frexp(w[i/PartsPerElement[T]()])
			term, termExponent = term*c, termExponent+cExponent
		}
		if sum == 0 || termExponent > exponent {
			sum, exponent = math.Ldexp(sum, exponent-termExponent), termExponent
		}
		sum += math.Ldexp(term, termExponent-exponent)
	}
	return sum, exponent
}

// NormOf returns √inner(x, x), and rescales x if that square is out of range.
func NormOf[T kernels.Scalar](x []T, inner func(x, y []T) float64) float64 {
	square := inner(x, x)
	// The function may well work in T's width.
	if isSafe(square) && (!kernels.IsNarrow[T]() || square >= 0x1p-80) {
		return math.Sqrt(square)
	}
	_, exponent := math.Frexp(Largest(x))
	scaled, loan := scratch.Get[T](len(x))
	defer loan.Return()
	from, to := kernels.Parts(x), kernels.Parts(scaled)
	for i := range from.Len() {
		to.Set(i, math.Ldexp(from.At(i), -exponent))
	}
	return math.Ldexp(math.Sqrt(inner(scaled, scaled)), exponent)
}

// Hypot is math.Hypot, but that NaN prevails over infinity.
func Hypot(a, b float64) float64 {
	if math.IsNaN(a) || math.IsNaN(b) {
		return math.NaN()
	}
	return math.Hypot(a, b)
}
