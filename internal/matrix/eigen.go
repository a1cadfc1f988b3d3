package matrix

import "github.com/proxkernel/prox/kernels"

// Eigen is a Hermitian matrix as V·diag(Values)·Vᴴ, to within a small multiple of ε times its norm.
type Eigen[T kernels.Scalar] struct {
	// Values descend. The caller may overwrite them.
	Values []float64
	places []place
	side   side[T]
	loans  loans
}

// NewEigen finds the eigenvalues of the Hermitian matrix that has a's lower triangle, and if vectors
// is set keeps what Vectors needs. It reports false if a is not finite or the values do not
// converge. Either way the result must be released.
func NewEigen[T kernels.Scalar](a Dense[T], vectors bool) (e Eigen[T], ok bool) {
	n, cols := a.shape(Plain)
	if n != cols {
		panic(errShape)
	}
	w := holdZeros[T](&e.loans, n, n, line/sizeOf[T]())
	for i := range n {
		copy(w.Row(i), a.Row(i)[:i+1])
	}
	exponent, finite := normalise(w.Data)
	if !finite {
		return e, false
	}
	mirror(w)
	diagonals := hold[float64](&e.loans, 2*n)
	e.Values, e.places = diagonals[:n:n], hold[place](&e.loans, n)
	e.side.inner, e.side.phases = w, hold[complex128](&e.loans, n)
	e.side.record.init(n, vectors)
	tridiagonalise(w, e.Values, diagonals[n:], e.side.phases)
	ok = diagonaliseTridiagonal(e.Values, diagonals[n:], noise[T](e.Values, diagonals[n:]), &e.side.record)
	sortValues(e.places, e.Values, exponent)
	return e, ok
}

// Vectors sets the columns of v to the eigenvectors of Values[from:to].
func (e *Eigen[T]) Vectors(v Dense[T], from, to int) { e.side.columns(v, e.places[from:to]) }

// Release gives back the memory, that of Values included.
func (e *Eigen[T]) Release() {
	e.side.record.release()
	e.loans.release()
	*e = Eigen[T]{}
}

// tridiagonalise overwrites a with reflections whose product Q makes it Q·P·T·Pᴴ·Qᴴ. T is real, with
// d on its diagonal and e beside it, and P is the diagonal matrix of the phases.
//
// A reflection changes a to a − v·wᴴ − w·vᴴ, where w comes from a·v. Each such update waits for the
// pass that multiplies by the next v, so a step reads the upper triangle only once. The triangle
// includes whole blocks on the diagonal, so that the kernel meets only rectangles.
func tridiagonalise[T kernels.Scalar](a Dense[T], d, e []float64, phases []complex128) {
	n, block := a.Rows, line/sizeOf[T]()
	a = a.whole()
	work, loan := borrowZeros[T](4, a.Cols, 1)
	defer loan.Return()
	v, w, y, part := work.Row(0), work.Row(1), work.Row(2), work.Row(3)
	phase := complex(1, 0)
	for k := range n {
		row := a.Row(k)
		subtractOuter(row[k:], v[k], w[k:])
		subtractOuter(row[k:], w[k], v[k:])
		d[k], e[k], phases[k] = real(widen(row[k])), 0, phase
		v[k], w[k] = 0, 0
		clear(row[:k+1])
		if k == n-1 {
			break
		}
		conjugate(row[k+1:])
		e[k], phase = turn(phase, householder(row[k+1:], belowRounding[T]()))

		clear(y)
		p := pass[T]{left: [2][]T{v, w}, right: [2][]T{w, v}, x: row, ax: part, z: row, ahz: y}
		for i := a.Cols - block; i+block > k+1; i -= block {
			p.over(a, i, i+block, i, a.Cols)
			// This replaces what the block on the diagonal has added a second time.
			copy(y[i:i+block], part[i:])
		}
		copy(v[k+1:], row[k+1:])
		next := kernels.Parts(v[k+1:])
		kernels.AddScaled(kernels.Parts(w[k+1:]), kernels.Parts(y[k+1:]), next, -kernels.Inner(v[k+1:], y[k+1:])/2)
	}
}
