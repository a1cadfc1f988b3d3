package stencil

import (
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// Scale returns the map factor·s.
func Scale[T kernels.Scalar](factor float64, s Stencil[T]) Stencil[T] { return &scaled[T]{s, factor} }

type scaled[T kernels.Scalar] struct {
	Stencil[T]
	factor float64
}

func (s *scaled[T]) AddApply(dst, base, x Window[T], a float64, lo, hi int) {
	s.Stencil.AddApply(dst, base, x, a*s.factor, lo, hi)
}

func (s *scaled[T]) AddAdjoint(dst, base, y Window[T], a float64, lo, hi int) {
	s.Stencil.AddAdjoint(dst, base, y, a*s.factor, lo, hi)
}

// Stack returns the map whose planes are those of the parts, in order. It keeps the slice.
func Stack[T kernels.Scalar](parts []Stencil[T]) Stencil[T] {
	s := &stack[T]{parts: parts}
	for _, part := range parts {
		r := part.Reach()
		s.reach = Reach{s.reach.Planes + r.Planes, max(s.reach.Before, r.Before), max(s.reach.After, r.After)}
	}
	return s
}

type stack[T kernels.Scalar] struct {
	parts []Stencil[T]
	reach Reach
}

func (s *stack[T]) Reach() Reach { return s.reach }

func (s *stack[T]) AddApply(dst, base, x Window[T], a float64, lo, hi int) {
	p := 0
	for _, part := range s.parts {
		part.AddApply(dst.from(p), base.from(p), x, a, lo, hi)
		p += part.Reach().Planes
	}
}

func (s *stack[T]) AddAdjoint(dst, base, y Window[T], a float64, lo, hi int) {
	p := 0
	for _, part := range s.parts {
		part.AddAdjoint(dst, base, y.from(p), a, lo, hi)
		p, base = p+part.Reach().Planes, dst
	}
}

// Chain returns the map outer·inner on n elements, or nil if that is not local. It is local
// if inner has one plane, or if outer is pointwise.
func Chain[T kernels.Scalar](outer, inner Stencil[T], n int) Stencil[T] {
	switch {
	case outer == nil || inner == nil:
		return nil
	case inner.Reach().Planes == 1:
		return &chain[T]{outer, inner, n}
	case outer.Reach() == Pointwise:
		return &weighted[T]{outer, inner, n}
	}
	return nil
}

// chain is a local map after one with a single plane.
type chain[T kernels.Scalar] struct {
	outer, inner Stencil[T]
	n            int
}

func (c *chain[T]) Reach() Reach {
	outer, inner := c.outer.Reach(), c.inner.Reach()
	return Reach{outer.Planes, outer.Before + inner.Before, outer.After + inner.After}
}

func (c *chain[T]) AddApply(dst, base, x Window[T], a float64, lo, hi int) {
	r := c.outer.Reach()
	from, to := max(lo-r.Before, 0), min(hi+r.After, c.n)
	between, loan := borrow[T](1, from, to)
	defer loan.Return()
	c.inner.AddApply(between, Window[T]{}, x, 1, from, to)
	c.outer.AddApply(dst, base, between, a, lo, hi)
}

func (c *chain[T]) AddAdjoint(dst, base, y Window[T], a float64, lo, hi int) {
	r := c.inner.Reach()
	from, to := max(lo-r.After, 0), min(hi+r.Before, c.n)
	between, loan := borrow[T](1, from, to)
	defer loan.Return()
	c.outer.AddAdjoint(between, Window[T]{}, y, 1, from, to)
	c.inner.AddAdjoint(dst, base, between, a, lo, hi)
}

// weighted is a pointwise map after one with several planes, which it sees as one long plane.
type weighted[T kernels.Scalar] struct {
	outer, inner Stencil[T]
	n            int
}

func (w *weighted[T]) Reach() Reach { return w.inner.Reach() }

// flat returns plane p of v, numbered as the outer map numbers it.
func (w *weighted[T]) flat(v Window[T], p int) Window[T] {
	return Window[T]{Data: v.from(p).Data, Start: v.Start + p*w.n}
}

func (w *weighted[T]) AddApply(dst, base, x Window[T], a float64, lo, hi int) {
	planes := w.Reach().Planes
	between, loan := borrow[T](planes, lo, hi)
	defer loan.Return()
	w.inner.AddApply(between, Window[T]{}, x, 1, lo, hi)
	for p := range planes {
		w.outer.AddApply(w.flat(dst, p), w.flat(base, p), w.flat(between, p), a, p*w.n+lo, p*w.n+hi)
	}
}

func (w *weighted[T]) AddAdjoint(dst, base, y Window[T], a float64, lo, hi int) {
	r := w.Reach()
	from, to := max(lo-r.After, 0), min(hi+r.Before, w.n)
	between, loan := borrow[T](r.Planes, from, to)
	defer loan.Return()
	for p := range r.Planes {
		w.outer.AddAdjoint(w.flat(between, p), Window[T]{}, w.flat(y, p), 1, p*w.n+from, p*w.n+to)
	}
	w.inner.AddAdjoint(dst, base, between, a, lo, hi)
}

// borrow lends a window on [lo, hi) of so many planes.
func borrow[T kernels.Scalar](planes, lo, hi int) (Window[T], *scratch.Loan) {
	data, loan := scratch.Get[T](planes * (hi - lo))
	return Window[T]{data, lo, hi - lo}, loan
}
