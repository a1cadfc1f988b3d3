package scaling

import (
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// IsSafe reports whether a sum of products is far enough inside the range of
// float64 that no overflow or underflow on the way can have mattered.
func IsSafe(sum float64) bool { return math.Abs(sum) >= 0x1p-900 && math.Abs(sum) <= math.MaxFloat64 }

// isAccurate reports whether a sum that a kernel weighted by m is right to rounding.
func isAccurate[T kernels.Scalar](sum float64, m *vec.Metric) bool {
	least, most := m.Bounds()
	if kernels.IsNarrow[T]() {
		// Products of float32 numbers never leave the range of float64.
		return least >= 0x1p-126 && math.Abs(sum) <= math.MaxFloat64
	}
	return IsSafe(sum) && math.Abs(sum) >= 0x1p-900*most
}

// Inner returns Re Σ conj(xᵢ)·mᵢ·yᵢ.
func Inner[T kernels.Scalar](x, y []T, m *vec.Metric) float64 { return wideInner(x, y, m).Float64() }

// Norm returns √(Σ mᵢ·|xᵢ|²).
func Norm[T kernels.Scalar](x []T, m *vec.Metric) float64 { return wideInner(x, x, m).Sqrt().Float64() }

// Length is the Euclidean Norm, and quicker for a short x.
func Length[T kernels.Scalar](x []T) float64 {
	if parts := kernels.Parts(x); parts.Len() <= vec.Short {
		square := sumSquares(parts.Float32s()) + sumSquares(parts.Float64s())
		if IsSafe(square) {
			return math.Sqrt(square)
		}
	}
	return Norm(x, nil)
}

func sumSquares[F float32 | float64](x []F) (sum float64) {
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	return sum
}

func wideInner[T kernels.Scalar](x, y []T, m *vec.Metric) Wide {
	sum := plainInner(x, y, m)
	if isAccurate[T](sum, m) {
		return Widen(sum)
	}
	xSize, ySize := vec.Largest(x), vec.Largest(y)
	if xSize == 0 || ySize == 0 || math.IsNaN(xSize+ySize) {
		return Widen(sum)
	}
	// Moving the largest parts to 1 is enough, unless the large terms lie elsewhere.
	xExponent, yExponent := math.Ilogb(xSize), math.Ilogb(ySize)
	if !kernels.IsNarrow[T]() && max(xSize, ySize) <= math.MaxFloat64 {
		if sum = innerOver(x, y, math.Ldexp(1, xExponent), math.Ldexp(1, yExponent), m); isAccurate[T](sum, m) {
			return Wide{sum, xExponent + yExponent}
		}
	}
	return termByTerm(x, y, m.Weights())
}

func plainInner[T kernels.Scalar](x, y []T, m *vec.Metric) float64 {
	if m.Weights() == nil {
		return kernels.Inner(x, y)
	}
	return kernels.InnerWeighted(x, y, vec.WeightsFor[T](m))
}

// innerOver is plainInner of x/a and y/b.
func innerOver[T kernels.Scalar](x, y []T, a, b float64, m *vec.Metric) (sum float64) {
	const block = 512
	memory, loan := scratch.Get[T](2 * block)
	defer loan.Return()
	for i := 0; i < len(x); i += block {
		j := min(i+block, len(x))
		u, v := memory[:j-i], memory[block:][:j-i]
		vec.Divide(u, x[i:j], a)
		vec.Divide(v, y[i:j], b)
		sum += plainInner(u, v, new(m.Slice(i, j)))
	}
	return sum
}

// termByTerm is the inner product in Wide arithmetic, which is slow but always right.
func termByTerm[T kernels.Scalar](x, y []T, weights []float64) (sum Wide) {
	xs, ys := kernels.Parts(x), kernels.Parts(y)
	for i := range xs.Len() {
		sum = sum.Add(Widen(xs.At(i)).Mul(Widen(ys.At(i))).Mul(Widen(vec.At(weights, i/vec.PartsPerElement[T]()))))
	}
	return sum
}

// InnerWeighted is Inner with weights that are in T's width, and need not be those of a space.
func InnerWeighted[T kernels.Scalar](x, y []T, w kernels.Reals[T]) float64 {
	sum := kernels.InnerWeighted(x, y, w)
	if kernels.IsNarrow[T]() || IsSafe(sum) && math.Abs(sum) > 0x1p-400 || vec.Largest(x) == 0 && sum == 0 {
		return sum
	}
	return Inner(x, y, new(vec.NewMetric[T](w.Float64s())))
}

// NormOf returns √inner(x, x), and rescales x if that square is out of range.
func NormOf[T kernels.Scalar](x []T, inner func(x, y []T) float64) float64 {
	// The function may well work in T's width.
	if square := inner(x, x); IsSafe(square) && (!kernels.IsNarrow[T]() || square >= 0x1p-80) {
		return math.Sqrt(square)
	}
	return Homogeneous(x, func(x []T) float64 { return math.Sqrt(inner(x, x)) }).Float64()
}

// Hypot is math.Hypot, but that NaN prevails over infinity.
func Hypot(a, b float64) float64 {
	if math.IsNaN(a) || math.IsNaN(b) {
		return math.NaN()
	}
	return math.Hypot(a, b)
}
