package dense

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
)

var errRange = errors.New("the data's sizes are so far apart that its factors are out of range")

// load returns a copy of a matrix, which must be finite.
func load(name string, m mat.Matrix) (matrix.Dense[float64], error) {
	if v := reflect.ValueOf(m); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return matrix.Dense[float64]{}, fmt.Errorf("%s is nil, want a matrix", name)
	}
	a := matrix.New[float64](m.Dims())
	if len(a.Data) > 0 {
		mat.NewDense(a.Rows, a.Cols, a.Data).Copy(m)
	}
	if !finite(a.Data) {
		i := slices.IndexFunc(a.Data, func(v float64) bool { return v-v != 0 })
		return a, check.Finite.Value(fmt.Sprintf("%s[%d, %d]", name, i/a.Cols, i%a.Cols), a.Data[i])
	}
	return a, nil
}

// loadVector returns a copy of n finite numbers, where nil stands for zeros.
func loadVector(name string, values []float64, n int) ([]float64, error) {
	if values == nil {
		return make([]float64, n), nil
	}
	return slices.Clone(values), check.Finite.Slice(name, values, n)
}

// loadSystem returns a copy of A and B, for a space of length n.
func loadSystem(m mat.Matrix, rightSide []float64, n int) (system, error) {
	a, err := load("A", m)
	if err != nil {
		return system{}, err
	}
	if a.Cols != n {
		return system{}, fmt.Errorf("%s is %d × %d, want a column for each of the space's %d elements", "A", a.Rows, a.Cols, n)
	}
	b, err := loadVector("B", rightSide, a.Rows)
	return system{a, b}, err
}

// system is a matrix and a right-hand side.
type system struct {
	a matrix.Dense[float64]
	b []float64
}

// pick returns a copy of some equations.
func (s system) pick(rows []int) system {
	picked := system{matrix.New[float64](len(rows), s.a.Cols), make([]float64, len(rows))}
	for i, from := range rows {
		copy(picked.a.Row(i), s.a.Row(from))
		picked.b[i] = s.b[from]
	}
	return picked
}

func (s system) clone() system {
	return system{matrix.View(slices.Clone(s.a.Data), s.a.Rows, s.a.Cols), slices.Clone(s.b)}
}

// normaliseRows divides each equation by a size of its row, unless that is 0.
func (s system) normaliseRows(size func(row []float64) float64) {
	for i := range s.b {
		if by := size(s.a.Row(i)); by > 0 {
			vec.Divide(s.a.Row(i), s.a.Row(i), by)
			s.b[i] /= by
		}
	}
}

func norm(x []float64) float64 { return scaling.Norm(x, nil) }

// rounding returns the relative error of a reduction whose sums have n terms.
func rounding(n int) float64 { return (16 + 4*math.Sqrt(float64(n))) * 0x1p-52 }

// inherited is the relative error that data may bring with it: a Q may be a sum of many
// outer products, and a B or a C the image of a point with a large part in the null space.
const inherited = 0x1p-40

// view is a matrix as a mat.Matrix, which unlike gonum's own may be empty, and if it is square as a mat.Symmetric.
type view matrix.Dense[float64]

func (v view) Dims() (rows, cols int) { return v.Rows, v.Cols }
func (v view) At(i, j int) float64    { return v.Data[i*v.Stride+j] }
func (v view) T() mat.Matrix          { return mat.Transpose{Matrix: v} }
func (v view) SymmetricDim() int      { return v.Rows }

func finite(values []float64) bool { return vec.Largest(values) <= math.MaxFloat64 }

func column(values []float64) matrix.Dense[float64] { return matrix.View(values, len(values), 1) }

// multiply returns op(a)·x.
func multiply(op matrix.Op, a matrix.Dense[float64], x []float64) []float64 {
	y := make([]float64, a.Rows)
	if op == matrix.Transposed {
		y = make([]float64, a.Cols)
	}
	matrix.Multiply(column(y), 1, op, a, matrix.Plain, column(x), 0)
	return y
}

func transposed(a matrix.Dense[float64]) matrix.Dense[float64] {
	t := matrix.New[float64](a.Cols, a.Rows)
	matrix.Copy(t, matrix.Transposed, a)
	return t
}

// rowSizes returns the largest magnitude in each row.
func rowSizes(a matrix.Dense[float64]) []float64 {
	sizes := make([]float64, a.Rows)
	for i := range sizes {
		sizes[i] = vec.Largest(a.Row(i))
	}
	return sizes
}

// descending returns the indices of the sizes, from the largest to the smallest. A Householder
// reduction that meets its coordinates in that order leaves the small ones their digits.
func descending(sizes []float64) []int {
	order := make([]int, len(sizes))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(sizes[j], sizes[i]) })
	return order
}
