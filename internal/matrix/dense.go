// Package matrix has the products and decompositions of large dense matrices, for all four
// element types. Its inner loops are the kernels that gen/internal/tilegen writes.
//
// Nothing here starts a goroutine, and working memory is borrowed from package scratch.
// Shapes that do not agree are a panic.
package matrix

import (
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Dense is a view of a matrix whose element (i, j) is Data[i·Stride + j].
type Dense[T kernels.Scalar] struct {
	Rows, Cols, Stride int
	Data               []T
}

// View returns the matrix whose rows lie end to end at the start of data.
func View[T kernels.Scalar](data []T, rows, cols int) Dense[T] {
	return Dense[T]{rows, cols, cols, data[:rows*cols]}
}

// New returns a new matrix of zeros.
func New[T kernels.Scalar](rows, cols int) Dense[T] { return View(make([]T, rows*cols), rows, cols) }

// Row returns row i, which shares a's memory.
func (a Dense[T]) Row(i int) []T {
	if a.Cols == 0 {
		return nil
	}
	return a.Data[i*a.Stride:][:a.Cols]
}

// Slice returns the rows from i up to k and the columns from j up to l, which share a's memory.
func (a Dense[T]) Slice(i, k, j, l int) Dense[T] {
	if i < 0 || k < i || k > a.Rows || j < 0 || l < j || l > a.Cols {
		panic(errShape)
	}
	if i == k || j == l {
		return Dense[T]{k - i, l - j, a.Stride, nil}
	}
	return Dense[T]{k - i, l - j, a.Stride, a.Data[i*a.Stride+j:]}
}

const errShape = "matrix: the shapes do not agree"

// Op is what is done to a matrix before it is used.
type Op uint8

// The operations. Adjoint is the conjugate transpose.
const (
	Plain Op = iota
	Transposed
	Conjugated
	Adjoint
)

func (op Op) transposes() bool { return op&Transposed != 0 }
func (op Op) conjugates() bool { return op&Conjugated != 0 }

// shape returns that of op(a). It panics if a's data is too short, as the kernels check nothing.
func (a Dense[T]) shape(op Op) (rows, cols int) {
	if a.Rows > 0 && a.Cols > 0 && (a.Stride < 0 || len(a.Data) < (a.Rows-1)*a.Stride+a.Cols) {
		panic(errShape)
	}
	if op.transposes() {
		return a.Cols, a.Rows
	}
	return a.Rows, a.Cols
}

// block returns the part of a that op makes into op(a).Slice(i, k, j, l).
func (a Dense[T]) block(op Op, i, k, j, l int) Dense[T] {
	if op.transposes() {
		return a.Slice(j, l, i, k)
	}
	return a.Slice(i, k, j, l)
}

// Copy sets dst to op(a). They must not overlap.
func Copy[T kernels.Scalar](dst Dense[T], op Op, a Dense[T]) {
	rows, cols := a.shape(op)
	if rows != dst.Rows || cols != dst.Cols {
		panic(errShape)
	}
	if rows == 0 || cols == 0 {
		return
	}
	if op.transposes() {
		vec.Transpose(dst.Data, dst.Stride, a.Data, a.Stride, a.Rows, a.Cols)
	} else {
		for i := range rows {
			copy(dst.Row(i), a.Row(i))
		}
	}
	for i := 0; op.conjugates() && kernels.IsComplex[T]() && i < rows; i++ {
		conjugate(dst.Row(i))
	}
}

func roundUp(n, multiple int) int { return (n + multiple - 1) / multiple * multiple }
