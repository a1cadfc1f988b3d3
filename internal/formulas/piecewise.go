package formulas

import (
	"math"
	"slices"

	. "github.com/proxkernel/prox/templates"
)

var piecewiseFamily = Family("piecewise", slices.Concat(quantile.Templates(), notUnrolled(squaredHinge.Templates(), 3), byModuli(cappedL1),
	notUnrolled(byModuli(mcpEach), 1), notUnrolled(byModuli(scadEach), 1), []Template{quantize, divideEach})...)

var (
	tau = Scalar("Tau", Within(0, 1))
	// complement is the size of the slope below 0.
	complement = Precomputed("complement", Sub(1, tau))
)

var quantile = Operator{
	Name:   "Quantile",
	Doc:    "moves x[i] toward 0, by at most t·tau from above and t·complement from below.",
	Params: []Expr{tau}, Convex: true, RealOnly: true, Unguarded: true,
	Prox: func(x, t Expr) Expr {
		return Sub(x, Clamp(x, Neg(finite(product(t, complement))), finite(product(t, tau))))
	},
	Value: func(x Expr) Expr {
		slope := Select(Greater(x, 0), tau, complement)
		return Select(Equal(slope, 0), zeroOrNaN(x), Mul(slope, Abs(x)))
	},
}

// The conjugate of the squared hinge is p + p²/(4s) on p ≤ 0.
var squaredHinge = Operator{
	Name:   "SquaredHinge",
	Doc:    "sets dst[i] to (x[i] + 2t)/(1 + 2t) where x[i] < 1, and elsewhere to x[i].",
	Convex: true, RealOnly: true, Unguarded: true,
	Prox: func(x, t Expr) Expr {
		t = finite(t)
		share := Div(1, Add(t, 0.5))
		return Max(Min(1, Add(Mul(x, Mul(share, 0.5)), Mul(t, share))), x)
	},
	Value: func(x Expr) Expr {
		short := Max(0, Sub(1, x))
		return Mul(short, short)
	},
	ConjugateProx: func(p, t, s Expr) Expr {
		// This is (p − t)·s/(s + t/2), in terms of a ratio that is at most 1.
		half := Mul(finite(t), 0.5)
		lesser := Min(half, s)
		ratio := Max(Div(lesser, Max(half, s)), 0)
		share := damping(ratio)
		return Min(0, Mul(Sub(Mul(Mul(p, 0.5), Select(Greater(s, half), 1, ratio)), lesser), Mul(share, 2)))
	},
	ConjugateValue: func(p, s Expr) Expr {
		return Select(Greater(p, 0), math.Inf(1), Select(Equal(p, 0), 0, Mul(p, Add(1, Mul(Div(p, s), 0.25)))))
	},
}

var ceiling = Scalar("Cap", AtLeast(0))

var cappedL1 = Operator{
	Name:   "CappedL1",
	Doc:    "sets dst[i] to the soft threshold of x[i] at t, or to x[i] where that costs less.",
	Params: []Expr{ceiling}, Unguarded: true,
	Prox: func(x, t Expr) Expr {
		twice := Mul(ceiling, 2)
		tie := Select(LessEq(t, twice), Add(ceiling, Mul(t, 0.5)), Mul(Sqrt(t), Sqrt(twice)))
		return Select(LessEq(Abs(x), Min(tie, Largest())), soft(x, t), x)
	},
	Value: func(x Expr) Expr { return Min(ceiling, Abs(x)) },
}

// These two have a lambda for each element.
var (
	lambdas  = PerElement("Lambdas", AtLeast(0))
	mcpEach  = mcpWith("MCPEach", lambdas)
	scadEach = scadWith("SCADEach", lambdas)
)

// byModuli returns the real kernels of an even operator, which complex elements then share.
func byModuli(o Operator) []Template {
	all := o.Templates()
	for i := range all {
		all[i].Types = Real
	}
	return all
}

// notUnrolled gives each kernel from the first on one plain loop in float64, which is far less code.
func notUnrolled(all []Template, first int) []Template {
	for i, t := range all[first:] {
		all[first+i].Body = func(k *Kernel) {
			k.InFloat64()
			t.Body(k)
		}
	}
	return all
}

var quantize = realKernel("Quantize", "sets dst[i] to the level of the last of four edges that x[i] reaches, or to below[i] if it reaches none.",
	func(k *Kernel) {
		x, z := k.In("x").Re, k.In("below").Re
		for _, name := range []string{"A", "B", "C", "D"} {
			z = Select(GreaterEq(x, k.Scalar("edge"+name)), k.Scalar("level"+name), z)
		}
		k.Out("dst", Element{Re: z})
	})

var divideEach = Template{
	Name: "DivideEach", Doc: "sets dst[i] to x[i]/d[i], with +0 for −0. A quotient that would underflow to 0 is the least number instead.",
	Body: func(k *Kernel) {
		x := k.InReals("x")
		quotient := Div(x, k.InReals("d"))
		k.OutReals("dst", Add(CopySign(Max(Min(Abs(x), tiniest()), Abs(quotient)), quotient), 0))
	},
}
