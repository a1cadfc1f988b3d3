package formulas

import (
	. "github.com/proxkernel/prox/templates"
)

// The kernels here cut a point at the level τ with Σ clamp(xᵢ − τ·rateᵢ, t·lowerᵢ, t·upperᵢ) = t·total.

var cappedFamily = Family("capped", sumCapped, projectCappedSimplices, checkCappedSimplices)

// capped returns the clamp of y, and the rate at which it falls as the level rises.
func capped(y, rate, lower, upper, t Expr) (z, slope Expr) {
	z = Clamp(y, Mul(t, lower), Mul(t, upper))
	return z, Select(Equal(z, y), rate, 0)
}

var sumCapped = float64Kernel("SumCapped", "returns the sum of x[i] − level·rates[i] clamped to t times the bounds, that of the sizes of those terms, "+
	"and that of the rates of the terms that are within their bounds.",
	func(k *Kernel) {
		x, rate, lower, upper := k.In("x").Re, k.InReals("rates"), k.InReals("lower"), k.InReals("upper")
		z, slope := capped(Sub(x, Mul(k.Scalar("level"), rate)), rate, lower, upper, k.Scalar("t"))
		k.Sum("sum", z)
		k.Sum("size", Abs(z))
		k.Sum("slope", slope)
	})

var projectCappedSimplices = realKernel("ProjectCappedSimplices", "projects each point onto scale·step times a capped simplex, which has a member within reach "+
	"of 0. If dual is positive it keeps what that takes away. The rates are at least 1, and add up to rateSum.",
	func(k *Kernel) {
		k.InFloat64()
		x, rates, lower, upper := k.InPoint("x"), k.Table("rates"), k.Table("lower"), k.Table("upper")
		t := stepTimesScale(k)
		total, reach, rateSum, dual := Mul(t, k.Scalar("total")), k.Scalar("reach"), k.Scalar("rateSum"), k.Scalar("dual")
		// measure returns the sums of sumCapped, less the total.
		measure := func(y func(i Index) Expr, keep func(i Index, z Expr)) (excess, size, slope Expr) {
			sums, sizes, slopes := k.Var(Neg(total)), k.Var(Const(0)), k.Var(Const(0))
			k.Each(func(i Index) {
				z, slope := capped(y(i), rates.At(i), lower.At(i), upper.At(i), t)
				sums.Set(Add(sums.Get(), z))
				sizes.Set(Add(sizes.Get(), Abs(z)))
				slopes.Set(Add(slopes.Get(), slope))
				keep(i, z)
			})
			return sums.Get(), sizes.Get(), slopes.Get()
		}
		sum, top := k.Var(Const(0)), k.Var(Const(0))
		k.Each(func(i Index) {
			sum.Set(Add(sum.Get(), x.At(i)))
			top.Set(Max(top.Get(), Abs(x.At(i))))
		})
		bound := Mul(MulAdd(t, reach, top.Get()), 1.25)
		level, rest, lo, hi := k.Var(Div(Sub(sum.Get(), total), rateSum)), k.Var(Const(0)), k.Var(Neg(bound)), k.Var(bound)
		// This is Newton's method, with bisection where that leaves the bracket.
		k.Repeat(Int(2*levelSteps), func(while func(Cond)) {
			at := level.Get()
			excess, size, slope := measure(func(i Index) Expr { return Sub(x.At(i), Mul(at, rates.At(i))) }, func(Index, Expr) {})
			step := Div(excess, slope)
			rest.Set(Select(Greater(slope, 0), step, 0))
			while(Greater(Abs(excess), Mul(MulAdd(Abs(at), slope, size), 0x1p-44)))
			below, above := Select(Greater(excess, 0), at, lo.Get()), Select(Greater(excess, 0), hi.Get(), at)
			next := Add(at, step)
			level.Set(Select(Both(Less(below, next), Less(next, above)), next, Mul(Add(below, above), 0.5)))
			lo.Set(below)
			hi.Set(above)
		})
		first, second := level.Get(), rest.Get()
		excess, size, _ := measure(func(i Index) Expr { return Sub(Sub(x.At(i), Mul(first, rates.At(i))), Mul(second, rates.At(i))) },
			func(i Index, z Expr) {
				away := Clamp(Mul(Add(first, second), rates.At(i)), Sub(x.At(i), Mul(t, upper.At(i))), Sub(x.At(i), Mul(t, lower.At(i))))
				x.Set(i, Select(Greater(dual, 0), away, z))
			})
		k.OutPoint("dst", x)
		k.GiveUpUnless(Both(LessEq(Abs(excess), Mul(size, Mul(Add(k.Length(), 16), 0x1p-54))), Between(bound, Const(0x1p-800), Const(0x1p800))))
		k.GiveUpUnless(Both(Less(Const(0), t), LessEq(Abs(sum.Get()), Largest())))
	})

var checkCappedSimplices = realKernel("CheckCappedSimplices", "gives up on each point unless it is within the bounds and adds up to total, "+
	"with a relative slack. It returns how many are left.",
	func(k *Kernel) {
		x, lower, upper := k.InPoint("x"), k.Table("lower"), k.Table("upper")
		excess, size, cut := k.Var(Neg(k.Scalar("total"))), k.Var(Const(0)), k.Var(Const(0))
		k.Each(func(i Index) {
			excess.Set(Add(excess.Get(), x.At(i)))
			size.Set(Add(size.Get(), Abs(x.At(i))))
			cut.Set(Select(Between(x.At(i), lower.At(i), upper.At(i)), cut.Get(), 1))
		})
		acceptIf(k, Both(Equal(cut.Get(), 0), Between(Mul(size.Get(), k.Scalar("slack")), Abs(excess.Get()), Const(0x1p800))))
	})
