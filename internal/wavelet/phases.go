package wavelet

import (
	"unsafe"

	c128 "github.com/proxkernel/prox/internal/loops/complex128"
	c64 "github.com/proxkernel/prox/internal/loops/complex64"
	"github.com/proxkernel/prox/kernels"
)

// deinterleave copies the elements of x to even and odd in turn. Only bits move, so a pair
// of them can go as one complex number.
func deinterleave[T kernels.Scalar](even, odd, x []T) {
	switch unsafe.Sizeof(T(0)) {
	case 4:
		c64.Deinterleave(kernels.View[float32](even), kernels.View[float32](odd), pairs[complex64](x))
	case 8:
		c128.Deinterleave(kernels.View[float64](even), kernels.View[float64](odd), pairs[complex128](x))
	default:
		for i := range even {
			even[i], odd[i] = x[2*i], x[2*i+1]
		}
	}
}

// interleave is the inverse of deinterleave.
func interleave[T kernels.Scalar](dst, even, odd []T) {
	switch unsafe.Sizeof(T(0)) {
	case 4:
		c64.Interleave(pairs[complex64](dst), kernels.View[float32](even), kernels.View[float32](odd))
	case 8:
		c128.Interleave(pairs[complex128](dst), kernels.View[float64](even), kernels.View[float64](odd))
	default:
		for i := range even {
			dst[2*i], dst[2*i+1] = even[i], odd[i]
		}
	}
}

// pairs returns the memory of x as elements of twice the size.
func pairs[Pair, T kernels.Scalar](x []T) []Pair {
	return unsafe.Slice((*Pair)(unsafe.Pointer(unsafe.SliceData(x))), len(x)/2)
}
