package templates

var softThreshold = Template{
	Name: "SoftThreshold",
	Doc:  "sets dst[i] to sign(x[i])·max(|x[i]| − t, 0), where the sign of a complex number is its phase.",
	Body: func(k *Kernel) {
		x, t := k.In("x"), k.Strength("t")
		k.Out("dst", Radial(x, func(x Expr) Expr { return Sub(x, Limit(x, t)) }))
	},
}

var thresholdFamily = Family("threshold", softThreshold, Weighted(softThreshold))
