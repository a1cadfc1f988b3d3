package dense

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/exp/constraints"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Affine is the set of solutions of Ax = B, which must have one. A point is a member if its
// distance from the plane of each equation is within the rounding of its own norm.
type Affine struct {
	// A is finite, with a column for each element. Its rows may depend on each other.
	A mat.Matrix
	// B has a finite entry for each row of A. Nil means zeros.
	B []float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, affine[float32], affine[float64], nil, nil))
}

func affine[T constraints.Float](set Affine, _ space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	given, err := loadSystem(set.A, set.B, c.Space.Len())
	if err != nil {
		return registry.Rule[T]{}, err
	}
	rows, err := given.independent()
	if err != nil {
		return registry.Rule[T]{}, err
	}
	s, in := given.pick(rows), newCoordinates(c.Space.Weights())
	planes, err := s.planes(in)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	b, err := planes.projection(in)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	rule, nearest := newRule[T](b), make([]T, s.a.Cols)
	if rule.Prox(nearest, nearest, 1); !(vec.Largest(nearest) <= math.MaxFloat64) {
		return registry.Rule[T]{}, fmt.Errorf("the solutions of Ax = B are out of the range of %T", T(0))
	}
	rule.Indicator, rule.Homogeneous = true, vec.Largest(s.b) == 0
	rule.Value = func(x []T) float64 { return entry.Indicate(contains(planes, in, x)) }
	rule.InMetric = calculus.Itself[[]float64](Affine{view(s.a), s.b})
	return rule, nil
}

// independent returns the indices of equations that imply the others, or an error if they contradict one.
// Neither depends on the units of the rows or the columns, so it first evens those out.
func (s system) independent() ([]int, error) {
	even := s.clone()
	even.normaliseRows(vec.Largest)
	columns := system{transposed(even.a), make([]float64, s.a.Cols)}
	columns.normaliseRows(vec.Largest)
	even.a = transposed(columns.a)
	even.normaliseRows(norm)
	if !finite(even.b) {
		return nil, errRange
	}

	lq := matrix.NewPivotedLQ(even.a, 8*rounding(s.a.Cols))
	rank := lq.L.Cols
	xi := entry.Pick(even.b, lq.Order[:rank])
	matrix.SolveLower(matrix.Plain, lq.L.Slice(0, rank, 0, rank), column(xi))
	x := multiply(matrix.Plain, lq.Q, xi) // the least solution of the independent equations
	noise := rounding(s.a.Cols) * norm(x)
	for _, i := range lq.Order[rank:] {
		miss, size := -even.b[i], math.Abs(even.b[i])
		for j, v := range even.a.Row(i) {
			miss, size = miss+v*x[j], size+math.Abs(v*x[j])
		}
		if math.Abs(miss) > inherited*size+noise*norm(even.a.Row(i)) {
			return nil, fmt.Errorf("the system Ax = B is inconsistent: row %d of A depends on other rows, and B[%[1]d] does not agree with theirs", i)
		}
	}
	return lq.Order[:rank], nil
}

// planes returns the same equations in the given coordinates, with rows of norm 1.
func (s system) planes(in coordinates) (system, error) {
	planes := s.clone()
	planes.normaliseRows(vec.Largest)
	columns, err := in.columnsOf(planes.a, 1)
	planes.a = transposed(columns)
	planes.normaliseRows(norm)
	return planes, err
}

// projection returns the basis that projects onto independent planes.
func (s system) projection(in coordinates) (*basis, error) {
	// Rows that are only just independent may seem to have columns of a lower rank.
	for _, tolerance := range []float64{rounding(s.a.Cols), 0} {
		b, err := newBasis(s, coordinates{unit: 1}, tolerance)
		if err != nil {
			return nil, err
		}
		if b.v.Rows == s.a.Rows {
			sizes := slices.DeleteFunc(rowSizes(transposed(s.a)), func(size float64) bool { return size == 0 })
			b.coordinates, b.projects, b.uneven = in, true, len(sizes) > 0 && slices.Max(sizes) > 256*slices.Min(sizes)
			return b, nil
		}
	}
	return nil, errRange
}

// contains reports whether x is on all the planes, to rounding.
func contains[T constraints.Float](planes system, in coordinates, x []T) bool {
	memory, loan := scratch.Get[float64](len(x) + len(planes.b))
	defer loan.Return()
	y, misses, factor := memory[:len(x)], memory[len(x):], 1.0
	toCoordinates(y, x, in)
	if !(vec.Largest(y) <= huge) {
		factor = shrink
		scaling.Multiply(y, y, scaling.Widen(factor))
	}
	copy(misses, planes.b)
	matrix.Multiply(column(misses), 1, matrix.Plain, planes.a, matrix.Plain, column(y), -factor)
	size := norm(y)
	return size <= math.MaxFloat64 && vec.Largest(misses) <= allowance[T](len(x), size)
}
