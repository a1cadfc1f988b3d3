package vector

import (
	"slices"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

// lightChains is the most copies of a light body to interleave. It needs only to spread the cost of its loop.
const lightChains = 4

// A body whose longest path has more than deep operations waits so long that more copies are worth more spills.
const deep = 56

// shared identifies a constant or a uniform in every body.
type shared struct {
	op  dag.Op
	imm uint64
}

// placement says where the values that outlive a body are kept. The registers are, in
// order: temporaries, the constants and uniforms that are pinned to a register for
// the whole function, and the running totals of reductions.
type placement struct {
	*Function
	places             map[shared]Place
	temporaries, slots int
}

func (f *Function) newPlacement(pinned []shared) *placement {
	l := &placement{Function: f, places: map[shared]Place{}}
	l.temporaries = f.Target.Registers - f.totals() - len(pinned)
	for i, s := range pinned {
		l.places[s] = Place{Kind: Register, Index: l.temporaries + i}
	}
	for number := range f.program.Prologue {
		if s := (shared{dag.Uniform, uint64(number)}); !slices.Contains(pinned, s) {
			l.places[s] = Place{Kind: Slot, Index: l.slots}
			l.slots++
		}
	}
	return l
}

// streamingChains returns the copies in the body that writes past the cache. On real elements
// memory limits that one, so it needs only to fill a cache line.
func (f *Function) streamingChains() int {
	if f.Element.Complex {
		return f.chains
	}
	return min(f.chains, 2)
}

func (f *Function) totals() int { return f.chains * len(f.Reductions()) }

// kind returns the kind of register that holds the result of op.
func (f *Function) kind(op dag.Op) Kind {
	if op.IsCondition() && f.Target.Masks > 0 {
		return Mask
	}
	return Register
}

// place returns where a leaf is, or where an operation that isSink puts its argument.
func (l *placement) place(n *dag.Node) Place {
	switch n.Op {
	case dag.Total, dag.Update:
		reduction := slices.IndexFunc(l.Reductions(), func(r *dag.Node) bool { return r.Name == n.Name })
		return Place{Kind: Register, Index: l.Target.Registers - l.totals() + reduction*l.chains + n.Chain + int(n.Imm)}
	case dag.Set:
		return l.places[shared{dag.Get, n.Imm}]
	case dag.Hoist:
		return l.places[shared{dag.Uniform, n.Imm}]
	}
	if place, ok := l.places[shared{n.Op, n.Imm}]; ok {
		return place
	}
	return Place{Kind: Constant, Bits: n.Imm}
}

// isSink reports whether op only moves its argument to where it outlives the block.
func isSink(op dag.Op) bool { return op == dag.Update || op == dag.Hoist || op == dag.Set }

// isKept reports whether op names a value that a sink has left.
func isKept(op dag.Op) bool { return op == dag.Total || op == dag.Get }

// blocks are the allocated parts of a function.
type blocks struct {
	*placement
	prologue, unrolled, streaming, single, partial, epilogue block
}

// allocate chooses the most chains whose spills the target accepts, and then
// pins as many shared values as cause no more spills.
func (f *Function) allocate() (blocks, error) {
	usual := f.pack(f.program.Usual, Whole)
	single := lower.Schedule(f.pack(f.program.Careful, Whole), 1)
	partial := lower.Schedule(f.pack(f.program.Careful, Partial), 1)
	var unrolled, streaming []*dag.Node

	try := func(pinned []shared) (b blocks, err error) {
		b.placement = f.newPlacement(pinned)
		if b.temporaries <= 0 {
			return b, errRegisters
		}
		for _, part := range []struct {
			into  *block
			code  []*dag.Node
			masks int
		}{
			{&b.unrolled, unrolled, f.Target.Masks},
			{&b.streaming, streaming, f.Target.Masks},
			{&b.single, single, f.Target.Masks},
			{&b.partial, partial, f.Target.PartialMasks},
			{&b.prologue, lower.Schedule(f.program.Prologue, 1), f.Target.Masks},
			{&b.epilogue, lower.Schedule(f.epilogue(), 1), f.Target.Masks},
		} {
			if *part.into, err = allocate(part.code, b.placement, part.masks); err != nil {
				return b, err
			}
		}
		return b, nil
	}

	f.chains = f.Target.HeavyChains
	if lower.IsLight(f.Kernel) {
		f.chains = lightChains
	}
	share := f.Target.SpillShare
	if lower.Depth(usual) > deep {
		share *= 1.75
	}
	var best blocks
	for ; ; f.chains-- {
		unrolled = joinRequires(lower.Schedule(usual, f.chains), f.Target.Masks > 0)
		if lower.CanStream(f.Kernel) {
			streaming = joinRequires(lower.Schedule(usual, f.streamingChains()), f.Target.Masks > 0)
		}
		var err error
		best, err = try(nil)
		if err == nil && (f.chains == 1 || float64(best.unrolled.spills) <= share*float64(len(unrolled))) {
			break
		}
		if f.chains == 1 {
			return best, err
		}
	}
	candidates := f.pinnable(unrolled)
	for count := 1; count <= len(candidates); count++ {
		b, err := try(candidates[:count])
		if err != nil || len(b.unrolled.steps) > len(best.unrolled.steps) ||
			b.unrolled.spills > best.unrolled.spills || b.single.spills > best.single.spills {
			break
		}
		best = b
	}
	best.prologue.steps = append(best.presets(), best.prologue.steps...)
	return best, nil
}

// presets returns the moves that load the pinned constants and clear the totals.
func (l *placement) presets() []step {
	var moves []step
	for s, place := range l.places {
		if s.op == dag.Const {
			moves = append(moves, step{dst: place, src: Place{Kind: Constant, Bits: s.imm}})
		}
	}
	for i := range l.totals() {
		moves = append(moves, step{dst: Place{Kind: Register, Index: l.Target.Registers - 1 - i}, src: Place{Kind: Constant}})
	}
	slices.SortFunc(moves, func(a, b step) int { return a.dst.Index - b.dst.Index })
	return moves
}

// pinnable lists the shared values of a body, those first that a register helps
// most: uniforms, which need no slot then, and the most used.
func (f *Function) pinnable(code []*dag.Node) []shared {
	var all []shared
	score := map[shared]int{}
	for _, n := range code {
		for _, arg := range n.Args {
			if s := (shared{arg.Op, arg.Imm}); lower.IsShared(arg) {
				if score[s] == 0 {
					all = append(all, s)
				}
				if score[s]++; arg.Op == dag.Uniform {
					score[s]++
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b shared) int { return score[b] - score[a] })
	return all
}
