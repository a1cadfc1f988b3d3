// Package dd provides double-double arithmetic: about 100 bits of precision
// from pairs of float64.
//
// Every product is either an explicit FMA or explicitly rounded, so that the
// compiler's freedom to fuse cannot change a result between platforms.
// Arguments and results must be finite.
package dd

import "math"

// Float is the unevaluated sum Hi + Lo, with |Lo| at most half an ulp of Hi.
type Float struct{ Hi, Lo float64 }

// Of returns x as a Float.
func Of(x float64) Float { return Float{Hi: x} }

// Sum returns a + b exactly.
func Sum(a, b float64) Float {
	s := a + b
	fromB := s - a
	return Float{s, (a - (s - fromB)) + (b - fromB)}
}

// Product returns a·b, exactly unless it underflows.
func Product(a, b float64) Float {
	p := float64(a * b)
	return Float{p, math.FMA(a, b, -p)}
}

// orderedSum returns a + b exactly, given that |a| ≥ |b| or a = 0.
func orderedSum(a, b float64) Float {
	s := a + b
	return Float{s, b - (s - a)}
}

// Neg returns −x.
func (x Float) Neg() Float { return Float{-x.Hi, -x.Lo} }

// Add returns x + y.
func (x Float) Add(y Float) Float {
	hi, lo := Sum(x.Hi, y.Hi), Sum(x.Lo, y.Lo)
	s := orderedSum(hi.Hi, hi.Lo+lo.Hi)
	return orderedSum(s.Hi, s.Lo+lo.Lo)
}

// Sub returns x − y.
func (x Float) Sub(y Float) Float { return x.Add(y.Neg()) }

// Plus returns x + y.
func (x Float) Plus(y float64) Float {
	s := Sum(x.Hi, y)
	return orderedSum(s.Hi, s.Lo+x.Lo)
}

// Mul returns x·y.
func (x Float) Mul(y Float) Float {
	p := float64(x.Hi * y.Hi)
	return orderedSum(p, math.FMA(x.Hi, y.Hi, -p)+(float64(x.Hi*y.Lo)+float64(x.Lo*y.Hi)))
}

// Times returns x·y.
func (x Float) Times(y float64) Float {
	p := Product(x.Hi, y)
	return orderedSum(p.Hi, p.Lo+float64(x.Lo*y))
}

// Div returns x/y.
func (x Float) Div(y Float) Float {
	q := x.Hi / y.Hi
	return orderedSum(q, (math.FMA(-q, y.Hi, x.Hi)+x.Lo-float64(q*y.Lo))/y.Hi)
}

// Ldexp returns x·2ⁿ.
func (x Float) Ldexp(n int) Float { return Float{math.Ldexp(x.Hi, n), math.Ldexp(x.Lo, n)} }

// Sqrt returns √x for x ≥ 0.
func (x Float) Sqrt() Float {
	if x.Hi == 0 {
		return x
	}
	s := math.Sqrt(x.Hi)
	return orderedSum(s, (math.FMA(-s, s, x.Hi)+x.Lo)/(2*s))
}

// ln2 returns the natural logarithm of 2.
func ln2() Float { return Float{0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56} }

// Exp returns eˣ.
func (x Float) Exp() Float {
	m, n := x.expParts()
	return m.Ldexp(n)
}

// expParts returns m near 1 and n with eˣ = m·2ⁿ.
func (x Float) expParts() (m Float, n int) {
	const halvings, terms = 6, 10
	k := math.Round(x.Hi * math.Log2E)
	t := x.Sub(ln2().Times(k)).Times(1.0 / (1 << halvings))
	// Horner's rule on terms!·(eᵗ − 1), whose coefficients are whole numbers.
	s, factorial := t, 1.0
	for i := float64(terms); i > 1; i-- {
		factorial *= i
		s = s.Plus(factorial).Mul(t)
	}
	s = s.Div(Of(factorial))
	for range halvings {
		s = s.Mul(s.Plus(2))
	}
	return s.Plus(1), int(k)
}

// Log returns the natural logarithm of x > 0. Near x = 1 its error is
// absolute, about 2⁻¹⁰⁰.
func (x Float) Log() Float {
	_, n := math.Frexp(x.Hi * (math.Sqrt2 / 2))
	m := x.Ldexp(-n)
	guess := math.Log(m.Hi)
	return m.Mul(Of(-guess).Exp()).Plus(-1).Plus(guess).Add(ln2().Times(float64(n)))
}

// Pow returns xʸ for x > 0.
func (x Float) Pow(y Float) Float { return x.Log().Mul(y).Exp() }
