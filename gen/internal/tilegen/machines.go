package main

import (
	"fmt"
	"math/bits"
)

func either[T any](second bool, a, b T) T {
	if second {
		return b
	}
	return a
}

// x86 is AVX2 or AVX-512, by the size of its vectors.
type x86 struct {
	*text
	size int
}

var x86Registers = []string{"DI", "SI", "R8", "R9", "R10", "R11", "CX", "R13", "R14", "DX", "R12", "AX", "BX"}

func (m x86) name() string { return either(m.size == 64, "AVX2", "AVX512") }
func (m x86) bytes() int   { return m.size }

// part names the first bytes of a vector register.
func (x86) part(v, bytes int) string { return fmt.Sprint("XY.Z"[bytes/16-1:][:1], v) }

func (m x86) argument(i int) { m.line("MOVQ %s+%d(FP), %s", arguments[i], 8*i, x86Registers[i]) }

func (m x86) field(dst, base int, name string) {
	m.line("MOVQ normPass_%s(%s), %s", name, x86Registers[base], x86Registers[dst])
}

func (m x86) gains(bytes int) { m.WriteString(m.inline.bodies[fmt.Sprint(m.name(), bytes)]) }

func (m x86) leave() {
	m.line("VZEROUPPER")
	m.line("RET")
}

func (m x86) jumpIfLess(a, b int, label string) {
	m.line("CMPQ %s, %s", x86Registers[a], x86Registers[b])
	m.line("JLT %s", label)
}

func (m x86) jumpUnlessLess(a, b int, label string) {
	m.line("CMPQ %s, %s", x86Registers[a], x86Registers[b])
	m.line("JGE %s", label)
}

func (m x86) jumpIfBelow(a, value int, label string) {
	m.line("CMPQ %s, $%d", x86Registers[a], value)
	m.line("JLT %s", label)
}

func (m x86) jumpUnlessBelow(a, value int, label string) {
	m.line("CMPQ %s, $%d", x86Registers[a], value)
	m.line("JGE %s", label)
}

func (m x86) countDown(a int, label string) {
	m.line("DECQ %s", x86Registers[a])
	m.line("JGT %s", label)
}

func (m x86) constant(dst, value int) { m.line("MOVQ $%d, %s", value, x86Registers[dst]) }
func (m x86) copy(dst, a int)         { m.line("MOVQ %s, %s", x86Registers[a], x86Registers[dst]) }
func (m x86) add(dst, value int)      { m.line("ADDQ $%d, %s", value, x86Registers[dst]) }

func (m x86) addScaled(dst, a, b, scale int) {
	m.line("LEAQ (%s)(%s*%d), %s", x86Registers[a], x86Registers[b], scale, x86Registers[dst])
}

func (m x86) multiplyAdd(dst, a, b, c int) {
	m.copy(dst, a)
	m.line("IMULQ %s, %s", x86Registers[b], x86Registers[dst])
	m.addScaled(dst, dst, c, 1)
}

func (m x86) limit(dst, a, less int) {
	m.line("LEAQ %d(%s), %s", -less, x86Registers[a], x86Registers[spare])
	m.line("CMPQ %s, %s", x86Registers[dst], x86Registers[spare])
	m.line("CMOVQGT %s, %s", x86Registers[spare], x86Registers[dst])
}

func (m x86) prefetch(base, offset, bytes int) {
	for at := 0; at < bytes; at += line {
		m.line("PREFETCHT0 %d(%s)", offset+at, x86Registers[base])
	}
}

func (m x86) move(store bool, v, base, offset int) {
	m.line(either(store, "VMOVUPS %[2]d(%[3]s), %[1]s", "VMOVUPS %s, %d(%s)"), m.part(v, m.size), offset, x86Registers[base])
}

func (m x86) storePastCache(v, base, offset int) {
	m.line("VMOVNTPS %s, %d(%s)", m.part(v, m.size), offset, x86Registers[base])
}

func (m x86) fence() { m.line("SFENCE") }

func (m x86) movePiece(store bool, v, at, base int) {
	kind := either(m.size == 64, "F128", "F32X4")
	switch {
	case at == 0:
		x86{m.text, piece}.move(store, v, base, 0)
	case store:
		m.line("VEXTRACT%s $%d, %s, (%s)", kind, at, m.part(v, m.size), x86Registers[base])
	default:
		m.line("VINSERT%s $%d, (%s), %s, %[4]s", kind, at, x86Registers[base], m.part(v, m.size))
	}
}

func (m x86) moveWide(narrow bool, v, base int) {
	const other = 15
	kind, half := either(m.size == 64, "F128", "F64X4"), m.size/2
	if narrow {
		for i, to := range []int{v, other} {
			m.line("VCVTPD2PS%s %d(%s), %s", either(m.size == 64, "Y", ""), i*m.size, x86Registers[base], m.part(to, half))
		}
		m.line("VINSERT%s $1, %s, %s, %[3]s", kind, m.part(other, half), m.part(v, m.size))
		return
	}
	m.line("VEXTRACT%s $1, %s, %s", kind, m.part(v, m.size), m.part(other, half))
	for i, from := range []int{v, other} {
		m.line("VCVTPS2PD %s, %s", m.part(from, half), m.part(from, m.size))
		m.move(true, from, base, i*m.size)
	}
}

func (m x86) subtract(dst, a int) { m.line("SUBQ %s, %s", x86Registers[a], x86Registers[dst]) }
func (m x86) clear(v int)         { m.line("VXORPS %s, %[1]s, %[1]s", m.part(v, piece)) }
func (m x86) shuffle(v, a int)    { m.line("VPERMPS %s, %s, %[2]s", m.part(a, m.size), m.part(v, m.size)) }

func (x86) address(base, index int) string {
	if index == none {
		return fmt.Sprintf("(%s)", x86Registers[base])
	}
	return fmt.Sprintf("(%s)(%s*1)", x86Registers[base], x86Registers[index])
}

func (m x86) loadIndexed(v, base, index int) {
	m.line("VMOVUPS %s, %s", m.address(base, index), m.part(v, m.size))
}

func (m x86) prefetchIndexed(base, index, offset, level int) {
	m.line("PREFETCHT%d %d%s", level-1, offset, m.address(base, index))
}

func (x86) spell(op operation, bytes int) string {
	return []string{add: "VADDP", multiply: "VMULP", and: "VANDP"}[op] + either(bytes == 8, "S", "D")
}

func (m x86) arithmetic(op operation, v, a, bytes int) {
	m.line("%s %s, %s, %[3]s", m.spell(op, bytes), m.part(a, m.size), m.part(v, m.size))
}

func (m x86) arithmeticFrom(op operation, v, a, base, index, offset, bytes int) {
	m.line("%s %d%s, %s, %s", m.spell(op, bytes), offset, m.address(base, index), m.part(a, m.size), m.part(v, m.size))
}

func (m x86) root(v, bytes int) {
	m.line("VSQRTP%s %s, %[2]s", either(bytes == 8, "S", "D"), m.part(v, m.size))
}

func (m x86) addSquare(v, a, bytes int) {
	m.line("VFMADD231P%s %s, %[2]s, %s", either(bytes == 8, "S", "D"), m.part(a, m.size), m.part(v, m.size))
}

func (m x86) unzip(dst, a, b int, odd bool, span int) {
	name, selector := "VSHUFF64X2", either(odd, 0b10_00_10_00, 0b11_01_11_01)
	switch {
	case span == 8:
		m.zip(dst, a, b, odd, span)
		return
	case span == 4:
		name = "VSHUFPS"
	case span == 32:
		selector = either(odd, 0b01_00_01_00, 0b11_10_11_10)
	case m.size == 32:
		name, selector = "VPERM2F128", either(odd, 0x20, 0x31)
	}
	m.line("%s $%d, %s, %s, %s", name, selector, m.part(b, m.size), m.part(a, m.size), m.part(dst, m.size))
}

func (m x86) zip(dst, a, b int, high bool, bytes int) {
	m.line("VUNPCK%sP%s %s, %s, %s", either(high, "L", "H"), either(bytes == 8, "S", "D"), m.part(b, m.size), m.part(a, m.size), m.part(dst, m.size))
}

// neon has general register i in Ri.
type neon struct{ *text }

func (neon) name() string { return "NEON" }
func (neon) bytes() int   { return piece }

func (m neon) argument(i int) { m.line("MOVD %s+%d(FP), R%d", arguments[i], 8*i, i) }

func (m neon) field(dst, base int, name string) {
	m.line("MOVD normPass_%s(R%d), R%d", name, base, dst)
}

func (m neon) gains(bytes int) { m.WriteString(m.inline.bodies[fmt.Sprint(m.name(), bytes)]) }

func (m neon) leave() { m.line("RET") }

func (m neon) jumpIfLess(a, b int, label string) {
	m.line("CMP R%d, R%d", b, a)
	m.line("BLT %s", label)
}

func (m neon) jumpUnlessLess(a, b int, label string) {
	m.line("CMP R%d, R%d", b, a)
	m.line("BGE %s", label)
}

func (m neon) jumpIfBelow(a, value int, label string) {
	m.line("CMP $%d, R%d", value, a)
	m.line("BLT %s", label)
}

func (m neon) jumpUnlessBelow(a, value int, label string) {
	m.line("CMP $%d, R%d", value, a)
	m.line("BGE %s", label)
}

func (m neon) countDown(a int, label string) {
	m.line("SUBS $1, R%d", a)
	m.line("BGT %s", label)
}

func (m neon) constant(dst, value int) { m.line("MOVD $%d, R%d", value, dst) }
func (m neon) copy(dst, a int)         { m.line("MOVD R%d, R%d", a, dst) }
func (m neon) add(dst, value int)      { m.line("ADD $%d, R%d", value, dst) }

func (m neon) addScaled(dst, a, b, scale int) {
	m.line("ADD R%d<<%d, R%d, R%d", b, bits.TrailingZeros(uint(scale)), a, dst)
}

func (m neon) multiplyAdd(dst, a, b, c int) { m.line("MADD R%d, R%d, R%d, R%d", a, c, b, dst) }

func (m neon) limit(dst, a, less int) {
	m.line("SUB $%d, R%d, R%d", less, a, spare)
	m.line("CMP R%d, R%d", spare, dst)
	m.line("CSEL GT, R%d, R%d, R%[2]d", spare, dst)
}

// Without timings for NEON, its caches are left to the processor.
func (neon) prefetch(_, _, _ int)                 {}
func (neon) prefetchIndexed(_, _, _, _ int)       {}
func (neon) fence()                               {}
func (m neon) storePastCache(v, base, offset int) { m.move(true, v, base, offset) }

func (m neon) move(store bool, v, base, offset int) {
	m.line(either(store, "FMOVQ %[2]d(R%[3]d), F%[1]d", "FMOVQ F%d, %d(R%d)"), v, offset, base)
}

func (m neon) movePiece(store bool, v, _, base int) { m.move(store, v, base, 0) }

// moveWide uses instructions that Go's assembler cannot spell.
func (m neon) moveWide(narrow bool, v, base int) {
	const other, secondHalf = 15, 1 << 30
	for i, suffix := range []string{"", "2"} {
		half := fmt.Sprintf("v%d.%ds", v, 2+2*i)
		if narrow {
			m.move(false, other, base, i*piece)
			m.line("WORD $%#08x // fcvtn%s %s, v%d.2d", 0x0e616800|i*secondHalf|other<<5|v, suffix, half, other)
		} else {
			m.line("WORD $%#08x // fcvtl%s v%d.2d, %s", 0x0e617800|i*secondHalf|v<<5|other, suffix, other, half)
			m.move(true, other, base, i*piece)
		}
	}
}

func (m neon) subtract(dst, a int) { m.line("SUB R%d, R%d", a, dst) }
func (m neon) clear(v int)         { m.line("VMOVI $0, V%d.B16", v) }
func (m neon) shuffle(v, a int)    { m.line("VTBL V%d.B16, [V%d.B16], V%[1]d.B16", v, a) }

// indexed returns a register that holds base + index.
func (m neon) indexed(base, index int) int {
	if index == none {
		return base
	}
	m.line("ADD R%d, R%d, R%d", index, base, spare+1)
	return spare + 1
}

func (m neon) loadIndexed(v, base, index int) { m.move(false, v, m.indexed(base, index), 0) }

func (m neon) arithmeticFrom(op operation, v, a, base, index, offset, bytes int) {
	m.move(false, v, m.indexed(base, index), offset)
	m.arithmetic(op, v, a, bytes)
}

func (m neon) arithmetic(op operation, v, a, bytes int) {
	if op == and {
		m.line("VAND V%d.B16, V%d.B16, V%[2]d.B16", a, v)
		return
	}
	word := either(op == add, 0x6e20dc00, 0x4e20d400) | bytes/8<<22 | a<<16 | v<<5 | v
	m.line("WORD $%#08x // %s v%d.%s, v%[3]d.%[4]s, v%d.%[4]s", word, either(op == add, "fmul", "fadd"), v, either(bytes == 8, "4s", "2d"), a)
}

func (m neon) root(v, bytes int) {
	m.line("WORD $%#08x // fsqrt v%d.%s, v%[2]d.%[3]s", 0x6ea1f800|bytes/8<<22|v<<5|v, v, either(bytes == 8, "4s", "2d"))
}

func (m neon) addSquare(v, a, bytes int) {
	m.line("VFMLA V%d.%s, V%[1]d.%[2]s, V%d.%[2]s", a, either(bytes == 8, "S4", "D2"), v)
}

func (m neon) unzip(dst, a, b int, odd bool, span int) {
	m.line("VUZP%d V%[3]d.%[2]s, V%[4]d.%[2]s, V%[5]d.%[2]s", either(odd, 1, 2), either(span == 8, "S4", "D2"), b, a, dst)
}

func (m neon) zip(dst, a, b int, high bool, bytes int) {
	m.line("VZIP%d V%[3]d.%[2]s, V%[4]d.%[2]s, V%[5]d.%[2]s", either(high, 1, 2), either(bytes == 8, "S4", "D2"), b, a, dst)
}
