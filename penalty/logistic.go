package penalty

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/registry"
)

// Logistic is Σ ln(1 + e^−xᵢ), on real spaces. For labels, put it under prox.Rescale. Its
// conjugate in the metric m is the sum of q·ln q + (1 − q)·ln(1 − q) for q = −mᵢ·pᵢ from 0 to 1.
type Logistic struct{}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, logistic, logistic, nil, nil))
}

func logistic[T constraints.Float](_ Logistic, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.LogisticElementwise(l)
	e.Traits.DataUnits = true
	e.Traits.Face = entry.Pieces(func(_ int, x float64) entry.Piece {
		slope := -1 / (1 + math.Exp(x))
		return entry.Piece{Slope: slope, Curvature: -slope / (1 + math.Exp(-x)), Lower: math.Inf(-1), Upper: math.Inf(1)}
	})
	return e, err
}
