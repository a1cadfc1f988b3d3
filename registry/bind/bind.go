// Package bind is what generated code calls to give an operator's kernels their
// parameters. Users' own code has no need of it.
package bind

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// CheckScalar returns an error that names the parameter, unless lo ≤ v ≤ hi.
func CheckScalar(name string, v, lo, hi float64, want string) error {
	return check.Between(lo, hi, want).Value(name, v)
}

// CheckPerElement is CheckScalar of each value. There must be 1 or n of them.
func CheckPerElement(name string, values []float64, n int, lo, hi float64, want string) error {
	return check.Between(lo, hi, want).Slice(name, values, 1, n)
}

// At returns the value for element i, where a single value serves all elements.
func At(values []float64, i int) float64 { return values[min(i, len(values)-1)] }

// Each returns f(i) for each element, or just f(0) if all the parameters that f
// reads have a single value.
func Each(f func(i int) float64, reads ...[]float64) []float64 {
	n := 1
	for _, values := range reads {
		if len(values) != 1 {
			n = len(values)
		}
	}
	out := make([]float64, n)
	for i := range out {
		out[i] = f(i)
	}
	return out
}

// Stream is a parameter for each element, in the kernels' real type. If all have
// the same value it holds only a block of them, whatever the length of a point.
type Stream[T kernels.Scalar] struct {
	values  kernels.Reals[T]
	uniform bool
}

// NewStream returns the stream of one value, or of one for each element. It may keep
// the values, so the caller must not change them.
func NewStream[T kernels.Scalar](l *registry.Layout[T], values []float64) Stream[T] {
	if len(values) == 1 {
		return Stream[T]{vec.Narrow[T](slices.Repeat([]float64{l.Scalar(values[0])}, rule.Block)), true}
	}
	if !kernels.IsNarrow[T]() && len(values) == l.Len && l.Len >= rule.Block { // as Layout.Stream would lay them out
		return Stream[T]{values: vec.Narrow[T](values)}
	}
	return Stream[T]{values: l.Stream(values)}
}

var (
	wideOnes   = slices.Repeat([]float64{1}, rule.Block)
	narrowOnes = slices.Repeat([]float32{1}, rule.Block)
)

// Ones returns the stream of ones.
func Ones[T kernels.Scalar]() Stream[T] {
	if kernels.IsNarrow[T]() {
		return Stream[T]{kernels.Reals[T](kernels.Parts(narrowOnes)), true}
	}
	return Stream[T]{kernels.Reals[T](kernels.Parts(wideOnes)), true}
}

// Take returns the values of n elements from the index at on. See Reading for the limit on n.
func (s Stream[T]) Take(at, n int) kernels.Reals[T] {
	if s.uniform {
		at = 0
	}
	return s.values.Slice(at, at+n)
}

// Reading completes an e whose functions take from the given streams. If one of those
// holds only a block, the functions are called a block at a time.
func Reading[T kernels.Scalar](e registry.Elementwise[T], streams ...Stream[T]) registry.Elementwise[T] {
	e.Uniform = !slices.ContainsFunc(streams, func(s Stream[T]) bool { return !s.uniform })
	if !slices.ContainsFunc(streams, func(s Stream[T]) bool { return s.uniform }) {
		return e
	}
	prox, proxWeighted, value, valueWeighted := e.Prox, e.ProxWeighted, e.Value, e.ValueWeighted
	e.Prox = func(dst, x []T, at int, t float64) {
		for i := 0; i < len(x); i += rule.Block {
			j := min(i+rule.Block, len(x))
			prox(dst[i:j], x[i:j], at+i, t)
		}
	}
	if proxWeighted != nil {
		e.ProxWeighted = func(dst, x []T, at int, w kernels.Reals[T], t float64) {
			for i := 0; i < len(x); i += rule.Block {
				j := min(i+rule.Block, len(x))
				proxWeighted(dst[i:j], x[i:j], at+i, w.Slice(i, j), t)
			}
		}
	}
	if value != nil {
		e.Value = func(x []T, at int) (sum float64) {
			for i := 0; i < len(x); i += rule.Block {
				j := min(i+rule.Block, len(x))
				sum += value(x[i:j], at+i)
			}
			return sum
		}
	}
	if valueWeighted != nil {
		e.ValueWeighted = func(x []T, at int, w kernels.Reals[T]) (sum float64) {
			for i := 0; i < len(x); i += rule.Block {
				j := min(i+rule.Block, len(x))
				sum += valueWeighted(x[i:j], at+i, w.Slice(i, j))
			}
			return sum
		}
	}
	return e
}

// RoundDown returns the largest number that is at most v and that l's data can
// hold. That has 32 bits even where such data is computed in 64.
func RoundDown[T kernels.Scalar](l *registry.Layout[T], v float64) float64 {
	if l.Narrow {
		return vec.Floor[float32](v)
	}
	return v
}

// Predecessor returns the number of l's data just below RoundDown(l, v).
func Predecessor[T kernels.Scalar](l *registry.Layout[T], v float64) float64 {
	return RoundDown(l, math.Nextafter(RoundDown(l, v), math.Inf(-1)))
}
