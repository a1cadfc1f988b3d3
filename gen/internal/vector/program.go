package vector

import (
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

// TileVectors is the number of vectors in a row of a tile. Each is a dependency chain
// with its own copy of every variable, and the second hides the latency of the first.
const TileVectors = 2

// ProgramSignature returns the parameters of the functions of a kernel with a Program.
// They are those of points.Body.
func ProgramSignature(k *dag.Kernel) string {
	return fmt.Sprintf("(tile, shared []%v, pairs []int32, n, size, tiles int)", k.Format())
}

// ProgramMachine is the part of a Machine that writes the loops of a Program. It keeps its
// counters and the length of a point as multiples of Function.IndexBytes.
type ProgramMachine interface {
	// EnterProgram loads the arguments, and makes room for the slots.
	EnterProgram(slots int)
	// NextTile moves to the next tile, and jumps if there is one.
	NextTile(label string)
	SetCounter(c int, value dag.Index)
	// JumpIfLess jumps if the truth of (counter c < bound) is that given.
	JumpIfLess(c int, bound dag.Index, truth bool, label string)
	// FirstPair points counter c + 2 at the sorting network. NextPair takes a comparator
	// from there into the counters c and c + 1, and jumps unless it was past the last.
	FirstPair(c int)
	NextPair(c int, label string)
	// OpenWindows points the counters of the windows at the rows that the entry at
	// dag.ListCounter names. NextEntry moves on, and jumps unless the list has ended.
	OpenWindows()
	NextEntry(label string)
	// JumpIfNone jumps if the condition holds in no lane.
	JumpIfNone(condition Place, label string)
}

// Width returns the number of points in a tile.
func (f *Function) Width() int { return TileVectors * f.Lanes() }

// IndexBytes returns the distance from one entry of an array to the next.
func (f *Function) IndexBytes() int { return f.Program.Pitch() * TileVectors * f.Target.Bytes }

// Address returns what a Read or a Write means, and how many bytes that is past the
// variable part of its index.
func (f *Function) Address(n *dag.Node) (a dag.Address, displacement int) {
	a = f.Program.Addresses[n.Imm]
	if displacement = f.Kernel.Offset(a, f.Width()) * f.Format().Bytes(); !a.IsUniform() {
		displacement += n.Chain * f.Target.Bytes
	}
	return a, displacement
}

// statements is a Program with its registers allocated.
type statements struct {
	*placement
	blocks map[*dag.Statement]*block
}

// schedule returns the code of a Block or an Exit. In it, variable v of chain c has the
// number v·TileVectors + c.
func (f *Function) schedule(s *dag.Statement) []*dag.Node {
	if s.Kind == dag.Exit {
		active := func(chain int) *dag.Node {
			return dag.New(dag.Less, f.Format().Const(0), named(dag.Get, "", s.Variable*TileVectors+chain))
		}
		return lower.Schedule([]*dag.Node{dag.New(dag.Leave, dag.New(dag.Either, active(0), active(1)))}, 1)
	}
	code := lower.ScheduleFew(lower.Block(s.Roots, f.Format(), f.Target.Target), TileVectors)
	for _, n := range code {
		if n.Op == dag.Get || n.Op == dag.Set {
			n.Imm = n.Imm*TileVectors + uint64(n.Chain)
		}
	}
	return code
}

// lifetime is the statements during which a variable needs its place, by their positions
// in dag.Flatten, and a guess at how often it is used.
type lifetime struct {
	variable    uint64
	first, last int
	weight      float64
}

// turns is a guess at how often a loop goes round.
const turns = 8

// lifetimes returns those of all variables, the most used first, and how often each statement runs.
func lifetimes(body []*dag.Statement, code map[*dag.Statement][]*dag.Node) ([]*lifetime, map[*dag.Statement]float64) {
	var all []*lifetime
	byVariable, runs, at := map[uint64]*lifetime{}, map[*dag.Statement]float64{}, 0
	var walk func(body []*dag.Statement, weight float64)
	walk = func(body []*dag.Statement, weight float64) {
		for _, s := range body {
			at++
			start := at
			runs[s] = weight
			for _, n := range code[s] {
				if n.Op != dag.Get && n.Op != dag.Set {
					continue
				}
				if byVariable[n.Imm] == nil {
					byVariable[n.Imm] = &lifetime{variable: n.Imm, first: at}
					all = append(all, byVariable[n.Imm])
				}
				byVariable[n.Imm].last = at
				byVariable[n.Imm].weight += weight
			}
			walk(s.Body, weight*turns)
			for _, l := range all { // what a loop takes from outside, its next turn needs too
				if l.first < start && l.last > start {
					l.last = at
				}
			}
		}
	}
	walk(body, 1)
	slices.SortStableFunc(all, func(a, b *lifetime) int { return int(b.weight - a.weight) })
	return all, runs
}

// placeVariables gives each variable the first register past the temporaries that is
// free all its life, or else the first such slot.
func (f *Function) placeVariables(all []*lifetime, temporaries int) *placement {
	l := &placement{Function: f, places: map[shared]Place{}, temporaries: temporaries}
	holders := map[Place][]*lifetime{}
	for _, v := range all {
		place := Place{Kind: Register, Index: temporaries}
		for ; ; place.Index++ {
			if place == (Place{Kind: Register, Index: f.Target.Registers}) {
				place = Place{Kind: Slot}
			}
			if !slices.ContainsFunc(holders[place], func(u *lifetime) bool { return u.first <= v.last && v.first <= u.last }) {
				break
			}
		}
		holders[place], l.places[shared{dag.Get, v.variable}] = append(holders[place], v), place
		if place.Kind == Slot {
			l.slots = max(l.slots, place.Index+1)
		}
	}
	return l
}

// allocateProgram tries each division of the registers between temporaries and
// variables, and takes the one with the least work in the inner loops.
func (f *Function) allocateProgram() (best statements, err error) {
	code, flat := map[*dag.Statement][]*dag.Node{}, dag.Flatten(f.Program.Body)
	flat = slices.DeleteFunc(flat, func(s *dag.Statement) bool { return s.Kind != dag.Block && s.Kind != dag.Exit })
	for _, s := range flat {
		code[s] = f.schedule(s)
	}
	all, runs := lifetimes(f.Program.Body, code)
	least := math.Inf(1)
	for temporaries := 4; temporaries <= f.Target.Registers; temporaries += 2 {
		try, cost := statements{f.placeVariables(all, temporaries), map[*dag.Statement]*block{}}, 0.0
		for _, s := range flat {
			b, err := allocate(code[s], try.placement, f.Target.Masks)
			if try.blocks[s], cost = &b, cost+runs[s]*b.cost(); err != nil {
				cost = math.Inf(1)
			}
		}
		if cost < least {
			best, least = try, cost
		}
	}
	if best.placement == nil {
		return best, errRegisters
	}
	return best, nil
}

// cost counts the steps of b, and once more each use of a slot.
func (b *block) cost() (cost float64) {
	for _, s := range b.steps {
		places := []Place{s.dst, s.src}
		if s.instrs != nil {
			places = s.instrs[0].From
		}
		if cost++; slices.ContainsFunc(places, func(p Place) bool { return p.Kind == Slot }) {
			cost++
		}
	}
	return cost
}

// program lays out the loop over the tiles.
func (w *writer) program() {
	slots := 0
	for _, b := range w.statements.blocks {
		slots = max(slots, b.slots)
	}
	if w.Inline {
		if w.body(w.Program.Body, ""); slots > 0 {
			w.err = w.errorf("its body inline", "%w", errRegisters)
		}
		return
	}
	w.EnterProgram(slots)
	w.Label("tile", false)
	if w.HasWindows() {
		w.FirstPair(dag.ListCounter - 2) // the list takes the place of the sorting network
		w.Label("entry", false)
		w.OpenWindows()
	}
	if w.body(w.Program.Body, ""); w.HasWindows() {
		w.NextEntry("entry")
	}
	w.NextTile("tile")
	w.Leave()
}

func (w *writer) body(body []*dag.Statement, exit string) {
	for _, s := range body {
		if b := w.statements.blocks[s]; b != nil {
			w.exit = exit
			w.block(*b, Whole)
			continue
		}
		w.loops++
		top, end, c := fmt.Sprint("loop", w.loops), fmt.Sprint("end", w.loops), s.Counter
		if s.Kind == dag.Pairs {
			w.FirstPair(c)
			w.Jump(end)
			w.Label(top, false)
			w.body(s.Body, "")
			w.Label(end, false)
			w.NextPair(c, top)
			continue
		}
		start, bound, step := s.From, s.To, 1
		if s.Kind == dag.Down {
			start, bound, step = s.To.Shifted(-1), s.From, -1
		}
		w.SetCounter(c, start)
		if count := s.To.Plus(-1, s.From); count.Counter != [dag.Counters]int{} || count.Len < 0 || count.Const+count.Len*w.Program.MinLen < 1 {
			w.JumpIfLess(c, bound, step < 0, end)
		}
		w.Label(top, false)
		w.body(s.Body, end)
		w.SetCounter(c, dag.CounterIndex(c).Shifted(step))
		w.JumpIfLess(c, bound, step > 0, top)
		w.Label(end, false)
	}
}

// Terms returns the registers to add and to subtract for the variable part of i.
func Terms[R any](i dag.Index, length R, counters []R) (added, subtracted []R) {
	registers := append([]R{length}, counters...)
	for at, factor := range append([]int{i.Len}, i.Counter[:]...) {
		added = append(added, slices.Repeat(registers[at:at+1], max(factor, 0))...)
		subtracted = append(subtracted, slices.Repeat(registers[at:at+1], max(-factor, 0))...)
	}
	return added, subtracted
}
