package penalty

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// L0 is the number of nonzero elements. It is not convex. In the metric m its prox
// is the hard threshold at √(2·step/mᵢ), with 0 at the threshold itself, where
// there is a tie.
type L0 struct{}

func init() { registry.Must(registry.RegisterElementwise(registry.Default, l0, l0, l0, l0)) }

func l0[T kernels.Scalar](_ L0, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.HardThresholdElementwise(l)
	e.Traits = entry.Concave(func(float64) entry.Piece { return entry.Piece{Upper: math.Inf(1)} })
	return e, err
}
