package vec

import (
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// Fits reports whether a scalar keeps its digits in T's width.
func Fits[T kernels.Scalar](v float64) bool {
	size := math.Abs(v)
	return size >= 0x1p-126 && size <= math.MaxFloat32 || !kernels.IsNarrow[T]()
}

// AddScaled sets dst to y + a·x, even if a is out of T's range.
func AddScaled[T kernels.Scalar](dst, y, x []T, a float64) {
	if Fits[T](a) {
		kernels.AddScaled(kernels.Parts(dst), kernels.Parts(y), kernels.Parts(x), a)
	} else {
		AddScaledEach(dst, y, x, []float64{a}, len(x), 1)
	}
}

// AddScaledEach is AddScaled with a = scale·values[i/repeat] for element i.
func AddScaledEach[T kernels.Scalar](dst, y, x []T, values []float64, repeat int, scale float64) {
	zs, ys, xs := kernels.Parts(dst), kernels.Parts(y), kernels.Parts(x)
	run, n := repeat*PartsPerElement[T](), zs.Len()
	for k, i := 0, 0; i < n; k++ {
		for a, end := scale*values[k], min(i+run, n); i < end; i++ {
			zs.Set(i, ys.At(i)+float64(a*xs.At(i)))
		}
	}
}

// Divide sets dst to x/d, even if d is out of T's range.
func Divide[T kernels.Scalar](dst, x []T, d float64) {
	if Fits[T](d) {
		kernels.Divide(kernels.Parts(dst), kernels.Parts(x), d)
	} else {
		DivideEach(dst, x, []float64{d}, len(x))
	}
}

// DivideEach is Divide with d = values[i/repeat] for element i.
func DivideEach[T kernels.Scalar](dst, x []T, values []float64, repeat int) {
	zs, xs := kernels.Parts(dst), kernels.Parts(x)
	run, n := repeat*PartsPerElement[T](), zs.Len()
	for k, i := 0, 0; i < n; k++ {
		for end := min(i+run, n); i < end; i++ {
			zs.Set(i, xs.At(i)/values[k])
		}
	}
}

// Largest returns the largest magnitude among the parts of x, or NaN if any is.
func Largest[T kernels.Scalar](x []T) float64 {
	if kernels.IsNarrow[T]() {
		return kernels.MaxModulus(kernels.View[float32](x))
	}
	return kernels.MaxModulus(kernels.View[float64](x))
}

// Within reports whether every value is in [lo, hi].
func Within(values []float64, lo, hi float64) bool {
	return kernels.CountOutside(kernels.Parts(values), lo, hi) == 0
}

// Move accumulates the sizes of a difference d = z − x.
type Move struct {
	// Slope is ⟨grad, d⟩.
	Slope float64
	// Elements of ordinary size add to the squares, and the others to the sizes.
	square, largestSquare float64
	norm, largest         float64
}

// Norm returns ‖d‖.
func (m *Move) Norm() float64 {
	if m.norm == 0 {
		return math.Sqrt(m.square)
	}
	return Hypot(m.norm, math.Sqrt(m.square))
}

// Largest returns max |dᵢ|.
func (m *Move) Largest() float64 { return max(m.largest, math.Sqrt(m.largestSquare)) }

// Add adds elements whose sizes are known.
func (m *Move) Add(norm, largest, slope float64) {
	m.norm, m.largest, m.Slope = Hypot(m.norm, norm), max(m.largest, largest), m.Slope+slope
}

// Measure adds to m the move from x to z.
func Measure[T kernels.Scalar](m *Move, z, x, grad []T, w *Weights[T]) {
	var square, slope, largestSquare float64
	if w.Values() == nil {
		square, slope, largestSquare = kernels.Move(z, x, grad)
	} else {
		square, slope, largestSquare = kernels.MoveWeighted(z, x, grad, w.reals)
	}
	if largestSquare == 0 || w.trusts(square) && square <= 0x1p900 && isSafe(largestSquare) && math.Abs(slope) <= math.MaxFloat64 {
		m.square, m.largestSquare, m.Slope = m.square+square, max(m.largestSquare, largestSquare), m.Slope+slope
		return
	}
	d, loan := scratch.Get[T](len(x))
	defer loan.Return()
	AddScaled(d, z, x, -1)
	m.Add(Norm(d, w), kernels.MaxModulus(d), Inner(grad, d, w))
}
