package templates

import (
	"math"

	"github.com/proxkernel/prox/internal/dag"
)

// Expr is a real number that a kernel computes for each element.
type Expr struct {
	node *dag.Node
	// polar is set on the modulus of a complex element. Comparisons use its squared
	// modulus, and so avoid the square root and its rounding.
	polar *polar
	// result is set, instead of the others, by Element.Result.
	result *Element
}

// Operand is an expression or a constant.
type Operand interface{ Expr | float64 | int }

// Const returns the constant v, rounded to the kernel's format.
func Const(v float64) Expr { return Expr{node: dag.NewNumber(v)} }

func expr[A Operand](a A) Expr {
	switch a := any(a).(type) {
	case int:
		return Const(float64(a))
	case float64:
		return Const(a)
	default:
		return a.(Expr)
	}
}

func apply(op dag.Op, args ...Expr) Expr {
	n := dag.New(op)
	for _, arg := range args {
		if arg.node == nil {
			panic(misuse(op + " of an expression that was never set"))
		}
		n.Args = append(n.Args, arg.node)
	}
	return Expr{node: n}
}

// ByWidth returns wide where the arithmetic is float64, and narrow in float32.
func ByWidth[A, B Operand](wide A, narrow B) Expr {
	return apply(dag.ByWidth, expr(wide), expr(narrow))
}

// Largest returns the largest finite number.
func Largest() Expr { return ByWidth(math.MaxFloat64, math.MaxFloat32) }

// Add returns a + b.
func Add[A, B Operand](a A, b B) Expr { return apply(dag.Add, expr(a), expr(b)) }

// Sub returns a − b.
func Sub[A, B Operand](a A, b B) Expr { return apply(dag.Sub, expr(a), expr(b)) }

// Mul returns a·b, rounded before anything is added to it.
func Mul[A, B Operand](a A, b B) Expr { return apply(dag.Mul, expr(a), expr(b)) }

// Div returns a/b.
func Div[A, B Operand](a A, b B) Expr { return apply(dag.Div, expr(a), expr(b)) }

// MulAdd returns a·b + c. Some targets round the product and some do not.
func MulAdd[A, B, C Operand](a A, b B, c C) Expr {
	return apply(dag.MulAdd, expr(a), expr(b), expr(c))
}

// NegMulAdd returns c − a·b. Some targets round the product and some do not.
func NegMulAdd[A, B, C Operand](a A, b B, c C) Expr {
	return apply(dag.NegMulAdd, expr(a), expr(b), expr(c))
}

// Sqrt returns √a.
func Sqrt(a Expr) Expr { return apply(dag.Sqrt, a) }

// Neg returns −a.
func Neg(a Expr) Expr { return apply(dag.Neg, a) }

// Abs returns |a|.
func Abs(a Expr) Expr {
	if a.polar != nil || a.node != nil && a.node.Op == dag.Max && a.node.Args[1].IsZero() {
		return a
	}
	return apply(dag.Abs, a)
}

// CopySign returns the magnitude of a with the sign of b.
func CopySign[A Operand](a A, b Expr) Expr {
	if b.polar != nil {
		return Abs(expr(a))
	}
	return apply(dag.CopySign, expr(a), b)
}

// Min returns a if a < b, and otherwise b: so b if either is NaN or both are
// zeros. Put second the argument whose NaN must show.
func Min[A, B Operand](a A, b B) Expr { return apply(dag.Min, expr(a), expr(b)) }

// Max returns a if a > b, and otherwise b, like Min.
func Max[A, B Operand](a A, b B) Expr { return apply(dag.Max, expr(a), expr(b)) }

// Clamp returns the number in [lo, hi] nearest to x, and NaN if x is.
func Clamp(x, lo, hi Expr) Expr { return Min(hi, Max(lo, x)) }

// Smaller returns a, cut to the magnitude of b. Where only one of them is NaN, targets differ.
// It takes real numbers, and is one instruction on AVX-512.
func Smaller(a, b Expr) Expr { return apply(dag.Smaller, a, b) }

// Limit returns a, cut to a magnitude of at most |bound|, or NaN if a is NaN. A
// bound that is infinite or NaN counts as the largest finite number.
func Limit[B Operand](a Expr, bound B) Expr { return apply(dag.Limit, a, Abs(expr(bound))) }

// Round returns the integer nearest to a. Ties go to even.
func Round(a Expr) Expr { return apply(dag.Round, a) }

// roundSmall is Round for |a| < 2²², which is faster in portable Go.
func roundSmall(a Expr) Expr { return apply(dag.RoundSmall, a) }

// Exponent returns ⌊log₂ a⌋ for a > 0, subnormal or infinite. For 0 it is less
// than for any positive number, and may be −Inf.
func Exponent(a Expr) Expr { return apply(dag.Exponent, a) }

// Mantissa returns a/2^Exponent(a), in [1, 2). It is 1 for 0 and +Inf, and
// unspecified for a negative or NaN.
func Mantissa(a Expr) Expr { return apply(dag.Mantissa, a) }

// Scale returns a·2ⁿ, for an integer n such that 2ⁿ is a normal number.
func Scale[A Operand](a A, n Expr) Expr { return apply(dag.Scale, expr(a), n) }

// Polynomial returns c[0] + c[1]·x + c[2]·x² + ….
func Polynomial(x Expr, c ...float64) Expr {
	if len(c) == 1 {
		return Const(c[0])
	}
	return MulAdd(Polynomial(x, c[1:]...), x, c[0])
}
