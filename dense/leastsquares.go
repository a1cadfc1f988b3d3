package dense

import (
	"golang.org/x/exp/constraints"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// LeastSquares is ½·Σ (Ax − B)ᵢ². In the metric W its prox at step t solves
// (W + t·AᵀA)·z = W·x + t·AᵀB.
type LeastSquares struct {
	// A is finite, with a column for each element. It may have any number of rows and any rank.
	A mat.Matrix
	// B has a finite entry for each row of A. Nil means zeros.
	B []float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, leastSquares[float32], leastSquares[float64], nil, nil))
}

func leastSquares[T constraints.Float](f LeastSquares, _ space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	given, err := loadSystem(f.A, f.B, c.Space.Len())
	if err != nil {
		return registry.Rule[T]{}, err
	}
	s := given.pick(descending(rowSizes(given.a))).compressed()
	if !finite(s.a.Data) || !finite(s.b) {
		return registry.Rule[T]{}, errRange
	}
	b, err := newBasis(s, newCoordinates(c.Space.Weights()), rounding(max(given.a.Rows, given.a.Cols)))
	if err != nil {
		return registry.Rule[T]{}, err
	}
	rule := newRule[T](b)
	rule.Value = func(x []T) float64 { return halfSquare(s, nil, x) }
	rule.DataUnits = vec.Largest(s.b) > 0
	rule.InMetric = calculus.Itself[[]float64](LeastSquares{view(s.a), s.b})
	return rule, nil
}

// compressed returns a system with the same ‖a·x − b‖ at every x, and at most one more row than columns.
// For a tall one that is the triangular factor of (a b).
func (s system) compressed() system {
	m, n := s.a.Rows, s.a.Cols
	if m <= n+1 {
		return s
	}
	both := matrix.New[float64](m, n+1)
	matrix.Copy(both.Slice(0, m, 0, n), matrix.Plain, s.a)
	matrix.Copy(both.Slice(0, m, n, n+1), matrix.Plain, column(s.b))
	r, small := matrix.Triangular(both), system{matrix.New[float64](n+1, n), make([]float64, n+1)}
	matrix.Copy(small.a, matrix.Plain, r.Slice(0, n+1, 0, n))
	matrix.Copy(column(small.b), matrix.Plain, r.Slice(0, n+1, n, n+1))
	return small
}
