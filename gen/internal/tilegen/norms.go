package main

import (
	"fmt"
	"slices"
)

// The routines here sum the squares of points and scale points, without a transposition.
//
// Both sums add in one order, so that the bits do not depend on how the points lie. Number i
// of a point goes to the partial sum i mod L, where a vector has L lanes. Then the upper half
// of the partial sums is added to the lower, until one is left.

// squares writes to rows the sums of the squares of points that start stride bytes apart, for
// so many vectors of sums as tiles says. A point is n whole vectors and a last, in which the
// mask at table clears what lies past its end.
func squares(r routine, m machine) {
	m.label("points")
	sumPoints(r, m, "", true)
	m.move(true, 0, rows, 0)
	m.add(rows, m.bytes())
	m.countDown(tiles, "points")
}

// sumPoints leaves one vector of those sums in register 0, and moves flat on. Its labels end with suffix.
func sumPoints(r routine, m machine, suffix string, prefetch bool) {
	lanes := m.bytes() / r.flatBytes
	data, other, mask := lanes, lanes+1, lanes+2
	// holder[k] is the register whose sum ends up in lane k.
	holder := fold(lanes, m.bytes(), func(_, _, _ int) {})
	addVector := func(first, last bool) {
		m.copy(cursor, row)
		for k, sum := range holder {
			index, to := either(k%2 == 1, none, stride), either(first, data, sum)
			if last {
				m.arithmeticFrom(and, to, mask, cursor, index, 0, r.flatBytes)
			} else {
				m.loadIndexed(to, cursor, index)
			}
			if prefetch {
				m.prefetchIndexed(cursor, index, nextTiles, 1)
			}
			if first {
				m.arithmetic(multiply, sum, sum, r.flatBytes)
			} else {
				m.addSquare(sum, data, r.flatBytes)
			}
			if k%2 == 1 {
				m.addScaled(cursor, cursor, stride, 2)
			}
		}
	}
	m.move(false, mask, table, 0)
	m.constant(spare, 0)
	m.copy(row, flat)
	m.jumpIfLess(spare, n, "long"+suffix)
	addVector(true, true)
	m.copy(flat, cursor)
	m.jump("fold" + suffix)
	m.label("long" + suffix)
	addVector(true, false)
	m.copy(flat, cursor)
	m.copy(column, n)
	m.jump("next" + suffix)
	m.label("vector" + suffix)
	addVector(false, false)
	m.label("next" + suffix)
	m.add(row, m.bytes())
	m.countDown(column, "vector"+suffix)
	addVector(false, true)
	m.label("fold" + suffix)
	fold(lanes, m.bytes(), func(a, b, span int) { addHalves(m, a, b, other, span, r.flatBytes) })
}

// addHalves sets a to the sums of neighbouring runs of span bytes, of both a and b.
func addHalves(m machine, a, b, other, span, bytes int) {
	m.unzip(other, a, b, true, span)
	m.unzip(a, a, b, false, span)
	m.arithmetic(add, a, other, bytes)
}

// fold merges registers in pairs until register 0 has the total of each. It returns where the
// lanes of that come from.
func fold(lanes, bytes int, merge func(a, b, span int)) []int {
	totals := make([][]int, lanes)
	for v := range totals {
		totals[v] = []int{v}
	}
	for left, span := lanes/2, bytes/2; left > 0; left, span = left/2, span/2 {
		for v := range left {
			merge(v, v+left, span)
			a, b, run := totals[v], totals[v+left], len(totals[v])
			if span < piece { // short runs stay in their piece
				run /= bytes / piece
			}
			totals[v] = nil
			for at := 0; at < len(a); at += run {
				totals[v] = slices.Concat(totals[v], a[at:at+run], b[at:at+run])
			}
		}
	}
	return totals[0]
}

// columnSquares writes to rows the sums of the squares of points that lie side by side in n runs,
// stride bytes apart, for so many pairs of vectors as tiles says. A point has r.flatBytes in each run.
func columnSquares(r routine, m machine) {
	m.label("tile")
	sumColumns(r, m, "")
	for v := range r.sums() {
		m.move(true, v, rows, v*m.bytes())
	}
	m.add(rows, r.sums()*m.bytes())
	m.countDown(tiles, "tile")
}

// sums returns how many vectors of sums come from two vectors of each run.
func (r routine) sums() int { return 2 * r.rowBytes / r.flatBytes }

// sumColumns leaves the sums of one such pair in the first registers, and moves flat on. Its labels end with suffix.
func sumColumns(r routine, m machine, suffix string) {
	const data, other = 12, 14
	partials := m.bytes() / r.flatBytes
	toRun := func(run int) {
		m.constant(column, run)
		m.multiplyAdd(cursor, column, stride, flat)
	}
	// sum leaves in v and v + 1 the total of the runs first, first + step, and so on.
	var sum func(v, first, step int)
	sum = func(v, first, step int) {
		if step < partials {
			sum(v, first, 2*step)
			absent := fmt.Sprint("without", first+step, suffix)
			m.constant(column, first+step)
			m.jumpUnlessLess(column, n, absent)
			sum(v+2, first+step, 2*step)
			m.arithmetic(add, v, v+2, r.rowBytes)
			m.arithmetic(add, v+1, v+3, r.rowBytes)
			m.label(absent)
			return
		}
		m.clear(v)
		m.clear(v + 1)
		toRun(first)
		m.label(fmt.Sprint("run", first, suffix))
		m.prefetch(cursor, 2*restOfRow, 2*m.bytes())
		for i := range 2 {
			m.move(false, data+i, cursor, i*m.bytes())
			m.addSquare(v+i, data+i, r.rowBytes)
		}
		m.addScaled(cursor, cursor, pitch, 1)
		m.add(column, partials)
		m.jumpIfLess(column, n, fmt.Sprint("run", first, suffix))
	}
	m.constant(spare, partials)
	m.constant(column, 0)
	m.multiplyAdd(pitch, spare, stride, column)
	sum(0, 0, 1)
	switch {
	case r.flatBytes == r.rowBytes:
	case m.bytes() > piece: // add the real and imaginary parts, and keep the points in order
		m.unzip(2, 0, 1, true, piece)
		m.unzip(0, 0, 1, false, piece)
		addHalves(m, 0, 2, other, r.rowBytes, r.rowBytes)
	default:
		addHalves(m, 0, 1, other, r.rowBytes, r.rowBytes)
	}
	m.add(flat, 2*m.bytes())
}

// scale sets flat to source times the factors in the first row of each tile, plus 0, in pitch runs
// that are stride bytes apart. A run has so many vectors as tiles says. A vector of factors serves
// n of them, and the table has a shuffle for each. If r.store is set it writes past the cache.
func scale(r routine, m machine) {
	eachRun(m, func() {
		for vector := range 2 {
			m.move(false, 0, row, vector*m.bytes())
			m.copy(column, n)
			m.limit(column, tiles, 0)
			m.subtract(tiles, column)
			m.copy(spare, table)
			spreadFactors(m, fmt.Sprint("vector", vector), func(v int) { scaleVector(r, m, v, 2*nextTiles) })
			m.jumpUnlessLess(column, tiles, "next")
		}
		m.addScaled(row, row, size, 1)
		m.jump("tile")
		m.label("next")
	})
}

// spreadFactors calls use with so many shuffles of register 0 as column says, from the table at spare.
func spreadFactors(m machine, label string, use func(v int)) {
	const spread = 1
	m.label(label)
	m.move(false, spread, spare, 0)
	m.shuffle(spread, 0)
	use(spread)
	m.add(spare, m.bytes())
	m.countDown(column, label)
}

// nextColumns is the distance to the next tile of many planes, which the cache must hold all of.
const nextColumns = 4096

// scaleColumns is scale where n is 1 and the factors follow each other.
func scaleColumns(r routine, m machine) {
	eachRun(m, func() {
		m.move(false, 0, row, 0)
		scaleVector(r, m, 0, nextColumns)
		m.add(row, m.bytes())
		m.countDown(tiles, "tile")
	})
}

const scaled, zero = 2, 3

func eachRun(m machine, body func()) {
	m.clear(zero)
	m.subtract(source, flat)
	m.label("run")
	m.copy(row, rows)
	m.copy(cursor, flat)
	m.argument(tiles)
	m.label("tile")
	body()
	m.addScaled(flat, flat, stride, 1)
	m.countDown(pitch, "run")
}

// scaleVector does the vector at cursor. If it writes past the cache, it asks for the source so many bytes ahead.
func scaleVector(r routine, m machine, factors, ahead int) {
	m.arithmeticFrom(multiply, scaled, factors, cursor, source, 0, r.rowBytes)
	m.arithmetic(add, scaled, zero, r.rowBytes)
	if r.store {
		m.prefetchIndexed(cursor, source, ahead, 2)
		m.storePastCache(scaled, cursor, 0)
	} else {
		m.prefetch(cursor, restOfRow, m.bytes())
		m.move(true, scaled, cursor, 0)
	}
	m.add(cursor, m.bytes())
}
