package set

import (
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/group"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// L2Ball is ‖x‖ ≤ Radius, in every geometry. The radius is finite and not negative,
// and membership allows for the rounding of the norm. The conjugate of its
// indicator is Radius·‖p‖.
type L2Ball struct{ Radius float64 }

func init() {
	registry.Must(registry.RegisterAll(registry.Default, l2Ball, l2Ball, l2Ball, l2Ball))
}

func l2Ball[T kernels.Scalar](s L2Ball, _ space.Geometry, c registry.Context[T]) (registry.Rule[T], error) {
	return group.Ball(s.Radius, c.Space), check.NonNegative.Value("Radius", s.Radius)
}
