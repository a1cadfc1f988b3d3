// Package entry holds what catalogue entries in different packages share.
package entry

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/registry/bind"
)

// Indicate returns the value of an indicator.
func Indicate(member bool) float64 {
	if member {
		return 0
	}
	return math.Inf(1)
}

// Symmetric returns the traits of an f that is the same for any length and metric, ignores
// signs and the order of the elements, and is least where they are 0.
func Symmetric(f registry.Functional) registry.Traits {
	return registry.Traits{
		SignSymmetric: true, PermutationSymmetric: true, LeastAtZero: true,
		Restrict: calculus.Itself[[]int](f), InMetric: calculus.Itself[[]float64](f),
	}
}

// Map returns f of each value.
func Map(values []float64, f func(v float64) float64) []float64 {
	mapped := make([]float64, len(values))
	for i, v := range values {
		mapped[i] = f(v)
	}
	return mapped
}

// Pick returns the values at the indices keep, or nil if values is.
func Pick(values []float64, keep []int) []float64 {
	if values == nil {
		return nil
	}
	kept := make([]float64, len(keep))
	for k, i := range keep {
		kept[k] = values[i]
	}
	return kept
}

// Times returns c·v, which is 0 for c = 0 even if v has overflowed.
func Times(c, v float64) float64 {
	if c == 0 && v == v {
		return 0
	}
	return c * v
}

// Interval describes the set lo ≤ xᵢ ≤ hi, for bounds that T holds exactly.
func Interval[T ~float32 | ~float64](lo, hi float64) registry.Elementwise[T] {
	return registry.Elementwise[T]{
		Convex: true, Indicator: true, Uniform: true, Traits: boxTraits([]float64{lo}, []float64{hi}),
		Prox:  func(dst, x []T, _ int, _ float64) { kernels.Clip(dst, x, lo, hi) },
		Value: func(x []T, _ int) float64 { return Indicate(kernels.CountOutside(kernels.Parts(x), lo, hi) == 0) },
	}
}

// boxTraits returns the traits of lower ≤ x ≤ upper, where one bound serves all elements.
func boxTraits(lower, upper []float64) registry.Traits {
	t := registry.Traits{Homogeneous: true, SignSymmetric: true, Face: BoxFace(lower, upper)}
	for i := 0; len(lower) > 0 && len(upper) > 0 && i < max(len(lower), len(upper)); i++ {
		lo, hi := bind.At(lower, i), bind.At(upper, i)
		t.Homogeneous = t.Homogeneous && lo == 2*lo && hi == 2*hi // each is 0 or infinite
		t.SignSymmetric = t.SignSymmetric && lo == -hi
	}
	return t
}

// Discs describes the set |xᵢ| ≤ radii[i], where one radius serves all elements.
func Discs[T kernels.Scalar](l *registry.Layout[T], radii []float64) (registry.Elementwise[T], error) {
	// A clipped complex number has its modulus only to rounding, which among the
	// subnormal numbers is whole steps.
	slack, steps := 1.0, 0.0
	switch {
	case !kernels.IsComplex[T]():
		if kernels.IsNarrow[T]() {
			radii = Map(radii, vec.Floor[T])
		}
	case l.Narrow:
		slack, steps = 1+8*0x1p-23, 2*math.SmallestNonzeroFloat32
	default:
		slack, steps = 1+8*0x1p-52, 2*math.SmallestNonzeroFloat64
	}
	e := registry.Elementwise[T]{Convex: true, Indicator: true, Uniform: len(radii) == 1}
	e.Traits.SignSymmetric, e.Traits.Face = true, BoxFace(Map(radii, func(r float64) float64 { return -r }), radii)
	if len(radii) == 1 {
		radius := l.Scalar(radii[0])
		e.Prox = func(dst, x []T, _ int, _ float64) { kernels.ClipModulus(dst, x, radius) }
		e.Value = func(x []T, _ int) float64 {
			return Indicate(kernels.MaxModulus(x) <= slack*radius+min(steps, 2*radius))
		}
		return e, nil
	}
	w := l.Stream(radii)
	reach := w
	if steps > 0 && slices.ContainsFunc(radii, func(r float64) bool { return r > 0 && r < steps*0x1p53 }) {
		reach = l.Stream(Map(radii, func(r float64) float64 { return r + min(steps, 2*r) }))
	}
	e.Prox = func(dst, x []T, at int, _ float64) { kernels.ClipWeighted(dst, x, w.Slice(at, at+len(x)), 1) }
	e.Value = func(x []T, at int) float64 {
		return Indicate(kernels.CountBeyond(x, reach.Slice(at, at+len(x)), slack) == 0)
	}
	return e, nil
}
