package matrix

import (
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// borrowZeros lends a matrix of zeros that is followed by more, up to a multiple of the given number of rows.
func borrowZeros[T kernels.Scalar](rows, cols, multiple int) (Dense[T], *scratch.Loan) {
	a, loan := borrow[T](roundUp(rows, multiple), cols)
	clear(a.Data)
	a.Rows = rows
	return a, loan
}

// eliminate reflects the columns of a from k on so that row k ends at the diagonal. It moves
// that row to l, leaves the reflection in its place, and applies that to the rows up to end.
// A is from borrowZeros, and work has an element for each of its rows and their padding.
func eliminate[T kernels.Scalar](l []T, a Dense[T], k, end int, work []T, negligible float64) {
	padded := a.whole()
	v := padded.Row(k)
	copy(l, v[:k])
	clear(v[:k])
	conjugate(v[k:])
	l[k] = conj(narrow[T](householder(v[k:], negligible)))

	top, bottom, left := (k+1)/passRows*passRows, roundUp(end, passRows), k/lanes[T]()*lanes[T]()
	clear(work[top:bottom])
	addTimes(work[top:bottom], padded.Slice(top, bottom, left, padded.Cols), v[left:])
	clear(work[top : k+1])
	update := pass[T]{left: [2][]T{work}, right: [2][]T{v}}
	update.over(padded, top, bottom, left, padded.Cols)
}

// factorLQ sets the lower triangle of l so that a·H₀·H₁·… = (L 0), and overwrites a with
// the reflections. A is from borrowZeros, and has no more rows than columns.
func factorLQ[T kernels.Scalar](l, a Dense[T], negligible float64) {
	// A panel is reduced row by row, and the rows below it by products.
	panel := reflectionBlock
	if a.Rows <= 8*reflectionBlock {
		panel /= 2
	}
	n := a.Rows
	work, loan := borrow[T](2*panel, max(n, panel))
	defer loan.Return()
	tall, tallLoan := borrow[T](n, panel)
	defer tallLoan.Return()
	for k := 0; k < n; k += panel {
		end := min(k+panel, n)
		for i := k; i < end; i++ {
			eliminate(l.Row(i), a, i, end, work.Data, negligible)
		}
		if end == n {
			break
		}
		vt, rest := a.Slice(k, end, k, a.Cols), a.Slice(end, n, k, a.Cols)
		triangle, w, wh := work.Slice(0, panel, 0, panel), tall.Slice(end, n, 0, panel), work.Slice(panel, 2*panel, 0, n-end)
		coupling(triangle, vt)
		Multiply(w, 1, Plain, rest, Transposed, vt, 0)
		Copy(wh, Adjoint, w)
		SolveLower(Plain, triangle, wh)
		Multiply(rest, -1, Adjoint, wh, Conjugated, vt, 1)
	}
}
