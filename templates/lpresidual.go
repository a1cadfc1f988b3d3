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
		k.graph.Setup = &setup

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

// lpCheck builds the parts of lpResidual. Its arithmetic is float64, while eps
// is that of the elements.
type lpCheck struct {
	k   *Kernel
	t   Expr
	eps float64
}

// The error terms of the check, in float64 roundings.
const (
	lpUnit = 0x1p-53
	// lpPullError covers the power: 3 from the squared modulus, 6 from its
	// logarithm and 3 from the exponential. Products and constants add 5.
	lpPullError = 17 * lpUnit
	// lpSumError covers the quotient z/x and the difference from 1.
	lpSumError = 3 * lpUnit
	// lpShortError covers the short polynomials, which serve float32 elements.
	lpShortError = 0x1p-26
)

// sides returns whether |x| is certainly above the threshold, and whether it is
// certainly not. Between them lie 8 roundings either way, as in Lp itself.
func (c lpCheck) sides(x Element) (above, below Cond) {
	if !c.k.weighted {
		size := Modulus(x)
		return Greater(size, Mul(param("Beyond"), 1+8*c.eps)), LessEq(size, Mul(param("Threshold"), 1-8*c.eps))
	}
	// w goes as |x| to a power between −1 and −2, and is NaN for +Inf.
	w := Select(isZero(x), 2, Min(c.load(x), 2))
	return Less(w, 1-16*c.eps), Greater(w, 1+16*c.eps)
}

// load returns w = (τ/|x|)^(2−p).
func (c lpCheck) load(x Element) Expr {
	whole, fraction := log2OverThreshold(Modulus(x))
	w := lpPower(whole, fraction, Const(1), Const(0))
	if weight := c.k.weight; c.k.weighted {
		w = lpPower(whole, fraction, Mantissa(weight), Exponent(weight))
		w = Usually(Greater(Min(c.t, weight), 0), w, math.Ldexp(1, negligibleLoad))
	}
	if c.k.graph.Element.Format == dag.Float64 {
		return w
	}
	return Expr{node: dag.Rewrite([]*dag.Node{w.node}, func(n *dag.Node) *dag.Node {
		if isPolynomial := n.Op == dag.ByWidth && n.Args[1].Op == dag.MulAdd; isPolynomial {
			return n.Args[1]
		}
		return nil
	})[0]}
}

// bound returns the bound for a z other than 0.
func (c lpCheck) bound(z, x Element, undecided Expr) Expr {
	w := c.load(z)
	pull := Mul(w, param("Pull"))

	// A caller may have rounded t·weight to the elements' type.
	pullError := lpPullError + c.eps/2
	if c.k.graph.Element.Format == dag.Float32 {
		pullError += lpShortError
	}
	// An undecided x may lie 24 roundings short of the threshold.
	rounding := MulAdd(Min(pull, 1), pullError, MulAdd(undecided, 24*c.eps, lpSumError))

	steepness := Max(MulAdd(w, param("Gradient"), param("Intercept")), param("Steepest"))
	return Select(LessEq(w, param("Reach")), Mul(Add(relativeResidual(z, x, pull), rounding), steepness), math.Inf(1))
}

// relativeResidual returns |z + pull·z − x|/|x|, whatever the scale of x.
func relativeResidual(z, x Element, pull Expr) Expr {
	if !x.IsComplex() {
		gain := Div(z.Re, x.Re)
		return Abs(MulAdd(gain, pull, Sub(gain, 1)))
	}
	p := newPolar(x)
	phi := Map2(Map(z, p.rescale), p.scaled, func(z, x Expr) Expr { return MulAdd(z, pull, Sub(z, x)) })
	return Sqrt(Div(Dot(phi, phi), p.square))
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
