package amd64

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"

	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

// The general registers of a Program.
var (
	tileBase, sharedBase = pointers[0], pointers[1]
	loopCounters         = pointers[2:][:dag.Counters]
	tiles, length        = remaining, careful
)

func (m *machine) EnterProgram(slots int) {
	m.add(x86.MOVQ(m.address(m.param("tile").Base()), tileBase))
	m.add(x86.MOVQ(m.address(m.param("shared").Base()), sharedBase))
	m.add(x86.MOVQ(m.address(m.param("tiles")), tiles))
	m.add(x86.MOVQ(m.address(m.param("n")), length))
	m.add(x86.IMUL3Q(operand.U32(m.IndexBytes()), length, length))
	m.frame(slots)
}

func (m *machine) NextTile(label string) {
	m.add(x86.MOVQ(m.address(m.param("size")), reg.RAX))
	m.add(x86.LEAQ(operand.Mem{Base: tileBase, Index: reg.RAX, Scale: uint8(m.Format().Bytes())}, tileBase))
	m.add(x86.DECQ(tiles))
	m.add(x86.JGT(operand.LabelRef(label)))
}

// integer returns a register that holds the variable part of i, which is not 0. That
// is AX if it has to be computed.
func (m *machine) integer(i dag.Index) reg.Register {
	added, subtracted := vector.Terms(i, length, loopCounters)
	if len(added) == 1 && len(subtracted) == 0 {
		return added[0]
	}
	if m.computed == i.Variable() {
		return reg.RAX
	}
	if m.computed = i.Variable(); len(added) == 0 {
		m.add(x86.XORL(reg.EAX, reg.EAX))
	} else {
		m.add(x86.MOVQ(added[0], reg.RAX))
		added = added[1:]
	}
	for _, r := range added {
		m.add(x86.ADDQ(r, reg.RAX))
	}
	for _, r := range subtracted {
		m.add(x86.SUBQ(r, reg.RAX))
	}
	return reg.RAX
}

func (m *machine) setInteger(dst reg.Register, value dag.Index) {
	if constant := value.Const * m.IndexBytes(); value.Variable() == (dag.Index{}) {
		m.add(x86.MOVQ(operand.I32(constant), dst))
	} else {
		m.add(x86.LEAQ(operand.Mem{Base: m.integer(value), Disp: constant}, dst))
	}
}

func (m *machine) SetCounter(c int, value dag.Index) {
	m.setInteger(loopCounters[c], value)
	m.computed = dag.Index{}
}

func (m *machine) JumpIfLess(c int, bound dag.Index, truth bool, label string) {
	switch {
	case bound.Variable() == dag.Index{}:
		m.add(x86.CMPQ(loopCounters[c], operand.I32(bound.Const*m.IndexBytes())))
	case bound.Const == 0:
		m.add(x86.CMPQ(loopCounters[c], m.integer(bound)))
	default:
		m.setInteger(reg.RBX, bound)
		m.add(x86.CMPQ(loopCounters[c], reg.RBX))
	}
	if truth {
		m.add(x86.JLT(operand.LabelRef(label)))
	} else {
		m.add(x86.JGE(operand.LabelRef(label)))
	}
}

func (m *machine) FirstPair(c int) {
	m.add(x86.MOVQ(m.address(m.param("pairs").Base()), loopCounters[c+2]))
}

func (m *machine) NextPair(c int, label string) {
	for i := range 2 {
		m.add(x86.IMUL3L(operand.U32(m.IndexBytes()), operand.Mem{Base: loopCounters[c+2], Disp: 4 * i}, loopCounters[c+i].As32()))
	}
	m.add(x86.ADDQ(operand.U8(8), loopCounters[c+2]))
	m.add(x86.TESTQ(loopCounters[c+1], loopCounters[c+1]))
	m.add(x86.JNE(operand.LabelRef(label)))
	m.computed = dag.Index{}
}

func (m *machine) OpenWindows() {
	for w := range m.Program.Windows {
		window := loopCounters[dag.WindowCounter(w)]
		m.add(x86.IMUL3L(operand.U32(m.IndexBytes()), operand.Mem{Base: loopCounters[dag.ListCounter], Disp: 4 * w}, window.As32()))
		m.add(x86.ADDQ(tileBase, window))
	}
}

func (m *machine) NextEntry(label string) {
	list := loopCounters[dag.ListCounter]
	m.add(x86.ADDQ(operand.U8(4*len(m.Program.Windows)), list))
	m.add(x86.CMPL(operand.Mem{Base: list}, operand.U8(0)))
	m.add(x86.JGE(operand.LabelRef(label)))
}

func (m *machine) JumpIfNone(condition vector.Place, label string) {
	if c := m.operand(condition); m.masked() {
		m.add(pick(m, x86.KORTESTB, x86.KORTESTW)(c, c))
	} else {
		m.add(x86.VPTEST(c, c))
	}
	m.add(x86.JEQ(operand.LabelRef(label)))
}

// access emits a Read or a Write.
func (m *machine) access(in vector.Instr) {
	a, displacement := m.Address(in.Node)
	memory := operand.Mem{Base: tileBase, Disp: displacement}
	if a.IsShared() {
		memory.Base = sharedBase
	} else if a.Area == dag.InWindow {
		memory.Base = loopCounters[dag.WindowCounter(a.Number)]
	}
	if a.Index.Variable() != (dag.Index{}) {
		memory.Index, memory.Scale = m.integer(a.Index), 1
	}
	switch {
	case in.Op == dag.Write:
		m.add(x86.VMOVUPD(m.operand(in.From[0]), memory))
	case a.IsUniform():
		m.broadcast(memory, in.Dst)
	default:
		m.add(x86.VMOVUPD(memory, m.operand(in.Dst)))
	}
}
