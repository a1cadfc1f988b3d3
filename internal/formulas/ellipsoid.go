package formulas

import . "github.com/proxkernel/prox/templates"

// secularSteps bounds Newton's method on the secular equation, which usually takes about five.
const secularSteps = 40

// splitEllipsoids is group.ellipsoid's split, which explains the method, for points in an ordinary range.
var splitEllipsoids = Template{
	Name: "SplitEllipsoids",
	Doc: "sets each point to its projection onto an ellipsoid of radius scale times its weight or, if projection is 0, to the rest. " +
		"The dᵢ of the secular equation are the weights, or their reciprocals if invert is 1. It gives up beyond 1/most to most.",
	Types: Float64 | Complex128,
	Body: func(k *Kernel) {
		const epsilon = 0x1p-52
		x, d, bd := k.InPoint("x"), k.InPoint("weights"), k.Scratch()
		radius, most := Mul(k.InEach("radii"), k.Scalar("scale")), k.Scalar("most")
		invert, dual, projection := Greater(k.Scalar("invert"), 0), Greater(k.Scalar("dual"), 0), k.Scalar("projection")
		// A projection aims a little inside, so that rounding leaves it a member.
		perRadius := Div(Add(1, Mul(projection, 2*epsilon)), radius)
		lambda, size := k.Var(Const(0)), k.Var(Add(radius, Div(1, radius)))
		k.Each(func(i Index) {
			inverse := Div(1, d.At(i))
			size.Set(Add(size.Get(), Add(Add(d.At(i), inverse), Abs(x.At(i)))))
			di := Select(invert, inverse, d.At(i))
			term := Mul(Mul(Abs(x.At(i)), Select(dual, 1, di)), perRadius)
			lambda.Set(Max(Sub(term, di), lambda.Get())) // no term exceeds 1 at the root
			d.Set(i, di)
			bd.Set(i, term)
		})
		ordinary, settled := LessEq(size.Get(), most), k.Var(Const(0))
		k.Repeat(Int(secularSteps), func(while func(Cond)) {
			sum, lost, slope := k.Var(Const(-1)), k.Var(Const(0)), k.Var(Const(0))
			k.Each(func(i Index) {
				inverse := Div(1, Add(d.At(i), lambda.Get()))
				u := Mul(bd.At(i), inverse)
				square := Mul(u, u)
				next := Add(sum.Get(), square)
				added := Sub(next, sum.Get())
				lost.Set(Add(lost.Get(), Add(Sub(sum.Get(), Sub(next, added)), Sub(square, added))))
				sum.Set(next)
				slope.Set(Add(slope.Get(), Mul(square, inverse)))
			})
			excess := Add(sum.Get(), lost.Get())
			// That aim is within the tolerance, so a member stays where it is.
			tolerance := Mul(epsilon, Add(2, Mul(projection, 2)))
			settled.Set(Select(LessEq(excess, tolerance), 1, 0))
			while(Both(ordinary, Greater(excess, tolerance)))
			step := Div(Mul(excess, Add(1, excess)), Mul(Add(Sqrt(Add(1, excess)), 1), slope.Get()))
			lambda.Set(Add(lambda.Get(), Max(step, Mul(epsilon, lambda.Get()))))
		})
		k.Each(func(i Index) {
			share := Select(Greater(projection, 0), d.At(i), lambda.Get())
			x.Set(i, Add(Mul(Div(share, Add(d.At(i), lambda.Get())), x.At(i)), 0))
		})
		k.OutPoint("dst", x)
		k.GiveUpUnless(Both(ordinary, Greater(settled.Get(), 0)))
	},
}
