package penalty

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Huber is the sum of r²/2 for r = |xᵢ| ≤ Delta, and of Delta·(r − Delta/2) for larger
// r. Delta is finite and positive. Its conjugate in the metric m is Σ |mᵢ·pᵢ|²/2 on
// |mᵢ·pᵢ| ≤ Delta.
type Huber struct{ Delta float64 }

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, huber, huber, huber, huber))
}

func huber[T kernels.Scalar](f Huber, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.HuberElementwise(l, f.Delta)
	e.Traits.Face = entry.Pieces(func(_ int, x float64) entry.Piece {
		switch {
		case x > f.Delta:
			return entry.Piece{Slope: f.Delta, Lower: f.Delta, Upper: math.Inf(1)}
		case x < -f.Delta:
			return entry.Piece{Slope: -f.Delta, Lower: math.Inf(-1), Upper: -f.Delta}
		}
		return entry.Piece{Slope: x, Curvature: 1, Lower: -f.Delta, Upper: f.Delta}
	})
	return e, err
}
