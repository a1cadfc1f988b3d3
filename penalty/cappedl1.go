package penalty

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// CappedL1 is Σ min(|xᵢ|, Cap), for a finite Cap ≥ 0. It is not convex. With t = step/mᵢ in
// the metric m, its prox is the soft threshold at t up to |xᵢ| = Cap + t/2, or √(2t·Cap) if
// t > 2·Cap, and xᵢ itself beyond that.
type CappedL1 struct{ Cap float64 }

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, cappedL1, cappedL1, cappedL1, cappedL1))
}

func cappedL1[T kernels.Scalar](f CappedL1, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.CappedL1Elementwise(l, f.Cap)
	if err == nil && needsHalves(l) {
		h := halved[T]{value: 2, step: 0.5, gain: 2}
		h.g, err = loops.CappedL1Elementwise(l, f.Cap/2)
		e = h.extend(e)
	}
	e.Traits = entry.Concave(func(r float64) entry.Piece {
		if r < f.Cap {
			return entry.Piece{Slope: 1, Upper: f.Cap}
		}
		return entry.Piece{Lower: f.Cap, Upper: math.Inf(1)}
	})
	return e, err
}
