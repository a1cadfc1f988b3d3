package vec

import (
	"math"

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

// Within reports whether every value is finite and in [lo, hi].
func Within[F float32 | float64](values []F, lo, hi float64) bool {
	lo, hi = -Floor[F](-lo), Floor[F](hi)
	return len(values) == 0 || lo <= hi && kernels.Overshoot(kernels.Parts(values), lo, hi) == 0
}
