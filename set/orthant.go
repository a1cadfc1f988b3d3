package set

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Orthant is x ≥ 0, in a real space that is Euclidean or weighted. The conjugate
// of its indicator is that of p ≤ 0.
type Orthant struct{}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, orthant, orthant, nil, nil))
}

func orthant[T constraints.Float](Orthant, *registry.Layout[T]) (registry.Elementwise[T], error) {
	e := entry.Interval[T](0, math.Inf(1))
	e.Prox = func(dst, x []T, _ int, _ float64) { kernels.Orthant(dst, x) }
	e.Conjugate = func(*registry.Layout[T], []float64) (registry.Elementwise[T], error) {
		return entry.Interval[T](math.Inf(-1), 0), nil
	}
	return e, nil
}
