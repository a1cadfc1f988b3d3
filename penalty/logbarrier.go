package penalty

import (
	"golang.org/x/exp/constraints"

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
	return e, err
}
