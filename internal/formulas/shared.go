package formulas

import (
	"math"

	. "github.com/proxkernel/prox/templates"
)

// The catalogue's operators are all Unguarded: their formulas keep NaN, and are
// right at t = 0. This file has the pieces that several of them use.

// product returns a·b for a, b ≥ 0, where 0·Inf is 0.
func product(a, b Expr) Expr { return Max(Mul(a, b), 0) }

// soft returns the soft threshold of x at t.
func soft(x, t Expr) Expr { return Sub(x, Limit(x, t)) }

// finite returns t, or the largest number if t·w overflowed.
func finite(t Expr) Expr { return Min(Largest(), t) }

func smallestNormal() Expr { return ByWidth(0x1p-1022, 0x1p-126) }

// least is the smallest positive number of the data's type.
var least = Precomputed("least", Neg(Predecessor(Const(0))))

// acceptIf gives up on each point that is not surely a member of a set, and counts the others.
// The rule's own test then decides the few that are left.
func acceptIf(k *Kernel, sure Cond) {
	k.Sum("members", Const(1))
	k.GiveUpUnless(sure)
}

// evenValue returns the Value formula term(|x|, length), for a term that is
// multiplied by growth when both its arguments are doubled. So both can be halved
// where the modulus of a complex element overflows.
func evenValue(growth int, length Expr, term func(r, length Expr) Expr) func(x Expr) Expr {
	return func(x Expr) Expr {
		if !x.Element().IsComplex() {
			return term(Abs(x), length)
		}
		fits := Less(x, math.Inf(1))
		half := Modulus(Map(x.Element(), func(part Expr) Expr { return Mul(part, 0.5) }))
		value := term(Usually(fits, x, half), Usually(fits, length, Mul(length, 0.5)))
		return Usually(fits, value, Mul(value, growth))
	}
}
