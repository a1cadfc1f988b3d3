package formulas

import (
	"math"
	"slices"
	"strconv"

	. "github.com/proxkernel/prox/templates"
)

// regressFamilies are the matrix products, losses and screening tests of the regression.
var regressFamilies = slices.Concat(
	Family("matrix", dot4, addScaled4, total, addConstant, rotate, deviations, standardize),
	Family("loss", squaredLoss, squaredDual, logisticLoss, logisticCurvature, logisticDual),
	Family("screen", intervalEnds),
)

// weighed is w·term, and 0 for a sample of no weight whatever the term is.
func weighed(w, term Expr) Expr { return Select(Greater(w, 0), Mul(w, term), 0) }

var dot4 = float64Kernel("Dot4", "returns the dot products of r with four columns, reading r once.", func(k *Kernel) {
	r := k.In("r").Re
	for i := range 4 {
		k.Sum("s"+strconv.Itoa(i), Mul(r, k.In("x"+strconv.Itoa(i)).Re))
	}
})

var addScaled4 = float64Kernel("AddScaled4", "sets dst to y + a0·x0 + a1·x1 + a2·x2 + a3·x3.", func(k *Kernel) {
	sum := k.In("y").Re
	for i := range 4 {
		sum = MulAdd(k.In("x"+strconv.Itoa(i)).Re, k.Scalar("a"+strconv.Itoa(i)), sum)
	}
	k.Out("dst", Element{Re: sum})
})

var total = float64Kernel("Total", "returns Σ x.", func(k *Kernel) { k.Sum("sum", k.In("x").Re) })

var addConstant = float64Kernel("AddConstant", "sets dst[i] to x[i] + c.", func(k *Kernel) {
	k.Out("dst", Element{Re: Add(k.In("x").Re, k.Scalar("c"))})
})

var rotate = float64Kernel("Rotate", "sets u to c·x + s·y, and v to c·y − s·x.", func(k *Kernel) {
	x, y, c, s := k.In("x").Re, k.In("y").Re, k.Scalar("c"), k.Scalar("s")
	k.Out("u", Element{Re: MulAdd(c, x, Mul(s, y))})
	k.Out("v", Element{Re: NegMulAdd(s, x, Mul(c, y))})
})

// standardized declares x, w, shift and factor, and returns w and the entry (x − shift)·factor.
func standardized(k *Kernel) (w, entry Expr) {
	x, w := k.In("x").Re, k.In("w").Re
	return w, Select(Greater(w, 0), Mul(Sub(x, k.Scalar("shift")), k.Scalar("factor")), 0)
}

var standardize = float64Kernel("Standardize", "sets dst[i] to (x[i] − shift)·factor, or to 0 if w[i] is not positive.", func(k *Kernel) {
	_, d := standardized(k)
	k.Out("dst", Element{Re: d})
})

var deviations = float64Kernel("Deviations", "returns Σ w·d, Σ w·d² and max |d|, for the d that Standardize gives.", func(k *Kernel) {
	w, d := standardized(k)
	k.Sum("first", Mul(w, d))
	k.Sum("second", Mul(Mul(w, d), d))
	k.Max("reach", Abs(d))
})

var squaredLoss = float64Kernel("SquaredLoss", "returns Σ w·(eta − y)²/2, and sets slope to its gradient.", func(k *Kernel) {
	r := Sub(k.In("eta").Re, k.In("y").Re)
	slope := Mul(k.In("w").Re, r)
	k.Out("slope", Element{Re: slope})
	k.Sum("loss", Mul(slope, Mul(r, 0.5)))
})

var squaredDual = float64Kernel("SquaredDual", "returns Σ theta·y − theta²/(2w), over the positive w.", func(k *Kernel) {
	theta, y, w := k.In("theta").Re, k.In("y").Re, k.In("w").Re
	r := Div(theta, w)
	k.Sum("dual", weighed(w, Mul(r, NegMulAdd(r, 0.5, y))))
})

// odds returns e^−|eta|, and the probability of the less likely class.
func odds(eta Expr) (ratio, lesser Expr) {
	ratio = Exp(Neg(Abs(eta)))
	return ratio, Div(ratio, Add(1, ratio))
}

var logisticLoss = float64Kernel("LogisticLoss", "returns Σ w·(ln(1 + e^eta) − y·eta), and sets slope to its gradient.", func(k *Kernel) {
	eta, y, w := k.In("eta").Re, k.In("y").Re, k.In("w").Re
	ratio, lesser := odds(eta)
	// Measured from the likelier class, nothing cancels when the fit is good.
	positive := Greater(eta, 0)
	miss := Select(positive, Sub(1, y), y)
	excess := Mul(w, Sub(lesser, miss))
	k.Out("slope", Element{Re: Select(positive, Neg(excess), excess)})
	k.Sum("loss", Mul(w, Add(Mul(miss, Abs(eta)), Log1p(ratio))))
})

var logisticCurvature = float64Kernel("LogisticCurvature", "sets dst to the second derivatives of LogisticLoss.", func(k *Kernel) {
	_, lesser := odds(k.In("eta").Re)
	k.Out("dst", Element{Re: Mul(k.In("w").Re, Mul(lesser, Sub(1, lesser)))})
})

var logisticDual = float64Kernel("LogisticDual", "returns the sum of w times the entropy of y − theta/w, over the positive w. "+
	"It is −Inf if one of those is outside [0, 1] by more than rounding.", func(k *Kernel) {
	theta, y, w := k.In("theta").Re, k.In("y").Re, k.In("w").Re
	entropy := func(q Expr) Expr {
		edge := Select(GreaterEq(q, -0x1p-50), 0, math.Inf(-1))
		return Select(Greater(q, 0), Neg(Mul(q, Log(q))), edge)
	}
	r := Div(theta, w)
	k.Sum("dual", weighed(w, Add(entropy(Sub(y, r)), entropy(Add(Sub(1, y), r)))))
})

var intervalEnds = float64Kernel("IntervalEnds", "sets lower and upper to shrink·g ∓ radius·reach, and farther to the larger of their moduli.", func(k *Kernel) {
	g, reach := k.In("g").Re, k.In("reach").Re
	centre, half := Mul(g, k.Scalar("shrink")), Mul(reach, k.Scalar("radius"))
	k.Out("lower", Element{Re: Sub(centre, half)})
	k.Out("upper", Element{Re: Add(centre, half)})
	k.Out("farther", Element{Re: Add(Abs(centre), half)})
})
