package matrix

import (
	"cmp"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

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
	if count == 0 && dst.Cols == 0 {
		return
	}
	if !s.record.kept {
		panic("matrix: the decomposition was made without vectors")
	}
	if rows, cols := dst.shape(Plain); rows != max(s.outer.Cols, s.inner.Cols) || cols != count {
		panic(errShape)
	}
	// Products are quickest on whole vectors. But padding a long factor of few columns would take many times the matrix's memory.
	rows, cols := dst.Rows, roundUp(count, lanes[T]())
	if padded[T](cols) > 2*n {
		rows = s.inner.Cols
	}
	z, loan := borrowZeros[T](rows, cols, 1)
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
	if rows == dst.Rows {
		reflectAll(s.outer, z)
	}
	Copy(dst.Slice(0, rows, 0, count), Plain, z.Slice(0, rows, 0, count))
	if rows < dst.Rows {
		for i := rows; i < dst.Rows; i++ {
			clear(dst.Row(i))
		}
		reflectAll(s.outer, dst)
	}
}
