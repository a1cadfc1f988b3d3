package dense

import (
	"errors"
	"slices"

	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/vec"
)

// basis is a convex quadratic in the basis that makes it separable. With ξ = V·y it is
//
//	unit²·½·Σ (σᵢ·ξᵢ − βᵢ)² + unit²·⟨slope, y⟩ + constant
//
// where V has orthonormal rows and slope is orthogonal to them. So the
// prox at step t takes ξᵢ to (ξᵢ + t·σᵢ·βᵢ)/(1 + t·σᵢ²), and moves by −t·slope.
type basis struct {
	coordinates
	v           matrix.Dense[float64]
	sigma, beta []float64
	slope       []float64 // nil for 0
	constant    float64
	// projects says that the step is infinite, which projects onto σ∘ξ = β.
	// If the columns are uneven, that is done twice.
	projects, uneven bool
	// dual, unless it is 0, asks for the prox of the conjugate of dual times the function. By Moreau's identity
	// that is Vᵀξ + dual·slope for a new ξ, so nothing cancels.
	dual float64
}

// newBasis returns the basis of ½·‖s.a·x − s.b‖², from a singular value decomposition. Forming
// aᵀa would lose half the digits, and a Cholesky factor would serve only one step.
// A column within tolerance of the span of the others, relative to its own norm, adds nothing to the rank.
func newBasis(s system, c coordinates, tolerance float64) (*basis, error) {
	columns, err := c.columnsOf(s.a, c.unit)
	if err != nil {
		return nil, err
	}
	lq := matrix.NewPivotedLQ(columns, tolerance)
	svd, ok := matrix.NewGradedSVD(lq.L)
	defer svd.Release()
	if !ok {
		return nil, errors.New("the singular values of the matrix do not converge")
	}
	rank := len(svd.Values)
	for rank > 0 && !(svd.Values[rank-1] > 0x1p-130*svd.Values[0]) {
		rank--
	}
	left, right, v := matrix.New[float64](lq.L.Rows, rank), matrix.New[float64](lq.L.Cols, rank), matrix.New[float64](lq.L.Rows, rank)
	svd.Left(left, 0, rank)
	svd.Right(right, 0, rank)
	for i, j := range lq.Order {
		copy(v.Row(j), left.Row(i))
	}
	beta := multiply(matrix.Transposed, right, multiply(matrix.Transposed, lq.Q, s.b))
	rest := slices.Clone(s.b)
	vec.AddScaled(rest, rest, multiply(matrix.Plain, lq.Q, multiply(matrix.Plain, right, beta)), -1)
	vec.Divide(beta, beta, c.unit)
	if !finite(beta) {
		return nil, errRange
	}
	return &basis{coordinates: c, v: transposed(v), sigma: slices.Clone(svd.Values[:rank]), beta: beta, constant: norm(rest) * (norm(rest) / 2)}, nil
}
