package templates

var clip = Template{
	Name:     "Clip",
	Doc:      "sets dst[i] to the number in [lo, hi] nearest to x[i].",
	RealOnly: true,
	Body: func(k *Kernel) {
		x := k.In("x").Re
		lo, hi := k.Interval("lo", "hi")
		k.Out("dst", Element{Re: Clamp(x, lo, hi)})
	},
}

var orthant = Template{
	Name:     "Orthant",
	Doc:      "sets dst[i] to max(x[i], 0).",
	RealOnly: true,
	Body: func(k *Kernel) {
		k.Out("dst", Element{Re: Max(0, k.In("x").Re)})
	},
}

var clipModulus = Template{
	Name: "ClipModulus",
	Doc:  "sets dst[i] to the number nearest to x[i] with |dst[i]| ≤ t.",
	Body: func(k *Kernel) {
		x, t := k.In("x"), k.Radius("t")
		k.Out("dst", Radial(x, func(x Expr) Expr { return Select(Greater(Abs(x), t), CopySign(t, x), x) }))
	},
}

var clipFamily = Family("clip", clip, orthant, clipModulus, named("ClipWeighted", Weighted(clipModulus)))

func named(name string, t Template) Template {
	t.Name = name
	return t
}
