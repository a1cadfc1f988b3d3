package templates

import (
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// Index is a position in a point, or a number of turns. It is the same for all points:
// a sum of constants, the length of a point and the counters of loops.
type Index struct{ value dag.Index }

// Int returns the constant i.
func Int(i int) Index { return Index{dag.Index{Const: i}} }

// Plus returns i + by.
func (i Index) Plus(by int) Index { return Index{i.value.Shifted(by)} }

// Add returns i + j.
func (i Index) Add(j Index) Index { return Index{i.value.Plus(1, j.value)} }

// Sub returns i − j.
func (i Index) Sub(j Index) Index { return Index{i.value.Plus(-1, j.value)} }

// Len returns the number of real numbers in a point, which is known only at run time.
// A complex point is its real and imaginary parts in turn.
func (*Kernel) Len() Index { return Index{dag.Index{Len: 1}} }

// Length returns Len as a number.
func (k *Kernel) Length() Expr {
	return k.flow().leaf(dag.Read, k.flow().address(dag.Address{Area: dag.InScalar}))
}

// InFloat64 makes a kernel with points or loops compute in float64, whatever its
// elements. One body then serves both widths, and float32 results are rounded once.
func (k *Kernel) InFloat64() { k.flow().Wide = true }

// Array has a number for each position of a point. The generator refuses an index
// that it cannot show to be in range.
type Array struct {
	f      *flow
	area   dag.Area
	number int
	size   dag.Index
	owner  *scope // where it was declared
}

func (k *Kernel) array(area dag.Area, count *int) Array {
	*count++
	return Array{f: k.flow(), area: area, number: *count - 1, size: k.Len().value, owner: k.flow().scope}
}

// InPoint declares an input slice of points, and returns a copy of one, which the
// template may overwrite. The generated function then takes a points.Batch.
func (k *Kernel) InPoint(name string) Array {
	k.flow().outsideLoops("InPoint")
	k.slice(dag.Slice{Name: name, Shape: dag.OfPoints})
	a := k.array(dag.InArray, &k.flow().Arrays)
	a.f.Slots[name] = a.number
	return a
}

// OutPoint declares an output slice of points, with what a holds when the template ends.
func (k *Kernel) OutPoint(name string, a Array) {
	k.flow().outsideLoops("OutPoint")
	k.flow().sees(a.owner)
	if a.area != dag.InArray {
		panic(misuse("a Table cannot be an output"))
	}
	k.slice(dag.Slice{Name: name, Shape: dag.OfPoints, Output: true})
	a.f.Slots[name] = a.number
}

// OutScaled declares an output slice of points, each of which is factor times that of the
// first InPoint as it was given, plus 0. It is faster than OutPoint, since the points need
// not be transposed back. It must be the only output, and cannot go with InFloat64.
func (k *Kernel) OutScaled(name string, factor Expr) {
	at := slices.IndexFunc(k.graph.Inputs(), func(s dag.Slice) bool { return s.Shape == dag.OfPoints })
	if at < 0 {
		panic(misuse("OutScaled must follow an InPoint"))
	}
	k.slice(dag.Slice{Name: name, Shape: dag.OfPoints, Output: true, Scales: k.graph.Inputs()[at].Name})
	k.root(dag.Store, name, 0, factor)
}

// Scratch returns an array with the positions 0 to Len, both included. Set an entry
// before you read it.
func (k *Kernel) Scratch() Array {
	a := k.array(dag.InArray, &k.flow().Arrays)
	a.size.Const++
	return a
}

// Table declares a []float64 of Len entries, which all points share and none can set.
func (k *Kernel) Table(name string) Array {
	k.slice(dag.Slice{Name: name, Shape: dag.OfTable})
	a := k.array(dag.InTable, &k.flow().Tables)
	a.f.Slots[name] = a.number
	return a
}

// InEach declares a []float64 with an entry for each point, or one for all.
func (k *Kernel) InEach(name string) Expr {
	k.flow()
	k.slice(dag.Slice{Name: name, Shape: dag.OfEach})
	return load(name, 0)
}

func (a Array) address(i Index) uint64 {
	if a.f == nil {
		panic(misuse("an Array was never declared"))
	}
	a.f.sees(a.owner)
	a.f.proveNonNegative(i.value)
	a.f.proveNonNegative(a.size.Shifted(-1).Plus(-1, i.value))
	return a.f.address(dag.Address{Area: a.area, Number: a.number, Index: i.value})
}

// At returns entry i as it is now.
func (a Array) At(i Index) Expr { return a.f.read(a.address(i)) }

// Set changes entry i.
func (a Array) Set(i Index, value Expr) {
	if a.area == dag.InTable {
		panic(misuse("a Table cannot be set"))
	}
	at := a.address(i)
	a.f.effect(dag.Write, at, a.f.frozen(a.owner, value, func() Expr { return a.At(i) }))
}

// Each runs body for every position of a point, in order.
func (k *Kernel) Each(body func(i Index)) { k.For(Int(0), k.Len(), body) }

// Reduce returns what step makes of start, over every position of a point in order.
func (k *Kernel) Reduce(start Expr, step func(sofar Expr, i Index) Expr) Expr {
	v := k.Var(start)
	k.Each(func(i Index) { v.Set(step(v.Get(), i)) })
	return v.Get()
}

// Sort puts the first Len keys in ascending order with a sorting network, and moves the
// entries of each payload with them. Equal keys may change places, and with a NaN the
// result is some permutation.
func (k *Kernel) Sort(keys Array, payloads ...Array) {
	if len(payloads) > 0 {
		k.SortBy(func(i, j Index) Cond { return Less(keys.At(i), keys.At(j)) }, append([]Array{keys}, payloads...)...)
		return
	}
	k.flow().pairs(func(i, j Index) {
		a, b := keys.At(i), keys.At(j)
		keys.Set(i, Min(b, a))
		keys.Set(j, Max(a, b))
	})
}

// SortBy is Sort for any order: less says whether the entries at i belong before those at j.
func (k *Kernel) SortBy(less func(i, j Index) Cond, arrays ...Array) {
	k.flow().pairs(func(i, j Index) {
		exchange := less(j, i)
		for _, array := range arrays {
			a, b := array.At(i), array.At(j)
			array.Set(i, Select(exchange, b, a))
			array.Set(j, Select(exchange, a, b))
		}
	})
}

// GiveUp leaves the points where c holds to the caller. The generated function takes a
// last parameter redo, and calls it with the number of each such point and a copy of it
// from the first InPoint. What redo leaves in that copy goes to the first OutPoint. The
// point's other outputs are unspecified, and it has no part in a Sum or a Max.
func (k *Kernel) GiveUp(c Cond) { k.flow().giveUp(func(mark Expr) Expr { return Select(c, 1, mark) }) }

// GiveUpUnless is GiveUp where c fails, as a comparison with NaN does.
func (k *Kernel) GiveUpUnless(c Cond) {
	k.flow().giveUp(func(mark Expr) Expr { return Select(c, mark, 1) })
}

func (f *flow) giveUp(update func(mark Expr) Expr) {
	if f.outsideLoops("GiveUp"); f.gaveUp.node == nil {
		f.gaveUp = Const(0)
	}
	f.gaveUp = update(f.gaveUp)
}
