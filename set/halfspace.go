package set

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// HalfSpace is ⟨Normal, x⟩ ≤ Offset, in a real space of any geometry. Membership allows
// for the rounding of the inner product. The conjugate of its indicator is λ·Offset
// at p = λ·Normal for λ ≥ 0, and +Inf elsewhere.
type HalfSpace struct {
	// Normal has a finite entry for each element, and is not zero.
	Normal []float64
	Offset float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, halfSpace, halfSpace, nil, nil))
}

func halfSpace[T constraints.Float](s HalfSpace, _ space.Geometry, c registry.Context[T]) (registry.Rule[T], error) {
	if err := check.Finite.Value("Offset", s.Offset); err != nil {
		return registry.Rule[T]{}, err
	}
	return planeRule(Slab{s.Normal, math.Inf(-1), s.Offset}, "", "Offset", c.Space)
}
