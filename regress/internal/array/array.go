// Package array has the small operations on slices that the parts of regress share.
package array

import (
	"math"
	"slices"

	f64 "github.com/proxkernel/prox/kernels/float64"
)

// Resize returns a slice of length n, in buffer if it has room. Its contents are unspecified.
func Resize[E any](buffer []E, n int) []E {
	if n > cap(buffer) { // along a path most buffers keep growing
		return make([]E, n, max(n, 2*cap(buffer)))
	}
	return buffer[:n]
}

// Zeros is Resize with every entry set to zero.
func Zeros[E any](buffer []E, n int) []E {
	if n > cap(buffer) {
		return Resize(buffer, n)
	}
	clear(buffer[:n])
	return buffer[:n]
}

// Gather returns the entries of x at index, in buffer if it has room.
func Gather[E any](buffer, x []E, index []int) []E {
	buffer = Resize(buffer, len(index))
	for k, i := range index {
		buffer[k] = x[i]
	}
	return buffer
}

// Scatter is the reverse of Gather.
func Scatter(x, values []float64, index []int) {
	for k, i := range index {
		x[i] = values[k]
	}
}

// Sequence returns 0, 1, …, n − 1.
func Sequence(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

// Split cuts x into count equal parts.
func Split(x []float64, count int) [][]float64 {
	return slices.Collect(slices.Chunk(x, len(x)/count))
}

// CountPositive returns the number of entries above 0.
func CountPositive(x []float64) int {
	return int(f64.CountOutside(x, math.Inf(-1), 0))
}

// Finite reports whether v is neither NaN nor infinite.
func Finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// FirstNonFinite returns the index of the first NaN or infinity in x, or -1.
func FirstNonFinite(x []float64) int {
	if Finite(f64.MaxModulus(x)) {
		return -1
	}
	return slices.IndexFunc(x, func(v float64) bool { return !Finite(v) })
}
