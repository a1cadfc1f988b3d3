package formulas

import (
	"math"

	. "github.com/proxkernel/prox/templates"
)

// The kernels here fit a point by flat segments, as packages tv and isotonic do. The dual
// variable uₖ = Σ (xᵢ − zᵢ) over i ≤ k is at its lower bound before a jump up, at its upper
// bound before a jump down, and between them elsewhere.
//
// A stack of segments would differ from lane to lane. So the levels come from formulas
// over all n²/2 intervals, which have no branch, and a linear pass restores their digits.

// fit is one such problem.
type fit struct {
	k *Kernel
	// z has the approximate levels, and excess what they are too high by.
	x, z, excess Array
	// The bounds on uₖ are t·lower(k) and t·upper(k), and the last of each is 0.
	// A fit that never falls has no upper.
	t            Expr
	lower, upper func(i Index) Expr
	// shift, if set, is added to x. The conjugate prox does not count it.
	shift func(i Index) Expr
	// The kernel gives up on a point whose fault is positive.
	fault Var
}

// newFit gives up on a point or a strength at which sums could overflow or underflow.
func newFit(k *Kernel, x Array, t Expr) fit {
	k.InFloat64()
	size := k.Reduce(Const(0), func(sum Expr, i Index) Expr { return Add(sum, Abs(x.At(i))) })
	f := fit{k: k, x: x, z: k.Scratch(), excess: k.Scratch(), t: t, fault: k.Var(Select(inRange(size, t), 0, 1))}
	f.z.Set(k.Len(), Const(math.Inf(1)))
	return f
}

func inRange(size, t Expr) Cond {
	least, most := Const(0x1p-500), Const(0x1p500)
	return Both(Between(t, least, most), Either(Between(size, least, most), Equal(size, 0)))
}

// rise sets z to the isotonic fit to y, which is the least over k ≥ i of the greatest mean of
// an interval that ends at k. Means are relative to yₖ, so a y that is in order stays exact.
// If x is sorted, its equal elements share a level.
func (f fit) rise(y, shares Array, sorted bool) {
	k := f.k
	level, next := k.Var(Const(math.Inf(1))), k.Var(Const(math.Inf(1)))
	k.ForDown(Int(0), k.Len(), func(end Index) {
		last, sum, depth := y.At(end), k.Var(Const(0)), k.Var(Const(0))
		k.ForDown(Int(0), end, func(i Index) {
			sum.Set(Add(sum.Get(), Sub(last, y.At(i))))
			depth.Set(Min(Mul(sum.Get(), shares.At(end.Sub(i))), depth.Get()))
		})
		least := Min(level.Get(), Sub(last, depth.Get()))
		if sorted {
			least = Select(Equal(f.x.At(end), next.Get()), level.Get(), least)
			next.Set(f.x.At(end))
		}
		level.Set(least)
		f.z.Set(end, least)
	})
}

// denoise sets z to the prox of total variation, by dynamic programming (Johnson, 2013): zₖ is
// zₖ₊₁, clamped between the levels that it would have before a jump down and before a jump up.
// Each interval that ends at k clamps those in turn, from the longest to the shortest. It needs t = 1.
func (f fit) denoise(shares Array) {
	k, low, high := f.k, f.z, f.excess
	k.Each(func(i Index) {
		low.Set(i, Const(0))
		high.Set(i, Const(0))
	})
	before := k.Var(Const(0))
	k.Each(func(start Index) {
		first, in, sum := f.x.At(start), before.Get(), k.Var(Const(0))
		k.For(start, k.Len(), func(end Index) {
			sum.Set(Add(sum.Get(), Sub(f.x.At(end), first)))
			share := shares.At(end.Sub(start))
			mean := MulAdd(sum.Get(), share, first)
			turn, stair := Add(in, f.upper(end)), Sub(in, f.upper(end))
			low.Set(end, Min(Max(low.At(end), NegMulAdd(turn, share, mean)), MulAdd(stair, share, mean)))
			high.Set(end, Min(Max(high.At(end), NegMulAdd(stair, share, mean)), MulAdd(turn, share, mean)))
		})
		before.Set(f.upper(start))
	})
	level := k.Var(low.At(k.Len().Plus(-1)))
	k.ForDown(Int(0), k.Len(), func(i Index) {
		level.Set(Min(Max(level.Get(), low.At(i)), high.At(i)))
		f.z.Set(i, level.Get())
	})
}

// edge says whether a segment ends at i, and if so gives uᵢ/t.
func (f fit) edge(i Index) (ends Cond, out Expr) {
	here, next := f.z.At(i), f.z.At(i.Plus(1))
	if out = f.lower(i); f.upper != nil {
		out = Select(Less(next, here), f.upper(i), out)
	}
	return NotEqual(here, next), out
}

// measure sets the excess at the end of each segment, by a compensated sum.
func (f fit) measure() {
	k := f.k
	sum, lost, count, in := k.Var(Const(0)), k.Var(Const(0)), k.Var(Const(1)), k.Var(Const(0))
	k.Each(func(i Index) {
		term := Sub(f.z.At(i), f.x.At(i))
		if f.shift != nil {
			term = Sub(term, f.shift(i))
		}
		total := Add(sum.Get(), term)
		added := Sub(total, sum.Get())
		rest := Add(lost.Get(), Add(Sub(sum.Get(), Sub(total, added)), Sub(term, added)))
		ends, out := f.edge(i)
		f.excess.Set(i, Div(Add(Sub(total, Mul(f.t, Sub(in.Get(), out))), rest), count.Get()))
		sum.Set(Select(ends, 0, total))
		lost.Set(Select(ends, 0, rest))
		count.Set(Select(ends, 1, Add(count.Get(), 1)))
		in.Set(Select(ends, out, in.Get()))
	})
}

// finish sets x to the fit, lowered to any ceiling, or to x minus that if the scalar conjugate is 1.
func (f fit) finish(ceiling *Expr) {
	k := f.k
	f.measure()
	conjugate := Equal(k.Scalar("conjugate"), 1)
	excess, next := k.Var(Const(0)), k.Var(Const(math.Inf(1)))
	if ceiling != nil {
		next.Set(*ceiling)
	}
	k.ForDown(Int(0), k.Len(), func(i Index) {
		ends, _ := f.edge(i)
		x, z := f.x.At(i), f.z.At(i)
		excess.Set(Select(ends, f.excess.At(i), excess.Get()))
		level := Sub(z, excess.Get())
		if f.shift != nil { // Large shifts that cancel can leave z too far off to correct.
			f.fault.Set(Max(Select(ends, Sub(Abs(z), Mul(2, Add(Abs(level), Abs(x)))), 0), f.fault.Get()))
		}
		if f.shift == nil && f.upper == nil { // Large elements that cancel can do so too.
			size := Select(Equal(x, 0), math.Inf(1), Add(Abs(level), Abs(x)))
			f.fault.Set(Max(Sub(Abs(excess.Get()), Mul(0x1p-30, size)), f.fault.Get()))
		}
		if f.upper == nil {
			level = Min(next.Get(), level)
			next.Set(level)
		}
		f.excess.Set(i, excess.Get())
		f.x.Set(i, Select(conjugate, x, level))
	})
	k.If(conjugate, func() { f.residual(ceiling) })
	k.GiveUpUnless(LessEq(f.fault.Get(), 0))
}

// residual sets x to x − z. That may be far smaller than the rounding of z, which chose the
// segments, so it checks the optimality conditions to its own rounding.
func (f fit) residual(ceiling *Expr) {
	const slack = 0x1p-50
	k, zero := f.k, Const(0)
	sum, size, in, fault := k.Var(zero), k.Var(zero), k.Var(zero), k.Var(f.fault.Get())
	lastZ, lastExcess, lastSize := k.Var(Const(math.Inf(-1))), k.Var(zero), k.Var(zero)
	k.Each(func(i Index) {
		x, z, excess := f.x.At(i), f.z.At(i), f.excess.At(i)
		q := Add(Sub(x, z), excess)
		total, all := Add(sum.Get(), q), Add(size.Get(), Abs(q))
		if f.shift != nil {
			total = Add(sum.Get(), Add(q, f.shift(i)))
		}
		ends, out := f.edge(i)
		beyond := func(bound Expr) Expr { return Sub(total, Mul(f.t, Sub(bound, in.Get()))) }
		jump := Sub(z, lastZ.Get())
		outside, reversal := Neg(beyond(f.lower(i))), Sub(Sub(excess, lastExcess.Get()), jump)
		if f.upper != nil {
			outside, reversal = Max(outside, beyond(f.upper(i))), Mul(reversal, CopySign(1, jump))
		}
		outside = Sub(Select(ends, Abs(beyond(out)), outside), Mul(slack, all))
		fault.Set(Max(Max(outside, Sub(reversal, Mul(slack/2, Add(Abs(q), lastSize.Get())))), fault.Get()))
		sum.Set(Select(ends, 0, total))
		size.Set(Select(ends, 0, all))
		in.Set(Select(ends, out, in.Get()))
		lastZ.Set(z)
		lastExcess.Set(excess)
		lastSize.Set(Abs(q))
		if ceiling != nil {
			q = Max(q, Sub(x, *ceiling))
		}
		f.x.Set(i, q)
	})
	f.fault.Set(fault.Get())
}

var fitRising = realKernel("FitRising", "is the isotonic fit to each point, or with conjugate = 1 what that leaves. shares[i] is 1/(i + 1).",
	func(k *Kernel) {
		f := newFit(k, k.InPoint("x"), Const(1))
		f.lower = func(Index) Expr { return Const(0) }
		f.rise(f.x, k.Table("shares"), false)
		f.finish(nil)
		k.OutPoint("dst", f.x)
	})

var fitVariation = realKernel("FitVariation", "is FitRising for the prox of Σ edges[i]·|xᵢ₊₁ − xᵢ| at each point's scale·step. The last edge is 0.",
	func(k *Kernel) {
		x, t := k.InPoint("x"), stepTimesScale(k)
		f := newFit(k, x, t)
		shares, edges := k.Table("shares"), k.Table("edges")
		f.t, f.upper = Const(1), func(i Index) Expr { return Mul(t, edges.At(i)) }
		f.lower = func(i Index) Expr { return Neg(f.upper(i)) }
		f.denoise(shares)
		f.finish(nil)
		k.OutPoint("dst", f.x)
	})

// sumJumps returns Σ edges[i]·|xᵢ₊₁ − xᵢ|, and the least xᵢ₊₁ − xᵢ.
func sumJumps(k *Kernel, x, edges Array) (sum, least Expr) {
	total, lowest := k.Var(Const(0)), k.Var(Const(0))
	k.For(Int(1), k.Len(), func(i Index) {
		jump := Sub(x.At(i), x.At(i.Plus(-1)))
		total.Set(Add(total.Get(), Mul(edges.At(i.Plus(-1)), Abs(jump))))
		lowest.Set(Min(jump, lowest.Get()))
	})
	return total.Get(), lowest.Get()
}

var sumVariations = realKernel("SumVariations", "returns the sum over the points of Σ edges[i]·|xᵢ₊₁ − xᵢ|. It gives up on any with a jump below floor.",
	func(k *Kernel) {
		sum, least := sumJumps(k, k.InPoint("x"), k.Table("edges"))
		k.Sum("sum", sum)
		k.GiveUpUnless(Both(LessEq(sum, Largest()), GreaterEq(least, k.Scalar("floor"))))
	})

// checkSums gives up on a point unless its partial sums are within their bounds, to
// slack times the sum of their terms' magnitudes.
func checkSums(k *Kernel, x Array) {
	lower, upper, t, slack := k.Table("lower"), k.Table("upper"), k.Scalar("t"), k.Scalar("slack")
	sum, size, fault := k.Var(Const(0)), k.Var(Const(0)), k.Var(Const(0))
	k.Each(func(i Index) {
		sum.Set(Add(sum.Get(), x.At(i)))
		size.Set(Add(size.Get(), Abs(x.At(i))))
		outside := Max(Sub(Mul(t, lower.At(i)), sum.Get()), Sub(sum.Get(), Mul(t, upper.At(i))))
		fault.Set(Max(Sub(outside, Mul(slack, size.Get())), fault.Get()))
	})
	acceptIf(k, Both(inRange(size.Get(), t), LessEq(fault.Get(), 0)))
}

var checkPartialSums = realKernel("CheckPartialSums", "gives up on each point unless its partial sums are from t·lower[i] to t·upper[i], "+
	"with a relative slack. It returns how many are left.", func(k *Kernel) { checkSums(k, k.InPoint("x")) })

var segmentFamily = Family("segment", fitRising, fitVariation, sumVariations, checkPartialSums)
