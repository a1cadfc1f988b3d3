package calculus

import (
	"github.com/proxkernel/prox/internal/scratch"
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

// gather returns count lines of x from first on, end to end. It returns nil for nil.
func gather[T kernels.Scalar](l Lines, x []T, first, count int) ([]T, *scratch.Loan) {
	if x == nil {
		return nil, nil
	}
	tile, loan := scratch.Get[T](count * l.Len)
	for k := 0; k < count; {
		side := min(count-k, l.Inner-(first+k)%l.Inner) // so many lie side by side
		vec.Transpose(tile[k*l.Len:], l.Len, x[l.start(first+k):], l.Inner, l.Len, side)
		k += side
	}
	return tile, loan
}

// scatter is the reverse of gather.
func scatter[T kernels.Scalar](l Lines, dst, tile []T, first int) {
	for k, count := 0, len(tile)/l.Len; k < count; {
		side := min(count-k, l.Inner-(first+k)%l.Inner)
		vec.Transpose(dst[l.start(first+k):], l.Inner, tile[k*l.Len:], l.Len, side, l.Len)
		k += side
	}
}

// copyRows copies lines of x, from first on, to a tile in which they lie side by side,
// or back from there.
func copyRows[T kernels.Scalar](l Lines, tile, x []T, first int, back bool) {
	count, start, side := len(tile)/l.Len, l.start(first), l.Inner-first%l.Inner
	for k := 0; k < count; k, start, side = k+side, start+side+(l.Len-1)*l.Inner, l.Inner {
		side = min(side, count-k)
		for i := range l.Len {
			to, from := tile[i*count+k:][:side], x[start+i*l.Inner:][:side]
			if back {
				to, from = from, to
			}
			copy(to, from)
		}
	}
}
