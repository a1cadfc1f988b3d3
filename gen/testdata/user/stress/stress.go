// Package stress has templates unlike the built-in ones.
package stress

import (
	"fmt"
	"math/rand/v2"
	"slices"

	. "github.com/proxkernel/prox/templates"
)

//go:generate go tool proxgen -out ../strained All

// All has a convex operator with a value, an uneven one, and random formulas.
var All = slices.Concat(
	Operator{
		Name: "Cubic", Doc: "is the prox of |x|³/3.", Convex: true,
		Prox:  func(x, t Expr) Expr { return Times(x, Div(2, Add(1, Sqrt(MulAdd(Mul(4, t), Abs(x), 1))))) },
		Value: func(x Expr) Expr { return Div(Mul(Abs(x), Mul(x, x)), 3) },
	}.Templates(),
	Operator{
		Name: "Ramp", Doc: "is the prox of max(x, 0).", Convex: true, RealOnly: true,
		Prox: func(x, t Expr) Expr { return Max(Sub(x, t), Min(x, 0)) },
	}.Templates(),
	Family("random", random(1, 8), random(2, 30), random(3, 90)),
)

// random returns a template of operations that round alike on every target. It
// uses each value again at the end, so that a long one has to spill.
func random(seed uint64, operations int) Template {
	return Template{Name: fmt.Sprint("Random", seed), Doc: "is nonsense.", Body: func(k *Kernel) {
		rng := rand.New(rand.NewPCG(seed, 0))
		x, w := k.In("x"), k.InReals("w")
		values := []Expr{x.Re, w, k.Scalar("s"), Const(1.5)}
		if x.IsComplex() {
			values = append(values, x.Im)
		}
		pick := func() Expr { return values[rng.IntN(len(values))] }
		var conditions []Cond
		for range operations {
			a, b := pick(), pick()
			conditions = append(conditions, []Cond{Less(a, b), LessEq(a, 2), Equal(a, b), NotEqual(0, b)}[rng.IntN(4)])
			c, d := conditions[rng.IntN(len(conditions))], conditions[len(conditions)-1]
			values = append(values, []Expr{
				Add(a, b), Sub(a, b), Mul(a, b), Div(a, b), Min(a, b), Max(a, b), Neg(a), Sqrt(Abs(a)),
				Select(Both(c, d), a, b), Select(Either(c, d), a, 0), Usually(Less(Abs(a), 1e9), a, b),
			}[rng.IntN(11)])
		}
		z := w
		for _, v := range slices.Backward(values) {
			z = Select(Equal(v, v), Sub(Min(9, Max(-9, v)), z), z)
		}
		k.Out("dst", Map(x, func(part Expr) Expr { return Add(z, part) }))
		k.OutReals("other", z)
		k.Max("largest", Min(z, 5))
	}}
}
