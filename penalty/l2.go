package penalty

import (
	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/group"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// L2 is ‖x‖. Its prox is x·max(1 − step/‖x‖, 0) in every geometry, and its conjugate
// is the indicator of the unit ball.
type L2 struct{}

func init() { registry.Must(registry.RegisterAll(registry.Default, l2, l2, l2, l2)) }

func l2[T kernels.Scalar](f L2, _ space.Geometry, c registry.Context[T]) (registry.Rule[T], error) {
	r := group.WholeWithEach(group.Norm(1, c.Space), 1, c.Space)
	r.Restrict = calculus.Itself[[]int](f)
	r.InMetric = func(weights []float64) registry.Functional { return GroupL2{Groups: Blocks(max(len(weights), 1))} }
	r.Gauge = func(g []float64, floor float64) float64 { return max(floor, scaling.Length(g)) }
	r.Face = func(face registry.Face, x []float64, scale float64) {
		group.Face(face, Blocks(max(len(x), 1)), nil, len(x), scale)
	}
	return r, nil
}
