package arm64

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

// encoding is a floating-point instruction that Go's assembler cannot spell,
// with the fields for the registers and the lane size clear.
type encoding struct {
	mnemonic string
	word     uint32
}

var encodings = map[dag.Op]encoding{
	dag.Add:       {"fadd", 0x4e20d400},
	dag.Sub:       {"fsub", 0x4ea0d400},
	dag.Mul:       {"fmul", 0x6e20dc00},
	dag.Div:       {"fdiv", 0x6e20fc00},
	dag.MulAdd:    {"fmla", 0x4e20cc00},
	dag.NegMulAdd: {"fmls", 0x4ea0cc00},
	dag.MinOrNaN:  {"fmin", 0x4ea0f400},
	dag.MaxOrNaN:  {"fmax", 0x4e20f400},
	dag.Equal:     {"fcmeq", 0x4e20e400},
	dag.NotEqual:  {"fcmeq", 0x4e20e400},
	dag.Less:      {"fcmgt", 0x6ea0e400},
	dag.LessEq:    {"fcmge", 0x6e20e400},
	dag.Sqrt:      {"fsqrt", 0x6ea1f800},
	dag.Roots:     {"fsqrt", 0x6ea1f800},
	dag.Abs:       {"fabs", 0x4ea0f800},
	dag.Neg:       {"fneg", 0x6ea0f800},
	dag.Round:     {"frintn", 0x4e218800},
}

// Instructions on bytes, and on lanes, that the assembler knows.
var (
	bitwise = map[dag.Op]string{dag.And: "VAND", dag.Both: "VAND", dag.OrZero: "VAND", dag.Or: "VORR", dag.Either: "VORR", dag.Xor: "VEOR"}
	shuffle = map[dag.Op]string{dag.Even: "VUZP1", dag.Odd: "VUZP2", dag.ZipLow: "VZIP1", dag.ZipHigh: "VZIP2"}
	shift   = map[dag.Op]string{dag.ShiftLeft: "VSHL", dag.ShiftRight: "VUSHR"}
	// moves has the load or store of each size. A load clears the rest.
	moves = map[int]string{4: "FMOVS", 8: "FMOVD", 16: "FMOVQ"}
)

// word emits an instruction by its encoding, once a disassembler has read it as text.
func (m *machine) word(word uint32, text string) {
	decoded, err := arm64asm.Decode(binary.LittleEndian.AppendUint32(nil, word))
	if got := arm64asm.GNUSyntax(decoded); err != nil || got != text {
		m.err = cmp.Or(m.err, fmt.Errorf("%#08x encodes %q, not %q", word, got, text))
	}
	m.line("WORD $%#08x // %s", word, text)
}

// arithmetic emits op on a destination and one or two sources.
func (m *machine) arithmetic(op dag.Op, registers ...vector.Place) {
	word, lanes := encodings[op].word, "4s"
	if m.Format() == dag.Float64 {
		word, lanes = word|1<<22, "2d"
	}
	var operands []string
	for i, r := range registers {
		word |= uint32(r.Index) << []int{0, 5, 16}[i]
		operands = append(operands, fmt.Sprintf("v%d.%s", r.Index, lanes))
	}
	m.word(word, encodings[op].mnemonic+" "+strings.Join(operands, ", "))
}

func bytewise(p vector.Place) string { return fmt.Sprintf("V%d.B16", p.Index) }

func (m *machine) lanewise(p vector.Place) string {
	if m.Format() == dag.Float64 {
		return fmt.Sprintf("V%d.D2", p.Index)
	}
	return fmt.Sprintf("V%d.S4", p.Index)
}

// memory returns the address of a slot or a constant.
func (m *machine) memory(p vector.Place) string {
	if p.Kind == vector.Slot {
		return fmt.Sprintf("%d(RSP)", 16*(p.Index+1))
	}
	if m.Format() == dag.Float32 {
		p.Bits |= p.Bits << 32
	}
	if !slices.Contains(*m.constants, p.Bits) {
		*m.constants = append(*m.constants, p.Bits)
	}
	m.usesPool = true
	return fmt.Sprintf("%d(%s)", 16*slices.Index(*m.constants, p.Bits), pool)
}

func (m *machine) Move(dst, src vector.Place) {
	switch {
	case src == vector.Place{Kind: vector.Constant}:
		m.line("VMOVI $0, %s", bytewise(dst))
	case src.InMemory():
		m.line("FMOVQ %s, F%d", m.memory(src), dst.Index)
	case dst.InMemory():
		m.line("FMOVQ F%d, %s", src.Index, m.memory(dst))
	default:
		m.line("VMOV %s, %s", bytewise(src), bytewise(dst))
	}
}

func (m *machine) Loop(chains []vector.Instr, scratch vector.Place, label string) {
	source := m.arg(chains[0].Name)
	if chains[0].Op == dag.Roots {
		m.line("MOVD %s, R11", m.address(source))
		m.Label(label, false)
		for _, in := range chains {
			m.Emit(in, vector.Whole)
		}
	} else {
		m.line("MOVD %s, R10", m.address(source.Base()))
		m.line("MOVD %s, R11", m.address(source.Len()))
		m.line("SUB $1, R11")
		m.Label(label, false)
		m.line("ADD $%d, R10", m.Format().Bytes())
		m.line("VLD1R (R10), [%s]", m.lanewise(scratch))
		// fmla overwrites its addend, so fusing would take two more moves.
		for _, in := range chains {
			m.arithmetic(dag.Mul, in.Dst, in.Dst, in.From[1])
			m.arithmetic(dag.Add, in.Dst, in.Dst, scratch)
		}
	}
	m.line("SUBS $1, R11")
	m.line("BGT %s", label)
}

func (m *machine) Emit(in vector.Instr, access vector.Access) bool {
	var from [3]vector.Place
	copy(from[:], in.From)
	a, b, c, dst := from[0], from[1], from[2], in.Dst
	move := moves[m.Format().Bytes()]

	switch op := in.Op; {
	case op == dag.Less || op == dag.LessEq:
		m.arithmetic(op, dst, b, a)
	case op == dag.NotEqual:
		m.arithmetic(op, dst, a, b)
		m.word(0x6e205800|uint32(dst.Index<<5|dst.Index), fmt.Sprintf("mvn v%d.16b, v%[1]d.16b", dst.Index))
	case encodings[op] != encoding{}:
		m.arithmetic(op, append([]vector.Place{dst}, in.From[:min(len(in.From), 2)]...)...)
	case bitwise[op] != "":
		m.line("%s %s, %s, %s", bitwise[op], bytewise(b), bytewise(a), bytewise(dst))
	case shuffle[op] != "":
		m.line("%s %s, %s, %s", shuffle[op], m.lanewise(b), m.lanewise(a), m.lanewise(dst))
	case shift[op] != "":
		m.line("%s $%d, %s, %s", shift[op], in.Imm, m.lanewise(a), m.lanewise(dst))
	case op == dag.Select && dst == a:
		m.line("VBSL %s, %s, %s", bytewise(c), bytewise(b), bytewise(dst))
	case op == dag.Select && dst == b:
		m.line("VBIF %s, %s, %s", bytewise(a), bytewise(c), bytewise(dst))
	case op == dag.Select:
		m.line("VBIT %s, %s, %s", bytewise(a), bytewise(b), bytewise(dst))
	case op == dag.Swap && in.Imm == 8:
		m.line("VEXT $8, %s, %[1]s, %s", bytewise(a), bytewise(dst))
	case op == dag.Swap:
		m.line("VREV64 %s, %s", m.lanewise(a), m.lanewise(dst))
	case op == dag.Param:
		m.line("%s %s, F%d", move, m.address(m.arg(in.Name)), dst.Index)
		m.line("VDUP V%d.%s[0], %s", dst.Index, move[len(move)-1:], m.lanewise(dst))
	case op == dag.SeriesHead:
		m.line("MOVD %s, R10", m.address(m.arg(in.Name).Base()))
		m.line("VLD1R (R10), [%s]", m.lanewise(dst))
	case op == dag.Live:
		m.line("%s $(1.0), F%d", move, dst.Index)
	case op == dag.Return:
		if m.Format() == dag.Float32 {
			m.line("FCVTSD F%d, F%[1]d", a.Index)
		}
		m.line("FMOVD F%d, %s", a.Index, m.address(m.signature.Results().Lookup(lower.ArgName(in.Name))))
	case op == dag.Read || op == dag.Write:
		m.access(in)
	case op == dag.Fetch || op == dag.Put:
		m.transfer(in, access)
	default:
		return false
	}
	return true
}

// transfer emits a Fetch or a Put.
func (m *machine) transfer(in vector.Instr, access vector.Access) {
	slice := m.Index(in.Name)
	bytes := m.Lanes() * m.Element.Format.Bytes()
	if access == vector.Partial {
		bytes = m.ElementOf(m.Slices[slice]).Bytes()
	}
	if in.Op == dag.Put {
		m.line("%s F%d, %d(R%d)", moves[bytes], in.From[0].Index, m.Offset(in.Node), slice)
		return
	}
	dst := in.Dst.Index
	m.line("%s %d(R%d), F%d", moves[bytes], m.Offset(in.Node), slice, dst)
	if m.Widens() {
		m.word(0x0e617800|uint32(dst<<5|dst), fmt.Sprintf("fcvtl v%d.2d, v%[1]d.2s", dst))
	}
}
