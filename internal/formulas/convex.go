package formulas

import (
	"math"
	"slices"

	. "github.com/proxkernel/prox/templates"
)

var convexFamily = Family("convex", slices.Concat(elasticNet.Templates(), huber.Templates(), hinge.Templates(), []Template{descend()})...)

// damping returns 1/(1 + a), which is the same for all elements if a is.
func damping(a Expr) Expr { return Div(1, Add(1, a)) }

// dampingOver returns 1/(1 + t/c), where 0/0 and Inf/Inf are 0.
func dampingOver(t, c Expr) Expr {
	unit := Select(Greater(c, 1), 0.5, 1) // keeps the sum finite
	c = Mul(c, unit)
	return Min(Div(c, Add(c, Mul(t, unit))), 1)
}

// halfSquareOver returns r²/(2c), which is 0 at r = 0 whatever c is.
func halfSquareOver(r, c Expr) Expr { return Select(Equal(r, 0), 0, Mul(Mul(r, 0.5), Div(r, c))) }

var l1, l2 = Scalar("L1", AtLeast(0)), Scalar("L2", AtLeast(0))

// The conjugate of the elastic net is max(|p| − s·l1, 0)²/(2·s·l2).
var elasticNet = Operator{
	Name:   "ElasticNet",
	Doc:    "sets dst[i] to the soft threshold of x[i] at t·l1, over 1 + t·l2.",
	Params: []Expr{l1, l2}, Convex: true, Unguarded: true,
	Prox:  func(x, t Expr) Expr { return Mul(soft(x, product(t, l1)), damping(product(t, l2))) },
	Value: evenValue(4, l1, func(r, l1 Expr) Expr { return Mul(r, Add(l1, product(l2, Mul(r, 0.5)))) }),
	ConjugateProx: func(p, t, s Expr) Expr {
		l1, l2 := scaledElasticNet(s)
		edge := CopySign(l1, p)
		return Select(LessEq(Abs(p), l1), p, Add(edge, Mul(Sub(p, edge), dampingOver(t, l2))))
	},
	ConjugateValue: func(p, s Expr) Expr {
		l1, l2 := scaledElasticNet(s)
		return halfSquareOver(Max(0, Sub(Abs(p), l1)), l2)
	},
}

func scaledElasticNet(s Expr) (scaledL1, scaledL2 Expr) {
	return Precomputed("scaledL1", finite(Mul(s, l1))), Precomputed("scaledL2", Mul(s, l2))
}

var delta = Scalar("Delta", Above(0))

// The conjugate of the Huber loss is |p|²/(2s) on |p| ≤ s·delta.
var huber = Operator{
	Name:   "Huber",
	Doc:    "sets dst[i] to x[i]/(1 + t) where that is within delta of 0, and elsewhere to the soft threshold at t·delta.",
	Params: []Expr{delta}, Convex: true, Unguarded: true,
	Prox: func(x, t Expr) Expr {
		move := product(t, delta)
		return Select(LessEq(Abs(x), Add(delta, move)), Mul(x, damping(t)), soft(x, move))
	},
	Value: evenValue(4, delta, func(r, delta Expr) Expr {
		inner := Min(delta, r)
		return Mul(inner, Sub(r, Mul(inner, 0.5)))
	}),
	ConjugateProx: func(p, t, s Expr) Expr {
		// Damping the parts first spares a square root, and a modulus that overflows.
		damped := Map(p.Element(), func(part Expr) Expr { return Mul(part, dampingOver(t, s)) })
		radius := huberRadius(p, s)
		return Radial(damped, func(p Expr) Expr { return Select(Greater(Abs(p), radius), CopySign(radius, p), p) }).Result()
	},
	ConjugateValue: func(p, s Expr) Expr {
		limit := huberRadius(p, s)
		if p.Element().IsComplex() {
			limit = roundedModulus(limit)
		}
		return Select(Greater(Abs(p), limit), math.Inf(1), halfSquareOver(Abs(p), s))
	},
}

// huberRadius returns s·delta, rounded down so that a real p clipped to it stays inside.
func huberRadius(p, s Expr) Expr {
	exact, largest := Mul(s, delta), Precomputed("largest", Predecessor(Const(math.Inf(1))))
	// The modulus of a complex element can exceed the largest number.
	radius := Precomputed("radii", Select(Greater(exact, largest), exact, RoundDown(exact)))
	if p.Element().IsComplex() {
		return radius
	}
	return Min(largest, radius)
}

// roundedModulus returns the largest modulus of a complex number that was clipped to
// the radius, and then had its parts rounded to the data's type.
func roundedModulus(radius Expr) Expr {
	slack := Precomputed("slack", Add(1, Mul(16, Sub(1, Predecessor(Const(1))))))
	return Add(Mul(radius, slack), Mul(2, Min(radius, least)))
}

// The conjugate of the hinge loss is p on −s ≤ p ≤ 0.
var hinge = Operator{
	Name:   "Hinge",
	Doc:    "sets dst[i] to max(min(x[i] + t, 1), x[i]).",
	Convex: true, RealOnly: true, Unguarded: true,
	Prox:          func(x, t Expr) Expr { return Max(Min(1, Add(x, t)), x) },
	Value:         func(x Expr) Expr { return Max(0, Sub(1, x)) },
	ConjugateProx: func(p, t, s Expr) Expr { return Clamp(Sub(p, finite(t)), hingeSlope(s), Const(0)) },
	ConjugateValue: func(p, s Expr) Expr {
		return Select(Either(Greater(p, 0), Less(p, hingeSlope(s))), math.Inf(1), p)
	},
}

func hingeSlope(s Expr) Expr { return Precomputed("slopes", Neg(RoundDown(s))) }

// descend returns the weighted prox of a linear function. The plain one is AddScaled.
func descend() Template {
	t := Weighted(realKernel("", "", func(k *Kernel) {
		x, slope := k.In("x").Re, k.InReals("slopes")
		k.Out("dst", Element{Re: Sub(x, Mul(finite(k.Radius("t")), slope))})
	}))
	t.Name, t.Doc = "Descend", "sets dst[i] to x[i] − t·w[i]·slopes[i]."
	return t
}
