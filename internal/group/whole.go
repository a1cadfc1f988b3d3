package group

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// The functions here take a whole point as one group, in any geometry and over
// the whole range of its type.

type float interface{ float32 | float64 }

// normFunc is the norm of a space, or nil for the Euclidean norm of any length.
type normFunc[T kernels.Scalar] func(x []T) float64

func normOf[T kernels.Scalar](in space.Space[T]) normFunc[T] {
	if in.IsDiagonal() && in.Weights() == nil {
		return nil
	}
	return in.Norm
}

func (m normFunc[T]) norm(x []T) float64 {
	if m == nil {
		return scaling.Length(x)
	}
	return m(x)
}

// lengthOf returns ‖x‖, which may be outside the range of float64.
func lengthOf[T kernels.Scalar](x []T, m normFunc[T]) scaling.Wide {
	norm := m.norm(x)
	if scaling.IsSafe(norm) || norm != norm {
		return scaling.Widen(norm)
	}
	return scaling.Homogeneous(x, m.norm)
}

// times returns c·length, which is 0 for c = 0 even if the length is infinite.
func times(c float64, length scaling.Wide) float64 {
	if !length.IsFinite() {
		return entry.Times(c, length.Float64())
	}
	return scaling.Widen(c).Mul(length).Float64()
}

func within(length scaling.Wide, radius, slack float64) bool {
	size, radius := scaling.Align(length, radius)
	return size/slack <= radius
}

// shrink sets dst to x·max(1 − t/‖x‖, 0).
func shrink[T kernels.Scalar](dst, x []T, t float64, m normFunc[T]) {
	if t == 0 {
		copy(dst, x)
		return
	}
	switch length, t := scaling.Align(lengthOf(x, m), t); {
	case length <= t:
		clear(dst)
	case math.IsInf(length, 0):
		copy(dst, x)
	default:
		scaling.Multiply(dst, x, scaling.Widen((length-t)/length))
	}
}

// clip leaves x as it is if ‖x‖ ≤ slack·radius, and otherwise scales it to a
// computed norm of at most radius.
func clip[T kernels.Scalar](dst, x []T, radius, slack float64, m normFunc[T]) {
	length := lengthOf(x, m)
	if within(length, radius, slack) {
		copy(dst, x)
		return
	}
	scaling.Multiply(dst, x, scaling.Widen(radius).Div(length))
	// The margin doubles, and at 1 leaves the origin.
	for margin := vec.Epsilon[T](); length.IsFinite() && !within(lengthOf(dst, m), radius, 1); margin *= 2 {
		scaling.Multiply(dst, dst, scaling.Widen(1-margin))
	}
}
