package linear

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Dense returns the map of a row-major matrix. It copies the data, which must be finite.
func Dense[T kernels.Scalar](rows, columns int, data []T) *Map[T] {
	if min(rows, columns) < 0 || float64(rows)*float64(columns) != float64(len(data)) {
		return invalid[T]("Dense", fmt.Errorf("the matrix is %d × %d, but data has %d elements", rows, columns, len(data)))
	}
	if err := checkFinite("data", data); err != nil {
		return invalid[T]("Dense", err)
	}
	a := matrix.View(slices.Clone(data), rows, columns)
	times := func(op matrix.Op) func(dst, x []T) {
		return func(dst, x []T) {
			matrix.Multiply(matrix.View(dst, len(dst), 1), 1, op, a, matrix.Plain, matrix.View(x, len(x), 1), 0)
		}
	}
	return newMap(euclidean(rows, columns, times(matrix.Plain), times(matrix.Adjoint)), Traits{Concurrent: true})
}

// Sparse returns the map of a matrix in compressed sparse columns. Column j has the entries
// values[start[j]:start[j+1]], in the rows given by the same part of row. They may come
// in any order, and those in one place add up. It copies the matrix, which must be finite.
func Sparse[T kernels.Scalar](rows, columns int, start, row []int, values []T) *Map[T] {
	if err := checkSparse(rows, columns, start, row, values); err != nil {
		return invalid[T]("Sparse", err)
	}
	// The matrix is kept both ways, since gathering is faster than scattering.
	adjoint := compressed[T]{slices.Clone(start), make([]int32, len(row)), slices.Clone(values)}
	for k, i := range row {
		adjoint.index[k] = int32(i)
	}
	forward := adjoint.transposed(rows)
	adjoint.values = vec.Conjugated(adjoint.values)
	return newMap(euclidean(rows, columns, forward.multiply, adjoint.multiply), Traits{Concurrent: true})
}

func checkSparse[T kernels.Scalar](rows, columns int, start, row []int, values []T) error {
	if min(rows, columns) < 0 || max(rows, columns) >= math.MaxInt32 {
		return fmt.Errorf("the matrix is %d × %d, want lengths in [0, %d)", rows, columns, math.MaxInt32)
	}
	if err := check.Length("start", len(start), columns+1); err != nil {
		return err
	}
	if err := check.Length("row", len(row), len(values)); err != nil {
		return err
	}
	if start[0] != 0 || start[columns] != len(values) || !slices.IsSorted(start) {
		return errors.New("start must rise from 0 to the number of values")
	}
	if k := slices.IndexFunc(row, func(i int) bool { return i < 0 || i >= rows }); k >= 0 {
		return fmt.Errorf("row[%d] is %d, want one in [0, %d)", k, row[k], rows)
	}
	return checkFinite("values", values)
}

// compressed is a matrix in compressed sparse rows.
type compressed[T kernels.Scalar] struct {
	start  []int
	index  []int32
	values []T
}

// transposed returns the transpose of a matrix with so many columns, by a counting sort.
func (c compressed[T]) transposed(columns int) compressed[T] {
	t := compressed[T]{make([]int, columns+1), make([]int32, len(c.index)), make([]T, len(c.values))}
	for _, j := range c.index {
		t.start[j+1]++
	}
	for j := range columns {
		t.start[j+1] += t.start[j]
	}
	next := slices.Clone(t.start)
	for i := range len(c.start) - 1 {
		for k := c.start[i]; k < c.start[i+1]; k++ {
			j := c.index[k]
			t.index[next[j]], t.values[next[j]] = int32(i), c.values[k]
			next[j]++
		}
	}
	return t
}

func (c compressed[T]) multiply(dst, x []T) {
	for i := range dst {
		lo, hi := c.start[i], c.start[i+1]
		dst[i] = sparseDot(c.values[lo:hi], c.index[lo:hi], x)
	}
}

// sparseDot returns Σ values[k]·x[index[k]]. It adds by halves, so that a long row keeps its digits in float32.
func sparseDot[T kernels.Scalar](values []T, index []int32, x []T) T {
	const plainSum = 512
	if half := len(values) / 2; half > plainSum/2 {
		return sparseDot(values[:half], index[:half], x) + sparseDot(values[half:], index[half:], x)
	}
	var even, odd T
	index = index[:len(values)]
	k := 1
	for ; k < len(values); k += 2 {
		even += values[k-1] * x[index[k-1]]
		odd += values[k] * x[index[k]]
	}
	if k == len(values) {
		even += values[k-1] * x[index[k-1]]
	}
	return even + odd
}
