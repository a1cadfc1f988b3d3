package matrix

import (
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// line is the size of a cache line, which is a whole number of vectors on every target.
const line = 64

// padded returns the least stride for n elements that is an odd number of cache lines.
// Rows are then aligned, and a column is spread over all sets of the cache.
func padded[T kernels.Scalar](n int) int {
	perLine := line / sizeOf[T]()
	return ((n+perLine-1)/perLine | 1) * perLine
}

// borrow lends a matrix with a padded stride and unspecified elements.
func borrow[T kernels.Scalar](rows, cols int) (Dense[T], *scratch.Loan) {
	stride := padded[T](cols)
	data, loan := scratch.Get[T](rows * stride)
	return Dense[T]{rows, cols, stride, data}, loan
}

// borrowZeros lends a matrix of zeros that is followed by more, up to a multiple of the given number of rows.
func borrowZeros[T kernels.Scalar](rows, cols, multiple int) (Dense[T], *scratch.Loan) {
	a, loan := borrow[T](roundUp(rows, multiple), cols)
	clear(a.Data)
	a.Rows = rows
	return a, loan
}

// whole returns a with the padding that borrow has given it, up to a whole cache line.
func (a Dense[T]) whole() Dense[T] {
	a.Rows, a.Cols = len(a.Data)/a.Stride, roundUp(a.Cols, line/sizeOf[T]())
	return a
}

// list is a slice that grows in borrowed memory.
type list[E any] struct {
	items []E
	loan  *scratch.Loan
}

func (l *list[E]) reserve(n int) {
	items, loan := scratch.Get[E](n)
	items = items[:copy(items, l.items)]
	l.loan.Return()
	l.items, l.loan = items, loan
}

// extend adds n unspecified items, and returns them.
func (l *list[E]) extend(n int) []E {
	have := len(l.items)
	if have+n > cap(l.items) {
		l.reserve(have + have/2 + n)
	}
	l.items = l.items[:have+n]
	return l.items[have:]
}

// loans is the memory that a decomposition holds.
type loans struct {
	all   [8]*scratch.Loan
	count int
}

func (l *loans) add(loan *scratch.Loan) {
	l.all[l.count] = loan
	l.count++
}

func (l *loans) release() {
	for _, loan := range l.all[:l.count] {
		loan.Return()
	}
}

// hold borrows n elements until l is released.
func hold[E any](l *loans, n int) []E {
	memory, loan := scratch.Get[E](n)
	l.add(loan)
	return memory
}

// holdZeros is borrowZeros until l is released.
func holdZeros[T kernels.Scalar](l *loans, rows, cols, multiple int) Dense[T] {
	a, loan := borrowZeros[T](rows, cols, multiple)
	l.add(loan)
	return a
}
