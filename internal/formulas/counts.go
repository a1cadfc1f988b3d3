package formulas

import (
	"math"

	. "github.com/proxkernel/prox/templates"
)

// countFamily has the Poisson and multinomial losses of the regression.
var countFamily = Family("counts", poissonLoss, countDual, softmaxTop, softmaxTerm, softmaxLoss)

var poissonLoss = float64Kernel("PoissonLoss", "returns Σ w·(e^eta − y − y·(eta − logY)), which is half the deviance, and sets slope to its gradient. "+
	"logY is ln y, and any finite number where y is 0.", func(k *Kernel) {
	eta, y, logY, w := k.In("eta").Re, k.In("y").Re, k.In("logY").Re, k.In("w").Re
	t, residual := Sub(eta, logY), Sub(Exp(eta), y)
	// Near a perfect fit the terms cancel, and the Taylor series of y·(e^t − 1 − t) takes over.
	near := Both(Greater(y, 0), Less(Abs(t), 1.0/16))
	yt := Mul(y, t)
	series := Mul(Mul(yt, t), Polynomial(t, 1.0/2, 1.0/6, 1.0/24, 1.0/120, 1.0/720, 1.0/5040, 1.0/40320, 1.0/362880))
	k.Out("slope", Element{Re: weighed(w, Select(near, Add(yt, series), residual))})
	k.Sum("loss", weighed(w, Select(near, series, Sub(residual, yt))))
})

var countDual = float64Kernel("CountDual", "returns −Σ w·(u·ln(u/y) − u + y) for u = y − theta/w, over the positive w, with ln u for ln(u/y) where y is 0. "+
	"It is −Inf if some u is negative by more than rounding.", func(k *Kernel) {
	theta, y, w := k.In("theta").Re, k.In("y").Re, k.In("w").Re
	r := Div(theta, w)
	u, observed := Sub(y, r), Greater(y, 0)
	ratio := Div(u, Select(observed, y, 1))
	// This puts back what the rounding of a ratio near 1 takes from u·ln(ratio).
	lost := Select(observed, Neg(MulAdd(y, Sub(ratio, 1), r)), 0)
	edge := Select(GreaterEq(ratio, -0x1p-50), 0, math.Inf(1))
	k.Sum("dual", weighed(w, Neg(Add(r, Select(Greater(ratio, 0), MulAdd(u, Log(ratio), lost), edge)))))
})

var softmaxTop = float64Kernel("SoftmaxTop", "takes in one class, whose indicator is y: it sets newTop to max(top, eta), and newOwn to own + y·eta.", func(k *Kernel) {
	eta, y := k.In("eta").Re, k.In("y").Re
	k.Out("newTop", Element{Re: Max(k.In("top").Re, eta)})
	k.Out("newOwn", Element{Re: MulAdd(y, eta, k.In("own").Re)})
})

var softmaxTerm = float64Kernel("SoftmaxTerm", "takes in one class, whose indicator is y. With e = e^(eta − top), it sets other to (1 − y)·e, "+
	"newRest to rest + other, and newTotal to total + e.", func(k *Kernel) {
	eta, y := k.In("eta").Re, k.In("y").Re
	e := Exp(Sub(eta, k.In("top").Re))
	other := NegMulAdd(y, e, e)
	k.Out("other", Element{Re: other})
	k.Out("newRest", Element{Re: Add(k.In("rest").Re, other)})
	k.Out("newTotal", Element{Re: Add(k.In("total").Re, e)})
})

var softmaxLoss = float64Kernel("SoftmaxLoss", "returns Σ w·(ln total + top − own), once SoftmaxTop and SoftmaxTerm have taken in all classes. "+
	"It sets factor to w/total, and miss to factor·rest.", func(k *Kernel) {
	gap := Sub(k.In("top").Re, k.In("own").Re)
	rest, total, w := k.In("rest").Re, k.In("total").Re, k.In("w").Re
	factor := Div(w, total)
	k.Out("factor", Element{Re: factor})
	k.Out("miss", Element{Re: Mul(factor, rest)})
	// Where the sample's own class leads, total is 1 + rest before rounding.
	k.Sum("loss", weighed(w, Add(gap, Log1p(Select(Greater(gap, 0), Sub(total, 1), rest)))))
})
