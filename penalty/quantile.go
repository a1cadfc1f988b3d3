package penalty

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
)

// Quantile is Σ max(τ·xᵢ, (τ − 1)·xᵢ), on real spaces: the pinball loss of quantile
// regression, for 0 ≤ Tau ≤ 1. Its conjugate in the metric m is the indicator of
// τ − 1 ≤ mᵢ·pᵢ ≤ τ.
type Quantile struct{ Tau float64 }

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, quantile, quantile, nil, nil))
}

func quantile[T constraints.Float](f Quantile, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.QuantileElementwise(l, f.Tau)
	e.Traits.Homogeneous = true
	e.Traits.Face = entry.Pieces(func(_ int, x float64) entry.Piece {
		switch {
		case x < 0:
			return entry.Piece{Slope: f.Tau - 1, Lower: math.Inf(-1)}
		case x > 0:
			return entry.Piece{Slope: f.Tau, Upper: math.Inf(1)}
		}
		return entry.Piece{}
	})
	e.Conjugate = func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
		return entry.Between(l,
			entry.Map(s, func(s float64) float64 { return 0 - vec.Floor[T](s*(1-f.Tau)) }),
			entry.Map(s, func(s float64) float64 { return vec.Floor[T](s * f.Tau) }))
	}
	return e, err
}
