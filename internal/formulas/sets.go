package formulas

import (
	"math"

	. "github.com/proxkernel/prox/templates"
)

var lower, upper = PerElement("Lower", Within(math.Inf(-1), math.Inf(1))), PerElement("Upper", Within(math.Inf(-1), math.Inf(1)))

// The conjugate of an interval's indicator is max(lower·p, upper·p), where 0·Inf is 0.
var clipBetween = Operator{
	Name:   "ClipBetween",
	Doc:    "sets dst[i] to min(max(x[i], lower[i]), upper[i]).",
	Params: []Expr{lower, upper}, Convex: true, Indicator: true, RealOnly: true, Unguarded: true,
	Prox:  func(x, _ Expr) Expr { return Clamp(x, lower, upper) },
	Value: func(x Expr) Expr { return Select(Between(x, lower, upper), 0, math.Inf(1)) },
	ConjugateProx: func(p, t, _ Expr) Expr {
		lo, hi := Mul(finite(t), lower), Mul(finite(t), upper)
		return Select(Greater(p, hi), Sub(p, hi), Select(Less(p, lo), Sub(p, lo), zeroOrNaN(p)))
	},
	ConjugateValue: func(p, _ Expr) Expr {
		bound := Select(Greater(p, 0), upper, lower)
		return Select(Either(Equal(p, 0), Equal(bound, 0)), zeroOrNaN(p), Mul(p, bound))
	},
}

func zeroOrNaN(x Expr) Expr { return Select(Equal(x, x), 0, x) }

var sumProducts = Template{
	Name: "SumProducts",
	Doc:  "returns the sum of the terms a·x[i]·y[i], and that of their magnitudes, which bounds its rounding error.",
	Body: func(k *Kernel) {
		x, y := k.InReals("x"), k.InReals("y")
		term := Mul(Mul(k.Scalar("a"), x), y)
		k.Sum("sum", term)
		k.Sum("size", Abs(term))
	},
}

var setsFamily = Family("sets", append(clipBetween.Templates(), sumProducts)...)
