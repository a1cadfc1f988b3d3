package spectral

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
)

// routines is gonum's LAPACK. Most of its blocked routines multiply through Dgemm, which
// starts goroutines. Giving those the least workspace selects their unblocked forms.
var routines gonum.Implementation

// shape is that of the matrices of a rule.
type shape struct {
	rows, cols int
	// long and short are the same in order of size.
	long, short int
}

func newShape(rows, cols int) *shape { return &shape{rows, cols, max(rows, cols), min(rows, cols)} }

// svd is a matrix, or its transpose if that is the taller, as u·diag(values)·vt.
// Rotations are far quicker on the rows of vt than on the columns of u.
type svd struct {
	*shape
	workspace
	values []float64
	u, vt  blas64.General
	// spare is memory for a matrix of the same size.
	spare []float64
}

// vectors says which singular vectors a decomposition computes.
type vectors int

const (
	noVectors vectors = iota
	rightVectors
	allVectors
)

// tall returns a copy of x, transposed if it is wide.
func (s *shape) tall(w *workspace, x []float64) blas64.General {
	a := w.matrix(s.long, s.short)
	if s.rows >= s.cols {
		copy(a.Data, x)
	} else {
		transpose(a, view(x, s.rows, s.cols))
	}
	return a
}

// decompose reduces x to a bidiagonal matrix, and diagonalises that by QR iteration, as
// LAPACK's Dgesvd does. The values descend. It reports false if they do not converge.
// Either way the result's loan must be returned.
func (s *shape) decompose(x []float64, want vectors) (d svd, ok bool) {
	m, n, size := s.long, s.short, len(x)
	if want == allVectors {
		size *= 2
	}
	d = svd{shape: s, workspace: borrow(size + 2*n*n + 5*n + max(m, 4*n))}
	a := s.tall(&d.workspace, x)
	d.values, d.vt, d.spare = d.vector(n), d.matrix(n, n), a.Data
	upper, tau, tauQ, tauP, work := d.vector(n), d.vector(n), d.vector(n), d.vector(n), d.vector(max(m, 4*n))

	// A matrix that is much taller than wide is quicker done as Q times a square R.
	b, viaQR := a, m >= 2*n
	if viaQR {
		routines.Dgeqr2(m, n, a.Data, n, tau, work)
		b = d.matrix(n, n)
		clear(b.Data)
		routines.Dlacpy(blas.Upper, n, n, a.Data, n, b.Data, n)
	}
	routines.Dgebd2(b.Rows, n, b.Data, n, d.values, upper, tauQ, tauP, work)
	// With no vector at all to rotate, gonum takes a route that allocates.
	leftRows, rightCols := 0, 1
	if want == noVectors {
		clear(d.vt.Data)
	} else {
		rightCols = copy(d.vt.Data, b.Data) / n
		routines.Dorgbr(lapack.GeneratePT, n, n, n, d.vt.Data, n, tauP, work, n)
	}
	if want == allVectors {
		leftRows = b.Rows
		routines.Dorg2r(b.Rows, n, n, b.Data, n, tauQ, work)
	}
	ok = routines.Dbdsqr(blas.Upper, n, rightCols, leftRows, 0, d.values, upper, d.vt.Data, n, b.Data, n, nil, 1, work)
	switch {
	case want == allVectors && viaQR:
		d.u = d.matrix(m, n)
		routines.Dorg2r(m, n, n, a.Data, n, tau, work)
		multiply(d.u, blas.NoTrans, a, blas.NoTrans, b)
	case want == allVectors:
		d.u, d.spare = a, d.vector(m*n)
	}
	return d, ok
}

// summarise returns of(the singular values).
func (s *shape) summarise(x []float64, of func(values []float64) float64) float64 {
	d, ok := s.decompose(x, noVectors)
	defer d.loan.Return()
	if !ok {
		return math.NaN()
	}
	return of(d.values)
}

// filter sets z to x with its first k singular values multiplied by their gains, and
// the rest dropped. That is x·v·diag(gain)·vt, so it needs no left vectors.
func (d *svd) filter(z, x []float64, k int, gain func(value float64) float64) {
	if k == 0 {
		clear(z)
		return
	}
	a, vt, parts := view(x, d.rows, d.cols), firstRows(d.vt, k), view(d.spare, k, d.long)
	side := blas.NoTrans
	if d.rows >= d.cols {
		side = blas.Trans
	}
	multiply(parts, blas.NoTrans, vt, side, a)
	for i, value := range d.values[:k] {
		scaleRow(parts, i, gain(value))
	}
	d.compose(z, parts)
}

// compose sets z to the sum of the outer products of the rows of parts with those of vt.
func (d *svd) compose(z []float64, parts blas64.General) {
	left, right := firstRows(d.vt, parts.Rows), parts
	if d.rows >= d.cols {
		left, right = right, left
	}
	multiply(view(z, d.rows, d.cols), blas.Trans, left, blas.NoTrans, right)
}
