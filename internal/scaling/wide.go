package scaling

import "math"

// Wide is a number with the precision of a float64 and an exponent of any size, so
// that its arithmetic neither overflows nor underflows. The zero value is 0.
type Wide struct {
	// The number is mantissa·2^exponent. Mantissas are normalised only when an operation
	// on them leaves the range, so ordinary numbers cost one operation and one test.
	mantissa float64
	exponent int
}

// Widen returns v as a Wide.
func Widen(v float64) Wide { return Wide{mantissa: v} }

// Align returns a and b over one power of two, at which a is in the range of float64.
func Align(a Wide, b float64) (float64, float64) { return a.mantissa, Ldexp(b, -a.exponent) }

// Frexp is math.Frexp: it returns a as fraction·2^exponent, with a fraction in ±[½, 1).
// If a is 0, infinite or NaN, that is the fraction, and the exponent is 0.
func (a Wide) Frexp() (fraction float64, exponent int) {
	if a.IsZero() || !a.IsFinite() {
		return a.mantissa, 0
	}
	fraction, exponent = math.Frexp(a.mantissa)
	return fraction, exponent + a.exponent
}

// Float64 returns the nearest float64, which may be 0 or infinite.
func (a Wide) Float64() float64 { return Ldexp(a.mantissa, a.exponent) }

// IsZero reports whether a is 0.
func (a Wide) IsZero() bool { return a.mantissa == 0 }

// IsFinite reports whether a is neither infinite nor NaN.
func (a Wide) IsFinite() bool { return math.Abs(a.mantissa) <= math.MaxFloat64 }

// isNormal reports whether v is finite and has all its digits.
func isNormal(v float64) bool { return math.Abs(v) >= 0x1p-1022 && math.Abs(v) <= math.MaxFloat64 }

// Mul returns a·b.
func (a Wide) Mul(b Wide) Wide {
	if product := a.mantissa * b.mantissa; isNormal(product) || a.IsZero() || b.IsZero() {
		return Wide{product, a.exponent + b.exponent}
	}
	x, i := a.Frexp()
	y, j := b.Frexp()
	return Wide{x * y, i + j}
}

// Div returns a/b.
func (a Wide) Div(b Wide) Wide {
	if quotient := a.mantissa / b.mantissa; isNormal(quotient) || a.IsZero() {
		return Wide{quotient, a.exponent - b.exponent}
	}
	x, i := a.Frexp()
	y, j := b.Frexp()
	return Wide{x / y, i - j}
}

// Add returns a + b.
func (a Wide) Add(b Wide) Wide {
	if sum := (Wide{a.mantissa + b.mantissa, a.exponent}); a.exponent == b.exponent && sum.IsFinite() {
		return sum
	}
	x, i := a.Frexp()
	y, j := b.Frexp()
	if x == 0 || y != 0 && j > i {
		x, i, y, j = y, j, x, i
	}
	return Wide{x + math.Ldexp(y, j-i), i}
}

// Sub returns a − b.
func (a Wide) Sub(b Wide) Wide { return a.Add(Wide{-b.mantissa, b.exponent}) }

// Sqrt returns √a.
func (a Wide) Sqrt() Wide {
	if a.exponent == 0 {
		return Widen(math.Sqrt(a.mantissa))
	}
	x, i := a.Frexp()
	return Wide{math.Sqrt(x * float64(1+i&1)), i >> 1}
}

// AtMost reports whether a ≤ b, which is false if either is NaN.
func (a Wide) AtMost(b Wide) bool {
	if a.exponent == b.exponent {
		return a.mantissa <= b.mantissa
	}
	return a.Sub(b).mantissa <= 0
}

// Max returns the larger of a and b.
func (a Wide) Max(b Wide) Wide {
	if a.AtMost(b) {
		return b
	}
	return a
}

// Product returns a·b·2^exponent, with no overflow or underflow on the way.
func Product(a, b float64, exponent int) float64 {
	if exponent == 0 {
		return a * b
	}
	return Widen(a).Mul(Wide{b, exponent}).Float64()
}

// Ldexp is math.Ldexp, but quick for the usual exponent of 0.
func Ldexp(v float64, exponent int) float64 {
	if exponent == 0 {
		return v
	}
	return math.Ldexp(v, exponent)
}
