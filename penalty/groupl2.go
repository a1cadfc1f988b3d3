package penalty

import (
	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/group"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// GroupL2 is Σ w_g·√(Σ_{i∈g} |xᵢ|²), the group lasso, in a Euclidean or weighted space.
// In the metric m its prox is zᵢ = xᵢ·ρ/(ρ + step·w_g/mᵢ), where ρ is the length of z in
// group g. If m is constant on the group, that shortens it by step·w_g/m, or to zero.
// Otherwise ρ is the root of a scalar equation, which is solved to rounding.
//
// Its conjugate is the indicator of √(Σ_{i∈g} |mᵢ·pᵢ|²) ≤ w_g for each group g.
type GroupL2 struct {
	Groups Groups
	// Weights has an entry for each label from 0 to the highest, finite and not negative.
	Weights []float64
}

// Groups divides the elements into disjoint groups. It is immutable, and comes
// from [Blocks], [Planes] or [Labels].
//
// Its method Labels(n int) ([]int, error) returns the label of each of n elements.
type Groups = group.Groups

// Unpenalized is the label of an element that is in no group.
const Unpenalized = group.Unpenalized

// Blocks returns the groups in which element i has the label i/size. The size must
// divide the length of a point.
func Blocks(size int) Groups { return group.Blocks(size) }

// Planes returns the groups of a point that is count planes of one length laid end
// to end, where group j has element j of each plane. The planes may be the
// components of a gradient field, the images of several coils, or the coefficients
// of several responses.
func Planes(count int) Groups { return group.Planes(count) }

// Labels returns the groups in which element i has the label ids[i], which is from
// 0 up or [Unpenalized]. Labels may come in any order, and some may be unused. It
// copies ids.
func Labels(ids []int) Groups { return group.Labels(ids) }

func init() {
	registry.Must(registry.RegisterAll(registry.Default, groupL2, groupL2, groupL2, groupL2))
}

func groupL2[T kernels.Scalar](f GroupL2, _ space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	groups, err := group.New(f.Groups, "Weights", f.Weights, c.Space)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	r, err := groups.Norms()
	r = groups.WithEach(r, c.Space)
	r.Homogeneous, r.SignSymmetric, r.InMetric = true, true, calculus.Itself[[]float64](f)
	r.Restrict = func(keep []int) registry.Functional {
		groups, weights := group.Restrict(f.Groups, f.Weights, c.Space.Len(), keep)
		return GroupL2{groups, weights}
	}
	r.Gauge = func(g []float64, floor float64) float64 { return group.Gauge(f.Groups, f.Weights, g, floor) }
	r.Face = func(face registry.Face, x []float64, scale float64) {
		group.Face(face, f.Groups, f.Weights, len(x), scale)
	}
	return r, err
}
