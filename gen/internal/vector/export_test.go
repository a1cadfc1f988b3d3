package vector

import (
	"iter"
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// Verify is the check that Write starts with.
func (f *Function) Verify() error { return f.verify() }

// CrowdVariables allocates f's Program again as if no two variables were alive at once.
func (f *Function) CrowdVariables() (err error) {
	for variable := range f.statements.places {
		f.statements.places[variable] = Place{Kind: Register, Index: f.Target.Registers - 1 - int(variable.imm%TileVectors)}
	}
	f.statements.temporaries = f.Target.Registers - TileVectors
	for _, b := range f.statements.blocks {
		if *b, err = allocate(b.code, f.statements.placement, b.masks); err != nil {
			break
		}
	}
	return err
}

// Spills returns the number of spills in the body for one vector.
func (f *Function) Spills() int { return f.blocks.single.spills }

// Faults puts one fault after another into f, and yields its kind while it is there.
// Of the faults of each kind it takes the first, and then one in every stride.
func (f *Function) Faults(stride int) iter.Seq[string] {
	return func(yield func(string) bool) {
		b, found := &f.blocks, map[string]int{}
		all := []*block{&b.prologue, &b.unrolled, &b.single, &b.partial, &b.epilogue}
		if f.Program != nil {
			b, all = &blocks{placement: f.statements.placement}, nil
			for _, s := range dag.Flatten(f.Program.Body) {
				if block := f.statements.blocks[s]; block != nil {
					all = append(all, block)
				}
			}
		}
		for _, block := range all {
			sound := block.steps
			for i, s := range sound {
				for kind, steps := range b.faultsOf(s) {
					if found[kind]++; found[kind]%stride != 1 {
						continue
					}
					block.steps = slices.Concat(sound[:i], steps, sound[i+1:])
					more := yield(kind)
					if block.steps = sound; !more {
						return
					}
				}
			}
		}
	}
}

// faultsOf returns wrong replacements for s.
func (b *blocks) faultsOf(s step) map[string][]step {
	if s.instrs == nil {
		return map[string][]step{"a move to a register that does not exist": {{dst: Place{Kind: Register, Index: b.Target.Registers}, src: s.src}, s}}
	}
	first := s.instrs[0]
	changed := func(change func(in *Instr)) []step {
		c := step{dst: s.dst, instrs: slices.Clone(s.instrs)}
		c.instrs[0].From = slices.Clone(first.From)
		change(&c.instrs[0])
		return []step{c}
	}
	faults := map[string][]step{"a lost instruction": nil}
	for i, from := range first.From {
		switch from.Kind {
		case Slot:
			spill := step{dst: from, src: first.Dst}
			if first.Dst.Kind != Register || slices.Contains(first.From, first.Dst) {
				continue
			}
			faults["a spill into a slot that is about to be read"] = []step{spill, s}
		case Register:
			load := step{dst: from, src: Place{Kind: Constant, Bits: 0xbad}}
			faults["a load into a register that is about to be read"] = []step{load, s}
		case Mask:
			faults["the wrong mask"] = changed(func(in *Instr) { in.From[i].Index++ })
		}
	}
	if len(first.From) > 1 && contentOf(first.Args[0]) != contentOf(first.Args[1]) {
		faults["exchanged operands"] = changed(func(in *Instr) { in.From[0], in.From[1] = in.From[1], in.From[0] })
	}
	if first.Op == dag.Put && b.temporaries < b.Target.Registers {
		load := step{dst: Place{Kind: Register, Index: b.temporaries}, src: Place{Kind: Constant, Bits: 0xbad}}
		faults["a load into a register that the next block needs"] = []step{s, load}
	}
	if first.Op.IsLoop() {
		faults["a loop whose scratch register is in use"] = []step{{dst: first.Dst, instrs: s.instrs}}
	}
	return faults
}
