package templates

import (
	"slices"
	"strconv"

	"github.com/proxkernel/prox/internal/dag"
)

// Var is a number that changes as a template runs, and so carries a value from one
// turn of a loop to the next, or out of the loop.
type Var struct {
	f      *flow
	number uint64
	owner  *scope
}

// Var declares a variable with its first value.
func (k *Kernel) Var(value Expr) Var {
	f := k.flow()
	v := Var{f, f.newVariable(), f.scope}
	v.Set(value)
	return v
}

// Get returns the value of v as it is now.
func (v Var) Get() Expr {
	v.check()
	if set := v.f.pending(dag.Set, v.number); set != nil {
		return Expr{node: set.Args[0]}
	}
	return v.f.leaf(dag.Get, v.number)
}

// Set changes v.
func (v Var) Set(value Expr) {
	v.check()
	v.f.effect(dag.Set, v.number, v.f.frozen(v.owner, value, v.Get))
}

func (v Var) check() {
	if v.f == nil {
		panic(misuse("a Var was never declared"))
	}
	v.f.sees(v.owner)
}

// For runs body at run time for i from from to to − 1. The Go function is called once.
func (k *Kernel) For(from, to Index, body func(i Index)) { k.flow().count(dag.Up, from, to, nil, body) }

// ForDown is For from to − 1 down to from.
func (k *Kernel) ForDown(from, to Index, body func(i Index)) {
	k.flow().count(dag.Down, from, to, nil, body)
}

// Repeat runs body at most limit times. The body calls while, outside any loop of its
// own, to go on only if a condition holds. A point that has left the loop changes
// nothing that was declared outside it, and the loop ends when all lanes have left.
func (k *Kernel) Repeat(limit Index, body func(while func(Cond))) {
	f, start := k.flow(), Const(1)
	if outer := f.scope.active; outer != nil {
		start = outer.Get()
	}
	active := k.Var(start)
	f.count(dag.Up, Int(0), limit, &active, func(Index) {
		own := f.scope
		body(func(c Cond) {
			if f.scope != own {
				panic(misuse("while must be called in the body of its own Repeat"))
			}
			f.effect(dag.Set, active.number, Select(c, active.Get(), 0))
			f.append(&dag.Statement{Kind: dag.Exit, Variable: int(active.number)})
		})
	})
}

// If runs body for the points where c holds, and skips it if no lane has one.
func (k *Kernel) If(c Cond, body func()) {
	k.Repeat(Int(1), func(while func(Cond)) {
		while(c)
		body()
	})
}

// flow builds the Program of a template that has loops or points.
type flow struct {
	dag.Program
	scope *scope
	// blocks has the runs of straight code so far. The last is still open.
	blocks []block
	gaveUp Expr // 1 or 0
}

type block struct {
	*dag.Statement
	scope *scope
}

// scope is the body of a loop, or of the whole template.
type scope struct {
	loop     *dag.Statement
	parent   *scope
	counters int // in use here
	// active is 1 in the lanes that are still in the innermost Repeat, if there is one.
	active *Var
}

func (k *Kernel) flow() *flow {
	if k.program == nil {
		k.program = &flow{Program: dag.Program{Slots: map[string]int{}, GiveUp: -1, MinLen: 1}, scope: &scope{loop: &dag.Statement{}}}
		k.program.open()
	}
	return k.program
}

func (f *flow) newVariable() uint64 {
	f.Variables++
	return uint64(f.Variables - 1)
}

// open starts a new block.
func (f *flow) open() {
	b := block{&dag.Statement{}, f.scope}
	f.blocks, f.scope.loop.Body = append(f.blocks, b), append(f.scope.loop.Body, b.Statement)
}

func (f *flow) current() block { return f.blocks[len(f.blocks)-1] }

func (f *flow) append(s *dag.Statement) {
	f.scope.loop.Body = append(f.scope.loop.Body, s)
	f.open()
}

func (f *flow) nest(loop *dag.Statement, counters int, active *Var, body func()) {
	outer := f.scope
	if loop.Counter = outer.counters; outer.counters+counters > dag.Counters {
		panic(misuse("its loops are more than " + strconv.Itoa(dag.Counters) + " deep, where a sort counts as 3"))
	}
	if active == nil {
		active = outer.active
	}
	f.scope = &scope{loop, outer, outer.counters + counters, active}
	f.open()
	body()
	f.scope = outer
	f.append(loop)
}

func (f *flow) count(kind dag.Kind, from, to Index, active *Var, body func(i Index)) {
	f.inScope(from.value)
	f.inScope(to.value)
	loop := &dag.Statement{Kind: kind, From: from.value, To: to.value}
	f.nest(loop, 1, active, func() { body(Index{dag.CounterIndex(loop.Counter)}) })
}

func (f *flow) pairs(body func(i, j Index)) {
	loop := &dag.Statement{Kind: dag.Pairs, To: dag.Index{Len: 1}}
	f.nest(loop, 3, nil, func() { body(Index{dag.CounterIndex(loop.Counter)}, Index{dag.CounterIndex(loop.Counter + 1)}) })
}

func (s *scope) within(outer *scope) bool { return s != nil && (s == outer || s.parent.within(outer)) }

const escaped misuse = "something from inside a loop is used after it: carry it out in a Var that is declared before the loop"

func (f *flow) sees(owner *scope) {
	if !f.scope.within(owner) {
		panic(escaped)
	}
}

func (f *flow) inScope(i dag.Index) {
	if slices.ContainsFunc(i.Counter[f.scope.counters:], func(factor int) bool { return factor != 0 }) {
		panic(escaped)
	}
}

func (f *flow) outsideLoops(what string) {
	if f.scope.parent != nil {
		panic(misuse(what + " cannot be in a loop"))
	}
}

// proveNonNegative replaces each counter in i by the bound that makes i least, from the
// innermost outwards. What is left may need points to have some length.
func (f *flow) proveNonNegative(i dag.Index) {
	f.inScope(i)
	for s := f.scope; s.parent != nil; s = s.parent {
		for c := s.loop.Counter; c < s.counters; c++ {
			factor, bound := i.Counter[c], s.loop.From
			if factor < 0 {
				bound = s.loop.To.Shifted(-1)
			}
			i = i.Plus(factor, bound.Plus(-1, dag.CounterIndex(c)))
		}
	}
	if i.Len < 0 || i.Len == 0 && i.Const < 0 {
		panic(misuse("an index may be outside its array"))
	}
	if i.Const < 0 {
		f.MinLen = max(f.MinLen, (i.Len-1-i.Const)/i.Len)
	}
}

// frozen returns what to store in something that was declared in owner, so that it
// keeps its old value in the lanes that have left a Repeat since.
func (f *flow) frozen(owner *scope, value Expr, old func() Expr) Expr {
	if f.scope.active == owner.active {
		return value
	}
	return Select(Less(0, f.scope.active.Get()), value, old())
}

func (f *flow) address(a dag.Address) uint64 {
	if !slices.Contains(f.Addresses, a) {
		f.Addresses = append(f.Addresses, a)
	}
	return uint64(slices.Index(f.Addresses, a))
}

// leaf returns what a variable or an address holds at the start of the open block.
// Its name is the number of that block.
func (f *flow) leaf(op dag.Op, imm uint64) Expr {
	return Expr{node: &dag.Node{Op: op, Imm: imm, Name: strconv.Itoa(len(f.blocks) - 1)}}
}

// pending returns the effect of the open block on a variable or an address, or nil.
func (f *flow) pending(op dag.Op, imm uint64) *dag.Node {
	for _, root := range f.current().Roots {
		if root.Op == op && root.Imm == imm {
			return root
		}
	}
	return nil
}

func (f *flow) effect(op dag.Op, imm uint64, value Expr) {
	b, old, n := f.current(), f.pending(op, imm), apply(op, value).node
	if iterates(n) {
		panic(misuse("the outcome of an Iterate can only go into a result: use Repeat to set a Var or an array"))
	}
	n.Imm = imm
	b.Roots = append(slices.DeleteFunc(b.Roots, func(root *dag.Node) bool { return root == old }), n)
}

// read returns the value at an address. A block reads before it writes, so one that
// may have written there has to end first.
func (f *flow) read(at uint64) Expr {
	for _, root := range slices.Backward(f.current().Roots) {
		if root.Op == dag.Write && root.Imm == at {
			return Expr{node: root.Args[0]}
		}
		if root.Op == dag.Write && f.mayCoincide(f.Addresses[root.Imm], f.Addresses[at]) {
			f.open()
			break
		}
	}
	return f.leaf(dag.Read, at)
}

func (f *flow) mayCoincide(a, b dag.Address) bool {
	// The two positions of a comparator differ.
	if c := f.scope.loop.Counter; f.scope.loop.Kind == dag.Pairs && a.Index.Plus(1, b.Index) == dag.CounterIndex(c).Plus(1, dag.CounterIndex(c+1)) {
		return false
	}
	if a.Area == dag.InWindow && a.Number != b.Number {
		return true
	}
	return a.Area == b.Area && a.Number == b.Number && a.Index.Variable() != b.Index.Variable()
}
