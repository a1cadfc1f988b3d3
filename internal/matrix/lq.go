package matrix

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/kernels"
)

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
	for j, chunk := left, vectorBytes/sizeOf[T](); j < padded.Cols; j += chunk {
		update.over(padded, top, bottom, j, min(j+chunk, padded.Cols))
	}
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

// Triangular returns the R of a = Q·R, for a finite a with at least as many rows as columns.
// The errors in each column are relative to that column's own size.
func Triangular(a Dense[float64]) Dense[float64] {
	n := a.Cols
	w, loan := borrowZeros[float64](n, a.Rows, passRows)
	defer loan.Return()
	Copy(w, Transposed, a)
	exponents := make([]int, n)
	for j := range n {
		exponents[j], _ = normalise(w.Row(j))
	}
	l, r := New[float64](n, n), New[float64](n, n)
	factorLQ(l, w, graded*belowRounding[float64]())
	for j, exponent := range exponents {
		scaling.Shift(l.Row(j), l.Row(j), exponent)
	}
	Copy(r, Transposed, l)
	return r
}

// PivotedLQ is a matrix as L·Qᵀ, where Q has as many orthonormal columns as the matrix has rank.
type PivotedLQ struct {
	// Row i of L belongs to row Order[i] of the matrix. L is 0 above its diagonal, which has no 0.
	L     Dense[float64]
	Order []int
	Q     Dense[float64]
}

// NewPivotedLQ factors a finite a, taking next the row that is furthest from the span of those
// taken. A row is dependent once errors of tolerance times the norm of each row explain that
// distance, so the rank does not depend on the scales of the rows.
func NewPivotedLQ(a Dense[float64], tolerance float64) PivotedLQ {
	w, loan := borrowZeros[float64](a.Rows, a.Cols, passRows)
	defer loan.Return()
	Copy(w, Plain, a)
	exponent, _ := normalise(w.Data)
	// A row has its own squared error, and takes on those of the pivots that it is a multiple of.
	// Up to a limit, since it is that row which is changed if it is found dependent.
	const mostGrowth = 0x1p20
	order, own, work := make([]int, a.Rows), make([]float64, a.Rows), make([]float64, a.Rows+passRows)
	for i := range order {
		order[i], own[i] = i, max(tolerance*tolerance*kernels.Inner(w.Row(i), w.Row(i)), 0x1p-800)
	}
	floors := slices.Clone(own)
	l, rank := New[float64](a.Rows, min(a.Rows, a.Cols)), 0
	var heads []int
	for ; rank < l.Cols; rank++ {
		pivot, furthest := 0, 0.0
		for i := rank; i < a.Rows; i++ {
			rest := w.Row(i)[rank:]
			if square := kernels.Inner(rest, rest); square <= floors[order[i]] {
				clear(rest)
			} else if square > furthest {
				pivot, furthest = i, square
			}
		}
		if furthest == 0 {
			break
		}
		order[rank], order[pivot] = order[pivot], order[rank]
		swap(w.Row(pivot), w.Row(rank))
		// With the row's largest element on the diagonal, the reflection leaves small elements their digits (Powell and Reid).
		row, head := w.Row(rank), rank
		for j := rank; j < a.Cols; j++ {
			if math.Abs(row[j]) > math.Abs(row[head]) {
				head = j
			}
		}
		heads = append(heads, head)
		for i := range a.Rows {
			w.Row(i)[rank], w.Row(i)[head] = w.Row(i)[head], w.Row(i)[rank]
		}
		eliminate(l.Row(rank), w, rank, a.Rows, work, 0x1p-480)
		for i := rank + 1; i < a.Rows; i++ {
			multiple, j := w.Row(i)[rank]/l.Row(rank)[rank], order[i]
			floors[j] = min(floors[j]+multiple*multiple*own[order[rank]], mostGrowth*own[j])
		}
	}
	Copy(l.Slice(rank, a.Rows, 0, rank), Plain, w.Slice(rank, a.Rows, 0, rank))
	scaling.Shift(l.Data, l.Data, exponent)
	q := New[float64](a.Cols, rank)
	for i := range rank {
		q.Row(i)[i] = 1
	}
	reflectAll(w.Slice(0, rank, 0, a.Cols), q)
	for i, head := range slices.Backward(heads) {
		swap(q.Row(i), q.Row(head))
	}
	return PivotedLQ{l.Slice(0, a.Rows, 0, rank), order, q}
}

func swap(x, y []float64) {
	for j, v := range x {
		x[j], y[j] = y[j], v
	}
}
