package templates

import (
	"math"

	"github.com/proxkernel/prox/internal/dag"
)

// lpResidual bounds the error of z by |Φ|/Φ′, where Φ = z + t·p·z·|z|^(p−2) − x
// is how far x is from the point whose prox z would be. It uses no series, and
// so checks the ℓp kernel by other means than the kernel's own.
var lpResidual = Template{
	Name: "LpResidual",
	Doc: "certifies z, from any source, as the result of Lp on x: each z[i] is within bound·|x[i]| of the exact answer, " +
		"rounding included. A bound below 1 also proves which elements are 0, and NaN means that an element is NaN. " +
		"undecided counts the elements within rounding of the threshold, where 0 and the jump both count as exact.",
	Body: func(k *Kernel) {
		z, x := k.In("z"), k.In("x")
		c := lpCheck{k: k, t: k.NonNegative("t"), eps: k.graph.Element.Format.Epsilon()}
		k.weigh(c.t)
		setup := lpSetup
		setup.State.Name, setup.Func.Name = "Check", "PrepareCheck"
		k.graph.Setup, k.graph.OwnFormat = &setup, true

		above, below := c.sides(x)
		undecided := Select(Either(above, below), 0, 1)
		bound := Select(isZero(z), Select(above, 1, 0), Select(below, math.Inf(1), c.bound(z, x, undecided)))

		// An infinity is its own prox.
		finite := everyPart(x, z, func(x, z Expr) Cond { return Both(Less(Abs(x), math.Inf(1)), Equal(z, z)) })
		numbers := everyPart(x, z, func(x, z Expr) Cond { return Both(Equal(x, x), Equal(z, z)) })
		infinite := Select(everyPart(x, z, Equal), 0, Select(numbers, math.Inf(1), math.NaN()))
		k.Max("bound", Usually(finite, bound, infinite))
		k.Sum("undecided", Usually(finite, undecided, 0))
	},
}

var lpResidualFamily = Family("lpresidual", lpResidual, Weighted(lpResidual))

// lpCheck builds the parts of lpResidual.
type lpCheck struct {
	k   *Kernel
	t   Expr
	eps float64
}

// The error terms of the check, in units of eps.
const (
	// lpSlopeError covers the power: 1.5 from the squared modulus, 3 from its
	// logarithm and 1.5 from the exponential. Products and constants add 2.5,
	// and a caller's rounding of t and of the weight 1.
	lpSlopeError = 9.5
	// lpSumError covers the quotient z/x and the difference from 1.
	lpSumError = 1.5
	// lpUndecidedError is how far short of the threshold an undecided x may lie.
	lpUndecidedError = 25
	// lpRelativeError covers the roundings that are relative to the bound.
	lpRelativeError = 64
)

// sides returns whether |x| is certainly above the threshold, and whether it is
// certainly not. Between them lie 8 roundings either way, as in Lp itself.
func (c lpCheck) sides(x Element) (above, below Cond) {
	if !c.k.weighted {
		size := Modulus(x)
		// Only an infinite threshold is past the largest number.
		high := Max(Min(Mul(param("Beyond"), 1+8*c.eps), Largest()), param("Beyond"))
		return Greater(size, high), LessEq(size, Mul(param("Threshold"), 1-8*c.eps))
	}
	// w goes as |x| to a power between −1 and −2, and is NaN for +Inf.
	w := Select(isZero(x), 2, Min(c.w(x), 2))
	return Less(w, 1-16*c.eps), Greater(w, 1+16*c.eps)
}

// w returns (τ/|x|)^(2−p).
func (c lpCheck) w(x Element) Expr {
	whole, fraction := log2OverThreshold(Modulus(x))
	if !c.k.weighted {
		return lpPower(whole, fraction, Const(1), Const(0))
	}
	w := lpPower(whole, fraction, Mantissa(c.k.weight), Exponent(c.k.weight))
	return Select(Greater(Min(c.t, c.k.weight), 0), w, math.Ldexp(1, log2NegligibleW))
}

// bound returns the bound for a z other than 0.
func (c lpCheck) bound(z, x Element, undecided Expr) Expr {
	w := c.w(z)
	slope := Mul(w, param("Slope"))
	rounding := MulAdd(Min(slope, 1), lpSlopeError*c.eps, MulAdd(undecided, lpUndecidedError*c.eps, lpSumError*c.eps))

	// Φ′ is least at the jump, or at z if rounding has put z below it. A chord
	// of the convex 1/Φ′ covers that, as far as reach times w at the jump.
	const reach = 1.5
	inverseSlope := func(w float64) Expr { return Div(1+lpRelativeError*c.eps, NegMulAdd(param("HalfP"), w, 1)) }
	gradient := Div(Sub(inverseSlope(reach), inverseSlope(1)), reach-1)
	chord := MulAdd(w, Div(gradient, param("Jump")), Sub(inverseSlope(1), gradient))

	bound := Mul(Add(relativeResidual(z, x, slope), rounding), Max(chord, inverseSlope(1)))
	return Select(LessEq(w, Mul(param("Jump"), reach)), bound, math.Inf(1))
}

// relativeResidual returns |z + slope·z − x|/|x|, for slope = t·p·|z|^(p−2), whatever the scale of x. For
// complex elements it may be 9% more, which saves squares that could underflow.
func relativeResidual(z, x Element, slope Expr) Expr {
	if !x.IsComplex() {
		gain := Div(z.Re, x.Re)
		return Abs(MulAdd(gain, slope, Sub(gain, 1)))
	}
	p := newPolar(x)
	phi := Map2(Map(z, p.rescale), p.scaled, func(z, x Expr) Expr { return Abs(MulAdd(z, slope, Sub(z, x))) })
	return Mul(MulAdd(Min(phi.Re, phi.Im), math.Sqrt2-1, Max(phi.Re, phi.Im)), p.inverse)
}

func isZero(x Element) Cond {
	if x.IsComplex() {
		return Equal(apply(dag.Or, x.Re, x.Im), 0)
	}
	return Equal(x.Re, 0)
}

func everyPart(x, y Element, test func(x, y Expr) Cond) Cond {
	if x.IsComplex() {
		return Both(test(x.Re, y.Re), test(x.Im, y.Im))
	}
	return test(x.Re, y.Re)
}
