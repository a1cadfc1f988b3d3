package jacobi

import "iter"

// Storage says how a square matrix lies in a slice: row by row, or Packed, as the lower
// triangle of a Hermitian matrix by columns, with √2 on the entries off the diagonal.
type Storage struct {
	Order  int
	Packed bool
}

// Len returns the number of elements.
func (s Storage) Len() int {
	if s.Packed {
		return s.Order * (s.Order + 1) / 2
	}
	return s.Order * s.Order
}

// Entry is an element on or below the diagonal.
type Entry struct {
	Row, Col int
	// Index is its place, and Mirror that of the element at Col, Row, or −1 if that is not stored.
	Index, Mirror int
}

// Lower yields the entries of the lower triangle, by columns.
func (s Storage) Lower() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		for j, n, count := 0, s.Order, 0; j < n; j++ {
			for i := j; i < n; i, count = i+1, count+1 {
				e := Entry{i, j, i*n + j, j*n + i}
				if s.Packed {
					if e.Index, e.Mirror = count, count; i != j {
						e.Mirror = -1
					}
				}
				if !yield(e) {
					return
				}
			}
		}
	}
}
