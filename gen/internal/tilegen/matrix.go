package main

import (
	"fmt"
	"slices"
	"strings"
)

// This file has the kernels of package matrix. Each is written once, for every target
// including portable Go, and for numbers of 4 and 8 bytes.

// family is kernels that take the same operands, as the fields of a struct.
type family struct {
	name, doc      string
	pointers, ints string // the names of the fields. Strides and widths are in bytes
	onlyFloat64    bool
	// variants returns the numbers by which package matrix asks for the members.
	variants func(m calculator) []int
	write    func(k kernel, variant int)
}

var families = []family{
	{
		name: "tile", doc: "c = alpha·a·b + beta·c for up to tileRows rows of c. The variant is the number of vectors in a row",
		pointers: "a b c alpha beta", ints: "aStride aStep bStride cStride rows depth readC",
		variants: func(m calculator) []int { return []int{1, 2, 3, 4}[:tileVectors(m)] },
		write:    multiplyTile,
	},
	{
		name: "scale", doc: "dst = diag(factors)·src",
		pointers: "dst src factors", ints: "dstStride srcStride factorStride rows width",
		variants: func(calculator) []int { return []int{0} },
		write:    scaleRows,
	},
	{
		name: "shift", doc: "dst = diag(factors)·(src − shift), where shift is one row",
		pointers: "dst src factors shift", ints: "dstStride srcStride factorStride rows width", onlyFloat64: true,
		variants: func(calculator) []int { return []int{0} },
		write:    scaleRows,
	},
	{
		name: "fetch", doc: "a hint that some memory will soon be read",
		pointers: "memory", ints: "width", onlyFloat64: true,
		variants: func(calculator) []int { return []int{0} },
		write:    fetchLines,
	},
	{
		name: "pass", doc: "a −= left0·right0ᴴ + left1·right1ᴴ, then ax = a·x and ahz += aᴴ·z, or the part of that which the variant names",
		pointers: "a left0 right0 left1 right1 x ax z ahz signs", ints: "stride height width",
		variants: func(calculator) (all []int) {
			for _, v := range []int{withAx, withAhz, 1, 2 | withAx, 2 | withAx | withAhz} {
				all = append(all, v, v|onComplex)
			}
			return all
		},
		write: passOverRows,
	},
	{
		name: "rotate", doc: "plane rotations of neighbouring rows, from the last pair up. The variant is the number of vectors in a row",
		pointers: "lastRow lastRotation", ints: "count", onlyFloat64: true,
		variants: func(m calculator) []int { return slices.Compact([]int{min(2, tileVectors(m)), tileVectors(m)}) },
		write:    rotate,
	},
}

// A variant of pass is the rank of its update, plus these.
const withAx, withAhz, onComplex = 4, 8, 16

// A tile of the product has tileRows rows, and a pass takes a multiple of passRows.
const tileRows, passRows = 6, 4

// tileVectors returns the width of the widest tile whose sums fit in the registers
// beside a row of b and an element of a.
func tileVectors(m calculator) int { return max((m.registers()-1)/(tileRows+1), 1) }

// kernel is a member of a family on one machine.
type kernel struct {
	calculator
	family *family
	size   int // of a real number
}

// get loads the named operand into a general register.
func (k kernel) get(dst int, name string) {
	k.operand(dst, name, slices.Index(strings.Fields(k.family.pointers+" "+k.family.ints), name))
}

// multiplyTile keeps a tile of c in registers while it adds up depth outer products of a
// column of a and a row of b. Rows past the last repeat it, and are not stored.
func multiplyTile(k kernel, vectors int) {
	const a, b, c, index, step, stride, count = 0, tileRows, tileRows + 1, tileRows + 2, tileRows + 3, tileRows + 4, tileRows + 5
	sum := func(i, j int) int { return i*vectors + j }
	row, element := tileRows*vectors, (tileRows+1)*vectors

	k.get(a, "a")
	k.get(stride, "aStride")
	k.get(count, "rows")
	for i := 1; i < tileRows; i++ {
		k.countDown(count, fmt.Sprint("row", i))
		k.constant(stride, 0)
		k.label(fmt.Sprint("row", i))
		k.addScaled(a+i, a+i-1, stride, 1)
	}
	for v := range row {
		k.zero(v)
	}
	k.get(b, "b")
	k.get(step, "aStep")
	k.get(stride, "bStride")
	k.get(count, "depth")
	k.constant(index, 0)
	k.constant(c, 0)
	k.label("product")
	for j := range vectors {
		k.load(row+j, address{b, c, j * k.bytes()})
	}
	for i := range tileRows {
		k.broadcast(element, address{a + i, index, 0}, k.size)
		for j := range vectors {
			k.addProduct(sum(i, j), row+j, element, false, k.size)
		}
	}
	k.addScaled(index, index, step, 1)
	k.addScaled(c, c, stride, 1)
	k.countDown(count, "product")

	alpha, beta, old := row, element, element+1
	k.constant(index, 0)
	k.get(a, "alpha")
	k.broadcast(alpha, address{a, index, 0}, k.size)
	k.get(a, "beta")
	k.broadcast(beta, address{a, index, 0}, k.size)
	k.get(c, "c")
	k.get(stride, "cStride")
	k.get(count, "rows")
	k.get(step, "readC")
	for i := range tileRows {
		for j := range vectors {
			k.product(sum(i, j), sum(i, j), alpha, k.size)
		}
		k.jumpIfZero(step, fmt.Sprint("store", i))
		for j := range vectors {
			k.load(old, address{c, index, j * k.bytes()})
			k.addProduct(sum(i, j), old, beta, false, k.size)
		}
		k.label(fmt.Sprint("store", i))
		for j := range vectors {
			k.store(sum(i, j), address{c, index, j * k.bytes()})
		}
		if i < tileRows-1 {
			k.addScaled(index, index, stride, 1)
			k.add(count, -1)
			k.jumpIfZero(count, "done")
		}
	}
	k.label("done")
}

// scaleRows copies rows of whole vectors, each times its factor, and less a shift if the family has one.
func scaleRows(k kernel, _ int) {
	const dst, src, factors, dstStride, srcStride, factorStride, count, width, index, shift = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
	const factor, data, offset = 0, 1, 2
	for i, name := range strings.Fields("dst src factors " + k.family.ints) {
		k.get(i, name)
	}
	shifted := strings.HasSuffix(k.family.pointers, "shift")
	if shifted {
		k.get(shift, "shift")
	}
	k.label("row")
	k.constant(index, 0)
	k.broadcast(factor, address{factors, index, 0}, k.size)
	k.label("vector")
	k.load(data, address{src, index, 0})
	k.product(data, data, factor, k.size)
	if shifted {
		k.load(offset, address{shift, index, 0})
		k.addProduct(data, offset, factor, true, k.size)
	}
	k.store(data, address{dst, index, 0})
	k.add(index, k.bytes())
	k.jumpIfLess(index, width, "vector")
	k.add(count, -1)
	k.jumpIfZero(count, "done")
	k.addScaled(dst, dst, dstStride, 1)
	k.addScaled(src, src, srcStride, 1)
	k.addScaled(factors, factors, factorStride, 1)
	k.jump("row")
	k.label("done")
}

// fetchLines asks for cache lines, and does not wait for them. It does nothing on a machine that cannot.
func fetchLines(k kernel, _ int) {
	const memory, width, index = 0, 1, 2
	m, ok := k.calculator.(x86)
	if !ok {
		return
	}
	k.get(memory, "memory")
	k.get(width, "width")
	k.constant(index, 0)
	k.label("line")
	m.prefetchIndexed(memory, index, 0, 2)
	k.add(index, line)
	k.jumpIfLess(index, width, "line")
}

// passOverRows does in one reading of a matrix what a step of a Householder reduction needs. It
// takes as many rows at a time as there are registers for. The height is in bytes of a column.
//
// Complex numbers stay interleaved. With s = (1, −1, 1, −1, …) and swap exchanging the
// parts, p·conj(q) = (Re p·s)·q + Im p·swap(q).
func passOverRows(k kernel, variant int) {
	const a, right, x, ahz, index, width, stride, down, pointer = 0, passRows, passRows + 2, passRows + 3, passRows + 4, passRows + 5, passRows + 6, passRows + 7, passRows + 8
	rank, ax, sums, parts := variant&3, variant&withAx != 0, variant&withAhz != 0, either(variant&onComplex != 0, 1, 2)
	// Each row has a register for its data, and one for each part of each of its numbers.
	numbers := rank + either(ax, 0, 1) + either(sums, 0, 1)
	const vector, swapped, first = 0, 1, 2
	group := passRows
	for group > 1 && first+group*(1+numbers*parts) > k.registers() {
		group /= 2
	}
	data := func(i int) int { return first + i }
	number := func(i, n, part int) int { return first + group + (i*numbers+n)*parts + part }
	dot, weight := rank, numbers-1
	inColumn := func(i, part int) address { return address{pointer, down, (i*parts + part) * k.size} }
	loadSigns := func() {
		if parts == 2 {
			k.get(pointer, "signs")
			k.constant(index, 0)
			k.load(vector, address{pointer, index, 0})
		}
	}
	loadColumn := func(name string, n int) {
		k.get(pointer, name)
		for i := range group {
			for part := range parts {
				k.broadcast(number(i, n, part), inColumn(i, part), k.size)
			}
			if parts == 2 {
				k.product(number(i, n, 0), number(i, n, 0), vector, k.size)
			}
		}
	}
	// withVector calls f for each row with the next vector of a slice, and if it is complex again with that swapped.
	withVector := func(base int, f func(i, part, v int)) {
		k.load(vector, address{base, index, 0})
		for part := range parts {
			if part == 1 {
				k.swapParts(swapped, vector, k.size)
			}
			for i := range group {
				f(i, part, vector+part)
			}
		}
	}

	k.get(a, "a")
	k.get(stride, "stride")
	k.get(width, "width")
	for n := range rank {
		k.get(right+n, fmt.Sprint("right", n))
	}
	if ax {
		k.get(x, "x")
	}
	if sums {
		k.get(ahz, "ahz")
	}
	k.constant(down, 0)
	k.label("rows")
	for i := 1; i < group; i++ {
		k.addScaled(a+i, a+i-1, stride, 1)
	}
	if rank > 0 || sums {
		loadSigns()
	}
	for n := range rank {
		loadColumn(fmt.Sprint("left", n), n)
	}
	if sums {
		loadColumn("z", weight)
	}
	for i := 0; ax && i < group*parts; i++ {
		k.zero(number(i/parts, dot, i%parts))
	}

	k.constant(index, 0)
	k.label("vector")
	for i := range group {
		k.load(data(i), address{a + i, index, 0})
	}
	for n := range rank {
		withVector(right+n, func(i, part, v int) { k.addProduct(data(i), number(i, n, part), v, true, k.size) })
	}
	for i := 0; rank > 0 && i < group; i++ {
		k.store(data(i), address{a + i, index, 0})
	}
	if ax {
		withVector(x, func(i, part, v int) { k.addProduct(number(i, dot, part), data(i), v, false, k.size) })
	}
	if sums {
		k.load(vector, address{ahz, index, 0})
		for i := range group {
			k.addProduct(vector, number(i, weight, 0), data(i), false, k.size)
			if parts == 2 {
				k.swapParts(swapped, data(i), k.size)
				k.addProduct(vector, number(i, weight, 1), swapped, false, k.size)
			}
		}
		k.store(vector, address{ahz, index, 0})
	}
	k.add(index, k.bytes())
	k.jumpIfLess(index, width, "vector")

	if ax {
		loadSigns()
		k.get(pointer, "ax")
		for i := range group {
			if parts == 2 {
				k.product(number(i, dot, 0), number(i, dot, 0), vector, k.size)
			}
			for part := range parts {
				k.storeTotal(number(i, dot, part), swapped, inColumn(i, part), k.size)
			}
		}
	}
	k.add(down, group*parts*k.size)
	k.get(index, "height")
	k.jumpUnlessLess(down, index, "done")
	k.addScaled(a, a+group-1, stride, 1)
	k.jump("rows")
	k.label("done")
}

// rotate replaces each pair of rows (x, y) by (c·x − s·y, s·x + c·y), where a rotation is c
// and s. The rows lie end to end. The row that two rotations
// share stays in registers.
func rotate(k kernel, vectors int) {
	const rows, rotations, count, up, back = 0, 1, 2, 3, 4
	const c, s, x, done, y = 0, 1, 2, 3, 4
	k.get(rows, "lastRow")
	k.get(rotations, "lastRotation")
	k.get(count, "count")
	k.constant(up, 0)
	k.constant(back, 0)
	for j := range vectors {
		k.load(y+j, address{rows, up, j * k.bytes()})
	}
	k.label("rotation")
	k.broadcast(c, address{rotations, back, 0}, k.size)
	k.broadcast(s, address{rotations, back, k.size}, k.size)
	k.add(back, -2*k.size)
	k.add(up, -vectors*k.bytes())
	for j := range vectors {
		k.load(x, address{rows, up, j * k.bytes()})
		k.product(done, s, x, k.size)
		k.addProduct(done, c, y+j, false, k.size)
		k.store(done, address{rows, up, (vectors + j) * k.bytes()})
		k.product(x, c, x, k.size)
		k.addProduct(x, s, y+j, true, k.size)
		k.assign(y+j, x)
	}
	k.countDown(count, "rotation")
	for j := range vectors {
		k.store(y+j, address{rows, up, j * k.bytes()})
	}
}
