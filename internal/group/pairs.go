package group

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// A short group of 2ᵏ real numbers has its squares added by pairwise summation. Seen as complex
// numbers, neighbours pair up, so elementwise kernels do that without a transposition.

// pairBytes is the most bytes in a tile of such groups.
const pairBytes = 16 << 10

func bytesOf[T kernels.Scalar](n int) int { return n * int(unsafe.Sizeof(T(0))) }

// addsPairs reports whether pairwise summation suits the groups.
func (p *partition[T]) addsPairs() bool {
	n := p.Len * vec.PartsPerElement[T]()
	if p.onePoint && bytesOf[T](p.Len) > 64 && widthOf[T]() > 1 {
		return false // a group fills vectors of its own
	}
	return p.listed == nil && n >= 2 && n <= 32 && n&(n-1) == 0
}

type pair interface{ complex64 | complex128 }

// asPairs returns the start of x as a complex number for each number in each, and each as their reals.
func asPairs[C pair, F float](x, each []F) ([]C, kernels.Reals[C]) {
	return unsafe.Slice((*C)(unsafe.Pointer(&x[:2*len(each)][0])), len(each)), kernels.Reals[C](kernels.Parts(each))
}

// sumPairs sets dst to the sums of the squares of blocks of n numbers. C is a pair of F.
func sumPairs[C pair, F float](dst, spare, x []F, n int) {
	x = x[:len(dst)*n]
	for left := n; left > 1; left /= 2 {
		half := dst
		if left > 2 {
			half, spare = spare[:len(x)/2], spare[len(x)/2:]
		}
		if pairs, sums := asPairs[C](x, half); left == n {
			loops.SquareModulus(sums, pairs)
		} else {
			loops.SumParts(sums, pairs)
		}
		x = half
	}
}

// sumRowPairs gives the bits of sumPairs for groups with an element in each of some rows.
func sumRowPairs[T kernels.Scalar](dst, spare kernels.Reals[T], x []T, rows, stride int) {
	n, half := dst.Len(), rows/2
	switch {
	case rows == 1:
		loops.SquareModulus(dst, x[:n])
	case rows == 2 && !kernels.IsComplex[T]():
		loops.SquareModulus(dst, x[:n])
		loops.AddSquareModulus(dst, dst, x[stride:][:n])
	default:
		second := spare.Slice(0, n)
		sumRowPairs(dst, spare, x, half, stride)
		sumRowPairs(second, spare.Slice(n, spare.Len()), x[half*stride:], half, stride)
		kernels.AddScaled(dst, dst, second, 1)
	}
}
