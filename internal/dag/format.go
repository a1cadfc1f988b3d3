package dag

import (
	"fmt"
	"math"
)

// Format is a binary floating-point format, named by its width in bits.
type Format int

// The formats.
const (
	Float32 Format = 32
	Float64 Format = 64
)

func choose[T any](f Format, wide, narrow T) T {
	if f == Float64 {
		return wide
	}
	return narrow
}

// String returns the name of the Go type.
func (f Format) String() string { return fmt.Sprint("float", int(f)) }

// Bytes returns the size of a number.
func (f Format) Bytes() int { return int(f) / 8 }

// FractionBits returns the number of bits after the binary point.
func (f Format) FractionBits() int { return choose(f, 52, 23) }

// Bias returns the largest exponent.
func (f Format) Bias() int { return choose(f, 1023, 127) }

// Epsilon returns the spacing of the numbers at 1.
func (f Format) Epsilon() float64 { return math.Ldexp(1, -f.FractionBits()) }

// Largest returns the largest finite number.
func (f Format) Largest() float64 { return choose(f, math.MaxFloat64, math.MaxFloat32) }

// Smallest returns the smallest positive number.
func (f Format) Smallest() float64 { return math.Ldexp(1, 1-f.Bias()-f.FractionBits()) }

// Round returns the number nearest to v.
func (f Format) Round(v float64) float64 { return choose(f, v, float64(float32(v))) }

// Bits returns the encoding of the number nearest to v.
func (f Format) Bits(v float64) uint64 {
	if math.IsNaN(v) {
		// Platforms differ in the payload that a conversion leaves.
		return choose[uint64](f, 0x7ff8<<48, 0x7fc<<20)
	}
	return choose(f, math.Float64bits(v), uint64(math.Float32bits(float32(v))))
}

// Value returns the number that bits encodes.
func (f Format) Value(bits uint64) float64 {
	return choose(f, math.Float64frombits(bits), float64(math.Float32frombits(uint32(bits))))
}

// Const returns the constant nearest to v.
func (f Format) Const(v float64) *Node { return &Node{Op: Const, Imm: f.Bits(v)} }

// Element is one of the four element types.
type Element struct {
	Format  Format
	Complex bool
}

// Elements lists the element types.
var Elements = []Element{{Float64, false}, {Float32, false}, {Float64, true}, {Float32, true}}

// Parts returns the number of real numbers in an element.
func (e Element) Parts() int {
	if e.Complex {
		return 2
	}
	return 1
}

// Bytes returns the size of an element.
func (e Element) Bytes() int { return e.Parts() * e.Format.Bytes() }

// String returns the name of the Go type.
func (e Element) String() string {
	if e.Complex {
		return fmt.Sprint("complex", 2*int(e.Format))
	}
	return e.Format.String()
}
