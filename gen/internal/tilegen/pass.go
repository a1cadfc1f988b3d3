package main

import "fmt"

// The routines here scale points by gains that depend on their norms, in one loop, so that
// reading, dividing and writing overlap. Source points to their arguments, a tile.normPass.

// The register tiles counts the tiles, and size points to the arguments.
const count, pass = tiles, size

// normRows takes points that lie end to end.
func normRows(r routine, m machine) {
	normPass(r, m, true, func(save func(v, vector int)) {
		m.field(table, pass, "mask")
		for vector := range 2 {
			sumPoints(r, m, fmt.Sprint(vector), false)
			save(0, vector)
		}
	})
}

// normColumns takes points that lie side by side.
func normColumns(r routine, m machine) {
	normPass(r, m, r.flatBytes > r.rowBytes, func(save func(v, vector int)) {
		for vector := 0; vector < 2; vector += r.sums() {
			sumColumns(r, m, fmt.Sprint("_", vector))
			for v := range r.sums() {
				save(v, vector+v)
			}
		}
	})
}

// normPass finds the norms of a tile, scales the tile before, and then finds the gains. That
// keeps each step from waiting for the last. If spreads is set, a gain serves several numbers of a run.
func normPass(r routine, m machine, spreads bool, sum func(save func(v, vector int))) {
	slots := gainsKernel(r.rowBytes).Program.Slots
	cell := func(store bool, v int, name string, vector int) {
		m.move(store, v, rows, (2*slots[name]+vector)*m.bytes())
	}
	// locate points dst to the current tile's part of an array, which has so many bytes for each.
	locate := func(dst int, array, bytes string) {
		m.field(column, pass, array)
		m.field(spare, pass, bytes)
		m.multiplyAdd(dst, spare, count, column)
	}
	m.copy(pass, source)
	m.constant(count, 0)
	m.label("tile")
	locate(flat, "summed", "tileBytes")
	m.field(stride, pass, "summedStride")
	m.field(n, pass, "summedLen")
	sum(func(v, vector int) {
		m.root(v, r.rowBytes)
		cell(true, v, "norms", vector)
	})
	m.constant(spare, 0)
	m.jumpUnlessLess(spare, count, "gains")

	m.label("scale")
	locate(flat, "dst", "tileBytes")
	m.field(spare, pass, "tileBytes")
	m.subtract(flat, spare)
	m.clear(zero)
	for to, name := range []string{source: "toSource", table: "spread", n: "runLen", stride: "runStride", row: "runs", pitch: "toAhead"} {
		if name != "" {
			m.field(to, pass, name)
		}
	}
	m.field(column, pass, "streams")
	m.constant(spare, 0)
	m.jumpIfLess(spare, column, "stream")
	for _, r.store = range []bool{false, true} {
		label := either(r.store, "cached", "stream")
		m.label(label)
		m.copy(cursor, flat)
		for vector := range 2 {
			use := func(v int) {
				m.prefetchIndexed(cursor, pitch, 0, 1)
				scaleVector(r, m, v, 2*nextTiles)
			}
			if cell(false, 0, "gains", vector); !spreads {
				use(0)
				continue
			}
			m.copy(column, n)
			m.copy(spare, table)
			end := fmt.Sprint(label, "End", vector)
			if !r.store && r.flatBytes == r.rowBytes {
				scaleFours(r, m, fmt.Sprint("four", vector), end)
			}
			spreadFactors(m, fmt.Sprint(label, vector), use)
			m.label(end)
		}
		m.addScaled(flat, flat, stride, 1)
		m.countDown(row, label)
		m.jump("gains")
	}

	m.label("gains")
	m.field(spare, pass, "tiles")
	m.jumpUnlessLess(count, spare, "done")
	locate(cursor, "radii", "radiiBytes")
	for vector := range 2 {
		m.move(false, 0, cursor, vector*m.bytes())
		cell(true, 0, "radii", vector)
	}
	m.field(flat, pass, "shared")
	m.gains(r.rowBytes)
	locate(cursor, "lengths", "rowBytes")
	m.move(false, 2, flat, 0)
	for vector := range 2 {
		cell(false, 0, "lengths", vector)
		m.move(true, 0, cursor, vector*m.bytes())
		m.arithmetic(add, 2, 0, r.rowBytes)
	}
	m.move(true, 2, flat, 0)
	m.add(count, 1)
	m.field(spare, pass, "tiles")
	m.jumpIfLess(count, spare, "tile")
	m.jump("scale")
	m.label("done")
}

// scaleFours does the work of spreadFactors and scaleVector four vectors at a time, since the loop
// would be half their instructions. It jumps to end if none is left.
func scaleFours(r routine, m machine, label, end string) {
	const spread, factors, count = 1, 0, 4
	m.jumpIfBelow(column, count, label+"Rest")
	m.label(label)
	for i := range count {
		at := i * m.bytes()
		if at%line == 0 {
			m.prefetchIndexed(cursor, pitch, at, 1)
		}
		m.move(false, spread, spare, at)
		m.shuffle(spread, factors)
		m.arithmeticFrom(multiply, scaled, spread, cursor, source, at, r.rowBytes)
		m.arithmetic(add, scaled, zero, r.rowBytes)
		m.move(true, scaled, cursor, at)
	}
	m.add(cursor, count*m.bytes())
	m.add(spare, count*m.bytes())
	m.add(column, -count)
	m.jumpUnlessBelow(column, count, label)
	m.jumpIfBelow(column, 1, end)
	m.label(label + "Rest")
}
