package templates

import (
	"math"

	"github.com/proxkernel/prox/internal/dag"
)

// Cond is a condition that a kernel tests for each element. NaN fails every
// comparison but NotEqual.
type Cond struct{ truth Expr }

// Less returns a < b.
func Less[A, B Operand](a A, b B) Cond {
	if p := expr(b).polar; p != nil {
		return Less(p.signedSquare(expr(a)), p.exactSquare)
	}
	return Cond{apply(dag.Less, expr(a), expr(b))}
}

// LessEq returns a ≤ b.
func LessEq[A, B Operand](a A, b B) Cond {
	if p := expr(a).polar; p != nil {
		return LessEq(p.exactSquare, p.signedSquare(expr(b)))
	}
	return Cond{apply(dag.LessEq, expr(a), expr(b))}
}

// Greater returns a > b.
func Greater[A, B Operand](a A, b B) Cond { return Less(b, a) }

// GreaterEq returns a ≥ b.
func GreaterEq[A, B Operand](a A, b B) Cond { return LessEq(b, a) }

// Equal returns a = b.
func Equal[A, B Operand](a A, b B) Cond { return Cond{apply(dag.Equal, expr(a), expr(b))} }

// NotEqual returns a ≠ b.
func NotEqual[A, B Operand](a A, b B) Cond { return Cond{apply(dag.NotEqual, expr(a), expr(b))} }

// Both returns c and d.
func Both(c, d Cond) Cond { return Cond{apply(dag.Both, c.truth, d.truth)} }

// Either returns c or d.
func Either(c, d Cond) Cond { return Cond{apply(dag.Either, c.truth, d.truth)} }

// Between returns lo ≤ x ≤ hi.
func Between(x, lo, hi Expr) Cond { return Both(GreaterEq(x, lo), LessEq(x, hi)) }

// Select returns a where c holds, and b elsewhere. Both are computed.
func Select[A, B Operand](c Cond, a A, b B) Expr {
	return apply(dag.Select, c.truth, expr(a), expr(b))
}

// Usually is Select for a condition that ordinary data satisfies. The main
// loop computes only a, and hands a block in which c fails to slower code.
func Usually[A, B Operand](c Cond, a A, b B) Expr {
	return apply(dag.Usually, c.truth, expr(a), expr(b))
}

// AddWhere returns sum + term where c holds, and sum elsewhere, though a −0 there may
// become +0. It is one instruction on AVX-512.
func AddWhere[A Operand](c Cond, sum Expr, term A) Expr {
	return apply(dag.AddWhere, c.truth, sum, expr(term))
}

// IsInf returns |a| = +Inf.
func IsInf(a Expr) Cond { return Equal(Abs(a), math.Inf(1)) }
