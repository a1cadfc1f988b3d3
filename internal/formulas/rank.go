package formulas

import (
	"math"

	. "github.com/proxkernel/prox/templates"
)

// The kernels here sort each point. Their key is −max(xᵢ, sign·xᵢ), so the largest element
// comes first if sign is 1, and the largest modulus if it is −1.

func rankKey(x, sign Expr) Expr { return Neg(Max(Mul(sign, x), x)) }

func sortKeys(k *Kernel, x Array, sign Expr) {
	k.Each(func(i Index) { x.Set(i, rankKey(x.At(i), sign)) })
	k.Sort(x)
}

// With sign = 1 the weights cancel, so they enter the levels through their exact partial sums.
var fitRanked = realKernel("FitRanked", "is FitRising for the prox of Σ weights[k]·(the k-th largest modulus) at each point's scale·step, "+
	"if sign is −1 and lower is zeros. If sign is 1 it ranks the elements, weights[k] is n − 1 − 2k, and lower is minus their partial sums.",
	func(k *Kernel) {
		x, t, sign := k.InPoint("x"), stepTimesScale(k), k.Scalar("sign")
		shares, weights, lower := k.Table("shares"), k.Table("weights"), k.Table("lower")
		keys, from, moduli := k.Scratch(), k.Scratch(), Less(sign, 0)
		k.Reduce(Const(0), func(place Expr, i Index) Expr {
			keys.Set(i, rankKey(x.At(i), sign))
			from.Set(i, place)
			return Add(place, 1)
		})
		k.Sort(keys, from)
		f := newFit(k, keys, t)
		// Half of this strength already makes one cluster.
		f.t = Select(moduli, t, Min(t, Div(Mul(2, Sub(keys.At(k.Len().Plus(-1)), keys.At(Int(0)))), k.Length())))
		f.lower, f.shift = lower.At, func(i Index) Expr { return Mul(Select(moduli, t, 0), weights.At(i)) }
		k.Each(func(i Index) { f.excess.Set(i, Add(keys.At(i), Mul(f.t, weights.At(i)))) })
		f.rise(f.excess, shares, true)
		ceiling := Select(moduli, 0, math.Inf(1))
		f.finish(&ceiling)
		k.Sort(from, keys)
		k.Each(func(i Index) { x.Set(i, Add(Select(moduli, CopySign(keys.At(i), x.At(i)), Neg(keys.At(i))), 0)) })
		k.OutPoint("dst", x)
	})

var sumRanked = realKernel("SumRanked", "returns the sum over the points of Σ weights[k]·|key k| + edges[k]·(key k + 1 − key k), once sorted.",
	func(k *Kernel) {
		x, weights := k.InPoint("x"), k.Table("weights")
		sortKeys(k, x, k.Scalar("sign"))
		gaps, _ := sumJumps(k, x, k.Table("edges"))
		sum := k.Reduce(gaps, func(sum Expr, i Index) Expr { return Add(sum, Mul(weights.At(i), Abs(x.At(i)))) })
		k.Sum("sum", sum)
		k.GiveUpUnless(LessEq(sum, Largest()))
	})

var checkRankedSums = realKernel("CheckRankedSums", "is CheckPartialSums of the sorted keys.", func(k *Kernel) {
	x := k.InPoint("x")
	sortKeys(k, x, k.Scalar("sign"))
	checkSums(k, x)
})

var keepLargest = realKernel("KeepLargest", "keeps the count largest moduli of each point, and the first among equals, and sets the rest to 0.",
	func(k *Kernel) {
		k.InFloat64()
		x, keys := k.InPoint("x"), k.Scratch()
		size := k.Reduce(Const(0), func(sum Expr, i Index) Expr {
			keys.Set(i, Abs(x.At(i)))
			return Add(sum, keys.At(i))
		})
		k.Sort(keys)
		// The bar is the largest modulus to go, and kth the least to stay.
		count, bar, kth := k.Scalar("count"), k.Var(Const(0)), k.Var(Const(math.Inf(1)))
		k.Reduce(Sub(k.Length(), count), func(left Expr, i Index) Expr {
			bar.Set(Select(Greater(left, 0), keys.At(i), bar.Get()))
			kth.Set(Select(Equal(left, 0), keys.At(i), kth.Get()))
			return Sub(left, 1)
		})
		least := Select(Equal(bar.Get(), 0), 0, kth.Get()) // a member keeps its −0
		k.If(Both(Equal(least, bar.Get()), Greater(least, 0)), func() {
			room := k.Reduce(count, func(room Expr, i Index) Expr { return AddWhere(Greater(keys.At(i), least), room, -1) })
			k.Reduce(room, func(room Expr, i Index) Expr {
				tied := Equal(Abs(x.At(i)), least)
				x.Set(i, Select(Both(tied, LessEq(room, 0)), 0, x.At(i)))
				return AddWhere(tied, room, -1)
			})
		})
		k.Each(func(i Index) { x.Set(i, Select(GreaterEq(Abs(x.At(i)), least), x.At(i), 0)) })
		k.OutPoint("dst", x)
		k.GiveUpUnless(LessEq(size, Largest()))
	})

var countFrom = float64Kernel("CountFrom", "returns how many x[i] ≥ 0 are at least level, and the largest of the rest.", func(k *Kernel) {
	x := k.In("x").Re
	reaches := GreaterEq(x, k.Scalar("level"))
	k.Sum("count", Select(reaches, 1, 0))
	k.Max("next", Select(reaches, 0, x))
})

var mostNonzeros = realKernel("MostNonzeros", "returns the most nonzero elements that any point has, or NaN if an element is.", func(k *Kernel) {
	x := k.InPoint("x")
	k.Max("most", k.Reduce(Const(0), func(count Expr, i Index) Expr {
		size := Abs(x.At(i))
		return Add(count, Select(Greater(size, 0), 1, size))
	}))
})

var rankFamily = Family("rank", fitRanked, sumRanked, checkRankedSums, keepLargest, countFrom, mostNonzeros)
