package formulas

import . "github.com/proxkernel/prox/templates"

var clipBetween = Template{
	Name:     "ClipBetween",
	Doc:      "sets dst[i] to min(max(x[i], lower[i]), upper[i]).",
	RealOnly: true,
	Body: func(k *Kernel) {
		x, lower, upper := k.In("x").Re, k.InReals("lower"), k.InReals("upper")
		k.Out("dst", Element{Re: Clamp(x, lower, upper)})
	},
}

var countNotBetween = Template{
	Name: "CountNotBetween",
	Doc:  "returns how many x[i] are NaN or outside [lower[i], upper[i]].",
	Body: func(k *Kernel) {
		x, lower, upper := k.InReals("x"), k.InReals("lower"), k.InReals("upper")
		k.Sum("count", Select(Between(x, lower, upper), 0, 1))
	},
}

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

var setsFamily = Family("sets", clipBetween, countNotBetween, sumProducts)
