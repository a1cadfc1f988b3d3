package set

import (
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/group"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// L2Ball is ‖x‖ ≤ Radius, in every geometry. The radius is finite and not negative,
// and membership allows for the rounding of the norm. The conjugate of its
// indicator is Radius·‖p‖.
type L2Ball struct{ Radius float64 }

// LInfBall is max |xᵢ| ≤ Radius, in a Euclidean or weighted space. The radius is
// finite and not negative. The conjugate of its indicator in the metric m is
// Radius·Σ|mᵢ·pᵢ|.
type LInfBall struct{ Radius float64 }

// GroupBall is √(Σ_{i∈g} |xᵢ|²) ≤ r_g for each group g, and xᵢ = 0 for an element in no
// group: the dual ball of penalty.GroupL2. The metric must be the same throughout
// each group whose radius is not 0. Membership allows for the rounding of the norms.
type GroupBall struct {
	// Groups comes from penalty.Blocks, penalty.Planes or penalty.Labels.
	Groups group.Groups
	// Radii has an entry for each label from 0 to the highest, finite and not
	// negative. Nil means ones.
	Radii []float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, l2Ball, l2Ball, l2Ball, l2Ball))
	registry.Must(registry.RegisterElementwise(registry.Default, lInfBall, lInfBall, lInfBall, lInfBall))
	registry.Must(registry.RegisterAll(registry.Default, groupBall, groupBall, groupBall, groupBall))
}

func l2Ball[T kernels.Scalar](s L2Ball, _ space.Geometry, c registry.Context[T]) (registry.Rule[T], error) {
	return group.Ball(s.Radius, c.Space), check.NonNegative.Value("Radius", s.Radius)
}

func lInfBall[T kernels.Scalar](s LInfBall, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	if err := check.NonNegative.Value("Radius", s.Radius); err != nil {
		return registry.Elementwise[T]{}, err
	}
	e, err := entry.Discs(l, []float64{s.Radius})
	e.Conjugate = func(l *registry.Layout[T], _ []float64) (registry.Elementwise[T], error) {
		radius := l.Scalar(s.Radius)
		dual := registry.Kernel[T]{
			Plain:    func(dst, p []T, t float64) { kernels.SoftThreshold(dst, p, t*radius) },
			Weighted: func(dst, p []T, w kernels.Reals[T], t float64) { kernels.ElasticNetWeighted(dst, p, w, t, radius, 0) },
			Value:    func(p []T) float64 { return entry.Times(radius, kernels.SumModulus(p)) },
		}.Elementwise()
		dual.ValueWeighted = func(p []T, _ int, w kernels.Reals[T]) float64 {
			return entry.Times(radius, kernels.SumModulusWeighted(p, w))
		}
		return dual, nil
	}
	return e, err
}

func groupBall[T kernels.Scalar](s GroupBall, _ space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	groups, err := group.New(s.Groups, "Radii", s.Radii, c.Space)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	return groups.Balls(), nil
}
