package set

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/tv"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Monotone is x₀ ≤ x₁ ≤ …, in a real space that is Euclidean or weighted. The
// projection is isotonic regression, takes linear time, and is in order exactly. In
// the metric m the conjugate of its indicator is that of the p whose partial sums of
// mᵢ·pᵢ are never negative, and end at 0.
type Monotone struct{}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, monotone[float32], monotone[float64], nil, nil))
}

func monotone[T constraints.Float](s Monotone, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	within, err := entry.Range(c.Space.Len(), g)
	cone := &tv.Functional[T]{Range: within, Monotone: true}
	return cone.WithLanes(c.Space.Len(), registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 8,
		Traits: registry.Traits{Ordinal: true, InMetric: calculus.Itself[[]float64](s), Face: monotoneFace},
		Prox: func(dst, x []T, step float64) {
			if isRising(x) {
				copy(dst, x)
			} else {
				cone.Prox(dst, x, step)
			}
		},
		Value:     func(x []T) float64 { return entry.Indicate(isRising(x)) },
		Conjugate: cone.Conjugate,
	}), err
}

func monotoneFace(face registry.Face, x []float64, _ float64) {
	for i := range len(x) - 1 {
		face.Order(i, i+1)
	}
}

func isRising[T constraints.Float](x []T) bool {
	last := T(math.Inf(-1))
	for _, v := range x {
		if v < last || v != v {
			return false
		}
		last = v
	}
	return true
}
