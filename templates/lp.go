package templates

import (
	"math"

	"github.com/proxkernel/prox/internal/dag"
)

const (
	lpPath       = "github.com/proxkernel/prox/lp"
	lpSeriesPath = "github.com/proxkernel/prox/internal/lpseries"
)

// lpSetup turns the exponent and the strength into the fields that the ℓp
// template reads: the threshold τ and the series.
var lpSetup = dag.Setup{
	Handle:  "e",
	Public:  dag.Symbol{Path: lpPath, Name: "Exponent"},
	Private: dag.Symbol{Path: lpSeriesPath, Name: "Exponent"},
	State:   dag.Symbol{Path: lpSeriesPath, Name: "Call"},
	Func:    dag.Symbol{Path: lpSeriesPath, Name: "Prepare"},
}

// lp is x·(1 − w·P) with w = (τ/|x|)^(2−p), and 0 where w ≥ 1.
var lp = Template{
	Name: "Lp",
	Doc:  "sets dst[i] to the z that minimises t·|z|^p + ½|z − x[i]|², where e is lp.New(p). At the threshold it is 0.",
	Body: func(k *Kernel) {
		x := k.In("x")
		k.Strength("t")
		k.graph.Setup = &lpSetup
		if !k.weighted {
			k.ZeroWhere(lpWellBelowThreshold(x))
		}
		k.Out("dst", Radial(x, func(x Expr) Expr {
			whole, fraction := log2OverThreshold(Abs(x))
			if !k.weighted {
				return Times(x, lpGain(lpW(whole, fraction)))
			}
			gain := lpGain(lpWeightedW(whole, fraction, k.weight))
			return Times(x, Select(Either(Equal(k.weight, 0), Equal(whole, math.Inf(1))), 1, gain))
		}))
	},
}

var lpFamily = Family("lp", lp, Weighted(lp))

// log2NegligibleW is the base 2 logarithm of a w too small to move an element.
const log2NegligibleW = -64

// lpWellBelowThreshold holds for most elements below τ, and no others.
func lpWellBelowThreshold(x Element) Cond {
	reach, exponent, power := ByWidth(1000, 100), param("CentreExp"), Abs(x.Re)
	if x.IsComplex() {
		power = Dot(x, x)
	}
	bound := Scale(Mul(param("Centre"), 0.999), Min(exponent, reach))
	return Less(power, Select(Greater(exponent, Neg(reach)), bound, 0))
}

// log2OverThreshold returns log₂(y/τ), or twice that for a complex element, as
// an integer and a fraction. The fraction is taken about τ's own mantissa, so
// it is almost exact at the threshold, where the answer is most sensitive.
func log2OverThreshold(y Expr) (whole, fraction Expr) {
	m, e := splitExponent(y)
	centre, centreExp := param("Centre"), param("CentreExp")
	upper := GreaterEq(m, Mul(centre, math.Sqrt2))
	return Sub(e, Select(upper, Sub(centreExp, 1), centreExp)),
		log2Ratio(m, Select(upper, Add(centre, centre), centre), param("Offset"))
}

// lpW returns w, or NaN where the answer is 0.
func lpW(whole, fraction Expr) Expr {
	power := Mul(Add(whole, fraction), Neg(param("Rate")))
	power = Select(Less(power, 0), Max(power, log2NegligibleW), math.NaN())
	n := roundSmall(power)
	return Scale(exp2Fraction(Sub(power, n)), n)
}

// lpWeightedW is lpW times a weight.
func lpWeightedW(whole, fraction, weight Expr) Expr {
	w := lpPower(whole, fraction, Mantissa(weight), Exponent(weight))
	return Select(Less(w, 1), w, math.NaN())
}

// lpPower returns w·mantissa·2^exponent, kept between about 2^∓64, or NaN if
// a logarithm is infinite. A huge exponent can cancel a huge power, so the large
// terms of the logarithm are added exactly.
func lpPower(whole, fraction, mantissa, exponent Expr) Expr {
	large := NegMulAdd(whole, param("RateHi"), exponent)
	small := NegMulAdd(fraction, param("Rate"), Mul(whole, Neg(param("RateLo"))))
	n := roundSmall(Add(large, small))
	f := Add(Sub(large, n), small)
	// Rounding 2^f before the product would cost up to an ε of the answer.
	w := MulAdd(exp2Slope(f), Mul(mantissa, f), mantissa)
	return Scale(w, Min(Max(n, log2NegligibleW), -log2NegligibleW))
}

// lpGain returns the factor 1 − w·P of x, and 0 for NaN. P is a polynomial in a root of
// 1 − Ratio·w, a variable in which the prox has no branch point.
func lpGain(w Expr) Expr {
	root := repeated(dag.Roots, "Roots", NegMulAdd(w, param("Ratio"), 1))
	p := repeated(dag.Series, "Series", Sub(root, param("Mid")))
	return Max(Max(param("Floor"), NegMulAdd(w, p, 1)), 0)
}

// repeated applies an operation that loops at run time. A field of the setup holds
// its count or its coefficients.
func repeated(op dag.Op, field string, a Expr) Expr {
	e := apply(op, a)
	e.node.Name = field
	return e
}
