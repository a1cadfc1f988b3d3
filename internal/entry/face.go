package entry

import (
	"math"

	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
)

// Piece is an interval on which a function of one element is smooth, with the
// derivatives at a point of it. Equal ends stand for a kink.
type Piece struct{ Slope, Curvature, Lower, Upper float64 }

// Pieces returns the trait Face of a sum over the elements.
func Pieces(piece func(i int, x float64) Piece) func(registry.Face, []float64, float64) {
	return func(face registry.Face, x []float64, scale float64) {
		for i, v := range x {
			if p := piece(i, v); p.Lower == p.Upper {
				face.Fix(i)
			} else {
				face.Add(i, scale*p.Slope, scale*p.Curvature)
				face.Bound(i, p.Lower, p.Upper)
			}
		}
	}
}

// Concave returns the traits of Σ φ(|xᵢ|), for a concave φ that rises from a kink at 0.
// The function piece describes φ at a positive r.
func Concave(piece func(r float64) Piece) registry.Traits {
	return registry.Traits{SignSymmetric: true, LeastAtZero: true, Subadditive: true, Face: Kinked(nil, func(_, r float64) Piece { return piece(r) })}
}

// Kinked returns the trait Face of Σ φ(wᵢ, |xᵢ|), which has a kink at 0 unless the weight
// is 0, and then is constant. Nil weights are ones.
func Kinked(weights []float64, piece func(weight, r float64) Piece) func(registry.Face, []float64, float64) {
	return Pieces(func(i int, x float64) Piece {
		switch w := vec.At(weights, i); {
		case w == 0:
			return Piece{Lower: math.Inf(-1), Upper: math.Inf(1)}
		case x == 0:
			return Piece{}
		case x > 0:
			return piece(w, x)
		default:
			p := piece(w, -x)
			return Piece{-p.Slope, p.Curvature, -p.Upper, -p.Lower}
		}
	})
}

// BoxFace returns the trait Face of lower ≤ x ≤ upper, where one bound serves all elements.
func BoxFace(lower, upper []float64) func(registry.Face, []float64, float64) {
	return Pieces(func(i int, x float64) Piece {
		lo, hi := lower[min(i, len(lower)-1)], upper[min(i, len(upper)-1)]
		if x <= lo || x >= hi {
			return Piece{}
		}
		return Piece{Lower: lo, Upper: hi}
	})
}

// KeepSign describes a kink where element i, which is x, reaches 0.
func KeepSign(face registry.Face, i int, x float64) {
	if ray := math.Copysign(math.Inf(1), x); x == 0 {
		face.Fix(i)
	} else {
		face.Bound(i, min(ray, 0), max(ray, 0))
	}
}
