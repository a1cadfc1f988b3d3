package formulas

import (
	"math"

	. "github.com/proxkernel/prox/templates"
)

// The kernels here cut a point at the level τ with Σ max(key(xᵢ) − τ, 0) = total. The key
// is xᵢ for a simplex, and |xᵢ| for an ℓ1 ball.

// levelSteps bounds Newton's method, which takes under ten on all but contrived points.
const levelSteps = 24

// cut is a level in two parts, so that what lies above it is accurate however large it is.
type cut struct{ hi, lo Expr }

// excess returns max(key − τ, 0), or NaN if key is.
func (c cut) excess(key Expr) Expr { return Max(0, Sub(Sub(key, c.hi), c.lo)) }

// keys are those of a point. In a metric each adds rate(i) times its excess to the sum, and
// otherwise rate is nil.
type keys struct {
	at, rate func(i Index) Expr
}

func (ks keys) weigh(term Expr, i Index) Expr {
	if ks.rate == nil {
		return term
	}
	return Mul(term, ks.rate(i))
}

// findLevel runs Newton's method from below, until the keys above the level stay the same.
func findLevel(k *Kernel, ks keys, total Expr) (c cut, sum Expr) {
	key, slope, alone := ks.at, k.Length(), total
	if ks.rate != nil {
		slope, alone = k.Scalar("sumOfRates"), Div(total, k.Scalar("leastRate"))
	}
	top, all := k.Var(Const(math.Inf(-1))), k.Var(Const(0))
	k.Each(func(i Index) {
		top.Set(Max(key(i), top.Get()))
		all.Set(Add(all.Get(), ks.weigh(key(i), i)))
	})
	level, step := k.Var(Max(Div(Sub(all.Get(), total), slope), Sub(top.Get(), alone))), k.Var(Const(0))
	before := k.Var(Const(math.Inf(1)))
	k.Repeat(Int(levelSteps), func(while func(Cond)) {
		at := Add(level.Get(), step.Get())
		excess, count := k.Var(Const(0)), k.Var(Const(0))
		k.Each(func(i Index) {
			above, rate := Less(at, key(i)), Const(1)
			if ks.rate != nil {
				rate = ks.rate(i)
			}
			excess.Set(AddWhere(above, excess.Get(), ks.weigh(Sub(key(i), at), i)))
			count.Set(AddWhere(above, count.Get(), rate))
		})
		level.Set(at)
		step.Set(Div(Sub(excess.Get(), total), count.Get()))
		fewer := Less(count.Get(), before.Get())
		before.Set(count.Get())
		while(fewer)
	})
	return cut{level.Get(), step.Get()}, all.Get()
}

func keysOf(x Array, moduli bool) keys {
	if moduli {
		return keys{at: func(i Index) Expr { return Abs(x.At(i)) }}
	}
	return keys{at: x.At}
}

// cutPoints sets each element to result, and gives up unless the excess is the total to
// rounding. That catches overflow, NaN, and a level that is too near a key to tell.
// If ball is not nil it says whether the level is at least 0, and is 0 where the keys add up to at most slack·total.
func cutPoints(k *Kernel, x Array, ks keys, ball *Cond, total, slack Expr, result func(i Index, c cut, excess Expr) Expr) {
	k.InFloat64()
	c, all := findLevel(k, ks, total)
	if ball != nil {
		inside := Both(*ball, LessEq(all, Mul(total, slack)))
		c = cut{Select(inside, 0, c.hi), Select(inside, 0, Max(c.lo, Select(*ball, Neg(c.hi), c.lo)))}
	}
	sum := k.Reduce(Const(0), func(sum Expr, i Index) Expr {
		excess := c.excess(ks.at(i))
		x.Set(i, result(i, c, excess))
		return Add(sum, ks.weigh(excess, i))
	})
	k.OutPoint("dst", x)
	exact := LessEq(Abs(Sub(sum, total)), Mul(total, Mul(Add(k.Length(), 16), 0x1p-54)))
	if ball != nil {
		exact = Either(exact, Both(*ball, Both(Equal(c.hi, 0), LessEq(sum, Mul(total, slack)))))
	}
	k.GiveUpUnless(Both(exact, Between(total, Const(0x1p-900), Const(0x1p900))))
}

// cutEuclidean is cutPoints of the elements, or of their moduli for a ball.
func cutEuclidean(k *Kernel, x Array, moduli bool, total, slack Expr, result func(x Expr, c cut, excess Expr) Expr) {
	var ball *Cond
	if moduli {
		ball = new(Greater(slack, 0)) // always
	}
	cutPoints(k, x, keysOf(x, moduli), ball, total, slack, func(i Index, c cut, excess Expr) Expr { return result(x.At(i), c, excess) })
}

var projectSimplices = realKernel("ProjectSimplices", "projects each point onto the simplex with the sum total.", func(k *Kernel) {
	cutEuclidean(k, k.InPoint("x"), false, k.Scalar("total"), Const(1), func(_ Expr, _ cut, excess Expr) Expr { return excess })
})

var projectL1Balls = realKernel("ProjectL1Balls", "projects each point onto the ℓ1 ball of the radius total, unless its norm is at most slack·total.",
	func(k *Kernel) {
		cutEuclidean(k, k.InPoint("x"), true, k.Scalar("total"), k.Scalar("slack"), func(x Expr, _ cut, excess Expr) Expr { return Add(CopySign(excess, x), 0) })
	})

func stepTimesScale(k *Kernel) Expr { return Mul(k.InEach("steps"), k.Scalar("scale")) }

var lowerPeaks = realKernel("LowerPeaks", "is the prox of radius·max xᵢ at each point's scale·step.", func(k *Kernel) {
	cutEuclidean(k, k.InPoint("x"), false, Mul(stepTimesScale(k), k.Scalar("radius")), Const(1), func(x Expr, c cut, _ Expr) Expr { return Min(x, Add(c.hi, c.lo)) })
})

var lowerModuli = realKernel("LowerModuli", "is the prox of radius·max |xᵢ| at each point's scale·step.", func(k *Kernel) {
	cutEuclidean(k, k.InPoint("x"), true, Mul(stepTimesScale(k), k.Scalar("radius")), Const(1), func(x Expr, c cut, _ Expr) Expr {
		return Add(CopySign(Min(Abs(x), Add(c.hi, c.lo)), x), 0)
	})
})

var cutWeighted = realKernel("CutWeighted", "is the four kernels before it in a metric, at the total radius·scale·step. Key i is gains[i]·max(xᵢ, sign·xᵢ), "+
	"for a sign of 1 or, in a ball, −1. shares[i] is 1/gains[i]. It projects, unless lowers is 1.", func(k *Kernel) {
	x, total, sign := k.InPoint("x"), Mul(stepTimesScale(k), k.Scalar("radius")), k.Scalar("sign")
	gains, shares, rates := k.Table("gains"), k.Table("shares"), k.Table("rates")
	size, ball := func(i Index) Expr { return Max(Mul(sign, x.At(i)), x.At(i)) }, Less(sign, 0)
	support := Equal(k.Scalar("lowers"), 1)
	ks := keys{func(i Index) Expr { return Mul(size(i), gains.At(i)) }, rates.At}
	cutPoints(k, x, ks, &ball, total, k.Scalar("slack"), func(i Index, c cut, excess Expr) Expr {
		level := Add(c.hi, c.lo)
		kept := Select(Both(ball, Equal(level, 0)), size(i), Mul(excess, shares.At(i))) // a member stays as it is
		moved := Select(support, Min(size(i), Mul(level, shares.At(i))), kept)
		return Add(Select(ball, CopySign(moved, x.At(i)), moved), 0)
	})
})

var sumPeaks = realKernel("SumPeaks", "returns the sum over the points of scale·max(xᵢ, sign·xᵢ), where sign is ±1.", func(k *Kernel) {
	x, scale, sign := k.InPoint("x"), k.Scalar("scale"), k.Scalar("sign")
	top, sum := k.Var(Const(math.Inf(-1))), k.Var(Const(0))
	k.Each(func(i Index) {
		top.Set(Max(Max(x.At(i), Mul(sign, x.At(i))), top.Get()))
		sum.Set(Add(sum.Get(), x.At(i)))
	})
	k.Sum("sum", Mul(scale, top.Get()))
	k.GiveUpUnless(LessEq(Abs(sum.Get()), Largest()))
})

func countOutside(k *Kernel, inside Cond) { k.Sum("outside", Select(inside, 0, 1)) }

var outsideLevels = realKernel("OutsideLevels", "returns how many points have a Σ |xᵢ| that is not from lo to hi, or an element below floor.",
	func(k *Kernel) {
		x, lo, hi, floor := k.InPoint("x"), k.Scalar("lo"), k.Scalar("hi"), k.Scalar("floor")
		least, sum := k.Var(Const(math.Inf(1))), k.Var(Const(0))
		k.Each(func(i Index) {
			least.Set(Min(x.At(i), least.Get()))
			sum.Set(Add(sum.Get(), Abs(x.At(i))))
		})
		countOutside(k, Both(Between(sum.Get(), lo, hi), GreaterEq(least.Get(), floor)))
		k.GiveUp(IsInf(sum.Get()))
	})

var cutFamily = Family("cut", projectSimplices, projectL1Balls, lowerPeaks, lowerModuli, cutWeighted, sumPeaks, outsideLevels)
