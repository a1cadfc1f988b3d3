package penalty

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/registry"
)

// Hinge is Σ max(1 − xᵢ, 0), on real spaces. In the metric m its prox raises xᵢ by
// step/mᵢ, but not past 1. Its conjugate is Σ mᵢ·pᵢ on −1 ≤ mᵢ·pᵢ ≤ 0.
type Hinge struct{}

func init() { registry.Must(registry.RegisterElementwise(registry.Default, hinge, hinge, nil, nil)) }

func hinge[T constraints.Float](_ Hinge, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.HingeElementwise(l)
	e.Traits.DataUnits = true
	e.Traits.Face = entry.Pieces(func(_ int, x float64) entry.Piece {
		switch {
		case x < 1:
			return entry.Piece{Slope: -1, Lower: math.Inf(-1), Upper: 1}
		case x > 1:
			return entry.Piece{Lower: 1, Upper: math.Inf(1)}
		}
		return entry.Piece{}
	})
	return e, err
}
