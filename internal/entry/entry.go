// Package entry holds what catalogue entries in different packages share.
package entry

import (
	"math"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Indicate returns the value of an indicator.
func Indicate(member bool) float64 {
	if member {
		return 0
	}
	return math.Inf(1)
}

// Interval describes the set lo ≤ xᵢ ≤ hi, for bounds that T holds exactly.
func Interval[T ~float32 | ~float64](lo, hi float64) registry.Elementwise[T] {
	return registry.Elementwise[T]{
		Convex: true, Indicator: true, Uniform: true,
		Prox:  func(dst, x []T, _ int, _ float64) { kernels.Clip(dst, x, lo, hi) },
		Value: func(x []T, _ int) float64 { return Indicate(kernels.CountOutside(kernels.Parts(x), lo, hi) == 0) },
	}
}

// Discs describes the set |xᵢ| ≤ radii[i], where one radius serves all elements.
func Discs[T kernels.Scalar](l *registry.Layout[T], radii []float64) (registry.Elementwise[T], error) {
	inward := make([]float64, len(radii))
	for i, radius := range radii {
		inward[i] = vec.Floor[T](radius)
	}
	// A clipped complex number has its modulus only to rounding.
	slack := 1.0
	if kernels.IsComplex[T]() {
		slack += 8 * vec.Epsilon[T]()
	}
	e := registry.Elementwise[T]{Convex: true, Indicator: true, Uniform: len(radii) == 1}
	if len(radii) == 1 {
		radius := inward[0]
		e.Prox = func(dst, x []T, _ int, _ float64) { kernels.ClipModulus(dst, x, radius) }
		e.Value = func(x []T, _ int) float64 { return Indicate(kernels.MaxModulus(x) <= slack*radius) }
		return e, nil
	}
	w := l.Stream(inward)
	e.Prox = func(dst, x []T, at int, _ float64) { kernels.ClipWeighted(dst, x, w.Slice(at, at+len(x)), 1) }
	e.Value = func(x []T, at int) float64 {
		return Indicate(kernels.CountBeyond(x, w.Slice(at, at+len(x)), slack) == 0)
	}
	return e, nil
}
