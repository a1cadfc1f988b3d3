package matrix

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// Multiply sets c to alpha·op(a)·op(b) + beta·c. If beta is 0, c is not read. It must overlap neither a nor b.
func Multiply[T kernels.Scalar](c Dense[T], alpha float64, opA Op, a Dense[T], opB Op, b Dense[T], beta float64) {
	MultiplyWeighted(c, alpha, opA, a, nil, opB, b, beta)
}

// MultiplyWeighted is Multiply for op(a)·diag(weights)·op(b). Nil weights are ones.
func MultiplyWeighted[T kernels.Scalar](c Dense[T], alpha float64, opA Op, a Dense[T], weights []float64, opB Op, b Dense[T], beta float64) {
	p := product[T]{c: c, a: a, b: b, opA: opA, opB: opB, weights: weights, alpha: alpha, beta: beta}
	p.run()
}

// Gram sets c to alpha·op(a)·diag(weights)·op(a)ᴴ + beta·c, with half the work of a product.
// Only c's lower triangle counts, and the result is exactly Hermitian. Nil weights are ones.
func Gram[T kernels.Scalar](c Dense[T], alpha float64, op Op, a Dense[T], weights []float64, beta float64) {
	gramLower(c, alpha, op, a, weights, beta)
	mirror(c)
}

// gramLower is Gram, but leaves the elements above the diagonal unspecified.
func gramLower[T kernels.Scalar](c Dense[T], alpha float64, op Op, a Dense[T], weights []float64, beta float64) {
	p := product[T]{c: c, a: a, b: a, opA: op, opB: op ^ Adjoint, weights: weights, alpha: alpha, beta: beta, lower: true}
	p.run()
}

// mirror makes c the Hermitian matrix that has its lower triangle.
func mirror[T kernels.Scalar](c Dense[T]) {
	const small = 16
	if n := c.Rows; n > small {
		half := roundUp(n/2, small)
		mirror(c.Slice(0, half, 0, half))
		Copy(c.Slice(0, half, half, n), Adjoint, c.Slice(half, n, 0, half))
		mirror(c.Slice(half, n, half, n))
		return
	}
	for i := range c.Rows {
		row := c.Row(i)
		for j, v := range row[:i] {
			c.Data[j*c.Stride+i] = conj(v)
		}
		row[i] = fromReal[T](real(widen(row[i])))
	}
}

// product is a call of MultiplyWeighted, done as in Goto and van de Geijn's "Anatomy of
// high-performance matrix multiplication". A block of b is packed into strips as wide as a
// tile, and stays in the second level of the cache while the rows of a go by.
//
// A complex product is a real one of twice the depth (Van Zee's 1m method): the real and
// imaginary part of an element of a multiply a row of b and i times that row.
type product[T kernels.Scalar] struct {
	c, a, b     Dense[T]
	opA, opB    Op
	weights     []float64
	alpha, beta float64
	// lower says that only the lower triangle of c is wanted.
	lower bool
}

// A block of b has at most blockDepth real rows of blockBytes each. A block of a has blockRows rows.
const blockDepth, blockBytes, blockRows = 256, 2048, 16 * tileRows

// lanes returns how many elements make a vector on the active target.
func lanes[T kernels.Scalar]() int {
	return [...]int{isa.Portable: 2 * realSize[T](), isa.NEON: 16, isa.AVX2: 32, isa.AVX512: 64}[isa.Active] / sizeOf[T]()
}

// tileWidth returns how many elements make a row of the widest tile.
func tileWidth[T kernels.Scalar]() int { return tileVectors[isa.Active] * lanes[T]() }

// evenPart returns the size, a multiple of unit, that cuts n into the fewest and most equal parts of up to limit.
func evenPart(n, limit, unit int) int {
	parts := (n + limit - 1) / limit
	return roundUp((n+parts-1)/parts, unit)
}

func (p *product[T]) run() {
	m, n := p.c.shape(Plain)
	rows, depth := p.a.shape(p.opA)
	if k, cols := p.b.shape(p.opB); rows != m || cols != n || k != depth || p.weights != nil && len(p.weights) != k {
		panic(errShape)
	}
	switch {
	case m == 0 || n == 0:
	case depth == 0:
		p.scaleC()
	case m == 1 || n == 1:
		p.runVector()
	default:
		p.runBlocks(depth)
	}
}

func (p *product[T]) scaleC() {
	beta := fromReal[T](p.beta)
	for i := range p.c.Rows {
		row := p.c.Row(i)
		if beta == 0 {
			clear(row)
		}
		for j := range row {
			row[j] *= beta
		}
	}
}

func (p *product[T]) runBlocks(depth int) {
	m, n, parts, width := p.c.Rows, p.c.Cols, sizeOf[T]()/realSize[T](), tileWidth[T]()
	kc, nc := evenPart(depth, blockDepth/parts, 1), evenPart(n, blockBytes/sizeOf[T](), width)
	packed, loan := scratch.Get[T](kc*parts*nc + kc + tileRows*lanes[T]())
	defer loan.Return()
	packed, factors, edge := packed[:kc*parts*nc], packed[kc*parts*nc:][:kc], packed[kc*parts*nc+kc:]
	var transposed Dense[T]
	if p.opA.transposes() {
		var loan *scratch.Loan
		transposed, loan = borrow[T](min(m, blockRows), kc)
		defer loan.Return()
	}

	for k := 0; k < depth; k += kc {
		kEnd, beta := min(k+kc, depth), p.beta
		if k > 0 {
			beta = 1
		}
		factors[0] = 1
		for i := 0; p.weights != nil && i < kEnd-k; i++ {
			factors[i] = fromReal[T](p.weights[k+i])
		}
		for j := 0; j < n; j += nc {
			jEnd, first := min(j+nc, n), 0
			for at := j; at < jEnd; at += width {
				p.pack(packed[(at-j)*(kEnd-k)*parts:], p.b.block(p.opB, k, kEnd, at, min(at+width, jEnd)), factors)
			}
			if p.lower {
				first = j
			}
			for i := first; i < m; i += blockRows {
				iEnd := min(i+blockRows, m)
				a := p.a.block(p.opA, i, iEnd, k, kEnd)
				if p.opA.transposes() {
					rows := transposed.Slice(0, iEnd-i, 0, kEnd-k)
					Copy(rows, Transposed, a)
					a = rows
				}
				p.multiplyBlock(p.c.Slice(i, iEnd, j, jEnd), a, packed, beta, i-j, edge)
			}
		}
	}
}

// pack writes op(b), times the factors of its rows, to a strip as wide as a tile.
func (p *product[T]) pack(strip []T, b Dense[T], factors []T) {
	rows, cols := b.shape(p.opB)
	size, width, whole := sizeOf[T](), tileWidth[T](), roundUp(cols, lanes[T]())
	dst := Dense[T]{rows, cols, width * size / realSize[T](), strip}
	inPlace := p.opB.transposes() || whole > cols
	if inPlace {
		// Stale padding could be subnormal, and slow.
		if whole > cols {
			clear(strip[:rows*dst.Stride])
		}
		Copy(dst, p.opB&Transposed, b)
		b = dst
	}
	o := scaleOperands{
		dst: pointer(strip), src: pointer(b.Data), factors: pointer(factors),
		dstStride: dst.Stride * size, srcStride: b.Stride * size, rows: rows, width: whole * size,
	}
	if p.weights != nil {
		o.factorStride = size
	}
	if p.weights != nil || !inPlace {
		o.run(realSize[T](), 0)
	}
	switch {
	case !kernels.IsComplex[T]():
	case kernels.IsNarrow[T]():
		expandComplex(kernels.View[float32](strip), rows, 2*whole, 2*width, p.opA, p.opB)
	default:
		expandComplex(kernels.View[float64](strip), rows, 2*whole, 2*width, p.opA, p.opB)
	}
}

// expandComplex writes after each row of a strip i times that row, and does the conjugation of both operands.
func expandComplex[F float32 | float64](strip []F, rows, cols, width int, opA, opB Op) {
	signA, signB := F(1), F(1)
	if opA.conjugates() {
		signA = -1
	}
	if opB.conjugates() {
		signB = -1
	}
	for i := range rows {
		row, turned := strip[2*i*width:][:cols], strip[(2*i+1)*width:][:cols]
		for j := 1; j < len(row); j += 2 {
			re, im := row[j-1], signB*row[j]
			row[j], turned[j-1], turned[j] = im, -signA*im, signA*re
		}
	}
}

// multiplyBlock sets c to alpha·a·packed + beta·c. The diagonal of the whole product
// meets c's first row in the column diagonal. Edge is room for a tile of one vector.
func (p *product[T]) multiplyBlock(c, a Dense[T], packed []T, beta float64, diagonal int, edge []T) {
	size, realSize, lanes, width := sizeOf[T](), realSize[T](), lanes[T](), tileWidth[T]()
	scalars := [2]T{fromReal[T](p.alpha), fromReal[T](beta)}
	o := tileOperands{
		alpha: unsafe.Pointer(&scalars[0]), beta: unsafe.Pointer(&scalars[1]),
		aStride: a.Stride * size, aStep: realSize, bStride: width * size, depth: a.Cols * size / realSize,
	}
	if beta != 0 {
		o.readC = 1
	}
	whole := c.Cols / lanes * lanes
	for i := 0; i < c.Rows; i += tileRows {
		o.a, o.rows, o.cStride = pointer(a.Data[i*a.Stride:]), min(tileRows, c.Rows-i), c.Stride*size
		wanted := c.Cols
		if p.lower {
			wanted = min(wanted, roundUp(diagonal+i+o.rows, lanes))
		}
		for j, end := 0, min(wanted, whole); j < end; j += width {
			o.b, o.c = pointer(packed[j*o.depth:]), pointer(c.Data[i*c.Stride+j:])
			o.run(realSize, min(width, end-j)/lanes)
		}
		if wanted > whole {
			// The kernel stores whole vectors, so the last columns go through a copy.
			part, tile := c.Slice(i, i+o.rows, whole, c.Cols), Dense[T]{o.rows, c.Cols - whole, lanes, edge}
			if beta != 0 {
				clear(edge)
				Copy(tile, Plain, part)
			}
			o.b, o.c, o.cStride = pointer(packed[whole/width*width*o.depth+whole%width:]), pointer(edge), lanes*size
			o.run(realSize, 1)
			Copy(part, Plain, tile)
		}
	}
}
