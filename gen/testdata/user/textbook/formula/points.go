package formula

import . "github.com/proxkernel/prox/templates"

var ranks = Template{Name: "Ranks", Doc: "sorts each point, and gives each element its place in that order.", RealOnly: true, Body: func(k *Kernel) {
	x, from, rank := k.InPoint("x"), k.Scratch(), k.Scratch()
	k.Reduce(Const(0), func(count Expr, i Index) Expr {
		from.Set(i, count)
		rank.Set(i, count)
		return Add(count, 1)
	})
	k.Sort(x, from)
	k.Sort(from, rank)
	k.OutPoint("sorted", x)
	k.OutPoint("ranks", rank)
}}

var cubeRoot = Template{Name: "CubeRoot", Doc: "sets dst[i] to the cube root of x[i] > 0.", RealOnly: true, Body: func(k *Kernel) {
	x := k.In("x").Re
	root := k.Var(Max(x, 1))
	k.Repeat(Int(200), func(while func(Cond)) {
		next := Div(Add(Mul(2, root.Get()), Div(x, Mul(root.Get(), root.Get()))), 3)
		while(Less(next, root.Get()))
		root.Set(next)
	})
	k.Out("dst", Element{Re: root.Get()})
}}

var differences = Template{Name: "Differences", Doc: "takes differences of neighbours, and returns the sum of each x[1].", Body: func(k *Kernel) {
	x := k.InPoint("x")
	k.Sum("seconds", x.At(Int(1)))
	k.ForDown(Int(1), k.Len(), func(i Index) { x.Set(i, Sub(x.At(i), x.At(i.Plus(-1)))) })
	k.OutPoint("dst", x)
}}

var pointFamily = Family("points", ranks, cubeRoot, differences)
