package fourier

import (
	"math/cmplx"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
)

// array transforms a row-major array along every axis, without normalising.
type array []axis

type axis struct {
	length    int
	transform line
}

func newArray(shape []int) (a array) {
	for _, length := range shape {
		if length > 1 {
			a = append(a, axis{length, newLine(length)})
		}
	}
	return a
}

// transform works in place. If x is longer than the array, each element of the array is a
// run of x, and the runs are transformed element by element.
func (a array) transform(x []complex128, backward bool) {
	period := len(x)
	for _, ax := range a {
		for start := 0; start < len(x); start += period {
			ax.transformColumns(x[start:start+period], backward)
		}
		period /= ax.length
	}
}

// transformColumns transforms each column of a matrix with a row for each index of the axis.
func (ax axis) transformColumns(x []complex128, backward bool) {
	n, columns := ax.length, len(x)/ax.length
	if columns == 1 {
		ax.transformRows(x, backward)
		return
	}
	const together = 8 // columns that share cache lines
	rows, loan := scratch.Get[complex128](min(together, columns) * n)
	defer loan.Return()
	for j := 0; j < columns; j += together {
		count := min(together, columns-j)
		vec.Transpose(rows, n, x[j:], columns, n, count)
		ax.transformRows(rows[:count*n], backward)
		vec.Transpose(x[j:], columns, rows, n, count, n)
	}
}

func (ax axis) transformRows(x []complex128, backward bool) {
	for ; len(x) > 0; x = x[ax.length:] {
		if backward {
			ax.transform.backward(x[:ax.length])
		} else {
			ax.transform(x[:ax.length])
		}
	}
}

// halfSpectrum sets dst to the frequencies 0 to n/2 of each real row of x. Two rows share one transform,
// as its real and imaginary parts.
func (ax axis) halfSpectrum(dst []complex128, x []float64) {
	n, half := ax.length, ax.length/2+1
	z, loan := scratch.Get[complex128](n)
	defer loan.Return()
	for row, rows := 0, len(x)/n; row < rows; row += 2 {
		other := min(row+1, rows-1)
		u, v := x[row*n:][:n], x[other*n:][:n]
		for i := range z {
			z[i] = complex(u[i], v[i])
		}
		ax.transform(z)
		for k, mirror := 0, 0; k < half; k, mirror = k+1, n-k-1 {
			p, q := z[k], cmplx.Conj(z[mirror])
			dst[other*half+k], dst[row*half+k] = (p-q)*-0.5i, (p+q)*0.5
		}
	}
}

// fromHalfSpectrum is n times the inverse of halfSpectrum.
func (ax axis) fromHalfSpectrum(dst []float64, y []complex128) {
	n, half := ax.length, ax.length/2+1
	z, loan := scratch.Get[complex128](n)
	defer loan.Return()
	for row, rows := 0, len(dst)/n; row < rows; row += 2 {
		other := min(row+1, rows-1)
		for k, mirror := 0, 0; k < half; k, mirror = k+1, n-k-1 {
			p, q := y[row*half+k], y[other*half+k]
			// Reversed, so that the forward transform inverts.
			z[mirror], z[k] = p+q*1i, cmplx.Conj(p-q*1i)
		}
		ax.transform(z)
		u, v := dst[row*n:][:n], dst[other*n:][:n]
		for i := range z {
			v[i], u[i] = imag(z[i]), real(z[i])
		}
	}
}
