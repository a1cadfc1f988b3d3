package matrix

import (
	"cmp"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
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

// list is a slice that grows in borrowed memory.
type list[E any] struct {
	items []E
	loan  *scratch.Loan
}

func (l *list[E]) reserve(n int) {
	items, loan := scratch.Get[E](n)
	items = items[:copy(items, l.items)]
	l.loan.Return()
	l.items, l.loan = items, loan
}

// extend adds n unspecified items, and returns them.
func (l *list[E]) extend(n int) []E {
	have := len(l.items)
	if have+n > cap(l.items) {
		l.reserve(2 * (have + n))
	}
	l.items = l.items[:have+n]
	return l.items[have:]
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

// place is a value, and its position on the diagonal.
type place struct {
	value    float64
	position int
}

// sortValues sets places to the diagonal d in descending order, and d to those values times 2^exponent.
func sortValues(places []place, d []float64, exponent int) {
	for i, value := range d {
		places[i] = place{value, i}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(b.value, a.value) })
	for i, p := range places {
		d[i] = math.Ldexp(p.value, exponent)
	}
}

// side is one of the unitary factors of a decomposition: the product of the reflections of
// outer and then of inner, the diagonal matrix of the phases, the rotations, and that of the signs if there are any.
type side[T kernels.Scalar] struct {
	outer, inner Dense[T]
	phases       []complex128
	record       record
	signs        []float64
}

// columns sets dst to the columns of the factor at the given places.
func (s *side[T]) columns(dst Dense[T], places []place) {
	n, count, width := len(s.phases), len(places), tileWidth[float64]()
	if rows, cols := dst.shape(Plain); rows != max(s.outer.Cols, s.inner.Cols) || cols != count {
		panic(errShape)
	}
	if count == 0 {
		return
	}
	if !s.record.kept {
		panic("matrix: the decomposition was made without vectors")
	}
	z, loan := borrowZeros[T](dst.Rows, roundUp(count, lanes[T]()), 1)
	defer loan.Return()
	strip, stripLoan := scratch.Get[float64]((n + 1) * width)
	defer stripLoan.Return()
	strip, squares := strip[:n*width], strip[n*width:]
	order, orderLoan := scratch.Get[int](count)
	defer orderLoan.Return()

	// Neighbours on the diagonal share a strip, since they skip the same sweeps.
	for j := range order {
		order[j] = j
	}
	slices.SortFunc(order, func(a, b int) int { return places[a].position - places[b].position })
	for columns := range slices.Chunk(order, width) {
		// Two vectors take as long as one, since each rotation waits for the one before.
		if half := 2 * lanes[float64](); len(columns) <= half {
			width = min(width, half)
		}
		strip := strip[:n*width]
		clear(strip)
		for lane, j := range columns {
			strip[places[j].position*width+lane] = vec.At(s.signs, places[j].position)
		}
		s.record.replay(strip, width, places[columns[0]].position, places[columns[len(columns)-1]].position)
		// Most of the rounding errors of so many rotations are in the lengths of the vectors.
		// Near 1, the inverse root of a square is 1.5 − square/2.
		clear(squares)
		for row := range slices.Chunk(strip, width) {
			for lane, v := range row[:len(columns)] {
				squares[lane] += v * v
			}
		}
		for i, phase := range s.phases {
			row, from := z.Row(i), strip[i*width:][:len(columns)]
			for lane, j := range columns {
				row[j] = narrow[T](times(phase, from[lane]*(1.5-squares[lane]/2)))
			}
		}
	}
	reflectAll(s.inner, z)
	reflectAll(s.outer, z)
	Copy(dst, Plain, z.Slice(0, z.Rows, 0, count))
}

// loans is the memory that a decomposition holds.
type loans struct {
	all   [8]*scratch.Loan
	count int
}

func (l *loans) add(loan *scratch.Loan) {
	l.all[l.count] = loan
	l.count++
}

func (l *loans) release() {
	for _, loan := range l.all[:l.count] {
		loan.Return()
	}
}

// hold borrows n elements until l is released.
func hold[E any](l *loans, n int) []E {
	memory, loan := scratch.Get[E](n)
	l.add(loan)
	return memory
}

// holdZeros is borrowZeros until l is released.
func holdZeros[T kernels.Scalar](l *loans, rows, cols, multiple int) Dense[T] {
	a, loan := borrowZeros[T](rows, cols, multiple)
	l.add(loan)
	return a
}
