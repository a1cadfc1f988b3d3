package arm64

import (
	"github.com/mmcloughlin/avo/gotypes"

	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

// The general registers of a Program.
const tileBase, sharedBase, tiles, length, indexBytes = "R0", "R1", "R8", "R9", "R13"

var loopCounters = []string{"R2", "R3", "R4", "R5", "R6", "R7"}[:dag.Counters]

func (m *machine) param(name string) gotypes.Component { return m.signature.Params().Lookup(name) }

func (m *machine) EnterProgram(slots int) {
	m.slots = slots
	m.line("MOVD %s, %s", m.address(m.param("tile").Base()), tileBase)
	m.line("MOVD %s, %s", m.address(m.param("shared").Base()), sharedBase)
	m.line("MOVD %s, %s", m.address(m.param("tiles")), tiles)
	m.line("MOVD %s, %s", m.address(m.param("n")), length)
	m.line("MOVD $%d, %s", m.IndexBytes(), indexBytes)
	m.line("MUL %s, %s", indexBytes, length)
}

func (m *machine) NextTile(label string) {
	m.line("MOVD %s, R10", m.address(m.param("size")))
	m.line("ADD R10<<%d, %s", 1+m.Format().Bytes()/4, tileBase)
	m.line("SUBS $1, %s", tiles)
	m.line("BGT %s", label)
}

// integer returns a register that holds base plus the variable part of i. That is
// scratch if it has to be computed.
func (m *machine) integer(base string, i dag.Index, scratch string) string {
	added, subtracted := vector.Terms(i, length, loopCounters)
	if base == "ZR" && len(added) > 0 {
		base, added = added[0], added[1:]
	}
	for _, r := range added {
		m.line("ADD %s, %s, %s", r, base, scratch)
		base = scratch
	}
	for _, r := range subtracted {
		m.line("SUB %s, %s, %s", r, base, scratch)
		base = scratch
	}
	return base
}

func (m *machine) setInteger(dst string, value dag.Index) {
	if constant := value.Const * m.IndexBytes(); value.Variable() == (dag.Index{}) {
		m.line("MOVD $%d, %s", constant, dst)
	} else {
		m.line("ADD $%d, %s, %s", constant, m.integer("ZR", value, "R11"), dst)
	}
}

func (m *machine) SetCounter(c int, value dag.Index) {
	m.setInteger(loopCounters[c], value)
	m.computed = dag.Address{}
}

func (m *machine) JumpIfLess(c int, bound dag.Index, truth bool, label string) {
	other := "R11"
	if bound.Const == 0 {
		other = m.integer("ZR", bound, other)
	} else {
		m.setInteger(other, bound)
	}
	m.line("CMP %s, %s", other, loopCounters[c])
	m.line("%s %s", map[bool]string{true: "BLT", false: "BGE"}[truth], label)
}

func (m *machine) FirstPair(c int) {
	m.line("MOVD %s, %s", m.address(m.param("pairs").Base()), loopCounters[c+2])
}

func (m *machine) NextPair(c int, label string) {
	for i := range 2 {
		m.line("MOVWU.P 4(%s), %s", loopCounters[c+2], loopCounters[c+i])
		m.line("MUL %s, %s", indexBytes, loopCounters[c+i])
	}
	m.line("CBNZ %s, %s", loopCounters[c+1], label)
	m.computed = dag.Address{}
}

func (m *machine) OpenWindows() {
	for w := range m.Program.Windows {
		window := loopCounters[dag.WindowCounter(w)]
		m.line("MOVWU.P 4(%s), %s", loopCounters[dag.ListCounter], window)
		m.line("MADD %s, %s, %s, %[3]s", indexBytes, tileBase, window)
	}
}

func (m *machine) NextEntry(label string) {
	m.line("MOVW (%s), R11", loopCounters[dag.ListCounter])
	m.line("TBZ $63, R11, %s", label)
}

func (m *machine) JumpIfNone(condition vector.Place, label string) {
	m.line("VMOV V%d.D[0], R11", condition.Index)
	m.line("VMOV V%d.D[1], R14", condition.Index)
	m.line("ORR R14, R11")
	m.line("CBZ R11, %s", label)
}

// access emits a Read or a Write.
func (m *machine) access(in vector.Instr) {
	a, displacement := m.Address(in.Node)
	base, entry := tileBase, dag.Address{Area: a.Area, Index: a.Index.Variable()}
	if a.IsShared() {
		base = sharedBase
	} else if a.Area == dag.InWindow {
		base, entry.Number = loopCounters[dag.WindowCounter(a.Number)], a.Number
	}
	if entry.Index != (dag.Index{}) {
		if m.computed != entry {
			m.integer(base, entry.Index, "R10")
		}
		base, m.computed = "R10", entry
	}
	switch {
	case in.Op == dag.Write:
		m.line("FMOVQ F%d, %d(%s)", in.From[0].Index, displacement, base)
	case a.IsUniform():
		m.line("ADD $%d, %s, R11", displacement, base)
		m.line("VLD1R (R11), [%s]", m.lanewise(in.Dst))
	default:
		m.line("FMOVQ %d(%s), F%d", displacement, base, in.Dst.Index)
	}
}
