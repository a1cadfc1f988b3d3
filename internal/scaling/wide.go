package scaling

import "math"

// Wide is a number with the precision of a float64 and an exponent of any size, so
// that its arithmetic neither overflows nor underflows. The zero value is 0.
type Wide struct {
	// The number is mantissa·2^exponent. The mantissa is normalised only once it
	// leaves 2^±500, so numbers of ordinary size cost one operation and one test.
	mantissa float64
	exponent int
}

// Widen returns v as a Wide.
func Widen(v float64) Wide { return NewWide(v, 0) }

// NewWide returns mantissa·2^exponent.
func NewWide(mantissa float64, exponent int) Wide {
	if math.Float64bits(mantissa)<<1-(1023-500)<<53 < 1000<<53 {
		return Wide{mantissa, exponent}
	}
	return normalised(mantissa, exponent)
}

// normalised gives 0, ±Inf and NaN the exponent 0, and others a mantissa in ±[½, 1).
func normalised(mantissa float64, exponent int) Wide {
	if mantissa == 0 || mantissa-mantissa != 0 {
		return Wide{mantissa: mantissa}
	}
	mantissa, own := math.Frexp(mantissa)
	return Wide{mantissa, exponent + own}
}

// Float64 returns the nearest float64, which may be 0 or infinite.
func (a Wide) Float64() float64 { return Ldexp(a.mantissa, a.exponent) }

// Mul returns a·b.
func (a Wide) Mul(b Wide) Wide { return NewWide(a.mantissa*b.mantissa, a.exponent+b.exponent) }

// Div returns a/b.
func (a Wide) Div(b Wide) Wide { return NewWide(a.mantissa/b.mantissa, a.exponent-b.exponent) }

// Add returns a + b.
func (a Wide) Add(b Wide) Wide {
	if a.exponent == b.exponent {
		return NewWide(a.mantissa+b.mantissa, a.exponent)
	}
	a, b = normalised(a.mantissa, a.exponent), normalised(b.mantissa, b.exponent)
	if a.mantissa == 0 || b.mantissa != 0 && b.exponent > a.exponent {
		a, b = b, a
	}
	return NewWide(a.mantissa+math.Ldexp(b.mantissa, b.exponent-a.exponent), a.exponent)
}

// Sub returns a − b.
func (a Wide) Sub(b Wide) Wide { return a.Add(Wide{-b.mantissa, b.exponent}) }

// Sqrt returns √a.
func (a Wide) Sqrt() Wide {
	return Wide{math.Sqrt(a.mantissa * float64(1+a.exponent&1)), a.exponent >> 1}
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

// IsFinite reports whether a is neither infinite nor NaN.
func (a Wide) IsFinite() bool { return math.Abs(a.mantissa) <= math.MaxFloat64 }

// Ldexp is math.Ldexp, but quick for the usual exponent of 0.
func Ldexp(v float64, exponent int) float64 {
	if exponent == 0 {
		return v
	}
	return math.Ldexp(v, exponent)
}
