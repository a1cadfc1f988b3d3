package set

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/level"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Simplex is x ≥ 0 with Σxᵢ = Sum, in a real space that is Euclidean or weighted and
// has at least one element. In the metric m the projection is max(xᵢ − τ/mᵢ, 0) for
// the one τ that gives that sum, which it meets to rounding however large x is. An
// element that is −Inf, as in a mask, gets 0. The conjugate of its indicator is
// Sum·max mᵢ·pᵢ.
type Simplex struct {
	// Sum is positive, and finite in the element type.
	Sum float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, simplex[float32], simplex[float64], nil, nil))
}

func simplex[T constraints.Float](f Simplex, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	if c.Space.Len() == 0 {
		return registry.Rule[T]{}, errors.New("the space has no elements, so the simplex is empty")
	}
	sums := check.Between(math.SmallestNonzeroFloat64, vec.Floor[T](math.MaxFloat64), "a positive number that is finite in the element type")
	pair, err := level.New[T](level.Simplex, c.Space.Len(), g)
	r := pair.Set(f.Sum)
	r.PermutationSymmetric, r.InMetric = true, calculus.Itself[[]float64](f)
	r.Face = func(face registry.Face, x []float64, _ float64) {
		for i, v := range x {
			entry.KeepSign(face, i, v)
		}
		face.HalfSpace(slices.Repeat([]float64{1}, len(x)), f.Sum)
	}
	return r, cmp.Or(sums.Value("Sum", f.Sum), err)
}
