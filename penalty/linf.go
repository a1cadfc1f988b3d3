package penalty

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/level"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// LInf is max |xᵢ|, in a Euclidean or weighted space. In the metric m its prox clips
// the moduli at the level τ with Σ mᵢ·max(|xᵢ| − τ, 0) = step, and is 0 if no τ > 0
// has that. Its conjugate is the indicator of Σ mᵢ|pᵢ| ≤ 1.
type LInf struct{}

func init() { registry.Must(registry.RegisterAll(registry.Default, lInf, lInf, lInf, lInf)) }

func lInf[T kernels.Scalar](f LInf, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	pair, err := level.New[T](level.MetricBall, c.Space.Len(), g)
	r := pair.Support(1)
	r.Traits = entry.Symmetric(f)
	r.Homogeneous, r.Face = true, largestFace
	return r, err
}

func largestFace(face registry.Face, x []float64, scale float64) {
	top := 0
	for i, v := range x {
		if math.Abs(v) > math.Abs(x[top]) {
			top = i
		}
	}
	for i := range x {
		if face.OrderModuli(top, i); i == top {
			face.Add(top, math.Copysign(scale, x[top]), 0)
			entry.KeepSign(face, top, x[top])
		}
	}
}
