package scaling

import (
	"math"

	"github.com/proxkernel/prox/kernels"
)

// An elementwise kernel multiplies a strength by a few parameters in its own width. In 32
// bits that is safe for sizes within these and their inverses. Otherwise the call is
// computed in 64.
const (
	NarrowStrength  = 0x1p60
	NarrowParameter = 0x1p30
)

// Normal returns the smallest number of T's width that has all its digits, and the largest.
func Normal[T kernels.Scalar]() (least, most float64) {
	if kernels.IsNarrow[T]() {
		return 0x1p-126, math.MaxFloat32
	}
	return 0x1p-1022, math.MaxFloat64
}

// Divisors returns the steps by which any ordinary point of T can be divided.
func Divisors[T kernels.Scalar]() (least, most float64) {
	if kernels.IsNarrow[T]() {
		return 0x1p-40, 0x1p40
	}
	return 0x1p-500, 0x1p500
}

// CanDivide reports whether dividing a finite size by step neither overflows T nor loses
// digits that a later product with the step would show.
func CanDivide[T kernels.Scalar](size, step float64) bool {
	least, most := Normal[T]()
	overflows := size <= most && size/step > most
	// An underflow costs as many subnormal spacings as the step is large.
	underflows := size > 0 && size/step < least && step > 0x1p10
	return !overflows && !underflows
}
