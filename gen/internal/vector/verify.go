package vector

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

// content is what a register or a slot holds. A constant, a uniform or a total
// is the same value whichever node names it. The zero content is garbage.
type content struct {
	node  *dag.Node
	op    dag.Op
	name  string
	index uint64
}

func contentOf(n *dag.Node) content {
	switch {
	case lower.IsShared(n) || n.Op == dag.Get:
		return content{op: n.Op, index: n.Imm}
	case n.Op == dag.Total:
		return content{op: n.Op, name: n.Name, index: uint64(n.Chain) + n.Imm}
	}
	return content{node: n, op: n.Op}
}

func (f *Function) verify() error {
	if f.Program != nil {
		return f.statements.verify(f.Program.Body, map[Place]content{})
	}
	return f.blocks.verify()
}

// verify traces what each register and slot holds through every block, and
// shares no state with the allocator. It returns an error unless each
// instruction reads the values that its operation names, and each block leaves
// in place what the next one expects.
func (b *blocks) verify() error {
	// lasting is what every body finds on entry, and initial what the prologue
	// must put in those places.
	lasting, initial := map[Place]content{}, map[Place]content{}
	for s, place := range b.places {
		lasting[place] = content{op: s.op, index: s.imm}
		initial[place] = lasting[place]
	}
	for _, r := range b.Reductions() {
		for chain := range b.chains {
			total := named(dag.Total, r.Name, chain)
			lasting[b.place(total)], initial[b.place(total)] = contentOf(total), content{op: dag.Const}
		}
	}
	if len(lasting) != len(b.places)+b.totals() {
		return errors.New("two of the values that outlive a body share a place")
	}
	return cmp.Or(
		b.trace("prologue", b.prologue, nil, initial),
		b.trace("unrolled body", b.unrolled, lasting, lasting),
		b.trace("streaming body", b.streaming, lasting, lasting),
		b.trace("body for one vector", b.single, lasting, lasting),
		b.trace("body for part of a vector", b.partial, lasting, lasting),
		b.trace("epilogue", b.epilogue, lasting, nil),
	)
}

// tracer runs a block on contents instead of numbers.
type tracer struct {
	*placement
	block block
	holds map[Place]content
	// stored has the chains that have written an output, which may be an input.
	stored map[int]bool
	err    error
}

func (l *placement) trace(name string, b block, before, after map[Place]content) error {
	if err := l.run(b, before, after).err; err != nil {
		return fmt.Errorf("in the %s, %w", name, err)
	}
	return nil
}

// run traces code that starts with the contents before. It must end with those
// after, except where a sink names a new value.
func (l *placement) run(b block, before, after map[Place]content) *tracer {
	t := &tracer{placement: l, block: b, holds: map[Place]content{}, stored: map[int]bool{}}
	maps.Copy(t.holds, before)
	final := maps.Clone(after)
	var scheduled, emitted []*dag.Node
	for _, n := range b.code {
		if isSink(n.Op) {
			final[l.place(n)] = contentOf(n.Args[0])
		} else if !isKept(n.Op) {
			scheduled = append(scheduled, n)
		}
	}
	for _, s := range b.steps {
		for _, in := range s.instrs {
			emitted = append(emitted, in.Node)
		}
		switch {
		case s.instrs == nil:
			t.check(!s.dst.InMemory() || !s.src.InMemory(), "a move from %v to %v has no register", s.src, s.dst)
			t.write(s.dst, t.read(s.src))
		case s.instrs[0].Op.IsLoop():
			t.loop(s.instrs, s.dst)
		default:
			t.instruction(s.instrs[0], before)
		}
	}
	t.check(slices.Equal(scheduled, emitted), "the instructions are not the scheduled operations")
	t.expectAll("the next block", final)
	return t
}

func (t *tracer) check(ok bool, format string, args ...any) {
	if !ok && t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
}

func (t *tracer) read(p Place) content {
	if p.Kind == Constant {
		return content{op: dag.Const, index: p.Bits}
	}
	return t.holds[p]
}

func (t *tracer) write(p Place, c content) {
	count := map[Kind]int{Register: t.Target.Registers, Mask: t.block.masks, Slot: t.block.slots}[p.Kind]
	t.check(p.Index >= 0 && p.Index < count, "there is no %v to write", p)
	t.check(p.Kind == Slot || (p.Kind == Mask) == (t.kind(c.op) == Mask), "%v cannot hold the result of %s", p, c.op)
	t.holds[p] = c
}

func (t *tracer) expect(reader string, p Place, want content) {
	got := t.read(p)
	t.check(got == want, "%s wants the result of %s in %v, which holds another value (%s)", reader, want.op, p, cmp.Or(got.op, "none"))
}

func (t *tracer) expectAll(reader string, want map[Place]content) {
	for place, c := range want {
		t.expect(reader, place, c)
	}
}

// operands checks what in reads, and that the target can read it from there.
func (t *tracer) operands(in Instr) {
	form, inMemory := t.Target.Form(in.Op), 0
	for i, arg := range in.Args {
		t.expect(string(in.Op), in.From[i], contentOf(arg))
		if in.From[i].InMemory() {
			inMemory++
			t.check(inMemory == 1 && slices.Contains(form.Memory, i), "%s cannot read argument %d from memory", in.Op, i)
		}
	}
	tied := slices.ContainsFunc(form.Tied, func(i int) bool { return in.From[i] == in.Dst })
	t.check(tied || len(form.Tied) == 0, "%s must overwrite an argument", in.Op)
}

func (t *tracer) instruction(in Instr, before map[Place]content) {
	t.operands(in)
	switch in.Op {
	case dag.Require: // if it fails, the careful body starts the same elements again
		t.check(len(t.stored) == 0, "a store comes before the branch to the careful body")
		t.expectAll("the careful body", before)
	case dag.Fetch, dag.Read:
		t.check(!t.stored[in.Chain], "%s is read after a store that may have changed it", in.Name)
	case dag.Put, dag.Write:
		t.stored[in.Chain] = true
	case dag.Return: // it may convert its argument in place
		delete(t.holds, in.From[0])
	}
	if !in.Op.IsEffect() {
		t.check(!in.Dst.InMemory(), "%s cannot write to memory", in.Op)
		t.write(in.Dst, contentOf(in.Node))
	}
}

// loop checks instructions that repeat together. Each turn overwrites their
// first arguments and the scratch register, and reads the other arguments again.
func (t *tracer) loop(instrs []Instr, scratch Place) {
	for _, in := range instrs {
		t.operands(in)
	}
	for _, in := range instrs {
		t.write(in.Dst, contentOf(in.Node))
	}
	t.write(scratch, content{})
	for _, in := range instrs {
		t.expect("the next turn", in.Dst, contentOf(in.Node))
		for i := 1; i < len(in.Args); i++ {
			t.expect("the next turn", in.From[i], contentOf(in.Args[i]))
		}
	}
}

// verify follows the variables through a Program. The state says which places surely hold
// which variables, and a loop is traced again until its turns agree on that.
func (p statements) verify(body []*dag.Statement, state map[Place]content) error {
	for _, s := range body {
		if b := p.blocks[s]; b != nil {
			if err := p.traceStatement(*b, state); err != nil {
				return err
			}
			continue
		}
		for known := -1; known != len(state); {
			known = len(state)
			turn := maps.Clone(state)
			// An Exit may end a turn after any statement.
			for _, inner := range s.Body {
				if err := p.verify([]*dag.Statement{inner}, turn); err != nil {
					return err
				}
				maps.DeleteFunc(state, func(place Place, c content) bool { return turn[place] != c })
			}
		}
	}
	return nil
}

// traceStatement updates state by a block of a Program.
func (p statements) traceStatement(b block, state map[Place]content) error {
	t := p.run(b, state, map[Place]content{})
	maps.DeleteFunc(state, func(place Place, c content) bool { return t.holds[place] != c })
	for _, n := range b.code {
		if n.Op == dag.Set {
			state[p.place(n)] = content{op: dag.Get, index: n.Imm}
		}
	}
	return t.err
}
