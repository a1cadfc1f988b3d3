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
type SCAD struct {
	Lambda, Gamma float64
	// Weights are finite and not negative. Element i has λ = Lambda·Weights[i].
	Weights []float64
}

func init() { registry.Must(registry.RegisterElementwise(registry.Default, scad, scad, scad, scad)) }

func scad[T kernels.Scalar](f SCAD, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	return folded[T]{
		of:      func(lambda float64, weights []float64) registry.Functional { return SCAD{lambda, f.Gamma, weights} },
		uniform: loops.SCADElementwise[T], each: loops.SCADEachElementwise[T], piece: scadPiece,
	}.describe(l, f.Lambda, f.Gamma, f.Weights)
}

func scadPiece(lambda, gamma, r float64) entry.Piece {
	knot := gamma * lambda
	switch {
	case r < lambda:
		return entry.Piece{Slope: lambda, Upper: lambda}
	case r < knot:
		return entry.Piece{Slope: (knot - r) / (gamma - 1), Curvature: -1 / (gamma - 1), Lower: lambda, Upper: knot}
	}
	return entry.Piece{Lower: knot, Upper: math.Inf(1)}
}
