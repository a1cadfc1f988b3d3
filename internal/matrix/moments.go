package matrix

import (
	"math"
	"slices"
)

// Moments returns Σ weights[i]·zᵢzᵢᵀ, where zᵢ is row i of a less shift, then 1, then entry i of
// each of more. It reads a once. It asks proceed often, and gives up if that returns false.
//
// A band of the zᵢ is both operands of the tile kernel as it lies, so nothing is packed.
func Moments(a Dense[float64], shift []float64, more [][]float64, weights []float64, proceed func() bool) (_ Dense[float64], ok bool) {
	// A strip of a band stays in the first level of the cache.
	const bandRows = 96
	n, p := a.shape(Plain)
	size := p + 1 + len(more)
	sums, sumsLoan := borrowZeros[float64](size, size, 1)
	defer sumsLoan.Return()
	buffer, loan := borrowZeros[float64](bandRows, size, 1)
	defer loan.Return()
	shift = append(shift[:p:p], make([]float64, lanes[float64]())...)
	// Equal weights are one factor, and others go into the rows.
	roots, factor, even := slices.Repeat([]float64{1}, bandRows), 1.0, n > 0 && slices.Equal(weights[1:], weights[:n-1])
	if even {
		factor = weights[0]
	}
	for first := 0; first < n; first += bandRows {
		if !proceed() {
			return Dense[float64]{}, false
		}
		band := buffer.Slice(0, min(bandRows, n-first), 0, size)
		for i := 0; !even && i < band.Rows; i++ {
			roots[i] = math.Sqrt(weights[first+i])
		}
		shiftRows(band, a.Slice(first, first+band.Rows, 0, p), shift, roots)
		for i, root := range roots[:band.Rows] {
			band.Data[i*band.Stride+p] = root
		}
		for k, column := range more {
			for i, v := range column[first:][:band.Rows] {
				band.Data[i*band.Stride+p+1+k] = roots[i] * v
			}
		}
		var next []float64
		if end := first + band.Rows; end < n && a.Stride < 2*p { // or else most of that is other columns
			next = a.Data[end*a.Stride : (min(end+bandRows, n)-1)*a.Stride+p]
		}
		addLowerGram(sums, factor, band, next)
	}
	result := New[float64](size, size)
	Copy(result, Plain, sums)
	mirror(result)
	return result, true
}

// shiftRows sets the first columns of dst to diag(factors)·(a − shift). It overwrites the rest of
// their last vector, and reads as much of shift.
func shiftRows(dst, a Dense[float64], shift, factors []float64) {
	const size = 8
	whole, rows := roundUp(a.Cols, lanes[float64]()), a.Rows
	for ; rows > 0 && (rows-1)*a.Stride+whole > len(a.Data); rows-- { // its last vector would leave a's memory
		for j, v := range a.Row(rows - 1) {
			dst.Row(rows - 1)[j] = factors[rows-1] * (v - shift[j])
		}
	}
	if rows > 0 && whole > 0 {
		o := shiftOperands{
			dst: pointer(dst.Data), src: pointer(a.Data), factors: pointer(factors), shift: pointer(shift),
			dstStride: dst.Stride * size, srcStride: a.Stride * size, factorStride: size, rows: rows, width: whole * size,
		}
		o.run(size, 0)
	}
}

// addLowerGram adds alpha·aᵀa to the lower triangle of c. The rows of both are padded to whole vectors.
// Meanwhile it brings next into the cache.
func addLowerGram(c Dense[float64], alpha float64, a Dense[float64], next []float64) {
	const size = 8
	scalars, lanes, width := []float64{alpha, 1}, lanes[float64](), tileWidth[float64]()
	o := tileOperands{
		alpha: pointer(scalars), beta: pointer(scalars[1:]), readC: 1, depth: a.Rows,
		aStride: size, aStep: a.Stride * size, bStride: a.Stride * size, cStride: c.Stride * size,
	}
	share := len(next)/((c.Rows+tileRows-1)/tileRows*(c.Cols/width+2)/2) + 1 // for each tile
	for j := 0; j < c.Cols; j += width {
		for i := j; i < c.Rows; i += tileRows {
			if count := min(share, len(next)); count > 0 {
				fetch := fetchOperands{memory: pointer(next), width: count * size}
				fetch.run(size, 0)
				next = next[count:]
			}
			o.a, o.b, o.c, o.rows = pointer(a.Data[i:]), pointer(a.Data[j:]), pointer(c.Data[i*c.Stride+j:]), min(tileRows, c.Rows-i)
			o.run(size, min(width, roundUp(i+o.rows-j, lanes))/lanes)
		}
	}
}
