package formulas

import . "github.com/proxkernel/prox/templates"

// Seen as complex numbers, neighbours pair up. SumParts and FillParts thereby
// halve and double a slice, which takes norms of short blocks without shuffles
// of their own.

var squareModulus = Template{
	Name: "SquareModulus",
	Doc:  "sets dst[i] to |x[i]|².",
	Body: func(k *Kernel) {
		x := k.In("x")
		k.OutReals("dst", Dot(x, x))
	},
}

var addSquareModulus = Template{
	Name: "AddSquareModulus",
	Doc:  "sets dst[i] to y[i] + |x[i]|².",
	Body: func(k *Kernel) {
		y, x := k.InReals("y"), k.In("x")
		k.OutReals("dst", Add(y, Dot(x, x)))
	},
}

var sumParts = Template{
	Name:  "SumParts",
	Doc:   "sets dst[i] to the sum of the real and imaginary parts of x[i].",
	Types: Complex,
	Body: func(k *Kernel) {
		x := k.In("x")
		k.OutReals("dst", Add(x.Re, x.Im))
	},
}

var fillParts = Template{
	Name:  "FillParts",
	Doc:   "sets each part of dst[i] to x[i].",
	Types: Complex,
	Body: func(k *Kernel) {
		x := k.InReals("x")
		k.Out("dst", Element{Re: x, Im: x})
	},
}

var amplify = Template{
	Name: "Amplify",
	Doc:  "sets dst[i] to gains[i]·x[i], with +0 for −0.",
	Body: func(k *Kernel) {
		x, gain := k.In("x"), k.InReals("gains")
		k.Out("dst", Map(x, func(part Expr) Expr { return Times(part, gain) }))
	},
}

var dilate = Template{
	Name: "Dilate",
	Doc:  "sets dst[i] to gain·x[i], with +0 for −0.",
	Body: func(k *Kernel) { k.OutReals("dst", Times(k.InReals("x"), k.Scalar("gain"))) },
}

// A square below tinySquare may have lost digits. Its root is then surely less
// than any radius from tinyRadius up.
func tinySquare() Expr { return ByWidth(0x1p-960, 0x1p-100) }
func tinyRadius() Expr { return ByWidth(0x1p-479, 0x1p-49) }

// groupGains returns the template of the factors by which groups are scaled.
func groupGains(name, doc string, gain func(k *Kernel, square, radius Expr) (gain Expr, sure Cond)) Template {
	doc += " Where an overflow, an underflow or a NaN may have spoilt that, it writes −1, and it returns how often."
	return Template{Name: name, Doc: doc, Body: func(k *Kernel) {
		square := k.InReals("squares")
		value, sure := gain(k, square, k.InReals("radii"))
		sure = Both(sure, LessEq(square, Largest()))
		k.OutReals("dst", Select(sure, value, -1))
		k.Sum("unsure", Select(sure, 0, 1))
	}}
}

var shrinkGains = groupGains("ShrinkGains", "sets dst[i] to max(1 − radii[i]/√squares[i], 0).",
	func(_ *Kernel, square, radius Expr) (Expr, Cond) {
		norm := Sqrt(square)
		return Max(Div(Sub(norm, radius), norm), 0), Either(GreaterEq(square, tinySquare()), GreaterEq(radius, tinyRadius()))
	})

var clipGains = groupGains("ClipGains", "sets dst[i] to radii[i]/√squares[i], or to 1 if that root is at most slack·radii[i].",
	func(k *Kernel, square, radius Expr) (Expr, Cond) {
		norm := Sqrt(square)
		return Select(LessEq(norm, Mul(radius, k.NonNegative("slack"))), 1, Div(radius, norm)), GreaterEq(radius, tinyRadius())
	})

var sumRoots = Template{
	Name: "SumRoots",
	Doc:  "returns Σ w[i]·√squares[i].",
	Body: func(k *Kernel) { k.Sum("sum", Mul(Sqrt(k.InReals("squares")), k.InReals("w"))) },
}

var groupFamily = Family("group", squareModulus, addSquareModulus, sumParts, fillParts, amplify, dilate, shrinkGains, clipGains, sumRoots)
