package amd64

import (
	"slices"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
	"github.com/mmcloughlin/avo/x86"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

type constructor = func(ops ...operand.Op) (*ir.Instruction, error)

// pick chooses between the float64 and the float32 form of something.
func pick[T any](m *machine, wide, narrow T) T {
	if m.Format() == dag.Float64 {
		return wide
	}
	return narrow
}

// spelling is an instruction that takes an immediate, if any, then the
// operation's arguments from last to first, then the destination.
type spelling struct {
	wide, narrow constructor
	imm          []operand.Op
}

func imm(v uint8) []operand.Op { return []operand.Op{operand.U8(v)} }

var spellings = map[dag.Op]spelling{
	dag.Add:        {x86.VADDPD, x86.VADDPS, nil},
	dag.Sub:        {x86.VSUBPD, x86.VSUBPS, nil},
	dag.Mul:        {x86.VMULPD, x86.VMULPS, nil},
	dag.Div:        {x86.VDIVPD, x86.VDIVPS, nil},
	dag.Sqrt:       {x86.VSQRTPD, x86.VSQRTPS, nil},
	dag.Roots:      {x86.VSQRTPD, x86.VSQRTPS, nil},
	dag.Min:        {x86.VMINPD, x86.VMINPS, nil},
	dag.Max:        {x86.VMAXPD, x86.VMAXPS, nil},
	dag.And:        {x86.VANDPD, x86.VANDPS, nil},
	dag.Or:         {x86.VORPD, x86.VORPS, nil},
	dag.Xor:        {x86.VXORPD, x86.VXORPS, nil},
	dag.ZipLow:     {x86.VUNPCKLPD, x86.VUNPCKLPS, nil},
	dag.ZipHigh:    {x86.VUNPCKHPD, x86.VUNPCKHPS, nil},
	dag.Cut:        {x86.VRANGEPD, x86.VRANGEPS, imm(0b0010)}, // smaller magnitude, first sign
	dag.Exponent:   {x86.VGETEXPPD, x86.VGETEXPPS, nil},
	dag.Mantissa:   {x86.VGETMANTPD, x86.VGETMANTPS, imm(0b0100)}, // positive, in [1, 2)
	dag.Scale:      {x86.VSCALEFPD, x86.VSCALEFPS, nil},
	dag.Ldexp:      {x86.VSCALEFPD, x86.VSCALEFPS, nil},
	dag.ShiftLeft:  {x86.VPSLLQ, x86.VPSLLD, nil},
	dag.ShiftRight: {x86.VPSRLQ, x86.VPSRLD, nil},
}

// predicates has the quiet predicate of each comparison, and the one for its
// arguments exchanged.
var predicates = map[dag.Op][2]operand.U8{
	dag.Less: {0x11, 0x1e}, dag.LessEq: {0x12, 0x1d}, dag.Equal: {0, 0}, dag.NotEqual: {4, 4},
}

// multiplyAdds has the forms 132, 213 and 231, each wide and narrow.
var multiplyAdds = map[dag.Op][3][2]constructor{
	dag.MulAdd:    {{x86.VFMADD132PD, x86.VFMADD132PS}, {x86.VFMADD213PD, x86.VFMADD213PS}, {x86.VFMADD231PD, x86.VFMADD231PS}},
	dag.NegMulAdd: {{x86.VFNMADD132PD, x86.VFNMADD132PS}, {x86.VFNMADD213PD, x86.VFNMADD213PS}, {x86.VFNMADD231PD, x86.VFNMADD231PS}},
}

func (m *machine) operand(p vector.Place) operand.Op {
	switch p.Kind {
	case vector.Register:
		size := reg.S256
		if m.masked() {
			size = reg.S512
		}
		return reg.Vector.Lookup(reg.Index(p.Index), size)
	case vector.Mask:
		return reg.Opmask.Lookup(reg.Index(p.Index+1), reg.S64) // K0 cannot mask
	case vector.Slot:
		return operand.Mem{Base: slotBase, Disp: p.Index * m.Target.Bytes}
	}
	return m.file.constant(pick(m, p.Bits, p.Bits<<32|p.Bits))
}

// low returns the low 128 bits of a register.
func low(p vector.Place) operand.Op { return reg.Vector.Lookup(reg.Index(p.Index), reg.S128) }

// op emits an instruction on places. AVX-512 broadcasts a constant as it reads it.
func (m *machine) op(build constructor, imm []operand.Op, places ...vector.Place) {
	operands := slices.Clone(imm)
	for _, p := range places {
		operands = append(operands, m.operand(p))
	}
	in, err := build(operands...)
	if err == nil && m.masked() && places[0].Kind == vector.Constant {
		in.Suffixes = []string{"BCST"}
	}
	m.add(in, err)
}

func (m *machine) broadcast(src operand.Op, dst vector.Place) {
	m.add(pick(m, x86.VBROADCASTSD, x86.VBROADCASTSS)(src, m.operand(dst)))
}

func (m *machine) Move(dst, src vector.Place) {
	switch {
	case src == vector.Place{Kind: vector.Constant}:
		m.op(x86.VXORPD, nil, dst, dst, dst)
	case src.Kind == vector.Constant:
		m.broadcast(m.operand(src), dst)
	case src.Kind == vector.Mask || dst.Kind == vector.Mask:
		m.add(x86.KMOVW(m.operand(src), m.operand(dst)))
	default:
		m.op(x86.VMOVAPD, nil, src, dst)
	}
}

func (m *machine) Loop(chains []vector.Instr, scratch vector.Place, label string) {
	source := m.arg(chains[0].Name)
	if chains[0].Op == dag.Roots {
		m.add(x86.MOVQ(m.address(source), reg.RBX))
		m.Label(label, false)
		for _, in := range chains {
			m.Emit(in, vector.Whole)
		}
	} else {
		m.add(x86.MOVQ(m.address(source.Base()), reg.RAX))
		m.add(x86.MOVQ(m.address(source.Len()), reg.RBX))
		m.add(x86.DECQ(reg.RBX))
		m.Label(label, false)
		m.add(x86.ADDQ(operand.U8(m.Format().Bytes()), reg.RAX))
		m.broadcast(operand.Mem{Base: reg.RAX}, scratch)
		for _, in := range chains {
			m.multiplyAdd(dag.MulAdd, in.Dst, in.From[1], scratch, in.Dst)
		}
	}
	m.add(x86.DECQ(reg.RBX))
	m.add(x86.JGT(operand.LabelRef(label)))
}

func (m *machine) Emit(in vector.Instr, access vector.Access) bool {
	var from [3]vector.Place
	copy(from[:], in.From)
	a, b, c, dst := from[0], from[1], from[2], in.Dst

	if s, ok := spellings[in.Op]; ok {
		if in.Op == dag.ShiftLeft || in.Op == dag.ShiftRight {
			s.imm = imm(uint8(in.Imm))
		}
		places := slices.Clone(in.From)
		if !a.InMemory() { // only a commutative operation has a there
			slices.Reverse(places)
		}
		m.op(pick(m, s.wide, s.narrow), s.imm, append(places, dst)...)
		return true
	}
	switch in.Op {
	case dag.MulAdd, dag.NegMulAdd:
		m.multiplyAdd(in.Op, a, b, c, dst)
	case dag.Less, dag.LessEq, dag.Equal, dag.NotEqual:
		predicate, places := predicates[in.Op][0], []vector.Place{b, a}
		if a.InMemory() {
			predicate, places = predicates[in.Op][1], []vector.Place{a, b}
		}
		m.op(pick(m, x86.VCMPPD, x86.VCMPPS), []operand.Op{predicate}, append(append(places, in.From[2:]...), dst)...)
	case dag.Even, dag.Odd:
		selector := map[dag.Op]uint8{dag.Even: pick[uint8](m, 0, 0x88), dag.Odd: pick[uint8](m, 1<<m.Lanes()-1, 0xdd)}[in.Op]
		m.op(pick(m, x86.VSHUFPD, x86.VSHUFPS), imm(selector), b, a, dst)
	case dag.Transpose, dag.Swap:
		m.shuffle(in)
	case dag.Param:
		m.broadcast(m.address(m.arg(in.Name)), dst)
	case dag.SeriesHead:
		m.add(x86.MOVQ(m.address(m.arg(in.Name).Base()), reg.RAX))
		m.broadcast(operand.Mem{Base: reg.RAX}, dst)
	case dag.Return:
		if m.Format() == dag.Float32 {
			m.add(x86.VCVTSS2SD(low(a), low(a), low(a)))
		}
		m.add(x86.VMOVSD(low(a), m.address(m.out.Signature.Results().Lookup(lower.ArgName(in.Name)))))
	case dag.Read, dag.Write:
		m.access(in)
	case dag.Fetch, dag.Put:
		m.transfer(in, access)
	default:
		if m.masked() {
			return m.emitAVX512(in.Op, a, b, c, dst)
		}
		return m.emitAVX2(in.Op, a, b, c, dst)
	}
	return true
}

func (m *machine) emitAVX512(op dag.Op, a, b, c, dst vector.Place) bool {
	switch op {
	case dag.Both:
		m.add(x86.KANDW(m.operand(b), m.operand(a), m.operand(dst)))
	case dag.Either:
		m.add(x86.KORW(m.operand(b), m.operand(a), m.operand(dst)))
	case dag.Select:
		m.op(pick(m, x86.VBLENDMPD, x86.VBLENDMPS), nil, b, c, a, dst)
	case dag.AddWhere:
		m.op(pick(m, x86.VADDPD, x86.VADDPS), nil, c, b, a, dst)
	case dag.OrZero:
		m.add(pick(m, x86.VMOVAPD_Z, x86.VMOVAPS_Z)(m.operand(b), m.operand(a), m.operand(dst)))
	case dag.Round:
		m.op(pick(m, x86.VRNDSCALEPD, x86.VRNDSCALEPS), imm(8), a, dst)
	case dag.Estimate:
		m.op(pick(m, x86.VRSQRT14PD, x86.VRSQRT14PS), nil, a, dst)
	case dag.Live:
		m.add(pick(m, x86.VBROADCASTSD_Z, x86.VBROADCASTSS_Z)(m.one(), realMask, m.operand(dst)))
	default:
		return false
	}
	return true
}

func (m *machine) emitAVX2(op dag.Op, a, b, c, dst vector.Place) bool {
	switch op {
	case dag.Both, dag.OrZero:
		m.op(x86.VANDPD, nil, b, a, dst)
	case dag.ZeroOr:
		m.op(x86.VANDNPD, nil, b, a, dst)
	case dag.Either:
		m.op(x86.VORPD, nil, b, a, dst)
	case dag.Select:
		m.add(pick(m, x86.VBLENDVPD, x86.VBLENDVPS)(m.operand(a), m.operand(b), m.operand(c), m.operand(dst)))
	case dag.Round:
		m.add(pick(m, x86.VROUNDPD, x86.VROUNDPS)(operand.U8(8), m.operand(a), m.operand(dst)))
	case dag.Estimate:
		if m.Format() == dag.Float32 {
			m.add(x86.VRSQRTPS(m.operand(a), m.operand(dst)))
			break
		}
		m.add(x86.VCVTPD2PSY(m.operand(a), low(dst)))
		m.add(x86.VRSQRTPS(low(dst), low(dst)))
		m.add(x86.VCVTPS2PD(low(dst), m.operand(dst)))
	case dag.Live:
		m.moveBytes(m.Format().Bytes(), m.one(), low(dst))
	default:
		return false
	}
	return true
}

func (m *machine) one() operand.Op {
	return m.operand(vector.Place{Kind: vector.Constant, Bits: m.Format().Bits(1)})
}

// multiplyAdd picks the form that overwrites dst and reads memory last.
func (m *machine) multiplyAdd(op dag.Op, a, b, c, dst vector.Place) {
	if b == dst || a.InMemory() && c == dst {
		a, b = b, a
	}
	form, places := 1, []vector.Place{c, b, dst}
	switch {
	case a != dst:
		form, places = 2, []vector.Place{b, a, dst}
	case b.InMemory():
		form, places = 0, []vector.Place{b, c, dst}
	}
	forms := multiplyAdds[op][form]
	m.op(pick(m, forms[0], forms[1]), nil, places...)
}

// shuffle emits a Transpose or a Swap as a permutation of four equal pieces.
func (m *machine) shuffle(in vector.Instr) {
	const middle, halves, neighbours = 0b11_01_10_00, 0b01_00_11_10, 0b10_11_00_01
	a, selector, piece := in.From[0], uint8(neighbours), int(in.Imm)
	switch {
	case in.Op == dag.Transpose:
		selector, piece = middle, piece/4
	case piece == m.Target.Bytes/2:
		selector, piece = halves, piece/2
	}
	switch piece {
	case 16:
		m.op(x86.VSHUFF64X2, imm(selector), a, a, in.Dst)
	case 8:
		m.op(x86.VPERMPD, imm(selector), a, in.Dst)
	default:
		m.op(x86.VPERMILPS, imm(selector), a, in.Dst)
	}
}
