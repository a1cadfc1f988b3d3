package spectral

import (
	"fmt"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// workspace is borrowed memory, handed out piece by piece.
type workspace struct {
	rest []float64
	loan *scratch.Loan
}

func borrow(n int) workspace {
	memory, loan := scratch.Get[float64](n)
	return workspace{memory, loan}
}

func (w *workspace) vector(n int) []float64 {
	piece := w.rest[:n:n]
	w.rest = w.rest[n:]
	return piece
}

func (w *workspace) matrix(rows, cols int) blas64.General {
	return view(w.vector(rows*cols), rows, cols)
}

func view(data []float64, rows, cols int) blas64.General {
	return blas64.General{Rows: rows, Cols: cols, Stride: max(cols, 1), Data: data}
}

func row(a blas64.General, i int) []float64 { return a.Data[i*a.Stride:][:a.Cols] }

func firstRows(a blas64.General, k int) blas64.General { return band(a, true, 0, k) }

// transpose sets dst to the transpose of a.
func transpose(dst, a blas64.General) {
	for i := range a.Rows {
		for j, v := range row(a, i) {
			dst.Data[j*dst.Stride+i] = v
		}
	}
}

// multiply sets dst to the product of a and b, each transposed if so marked. It goes
// tile by tile, since for more gonum would start goroutines of its own.
func multiply(dst blas64.General, ta blas.Transpose, a blas64.General, tb blas.Transpose, b blas64.General) {
	const tile = 64
	for i := 0; i < dst.Rows; i += tile {
		for j := 0; j < dst.Cols; j += tile {
			blas64.Gemm(ta, tb, 1, band(a, ta == blas.NoTrans, i, tile), band(b, tb == blas.Trans, j, tile),
				0, band(band(dst, true, i, tile), false, j, tile))
		}
	}
}

// band returns up to size rows of a, or else columns, from the given one on.
func band(a blas64.General, rows bool, from, size int) blas64.General {
	if rows {
		a.Rows, a.Data = min(size, a.Rows-from), a.Data[from*a.Stride:]
	} else {
		a.Cols, a.Data = min(size, a.Cols-from), a.Data[from:]
	}
	return a
}

func scaleRow(a blas64.General, i int, factor float64) {
	values := row(a, i)
	for j := range values {
		values[j] *= factor
	}
}

// checkShape returns an error unless a matrix of the shape has n elements.
func checkShape(rows, cols, n int) error {
	if rows < 0 || cols < 0 || rows > n && cols > 0 || int64(rows)*int64(min(cols, n+1)) != int64(n) {
		return fmt.Errorf("%s is %d × %d, want a shape with the space's %d elements", "Rows × Cols", rows, cols, n)
	}
	return nil
}

// outcome is how a map of a matrix ended.
type outcome int

const (
	written   outcome = iota
	unchanged         // the matrix is its own image, and nothing was written
	failed            // a decomposition did not converge
)

// safe is the sizes at which a decomposition of any matrix can square its elements.
var safe = scaling.RangeOfSquares()

// apply sets dst to the image of x.
func apply[T kernels.Scalar](dst, x []T, image func(z []float64, x scaling.Point[T]) outcome) {
	if len(x) == 0 {
		return
	}
	point, finite := scaling.Load(safe, x)
	if !finite {
		vec.FillNaN(dst)
		return
	}
	defer point.Release()
	z, loan := point.Output(dst)
	defer loan.Return()
	switch image(z, point) {
	case written:
		point.Store(dst, z)
	case unchanged:
		copy(dst, x)
	case failed:
		vec.FillNaN(dst)
	}
}

// measure returns of(x). It reports false if x is not
// finite, and 0 if it is empty.
func measure[T kernels.Scalar](x []T, of func(point scaling.Point[T]) float64) (float64, bool) {
	point, finite := scaling.Load(safe, x)
	defer point.Release()
	if !finite || len(x) == 0 {
		return 0, finite
	}
	return of(point), true
}

// indicate returns the indicator of the matrices whose miss is not positive.
func indicate[T kernels.Scalar](x []T, miss func(point scaling.Point[T]) float64) float64 {
	by, finite := measure(x, miss)
	return entry.Indicate(finite && by <= 0)
}

// rounding returns how far rounding can move the singular values or eigenvalues of
// a matrix of the given order: that of its elements, and that of a decomposition.
func rounding[T kernels.Scalar](point scaling.Point[T], order int) float64 {
	return vec.SumError[T](2*order)*scaling.Norm(point.Parts, nil) + float64(order)*point.UnderflowError()
}

// cost is roughly the nanoseconds for each element that a decomposition takes.
func cost(order int) float64 { return 60 + 2*float64(order) }
