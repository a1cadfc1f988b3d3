package matrix

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/vec"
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

// sweep is the rotations of the rows i and i + 1, for i from first up to last.
type sweep struct{ first, last int }

// record is the rotations on one side of a matrix. One that is not kept has only the latest.
type record struct {
	kept      bool
	sweeps    list[sweep]
	rotations list[rotation]
}

func newRecord(n int, kept bool) (r record) {
	r.kept = kept
	r.rotations.reserve(2 * n)
	if kept {
		// A value takes about two sweeps, of half the order on average.
		r.sweeps.reserve(4 * n)
		r.rotations.reserve(n * n)
	}
	return r
}

// add returns room for the rotations of one or two sweeps over the same rows.
func (r *record) add(first, last, count int) []rotation {
	if !r.kept {
		return r.rotations.items[:count*(last-first)]
	}
	vec.Fill(r.sweeps.extend(count), sweep{first, last})
	return r.rotations.extend(count * (last - first))
}

func (r *record) release() {
	r.sweeps.loan.Return()
	r.rotations.loan.Return()
}

// replay multiplies a strip of the given width by the product of the rotations. Its rows before top are 0,
// and so are those after bottom. Sweeps that meet only those are skipped, which saves a third.
func (r *record) replay(strip []float64, width, top, bottom int) {
	rotations, vectors := r.rotations.items, width/lanes[float64]()
	for _, s := range slices.Backward(r.sweeps.items) {
		if s.first <= bottom && s.last >= top {
			last := min(s.last, bottom+1)
			o := rotateOperands{
				lastRow: pointer(strip[last*width:]), lastRotation: pointer(rotations[len(rotations)-1-(s.last-last):]), count: last - s.first,
			}
			o.run(8, vectors)
			top, bottom = min(top, s.first), max(bottom, last)
		}
		rotations = rotations[:len(rotations)-(s.last-s.first)]
	}
}
