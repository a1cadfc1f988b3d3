package vector

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/gotypes"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

// alignAfter is the number of unrolled bodies that repay aligning the output.
const alignAfter = 8

// Function is the assembly function of one kernel for one target.
type Function struct {
	*dag.Kernel
	Target *Target
	// Inline asks for the work of a Program on one tile, as a part of some other function.
	Inline bool

	program lower.Program
	chains  int
	blocks  blocks
	// statements replaces those three for a kernel with a Program.
	statements statements
}

// Symbol returns the name of k's function for the named target.
func Symbol(k *dag.Kernel, target string) string {
	if k.Program != nil { // both formats are in one package
		return fmt.Sprint(dag.Unexported(k.Name), "Float", int(k.Format()), target)
	}
	return dag.Unexported(k.Name) + target
}

// Signature returns the parameters and results of k's assembly functions: a
// pointer for each slice, their length n, the arguments, and the flag that asks
// for streaming stores.
func Signature(k *dag.Kernel) string {
	if k.Program != nil {
		return ProgramSignature(k)
	}
	var params, results []string
	for _, s := range k.Slices {
		params = append(params, fmt.Sprintf("%s *%v", lower.ArgName(s.Name), k.ElementOf(s)))
	}
	params = append(params, "n int")
	for _, arg := range lower.Args(k) {
		params = append(params, lower.ArgName(arg.Source)+" "+arg.Type)
	}
	if lower.CanStream(k) {
		params = append(params, "stream bool")
	}
	for _, r := range k.Reductions() {
		results = append(results, lower.ArgName(r.Name)+" float64")
	}
	return "(" + strings.Join(params, ", ") + ") (" + strings.Join(results, ", ") + ")"
}

// ParseSignature returns Signature with the offsets of a 64-bit platform.
func ParseSignature(k *dag.Kernel) (*gotypes.Signature, error) {
	return gotypes.ParseSignature("func" + Signature(k))
}

// Compile runs every pass on k.
func Compile(k *dag.Kernel, target *Target) (f *Function, err error) {
	f = &Function{Kernel: k, Target: target}
	if k.Program != nil {
		if f.statements, err = f.allocateProgram(); err != nil {
			return nil, f.errorf("its loops", "%w", err)
		}
		return f, nil
	}
	f.program = lower.Lower(k, target.Target)
	if len(k.Slices) > target.Pointers {
		return nil, f.errorf("load of "+k.Slices[target.Pointers].Name, "there are registers for only %d slices", target.Pointers)
	}
	if f.blocks, err = f.allocate(); err != nil {
		last := k.Roots[len(k.Roots)-1]
		return nil, f.errorf(string(last.Op)+" "+last.Name, "%w", err)
	}
	return f, nil
}

func (f *Function) errorf(operation, format string, args ...any) error {
	return fmt.Errorf("template %s, for %v: cannot lower %s to %s: %w",
		f.Name, f.Element, operation, f.Target.Name, fmt.Errorf(format, args...))
}

// Lanes returns the number of elements in a vector.
func (f *Function) Lanes() int { return f.Target.Bytes / f.Format().Bytes() }

// Offset returns how far the vector of a Fetch or a Put is from its slice's pointer.
func (f *Function) Offset(n *dag.Node) int {
	element := f.ElementOf(f.Slices[f.Index(n.Name)])
	return (n.Chain*element.Parts() + int(n.Imm)) * f.Lanes() * element.Format.Bytes()
}

// Widens reports whether the slices are float32 and the arithmetic float64.
func (f *Function) Widens() bool { return f.Format() != f.Element.Format }

// writer lays out a function on a Machine.
type writer struct {
	Machine
	*Function
	loops int
	exit  string // the label at the end of the innermost loop of a Program
	err   error
}

// Write verifies the allocation of f, and emits it. The unrolled loop takes what it can; the careful loops take
// the elements before the output is aligned, any block with an unusual element,
// and the tail.
func (f *Function) Write(m Machine) error {
	if err := f.verify(); err != nil {
		return fmt.Errorf("template %s, for %v: the register allocation for %s is wrong, which is a fault of the generator: %w",
			f.Name, f.Element, f.Target.Name, err)
	}
	w, b := &writer{Machine: m, Function: f}, &f.blocks
	if f.Program != nil {
		w.program()
		return w.err
	}
	width := f.Lanes() * f.chains

	w.Enter(max(b.prologue.slots, b.unrolled.slots, b.streaming.slots, b.single.slots, b.partial.slots, b.epilogue.slots))
	w.block(b.prologue, Whole)
	w.JumpIfAtLeast(Remaining, width, "long")
	w.Label("tail", false)
	w.TakeAll()
	w.Label("careful", false)
	w.Deduct()
	w.careful()
	w.Label("next", false)
	w.JumpIfAtLeast(Remaining, 1, "resume")
	w.Label("done", false)
	w.block(b.epilogue, Whole)
	w.Leave()

	streamer, streams := m.(Streamer)
	streams = streams && lower.CanStream(f.Kernel)
	w.Label("long", false)
	if streams {
		w.JumpIfBelow(Remaining, alignAfter*width, "unrolled")
		streamer.TakeHead()
		w.JumpIfAtLeast(Careful, 1, "careful")
	}
	w.Label("resume", false)
	w.JumpIfBelow(Remaining, width, "tail")
	if streams {
		streamer.JumpIfStreaming("streaming")
	}
	w.unrolled("unrolled", b.unrolled, f.chains, Whole)
	if streams {
		w.unrolled("streaming", b.streaming, f.streamingChains(), Streaming)
	}
	if f.program.HasRequire() {
		w.Label("unusual", false)
		w.Take(width)
		w.Jump("careful")
	}
	return w.err
}

// careful lays out the loops that take Careful elements, and go on to the label next.
func (w *writer) careful() {
	lanes := w.Lanes()
	// A mask costs a long body next to nothing, so that one serves for whole vectors too. The mask
	// is made from the low byte of the count of numbers.
	if w.Target.Masks > 0 && !lower.IsLight(w.Kernel) && lanes*w.chains*w.Element.Parts() < 256 {
		w.JumpIfAtLeast(Careful, 1, "part")
		w.Jump("next")
		w.Label("more", false)
		w.Advance(Careful, lanes)
		w.Label("part", false)
		w.BeginPartial()
		w.block(w.blocks.partial, Partial)
		w.JumpIfAtLeast(Careful, lanes+1, "more")
		w.EndPartial("part")
		return
	}
	// With two lanes, a second copy of a long body would save at most one element's time in a tail.
	if lanes > 2 || lower.IsLight(w.Kernel) {
		w.JumpIfBelow(Careful, lanes, "partial")
		w.Label("single", false)
		w.block(w.blocks.single, Whole)
		w.Advance(Careful, lanes)
		w.JumpIfAtLeast(Careful, lanes, "single")
		w.Label("partial", false)
	}
	w.JumpIfBelow(Careful, 1, "next")
	w.BeginPartial()
	w.Label("part", false)
	w.block(w.blocks.partial, Partial)
	w.EndPartial("part")
}

func (w *writer) unrolled(label string, body block, chains int, access Access) {
	if w.Label(label, access == Whole); access == Whole {
		w.Comment(w.summary())
	}
	w.block(body, access)
	w.Advance(Remaining, w.Lanes()*chains)
	w.JumpIfAtLeast(Remaining, w.Lanes()*w.chains, label) // an unusual block has that many
	w.JumpIfAtLeast(Remaining, 1, "tail")
	w.Jump("done")
}

// summary counts the operations of the unrolled body.
func (w *writer) summary() string {
	counts := map[dag.Op]int{}
	for _, s := range w.blocks.unrolled.steps {
		for _, in := range s.instrs {
			counts[in.Op]++
		}
	}
	var parts []string
	for _, op := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[op], " ", op))
	}
	return fmt.Sprintf("%d × %d elements, %d spills: %s.", w.chains, w.Lanes(), w.blocks.unrolled.spills, strings.Join(parts, ", "))
}

func (w *writer) block(b block, access Access) {
	for _, s := range b.steps {
		switch {
		case s.instrs == nil:
			w.Move(s.dst, s.src)
		case s.instrs[0].Op.IsLoop():
			w.loops++
			w.Loop(s.instrs, s.dst, fmt.Sprint("loop", w.loops))
		case s.instrs[0].Op == dag.Require:
			w.JumpUnlessAll(s.instrs[0].From[0], "unusual")
		case s.instrs[0].Op == dag.Leave:
			w.JumpIfNone(s.instrs[0].From[0], w.exit)
		case !w.Emit(s.instrs[0], access):
			w.err = cmp.Or(w.err, w.errorf(string(s.instrs[0].Op), "there is no such instruction"))
		}
	}
}
