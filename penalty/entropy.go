package penalty

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/registry"
)

// Entropy is Σ xᵢ·ln xᵢ on x ≥ 0, in real spaces, where 0·ln 0 is 0. With t = step/mᵢ in the
// metric m its prox is t·ω(xᵢ/t − 1 − ln t), for Wright's omega function. Its conjugate
// is Σ exp(mᵢ·pᵢ − 1).
type Entropy struct{}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, entropy, entropy, nil, nil))
}

func entropy[T constraints.Float](_ Entropy, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.EntropyElementwise(l)
	e.Traits.DataUnits = true
	e.Traits.Face = entry.Pieces(func(_ int, x float64) entry.Piece {
		if x < 0x1p-1000 {
			return entry.Piece{}
		}
		return entry.Piece{Slope: 1 + math.Log(x), Curvature: 1 / x, Lower: x / 16, Upper: math.Inf(1)}
	})
	return e, err
}
