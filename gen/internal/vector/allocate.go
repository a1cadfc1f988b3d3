package vector

import (
	"errors"
	"math"
	"slices"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

var errRegisters = errors.New("it needs more registers than there are")

// step is a move, an instruction, or a loop over the instructions of all chains.
type step struct {
	dst, src Place // of a move; dst is also the scratch register of a loop
	instrs   []Instr
}

// block is straight-line code with its registers allocated.
type block struct {
	code   []*dag.Node // the scheduled operations
	steps  []step
	masks  int // how many it may use
	spills int
	slots  int // one past the last that it uses
}

// value is the state of one node during allocation.
type value struct {
	register Place
	home     Place // its copy in memory, if it has one
	fixed    bool  // it has its register for the whole function
	uses     []int // the positions of those still to come
}

// allocator gives registers to straight-line code. When it runs out it spills
// the value whose next use is farthest away (Belady's rule).
type allocator struct {
	block
	placement *placement
	free      map[Kind][]*value // the holder of each register that is not fixed
	values    map[*dag.Node]*value
	shared    map[shared]*value
	locked    []Place
	// dying has the slots that the current step reads for the last time. They become
	// spare only after it, because its spills are emitted ahead of it.
	dying, spare []int
	// sinks says where an effect wants its argument.
	sinks map[*dag.Node]Place
	// variables has the values that a Program's variables had at the start, by register.
	variables map[Place]*value
	err       error
}

func allocate(code []*dag.Node, l *placement, masks int) (block, error) {
	a := &allocator{
		block:     block{code: code, masks: masks, slots: l.slots},
		placement: l,
		free:      map[Kind][]*value{Register: make([]*value, l.temporaries), Mask: make([]*value, masks)},
		values:    map[*dag.Node]*value{},
		shared:    map[shared]*value{},
		variables: map[Place]*value{},
		sinks:     map[*dag.Node]Place{},
	}
	for i, n := range code {
		for _, arg := range n.Args {
			v := a.value(arg)
			v.uses = append(v.uses, i)
		}
		if isSink(n.Op) {
			a.sinks[n.Args[0]] = l.place(n)
		}
	}
	for i := 0; i < len(code) && a.err == nil; i++ {
		switch n := code[i]; {
		case isKept(n.Op):
		case isSink(n.Op):
			a.sink(n)
		case n.Op.IsLoop():
			var loop step
			for ; ; i++ {
				loop.instrs = append(loop.instrs, a.instruction(code[i]))
				if i+1 == len(code) || code[i+1].Op != n.Op || code[i+1].Chain == 0 {
					break
				}
			}
			loop.dst = a.take(Register)
			a.steps = append(a.steps, loop)
		default:
			in := a.instruction(n)
			a.steps = append(a.steps, step{instrs: []Instr{in}})
		}
		a.spare = append(a.spare, a.dying...)
		a.locked, a.dying = nil, nil
	}
	return a.block, a.err
}

func (a *allocator) value(n *dag.Node) *value {
	if v := a.values[n]; v != nil {
		return v
	}
	v := &value{}
	if lower.IsShared(n) || isKept(n.Op) {
		key := shared{n.Op, n.Imm}
		if place := a.placement.place(n); !place.InMemory() {
			if v.register, v.fixed = place, true; n.Op == dag.Get {
				a.variables[place] = v
			}
		} else if a.shared[key] != nil {
			v = a.shared[key]
		} else {
			v.home, a.shared[key] = place, v
		}
	}
	a.values[n] = v
	return v
}

func (v *value) place() Place {
	if v.register != (Place{}) {
		return v.register
	}
	return v.home
}

func (a *allocator) move(dst, src Place) {
	if dst != src {
		a.steps = append(a.steps, step{dst: dst, src: src})
	}
}

// take returns an empty register, which stays locked until the step ends.
func (a *allocator) take(kind Kind) Place {
	best, farthest := -1, -1
	for i, v := range a.free[kind] {
		next := math.MaxInt
		if v != nil {
			next = v.uses[0]
			if v.home != (Place{}) { // evicting it costs no store
				next += math.MaxInt / 2
			}
		}
		if next > farthest && !slices.Contains(a.locked, Place{Kind: kind, Index: i}) {
			best, farthest = i, next
		}
	}
	if best < 0 {
		a.err = errRegisters
		return Place{}
	}
	place := Place{Kind: kind, Index: best}
	if v := a.free[kind][best]; v != nil {
		if v.home == (Place{}) {
			v.home = a.slot()
			a.move(v.home, place)
			a.spills++
		}
		a.bind(nil, place)
	}
	a.locked = append(a.locked, place)
	return place
}

func (a *allocator) slot() Place {
	if len(a.spare) == 0 {
		a.spare, a.slots = []int{a.slots}, a.slots+1
	}
	index := a.spare[0]
	a.spare = a.spare[1:]
	return Place{Kind: Slot, Index: index}
}

// bind makes v, which may be nil, the holder of a register.
func (a *allocator) bind(v *value, place Place) {
	if holders := a.free[place.Kind]; place.Index < len(holders) {
		if old := holders[place.Index]; old != nil {
			old.register = Place{}
		}
		holders[place.Index] = v
	} else if v != nil {
		v.fixed = true
	}
	if v != nil {
		v.register = place
	}
}

// load makes sure that n is in a register.
func (a *allocator) load(n *dag.Node) Place {
	v := a.value(n)
	if v.register == (Place{}) {
		a.bind(v, a.take(a.placement.kind(n.Op)))
		a.move(v.register, v.home)
	}
	return v.register
}

// release records a use of n, and frees its places after the last.
func (a *allocator) release(n *dag.Node, unlock bool) {
	v := a.value(n)
	if v.uses = v.uses[1:]; len(v.uses) > 0 || v.fixed {
		return
	}
	if v.home.Kind == Slot && v.home.Index >= a.placement.slots {
		a.dying = append(a.dying, v.home.Index)
	}
	if place := v.register; place != (Place{}) {
		a.bind(nil, place)
		if unlock {
			a.locked = slices.DeleteFunc(a.locked, func(p Place) bool { return p == place })
		}
	}
}

// sink moves the argument of n to where it is kept.
func (a *allocator) sink(n *dag.Node) {
	dst, src := a.placement.place(n), a.value(n.Args[0]).place()
	if dst.InMemory() {
		src = a.load(n.Args[0])
	}
	a.move(dst, src)
	a.release(n.Args[0], true)
}

// tie chooses the argument that the result overwrites, and the destination. It
// prefers one that dies here, and then one that has to be loaded anyway.
func (a *allocator) tie(n *dag.Node, positions []int) (tied int, dst Place) {
	for _, i := range positions {
		v := a.value(n.Args[i])
		last := v.uses[len(v.uses)-1] == v.uses[0]
		if v.register != (Place{}) && last && (!v.fixed || v.register == a.sinks[n]) {
			return i, v.register
		}
	}
	inMemory := slices.IndexFunc(positions, func(i int) bool { return a.value(n.Args[i]).place().InMemory() })
	tied = positions[max(inMemory, 0)]
	dst = a.take(a.placement.kind(n.Op))
	a.move(dst, a.value(n.Args[tied]).place())
	return tied, dst
}

// instruction allocates one operation.
func (a *allocator) instruction(n *dag.Node) Instr {
	form := a.placement.Target.Form(n.Op)
	in := Instr{Node: n, From: make([]Place, len(n.Args))}
	for _, arg := range n.Args {
		a.locked = append(a.locked, a.value(arg).register)
	}
	tied := -1
	if len(form.Tied) > 0 {
		tied, in.Dst = a.tie(n, form.Tied)
		in.From[tied] = in.Dst
	}
	memory := form.Memory
	for i, arg := range slices.Backward(n.Args) {
		switch place := a.value(arg).place(); {
		case i == tied:
		case place.InMemory() && slices.Contains(memory, i):
			in.From[i], memory = place, nil
		default:
			in.From[i] = a.load(arg)
		}
	}
	for _, arg := range n.Args {
		a.release(arg, tied < 0)
	}
	if n.Op.IsEffect() {
		return in
	}
	if sink, old := a.sinks[n], a.variables[a.sinks[n]]; tied < 0 && sink.Kind == Register && (old == nil || len(old.uses) == 0) {
		in.Dst = sink
	} else if tied < 0 {
		in.Dst = a.take(a.placement.kind(n.Op))
	}
	a.bind(a.value(n), in.Dst)
	return in
}
