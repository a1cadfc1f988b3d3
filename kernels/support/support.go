// Package support has the checks and the dispatch that generated kernels call.
// Users' own code has no need of it.
package support

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/isa"
)

// Chunk is the most elements that assembly is given at once. Assembly cannot
// be preempted, so longer calls would hold up the garbage collector.
const Chunk = 1 << 15

// ShortChunk replaces Chunk where sums are kept in float32, whose rounding
// error grows with the number of terms.
const ShortChunk = 1 << 11

// AVX512 reports whether kernels run on AVX-512.
func AVX512() bool { return isa.Active == isa.AVX512 }

// AVX2 reports whether kernels run on AVX2.
func AVX2() bool { return isa.Active == isa.AVX2 }

// NEON reports whether kernels run on NEON.
func NEON() bool { return isa.Active == isa.NEON }

// Overlap reports whether a and b, of equal length, share memory other than
// element for element.
func Overlap[A, B any](a []A, b []B) bool {
	p, q := uintptr(unsafe.Pointer(unsafe.SliceData(a))), uintptr(unsafe.Pointer(unsafe.SliceData(b)))
	sizeA, sizeB := unsafe.Sizeof(a[0]), unsafe.Sizeof(b[0])
	return (p^q)|(sizeA^sizeB) != 0 && (p-q < sizeB*uintptr(len(a)) || q-p < sizeA*uintptr(len(a)))
}

// Stream reports whether dst is best written past the cache: it is large, and
// src, which is being read anyway, is elsewhere.
func Stream[A, B any](dst []A, src []B) bool {
	return uintptr(len(dst))*unsafe.Sizeof(dst[0]) >= isa.StreamBytes &&
		unsafe.Pointer(unsafe.SliceData(dst)) != unsafe.Pointer(unsafe.SliceData(src))
}

// Copy is the built-in copy for slices of equal length, with a chance for the
// garbage collector to stop it after every chunk.
func Copy[T any](dst, src []T) {
	for i := 0; i < len(dst); i += Chunk {
		copyChunk(dst[i:min(i+Chunk, len(dst))], src[i:])
	}
}

//go:noinline
func copyChunk[T any](dst, src []T) { copy(dst, src) }

// Half returns a multiple of chunk near the middle of n > chunk elements.
func Half(n, chunk int) int { return ((n-1)/chunk + 1) / 2 * chunk }

// Choose returns a if the condition holds, and otherwise b. On integers the
// compiler makes that a conditional move.
func Choose[U uint32 | uint64](condition bool, a, b U) U {
	if condition {
		return a
	}
	return b
}
