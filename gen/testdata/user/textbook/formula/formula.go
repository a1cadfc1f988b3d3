// Package formula has textbook operators, written with no thought for the generator.
package formula

import (
	"slices"

	. "github.com/proxkernel/prox/templates"
)

//go:generate go tool proxgen -out .. All

func soft(x, t Expr) Expr { return CopySign(Max(Sub(Abs(x), t), 0), x) }

func operator(name string, prox func(x, t Expr) Expr) []Template {
	return Operator{Name: name, Doc: "is from a textbook.", Prox: prox}.Templates()
}

var (
	tau     = Scalar("Tau", Within(0, 1))
	centres = PerElement("Centres", Finite())
	gamma   = Scalar("Gamma", Above(1))
	caps    = PerElement("Cap", AtLeast(0))
)

// All lists the templates.
var All = slices.Concat(
	operator("Soft", func(x, t Expr) Expr { return Sub(Max(x, t), Max(Neg(x), t)) }),
	operator("Hard", func(x, t Expr) Expr { return Select(Greater(Mul(x, x), Mul(2, t)), x, 0) }),
	operator("SCAD", func(x, s Expr) Expr {
		a := Abs(x)
		return Select(LessEq(a, Add(1, s)), soft(x, s),
			Select(LessEq(a, 3.7), Div(Sub(Mul(2.7, x), CopySign(Mul(3.7, s), x)), Sub(2.7, s)), x))
	}),
	operator("Huber", func(x, t Expr) Expr {
		return Select(LessEq(Abs(x), Add(1, t)), Div(x, Add(1, t)), Sub(x, CopySign(t, x)))
	}),
	operator("Berhu", func(x, t Expr) Expr { return Select(LessEq(Abs(x), Add(1, t)), soft(x, t), Div(x, Add(1, t))) }),
	operator("Bounded", func(x, t Expr) Expr { return Limit(soft(x, t), 2) }),
	operator("Net", func(x, t Expr) Expr { return Div(soft(x, t), Add(1, Mul(0.5, t))) }),
	operator("Integer", func(x, _ Expr) Expr { return Round(x) }),
	operator("Repel", func(x, t Expr) Expr { return Select(Equal(x, 0), 0, Add(x, CopySign(t, x))) }),
	operator("Fade", func(x, t Expr) Expr { return Mul(x, Sub(1, Exp(Neg(Div(Abs(x), t))))) }),
	Operator{
		Name: "Cubic", Doc: "is the prox of |x|³/3.", Convex: true,
		Prox:  func(x, t Expr) Expr { return Times(x, Div(2, Add(1, Sqrt(MulAdd(Mul(4, t), Abs(x), 1))))) },
		Value: func(x Expr) Expr { return Div(Mul(Abs(x), Mul(x, x)), 3) },
	}.Templates(),
	Operator{
		Name: "Firm", Doc: "is the prox of the minimax concave penalty, for t < gamma.", Params: []Expr{gamma, caps},
		Prox: func(x, t Expr) Expr {
			return Select(Greater(Abs(x), Mul(gamma, caps)), x, Div(soft(x, Mul(t, caps)), Sub(1, Div(t, gamma))))
		},
	}.Templates(),
	Operator{
		Name: "Pinball", Doc: "is the prox of the quantile loss.", Params: []Expr{tau, centres}, Convex: true, RealOnly: true,
		Prox:  func(x, t Expr) Expr { return Sub(x, Clamp(Sub(x, centres), Mul(t, Sub(tau, 1)), Mul(t, tau))) },
		Value: func(x Expr) Expr { return Max(Mul(tau, Sub(x, centres)), Mul(Sub(tau, 1), Sub(x, centres))) },
		ConjugateProx: func(p, t, s Expr) Expr {
			lo, hi := slopes(s)
			return Clamp(Sub(p, Mul(t, centres)), lo, hi)
		},
		ConjugateValue: func(p, s Expr) Expr {
			lo, hi := slopes(s)
			return Select(Between(p, lo, hi), Mul(p, centres), Div(1, 0))
		},
	}.Templates(),
	pointFamily,
)

func slopes(s Expr) (lo, hi Expr) {
	return Neg(Precomputed("down", RoundDown(Mul(s, Sub(1, tau))))), Precomputed("up", RoundDown(Mul(s, tau)))
}
