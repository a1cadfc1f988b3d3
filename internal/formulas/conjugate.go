package formulas

import (
	"math"

	. "github.com/proxkernel/prox/templates"
)

// The parameters of a conjugate take in the metric, and so are slices. Each has
// one kernel for its prox and one for its value, both with weights.

// onlyWeighted returns the weighted variant of t under t's own name.
func onlyWeighted(t Template) Template {
	weighted := Weighted(t)
	weighted.Name = t.Name
	weighted.Doc = t.Doc + " Element i has t·w[i] in place of t."
	return weighted
}

// weightedSum returns the template of Σ w[i]·term, for a term in x and two slices.
func weightedSum(name, doc, first, second string, term func(x Element, a, b Expr) Expr) Template {
	return Template{Name: name, Doc: "returns the sum of w[i] times " + doc, Body: func(k *Kernel) {
		value := term(k.In("x"), k.InReals(first), k.InReals(second))
		k.Sum("sum", Mul(value, k.InReals("w")))
	}}
}

func realOnly(t Template) Template {
	t.RealOnly = true
	return t
}

// halfSquareOver returns r²/(2·softness), which is 0 at r = 0 whatever the softness.
func halfSquareOver(r, softness Expr) Expr {
	return Select(Equal(r, 0), 0, Mul(Mul(r, 0.5), Div(r, softness)))
}

// dampingOver returns 1/(1 + t/softness), where 0/0 and Inf/Inf are 0.
func dampingOver(t, softness Expr) Expr {
	unit := Select(Greater(softness, 1), 0.5, 1) // keeps the sum finite
	softness = Mul(softness, unit)
	return Min(Div(softness, Add(softness, Mul(t, unit))), 1)
}

var elasticNetDual = Template{
	Name: "ElasticNetDual",
	Doc:  "divides the part of x[i] beyond the modulus radii[i] by 1 + t/softness[i].",
	Body: func(k *Kernel) {
		x, radius, softness := k.In("x"), k.InReals("radii"), k.InReals("softness")
		kept := dampingOver(k.Radius("t"), softness)
		k.Out("dst", Radial(x, func(x Expr) Expr {
			edge := CopySign(radius, x)
			return Select(LessEq(Abs(x), radius), x, Add(edge, Mul(Sub(x, edge), kept)))
		}))
	},
}

var sumElasticNetDual = weightedSum("SumElasticNetDual", "max(|x[i]| − radii[i], 0)²/(2·softness[i]).", "radii", "softness",
	func(x Element, radius, softness Expr) Expr {
		return halfSquareOver(Max(0, Sub(Modulus(x), radius)), softness)
	})

var huberDual = Template{
	Name: "HuberDual",
	Doc:  "sets dst[i] to x[i]/(1 + t/softness[i]), clipped to the modulus radii[i].",
	Body: func(k *Kernel) {
		x, radius, softness := k.In("x"), k.InReals("radii"), k.InReals("softness")
		kept := dampingOver(k.Radius("t"), softness)
		damped := Map(x, func(part Expr) Expr { return Mul(part, kept) })
		k.Out("dst", Radial(damped, func(x Expr) Expr { return Select(Greater(Abs(x), radius), CopySign(radius, x), x) }))
	},
}

var sumHuberDual = weightedSum("SumHuberDual", "|x[i]|²/(2·softness[i]), or +Inf if |x[i]| > radii[i].", "radii", "softness",
	func(x Element, radius, softness Expr) Expr {
		r := Modulus(x)
		return Select(Greater(r, radius), math.Inf(1), halfSquareOver(r, softness))
	})

var hingeDual = Template{
	Name:     "HingeDual",
	Doc:      "sets dst[i] to x[i] − t, clipped to [−depths[i], 0].",
	RealOnly: true,
	Body: func(k *Kernel) {
		x, depth := k.In("x").Re, k.InReals("depths")
		k.Out("dst", Element{Re: Min(0, Max(Neg(depth), Sub(x, finiteStep(k))))})
	},
}

var sumHingeDual = Template{
	Name: "SumHingeDual",
	Doc:  "returns the sum of w[i] times x[i], or +Inf if x[i] is outside [−depths[i], 0].",
	Body: func(k *Kernel) {
		x, depth, w := k.InReals("x"), k.InReals("depths"), k.InReals("w")
		k.Sum("sum", Select(Either(Greater(x, 0), Less(x, Neg(depth))), math.Inf(1), Mul(x, w)))
	},
}

var barrierDual = Template{
	Name:     "BarrierDual",
	Doc:      "sets dst[i] to the prox of −t·roots[i]²·ln(walls[i] − z) at x[i], or to most[i] if that is less.",
	RealOnly: true,
	Body: func(k *Kernel) {
		x, wall, root, most := k.In("x").Re, k.InReals("walls"), k.InReals("roots"), k.InReals("most")
		push := repulsion(x, wall, Mul(Sqrt(finiteStep(k)), root))
		k.Out("dst", Element{Re: Min(most, Sub(Min(wall, x), push))})
	},
}

var sumBarrierDual = realOnly(weightedSum("SumBarrierDual",
	"c·(ln(c/(walls[i] − x[i])) − 1) for c = roots[i]², or +Inf if x[i] > walls[i].", "walls", "roots",
	func(x Element, wall, root Expr) Expr {
		gap := Sub(wall, x.Re)
		// Halves keep the gap finite, where they lose no digits.
		far := Greater(gap, 1)
		logGap := Add(Log(Select(far, Sub(Mul(wall, 0.5), Mul(x.Re, 0.5)), gap)), Select(far, math.Ln2, 0))
		term := Mul(root, Mul(root, Sub(Sub(Mul(Log(root), 2), logGap), 1)))
		return Select(Less(gap, 0), math.Inf(1), Select(Both(Equal(root, 0), GreaterEq(gap, 0)), 0, term))
	}))

var boxDual = Template{
	Name:     "BoxDual",
	Doc:      "sets dst[i] to what is left of x[i] beyond [t·lower[i], t·upper[i]].",
	RealOnly: true,
	Body: func(k *Kernel) {
		x, lower, upper := k.In("x").Re, k.InReals("lower"), k.InReals("upper")
		t := finiteStep(k)
		lo, hi := Mul(t, lower), Mul(t, upper)
		k.Out("dst", Element{Re: Select(Greater(x, hi), Sub(x, hi), Select(Less(x, lo), Sub(x, lo), zeroOrNaN(x)))})
	},
}

func zeroOrNaN(x Expr) Expr { return Select(Equal(x, x), 0, x) }

var sumBoxDual = realOnly(weightedSum("SumBoxDual", "max(lower[i]·x[i], upper[i]·x[i]), where 0·Inf is 0.", "lower", "upper",
	func(x Element, lower, upper Expr) Expr {
		bound := Select(Greater(x.Re, 0), upper, lower)
		return Select(Either(Equal(x.Re, 0), Equal(bound, 0)), zeroOrNaN(x.Re), Mul(x.Re, bound))
	}))

var conjugateFamily = Family("conjugate",
	onlyWeighted(elasticNetDual), sumElasticNetDual, onlyWeighted(huberDual), sumHuberDual,
	onlyWeighted(hingeDual), sumHingeDual, onlyWeighted(barrierDual), sumBarrierDual, onlyWeighted(boxDual), sumBoxDual)
