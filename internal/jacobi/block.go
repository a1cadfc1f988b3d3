package jacobi

import (
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/points"
)

const (
	// blockBytes bounds the size of the tiles that are worked on together, if there are several.
	blockBytes = 48 << 10
	// mostSweeps is about three times what any matrix has been seen to need.
	mostSweeps = 40
)

// Block is the decompositions of some matrices.
type Block struct {
	plan  *Plan
	tiles points.Tiles
	loan  *scratch.Loan
	// Cap is the most matrices that it takes, and count how many it has.
	Cap, count int
}

// Borrow returns a block for up to count matrices, in tiles of the given width. It must be returned.
func (p *Plan) Borrow(count, width int) Block {
	t := points.Tiles{Width: width, Rows: p.rows, Count: 1}
	for t.Count*width < count && 2*t.Count*p.rows*width*8 <= blockBytes {
		t.Count *= 2
	}
	b := Block{plan: p, tiles: t, Cap: min(t.Count*width, count)}
	b.tiles.Data, b.loan = scratch.Get[float64](t.Count * p.rows * width)
	for k := range t.Count {
		for _, c := range p.constants {
			for lane, row := 0, b.tiles.Row(k, c.row); lane < len(row); lane++ {
				row[lane] = c.value
			}
		}
	}
	return b
}

// Return gives the block's memory back.
func (b *Block) Return() { b.loan.Return() }

func (b *Block) run(p program) { p.run(&b.tiles, b.plan.parts == 2) }

// from returns the tiles from a row on, and the shape of n numbers for each matrix.
func (b *Block) from(row, n int) (tile.Tiles[float64], tile.Shape) {
	width := b.tiles.Width
	return tile.Tiles[float64]{Data: b.tiles.Data[row*width:], Width: width, Pitch: width, Size: b.tiles.Rows * width},
		tile.Shape{Len: n, Count: b.count, PointStride: n, Stride: 1}
}

func load[T kernels.Scalar](b *Block, row, n int, x []T) {
	if tiles, shape := b.from(row, n); kernels.IsNarrow[T]() {
		tile.Load(&tiles, kernels.View[float32](x), &shape)
	} else {
		tile.Load(&tiles, kernels.View[float64](x), &shape)
	}
}

func store[T kernels.Scalar](b *Block, dst []T, row, n int) {
	if tiles, shape := b.from(row, n); kernels.IsNarrow[T]() {
		tile.Store(kernels.View[float32](dst), &tiles, &shape)
	} else {
		tile.Store(kernels.View[float64](dst), &tiles, &shape)
	}
}

// Decompose finds the values of the matrices of x, which descend up to rounding, and their
// Frobenius norms. A singular value that is rounding noise may be 0. The norm is NaN for a
// matrix that has no result: one that is not finite, is of extreme size or has not converged.
func Decompose[T kernels.Scalar](b *Block, values, norms []float64, x []T) {
	p := b.plan
	b.count = len(norms)
	b.tiles.Count = (b.count-1)/b.tiles.Width + 1
	load(b, p.input, p.elements*p.parts, x)
	b.run(p.start)
	moving := true
	for sweeps := 0; moving && sweeps < mostSweeps; sweeps++ {
		b.run(p.sweep)
		moving = b.endSweep()
	}
	b.run(p.finish)
	store(b, values, p.values, p.order)
	store(b, norms, normRow, 1)
	for k := 0; moving && k < b.count; k++ {
		if b.tiles.Row(k/b.tiles.Width, activeRow)[k%b.tiles.Width] != 0 {
			norms[k] = math.NaN()
		}
	}
}

// endSweep leaves active the matrices that need another sweep, and reports whether there are any.
func (b *Block) endSweep() bool {
	var flags uint64
	for k := range b.tiles.Count {
		moving := b.tiles.Row(k, movingRow)
		copy(b.tiles.Row(k, activeRow), moving)
		for i := 0; flags == 0 && i < len(moving); i++ {
			flags = math.Float64bits(moving[i])
		}
		clear(moving)
	}
	return flags != 0
}

// Filter sets dst to the rectangular matrices with each singular value multiplied by its gain.
// The error is ε times the largest value times the largest gain.
func Filter[T kernels.Scalar](b *Block, dst []T, gains []float64) {
	p := b.plan
	load(b, p.weights, p.order, gains)
	b.run(p.filter)
	store(b, dst, p.output, p.elements*p.parts)
}

// Compose sets dst to the matrices with the given values in place of their own, and with or without
// the skew part of square ones. The vectors are orthonormal, but for those of singular values that
// are within a few digits of rounding noise. It must be the last use of the decompositions.
func Compose[T kernels.Scalar](b *Block, dst []T, values []float64, skew bool) {
	p := b.plan
	load(b, p.weights, p.order, values)
	if b.run(p.compose); skew {
		b.run(p.skew)
	}
	store(b, dst, p.output, p.elements*p.parts)
}
