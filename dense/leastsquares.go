package dense

import (
	"slices"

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
	tolerance := rounding(max(given.a.Rows, given.a.Cols))
	b, err := newBasis(s, newCoordinates(c.Space.Weights()), tolerance)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	if 2*b.v.Rows < s.a.Rows { // the value would cost more than the prox
		s = s.withinRange(tolerance)
	}
	rule := newRule[T](b)
	rule.Value = func(x []T) float64 { return halfSquare(s, nil, x) }
	rule.DataUnits = vec.Largest(s.b) > 0
	rule.InMetric = calculus.Itself[[]float64](LeastSquares{view(s.a), s.b})
	return rule, nil
}

// withinRange returns a system with the same ‖a·x − b‖ at every x, and one more row than a has rank.
func (s system) withinRange(tolerance float64) system {
	// The columns are scaled so that none is too small to count.
	columns := system{transposed(s.a), make([]float64, s.a.Cols)}
	columns.normaliseRows(vec.Largest)
	q := matrix.NewPivotedLQ(columns.a, tolerance).Q
	a, b, rest := matrix.New[float64](q.Cols+1, s.a.Cols), multiply(matrix.Transposed, q, s.b), slices.Clone(s.b)
	matrix.Multiply(a.Slice(0, q.Cols, 0, a.Cols), 1, matrix.Transposed, q, matrix.Plain, s.a, 0)
	matrix.Multiply(column(rest), -1, matrix.Plain, q, matrix.Plain, column(b), 1)
	return system{a, append(b, norm(rest))}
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
