package vec

import (
	"math"

	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/support"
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
	x = x[:len(dst)]
	for done := 1; done > 0; dst, x = dst[done:], x[done:] {
		done = tile.Convert(dst[:min(len(dst), support.Chunk)], x)
	}
	for len(dst) >= 4 && len(x) >= 4 {
		dst[0], dst[1], dst[2], dst[3] = To(x[0]), To(x[1]), To(x[2]), To(x[3])
		dst, x = dst[4:], x[4:]
	}
	for i := range dst {
		dst[i] = To(x[i])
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
	i, k := 0, 0
	// Stores go four at a time, and the next value overwrites any surplus.
	switch {
	case repeat == 1 && scale == 1 && kernels.IsNarrow[F]():
		convert(dst, values)
		return
	case repeat == 1 && scale == 1:
		copy(dst, kernels.View[F](values[:len(dst)]))
		return
	case repeat == 1:
		for ; i+4 <= len(dst); i, k = i+4, k+4 {
			to, from := (*[4]F)(dst[i:i+4]), (*[4]float64)(values[i:i+4])
			to[0], to[1], to[2], to[3] = F(scale*from[0]), F(scale*from[1]), F(scale*from[2]), F(scale*from[3])
		}
	case repeat <= 4:
		for ; i+4 <= len(dst); i, k = i+repeat, k+1 {
			to, v := (*[4]F)(dst[i:i+4]), F(scale*values[k])
			to[0], to[1], to[2], to[3] = v, v, v, v
		}
	default:
		for ; i+repeat+3 <= len(dst); i, k = i+repeat, k+1 {
			for j, v := i, F(scale*values[k]); j < i+repeat; j += 4 {
				to := (*[4]F)(dst[j : j+4])
				to[0], to[1], to[2], to[3] = v, v, v, v
			}
		}
	}
	for ; i < len(dst); k++ {
		for v, end := F(scale*values[k]), min(i+repeat, len(dst)); i < end; i++ {
			dst[i] = v
		}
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
