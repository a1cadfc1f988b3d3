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

// findLevel runs Newton's method from below, until the keys above the level stay the
// same. If moduli is set, a point whose keys add up to at most slack·total has the level 0.
func findLevel(k *Kernel, x Array, moduli bool, total, slack Expr) cut {
	key := keyOf(x, moduli)
	top, sum := k.Var(Const(math.Inf(-1))), k.Var(Const(0))
	k.Each(func(i Index) {
		top.Set(Max(key(i), top.Get()))
		sum.Set(Add(sum.Get(), key(i)))
	})
	level, step := k.Var(Max(Div(Sub(sum.Get(), total), k.Length()), Sub(top.Get(), total))), k.Var(Const(0))
	before := k.Var(Const(math.Inf(1)))
	k.Repeat(Int(levelSteps), func(while func(Cond)) {
		at := Add(level.Get(), step.Get())
		excess, count := k.Var(Const(0)), k.Var(Const(0))
		k.Each(func(i Index) {
			above := Less(at, key(i))
			excess.Set(AddWhere(above, excess.Get(), Sub(key(i), at)))
			count.Set(AddWhere(above, count.Get(), 1))
		})
		level.Set(at)
		step.Set(Div(Sub(excess.Get(), total), count.Get()))
		fewer := Less(count.Get(), before.Get())
		before.Set(count.Get())
		while(fewer)
	})
	if !moduli {
		return cut{level.Get(), step.Get()}
	}
	inside := LessEq(sum.Get(), Mul(total, slack))
	return cut{Select(inside, 0, level.Get()), Select(inside, 0, Max(step.Get(), Neg(level.Get())))}
}

func keyOf(x Array, moduli bool) func(i Index) Expr {
	if moduli {
		return func(i Index) Expr { return Abs(x.At(i)) }
	}
	return x.At
}

// cutPoints sets each element to result, and gives up unless the excess is the total to
// rounding. That catches overflow, NaN, and a level that is too near a key to tell.
func cutPoints(k *Kernel, x Array, moduli bool, total, slack Expr, result func(x Expr, c cut, excess Expr) Expr) {
	k.InFloat64()
	c := findLevel(k, x, moduli, total, slack)
	sum := k.Reduce(Const(0), func(sum Expr, i Index) Expr {
		excess := c.excess(keyOf(x, moduli)(i))
		x.Set(i, result(x.At(i), c, excess))
		return Add(sum, excess)
	})
	k.OutPoint("dst", x)
	exact := LessEq(Abs(Sub(sum, total)), Mul(total, Mul(Add(k.Length(), 16), 0x1p-54)))
	if moduli {
		exact = Either(exact, Both(Equal(c.hi, 0), LessEq(sum, Mul(total, slack))))
	}
	k.GiveUpUnless(Both(exact, Between(total, Const(0x1p-900), Const(0x1p900))))
}

var projectSimplices = realKernel("ProjectSimplices", "projects each point onto the simplex with the sum total.", func(k *Kernel) {
	cutPoints(k, k.InPoint("x"), false, k.Scalar("total"), Const(1), func(_ Expr, _ cut, excess Expr) Expr { return excess })
})

var projectL1Balls = realKernel("ProjectL1Balls", "projects each point onto the ℓ1 ball of the radius total, unless its norm is at most slack·total.",
	func(k *Kernel) {
		cutPoints(k, k.InPoint("x"), true, k.Scalar("total"), k.Scalar("slack"), func(x Expr, _ cut, excess Expr) Expr { return Add(CopySign(excess, x), 0) })
	})

func stepTimesScale(k *Kernel) Expr { return Mul(k.InEach("steps"), k.Scalar("scale")) }

var lowerPeaks = realKernel("LowerPeaks", "is the prox of radius·max xᵢ at each point's scale·step.", func(k *Kernel) {
	cutPoints(k, k.InPoint("x"), false, Mul(stepTimesScale(k), k.Scalar("radius")), Const(1), func(x Expr, c cut, _ Expr) Expr { return Min(x, Add(c.hi, c.lo)) })
})

var lowerModuli = realKernel("LowerModuli", "is the prox of radius·max |xᵢ| at each point's scale·step.", func(k *Kernel) {
	cutPoints(k, k.InPoint("x"), true, Mul(stepTimesScale(k), k.Scalar("radius")), Const(1), func(x Expr, c cut, _ Expr) Expr {
		return Add(CopySign(Min(Abs(x), Add(c.hi, c.lo)), x), 0)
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

var cutFamily = Family("cut", projectSimplices, projectL1Balls, lowerPeaks, lowerModuli, sumPeaks, outsideLevels)
