package entry

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Stream is a parameter with one value for each element, or one for all. In
// that case it holds only a block of them, whatever the length of a point.
type Stream[T kernels.Scalar] struct {
	values  kernels.Reals[T]
	uniform bool
}

// NewStream returns the stream of the given values.
func NewStream[T kernels.Scalar](l *registry.Layout[T], values []float64) Stream[T] {
	if len(values) == 1 {
		return Stream[T]{vec.Narrow[T](slices.Repeat([]float64{l.Scalar(values[0])}, rule.Block)), true}
	}
	return Stream[T]{values: l.Stream(values)}
}

// StreamOf returns the stream of f of each value.
func StreamOf[T kernels.Scalar](l *registry.Layout[T], values []float64, f func(v float64) float64) Stream[T] {
	return NewStream(l, Map(values, f))
}

// Map returns f of each value.
func Map(values []float64, f func(v float64) float64) []float64 {
	mapped := make([]float64, len(values))
	for i, v := range values {
		mapped[i] = f(v)
	}
	return mapped
}

// For returns the values for the elements x, which start at the index at and are
// no more than a block.
func (s Stream[T]) For(x []T, at int) kernels.Reals[T] {
	if s.uniform {
		at = 0
	}
	return s.values.Slice(at, at+len(x))
}

var (
	wideOnes   = slices.Repeat([]float64{1}, rule.Block)
	narrowOnes = slices.Repeat([]float32{1}, rule.Block)
)

func ones[T kernels.Scalar](n int) kernels.Reals[T] {
	if kernels.IsNarrow[T]() {
		return kernels.Reals[T](kernels.Parts(narrowOnes[:n]))
	}
	return kernels.Reals[T](kernels.Parts(wideOnes[:n]))
}

// Blockwise returns a Prox that gives prox no more than a block at a time.
func Blockwise[T kernels.Scalar](prox func(dst, x []T, at int, t float64)) func(dst, x []T, at int, t float64) {
	return func(dst, x []T, at int, t float64) {
		for i := 0; i < len(x); i += rule.Block {
			j := min(i+rule.Block, len(x))
			prox(dst[i:j], x[i:j], at+i, t)
		}
	}
}

// Dual describes a conjugate by kernels that take weights, and a block at most.
func Dual[T kernels.Scalar](
	prox func(dst, p []T, at int, w kernels.Reals[T], t float64), value func(p []T, at int, w kernels.Reals[T]) float64,
) registry.Elementwise[T] {
	return registry.Elementwise[T]{
		Cost:          0.3,
		Prox:          Blockwise(func(dst, p []T, at int, t float64) { prox(dst, p, at, ones[T](len(p)), t) }),
		ProxWeighted:  prox,
		Value:         func(p []T, at int) float64 { return value(p, at, ones[T](len(p))) },
		ValueWeighted: value,
	}
}

// Grid is the numbers that a result can take once it is stored. Those are the
// ones of 32 bits even where such data is computed in 64, and a bound of a
// domain must be among them if the result is to stay inside.
type Grid struct{ narrow bool }

// GridOf returns the grid of the data for which l is laid out.
func GridOf[T kernels.Scalar](l *registry.Layout[T]) Grid { return Grid{l.Narrow} }

// Floor returns the largest number of the grid that is at most v.
func (g Grid) Floor(v float64) float64 {
	if g.narrow {
		return vec.Floor[float32](v)
	}
	return v
}

// Below returns the largest number of the grid that is less than Floor(v).
func (g Grid) Below(v float64) float64 { return g.Floor(math.Nextafter(g.Floor(v), math.Inf(-1))) }

// Least returns the smallest positive number of the grid.
func (g Grid) Least() float64 { return -g.Below(0) }

// Reach returns the largest modulus of a complex number that was clipped to the
// radius, and then had its parts rounded.
func (g Grid) Reach(radius float64) float64 {
	return radius*(1+16*(1-g.Below(1))) + 2*min(radius, g.Least())
}

// Times returns c·v, which is 0 for c = 0 even if v has overflowed.
func Times(c, v float64) float64 {
	if c == 0 && v == v {
		return 0
	}
	return c * v
}
