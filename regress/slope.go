package regress

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress/internal/array"
)

// BenjaminiHochberg returns the SLOPE penalty on n coefficients whose k-th weight
// is the standard normal quantile 1 − q·k/(2n), for a false discovery rate q in (0, 1].
func BenjaminiHochberg(n int, q float64) (penalty.SLOPE, error) {
	if n < 1 || !(q > 0 && q <= 1) {
		return penalty.SLOPE{}, fmt.Errorf("regress: Benjamini–Hochberg weights need n ≥ 1 and 0 < q ≤ 1, not n = %d and q = %v", n, q)
	}
	weights := make([]float64, n)
	for k := range weights {
		weights[k] = math.Abs(distuv.UnitNormal.Quantile(q * float64(k+1) / float64(2*n)))
	}
	return penalty.SLOPE{Weights: weights}, nil
}

// OSCAR returns l1·Σ|xᵢ| + pairs·Σ_{i<j} max(|xᵢ|, |xⱼ|) on n coefficients, as the
// SLOPE penalty whose k-th weight is l1 + pairs·(n − k).
func OSCAR(n int, l1, pairs float64) (penalty.SLOPE, error) {
	if n < 1 || l1 < 0 || pairs < 0 || !array.Finite(l1+pairs*float64(n)) {
		return penalty.SLOPE{}, fmt.Errorf("regress: OSCAR needs n ≥ 1 and finite strengths that are not negative, not n = %d, %v and %v", n, l1, pairs)
	}
	weights := make([]float64, n)
	for k := range weights {
		weights[k] = l1 + pairs*float64(n-1-k)
	}
	return penalty.SLOPE{Weights: weights}, nil
}
