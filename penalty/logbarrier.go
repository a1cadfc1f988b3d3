package penalty

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/registry"
)

// LogBarrier is −Σ ln xᵢ on x > 0, in real spaces. With t = step/mᵢ in the metric m
// its prox is (xᵢ + √(xᵢ² + 4t))/2, which stays positive even where that underflows.
// Its conjugate is −Σ (1 + ln(−mᵢ·pᵢ)).
type LogBarrier struct{}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, logBarrier, logBarrier, nil, nil))
}

func logBarrier[T constraints.Float](_ LogBarrier, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.LogBarrierElementwise(l)
	e.Traits.DataUnits = true
	e.Traits.Face = entry.Pieces(func(_ int, x float64) entry.Piece { return barrierPiece(0, 1, x) })
	return e, err
}

// barrierPiece describes slope·x − c·ln x on x ≥ 0. It ends short of a barrier, where
// a parabola would be no model.
func barrierPiece(slope, c, x float64) entry.Piece {
	switch {
	case x <= 0:
		return entry.Piece{}
	case c == 0:
		return entry.Piece{Slope: slope, Upper: math.Inf(1)}
	}
	return entry.Piece{Slope: slope - c/x, Curvature: c / x / x, Lower: x / 16, Upper: math.Inf(1)}
}
