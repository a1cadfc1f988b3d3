package main

import (
	"fmt"
	"regexp"
	"strings"
)

// address is the sum of two general registers and a constant.
type address struct{ base, index, offset int }

// calculator is a machine for the kernels of package matrix. A size is that of a real number.
type calculator interface {
	name() string
	bytes() int     // of a vector
	registers() int // for vectors
	label(name string)
	jump(label string)
	jumpIfZero(a int, label string)
	jumpIfLess(a, b int, label string)
	jumpUnlessLess(a, b int, label string)
	countDown(a int, label string)
	leave()

	// operand loads the field of the given name and position.
	operand(dst int, name string, position int)
	constant(dst, value int)
	add(dst, value int)
	addScaled(dst, a, b, scale int)

	load(v int, from address)
	store(v int, to address)
	broadcast(v int, from address, size int)
	// storeTotal stores the sum of the lanes of v, and overwrites v and temporary.
	storeTotal(v, temporary int, to address, size int)
	zero(v int)
	assign(v, a int)
	product(v, a, b, size int)
	addProduct(v, a, b int, negated bool, size int) // v = v ± a·b
	// swapParts sets v to a with the two parts of each complex number exchanged.
	swapParts(v, a, size int)
}

func (m x86) registers() int { return m.size / 2 }

func (m x86) whole(v int) string { return m.part(v, m.size) }

func (x86) memory(a address) string {
	return fmt.Sprintf("%d(%s)(%s*1)", a.offset, x86Registers[a.base], x86Registers[a.index])
}

func (x86) suffix(size int) string { return either(size == 8, "S", "D") }

func (m x86) jumpIfZero(a int, label string) {
	m.line("TESTQ %s, %[1]s", x86Registers[a])
	m.line("JEQ %s", label)
}

func (m x86) operand(dst int, name string, position int) {
	m.line("MOVQ o+0(FP), %s", x86Registers[dst])
	m.line("MOVQ %d(%s), %[2]s // %s", 8*position, x86Registers[dst], name)
}

func (m x86) load(v int, from address) { m.line("VMOVUPS %s, %s", m.memory(from), m.whole(v)) }
func (m x86) store(v int, to address)  { m.line("VMOVUPS %s, %s", m.whole(v), m.memory(to)) }
func (m x86) zero(v int)               { m.line("VXORPS %s, %[1]s, %[1]s", m.whole(v)) }
func (m x86) assign(v, a int)          { m.line("VMOVAPS %s, %s", m.whole(a), m.whole(v)) }

func (m x86) broadcast(v int, from address, size int) {
	m.line("VBROADCASTS%s %s, %s", m.suffix(size), m.memory(from), m.whole(v))
}

// storeTotal adds whole vectors, since short ones in the upper registers would need AVX-512 VL.
func (m x86) storeTotal(v, temporary int, to address, size int) {
	const halves, neighbours = 0b01_00_11_10, 0b10_11_00_01
	for span := m.size / 2; span >= size; span /= 2 {
		switch {
		case span < piece:
			m.line("VPERMILPS $%d, %s, %s", either(span == 8, neighbours, halves), m.whole(v), m.whole(temporary))
		case span == piece:
			m.line("VPERMPD $%d, %s, %s", halves, m.whole(v), m.whole(temporary))
		default:
			m.line("VSHUFF64X2 $%d, %s, %[2]s, %s", halves, m.whole(v), m.whole(temporary))
		}
		m.arithmetic(add, v, temporary, size)
	}
	m.line("VMOVS%s %s, %s", m.suffix(size), m.part(v, piece), m.memory(to))
}

func (m x86) product(v, a, b, size int) {
	m.line("VMULP%s %s, %s, %s", m.suffix(size), m.whole(a), m.whole(b), m.whole(v))
}

func (m x86) addProduct(v, a, b int, negated bool, size int) {
	m.line("VF%sMADD231P%s %s, %s, %s", either(negated, "", "N"), m.suffix(size), m.whole(a), m.whole(b), m.whole(v))
}

func (m x86) swapParts(v, a, size int) {
	m.line("VPERMILPS $%d, %s, %s", either(size == 8, 0b10_11_00_01, 0b01_00_11_10), m.whole(a), m.whole(v))
}

func (neon) registers() int { return 32 }

// neonAddress is the general register in which addresses are added up.
const neonAddress = spare + 1

var onlyVectors = regexp.MustCompile(`^(\t(V|FMOV|WORD).*\n)*$`)

// memory returns an operand for a, with or without a displacement.
func (m neon) memory(a address, displaced bool) string {
	// The sum is still there if only vector instructions have followed it.
	sum := fmt.Sprintf("\tADD R%d, R%d, R%d\n", a.index, a.base, neonAddress)
	if at := strings.LastIndex(m.String(), sum); at < 0 || !onlyVectors.MatchString(m.String()[at+len(sum):]) {
		m.WriteString(sum)
	}
	if a.offset != 0 && displaced {
		return fmt.Sprintf("%d(R%d)", a.offset, neonAddress)
	}
	if a.offset != 0 {
		m.add(neonAddress, a.offset)
	}
	return fmt.Sprintf("(R%d)", neonAddress)
}

func (neon) lanes(v, size int) string { return fmt.Sprint("V", v, either(size == 8, ".S4", ".D2")) }

func (m neon) jumpIfZero(a int, label string) { m.line("CBZ R%d, %s", a, label) }

func (m neon) operand(dst int, name string, position int) {
	m.line("MOVD o+0(FP), R%d", dst)
	m.line("MOVD %d(R%d), R%[2]d // %s", 8*position, dst, name)
}

func (m neon) load(v int, from address) { m.line("FMOVQ %s, F%d", m.memory(from, true), v) }
func (m neon) store(v int, to address)  { m.line("FMOVQ F%d, %s", v, m.memory(to, true)) }
func (m neon) zero(v int)               { m.clear(v) }
func (m neon) assign(v, a int)          { m.line("VMOV V%d.B16, V%d.B16", a, v) }

func (m neon) broadcast(v int, from address, size int) {
	m.line("VLD1R %s, [%s]", m.memory(from, false), m.lanes(v, size))
}

func (m neon) storeTotal(v, temporary int, to address, size int) {
	for span := 8; span >= size; span /= 2 {
		m.swapParts(temporary, v, span)
		m.arithmetic(add, v, temporary, size)
	}
	m.line("FMOV%s F%d, %s", either(size == 8, "S", "D"), v, m.memory(to, true))
}

// product uses an instruction that Go's assembler cannot spell.
func (m neon) product(v, a, b, size int) {
	m.line("WORD $%#08x // fmul v%d.%s, v%d.%[3]s, v%[5]d.%[3]s", 0x6e20dc00|size/8<<22|b<<16|a<<5|v, v, either(size == 8, "4s", "2d"), a, b)
}

func (m neon) addProduct(v, a, b int, negated bool, size int) {
	m.line("VFML%s %s, %s, %s", either(negated, "A", "S"), m.lanes(a, size), m.lanes(b, size), m.lanes(v, size))
}

func (m neon) swapParts(v, a, size int) {
	m.line(either(size == 8, "VREV64 V%d.S4, V%d.S4", "VEXT $8, V%d.B16, V%[1]d.B16, V%d.B16"), a, v)
}

// portable spells a kernel in Go. A vector is two variables, so that it can hold a complex
// number. A general register is the variable pN while it holds a pointer, and else iN.
type portable struct {
	*text
	size    int
	pointer map[int]bool
	// pointers counts the fields that are pointers, which come first.
	pointers int
}

func (portable) name() string   { return "Portable" }
func (m portable) bytes() int   { return 2 * m.size }
func (portable) registers() int { return 8 }

func (m portable) general(a int) string { return fmt.Sprint(either(m.pointer[a], "i", "p"), a) }

// set returns the variable that is about to be assigned.
func (m portable) set(dst int, pointer bool) string {
	m.pointer[dst] = pointer
	return m.general(dst)
}

func (m portable) number(a address, lane int) string {
	return fmt.Sprintf("*(*float%d)(unsafe.Add(p%d, i%d+%d))", 8*m.size, a.base, a.index, a.offset+lane*m.size)
}

func (m portable) label(name string)              { m.line("%s:", name) }
func (m portable) jump(label string)              { m.line("goto %s", label) }
func (m portable) jumpIfZero(a int, label string) { m.line("if i%d == 0 { goto %s }", a, label) }
func (m portable) leave()                         { m.line("}") }

func (m portable) jumpIfLess(a, b int, label string) { m.line("if i%d < i%d { goto %s }", a, b, label) }

func (m portable) jumpUnlessLess(a, b int, label string) {
	m.line("if i%d >= i%d { goto %s }", a, b, label)
}

func (m portable) countDown(a int, label string) {
	m.line("if i%d--; i%[1]d > 0 { goto %s }", a, label)
}

func (m portable) operand(dst int, name string, position int) {
	m.line("%s = o.%s", m.set(dst, position < m.pointers), name)
}

func (m portable) constant(dst, value int) { m.line("%s = %d", m.set(dst, false), value) }
func (m portable) add(dst, value int)      { m.line("i%d += %d", dst, value) }

func (m portable) addScaled(dst, a, b, scale int) {
	m.line(either(m.pointer[a], "%s = %s + %d*i%d", "%s = unsafe.Add(%s, %d*i%d)"), m.set(dst, m.pointer[a]), m.general(a), scale, b)
}

func (m portable) load(v int, from address) {
	m.line("a%d, b%[1]d = %s, %s", v, m.number(from, 0), m.number(from, 1))
}

func (m portable) store(v int, to address) {
	m.line("%s, %s = a%d, b%[3]d", m.number(to, 0), m.number(to, 1), v)
}

func (m portable) broadcast(v int, from address, _ int) {
	m.line("a%d, b%[1]d = %s, %[2]s", v, m.number(from, 0))
}

func (m portable) storeTotal(v, _ int, to address, _ int) {
	m.line("%s = a%d + b%[2]d", m.number(to, 0), v)
}

func (m portable) zero(v int)             { m.line("a%d, b%[1]d = 0, 0", v) }
func (m portable) assign(v, a int)        { m.line("a%d, b%[1]d = a%d, b%[2]d", v, a) }
func (m portable) swapParts(v, a, _ int)  { m.line("a%d, b%[1]d = b%d, a%[2]d", v, a) }
func (m portable) product(v, a, b, _ int) { m.line("a%d, b%[1]d = a%d*a%d, b%[2]d*b%d", v, a, b) }

func (m portable) addProduct(v, a, b int, negated bool, _ int) {
	m.line("a%d, b%[1]d = a%[1]d%sa%d*a%d, b%[1]d%sb%d*b%d", v, either(negated, "+", "-"), a, b)
}
