package amd64

import (
	"cmp"
	"fmt"
	"math/bits"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

// The general registers. AX and BX are scratch, and slotBase points to the spill slots.
var (
	pointers = []reg.GPPhysical{reg.RDI, reg.RSI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R14}
	counters = []reg.GPPhysical{vector.Remaining: reg.RCX, vector.Careful: reg.RDX}
	slotBase = reg.R13

	remaining, careful = counters[vector.Remaining], counters[vector.Careful]
)

// The masks of a partial vector: of a real slice, and of the halves of a complex one.
var (
	realMask     = reg.K5
	complexMasks = []reg.Register{reg.K6, reg.K7}
)

var _ vector.Streamer = (*machine)(nil)

// machine is the vector.Machine of both targets.
type machine struct {
	*vector.Function
	file     *file
	out      *ir.Function
	err      error
	computed dag.Index // what AX holds in a Program
}

func (m *machine) add(in *ir.Instruction, err error) {
	if err != nil {
		m.err = cmp.Or(m.err, fmt.Errorf("%s: after %d instructions: %w", m.out.Name, len(m.out.Nodes), err))
		return
	}
	m.out.AddInstruction(in)
}

func (m *machine) address(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		m.add(nil, err)
		return operand.Mem{}
	}
	return basic.Addr
}

func (m *machine) param(name string) gotypes.Component { return m.out.Signature.Params().Lookup(name) }

func (m *machine) arg(source string) gotypes.Component { return m.param(lower.ArgName(source)) }

func (m *machine) masked() bool { return m.Target.Masks > 0 }

func (m *machine) Enter(slots int) {
	for i, s := range m.Slices {
		m.add(x86.MOVQ(m.address(m.arg(s.Name)), pointers[i]))
	}
	m.add(x86.MOVQ(m.address(m.param("n")), remaining))
	m.frame(slots)
}

// frame makes room for the slots.
func (m *machine) frame(slots int) {
	if slots == 0 {
		m.out.Attributes = attr.NOSPLIT
		return
	}
	size := m.Target.Bytes
	m.add(x86.LEAQ(m.out.AllocLocal((slots+1)*size).Offset(size-1), slotBase))
	m.add(x86.ANDQ(operand.I8(-size), slotBase))
}

func (m *machine) Leave() {
	if lower.CanStream(m.Kernel) {
		// Streaming stores are ordered with no others until a fence.
		m.add(x86.CMPB(m.address(m.param("stream")), operand.U8(0)))
		m.add(x86.JNE(operand.LabelRef("fence")))
		defer func() {
			m.Label("fence", false)
			m.add(x86.SFENCE())
			m.leave()
		}()
	}
	m.leave()
}

func (m *machine) leave() {
	m.add(x86.VZEROUPPER())
	m.add(x86.RET())
}

func (m *machine) Comment(text string) { m.out.AddComment(text) }

func (m *machine) Label(name string, hot bool) {
	if m.computed = (dag.Index{}); hot {
		m.out.AddInstruction(&ir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{operand.U8(64)}})
	}
	m.out.AddLabel(ir.Label(name))
}

func (m *machine) Jump(label string) { m.add(x86.JMP(operand.LabelRef(label))) }

func (m *machine) JumpIfBelow(c vector.Counter, value int, label string) {
	m.add(x86.CMPQ(counters[c], operand.U32(value)))
	m.add(x86.JLT(operand.LabelRef(label)))
}

func (m *machine) JumpIfAtLeast(c vector.Counter, value int, label string) {
	m.add(x86.CMPQ(counters[c], operand.U32(value)))
	m.add(x86.JGE(operand.LabelRef(label)))
}

func (m *machine) JumpIfStreaming(label string) {
	m.add(x86.MOVBQZX(m.address(m.param("stream")), reg.RAX))
	m.add(x86.MOVQ(pointers[0], reg.RBX))
	m.add(x86.ANDQ(operand.U8(m.Target.Bytes-1), reg.RBX))
	// The flag is 0 or 1, so it exceeds only a misalignment of 0.
	m.add(x86.CMPQ(reg.RAX, reg.RBX))
	m.add(x86.JGT(operand.LabelRef(label)))
}

func (m *machine) JumpUnlessAll(condition vector.Place, label string) {
	c := m.operand(condition)
	if m.masked() {
		m.add(pick(m, x86.KORTESTB, x86.KORTESTW)(c, c))
		m.add(x86.JCC(operand.LabelRef(label)))
		return
	}
	m.add(pick(m, x86.VMOVMSKPD, x86.VMOVMSKPS)(c, reg.EAX))
	m.add(x86.CMPL(reg.EAX, operand.U32(1<<m.Lanes()-1)))
	m.add(x86.JNE(operand.LabelRef(label)))
}

func (m *machine) TakeAll() { m.add(x86.MOVQ(remaining, careful)) }

func (m *machine) Take(elements int) { m.add(x86.MOVQ(operand.U32(elements), careful)) }

// TakeHead aligns to a cache line, so that streaming stores fill whole ones.
func (m *machine) TakeHead() {
	m.add(x86.MOVQ(pointers[0], careful))
	m.add(x86.NEGQ(careful))
	m.add(x86.ANDQ(operand.U8(63), careful))
	m.add(x86.SHRQ(operand.U8(m.sizeShift(0)), careful))
}

// sizeShift returns the base 2 logarithm of the size of an element of slice i.
func (m *machine) sizeShift(i int) int {
	return bits.TrailingZeros(uint(m.ElementOf(m.Slices[i]).Bytes()))
}

func (m *machine) Deduct() { m.add(x86.SUBQ(careful, remaining)) }

func (m *machine) Advance(c vector.Counter, elements int) {
	for i := range m.Slices {
		m.add(x86.ADDQ(operand.U32(elements<<m.sizeShift(i)), pointers[i]))
	}
	m.add(x86.SUBQ(operand.U32(elements), counters[c]))
}

func (m *machine) BeginPartial() {
	if !m.masked() {
		return
	}
	m.add(x86.MOVL(operand.I32(-1), reg.EAX))
	m.add(x86.BZHIL(careful.As32(), reg.EAX, reg.EBX))
	m.add(x86.KMOVW(reg.EBX, realMask))
	if m.Element.Complex {
		m.add(x86.LEAL(operand.Mem{Base: careful, Index: careful, Scale: 1}, reg.EBX))
		m.add(x86.BZHIL(reg.EBX, reg.EAX, reg.EBX))
		m.add(x86.KMOVW(reg.EBX, complexMasks[0]))
		m.add(x86.SHRL(operand.U8(m.Lanes()), reg.EBX))
		m.add(x86.KMOVW(reg.EBX, complexMasks[1]))
	}
}

func (m *machine) EndPartial(label string) {
	if !m.masked() {
		m.Advance(vector.Careful, 1)
		m.add(x86.JNE(operand.LabelRef(label)))
		return
	}
	for i, s := range m.Slices {
		// An index scales by at most 8.
		for size := m.ElementOf(s).Bytes(); size > 0; size -= 8 {
			m.add(x86.LEAQ(operand.Mem{Base: pointers[i], Index: careful, Scale: uint8(min(size, 8))}, pointers[i]))
		}
	}
}
