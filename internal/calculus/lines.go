package calculus

import (
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Lines are the lines along one axis of a row-major array of shape Outer × Len × Inner.
// They are numbered in the order of their first elements, and on through any further
// arrays that follow.
type Lines struct{ Outer, Len, Inner int }

// Count returns the number of lines in one array.
func (l Lines) Count() int { return l.Outer * l.Inner }

// start returns the index of the first element of line k. The others follow Inner apart.
func (l Lines) start(k int) int { return k/l.Inner*l.Inner*l.Len + k%l.Inner }

// Line copies line k of x to dst.
func (l Lines) Line(dst, x []float64, k int) {
	vec.Transpose(dst, l.Len, x[l.start(k):], l.Inner, l.Len, 1)
}

// isNarrow reports whether so few short lines lie side by side that it pays to join
// many such matrices, and transpose them as one.
func (l Lines) isNarrow() bool { return l.Inner*l.Len < 512 && l.Len < 128 }

// gather returns count lines of x from first on, end to end. It returns nil for nil.
func gather[T kernels.Scalar](l Lines, x []T, first, count int) ([]T, *scratch.Loan) {
	if x == nil {
		return nil, nil
	}
	lines, loan := scratch.Get[T](count * l.Len)
	if l.isNarrow() {
		joined, joinedLoan := scratch.Get[T](len(lines))
		defer joinedLoan.Return()
		copyRows(l, joined, x, first, false)
		vec.Transpose(lines, l.Len, joined, count, l.Len, count)
		return lines, loan
	}
	for k := 0; k < count; {
		side := min(count-k, l.Inner-(first+k)%l.Inner) // so many lie side by side
		vec.Transpose(lines[k*l.Len:], l.Len, x[l.start(first+k):], l.Inner, l.Len, side)
		k += side
	}
	return lines, loan
}

// scatter is the reverse of gather.
func scatter[T kernels.Scalar](l Lines, dst, lines []T, first int) {
	count := len(lines) / l.Len
	if l.isNarrow() {
		joined, loan := scratch.Get[T](len(lines))
		defer loan.Return()
		vec.Transpose(joined, count, lines, l.Len, count, l.Len)
		copyRows(l, joined, dst, first, true)
		return
	}
	for k := 0; k < count; {
		side := min(count-k, l.Inner-(first+k)%l.Inner)
		vec.Transpose(dst[l.start(first+k):], l.Inner, lines[k*l.Len:], l.Len, side, l.Len)
		k += side
	}
}

// copyRows copies lines of x, from first on, to a tile in which they lie side by side,
// or back from there.
func copyRows[T kernels.Scalar](l Lines, lines, x []T, first int, back bool) {
	// Only bits move, so all types can go as float32.
	size, count := len(kernels.View[float32](x[:1])), len(lines)/l.Len
	for k := 0; k < count; {
		side, matrices := min(count-k, l.Inner-(first+k)%l.Inner), 1
		if side == l.Inner {
			matrices = (count - k) / side
		}
		tile.Join(kernels.View[float32](lines[k:]), count*size, kernels.View[float32](x[l.start(first+k):]), l.Inner*size, l.Len, side*size, matrices, back)
		k += matrices * side
	}
}
