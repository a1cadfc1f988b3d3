package dense

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"golang.org/x/exp/constraints"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Quadratic is ½·xᵀQx + Cᵀx. In the metric W its prox at step t solves (W + t·Q)·z = W·x − t·C.
type Quadratic struct {
	// Q is finite and positive semidefinite, with a row for each element. A negative
	// eigenvalue that rounding explains counts as 0.
	Q mat.Symmetric
	// C has a finite entry for each element. Nil means zeros.
	C []float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, quadratic[float32], quadratic[float64], nil, nil))
}

func quadratic[T constraints.Float](f Quadratic, _ space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	n := c.Space.Len()
	q, err := load("Q", f.Q)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	if q.Rows != n || q.Cols != n {
		return registry.Rule[T]{}, fmt.Errorf("%s is %d × %d, want a row and a column for each of the space's %d elements", "Q", q.Rows, q.Cols, n)
	}
	linear, err := loadVector("C", f.C, n)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	factor, err := squareRoot(q)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	s := system{factor, make([]float64, factor.Rows)}
	// The factor has magnified the rounding errors of Q.
	b, err := newBasis(s, newCoordinates(c.Space.Weights()), 32*rounding(n))
	if err == nil {
		err = b.addLinear(linear, factor)
	}
	if err != nil {
		return registry.Rule[T]{}, err
	}
	rule := newRule[T](b)
	rule.Value = func(x []T) float64 { return halfSquare(s, linear, x) }
	rule.DataUnits = vec.Largest(linear) > 0
	rule.InMetric = calculus.Itself[[]float64](Quadratic{view(q), linear})
	return rule, nil
}

// squareRoot returns an F with FᵀF = q and as many rows as q has rank.
func squareRoot(q matrix.Dense[float64]) (matrix.Dense[float64], error) {
	// With ones on the diagonal, neither the rank nor the accuracy depends on the units of x.
	n, scaled, usable := q.Rows, matrix.New[float64](q.Rows, q.Rows), true
	roots := make([]float64, n)
	for i := range roots {
		roots[i] = math.Sqrt(max(q.Row(i)[i], 0))
		for j, v := range q.Row(i)[:i+1] {
			if v != 0 {
				scaled.Row(i)[j] = v / roots[i] / roots[j]
				usable = usable && math.Abs(scaled.Row(i)[j]) < 2
			}
		}
	}
	if usable {
		factor, ok := choleskyRoot(scaled)
		if !ok {
			var err error
			factor, err = eigenRoot(scaled, inherited)
			ok = err == nil
		}
		for i := 0; ok && i < factor.Rows; i++ {
			for j, root := range roots {
				factor.Row(i)[j] *= root
			}
		}
		if ok {
			return factor, nil
		}
	}
	// A row may be all rounding errors, which the scaling has blown up.
	return eigenRoot(q, rounding(n))
}

// choleskyRoot is squareRoot of the lower triangle of q, which has ones on its diagonal.
// It reports false unless q is clearly of full rank.
func choleskyRoot(q matrix.Dense[float64]) (factor matrix.Dense[float64], ok bool) {
	l := matrix.View(slices.Clone(q.Data), q.Rows, q.Rows)
	ok = matrix.Cholesky(l) == l.Rows
	for i := 0; ok && i < l.Rows; i++ {
		ok = l.Row(i)[i] > 0x1p-10
		clear(l.Row(i)[i+1:])
	}
	return transposed(l), ok
}

// eigenRoot is squareRoot of the lower triangle of q. It accepts eigenvalues down to −slack times the largest.
func eigenRoot(q matrix.Dense[float64], slack float64) (factor matrix.Dense[float64], err error) {
	e, ok := matrix.NewEigen(q, true)
	defer e.Release()
	if !ok {
		return factor, errors.New("the eigenvalues of Q do not converge")
	}
	n, rank := q.Rows, 0
	if !finite(e.Values) {
		return factor, errRange
	}
	if e.Values[n-1] < -slack*e.Values[0] {
		return factor, fmt.Errorf("%s is indefinite, with eigenvalues from %.3g to %.3g, want a positive semidefinite matrix", "Q", e.Values[n-1], e.Values[0])
	}
	for rank < n && e.Values[rank] > rounding(n)*e.Values[0] {
		rank++
	}
	vectors := matrix.New[float64](n, rank)
	e.Vectors(vectors, 0, rank)
	factor = transposed(vectors)
	for i, value := range e.Values[:rank] {
		vec.Divide(factor.Row(i), factor.Row(i), 1/math.Sqrt(value))
	}
	return factor, nil
}

// spans reports whether c is a combination of the rows of a to rounding, whatever the units of the columns.
func spans(a matrix.Dense[float64], c []float64) bool {
	columns := system{transposed(a), slices.Clone(c)}
	columns.normaliseRows(norm)
	for j, size := range rowSizes(columns.a) {
		if size == 0 && c[j] != 0 {
			return false
		}
	}
	q, size := matrix.NewPivotedLQ(transposed(columns.a), 0).Q, norm(columns.b)
	matrix.Multiply(column(columns.b), -1, matrix.Plain, q, matrix.Plain, column(multiply(matrix.Transposed, q, columns.b)), 1)
	return size <= math.MaxFloat64 && norm(columns.b) <= inherited*size
}

// addLinear adds Σ linearᵢ·xᵢ to the basis of ½·‖factor·x‖².
func (f *basis) addLinear(linear []float64, factor matrix.Dense[float64]) error {
	slope := make([]float64, len(linear))
	for j, v := range linear {
		slope[j] = v / f.unit / (f.unit * vec.At(f.roots, j))
	}
	// The part within the basis completes the squares.
	along := multiply(matrix.Plain, f.v, slope)
	for i, v := range along {
		f.beta[i] = -v / f.sigma[i]
	}
	f.constant = -scaling.Product(f.unit*norm(f.beta), f.unit*norm(f.beta), -1)
	if !finite(f.beta) || !finite(slope) {
		return errRange
	}
	// The rest is multiplied by the step. So it must be dropped if it is only rounding, and
	// otherwise be orthogonal to the basis to its own rounding, which takes a second subtraction.
	if rank := f.v.Rows; rank == f.v.Cols || norm(linear) == 0 || rank == factor.Rows && spans(factor, linear) {
		return nil
	}
	for range 2 {
		matrix.Multiply(column(slope), -1, matrix.Transposed, f.v, matrix.Plain, column(along), 1)
		along = multiply(matrix.Plain, f.v, slope)
	}
	f.slope = slope
	return nil
}
