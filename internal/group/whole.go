package group

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// The functions here take a whole point as one group, in any geometry and over
// the whole range of its type.

// length is the number size·2^exponent, which may be outside the range of float64.
type length struct {
	size     float64
	exponent int
}

// shortRun is the most real numbers for which a loop beats a kernel call.
const shortRun = 12

// Length returns the Euclidean norm of x.
func Length[T kernels.Scalar](x []T) float64 {
	if parts := kernels.Parts(x); parts.Len() <= shortRun {
		square := sumSquares(parts.Float32s()) + sumSquares(parts.Float64s())
		if square >= 0x1p-900 && square <= math.MaxFloat64 {
			return math.Sqrt(square)
		}
	}
	return vec.Norm(x, nil)
}

func sumSquares[F float](x []F) (sum float64) {
	for _, v := range x {
		sum += float64(v) * float64(v)
	}
	return sum
}

// multiply adds 0 to its products as the kernels do, which makes −0 into +0.
func multiply[F float](dst, x []F, gain F) {
	dst = dst[:len(x)]
	for i, v := range x {
		dst[i] = gain*v + 0
	}
}

// metric is the norm of a space, or nil for the Euclidean norm of any length.
type metric[T kernels.Scalar] func(x []T) float64

func metricOf[T kernels.Scalar](in space.Space[T]) metric[T] {
	if in.IsDiagonal() && in.Weights() == nil {
		return nil
	}
	return in.Norm
}

func (m metric[T]) norm(x []T) float64 {
	if m == nil {
		return Length(x)
	}
	return m(x)
}

func lengthOf[T kernels.Scalar](x []T, m metric[T]) length {
	norm := m.norm(x)
	if norm >= 0x1p-900 && norm <= math.MaxFloat64 || norm != norm {
		return length{size: norm}
	}
	largest := vec.Largest(x)
	if largest == 0 || math.IsInf(largest, 0) {
		return length{size: largest}
	}
	scaled, loan := scratch.Get[T](len(x))
	defer loan.Return()
	_, exponent := math.Frexp(largest)
	Dilate(scaled, x, 1, -exponent)
	return length{m.norm(scaled), exponent}
}

// rescale returns v in the units of l.size.
func (l length) rescale(v float64) float64 {
	if l.exponent == 0 {
		return v
	}
	return math.Ldexp(v, -l.exponent)
}

// times returns c·l.
func (l length) times(c float64) float64 {
	if l.exponent == 0 {
		return entry.Times(c, l.size)
	}
	c, exponent := math.Frexp(c)
	return math.Ldexp(c*l.size, exponent+l.exponent)
}

func (l length) within(radius, slack float64) bool { return l.size/slack <= l.rescale(radius) }

// Dilate sets dst to gain·2^exponent·x, even if that factor is out of T's range.
func Dilate[T kernels.Scalar](dst, x []T, gain float64, exponent int) {
	to, from := kernels.Parts(dst), kernels.Parts(x)
	switch {
	case exponent != 0 || gain != 0 && !vec.Fits[T](gain):
		dilateInStages(to, from, gain, exponent)
	case from.Len() > shortRun:
		loops.Dilate(to, from, gain)
	case kernels.IsNarrow[T]():
		multiply(to.Float32s(), from.Float32s(), float32(gain))
	default:
		multiply(to.Float64s(), from.Float64s(), gain)
	}
}

// dilateInStages multiplies by factors that fit. They all lie on one side of 1, so
// no stage leaves the range unless the result does, and the one that is no power
// of two comes where the numbers are largest.
func dilateInStages[T kernels.Scalar](to, from kernels.Reals[T], gain float64, exponent int) {
	stage := 1000
	if kernels.IsNarrow[T]() {
		stage = 120
	}
	gain, own := math.Frexp(gain)
	for exponent += own; exponent > stage+1; exponent, from = exponent-stage, to {
		loops.Dilate(to, from, math.Ldexp(1, stage))
	}
	for ; exponent < -stage; exponent, from, gain = exponent+stage, to, 1 {
		loops.Dilate(to, from, math.Ldexp(gain, -stage))
	}
	loops.Dilate(to, from, math.Ldexp(gain, exponent))
}

// Resize sets dst to x·to/from, even if that quotient is out of range.
func Resize[T kernels.Scalar](dst, x []T, to, from float64) { resize(dst, x, to, length{size: from}) }

func resize[T kernels.Scalar](dst, x []T, to float64, from length) {
	if gain := to / from.size; from.exponent == 0 && (gain >= 0x1p-1022 || to == 0) {
		Dilate(dst, x, gain, 0)
		return
	}
	a, aExponent := math.Frexp(to)
	b, bExponent := math.Frexp(from.size)
	Dilate(dst, x, a/b, aExponent-bExponent-from.exponent)
}

// shrink sets dst to x·max(1 − t/‖x‖, 0).
func shrink[T kernels.Scalar](dst, x []T, t float64, m metric[T]) {
	if t == 0 {
		copy(dst, x)
		return
	}
	l := lengthOf(x, m)
	switch t = l.rescale(t); {
	case l.size <= t:
		clear(dst)
	case math.IsInf(l.size, 0):
		copy(dst, x)
	default:
		Dilate(dst, x, (l.size-t)/l.size, 0)
	}
}

// clip leaves x as it is if ‖x‖ ≤ slack·radius, and otherwise scales it to a
// computed norm of at most radius.
func clip[T kernels.Scalar](dst, x []T, radius, slack float64, m metric[T]) {
	l := lengthOf(x, m)
	if l.within(radius, slack) {
		copy(dst, x)
		return
	}
	resize(dst, x, radius, l)
	// The margin doubles, and at 1 leaves the origin.
	for margin := vec.Epsilon[T](); margin <= 1; margin *= 2 {
		if l = lengthOf(dst, m); !(l.size > l.rescale(radius)) {
			return
		}
		Dilate(dst, dst, 1-margin, 0)
	}
}
