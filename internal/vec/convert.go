package vec

import (
	"math"

	"github.com/proxkernel/prox/kernels"
)

// PartsPerElement returns 2 for a complex T and 1 for a real one.
func PartsPerElement[T kernels.Scalar]() int {
	if kernels.IsComplex[T]() {
		return 2
	}
	return 1
}

// Epsilon returns the spacing of T's real type at 1.
func Epsilon[T kernels.Scalar]() float64 {
	if kernels.IsNarrow[T]() {
		return 0x1p-23
	}
	return 0x1p-52
}

// Floor returns the largest number of T's real type that is at most v.
func Floor[T kernels.Scalar](v float64) float64 {
	if !kernels.IsNarrow[T]() {
		return v
	}
	narrowed := float32(v)
	if float64(narrowed) > v {
		narrowed = math.Nextafter32(narrowed, float32(math.Inf(-1)))
	}
	return float64(narrowed)
}

// Convert copies x to dst, whose elements have the other width.
func Convert[To, From kernels.Scalar](dst []To, x []From) {
	if kernels.IsNarrow[To]() {
		convert(kernels.View[float32](dst), kernels.View[float64](x))
	} else {
		convert(kernels.View[float64](dst), kernels.View[float32](x))
	}
}

func convert[To, From float32 | float64](dst []To, x []From) {
	for i, v := range x[:len(dst)] {
		dst[i] = To(v)
	}
}

// Spread sets dst[i] to scale·values[i/repeat].
func Spread[T kernels.Scalar](dst kernels.Reals[T], values []float64, repeat int, scale float64) {
	if kernels.IsNarrow[T]() {
		spread(dst.Float32s(), values, repeat, scale)
	} else {
		spread(dst.Float64s(), values, repeat, scale)
	}
}

func spread[F float32 | float64](dst []F, values []float64, repeat int, scale float64) {
	if repeat == 1 {
		for i, v := range values[:len(dst)] {
			dst[i] = F(scale * v)
		}
		return
	}
	i := 0
	if repeat <= 4 {
		// Four stores beat a loop; the next value overwrites the surplus.
		for ; len(dst) >= 4; i++ {
			v := F(scale * values[i])
			dst[0], dst[1], dst[2], dst[3] = v, v, v, v
			dst = dst[repeat:]
		}
	}
	for ; len(dst) > 0; i++ {
		v, run := F(scale*values[i]), dst[:min(repeat, len(dst))]
		for k := range run {
			run[k] = v
		}
		dst = dst[len(run):]
	}
}

// Tile returns a new slice of n entries, which repeats values.
func Tile[E any](values []E, n int) []E {
	tiled := make([]E, n)
	for i := copy(tiled, values); i > 0 && i < n; {
		i += copy(tiled[i:], tiled[:i])
	}
	return tiled
}

// IsRounding reports whether each miss[i] is no more than rounding errors in x[i]
// and y[i] account for.
func IsRounding[T kernels.Scalar](miss, x, y []T) bool {
	for i := range miss {
		if miss[i] != 0 && Norm(miss[i:i+1], nil) > 4*Epsilon[T]()*(Norm(x[i:i+1], nil)+Norm(y[i:i+1], nil)) {
			return false
		}
	}
	return true
}
