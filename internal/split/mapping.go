package split

import (
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
)

// mapping is a stencil.Stencil without its reach.
type mapping[T kernels.Scalar] interface {
	AddApply(dst, base, x stencil.Window[T], a float64, lo, hi int)
	AddAdjoint(dst, base, y stencil.Window[T], a float64, lo, hi int)
}

// wholeMap is the mapping of a map that is not local. Its only block is the whole vector.
type wholeMap[T kernels.Scalar] struct {
	a     *linear.Map[T]
	spare []T
}

func (w wholeMap[T]) AddApply(dst, base, x stencil.Window[T], a float64, _, m int) {
	w.a.Apply(w.spare[:m], x.Data)
	addScaled(dst.Data[:m], base.Data, w.spare[:m], a)
}

func (w wholeMap[T]) AddAdjoint(dst, base, y stencil.Window[T], a float64, _, n int) {
	w.a.Adjoint(w.spare[:n], y.Data)
	addScaled(dst.Data[:n], base.Data, w.spare[:n], a)
}

// narrowMap is the mapping of a stencil on 32 bits, whose steps float32 may not hold.
type narrowMap[T kernels.Scalar] struct{ stencil.Stencil[T] }

func (m narrowMap[T]) AddApply(dst, base, x stencil.Window[T], a float64, lo, hi int) {
	if vec.Fits[T](a) {
		m.Stencil.AddApply(dst, base, x, a, lo, hi)
	} else {
		addInStages(m.Stencil.AddApply, m.Reach().Planes, dst, base, x, a, lo, hi)
	}
}

func (m narrowMap[T]) AddAdjoint(dst, base, y stencil.Window[T], a float64, lo, hi int) {
	if vec.Fits[T](a) {
		m.Stencil.AddAdjoint(dst, base, y, a, lo, hi)
	} else {
		addInStages(m.Stencil.AddAdjoint, 1, dst, base, y, a, lo, hi)
	}
}

// addInStages takes the product first, and then scales it.
func addInStages[T kernels.Scalar](add func(dst, base, x stencil.Window[T], a float64, lo, hi int), planes int,
	dst, base, x stencil.Window[T], a float64, lo, hi int,
) {
	memory, loan := scratch.Get[T](planes * (hi - lo))
	defer loan.Return()
	product := stencil.Window[T]{Data: memory, Start: lo, Stride: hi - lo}
	add(product, stencil.Window[T]{}, x, 1, lo, hi)
	for r := range planes {
		vec.AddScaled(row(dst, r, lo, hi), row(base, r, lo, hi), row(product, r, lo, hi), a)
	}
}

// addScaled sets dst to base + a·x, where a nil base is 0.
func addScaled[T kernels.Scalar](dst, base, x []T, a float64) {
	if base == nil {
		scaling.Multiply(dst, x, scaling.Widen(a))
	} else {
		vec.AddScaled(dst, base[:len(dst)], x, a)
	}
}
