package formulas

import (
	"math"
	"slices"

	. "github.com/proxkernel/prox/templates"
)

// The proxes here solve an equation in exponentials. Each starts within about 0.1 of the
// root, from where Schröder's method of order 4 takes two steps to reach it to rounding.

var implicitFamily = Family("implicit", slices.Concat(entropy.Templates(), logistic.Templates(), convexPower.Templates())...)

// schroeder returns the root of δ + a·δ² + b·δ³ + … = newton to third order.
func schroeder(newton, a, b Expr) Expr {
	return MulAdd(Mul(newton, newton), MulAdd(MulAdd(Add(a, a), a, Neg(b)), newton, Neg(a)), newton)
}

// grownFar returns v·e^step, for a first step. That is less work than a new exponential.
func grownFar(v, step Expr) Expr {
	series := []float64{1}
	for k := 2.0; k <= 10; k++ {
		series = append(series, series[len(series)-1]/k)
	}
	return MulAdd(Mul(v, step), ByWidth(Polynomial(step, series...), Polynomial(step, series[:5]...)), v)
}

// grown returns v·e^step, for a last step.
func grown(v, step Expr) Expr {
	return MulAdd(Mul(v, step), Polynomial(step, 1, 1.0/2, 1.0/6), v)
}

func tiniest() Expr { return ByWidth(math.SmallestNonzeroFloat64, math.SmallestNonzeroFloat32) }

// nearLog returns ln y within 0.006, for a finite y > 0 that may be subnormal.
func nearLog(y Expr) Expr {
	return MulAdd(Exponent(y), math.Ln2, Polynomial(Sub(Mantissa(y), 1), 0, 0.9335, -0.24035))
}

func fourthPower(a Expr) Expr {
	square := Mul(a, a)
	return Mul(square, square)
}

// roughLogOmega returns within 0.04 the y with y + e^y = u, which is the logarithm of Wright's
// omega function. It uses logU, the logarithm of u, only for u > 1.
func roughLogOmega(u, logU Expr) Expr {
	return Select(Greater(u, 1), NegMulAdd(logU, damping(u), logU), Sub(u, fourthPower(Max(0, MulAdd(u, 1/7.5, 6.5/7.5)))))
}

// solveOmega returns the y with d·(1 + y) + c·e^y = x, and the second term. It needs c, d ≥ 0.
func solveOmega(x, c, d Expr) (y, term Expr) {
	c, d = Max(tiniest(), finite(c)), Max(tiniest(), finite(d))
	x = Max(Neg(finite(Mul(d, 1600))), finite(x)) // below which the term is 0 anyway
	// A power of two keeps the sums away from both ends of the range. With a small c nothing
	// overflows for a huge d alone, and scaling down could cost the term its digits.
	size := Max(Abs(x), Min(d, Mul(c, ByWidth(0x1p1001, 0x1p101))))
	shift := Select(Greater(size, ByWidth(0x1p1000, 0x1p100)), -16, Select(Less(size, ByWidth(0x1p-900, 0x1p-80)), 60, 0))
	x, d = Scale(x, shift), Max(tiniest(), Scale(d, shift))
	logD := RoughLog(d)
	logRatio := Sub(MulAdd(shift, math.Ln2, nearLog(c)), logD)
	u := Add(Div(x, d), Sub(logRatio, 1))
	overflows := Greater(u, Largest())
	logU := Sub(RoughLog(Select(overflows, x, u)), Select(overflows, logD, 0))
	start := Sub(roughLogOmega(u, logU), logRatio)
	step := func(gap, term Expr) Expr {
		rate := Div(1, Add(d, term))
		share := Mul(term, rate)
		return schroeder(Mul(Sub(gap, term), rate), Mul(share, 0.5), Mul(share, 1.0/6))
	}
	gap, term := NegMulAdd(d, Add(start, 1), x), Mul(Mantissa(c), ScaledExp(start, Add(Exponent(c), shift)))
	first := step(gap, term)
	term = grownFar(term, first)
	second := step(NegMulAdd(d, first, gap), term)
	return Add(start, Add(first, second)), Scale(grown(term, second), Neg(shift))
}

// The conjugate of the entropy is s·exp(p/s − 1).
var entropy = Operator{
	Name:   "Entropy",
	Doc:    "sets dst[i] to the z with t·(1 + ln z) + z = x[i].",
	Convex: true, RealOnly: true, Unguarded: true, Compact: true,
	Prox: func(x, t Expr) Expr {
		_, z := solveOmega(x, Const(1), t)
		return Select(Greater(x, Mul(t, 0x1p70)), x, finite(z))
	},
	Value: func(x Expr) Expr { return Select(Less(x, 0), math.Inf(1), Select(Equal(x, 0), 0, Mul(x, Log(x)))) },
	ConjugateProx: func(p, t, s Expr) Expr {
		y, move := solveOmega(p, t, s)
		return Select(IsInf(p), p, Select(Greater(move, s), Mul(s, Add(y, 1)), Sub(p, move)))
	},
	ConjugateValue: func(p, s Expr) Expr {
		s = Max(tiniest(), s)
		return Mul(Mantissa(s), ScaledExp(Limit(Sub(Div(p, s), 1), 2000), Exponent(s)))
	},
}

// solveLogistic returns the z with z − x = t/(1 + e^z), and that fraction 1/(1 + e^z).
func solveLogistic(x, t Expr) (z, fraction Expr) {
	// If z is negative, −z solves the same equation for −x − t.
	centre := MulAdd(t, 0.5, x)
	x = Max(Sub(Neg(t), x), x)
	// Near 0 the fraction is linear. Further out it is e^(−z − c), where c = ln(1 + e^−z).
	linear := Mul(Abs(centre), damping(Mul(t, 0.25)))
	nearness := Max(0, MulAdd(linear, -1.0/3, 1))
	logT := NegMulAdd(Mul(nearness, nearness), math.Ln2, RoughLog(t))
	const reach = 1500 // from which on z is x
	near := Min(reach, x)
	u := Sub(logT, near)
	start := Select(Less(linear, 0.5), linear, Max(near, Sub(logT, roughLogOmega(u, RoughLog(u)))))
	// With no fraction the equation is z − x = e^−z·(t − (z − x)). This step is in −z.
	step := func(move, odds Expr) Expr {
		left := Sub(t, move)
		rate := Div(1, MulAdd(odds, Add(left, 1), 1))
		share := Mul(odds, rate)
		return schroeder(Mul(NegMulAdd(odds, left, move), rate), Mul(share, MulAdd(left, 0.5, 1)), Mul(share, MulAdd(left, 1.0/6, 0.5)))
	}
	move, odds := Sub(start, near), ScaledExp(Neg(start), Const(0))
	first := step(move, odds)
	odds = grownFar(odds, first)
	second := step(Sub(move, first), odds)
	odds = grown(odds, second)
	rest := damping(odds)
	z = Select(Greater(x, reach), x, Sub(Sub(start, first), second))
	return CopySign(z, centre), Select(Less(centre, 0), rest, Mul(odds, rest))
}

// The conjugate of the logistic loss is s·(q·ln q + (1 − q)·ln(1 − q)), for q = −p/s from 0 to 1.
var logistic = Operator{
	Name:   "Logistic",
	Doc:    "sets dst[i] to the z with z − t/(1 + e^z) = x[i].",
	Convex: true, RealOnly: true, Unguarded: true, Compact: true,
	Prox: func(x, t Expr) Expr {
		z, _ := solveLogistic(x, finite(t))
		return z
	},
	Value: func(x Expr) Expr { return Add(Max(0, Neg(x)), Log1p(Exp(Neg(Abs(x))))) },
	ConjugateProx: func(p, t, s Expr) Expr {
		// If s/t is out of range the fraction is e^−z, so a factor of s can move into z. The
		// exception is a p far below 0, which then hardly moves.
		t = Max(tiniest(), finite(t))
		most := Const(1000)
		surplus := Max(0, Sub(Sub(Exponent(s), Exponent(t)), most))
		isHuge, x, shift := Greater(surplus, 0), Div(p, t), Mul(surplus, math.Ln2)
		ratio := Div(Select(isHuge, Scale(Mantissa(s), most), s), Select(isHuge, Mantissa(t), t))
		z, fraction := solveLogistic(Sub(x, shift), ratio)
		// Of the two forms of the result, this takes the one that is less sensitive to z.
		q := Mul(Select(isHuge, Mul(ratio, t), s), Neg(fraction))
		q = Select(Greater(Mul(q, Sub(fraction, 1)), t), NegMulAdd(t, Add(z, shift), p), q)
		q = Select(Both(isHuge, Less(x, -0x1p900)), p, q)
		return Clamp(q, hingeSlope(s), Const(0))
	},
	ConjugateValue: func(p, s Expr) Expr {
		lesser := Min(Add(s, p), Neg(p))
		q := Max(tiniest(), Div(lesser, s))
		term := Add(Mul(lesser, Log(q)), Mul(Sub(s, lesser), Log1p(Neg(q))))
		return Select(Less(lesser, 0), math.Inf(1), Select(Equal(lesser, 0), 0, term))
	},
}

// exponent is a multiplier of logarithms. Its head is so short that the product with the
// exponent of a number is exact.
type exponent struct{ head, tail Expr }

func newExponent(name string, value Expr) exponent {
	head := Mul(Round(Mul(value, 0x1p12)), 0x1p-12)
	return exponent{Precomputed(name+"Head", head), Precomputed(name+"Tail", Sub(value, head))}
}

// logarithm is a logarithm to base 2, in two parts. Large multiples of logarithms can cancel
// in the first with no error.
type logarithm struct{ exact, rest Expr }

func log2(y Expr) logarithm {
	whole, fraction := Log2Parts(Max(tiniest(), finite(y)))
	return logarithm{whole, fraction}
}

func (a logarithm) plus(b logarithm) logarithm {
	return logarithm{Add(a.exact, b.exact), Add(a.rest, b.rest)}
}

func (a logarithm) minus(b logarithm) logarithm {
	return logarithm{Sub(a.exact, b.exact), Sub(a.rest, b.rest)}
}

func (a logarithm) times(e exponent) logarithm {
	return logarithm{Mul(a.exact, e.head), MulAdd(a.exact, e.tail, Mul(Add(e.head, e.tail), a.rest))}
}

// natural returns the logarithm to base e, as one number.
func (a logarithm) natural() Expr { return Mul(Add(a.exact, a.rest), math.Ln2) }

// power returns the number of which a is the logarithm.
func (a logarithm) power() Expr {
	n := Round(Add(a.exact, a.rest))
	return ScaledExp(Mul(Limit(Add(Sub(a.exact, n), a.rest), 1), math.Ln2), Limit(n, 2000))
}

// The prox of |x|^P splits r = |x| into z and t·P·z^(P−1). One part is the M-th power of
// the other up to a factor, where M is the larger of P − 1 and its inverse.
var (
	degree     = Scalar("P", Above(1))
	lessOne    = Sub(degree, 1)
	lessTwo    = newExponent("lessTwo", Sub(degree, 2))
	log2Degree = logarithm{Const(0), Precomputed("log2P", Mul(Log(degree), math.Log2E))}
	inverseM   = Precomputed("inverseM", Min(lessOne, Div(1, lessOne)))
	logM       = Precomputed("logM", Abs(Log(lessOne)))
	// offsetPerLog turns ln(t·P·r^(P−2)) into the offset of splitPower. It is negative if z is the slower part.
	offsetPerLog = Precomputed("offsetPerLog", Select(Greater(degree, 2), Div(-1, lessOne), 1))
)

// splitPower returns the parts r·a and r·k·a^(P−1) that add up to r, given log k. In units
// of r they are e^v and e^(v/M + offset), in one order or the other, and it solves for v.
func splitPower(r Expr, logK logarithm) (base, power Expr) {
	// Past this offset the faster part is 0.
	offset := Min(Mul(inverseM, 2000), Mul(logK.natural(), offsetPerLog))
	// If the slower part is near 1, the faster is Wright's omega of u, over M.
	u := Sub(logM, Mul(offset, Precomputed("m", Max(lessOne, Div(1, lessOne)))))
	start := Min(1.5, Sub(roughLogOmega(u, nearLog(u)), logM))
	start = Min(0, NegMulAdd(fourthPower(Max(0, MulAdd(start, 0.2, 1))), 0.35, start))
	// In these units a part underflows only if it does in the end.
	shift := Clamp(Exponent(r), Const(0), ByWidth(1000, 110))
	whole := Scale(1, shift)
	const limit = 6 // later steps are only the noise of an ill-conditioned root
	last := Iterate(limit, []Expr{start, Const(0), Const(0)}, func(now []Expr) ([]Expr, Cond) {
		fast, slow := ScaledExp(Max(-2000, now[0]), shift), ScaledExp(Max(-2000, MulAdd(now[0], inverseM, offset)), shift)
		first := Mul(slow, inverseM)
		second, rate := Mul(first, inverseM), Div(1, Add(fast, first))
		newton := Limit(Mul(Sub(Sub(whole, slow), fast), rate), 1)
		step := schroeder(newton, Mul(Add(fast, second), Mul(rate, 0.5)), Mul(MulAdd(second, inverseM, fast), Mul(rate, 1.0/6)))
		return []Expr{Add(now[0], step), grown(fast, step), grown(slow, Mul(step, inverseM))}, Greater(Abs(newton), ByWidth(0x1p-13, 0x1p-6))
	})
	// The larger part is more accurate as what the smaller leaves.
	fast, slow := last[1], last[2]
	lesser := Mul(Scale(r, Neg(shift)), Min(fast, slow))
	fast, slow = Select(Less(fast, slow), lesser, Sub(r, lesser)), Select(Less(fast, slow), Sub(r, lesser), lesser)
	return Select(Less(offsetPerLog, 0), slow, fast), Select(Less(offsetPerLog, 0), fast, slow)
}

// withSignOf returns size with the sign of x, or x itself if that is not finite or the step t is 0.
func withSignOf(x, t, size Expr) Expr {
	return Select(Both(Greater(t, 0), LessEq(Abs(x), Largest())), Add(CopySign(size, x), 0), x)
}

// The conjugate of |x|^P is (P − 1)·s·(|p|/(P·s))^Q, for Q = P/(P − 1).
var convexPower = Operator{
	Name:   "ConvexPower",
	Doc:    "sets dst[i] to the z of the sign of x[i] with |z| + t·p·|z|^(p−1) = |x[i]|.",
	Params: []Expr{degree}, Convex: true, Unguarded: true, Compact: true,
	Prox: func(x, t Expr) Expr {
		r := Abs(x)
		z, _ := splitPower(r, log2(r).times(lessTwo).plus(log2(t)).plus(log2Degree))
		return withSignOf(x, t, z)
	},
	Value: func(x Expr) Expr {
		r := Abs(x)
		return Select(Between(r, tiniest(), Largest()), log2(r).times(newExponent("p", degree)).power(), r)
	},
	ConjugateProx: func(p, t, s Expr) Expr {
		// The result is what the prox of p/t at the step s/t takes away, times t.
		r, logT := Abs(p), log2(t)
		_, q := splitPower(r, log2(r).minus(logT).times(lessTwo).plus(log2(s).minus(logT)).plus(log2Degree))
		return withSignOf(p, t, Select(Equal(s, 0), 0, q))
	},
	ConjugateValue: func(p, s Expr) Expr {
		r, logS := Abs(p), log2(s)
		factor := logarithm{logS.exact, Add(logS.rest, Precomputed("log2LessOne", Mul(Log(lessOne), math.Log2E)))}
		value := log2(r).minus(logS).minus(log2Degree).times(newExponent("q", Div(degree, lessOne))).plus(factor).power()
		return Select(Between(r, tiniest(), Largest()), Select(Equal(s, 0), math.Inf(1), value), r)
	},
}
