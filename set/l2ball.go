package set

import (
	"github.com/proxkernel/prox/internal/calculus"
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
	r := group.WholeWithEach(group.Ball(s.Radius, c.Space), s.Radius, c.Space)
	r.Restrict = calculus.Itself[[]int](s)
	r.InMetric = func(weights []float64) registry.Functional {
		return GroupBall{group.Blocks(max(len(weights), 1)), []float64{s.Radius}[:min(len(weights), 1)]}
	}
	r.Face = func(face registry.Face, _ []float64, _ float64) { face.Ball(s.Radius) }
	return r, check.NonNegative.Value("Radius", s.Radius)
}
