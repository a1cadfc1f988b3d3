package set

import (
	"cmp"
	"fmt"
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/level"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// CappedSimplex is Σxᵢ = Sum with Lower ≤ x ≤ Upper, in a real space that is Euclidean or
// weighted. In the metric m the projection is xᵢ − τ/mᵢ clipped to the bounds, for a τ that
// gives that sum, which it meets to rounding however large x is. The conjugate of its
// indicator is the largest Σ mᵢ·pᵢ·xᵢ over its members.
type CappedSimplex struct {
	// Sum is finite in the element type, and between the sums of the bounds.
	Sum float64
	// Lower and Upper are as in [Box], so a nil Lower is no bound, and not 0.
	Lower, Upper []float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, cappedSimplex[float32], cappedSimplex[float64], nil, nil))
}

func cappedSimplex[T constraints.Float](s CappedSimplex, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	n, most := c.Space.Len(), vec.Floor[T](math.MaxFloat64)
	s.Lower, s.Upper = boundsOr(s.Lower, math.Inf(-1)), boundsOr(s.Upper, math.Inf(1))
	lower, upper, err := intervals[T](s.Lower, s.Upper, n)
	if err = cmp.Or(err, check.Between(-most, most, "a number that is finite in the element type").Value("Sum", s.Sum)); err != nil {
		return registry.Rule[T]{}, err
	}
	set, err := level.NewCapped[T](s.Sum, lower, upper, n, g)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	if least, most, ok := set.Sums(); !ok {
		return registry.Rule[T]{}, fmt.Errorf("the set is empty: Sum is %v, and Lower and Upper allow sums from %v to %v", s.Sum, least, most)
	}
	r, box := set.Rule(), entry.BoxFace(lower, upper)
	r.PermutationSymmetric, r.InMetric = len(lower) == 1, calculus.Itself[[]float64](s)
	r.Face = func(face registry.Face, x []float64, scale float64) {
		box(face, x, scale)
		face.HalfSpace(entry.Map(x, func(float64) float64 { return 1 }), s.Sum)
	}
	return r, nil
}
