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

// keepFrom keeps the count largest moduli of x, of which least is the smallest, and the first
// among equals. A least of 0 keeps all, with their −0.
func keepFrom(k *Kernel, x Array, count, least Expr) {
	kept := k.Reduce(Const(0), func(kept Expr, i Index) Expr {
		stays := GreaterEq(Abs(x.At(i)), least)
		x.Set(i, Select(stays, x.At(i), 0))
		return AddWhere(stays, kept, 1)
	})
	k.If(Both(Greater(kept, count), Greater(least, 0)), func() {
		extra := k.Var(Sub(kept, count))
		k.ForDown(Int(0), k.Len(), func(i Index) {
			equal := Equal(Abs(x.At(i)), least)
			x.Set(i, Select(Both(equal, Greater(extra.Get(), 0)), 0, x.At(i)))
			extra.Set(AddWhere(equal, extra.Get(), -1))
		})
	})
	k.OutPoint("dst", x)
}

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
		keepFrom(k, x, count, Select(Equal(bar.Get(), 0), 0, kth.Get()))
		k.GiveUpUnless(LessEq(size, Largest()))
	})

var keepLargestSearching = realKernel("KeepLargestSearching", "is KeepLargest for longer points and a count of at least 1. It narrows the "+
	"range of the last modulus to stay by counting, and then goes down through those that are left.", func(k *Kernel) {
	const probes, descents = 9, 20
	k.InFloat64()
	x, count := k.InPoint("x"), k.Scalar("count")
	// The last to stay is at least low, and below high. So many moduli reach each.
	low, high, reached, above := k.Var(Const(math.Inf(1))), k.Var(Const(math.Inf(1))), k.Var(Const(0)), k.Var(Const(0))
	top, size := k.Var(Const(0)), k.Var(Const(0))
	k.Each(func(i Index) {
		modulus := Abs(x.At(i))
		nonzero := Greater(modulus, 0)
		low.Set(Min(Select(nonzero, modulus, math.Inf(1)), low.Get()))
		top.Set(Max(modulus, top.Get()))
		reached.Set(AddWhere(nonzero, reached.Get(), 1))
		size.Set(Add(size.Get(), modulus))
	})
	low.Set(Select(LessEq(reached.Get(), count), 0, low.Get()))
	probe := k.Var(Div(size.Get(), reached.Get()))
	k.Repeat(Int(probes), func(while func(Cond)) {
		while(Both(Greater(reached.Get(), count), Less(Add(above.Get(), 1), count)))
		level := probe.Get()
		found := k.Reduce(Const(0), func(found Expr, i Index) Expr { return AddWhere(GreaterEq(Abs(x.At(i)), level), found, 1) })
		enough := GreaterEq(found, count)
		low.Set(Select(enough, level, low.Get()))
		reached.Set(Select(enough, found, reached.Get()))
		high.Set(Select(enough, high.Get(), level))
		above.Set(Select(enough, above.Get(), found))
		// The root of a count is about linear in the level. A geometric mean suits heavy tails.
		from, to, most := low.Get(), Min(high.Get(), top.Get()), Sqrt(reached.Get())
		share := Clamp(Div(Sub(most, Sqrt(count)), Sub(most, Sqrt(above.Get()))), Const(0.25), Const(0.75))
		probe.Set(Select(Less(to, Mul(from, 8)), Add(from, Mul(share, Sub(to, from))), Mul(Sqrt(from), Sqrt(to))))
	})
	done := k.Var(Select(LessEq(reached.Get(), count), 1, 0))
	k.Repeat(Int(descents), func(while func(Cond)) {
		while(Equal(done.Get(), 0))
		level, next, found := high.Get(), k.Var(Const(0)), k.Var(Const(0))
		k.Each(func(i Index) {
			modulus := Abs(x.At(i))
			reaches := GreaterEq(modulus, level)
			next.Set(Max(Select(reaches, 0, modulus), next.Get()))
			found.Set(AddWhere(reaches, found.Get(), 1))
		})
		low.Set(Select(GreaterEq(found.Get(), count), level, next.Get()))
		high.Set(next.Get())
		done.Set(Select(GreaterEq(Add(found.Get(), 1), count), 1, 0))
	})
	keepFrom(k, x, count, low.Get())
	k.GiveUpUnless(Both(LessEq(size.Get(), Largest()), Equal(done.Get(), 1)))
})

// counting returns a kernel that counts moduli. It does so in their own width, which is exact for
// the few that assembly takes at once.
func counting(name, doc string, body func(k *Kernel, modulus Expr)) Template {
	return realKernel(name, doc, func(k *Kernel) {
		k.OwnWidth()
		body(k, Abs(k.In("x").Re))
	})
}

var countFrom = counting("CountFrom", "returns how many |x[i]| are at least level.", func(k *Kernel, modulus Expr) {
	k.Sum("count", Select(GreaterEq(modulus, k.Scalar("level")), 1, 0))
})

var countAndNext = counting("CountAndNext", "is CountFrom, and also returns the largest of the rest.", func(k *Kernel, modulus Expr) {
	reaches := GreaterEq(modulus, k.Scalar("level"))
	k.Sum("count", Select(reaches, 1, 0))
	k.Max("next", Select(reaches, 0, modulus))
})

var mostNonzeros = realKernel("MostNonzeros", "returns the most nonzero elements that any point has, or NaN if an element is.", func(k *Kernel) {
	x := k.InPoint("x")
	k.Max("most", k.Reduce(Const(0), func(count Expr, i Index) Expr {
		size := Abs(x.At(i))
		return Add(count, Select(Greater(size, 0), 1, size))
	}))
})

var rankFamily = Family("rank", fitRanked, sumRanked, checkRankedSums, keepLargest, keepLargestSearching, countFrom, countAndNext, mostNonzeros)
