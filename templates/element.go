package templates

import (
	"math"

	"github.com/proxkernel/prox/internal/dag"
)

// Element is an entry of a slice of the kernel's element type. Im is the zero
// Expr if that type is real.
type Element struct{ Re, Im Expr }

// IsComplex reports whether x has an imaginary part.
func (x Element) IsComplex() bool { return x.Im.node != nil }

// Element returns the complex element whose modulus e is, or else e as a real one.
// It gives a radial formula the parts of its argument.
func (e Expr) Element() Element {
	if e.polar != nil {
		return e.polar.x
	}
	return Element{Re: e}
}

// Result returns x in a form that a radial formula can return in place of a modulus.
// No operation takes it.
func (x Element) Result() Expr {
	if x.IsComplex() {
		return Expr{result: &x}
	}
	return x.Re
}

// Map applies f to each part of x.
func Map(x Element, f func(x Expr) Expr) Element {
	return Map2(x, x, func(x, _ Expr) Expr { return f(x) })
}

// Map2 applies f to the real parts of x and y, and to their imaginary parts.
func Map2(x, y Element, f func(x, y Expr) Expr) Element {
	z := Element{Re: f(x.Re, y.Re)}
	if x.IsComplex() {
		z.Im = f(x.Im, y.Im)
	}
	return z
}

// Dot returns the real part of conj(x)·y.
func Dot(x, y Element) Expr {
	if !x.IsComplex() {
		return Mul(x.Re, y.Re)
	}
	return MulAdd(x.Re, y.Re, Mul(x.Im, y.Im))
}

// Modulus returns |x|, with no overflow or underflow on the way.
func Modulus(x Element) Expr {
	if !x.IsComplex() {
		return Abs(x.Re)
	}
	return newPolar(x).modulus
}

// polar is a complex element, scaled by a power of two if its squared modulus
// would otherwise be too large or too small to work with.
type polar struct {
	x, scaled          Element
	ordinary, infinite Cond // ordinary elements are not scaled
	shift              Expr // x = scaled·2^shift, but an infinite x has parts ±1 or 0
	square             Expr // |scaled|², but 1 for 0
	exactSquare        Expr // |scaled|², but +Inf for an infinite x
	inverse            Expr // 1/√square
	modulus            Expr
	guarded            bool // length/|x| may overflow in lift
}

func newPolar(x Element) *polar {
	p := &polar{x: x, infinite: Either(IsInf(x.Re), IsInf(x.Im))}
	square := Select(Equal(apply(dag.Or, x.Re, x.Im), 0), 1, Dot(x, x))
	// AVX2 estimates 1/√ in float32, whatever the format.
	const low, high = 0x1p-100, 0x1p126
	p.ordinary = Both(GreaterEq(square, low), LessEq(square, high))

	reach := ByWidth(1022, 126)
	shift := Clamp(Exponent(Max(Abs(x.Re), Abs(x.Im))), Neg(reach), reach)
	p.shift = Usually(p.ordinary, 0, shift)
	scaled := Map(x, func(part Expr) Expr {
		axis := Select(IsInf(part), CopySign(1, part), Mul(part, 0))
		return Select(p.infinite, axis, Scale(part, Neg(shift)))
	})
	p.scaled = Map2(x, scaled, func(x, scaled Expr) Expr { return Usually(p.ordinary, x, scaled) })
	p.square = Usually(p.ordinary, square, Dot(scaled, scaled))
	p.exactSquare = Usually(p.ordinary, Dot(x, x), Mul(Dot(scaled, scaled), Select(p.infinite, math.Inf(1), 1)))
	p.inverse = apply(dag.InvSqrt, p.square)

	root := Sqrt(p.exactSquare)
	p.modulus = Usually(p.ordinary, root, Scale(root, shift))
	p.modulus.polar = p
	return p
}

// rescale returns a length in the units of p.scaled.
func (p *polar) rescale(a Expr) Expr { return Usually(p.ordinary, a, Scale(a, Neg(p.shift))) }

// signedSquare returns the number that compares with exactSquare as a does
// with the modulus. That saves a square root, and its rounding.
func (p *polar) signedSquare(a Expr) Expr {
	a = p.rescale(a)
	return Mul(a, Abs(a))
}

// divide returns a/|x|, which is 0 for an infinite x.
func (p *polar) divide(a Expr) Expr {
	return Mul(Usually(p.ordinary, a, Select(p.infinite, 0, p.rescale(a))), p.inverse)
}

// splitExponent splits y ≥ 0 into a mantissa and an exponent. For the modulus of a
// complex element it splits the square instead, which is more accurate and has
// an exponent even past the range of the format. A complex zero counts as 1.
func splitExponent(y Expr) (mantissa, exponent Expr) {
	p := y.polar
	if p == nil {
		return Mantissa(y), Exponent(y)
	}
	exponent = Exponent(p.square)
	extreme := Select(Equal(p.exactSquare, math.Inf(1)), math.Inf(1), MulAdd(p.shift, 2, exponent))
	return Mantissa(p.square), Usually(p.ordinary, exponent, extreme)
}
