package newton

import (
	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
)

// anderson accelerates a fixed-point iteration. Of the affine combinations of its latest
// results, it finds the one whose combination of their residuals is least.
type anderson struct {
	results, residuals [][]float64 // the first factor.size are in use
	factor             cholesky    // of the residuals' Gram matrix
	shares             []float64
}

// Up to andersonDepth results are combined, and fewer if they would have more than andersonEntries.
const andersonDepth, andersonEntries = 8, 1 << 17

func (a *anderson) forget() { a.factor.size = 0 }

func (a *anderson) started() bool { return a.factor.size > 0 }

// extrapolate records a result and its residual, and sets dst to the combination. It
// returns false if there is none yet.
func (a *anderson) extrapolate(dst, result, residual []float64) bool {
	if a.results == nil {
		a.results, a.residuals = make([][]float64, andersonDepth), make([][]float64, andersonDepth)
	}
	if a.factor.size >= min(max(andersonEntries/len(result), 3), andersonDepth) {
		a.factor.remove(0)
		for _, list := range [...][][]float64{a.results, a.residuals} {
			oldest := list[0]
			list[copy(list, list[1:a.factor.size+1])] = oldest
		}
	}
	last := a.factor.size
	a.results[last], a.residuals[last] = append(a.results[last][:0], result...), append(a.residuals[last][:0], residual...)
	a.shares = array.Resize(a.shares, last+1)
	for i := range a.shares {
		a.shares[i] = f64.Inner(a.residuals[i], residual)
	}
	if a.factor.push(a.shares, a.shares[last]); last == 0 {
		return false
	}
	for i := range a.shares {
		a.shares[i] = 1
	}
	a.factor.solve(a.shares)
	floats.Scale(1/floats.Sum(a.shares), a.shares)
	clear(dst)
	results, shares := a.results, a.shares
	for ; len(shares) >= 4; results, shares = results[4:], shares[4:] {
		loops.AddScaled4(dst, dst, results[0], results[1], results[2], results[3], shares[0], shares[1], shares[2], shares[3])
	}
	for i, share := range shares {
		f64.AddScaled(dst, dst, results[i], share)
	}
	return true
}
