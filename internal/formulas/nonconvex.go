package formulas

import (
	"slices"

	. "github.com/proxkernel/prox/templates"
)

var nonconvexFamily = Family("nonconvex", slices.Concat(hardThreshold.Templates(), mcpWith("MCP", lambda).Templates(),
	scadWith("SCAD", lambda).Templates(), logSum.Templates())...)

// rootOfProduct returns √(a·b), exactly if that is a number of the format and
// the product is within its range.
func rootOfProduct(a, b Expr) Expr {
	ab := Mul(a, b)
	return Usually(Both(GreaterEq(ab, smallestNormal()), LessEq(ab, Largest())), Sqrt(ab), Mul(Sqrt(a), Sqrt(b)))
}

// rootOfTwice is rootOfProduct(a, 2), with one root where that has three.
func rootOfTwice(a Expr) Expr {
	large := Greater(a, 1)
	return Mul(Sqrt(Mul(a, Select(large, 0.5, 2))), Select(large, 2, 1))
}

// jump is a slope so steep that one rounding of x outweighs x itself.
const jump = 0x1p60

// ramp returns base(slope·(|x| − knee)) with the sign of x, but never more than x.
// It is for the modulus x > knee of a complex element.
func ramp(x, knee, slope Expr, base func(rise Expr) Expr) Expr {
	past := Max(0, Sub(Abs(x), knee)) // a modulus rounds, and the slope may be a jump
	return CopySign(Min(base(Mul(past, slope)), Abs(x)), x)
}

var hardThreshold = Operator{
	Name:      "HardThreshold",
	Doc:       "sets dst[i] to 0 if |x[i]| ≤ √(2t), and otherwise to x[i].",
	Unguarded: true,
	Prox:      func(x, t Expr) Expr { return Select(LessEq(Abs(x), rootOfTwice(t)), 0, x) },
	Value: func(x Expr) Expr {
		parts := x.Element()
		size := Abs(parts.Re)
		if parts.IsComplex() {
			size = Add(size, Abs(parts.Im))
		}
		return Select(Greater(size, 0), 1, size)
	},
}

var lambda, mcpGamma = Scalar("Lambda", AtLeast(0)), Scalar("Gamma", Above(0))

func mcpWith(name string, lambda Expr) Operator {
	return Operator{
		Name: name,
		Doc: "sets dst[i] to the prox of the minimax concave penalty at step t: " +
			"the firm threshold if t < gamma, and otherwise the hard threshold at lambda·√(t·gamma).",
		Params: []Expr{lambda, mcpGamma}, Unguarded: true,
		Prox: func(x, t Expr) Expr {
			firm := Less(t, mcpGamma)
			threshold := product(lambda, Select(firm, t, rootOfProduct(t, mcpGamma)))
			slope := Select(firm, Div(mcpGamma, Sub(mcpGamma, t)), jump)
			if !x.Element().IsComplex() {
				return Smaller(Mul(soft(x, threshold), slope), x)
			}
			return Select(LessEq(Abs(x), threshold), 0, ramp(x, threshold, slope, func(rise Expr) Expr { return rise }))
		},
		Value: evenValue(4, lambda, func(r, lambda Expr) Expr { return mcpTerm(r, lambda, mcpGamma) }),
	}
}

// mcpTerm returns lambda·r − r²/(2·gamma), with r cut to gamma·lambda.
func mcpTerm(r, lambda, gamma Expr) Expr {
	r = Min(Mul(gamma, lambda), r)
	return Mul(r, Sub(lambda, Mul(Div(r, gamma), 0.5)))
}

var (
	scadGamma = Scalar("Gamma", Above(1))
	// taper is the width of SCAD's quadratic piece, in units of lambda.
	taper = Precomputed("taper", Sub(scadGamma, 1))
)

func scadWith(name string, lambda Expr) Operator {
	return Operator{
		Name:   name,
		Doc:    "sets dst[i] to the prox of the smoothly clipped absolute deviation at step t, for γ = 1 + taper.",
		Params: []Expr{lambda, scadGamma}, Unguarded: true,
		Prox: func(x, t Expr) Expr {
			// The soft threshold holds up to a knee. For t < γ − 1 the prox then rises to x
			// along a line. For larger t it jumps to x, where the two objectives are equal.
			continuous, top := Less(t, taper), Add(taper, 2)
			tie := Select(Less(t, top), Add(Mul(t, 0.5), Mul(top, 0.5)), rootOfProduct(t, top))
			knee := Mul(lambda, Select(continuous, Add(1, t), tie))
			slope := Select(continuous, Div(t, Sub(taper, t)), jump)
			if !x.Element().IsComplex() {
				// A NaN from Inf − Inf or 0·Inf gives way to r.
				r := Abs(x)
				size := Add(Max(0, Sub(r, Mul(t, lambda))), Mul(Max(Sub(r, knee), 0), slope))
				return Add(CopySign(Min(size, r), x), 0)
			}
			knee = Max(knee, 0) // for 0·Inf
			shrunk := soft(x, product(t, lambda))
			return Select(LessEq(Abs(x), knee), shrunk, ramp(x, knee, slope, func(rise Expr) Expr { return Add(Abs(shrunk), rise) }))
		},
		Value: evenValue(4, lambda, func(r, lambda Expr) Expr {
			return Add(Mul(lambda, Min(lambda, r)), mcpTerm(Max(0, Sub(r, lambda)), lambda, taper))
		}),
	}
}

var eps = Scalar("Eps", Above(0))

var logSum = Operator{
	Name:   "LogSum",
	Doc:    "sets dst[i] to the global minimiser of t·ln(1 + |z|/eps) + ½|z − x[i]|², and to 0 at a tie.",
	Params: []Expr{eps}, Unguarded: true,
	Prox: func(x, t Expr) Expr {
		// The only candidate besides 0 is z = r − t/(h + √(h² − t)), for h = (r + eps)/2.
		// Lengths are taken in units of h, so that their squares stay in range.
		r, root := Abs(x), Sqrt(t)
		unit := Div(1, Max(smallestNormal(), Add(Mul(r, 0.5), Mul(eps, 0.5))))
		ratio := Mul(root, unit)
		move := Mul(root, Div(ratio, Add(1, Sqrt(Mul(Sub(1, ratio), Add(1, ratio))))))
		z := Sub(r, move)
		cost := Mul(Mul(ratio, ratio), logSumTerm(Max(z, 0), eps))
		saving := Mul(Mul(z, unit), Mul(Sub(r, Mul(z, 0.5)), unit))
		// Up to t = eps² the objective is convex, and a positive z always wins.
		loses := Both(Greater(root, eps), GreaterEq(cost, saving))
		return Select(Either(Either(Greater(ratio, 1), LessEq(z, 0)), loses), 0, soft(x, move))
	},
	Value: evenValue(1, eps, logSumTerm),
}

// logSumTerm returns ln(1 + r/eps), even where the quotient overflows.
func logSumTerm(r, eps Expr) Expr {
	ratio := Div(r, eps)
	return Usually(LessEq(ratio, Largest()), Log1p(ratio), Sub(Log(r), Log(eps)))
}
