package set

import (
	"cmp"
	"fmt"
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Slab is Lower ≤ ⟨Normal, x⟩ ≤ Upper, and is otherwise like [HalfSpace]. The conjugate of its
// indicator at p = λ·Normal is λ·Upper for λ ≥ 0, and λ·Lower for λ ≤ 0.
type Slab struct {
	// Normal has a finite entry for each element, and is not zero.
	Normal []float64
	// Lower may be −Inf, and Upper +Inf.
	Lower, Upper float64
}

func init() { registry.Must(registry.RegisterAll(registry.Default, slab, slab, nil, nil)) }

func slab[T constraints.Float](s Slab, _ space.Geometry, c registry.Context[T]) (registry.Rule[T], error) {
	if err := cmp.Or(
		check.Between(math.Inf(-1), math.MaxFloat64, "a finite number or −Inf").Value("Lower", s.Lower),
		check.Between(-math.MaxFloat64, math.Inf(1), "a finite number or +Inf").Value("Upper", s.Upper),
	); err != nil {
		return registry.Rule[T]{}, err
	}
	if s.Lower > s.Upper {
		return registry.Rule[T]{}, fmt.Errorf("the slab is empty: Lower is %v, above Upper, which is %v", s.Lower, s.Upper)
	}
	return planeRule(s, "Lower", "Upper", c.Space)
}
