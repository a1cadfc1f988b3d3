// Package scratch lends working memory, so that operators do not allocate.
package scratch

import (
	"math/bits"
	"sync"
	"unsafe"
)

// line is the size of a cache line, to which loans are aligned.
const line = 64

// pools[k] holds loans of line<<k bytes.
var pools [bits.UintSize]sync.Pool

// Loan is borrowed memory.
type Loan struct {
	start unsafe.Pointer
	class int
}

// Get lends n elements with unspecified values. E must hold no pointers.
func Get[E any](n int) ([]E, *Loan) {
	var element E
	class := bits.Len(uint(max(n*int(unsafe.Sizeof(element))-1, 0) / line))
	loan, _ := pools[class].Get().(*Loan)
	if loan == nil {
		// The allocator aligns a power of two to its size, up to a page.
		memory := make([]uint64, line/8<<class)
		loan = &Loan{unsafe.Pointer(&memory[0]), class}
	}
	return unsafe.Slice((*E)(loan.start), n), loan
}

// Return gives the memory back. It must not be used afterwards. A nil Loan is empty.
func (l *Loan) Return() {
	if l != nil {
		pools[l.class].Put(l)
	}
}
