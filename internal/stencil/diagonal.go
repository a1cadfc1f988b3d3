package stencil

import (
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Identity is the map that changes nothing.
type Identity[T kernels.Scalar] struct{}

// Reach implements [Stencil].
func (Identity[T]) Reach() Reach { return Pointwise }

// AddApply implements [Stencil].
func (Identity[T]) AddApply(dst, base, x Window[T], a float64, lo, hi int) {
	base = orZeros(base, dst, lo, hi)
	kernels.AddScaled(kernels.Parts(dst.at(lo, hi)), kernels.Parts(base.at(lo, hi)), kernels.Parts(x.at(lo, hi)), a)
}

// AddAdjoint implements [Stencil].
func (s Identity[T]) AddAdjoint(dst, base, y Window[T], a float64, lo, hi int) {
	s.AddApply(dst, base, y, a, lo, hi)
}

// Diagonal returns the map that multiplies element i by d[i]. It keeps d.
func Diagonal[T kernels.Scalar](d []T) Stencil[T] { return &diagonal[T]{d, vec.Conjugated(d)} }

type diagonal[T kernels.Scalar] struct{ entries, conjugates []T }

func (*diagonal[T]) Reach() Reach { return Pointwise }

func (d *diagonal[T]) AddApply(dst, base, x Window[T], a float64, lo, hi int) {
	loops.AddDiagonal(dst.at(lo, hi), orZeros(base, dst, lo, hi).at(lo, hi), d.entries[lo:hi], x.at(lo, hi), a)
}

func (d *diagonal[T]) AddAdjoint(dst, base, y Window[T], a float64, lo, hi int) {
	loops.AddDiagonal(dst.at(lo, hi), orZeros(base, dst, lo, hi).at(lo, hi), d.conjugates[lo:hi], y.at(lo, hi), a)
}
