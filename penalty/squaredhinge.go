package penalty

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/registry"
)

// SquaredHinge is Σ max(1 − xᵢ, 0)², on real spaces. For labels, put it under prox.Rescale.
// Its conjugate in the metric m is the sum of q + q²/4 for q = mᵢ·pᵢ ≤ 0.
type SquaredHinge struct{}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, squaredHinge, squaredHinge, nil, nil))
}

func squaredHinge[T constraints.Float](_ SquaredHinge, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.SquaredHingeElementwise(l)
	e.Traits.DataUnits = true
	e.Traits.Face = entry.Pieces(func(_ int, x float64) entry.Piece {
		if x < 1 {
			return entry.Piece{Slope: 2 * (x - 1), Curvature: 2, Lower: math.Inf(-1), Upper: 1}
		}
		return entry.Piece{Lower: 1, Upper: math.Inf(1)}
	})
	return e, err
}
