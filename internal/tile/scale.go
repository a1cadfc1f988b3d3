package tile

import (
	"encoding/binary"
	"sync/atomic"
	"unsafe"

	"github.com/proxkernel/prox/internal/isa"
)

// Longest is the most numbers that a point may have in tiles that are wider than 1.
const Longest = 1024

// spreads keeps the results of spread by target, width of a number and length.
var spreads [isa.AVX512 + 1][2][Longest + 1]atomic.Pointer[[]byte]

// spread returns n shuffles of a vector that has a number for each of some points. Laid end
// to end, their results have each number n times.
func spread[F Float](n int) []byte {
	kept := &spreads[isa.Active][sizeOf[F]()/8][n]
	if table := kept.Load(); table != nil {
		return *table
	}
	var table []byte
	for at := range n * Width[F]() / 2 * sizeOf[F]() {
		from := at/sizeOf[F]()/n*sizeOf[F]() + at%sizeOf[F]()
		if isa.Active == isa.NEON { // it shuffles bytes, and the others 32-bit words
			table = append(table, byte(from))
		} else if at%4 == 0 {
			table = binary.LittleEndian.AppendUint32(table, uint32(from/4))
		}
	}
	kept.Store(new(table))
	return table
}

// Scale sets each of count points of dst to that of x times its number in the first row of t,
// plus 0. It may read a vector past the last of those numbers. If pastCache is set, it writes
// as Stream does if the runs are aligned. The caller checks the bounds.
func Scale[F Float](dst, x []F, t *Tiles[F], count int, r *Runs, pastCache bool) {
	done, n, size := 0, r.Len, sizeOf[F]()
	if lanes := t.Width / 2; lanes > 0 && count*n >= lanes {
		routine, to, table := choose[F, F](scale32, scale64, -1, -1), unsafe.Pointer(&dst[0]), unsafe.Pointer(nil)
		if n == 1 && t.Size == t.Width {
			routine += scaleColumns32 - scale32
		} else {
			table = unsafe.Pointer(&spread[F](n)[0])
		}
		if pastCache && r.Aligned(to, size) {
			routine += streamScale32 - scale32
		}
		done = count * n &^ (lanes - 1)
		routine.run(unsafe.Pointer(&t.Data[0]), to, r.Count, t.Size*size, r.Stride*size, n, over(done, lanes), unsafe.Pointer(&x[0]), table)
	}
	if done == count*n {
		return
	}
	// What is left is less than a vector, and so within a tile. In portable Go it is everything.
	first, step := done/n, t.Size
	factors := t.Data[over(first, t.Width)*t.Size+first&(t.Width-1):]
	if t.Width > 1 {
		step = 1
	}
	for run := range r.Count {
		at, next, end := run*r.Stride+done, run*r.Stride+(first+1)*n, run*r.Stride+count*n
		if scaleRuns(dst[at:next], x[at:], factors, step, next-at); next < end {
			scaleRuns(dst[next:end], x[next:], factors[step:], step, n)
		}
	}
}

// Unaligned returns how many points of at most two numbers come before a cache line starts in x.
func Unaligned[F Float](x []F, n int) int {
	return over(int(-uintptr(unsafe.Pointer(unsafe.SliceData(x)))%line), n*sizeOf[F]())
}

// product returns a·b, which the conversion keeps from being fused into a sum.
func product[F Float](a, b F) F { return F(a * b) } //nolint:unconvert // it rounds

// scaleRuns multiplies run k of n numbers by factors[k·step].
func scaleRuns[F Float](dst, x, factors []F, step, n int) {
	if x = x[:len(dst)]; n == 1 {
		for k, v := range x {
			dst[k] = product(factors[k*step], v) + 0
		}
		return
	}
	if n%4 == 0 {
		for i, k := 0, 0; i < len(x); k += step {
			for factor, end := factors[k], i+n; i < end; i += 4 {
				z, v := (*[4]F)(dst[i:i+4]), (*[4]F)(x[i:i+4])
				z[0], z[1], z[2], z[3] = product(factor, v[0])+0, product(factor, v[1])+0, product(factor, v[2])+0, product(factor, v[3])+0
			}
		}
		return
	}
	for k := 0; len(x) > 0; k, dst, x = k+step, dst[n:], x[n:] {
		factor, run := factors[k], dst[:n]
		for i, v := range x[:n] {
			run[i] = product(factor, v) + 0
		}
	}
}
