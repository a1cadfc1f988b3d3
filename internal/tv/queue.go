package tv

import "github.com/proxkernel/prox/internal/scratch"

// queue holds items[head:tail]. Its memory follows its length, which is usually far below
// that of the signal. It must be released.
type queue[E any] struct {
	items      []E
	head, tail int
	loan       *scratch.Loan
}

func (q *queue[E]) len() int { return q.tail - q.head }

// reserve makes room for n items after the tail. It may move the others.
func (q *queue[E]) reserve(n int) {
	if q.tail+n > len(q.items) {
		q.move(n)
	}
}

func (q *queue[E]) move(n int) {
	kept := q.items[q.head:q.tail]
	// A third stays free, so that moves take constant amortised time.
	if need := len(kept) + n; need+need/2 > len(q.items) {
		defer q.loan.Return()
		q.items, q.loan = scratch.Get[E](max(2*need, 2*len(q.items), 256))
	}
	q.head, q.tail = 0, copy(q.items, kept)
}

func (q *queue[E]) release() { q.loan.Return() }
