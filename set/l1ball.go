package set

import (
	"cmp"
	"math"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/level"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// L1Ball is Σ|xᵢ| ≤ Radius, in a Euclidean or weighted space. In the metric m the
// projection leaves a member as it is, and soft-thresholds any other point at τ/mᵢ
// for the one τ that reaches the boundary. The conjugate of its indicator is
// Radius·max mᵢ|pᵢ|.
type L1Ball struct {
	// Radius is finite and not negative.
	Radius float64
}

func init() { registry.Must(registry.RegisterAll(registry.Default, l1Ball, l1Ball, l1Ball, l1Ball)) }

func l1Ball[T kernels.Scalar](f L1Ball, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	pair, err := level.New[T](level.Ball, c.Space.Len(), g)
	r := pair.Set(f.Radius)
	r.Traits = entry.Symmetric(f)
	r.Face = func(face registry.Face, x []float64, _ float64) {
		for i, v := range x {
			entry.KeepSign(face, i, v)
		}
		face.HalfSpace(entry.Map(x, func(v float64) float64 { return math.Copysign(1, v) }), f.Radius)
	}
	return r, cmp.Or(check.NonNegative.Value("Radius", f.Radius), err)
}
