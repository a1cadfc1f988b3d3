package penalty

import (
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/scan/level"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// LInf is max |xᵢ|, in a Euclidean or weighted space. In the metric m its prox clips
// the moduli at the level τ with Σ mᵢ·max(|xᵢ| − τ, 0) = step, and is 0 if no τ > 0
// has that. Its conjugate is the indicator of Σ mᵢ|pᵢ| ≤ 1.
type LInf struct{}

func init() { registry.Must(registry.RegisterAll(registry.Default, lInf, lInf, lInf, lInf)) }

func lInf[T kernels.Scalar](f LInf, g space.Diagonal, _ registry.Context[T]) (registry.Rule[T], error) {
	pair, err := level.New[T](level.MetricBall, g.Weights())
	r := pair.Support(1)
	r.Traits = entry.Symmetric(f)
	r.Homogeneous = true
	return r, err
}
