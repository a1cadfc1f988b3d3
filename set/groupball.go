package set

import (
	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/group"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// GroupBall is √(Σ_{i∈g} |xᵢ|²) ≤ r_g for each group g, and xᵢ = 0 for an element in no
// group: the dual ball of penalty.GroupL2. In the metric m the projection is
// xᵢ·mᵢ/(mᵢ + λ), with the one λ for each group that reaches the boundary. Membership
// allows for the rounding of the norms.
type GroupBall struct {
	// Groups comes from penalty.Blocks, penalty.Planes or penalty.Labels.
	Groups group.Groups
	// Radii has one entry for all groups, or one for each label from 0 to the highest.
	// They are finite and not negative. Nil means ones.
	Radii []float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, groupBall, groupBall, groupBall, groupBall))
}

func groupBall[T kernels.Scalar](s GroupBall, _ space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	given := s
	if len(s.Radii) == 1 {
		if err := check.NonNegative.Slice("Radii", s.Radii); err != nil {
			return registry.Rule[T]{}, err
		}
		s.Groups, s.Radii = group.Uniform(s.Groups, s.Radii[0], c.Space.Len())
	}
	groups, err := group.New(s.Groups, "Radii", s.Radii, c.Space)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	r := groups.WithEach(groups.Balls(), c.Space)
	r.SignSymmetric, r.InMetric = true, calculus.Itself[[]float64](given)
	r.Restrict = func(keep []int) registry.Functional {
		groups, radii := group.Restrict(s.Groups, s.Radii, c.Space.Len(), keep)
		return GroupBall{groups, radii}
	}
	return r, nil
}
