package set

import (
	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Hyperplane is ⟨Normal, x⟩ = Offset, and is otherwise like [HalfSpace], with a λ of
// either sign.
type Hyperplane struct {
	// Normal has a finite entry for each element, and is not zero.
	Normal []float64
	Offset float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, hyperplane, hyperplane, nil, nil))
}

func hyperplane[T constraints.Float](s Hyperplane, _ space.Geometry, c registry.Context[T]) (registry.Rule[T], error) {
	if err := check.Finite.Value("Offset", s.Offset); err != nil {
		return registry.Rule[T]{}, err
	}
	return planeRule(Slab{s.Normal, s.Offset, s.Offset}, "Offset", "Offset", c.Space)
}
