package scaling

import (
	"math"

	"golang.org/x/exp/constraints"

	f32 "github.com/proxkernel/prox/internal/loops/float32"
	f64 "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Headroom is a factor that leaves any finite point room for its norm, and for its inner
// product with a vector from [Normalise].
const Headroom = 0x1p-64

// Multiply sets dst to factor·x, with +0 for −0, even if the factor is out of T's range.
func Multiply[T kernels.Scalar](dst, x []T, factor Wide) {
	to, from, plain := kernels.Parts(dst), kernels.Parts(x), factor.mantissa
	switch {
	case factor.exponent != 0 || plain != 0 && !vec.Fits[T](plain):
		multiplyInStages(to, from, factor)
	case from.Len() > vec.Short:
		dilate(to, from, plain)
	case kernels.IsNarrow[T]():
		vec.ScaleShort(to.Float32s(), from.Float32s(), float32(plain))
	default:
		vec.ScaleShort(to.Float64s(), from.Float64s(), plain)
	}
}

// dilate is loops.Dilate, whose package imports this one.
func dilate[T kernels.Scalar](to, from kernels.Reals[T], factor float64) {
	if kernels.IsNarrow[T]() {
		f32.Dilate(to.Float32s(), from.Float32s(), float32(factor))
	} else {
		f64.Dilate(to.Float64s(), from.Float64s(), factor)
	}
}

// multiplyInStages splits the factor into several that T holds. They all lie on one
// side of 1, so no stage leaves the range unless the result does. The one that is not
// a power of two comes where the numbers are largest, and so rounds least.
func multiplyInStages[T kernels.Scalar](to, from kernels.Reals[T], factor Wide) {
	stage := 1000
	if kernels.IsNarrow[T]() {
		stage = 120
	}
	fraction, exponent := factor.Frexp()
	for ; exponent > stage+1; exponent, from = exponent-stage, to {
		dilate(to, from, math.Ldexp(1, stage))
	}
	for ; exponent < -stage; exponent, from, fraction = exponent+stage, to, 1 {
		dilate(to, from, math.Ldexp(fraction, -stage))
	}
	dilate(to, from, math.Ldexp(fraction, exponent))
}

// Shift sets dst to x·2^exponent.
func Shift[T kernels.Scalar](dst, x []T, exponent int) { Multiply(dst, x, Wide{1, exponent}) }

// Normalise returns values/2^exponent in T, with the largest magnitude in [1, 2)
// unless all are 0.
func Normalise[T constraints.Float](values []float64) (scaled []T, exponent int) {
	_, exponent = math.Frexp(kernels.MaxModulus(values))
	exponent--
	scaled = make([]T, len(values))
	for i, v := range values {
		scaled[i] = T(math.Ldexp(v, -exponent))
	}
	return scaled, exponent
}

// Homogeneous returns f(x) for an f such as a norm, with f(c·x) = c·f(x) for c > 0, where
// the plain call may overflow or underflow. It calls f on a multiple of x of size near 1.
func Homogeneous[T kernels.Scalar](x []T, f func(x []T) float64) Wide {
	largest := Widen(vec.Largest(x))
	if largest.IsZero() || !largest.IsFinite() {
		return largest
	}
	scaled, loan := scratch.Get[T](len(x))
	defer loan.Return()
	_, exponent := largest.Frexp()
	Shift(scaled, x, -exponent)
	return Wide{f(scaled), exponent}
}
