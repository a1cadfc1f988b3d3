package templates

import (
	"math"
	"slices"
)

var addScaled = Template{
	Name: "AddScaled",
	Doc:  "sets dst[i] to y[i] + a·x[i], with the product rounded.",
	Body: func(k *Kernel) {
		y, x, a := k.InReals("y"), k.InReals("x"), k.Scalar("a")
		k.OutReals("dst", Add(y, Mul(a, x)))
	},
}

var subtractProduct = Template{
	Name: "SubtractProduct",
	Doc:  "sets dst[i] to y[i] − w[i]·x[i], with the product rounded.",
	Body: func(k *Kernel) {
		y, x, w := k.In("y"), k.In("x"), k.InReals("w")
		k.Out("dst", Map2(y, x, func(y, x Expr) Expr { return Sub(y, Mul(w, x)) }))
	},
}

var multiply = Template{
	Name: "Multiply",
	Doc:  "sets dst[i] to x[i]·y[i].",
	Body: func(k *Kernel) { k.OutReals("dst", Mul(k.InReals("x"), k.InReals("y"))) },
}

var divide = Template{
	Name: "Divide",
	Doc:  "sets dst[i] to x[i]/d.",
	Body: func(k *Kernel) { k.OutReals("dst", Div(k.InReals("x"), k.Scalar("d"))) },
}

var dampWeighted = Template{
	Name: "DampWeighted",
	Doc:  "sets dst[i] to x[i]/(1 + t·w[i]).",
	Body: func(k *Kernel) {
		x, w, t := k.In("x"), k.InReals("w"), k.NonNegative("t")
		k.Out("dst", Map(x, func(x Expr) Expr { return Div(x, Add(1, Mul(t, w))) }))
	},
}

var shiftBack = Template{
	Name: "ShiftBack",
	Doc:  "sets dst[i] to z[i] + b[i], but to x[i] itself where z[i] is x[i] − b[i].",
	Body: func(k *Kernel) {
		z, x, b := k.InReals("z"), k.InReals("x"), k.InReals("b")
		k.OutReals("dst", Select(Equal(z, Sub(x, b)), x, Add(z, b)))
	},
}

var softThresholdGrad = Template{
	Name: "SoftThresholdGrad",
	Doc:  "is the real SoftThreshold of x[i] − step·grad[i], with the product rounded.",
	Body: func(k *Kernel) {
		x, grad, step, t := k.InReals("x"), k.InReals("grad"), k.Scalar("step"), k.NonNegative("t")
		k.OutReals("dst", thresholdedStep(x, grad, step, t))
	},
}

var softThresholdGradEach = Template{
	Name: "SoftThresholdGradEach",
	Doc:  "is SoftThresholdGrad with the step steps[i] > 0 and the threshold t·steps[i] for element i.",
	Body: func(k *Kernel) {
		x, grad, step, t := k.InReals("x"), k.InReals("grad"), k.InReals("steps"), k.NonNegative("t")
		k.OutReals("dst", thresholdedStep(x, grad, step, Mul(t, step)))
	},
}

func thresholdedStep(x, grad, step, t Expr) Expr {
	moved := Sub(x, Mul(step, grad))
	return Sub(moved, Limit(moved, t))
}

// reduction returns a template of sums, and the variant of it that multiplies
// each term by a weight. The body passes the terms through weigh, once it has
// declared its other slices.
func reduction(name, doc string, body func(k *Kernel, weigh func(term Expr) Expr)) []Template {
	return []Template{
		{Name: name, Doc: doc, Body: func(k *Kernel) { body(k, func(term Expr) Expr { return term }) }},
		{Name: name + "Weighted", Doc: "is " + name + " with term i of each sum multiplied by w[i].", Body: func(k *Kernel) {
			var w Expr
			body(k, func(term Expr) Expr {
				if w.node == nil {
					w = k.InReals("w")
				}
				return Mul(term, w)
			})
		}},
	}
}

var inner = reduction("Inner", "returns the real part of Σ conj(x[i])·y[i].", func(k *Kernel, weigh func(Expr) Expr) {
	k.Sum("sum", weigh(Dot(k.In("x"), k.In("y"))))
})

var sumModulus = reduction("SumModulus", "returns Σ |x[i]|.", func(k *Kernel, weigh func(Expr) Expr) {
	k.Sum("sum", weigh(Modulus(k.In("x"))))
})

var sumPower = reduction("SumPower", "returns Σ |x[i]|^p over the nonzero x[i]. A p above 1 counts as 1.", func(k *Kernel, weigh func(Expr) Expr) {
	k.Sum("sum", weigh(fractionalPower(Modulus(k.In("x")), Min(1, k.NonNegative("p")))))
})

// fractionalPower returns y^p for y ≥ 0 and 0 < p ≤ 1, to a few roundings.
func fractionalPower(y, p Expr) Expr {
	whole, fraction := Log2Parts(y)
	// The head of p is so short that its product with an exponent is exact.
	head := Mul(roundSmall(Mul(p, 0x1p12)), 0x1p-12)
	exact, rest := Mul(head, whole), MulAdd(Sub(p, head), whole, Mul(p, fraction))
	n := roundSmall(Add(exact, rest))
	power := timesPowerOfTwo(exp2Fraction(Add(Sub(exact, n), rest)), n)
	return Select(Both(Greater(y, 0), Less(y, math.Inf(1))), power, y)
}

var move = reduction("Move", "returns Σ |d[i]|², the real part of Σ conj(grad[i])·d[i] and max |d[i]|², for d = z − x. "+
	"The last is 0 only if d is: below 2⁻¹⁰⁰⁰ it is not accurate.",
	func(k *Kernel, weigh func(Expr) Expr) {
		d := Map2(k.In("z"), k.In("x"), Sub)
		grad := k.In("grad")
		k.Sum("square", weigh(Dot(d, d)))
		k.Sum("slope", weigh(Dot(grad, d)))
		size := Abs(d.Re)
		if d.IsComplex() {
			size = Add(size, Abs(d.Im))
		}
		k.Max("largestSquare", Max(Min(size, 0x1p-1000), Dot(d, d)))
	})

var maxModulus = Template{
	Name: "MaxModulus",
	Doc:  "returns max |x[i]|, or NaN if any is.",
	Body: func(k *Kernel) { k.Max("largest", Modulus(k.In("x"))) },
}

var countOutside = Template{
	Name: "CountOutside",
	Doc:  "returns how many x[i] are NaN or outside [lo, hi].",
	Body: func(k *Kernel) {
		x, lo, hi := k.InReals("x"), k.Scalar("lo"), k.Scalar("hi")
		k.Sum("count", Select(Between(x, lo, hi), 0, 1))
	},
}

var overshoot = Template{
	Name: "Overshoot",
	Doc:  "returns how far the x[i] go outside [lo, hi]: 0 if all are finite and none does, and NaN if any is.",
	Body: func(k *Kernel) {
		k.OwnWidth()
		x, lo, hi := k.InReals("x"), k.Scalar("lo"), k.Scalar("hi")
		k.Max("most", Abs(Sub(x, Clamp(x, lo, hi))))
	},
}

var countBeyond = Template{
	Name: "CountBeyond",
	Doc:  "returns how many x[i] are NaN or have |x[i]| > t·w[i].",
	Body: func(k *Kernel) {
		x, w, t := k.In("x"), k.InReals("w"), k.NonNegative("t")
		k.Sum("count", Select(LessEq(Modulus(x), Mul(t, w)), 0, 1))
	},
}

var vectorFamily = Family("vector", addScaled, subtractProduct, multiply, divide, dampWeighted, shiftBack, softThresholdGrad, softThresholdGradEach)

var reductionFamily = Family("reduction", slices.Concat(inner, sumModulus, sumPower, move,
	[]Template{maxModulus, countOutside, overshoot, countBeyond})...)
