package templates

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// The polynomials are Taylor series economised to a small part of a rounding.

// exp2Fraction returns 2^f for |f| ≤ ½.
func exp2Fraction(f Expr) Expr { return MulAdd(exp2Slope(f), f, 1) }

// exp2Slope returns (2^f − 1)/f for |f| ≤ ½.
func exp2Slope(f Expr) Expr {
	return ByWidth(Polynomial(f, wideExp2Slope...), Polynomial(f, narrowExp2Slope...))
}

var (
	wideExp2Slope = []float64{0.6931471805599453, 0.24022650695910097, 0.055504108664821625, 0.009618129107606887,
		0.0013333558146406469, 0.00015403530441738847, 1.5252733841558449e-05, 1.3215442586429446e-06,
		1.0178057086967843e-07, 7.0725862145606216e-09, 4.4558180309131894e-10}
	narrowExp2Slope = []float64{0.6931471880293425, 0.24022650922342711, 0.05550357104253053, 0.009618056669891503,
		0.0013390867351353245, 0.00015461447461298118}
)

// estrin is Polynomial by Estrin's scheme, in which few operations wait for one another.
func estrin(x Expr, c []float64) Expr {
	var terms []Expr
	for pair := range slices.Chunk(c, 2) {
		terms = append(terms, Polynomial(x, pair...))
	}
	for len(terms) > 1 {
		x = Mul(x, x)
		var joined []Expr
		for pair := range slices.Chunk(terms, 2) {
			if joined = append(joined, pair[0]); len(pair) == 2 {
				joined[len(joined)-1] = MulAdd(pair[1], x, pair[0])
			}
		}
		terms = joined
	}
	return terms[0]
}

// log2Ratio returns log₂(a/b) + offset, for a/b between √½ and √2. The
// difference a − b is exact, so a ratio near 1 keeps its relative accuracy.
func log2Ratio(a, b, offset Expr) Expr { return log2RatioBy(horner, a, b, offset) }

func horner(x Expr, c []float64) Expr { return Polynomial(x, c...) }

func log2RatioBy(polynomial func(Expr, []float64) Expr, a, b, offset Expr) Expr {
	s := Div(Sub(a, b), Add(a, b))
	square := Mul(s, s)
	return MulAdd(s, ByWidth(
		polynomial(square, []float64{2.8853900817779268, 0.9617966939259898, 0.5770780163454748, 0.41219858585030084,
			0.3205985339882558, 0.2623343992838875, 0.22091191235540256, 0.21367048686832518}),
		polynomial(square, []float64{2.8853900797904473, 0.9617988468627975, 0.5767144407437708, 0.43173490636466755}),
	), offset)
}

// Log2Quotient returns log₂(a/b) to a few roundings, for finite a, b > 0. The quotient need not be in
// range. It has its result sooner than a division and Log, which counts in a loop.
func Log2Quotient(a, b Expr) Expr {
	top, bottom := Mantissa(a), Mantissa(b)
	above, below := Greater(top, Mul(bottom, math.Sqrt2)), Greater(bottom, Mul(top, math.Sqrt2))
	whole := Add(Sub(Exponent(a), Exponent(b)), Select(above, 1, Select(below, -1, 0)))
	return log2RatioBy(estrin, Select(below, Add(top, top), top), Select(above, Add(bottom, bottom), bottom), whole)
}

// Log2Parts returns an integer and a fraction of at most ½ that add up to
// log₂ y, for y > 0.
func Log2Parts(y Expr) (whole, fraction Expr) {
	m, e := Mantissa(y), Exponent(y)
	upper := GreaterEq(m, math.Sqrt2)
	return Add(e, Select(upper, 1, 0)), log2Ratio(m, Select(upper, 2, 1), Const(0))
}

// RoughLog returns ln y within 0.03 for a normal y > 0, in four instructions. It is for the start of an
// iteration. A smaller y counts as about the least normal number, and +Inf as the largest.
func RoughLog(y Expr) Expr { return MulAdd(apply(dag.LinearLog, y), math.Ln2, 0.0298) }

// Log returns ln y to a few roundings: −Inf for 0, and NaN for y < 0.
func Log(y Expr) Expr {
	return Select(Greater(y, 0), Mul(Add(Log2Parts(y)), math.Ln2), Select(Equal(y, 0), math.Inf(-1), math.NaN()))
}

// Log1p returns ln(1 + y) to a few roundings, however small y is.
func Log1p(y Expr) Expr {
	sum := Add(1, y)
	// The second term puts back what the sum rounded away.
	lost := Div(Sub(y, Sub(sum, 1)), sum)
	return Add(Log(sum), Select(Equal(lost, lost), lost, 0))
}

// Exp returns e^a to about a rounding.
func Exp(a Expr) Expr {
	reach := ByWidth(750, 110)
	f, n := reduceExp(Clamp(a, Neg(reach), reach))
	return timesPowerOfTwo(exp2Fraction(f), n)
}

// ScaledExp returns e^a·2ⁿ to about two roundings, for |a| < 2500 and an integer n with |n| < 2²⁰.
// Neither factor need be in range. It has its result sooner than Exp, which counts in a loop.
func ScaledExp(a, n Expr) Expr {
	f, whole := reduceExp(a)
	fraction := MulAdd(ByWidth(estrin(f, wideExp2Slope), estrin(f, narrowExp2Slope)), f, 1)
	if !n.node.IsZero() {
		whole = Add(whole, n)
	}
	return timesPowerOfTwo(fraction, whole)
}

// reduceExp returns e^a as 2^(f + n), for |f| ≤ ½ and an integer n.
func reduceExp(a Expr) (f, n Expr) {
	n = roundSmall(Mul(a, math.Log2E))
	// ln 2 in two parts, the first so short that its product with n is exact.
	const head = 0.693359375
	return Mul(NegMulAdd(n, math.Ln2-head, NegMulAdd(n, head, a)), math.Log2E), n
}

// timesPowerOfTwo is Scale for an a from ¼ to 4, and any integer n.
func timesPowerOfTwo(a, n Expr) Expr { return apply(dag.Ldexp, a, n) }
