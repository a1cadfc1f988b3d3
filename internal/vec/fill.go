package vec

import (
	"math"

	"github.com/proxkernel/prox/kernels"
)

// Fill sets every element of dst to v.
func Fill[E any](dst []E, v E) {
	const seed = 32 // past this, doubling by copies is quicker than a loop
	for i := range dst[:min(len(dst), seed)] {
		dst[i] = v
	}
	for i := seed; i < len(dst); i *= 2 {
		copy(dst[i:], dst[:i])
	}
}

// FillNaN sets every part of dst to NaN.
func FillNaN[T kernels.Scalar](dst []T) {
	parts := kernels.Parts(dst)
	Fill(parts.Float32s(), float32(math.NaN()))
	Fill(parts.Float64s(), math.NaN())
}
