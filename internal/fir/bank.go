// Package fir applies filters of finite length to periodic data, on the kernels.
package fir

import (
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
)

// Bank is two filters of one even length, which share their loads.
type Bank struct{ P, Q []float64 }

// Apply sets u to Σ P[m]·input(m) and v to Σ Q[m]·input(m), four taps at a time.
func Apply[T kernels.Scalar](b *Bank, u, v []T, input func(m int) []T) {
	clear(u)
	clear(v)
	first, second := kernels.Parts(u), kernels.Parts(v)
	for m := 0; m < len(b.P); m += 4 {
		var p, q [4]float64
		x0, x1 := kernels.Parts(input(m)), kernels.Parts(input(m+1))
		x2, x3 := x0, x1 // with taps of 0, where only two are left
		if m+2 < len(b.P) {
			x2, x3 = kernels.Parts(input(m+2)), kernels.Parts(input(m+3))
			p, q = [4]float64(b.P[m:]), [4]float64(b.Q[m:])
		} else {
			p[0], p[1], q[0], q[1] = b.P[m], b.P[m+1], b.Q[m], b.Q[m+1]
		}
		loops.AddFilters(first, second, first, second, x0, x1, x2, x3, p[0], q[0], p[1], q[1], p[2], q[2], p[3], q[3])
	}
}

// Wrap returns i modulo n, and divides only where a filter crosses the boundary.
func Wrap(i, n int) int {
	if uint(i) < uint(n) {
		return i
	}
	return (i%n + n) % n
}

// ReadWrapped fills dst from the periodic extension of x, from the given index on.
func ReadWrapped[T kernels.Scalar](dst, x []T, from int) {
	for from = Wrap(from, len(x)); len(dst) > 0; from = 0 {
		dst = dst[copy(dst, x[from:]):]
	}
}
