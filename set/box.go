package set

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
)

// Box is Lower ≤ x ≤ Upper, in a real space that is Euclidean or weighted. The
// conjugate of its indicator in the metric m is Σ mᵢ·max(Lowerᵢ·pᵢ, Upperᵢ·pᵢ).
//
// For float32 the bounds are rounded inward. An interval that holds no float32,
// such as [0.1, 0.1], becomes the one nearest to it.
type Box struct {
	// Lower and Upper have one entry for all elements or one for each, and may
	// be infinite. Nil is no bound on that side.
	Lower, Upper []float64
}

func init() { registry.Must(registry.RegisterElementwise(registry.Default, box, box, nil, nil)) }

func box[T constraints.Float](s Box, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	lower, upper := boundsOr(s.Lower, math.Inf(-1)), boundsOr(s.Upper, math.Inf(1))
	lo, hi, err := intervals[T](lower, upper, l.Len)
	if err != nil {
		return registry.Elementwise[T]{}, err
	}
	e, err := entry.Between(l, lo, hi)
	e.Traits.Restrict = func(keep []int) registry.Functional {
		if slices.ContainsFunc(lo, func(v float64) bool { return v > 0 }) || slices.ContainsFunc(hi, func(v float64) bool { return v < 0 }) {
			return nil // some element may not be 0
		}
		return Box{boundsAt(lower, keep), boundsAt(upper, keep)}
	}
	e.Conjugate = func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
		return loops.ClipBetweenConjugateElementwise(l, s, lower, upper) // of the bounds as they were given
	}
	return e, err
}

// intervals checks the bounds of a point of some length. It returns them rounded inward to T, both
// with one entry or both with one for each element.
func intervals[T constraints.Float](lower, upper []float64, length int) (lo, hi []float64, err error) {
	most := vec.Floor[T](math.MaxFloat64)
	if err := cmp.Or(
		check.Between(math.Inf(-1), most, "−Inf, or a number that leaves a finite element above it").Slice("Lower", lower, 1, length),
		check.Between(-most, math.Inf(1), "+Inf, or a number that leaves a finite element below it").Slice("Upper", upper, 1, length),
	); err != nil {
		return nil, nil, err
	}
	if len(lower) > 0 && len(upper) > 0 && allEqual(lower) && allEqual(upper) {
		lower, upper = lower[:1], upper[:1] // so that it is known to ignore the order of the elements
	}
	n := len(lower)
	if n == 1 {
		n = len(upper)
	}
	lo, hi = make([]float64, n), make([]float64, n)
	for i := range n {
		j, k := min(i, len(lower)-1), min(i, len(upper)-1)
		if lower[j] > upper[k] {
			return nil, nil, fmt.Errorf("the box is empty: Lower[%d] is %v, above Upper[%d], which is %v", j, lower[j], k, upper[k])
		}
		if lo[i], hi[i] = -vec.Floor[T](-lower[j]), vec.Floor[T](upper[k]); lo[i] > hi[i] {
			lo[i] = float64(T(lower[j]/2 + upper[k]/2))
			hi[i] = lo[i]
		}
	}
	return lo, hi, nil
}

func allEqual(values []float64) bool {
	return !slices.ContainsFunc(values, func(v float64) bool { return v != values[0] })
}

// boundsOr returns a copy of the bounds, or none if they are nil.
func boundsOr(bounds []float64, none float64) []float64 {
	if bounds == nil {
		return []float64{none}
	}
	return append([]float64{}, bounds...)
}

// boundsAt returns the bounds of the elements at the indices keep.
func boundsAt(bounds []float64, keep []int) []float64 {
	if len(bounds) == 1 {
		return bounds
	}
	return entry.Pick(bounds, keep)
}
