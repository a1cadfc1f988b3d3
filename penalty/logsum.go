package penalty

import (
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// LogSum is Σ ln(1 + |xᵢ|/Eps), for a finite Eps > 0. It is not convex. Its prox is the
// better of 0 and the larger stationary point, with 0 where there is a tie.
type LogSum struct{ Eps float64 }

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, logSum, logSum, logSum, logSum))
}

func logSum[T kernels.Scalar](f LogSum, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.LogSumElementwise(l, f.Eps)
	e.Traits = entry.Concave(func(r float64) entry.Piece {
		slope := 1 / (f.Eps + r) // the parabola is a fair model only nearby
		return entry.Piece{Slope: slope, Curvature: -slope * slope, Upper: 4 * (f.Eps + r)}
	})
	return e, err
}
