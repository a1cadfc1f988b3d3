// Package stencil applies local linear maps to a block of elements at a time, so that a
// solver can keep a whole update in cache.
//
// A local map takes n elements to some planes of n elements, and element i of each plane
// depends only on the elements near i. An element's bits do not depend on how the
// vector is cut into blocks.
package stencil

import "github.com/proxkernel/prox/kernels"

// Reach says how local a map is. Element i of each plane of A·x reads x from i − Before
// to i + After, and element i of A*·y reads each plane from i − After to i + Before.
// Nothing outside [0, n) is read.
type Reach struct{ Planes, Before, After int }

// Pointwise is the reach of a diagonal map.
var Pointwise = Reach{Planes: 1}

// Stencil is a local map. Its methods do not allocate, and are safe for concurrent use.
// Their base may be dst itself, or the zero Window, which stands for 0.
type Stencil[T kernels.Scalar] interface {
	Reach() Reach
	// AddApply sets dst to base + a·A·x, on [lo, hi) of every plane.
	AddApply(dst, base, x Window[T], a float64, lo, hi int)
	// AddAdjoint sets dst to base + a·A*·y, on [lo, hi).
	AddAdjoint(dst, base, y Window[T], a float64, lo, hi int)
}

// Window holds part of a vector. Element i of plane p is Data[p·Stride + i − Start].
type Window[T kernels.Scalar] struct {
	Data          []T
	Start, Stride int
}

// at returns the elements from lo up to hi of the first plane.
func (w Window[T]) at(lo, hi int) []T { return w.Data[lo-w.Start : hi-w.Start] }

// parts is at as real numbers.
func (w Window[T]) parts(lo, hi int) kernels.Reals[T] { return kernels.Parts(w.at(lo, hi)) }

// from returns the window without its first p planes.
func (w Window[T]) from(p int) Window[T] {
	if w.Data != nil {
		w.Data = w.Data[p*w.Stride:]
	}
	return w
}

// orZeros returns base, or if that stands for 0, dst with [lo, hi) of its first plane cleared.
func orZeros[T kernels.Scalar](base, dst Window[T], lo, hi int) Window[T] {
	if base.Data != nil {
		return base
	}
	clear(dst.at(lo, hi))
	return dst
}

// block is how many elements Apply and Adjoint take at a time, so that all passes but the first are in cache.
const block = 1024

// Apply sets dst to A·x, for whole vectors.
func Apply[T kernels.Scalar](s Stencil[T], dst, x []T) {
	n := len(x)
	for lo := 0; lo < n; lo += block {
		s.AddApply(Window[T]{dst, 0, n}, Window[T]{}, Window[T]{x, 0, n}, 1, lo, min(lo+block, n))
	}
}

// Adjoint sets dst to A*·y, for whole vectors.
func Adjoint[T kernels.Scalar](s Stencil[T], dst, y []T) {
	n := len(dst)
	for lo := 0; lo < n; lo += block {
		s.AddAdjoint(Window[T]{dst, 0, n}, Window[T]{}, Window[T]{y, 0, n}, 1, lo, min(lo+block, n))
	}
}
