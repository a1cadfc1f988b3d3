package formulas

import (
	"math"
	"slices"

	. "github.com/proxkernel/prox/templates"
)

var barrierFamily = Family("barrier", slices.Concat(logBarrier.Templates(), poisson.Templates())...)

// repulsion returns the h ≥ 0 with h·(h + |a − b|) = root², which is how far a
// logarithmic barrier at b pushes the prox of a beyond the projection. This form
// neither cancels nor overflows.
func repulsion(a, b, root Expr) Expr {
	gap, half := Abs(Sub(Mul(a, 0.25), Mul(b, 0.25))), Mul(root, 0.5)
	sum := Add(gap, Modulus(Element{Re: gap, Im: half}))
	return Mul(root, Div(half, Max(ByWidth(math.SmallestNonzeroFloat64, math.SmallestNonzeroFloat32), sum)))
}

var logBarrier = Operator{
	Name:   "LogBarrier",
	Doc:    "sets dst[i] to (x[i] + √(x[i]² + 4t))/2, or to least if that is more.",
	Convex: true, RealOnly: true, Unguarded: true,
	Prox:  func(x, t Expr) Expr { return Max(least, Add(Max(0, x), repulsion(x, Const(0), Sqrt(finite(t))))) },
	Value: func(x Expr) Expr { return Select(LessEq(x, 0), math.Inf(1), Neg(Log(x))) },
	ConjugateProx: func(p, t, s Expr) Expr {
		return Min(Neg(least), barrierConjugateProx(p, t, Const(0), Precomputed("roots", Sqrt(s))))
	},
	ConjugateValue: func(p, s Expr) Expr { return barrierConjugateValue(p, Const(0), Precomputed("roots", Sqrt(s))) },
}

var (
	counts = PerElement("Counts", AtLeast(0))
	// A step times a count may be out of range where its root is not.
	rootCounts = Precomputed("rootCounts", Sqrt(counts))
)

var poisson = Operator{
	Name: "Poisson",
	Doc: "sets dst[i] to (y + √(y² + 4t·rootCounts[i]²))/2 for y = x[i] − t. " +
		"Where the count is positive the result is no less than least.",
	Params: []Expr{counts}, Convex: true, RealOnly: true, Unguarded: true,
	Prox: func(x, t Expr) Expr {
		t = finite(t)
		z := Add(Max(0, Sub(x, t)), repulsion(x, t, Mul(Sqrt(t), rootCounts)))
		return Max(Select(Greater(rootCounts, 0), least, 0), z)
	},
	Value: func(x Expr) Expr {
		term := Select(Equal(counts, 0), x, Sub(x, Mul(counts, Log(x))))
		return Select(Either(Less(x, 0), IsInf(x)), math.Inf(1), term)
	},
	ConjugateProx: func(p, t, s Expr) Expr {
		// The domain is p < s, or p ≤ s where the count is 0.
		last := Precomputed("last", Select(Greater(counts, 0), Precomputed("below", Predecessor(s)), Precomputed("floor", RoundDown(s))))
		return Min(last, barrierConjugateProx(p, t, s, poissonRoots(s)))
	},
	ConjugateValue: func(p, s Expr) Expr { return barrierConjugateValue(p, s, poissonRoots(s)) },
}

func poissonRoots(s Expr) Expr {
	return Precomputed("roots", Mul(Precomputed("rootS", Sqrt(s)), Sqrt(counts)))
}

// barrierConjugateValue returns c·(ln(c/(bound − p)) − 1) for c = root², or +Inf if p > bound.
func barrierConjugateValue(p, bound, root Expr) Expr {
	gap := Sub(bound, p)
	// Halves keep the gap finite, where they lose no digits.
	far := Greater(gap, 1)
	logGap := Add(Log(Select(far, Sub(Mul(bound, 0.5), Mul(p, 0.5)), gap)), Select(far, math.Ln2, 0))
	term := Mul(root, Mul(root, Sub(Sub(Mul(Log(root), 2), logGap), 1)))
	return Select(Less(gap, 0), math.Inf(1), Select(Both(Equal(root, 0), GreaterEq(gap, 0)), 0, term))
}

// barrierConjugateProx returns the prox of barrierConjugateValue.
func barrierConjugateProx(p, t, bound, root Expr) Expr {
	return Sub(Min(bound, p), repulsion(p, bound, Mul(Sqrt(finite(t)), root)))
}
