package order

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/proxkernel/prox/internal/scratch"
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

// Keep drops the values that do not exceed floor.
func (l *List) Keep(floor float64) {
	values, places, n := l.Values, l.Places[:len(l.Values)], 0
	for i, v := range values {
		values[n], places[n] = v, places[i]
		n += Bit(v > floor)
	}
	l.Values, l.Places = values[:n], places[:n]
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

// sortRun sorts by the cells of a grid that has several for each value, and then
// sorts the few cells that are out of order.
func sortRun(values []float64, places []Place, source []float64, even bool) {
	if len(values) <= few {
		insert(values, places)
		return
	}
	least, most := bounds(values)
	if least == most {
		return
	}
	size := bits.Len(uint(len(values) - 1))
	passes, width := 1, size+2
	if width > digit {
		passes = min((size+4+digit-1)/digit, 3)
		width = min((size+6)/passes, digit, 32/passes)
	}
	sortCells(values, places, newGrid(least, most, passes*width, even), passes, width)
	for i, p := range places {
		values[i] = source[p.Index()]
	}
	for i := 1; i < len(values); i++ {
		if values[i] >= values[i-1] {
			continue
		}
		start, cell := i-1, places[i].cell()
		for start > 0 && places[start-1].cell() == cell {
			start--
		}
		for i+1 < len(values) && places[i+1].cell() == cell {
			i++
		}
		sortRun(values[start:i+1], places[start:i+1], source, false)
	}
}

// sortCells orders the places by cell, one digit of the given width at a time.
func sortCells(values []float64, places []Place, g grid, passes, width int) {
	other, loan := scratch.Get[Place](len(places))
	defer loan.Return()
	counters, countersLoan := scratch.Get[uint32](2 << width)
	defer countersLoan.Return()
	counts, next := counters[:1<<width], counters[1<<width:]

	from, to := places, other
	if passes%2 == 1 {
		from, to = other, places
	}
	clear(counts)
	for i, v := range values {
		cell := g.cell(v)
		from[i] = Place(cell)<<32 | Place(uint32(places[i]))
		counts[int(cell)&(len(counts)-1)]++
	}
	for pass := range passes {
		start := uint32(0)
		for i, count := range counts {
			counts[i], start = start, start+count
		}
		if pass+1 < passes {
			clear(next)
			for _, p := range from {
				next[int(p>>((32+(pass+1)*width)&63))&(len(next)-1)]++
			}
		}
		scatter(to, from, counts, 32+pass*width)
		from, to, counts, next = to, from, next, counts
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
