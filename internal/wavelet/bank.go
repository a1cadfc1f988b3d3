package wavelet

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/loops"
	c128 "github.com/proxkernel/prox/internal/loops/complex128"
	c64 "github.com/proxkernel/prox/internal/loops/complex64"
	"github.com/proxkernel/prox/kernels"
)

// bank is two filters of one even length.
type bank struct{ p, q []float64 }

// filter sets u to Σ p[m]·input(m) and v to Σ q[m]·input(m), four taps at a time.
func filter[T kernels.Scalar](b *bank, u, v []T, input func(m int) []T) {
	clear(u)
	clear(v)
	first, second := kernels.Parts(u), kernels.Parts(v)
	for m := 0; m < len(b.p); m += 4 {
		var p, q [4]float64
		x0, x1 := kernels.Parts(input(m)), kernels.Parts(input(m+1))
		x2, x3 := x0, x1 // with taps of 0, where only two are left
		if m+2 < len(b.p) {
			x2, x3 = kernels.Parts(input(m+2)), kernels.Parts(input(m+3))
			p, q = [4]float64(b.p[m:]), [4]float64(b.q[m:])
		} else {
			p[0], p[1], q[0], q[1] = b.p[m], b.p[m+1], b.q[m], b.q[m+1]
		}
		loops.AddFilters(first, second, first, second, x0, x1, x2, x3, p[0], q[0], p[1], q[1], p[2], q[2], p[3], q[3])
	}
}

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
