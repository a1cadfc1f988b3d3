package entry

import (
	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Elements returns the memory of r as elements of a real type.
func Elements[T constraints.Float](r kernels.Reals[T]) []T {
	if kernels.IsNarrow[T]() {
		return kernels.View[T](r.Float32s())
	}
	return kernels.View[T](r.Float64s())
}

// Representer returns the vector whose inner product with x, in the metric of the
// weights, is Σ cᵢ·xᵢ.
func Representer(c, weights []float64) []float64 {
	v := make([]float64, len(c))
	for i := range v {
		v[i] = c[i] / weights[i]
	}
	return v
}

// Between describes the set lower[i] ≤ xᵢ ≤ upper[i], for bounds that T holds
// exactly. One bound serves all elements.
func Between[T constraints.Float](l *registry.Layout[T], lower, upper []float64) (registry.Elementwise[T], error) {
	if len(lower) == 1 && len(upper) == 1 {
		return Interval[T](lower[0], upper[0]), nil
	}
	e, err := loops.ClipBetweenElementwise(l, lower, upper)
	e.Traits = boxTraits(lower, upper)
	return e, err
}
