package amd64

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"

	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

// transfer emits a Fetch or a Put.
func (m *machine) transfer(in vector.Instr, access vector.Access) {
	slice := m.Index(in.Name)
	element := m.ElementOf(m.Slices[slice])
	memory := operand.Mem{Base: pointers[slice], Disp: m.Offset(in.Node)}
	var mask reg.Register = realMask
	if element.Complex {
		mask = complexMasks[in.Imm]
	}
	move := pick(m, x86.VMOVUPD, x86.VMOVUPS)

	if in.Op == dag.Put {
		switch src := in.From[0]; {
		case access == vector.Streaming:
			m.add(x86.VMOVNTPD(m.operand(src), memory))
		case access == vector.Whole:
			m.add(move(m.operand(src), memory))
		case m.masked():
			m.add(move(m.operand(src), mask, memory))
		default:
			m.moveBytes(element.Bytes(), low(src), memory)
		}
		return
	}

	dst, moveMasked := m.operand(in.Dst), pick(m, x86.VMOVUPD_Z, x86.VMOVUPS_Z)
	if m.Widens() {
		move, moveMasked = x86.VCVTPS2PD, x86.VCVTPS2PD_Z
	}
	switch {
	case access != vector.Partial:
		m.add(move(memory, dst))
	case m.masked():
		m.add(moveMasked(memory, mask, dst))
	default:
		m.moveBytes(element.Bytes(), memory, low(in.Dst))
		if m.Widens() {
			m.add(move(low(in.Dst), dst))
		}
	}
}

// moveBytes moves the first bytes of a register. A load clears the others.
func (m *machine) moveBytes(bytes int, src, dst operand.Op) {
	m.add(map[int]constructor{4: x86.VMOVSS, 8: x86.VMOVSD, 16: x86.VMOVUPD}[bytes](src, dst))
}
