package penalty

import (
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// SCAD is the smoothly clipped absolute deviation: the sum over r = |xᵢ| of
//
//	λr                          for r ≤ λ
//	(2γλr − r² − λ²)/(2(γ−1))   for λ < r ≤ γλ
//	λ²(γ+1)/2                   for larger r.
//
// It needs a finite λ ≥ 0 and γ > 1, and is not convex. With t = step/mᵢ in the metric
// m, its prox is continuous while t < γ − 1. From there on it jumps from the soft
// threshold at tλ to xᵢ itself, and takes the smaller of the two at the tie.
type SCAD struct{ Lambda, Gamma float64 }

func init() { registry.Must(registry.RegisterElementwise(registry.Default, scad, scad, scad, scad)) }

func scad[T kernels.Scalar](f SCAD, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	e, err := loops.SCADElementwise(l, f.Lambda, f.Gamma)
	e.Traits = entry.Concave(func(r float64) entry.Piece {
		knot := f.Gamma * f.Lambda
		switch {
		case r < f.Lambda:
			return entry.Piece{Slope: f.Lambda, Upper: f.Lambda}
		case r < knot:
			return entry.Piece{Slope: (knot - r) / (f.Gamma - 1), Curvature: -1 / (f.Gamma - 1), Lower: f.Lambda, Upper: knot}
		}
		return entry.Piece{Lower: knot, Upper: math.Inf(1)}
	})
	e.Traits.Strengthen = func(s float64) registry.Functional { return SCAD{s * f.Lambda, f.Gamma} }
	return e, err
}
