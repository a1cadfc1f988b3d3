package formulas

import (
	"slices"

	. "github.com/proxkernel/prox/templates"
)

// rootOfProduct returns √(a·b), exactly if that is a number of the format and
// the product is within its range.
func rootOfProduct(a, b Expr) Expr {
	ab := Mul(a, b)
	return Usually(Both(GreaterEq(ab, smallestNormal()), LessEq(ab, Largest())), Sqrt(ab), Mul(Sqrt(a), Sqrt(b)))
}

// jump is a slope so steep that one rounding of x outweighs x itself.
const jump = 0x1p60

// ramp returns base(slope·(|x| − knee)) with the sign of x, but never more than x.
// It is for |x| > knee.
func ramp(x, knee, slope Expr, base func(rise Expr) Expr) Expr {
	past := Sub(Abs(x), knee)
	if x.Element().IsComplex() {
		past = Max(0, past) // a modulus rounds, and the slope may be a jump
	}
	return CopySign(Min(base(Mul(past, slope)), Abs(x)), x)
}

var hardThreshold = radialProx("HardThreshold", "sets dst[i] to 0 if |x[i]| ≤ √(2t), and otherwise to x[i].",
	func(x, t Expr, _ []Expr) Expr { return Select(LessEq(Abs(x), rootOfProduct(t, Const(2))), 0, x) })

var countNonzero = Template{
	Name: "CountNonzero",
	Doc:  "returns how many x[i] are not 0, or NaN if any is.",
	Body: func(k *Kernel) {
		x := k.In("x")
		size := Abs(x.Re)
		if x.IsComplex() {
			size = Add(size, Abs(x.Im))
		}
		k.Sum("count", Select(Greater(size, 0), 1, size))
	},
}

var mcp = radialProx("MCP", "sets dst[i] to the prox of the minimax concave penalty at step t: "+
	"the firm threshold if t < gamma, and otherwise the hard threshold at lambda·√(t·gamma).",
	func(x, t Expr, p []Expr) Expr {
		lambda, gamma := p[0], p[1]
		firm := Less(t, gamma)
		threshold := product(lambda, Select(firm, t, rootOfProduct(t, gamma)))
		slope := Select(firm, Div(gamma, Sub(gamma, t)), jump)
		return Select(LessEq(Abs(x), threshold), 0, ramp(x, threshold, slope, func(rise Expr) Expr { return rise }))
	}, "lambda", "gamma")

func mcpTerm(r, lambda, gamma Expr) Expr {
	r = Min(Mul(gamma, lambda), r)
	return Mul(r, Sub(lambda, Mul(Div(r, gamma), 0.5)))
}

var sumMCP = radialSum("SumMCP", "returns the sum of lambda·r − r²/(2·gamma) for r = min(|x[i]|, gamma·lambda).", 4,
	func(r Expr, p []Expr) Expr { return mcpTerm(r, p[0], p[1]) }, "lambda", "gamma")

var scad = radialProx("SCAD", "sets dst[i] to the prox of the smoothly clipped absolute deviation at step t, for γ = 1 + taper.",
	func(x, t Expr, p []Expr) Expr {
		lambda, taper := p[0], p[1]
		// The soft threshold holds up to a knee. From there the prox climbs to x
		// or, once the taper is concave in the objective, jumps where the costs meet.
		climbs, top := Less(t, taper), Add(taper, 2)
		meeting := Select(Less(t, top), Add(Mul(t, 0.5), Mul(top, 0.5)), rootOfProduct(t, top))
		knee := product(lambda, Select(climbs, Add(1, t), meeting))
		slope := Select(climbs, Div(t, Sub(taper, t)), jump)
		shrunk := soft(x, product(t, lambda))
		return Select(LessEq(Abs(x), knee), shrunk, ramp(x, knee, slope, func(rise Expr) Expr { return Add(Abs(shrunk), rise) }))
	}, "lambda", "taper")

var sumSCAD = radialSum("SumSCAD", "returns the sum of the smoothly clipped absolute deviations, for γ = 1 + taper.", 4,
	func(r Expr, p []Expr) Expr {
		lambda := p[0]
		return Add(Mul(lambda, Min(lambda, r)), mcpTerm(Max(0, Sub(r, lambda)), lambda, p[1]))
	}, "lambda", "taper")

// logSumTerm returns ln(1 + r/eps), even where the quotient overflows.
func logSumTerm(r, eps Expr) Expr {
	ratio := Div(r, eps)
	return Usually(LessEq(ratio, Largest()), Log1p(ratio), Sub(Log(r), Log(eps)))
}

var logSum = radialProx("LogSum", "sets dst[i] to the global minimiser of t·ln(1 + |z|/eps) + ½|z − x[i]|², and to 0 at a tie.",
	func(x, t Expr, p []Expr) Expr {
		// The only candidate besides 0 is z = r − t/(h + √(h² − t)), for h = (r + eps)/2.
		// Lengths are taken in units of h, so that their squares stay in range.
		r, eps, root := Abs(x), p[0], Sqrt(t)
		unit := Div(1, Max(smallestNormal(), Add(Mul(r, 0.5), Mul(eps, 0.5))))
		ratio := Mul(root, unit)
		move := Mul(root, Div(ratio, Add(1, Sqrt(Mul(Sub(1, ratio), Add(1, ratio))))))
		z := Sub(r, move)
		cost := Mul(Mul(ratio, ratio), logSumTerm(Max(z, 0), eps))
		saving := Mul(Mul(z, unit), Mul(Sub(r, Mul(z, 0.5)), unit))
		// Up to t = eps² the objective is convex, and a positive z always wins.
		loses := Both(Greater(root, eps), GreaterEq(cost, saving))
		return Select(Either(Either(Greater(ratio, 1), LessEq(z, 0)), loses), 0, soft(x, move))
	}, "eps")

var sumLogSum = radialSum("SumLogSum", "returns Σ ln(1 + |x[i]|/eps).", 1,
	func(r Expr, p []Expr) Expr { return logSumTerm(r, p[0]) }, "eps")

var nonconvexFamily = Family("nonconvex", slices.Concat(
	withWeighted(hardThreshold, mcp, scad, logSum),
	[]Template{countNonzero, sumMCP, sumSCAD, sumLogSum})...)
