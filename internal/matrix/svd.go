package matrix

import (
	"math"

	"github.com/proxkernel/prox/kernels"
)

// SVD is a matrix as U·diag(Values)·Vᴴ, to within a small multiple of ε times its norm.
// U and V have orthonormal columns, as many as the shorter side of the matrix is long.
type SVD[T kernels.Scalar] struct {
	// Values descend. The caller may overwrite them.
	Values []float64
	places []place
	// The work is done on the matrix or its adjoint, whichever is wide.
	short, long side[T]
	tall        bool
	loans       loans
}

// NewSVD finds the singular values of a, and if vectors is set keeps what Left and Right need. It reports
// false if a is not finite or the values do not converge. Either way the result must be released.
func NewSVD[T kernels.Scalar](a Dense[T], vectors bool) (s SVD[T], ok bool) {
	ok = s.factor(a, vectors, 1)
	return s, ok
}

// graded times ε is the size, relative to the norm, down to which NewGradedSVD resolves values.
const graded = 0x1p-80

// NewGradedSVD is NewSVD for the L of a PivotedLQ. Its small values are then accurate relative to
// their own size, if it is the scales of the rows that make them small: see Drmač, "A
// QR-preconditioned QR SVD method for computing the SVD with high accuracy".
func NewGradedSVD(l Dense[float64]) (s SVD[float64], ok bool) {
	ok = s.factor(l, true, graded)
	return s, ok
}

// factor is NewSVD, where what counts as noise is multiplied by fineness. If that is below 1, a is the L of a
// PivotedLQ. Factoring its transpose once more brings it near to diagonal, which keeps the digits of the vectors.
func (s *SVD[T]) factor(a Dense[T], vectors bool, fineness float64) bool {
	op := Plain
	if s.tall = a.Rows > a.Cols || fineness < 1; s.tall {
		op = Adjoint
	}
	n, long := a.shape(op)
	w := holdZeros[T](&s.loans, n, long, passRows)
	Copy(w, op, a)
	exponent, finite := normalise(w.Data)
	if !finite {
		return false
	}
	// A triangular factor is quicker to reach than a bidiagonal one, and is smaller.
	if 2*long >= 3*n || fineness < 1 {
		l := holdZeros[T](&s.loans, n, n, passRows)
		factorLQ(l, w, fineness*belowRounding[T]())
		s.long.outer, w = w, l
	}
	diagonals, phases := hold[float64](&s.loans, 2*n), hold[complex128](&s.loans, 2*n)
	d, e := diagonals[:n:n], diagonals[n:]
	s.short.record.init(n, vectors)
	s.long.record.init(n, vectors)
	if vectors {
		s.short.inner = View(hold[T](&s.loans, n*n), n, n)
		clear(s.short.inner.Data)
	}
	s.long.inner, s.long.phases, s.short.phases = w, phases[n:], phases[:n]
	s.bidiagonalise(d, e, fineness*belowRounding[T]())

	// The iteration is on the transpose, which is upper bidiagonal.
	ok := diagonaliseBidiagonal(d, e, fineness*noise[T](d, e), &s.long.record, &s.short.record)
	for i, value := range d {
		d[i], e[i] = math.Abs(value), math.Copysign(1, value)
	}
	s.long.signs = e
	s.Values, s.places = d, hold[place](&s.loans, n)
	sortValues(s.places, d, exponent)
	return ok
}

// Left sets u to the columns of U for Values[from:to].
func (s *SVD[T]) Left(u Dense[T], from, to int) { s.side(s.tall).columns(u, s.places[from:to]) }

// Right sets v to the columns of V for Values[from:to].
func (s *SVD[T]) Right(v Dense[T], from, to int) { s.side(!s.tall).columns(v, s.places[from:to]) }

func (s *SVD[T]) side(long bool) *side[T] {
	if long {
		return &s.long
	}
	return &s.short
}

// Release gives back the memory, that of Values included.
func (s *SVD[T]) Release() {
	s.short.record.release()
	s.long.record.release()
	s.loans.release()
	*s = SVD[T]{}
}

// bidiagonalise reduces the matrix in s.long.inner to a real one with d on its diagonal and e
// below it, and sets the inner reflections and the phases of both sides.
//
// The reflections of a step, v of the columns and then u of the rows, change a to a − x·vᴴ − u·yᴴ.
// That update waits for the pass that multiplies by the next v, so a step writes a only once.
func (s *SVD[T]) bidiagonalise(d, e []float64, negligible float64) {
	n, a, lanes := len(d), s.long.inner.whole(), lanes[T]()
	work, loan := borrowZeros[T](5, max(a.Cols, a.Rows), 1)
	defer loan.Return()
	v, y, u, x, nextX := work.Row(0)[:a.Cols], work.Row(1)[:a.Cols], work.Row(2), work.Row(3), work.Row(4)
	phase := complex(1, 0)
	for k := range n {
		row := a.Row(k)
		subtractOuter(row[k:], x[k], v[k:])
		subtractOuter(row[k:], u[k], y[k:])
		x[k], u[k] = 0, 0
		clear(row[:k])
		conjugate(row[k:])
		s.short.phases[k] = phase
		d[k], phase = turn(phase, householder(row[k:], negligible))
		s.long.phases[k], e[k] = phase, 0
		if k == n-1 {
			break
		}

		top, left := (k+1)/passRows*passRows, k/lanes*lanes
		update := pass[T]{left: [2][]T{x, u}, right: [2][]T{v, y}, x: row, ax: nextX}
		update.over(a, top, a.Rows, left, a.Cols)
		x, nextX = nextX, x
		clear(x[:k+1])
		copy(v, row)

		for i, factor := k+1, conj(v[k]); i < n; i++ {
			u[i] = a.Data[i*a.Stride+k] - x[i]*factor
		}
		e[k], phase = turn(phase, householder(u[k+1:n], negligible))
		if s.short.record.kept {
			copy(s.short.inner.Row(k)[k+1:], u[k+1:])
		}

		// y = (a − x·vᴴ)ᴴ·u
		clear(y)
		multiply := pass[T]{z: u, ahz: y}
		multiply.over(a, top, a.Rows, left, a.Cols)
		clear(y[:k+1])
		subtractMultiple(y[k+1:], dot(x[k+1:n], u[k+1:n]), v[k+1:])
	}
}
