package spectral

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// shape is that of the matrices of a rule.
type shape struct {
	rows, cols int
	// long and short are the same in order of size.
	long, short int
	// work is the room that a decomposition needs.
	work int
}

func newShape(rows, cols int) *shape {
	s := &shape{rows: rows, cols: cols, long: max(rows, cols), short: min(rows, cols)}
	if s.short == 0 {
		return s
	}
	// The query slices the matrices, though it does not read them.
	w := borrow(rows * cols)
	defer w.loan.Return()
	tall, size := view(w.rest, s.long, s.short), []float64{0}
	for _, left := range []lapack.SVDJob{lapack.SVDNone, lapack.SVDStore} {
		lapack64.Gesvd(left, lapack.SVDStore, tall, tall, firstRows(tall, s.short), w.rest, size, -1)
		s.work = max(s.work, int(size[0]))
	}
	return s
}

// svd is a matrix, or its transpose if that is the taller, as u·diag(values)·vt.
// Rotations are far quicker on the rows of vt than on the columns of u.
type svd struct {
	*shape
	workspace
	values []float64
	u, vt  blas64.General
	// spare is the memory of the copy that was decomposed.
	spare []float64
}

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

// decompose computes the values and vt, and u if asked. It reports false if they do
// not converge. Either way the result's loan must be returned.
func (s *shape) decompose(x []float64, left lapack.SVDJob) (d svd, ok bool) {
	size := len(x) + s.short + s.short*s.short + s.work
	if left != lapack.SVDNone {
		size += len(x)
	}
	d = svd{shape: s, workspace: borrow(size), u: view(nil, s.long, s.short)}
	a := s.tall(&d.workspace, x)
	if left != lapack.SVDNone {
		d.u = d.matrix(s.long, s.short)
	}
	d.values, d.vt, d.spare = d.vector(s.short), d.matrix(s.short, s.short), a.Data
	return d, lapack64.Gesvd(left, lapack.SVDStore, a, d.u, d.vt, d.values, d.rest, s.work)
}

// summarise returns what of makes of the singular values, which descend.
func (s *shape) summarise(x []float64, of func(values []float64) float64) float64 {
	n, work := s.short, max(s.work, s.long)
	w := borrow(len(x) + 4*n + work)
	defer w.loan.Return()
	a, values, upper, left, right := s.tall(&w, x), w.vector(n), w.vector(n), w.vector(n), w.vector(n)
	var routines gonum.Implementation
	routines.Dgebrd(s.long, n, a.Data, n, values, upper, left, right, w.rest, work)
	// With no vector at all to rotate, gonum takes a route that allocates.
	if !routines.Dbdsqr(blas.Upper, n, 1, 0, 0, values, upper, right, 1, nil, 1, nil, 1, w.rest) {
		return math.NaN()
	}
	return of(values)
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
