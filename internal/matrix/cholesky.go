package matrix

import (
	"math"

	"github.com/proxkernel/prox/kernels"
)

// leaf is the order at which the recursions of this file turn to plain loops.
const leaf = 16

// Cholesky overwrites the lower triangle of a Hermitian a with the L of a = L·Lᴴ, and leaves
// the elements above the diagonal unspecified. It returns a.Rows if a is positive definite.
// Otherwise it returns the index of the first pivot that is not positive, and the rows before
// that hold their factor.
func Cholesky[T kernels.Scalar](a Dense[T]) (pivots int) {
	n, cols := a.shape(Plain)
	if n != cols {
		panic(errShape)
	}
	if n <= leaf {
		return choleskyByRows(a)
	}
	half := roundUp(n/2, leaf)
	top, below := a.Slice(0, half, 0, half), a.Slice(half, n, 0, half)
	if pivots = Cholesky(top); pivots < half {
		return pivots
	}
	// The block above the diagonal is free to hold the adjoint of the one below, which a solve by rows needs.
	beside, rest := a.Slice(0, half, half, n), a.Slice(half, n, half, n)
	Copy(beside, Adjoint, below)
	SolveLower(Plain, top, beside)
	Copy(below, Adjoint, beside)
	update := product[T]{c: rest, a: below, b: beside, alpha: -1, beta: 1, lower: true}
	update.run()
	return half + Cholesky(rest)
}

func choleskyByRows[T kernels.Scalar](a Dense[T]) (pivots int) {
	var inverses [leaf]T
	for i := range a.Rows {
		row := a.Row(i)
		for j := 0; j <= i; j++ {
			rest := row[j]
			for k, v := range a.Row(j)[:j] {
				rest -= row[k] * conj(v)
			}
			if j < i {
				row[j] = rest * inverses[j]
				continue
			}
			pivot := real(widen(rest))
			if !(pivot > 0) {
				return i
			}
			row[i], inverses[i] = fromReal[T](math.Sqrt(pivot)), fromReal[T](1/math.Sqrt(pivot))
		}
	}
	return a.Rows
}

// SolveLower sets b to op(L)⁻¹·b, where L is the lower triangle of l and has a real
// diagonal, and op is Plain or Adjoint.
func SolveLower[T kernels.Scalar](op Op, l, b Dense[T]) {
	n, cols := l.shape(Plain)
	if n != cols || n != b.Rows || kernels.IsComplex[T]() && op != Plain && op != Adjoint {
		panic(errShape)
	}
	if b.Cols == 0 {
		return
	}
	if n <= leaf {
		substitute(op, l, b)
		return
	}
	half := roundUp(n/2, leaf)
	l0, b0, l1, b1 := l.Slice(0, half, 0, half), b.Slice(0, half, 0, b.Cols), l.Slice(half, n, half, n), b.Slice(half, n, 0, b.Cols)
	if op.transposes() {
		l0, b0, l1, b1 = l1, b1, l0, b0
	}
	SolveLower(op, l0, b0)
	Multiply(b1, -1, op, l.Slice(half, n, 0, half), Plain, b0, 1)
	SolveLower(op, l1, b1)
}

// substitute is SolveLower a row at a time.
func substitute[T kernels.Scalar](op Op, l, b Dense[T]) {
	n, size := l.Rows, sizeOf[T]()
	// For real rows the product's kernel needs no packing, and takes all whole vectors.
	whole, lanes, width := 0, lanes[T](), tileWidth[T]()
	if !kernels.IsComplex[T]() {
		whole = b.Cols / lanes * lanes
	}
	for done := range n {
		// Row i takes multiples of the rows from first on, whose factors are step apart in l.
		i, first, step := done, 0, 1
		factors := l.Data[i*l.Stride:]
		if op.transposes() {
			i = n - 1 - done
			first, step, factors = i+1, l.Stride, l.Data[min(i+1, n-1)*l.Stride+i:]
		}
		row, inverse, from := b.Row(i), fromReal[T](1/real(widen(l.Data[i*l.Stride+i]))), 0
		if done > 0 {
			scalars := [2]T{-inverse, inverse}
			o := tileOperands{
				a: pointer(factors), alpha: pointer(scalars[:]), beta: pointer(scalars[1:]),
				aStep: step * size, bStride: b.Stride * size, rows: 1, depth: done, readC: 1,
			}
			for ; from < whole; from = min(from+width, whole) {
				o.b, o.c = pointer(b.Row(first)[from:]), pointer(row[from:])
				o.run(size, min(width, whole-from)/lanes)
			}
		}
		row = row[from:]
		for k := 0; k < done && len(row) > 0; k++ {
			factor := factors[k*step]
			if op.transposes() {
				factor = conj(factor)
			}
			for j, v := range b.Data[(first+k)*b.Stride+from:][:len(row)] {
				row[j] -= factor * v
			}
		}
		for j := range row {
			row[j] *= inverse
		}
	}
}
