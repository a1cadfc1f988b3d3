// Package jacobi decomposes many small matrices at once, with one in each lane, by the
// one-sided Jacobi method in float64.
//
// The method rotates pairs of rows of a square matrix until all are orthogonal. Row i is
// then σᵢ·vᵢᴴ, a singular value times a right vector. A matrix that is not square is first
// reduced to the R of its QR factorisation, and a Hermitian one is shifted so that its
// eigenvalues are its singular values.
//
// A [Plan] spells that out for one shape, as lists of vector operations on the rows of a
// tile. A [Block] runs the lists. No operation mixes lanes, and a matrix that has converged
// is left alone, so a result does not depend on the other matrices.
package jacobi

import (
	"math"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels/points"
)

// operation names a kernel. A call through a variable would move the tiles to the heap.
type operation int

const (
	addProduct operation = iota
	measure
	normalize
	dot
	deflate
	angle
	rotate
)

// step is one call of a kernel.
type step struct {
	operation operation
	list      points.List
}

// program is steps in order.
type program []step

// add appends an operation on vectors of n numbers, to the last step if that is alike.
func (p *program) add(op operation, n int, rows ...int) {
	if last := len(*p) - 1; last < 0 || (*p)[last].operation != op || (*p)[last].list.Len != n {
		*p = append(*p, step{op, points.List{Len: n}})
	}
	(*p)[len(*p)-1].list.Add(rows...)
}

func (p program) run(t *points.Tiles, isComplex bool) {
	for i := range p {
		switch op, list := p[i].operation, &p[i].list; {
		case op == angle && isComplex:
			loops.ComplexAngle(t, list)
		case op == angle:
			loops.RealAngle(t, list)
		case op == rotate && isComplex:
			loops.ComplexRotate(t, list)
		case op == rotate:
			loops.RealRotate(t, list)
		case op == dot && isComplex:
			loops.ComplexDot(t, list)
		case op == dot:
			loops.RealDot(t, list)
		case op == deflate && isComplex:
			loops.ComplexDeflate(t, list)
		case op == deflate:
			loops.RealDeflate(t, list)
		case op == normalize:
			loops.NormalizeVector(t, list)
		case op == measure:
			loops.MeasureMatrix(t, list)
		default:
			loops.AddProduct(t, list)
		}
	}
}

// The first rows of a tile are the status of its matrices, which the templates describe.
const (
	statusRow, activeRow, movingRow, normRow, shiftRow = 0, 1, 2, 3, 4
	statusRows                                         = 5
)

// Plan is the work for matrices of one shape.
type Plan struct {
	// A matrix has so many elements of so many parts, and order values.
	elements, parts, order int
	rows                   int // in a tile
	constants              []constant
	// These are where a matrix is loaded, where a result is left, and the values and their weights.
	input, output, values, weights int

	start, sweep, finish program
	// filter and compose leave the results of [Filter] and [Compose], and skew adds the skew part to one.
	filter, compose, skew program
}

// constant is a row with one value in all lanes.
type constant struct {
	row   int
	value float64
}

// matrix is a row-major matrix within a tile.
type matrix struct{ first, cols, parts int }

// at returns the row of the tile that has the real part of an element.
func (m matrix) at(i, j int) int { return m.first + (i*m.cols+j)*m.parts }

// reserve returns the first of n new rows. Two spare ones follow, which a load may overwrite.
func (p *Plan) reserve(n int) int {
	p.rows += n + 2
	return p.rows - n - 2
}

func (p *Plan) matrix(rows, cols int) matrix {
	return matrix{p.reserve(rows * cols * p.parts), cols, p.parts}
}

func (p *Plan) constant(value float64) int {
	for _, c := range p.constants {
		if c.value == value {
			return c.row
		}
	}
	p.constants, p.rows = append(p.constants, constant{p.rows, value}), p.rows+1
	return p.rows - 1
}

func newPlan(elements, parts, order int) *Plan {
	p := &Plan{elements: elements, parts: parts, order: order, rows: statusRows}
	p.input, p.values, p.weights = p.reserve(elements*parts), p.reserve(order), p.reserve(order)
	p.start.add(measure, elements*parts, statusRow, p.input)
	return p
}

// multiply sets the row dst to the product of two others.
func (p *Plan) multiply(to *program, dst, a, x int) { to.add(addProduct, 1, dst, a, x, p.constant(0)) }

// transpose sets dst to the transpose of x, which has so many rows. Row i of x is multiplied by
// the number in factors + i, unless factors is negative.
func (p *Plan) transpose(to *program, dst, x matrix, rows, factors int) {
	for i := range rows {
		factor := factors + i
		if factors < 0 {
			factor = p.constant(1)
		}
		for k := range x.cols * p.parts {
			p.multiply(to, dst.at(k/p.parts, i)+k%p.parts, factor, x.at(i, 0)+k)
		}
	}
}

// orthonormalize applies modified Gram–Schmidt to the rows of x, and leaves the coefficients
// in the upper triangle of r.
func (p *Plan) orthonormalize(to *program, x, r matrix) {
	for i := range p.order {
		to.add(normalize, x.cols*p.parts, r.at(i, i), x.at(i, 0), statusRow)
		for j := i + 1; j < p.order; j++ {
			to.add(deflate, x.cols, r.at(i, j), x.at(j, 0), x.at(i, 0))
		}
	}
}

// diagonalize plans the sweeps over the rows of b, which end as the right vectors vᵢᴴ.
//
// The pairs are taken row by row, and the longer of each goes first, which sorts the values.
// Pairs with the same i + j are disjoint, so their angles are found together to hide latency.
func (p *Plan) diagonalize(b matrix) {
	n := p.order
	rotations := p.reserve(n / 2 * (p.parts + 1))
	for sum := 1; sum <= 2*n-3; sum++ {
		first := max(sum-n+1, 0)
		for i := first; 2*i < sum; i++ {
			p.sweep.add(angle, n, rotations+(i-first)*(p.parts+1), b.at(i, 0), b.at(sum-i, 0), statusRow)
		}
		for i := first; 2*i < sum; i++ {
			p.sweep.add(rotate, n, rotations+(i-first)*(p.parts+1), b.at(i, 0), b.at(sum-i, 0))
		}
	}
	for i := range n {
		p.finish.add(normalize, n*p.parts, p.values+i, b.at(i, 0), statusRow)
	}
}

// weigh sets a Hermitian matrix at dst to Σ weightᵢ·vᵢ·vᵢᴴ, given the rows vᵢᴴ. It needs room
// for another square matrix, and reserves one more.
func (p *Plan) weigh(to *program, dst int, s Storage, vectors, weighted matrix) {
	n, plain := p.order, p.matrix(p.order, p.order)
	p.transpose(to, plain, vectors, n, -1)
	p.transpose(to, weighted, vectors, n, p.weights)
	for e := range s.Lower() {
		to.add(dot, n, dst+e.Index*p.parts, weighted.at(e.Col, 0), plain.at(e.Row, 0))
	}
	for e := range s.Lower() {
		for part := range p.parts {
			switch at := dst + e.Index*p.parts + part; {
			case e.Mirror < 0:
				p.multiply(to, at, p.constant(math.Sqrt2), at)
			case e.Row != e.Col:
				p.multiply(to, dst+e.Mirror*p.parts+part, p.constant(conjugateSign(part)), at)
			case part == 1:
				p.multiply(to, at, p.constant(0), at)
			}
		}
	}
}

// conjugateSign returns what conjugation multiplies a part by.
func conjugateSign(part int) float64 { return float64(1 - 2*part) }

// Rectangular returns the plan for the singular values of matrices whose elements have so many parts.
func Rectangular(rows, cols, parts int) *Plan {
	n, long := min(rows, cols), max(rows, cols)
	p := newPlan(rows*cols, parts, n)
	// The matrix is held both ways round. The tall copy lasts, and the wide one is used up.
	given, transposed := matrix{p.input, cols, parts}, p.matrix(cols, rows)
	tall, wide, result := given, transposed, func(i, j int) int { return p.output + (i*cols+j)*parts }
	if rows < cols {
		tall, wide, result = transposed, given, func(i, j int) int { return p.output + (j*cols+i)*parts }
	}
	vectors, weighted, square := p.matrix(n, n), p.matrix(n, n), p.matrix(n, n)
	p.output = wide.first
	for k := range n * n * parts {
		if rows == cols {
			p.multiply(&p.start, vectors.first+k, p.constant(1), p.input+k)
		} else {
			p.multiply(&p.start, vectors.first+k, p.constant(0), p.constant(0))
		}
	}
	if rows != cols {
		p.transpose(&p.start, transposed, given, rows, -1)
		p.orthonormalize(&p.start, wide, vectors)
	}
	p.diagonalize(vectors)

	p.weigh(&p.filter, square.first, Storage{Order: n}, vectors, weighted)
	for k := range long * n {
		p.filter.add(dot, n, result(k/n, k%n), tall.at(k/n, 0), square.at(k%n, 0))
	}

	// The left vector X·vᵢ/σᵢ is in error by ε·σ₁/σᵢ. Making each orthogonal to those of larger
	// values moves it no further than that, and so changes X by only ε·σ₁.
	for k := range long * n {
		p.compose.add(dot, n, wide.at(k%n, k/n), vectors.at(k%n, 0), tall.at(k/n, 0))
	}
	p.orthonormalize(&p.compose, wide, square)
	p.transpose(&p.compose, tall, wide, n, -1)
	p.transpose(&p.compose, weighted, vectors, n, p.weights)
	for k := range long * n {
		p.compose.add(dot, n, result(k/n, k%n), weighted.at(k%n, 0), tall.at(k/n, 0))
	}
	return p
}

// Hermitian returns the plan for the eigenvalues of the Hermitian parts of square matrices.
func Hermitian(s Storage, parts int) *Plan {
	n := s.Order
	p := newPlan(s.Len(), parts, n)
	hermitian, vectors, spare, one := p.matrix(n, n), p.matrix(n, n), p.reserve(n*parts), p.constant(1)
	p.output = p.reserve(s.Len() * parts)
	for e := range s.Lower() {
		for part := range parts {
			sign, at := conjugateSign(part), hermitian.at(e.Row, e.Col)+part
			own, mirror := e.Index*parts+part, e.Mirror*parts+part
			if e.Mirror < 0 {
				p.multiply(&p.start, at, p.constant(1/math.Sqrt2), p.input+own)
			} else {
				p.multiply(&p.start, at, p.constant(0.5), p.input+own)
				p.start.add(addProduct, 1, at, p.constant(sign/2), p.input+mirror, at)

				p.multiply(&p.skew, spare, p.constant(0.5), p.input+own)
				p.skew.add(addProduct, 1, spare, p.constant(-sign/2), p.input+mirror, spare)
				if p.skew.add(addProduct, 1, p.output+own, one, spare, p.output+own); e.Row != e.Col {
					p.skew.add(addProduct, 1, p.output+mirror, p.constant(-sign), spare, p.output+mirror)
				}
			}
			if e.Row != e.Col {
				p.multiply(&p.start, hermitian.at(e.Col, e.Row)+part, p.constant(sign), at)
			}
		}
	}
	for k := range n * n * parts {
		shift := p.constant(0)
		if k%((n+1)*parts) == 0 {
			shift = shiftRow
		}
		p.start.add(addProduct, 1, vectors.first+k, one, hermitian.first+k, shift)
	}
	p.diagonalize(vectors)
	// The lengths of the rows have the errors of all their rotations, relative to the shift. Rayleigh
	// quotients do not. The imaginary part of each lands on the next, before that is written.
	for i := range n {
		for j := range n {
			p.finish.add(dot, n, spare+j*parts, vectors.at(i, 0), hermitian.at(j, 0))
		}
		p.finish.add(dot, n, p.values+i, spare, vectors.at(i, 0))
	}
	p.weigh(&p.compose, p.output, s, vectors, hermitian)
	return p
}
