package vec

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/kernels"
)

// Transpose sets dst[j·dstStride + i] to x[i·stride + j], for i < rows and j < columns.
func Transpose[T kernels.Scalar](dst []T, dstStride int, x []T, stride, rows, columns int) {
	switch unsafe.Sizeof(T(0)) { // only bits move, so complex64 can go as float64
	case 4:
		if tile.Transpose(kernels.View[float32](dst), dstStride, kernels.View[float32](x), stride, rows, columns) {
			return
		}
	case 8:
		if tile.Transpose(kernels.View[float64](dst), dstStride, kernels.View[float64](x), stride, rows, columns) {
			return
		}
	}
	i := 0
	for ; i+4 <= rows; i += 4 {
		a, b, c, d := x[i*stride:][:columns], x[(i+1)*stride:][:columns], x[(i+2)*stride:][:columns], x[(i+3)*stride:][:columns]
		for j := range a {
			to := (*[4]T)(dst[j*dstStride+i:])
			to[0], to[1], to[2], to[3] = a[j], b[j], c[j], d[j]
		}
	}
	for ; i < rows; i++ {
		for j, v := range x[i*stride:][:columns] {
			dst[j*dstStride+i] = v
		}
	}
}
