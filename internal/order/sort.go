package order

import (
	"fmt"
	"math"
	"math/bits"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// CheckLen returns an error if n numbers are too many to sort or select from.
func CheckLen(n int) error {
	if int64(n) > math.MaxInt32 {
		return fmt.Errorf("the space has %d elements, want fewer than 2³¹", n)
	}
	return nil
}

// Place is where a number came from. Its upper half is working space for the sort.
type Place uint64

// Index returns the index of the number.
func (p Place) Index() int { return int(uint32(p)) }

func (p Place) cell() uint32 { return uint32(p >> 32) }

// List is some of the numbers of a slice, each with its place.
type List struct {
	Values []float64
	Places []Place
	source []float64
	loans  [2]*scratch.Loan
}

// Above lists the values that exceed floor. A list must be released.
func Above(values []float64, floor float64) List {
	l := List{source: values}
	kept, loan := scratch.Get[float64](len(values))
	places, placesLoan := scratch.Get[Place](len(values))
	n := 0
	for i, v := range values {
		kept[n], places[n] = v, Place(i)
		n += Bit(v > floor)
	}
	l.Values, l.Places, l.loans = kept[:n], places[:n], [2]*scratch.Loan{loan, placesLoan}
	return l
}

// Release gives the list's memory back.
func (l *List) Release() {
	l.loans[0].Return()
	l.loans[1].Return()
}

// Sort puts the list in ascending order. The slice that it was made from must
// not have changed.
func (l *List) Sort() { sortRun(l.Values, l.Places, l.source, true) }

// Restore reads the values from start up to end again from the slice that the list was made from.
func (l *List) Restore(start, end int) {
	for i := start; i < end; i++ {
		l.Values[i] = l.source[l.Places[i].Index()]
	}
}

// sortRun sorts by the cells of a grid that has a few for each value, and then
// sorts the few cells that are out of order.
func sortRun(values []float64, places []Place, source []float64, even bool) {
	if len(values) <= few {
		insert(values, places)
		return
	}
	size := bits.Len(uint(len(values)))
	passes, width := 1, size+1
	if width > digit {
		passes = min((size+2+digit-1)/digit, 3)
		width = min((size+3+passes-1)/passes, digit, 32/passes)
	}
	// An even grid is finer than the radix sort, by so many bits.
	g, fine := grid{}, 32-passes*width
	if even {
		// The roundings of these bounds are far below the width of a cell.
		first := values[0]
		g = newGrid(first-kernels.Overshoot(kernels.Parts(values), first, math.Inf(1)), first+loops.Peak(values, first), 32, true)
	}
	if g.density == 0 {
		least, most := bounds(values)
		if least == most {
			return
		}
		g, fine = newGrid(least, most, passes*width, false), 0
	}
	sortCells(values, places, g, fine, passes, width)
	settle(places)
	for i, p := range places {
		values[i] = source[p.Index()]
	}
	for i := 1; i < len(values); i++ {
		if values[i] >= values[i-1] {
			continue
		}
		start, cell := i-1, places[i].cell()>>fine
		for start > 0 && places[start-1].cell()>>fine == cell {
			start--
		}
		for i+1 < len(values) && places[i+1].cell()>>fine == cell {
			i++
		}
		sortRun(values[start:i+1], places[start:i+1], source, false)
	}
}

// settle moves each place down past up to three that belong after it, with no branch. That
// puts nearly all in order that the radix sort has left together.
func settle(places []Place) {
	a, b, c := Place(0), Place(0), Place(0)
	for _, p := range places[:3] {
		a, b, c = min(b, max(a, p)), min(c, max(b, p)), max(c, p)
	}
	for i, p := range places[3:] {
		places[i] = min(a, p)
		a, b, c = min(b, max(a, p)), min(c, max(b, p)), max(c, p)
	}
	rest := places[len(places)-3:]
	rest[0], rest[1], rest[2] = a, b, c
}

// sortCells orders the places by their cells but for the fine bits, one digit of the given width at a time.
func sortCells(values []float64, places []Place, g grid, fine, passes, width int) {
	other, loan := scratch.Get[Place](len(places))
	defer loan.Return()
	counters, countersLoan := scratch.Get[uint32](passes << width)
	defer countersLoan.Return()
	clear(counters)

	from, to := places, other
	if passes%2 == 1 {
		from, to = other, places
	}
	label(from, places, values, g, counters[:1<<width], fine)
	for pass := range passes {
		counts, shift := counters[pass<<width:][:1<<width], 32+fine+pass*width
		if pass > 0 {
			for _, p := range from {
				counts[int(p>>(shift&63))&(len(counts)-1)]++
			}
		}
		start := uint32(0)
		for rest := counts; len(rest) >= 4; rest = rest[4:] {
			a, b, c, d := rest[0], rest[1], rest[2], rest[3]
			rest[0], rest[1], rest[2], rest[3], start = start, start+a, start+(a+b), start+(a+b+c), start+(a+b+c+d)
		}
		scatter(to, from, counts, shift)
		from, to = to, from
	}
}

// label sets dst to the places with the cells of their values, and counts their first digits.
func label(dst, places []Place, values []float64, g grid, counts []uint32, fine int) {
	dst, places = dst[:len(values)], places[:len(values)]
	for i, v := range values {
		cell := g.cell(v)
		dst[i] = Place(cell)<<32 | Place(uint32(places[i]))
		counts[int(cell>>(fine&31))&(len(counts)-1)]++
	}
}

func scatter(to, from []Place, starts []uint32, shift int) {
	for _, p := range from {
		start := &starts[int(p>>(shift&63))&(len(starts)-1)]
		to[*start] = p
		*start++
	}
}

// insert is insertion sort.
func insert(values []float64, places []Place) {
	places = places[:len(values)]
	for i := 1; i < len(values); i++ {
		v, p, j := values[i], places[i], i
		for ; j > 0 && values[j-1] > v; j-- {
			values[j], places[j] = values[j-1], places[j-1]
		}
		values[j], places[j] = v, p
	}
}
