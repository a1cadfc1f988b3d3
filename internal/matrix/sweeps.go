package matrix

import (
	"math"
	"math/bits"
	"slices"
)

// The QR iteration finds the values of a tridiagonal or bidiagonal matrix by sweeps of plane
// rotations, and the vectors are the columns of the product of all those. Here it only records
// them. Any columns can then be had by applying the record, backwards, to unit vectors. They
// are orthogonal however close the values are, and each costs the same.

// rotation is the matrix with the rows (c, −s) and (s, c).
type rotation struct{ c, s float64 }

// newRotation returns the rotation whose first column is (f, g)/r.
func newRotation(f, g float64) (_ rotation, r float64) {
	square := f*f + g*g
	if square < 0x1p-960 {
		return rotation{1, 0}, f
	}
	r = math.Sqrt(square)
	return rotation{f / r, g / r}, r
}

// sweep is the rotations of the rows i and i + 1, for i from first up to last. They start at an offset in a block of the record.
type sweep struct{ first, last, block, offset int }

// record is the rotations on one side of a matrix. One that is not kept has only the latest.
//
// A matrix of order n takes about n² of them. They fill blocks of a fraction of that, so that
// little memory is wasted and none is copied. The later blocks double, to hold the worst case.
type record struct {
	kept   bool
	sweeps list[sweep]
	blocks [2 * equalBlocks]list[rotation]
	last   int // the block in use
}

const equalBlocks = 10

// init prepares r for a matrix of order n.
func (r *record) init(n int, kept bool) {
	r.kept = kept
	if !kept {
		r.blocks[0].reserve(2 * n)
		return
	}
	r.sweeps.reserve(4 * n)
	r.blocks[0].reserve(1 << bits.Len(uint(max(n*n/8, 4*n))))
}

// add returns room for the rotations of one or two sweeps over the same rows.
func (r *record) add(first, last, count int) []rotation {
	block, each := &r.blocks[r.last], last-first
	if !r.kept {
		return block.items[:count*each]
	}
	if len(block.items)+count*each > cap(block.items) {
		r.last++
		block = &r.blocks[r.last]
		block.reserve(cap(r.blocks[0].items) << max(r.last-equalBlocks+1, 0))
	}
	for k := range count {
		r.sweeps.extend(1)[0] = sweep{first, last, r.last, len(block.items) + k*each}
	}
	return block.extend(count * each)
}

func (r *record) release() {
	r.sweeps.loan.Return()
	for _, block := range r.blocks[:r.last+1] {
		block.loan.Return()
	}
}

// replay multiplies a strip of the given width by the product of the rotations. Its rows before top are 0,
// and so are those after bottom. Sweeps that meet only those are skipped, which saves a third.
func (r *record) replay(strip []float64, width, top, bottom int) {
	vectors := width / lanes[float64]()
	for _, s := range slices.Backward(r.sweeps.items) {
		if s.first <= bottom && s.last >= top {
			last := min(s.last, bottom+1)
			o := rotateOperands{lastRow: pointer(strip[last*width:]), count: last - s.first}
			o.lastRotation = pointer(r.blocks[s.block].items[s.offset+o.count-1:])
			o.run(8, vectors)
			top, bottom = min(top, s.first), max(bottom, last)
		}
	}
}
