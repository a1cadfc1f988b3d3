package formulas

import . "github.com/proxkernel/prox/templates"

// The kernels here take the slab lo ≤ ⟨covector, x⟩ ≤ hi, where ⟨covector, normal⟩ = rise.

// excessOver returns how far a sum is above hi, or below lo.
func excessOver(sum, lo, hi Expr) Expr { return Sub(sum, Clamp(sum, lo, hi)) }

// measure returns ⟨covector, x⟩, and the sum of the sizes of its terms.
func measure(k *Kernel, covector Array, x func(i Index) Expr) (sum, size Expr) {
	sums, sizes := k.Var(Const(0)), k.Var(Const(0))
	k.Each(func(i Index) {
		term := Mul(x(i), covector.At(i))
		sums.Set(Add(sums.Get(), term))
		sizes.Set(Add(sizes.Get(), Abs(term)))
	})
	return sums.Get(), sizes.Get()
}

// meets reports whether rounding explains an excess.
func meets(excess, size, tolerance Expr) Cond {
	return Both(LessEq(Abs(excess), Mul(tolerance, size)), LessEq(size, Largest()))
}

// planeMoves bounds the moves along the normal. The second makes up for the rounding of a
// point that is much larger than its projection.
const planeMoves = 3

var projectPlanes = realKernel("ProjectPlanes", "moves each point along the normal until its excess is within tolerance of the size of its terms.",
	func(k *Kernel) {
		k.InFloat64()
		x, covector, normal := k.InPoint("x"), k.Table("covector"), k.Table("normal")
		lo, hi, rise, tolerance := k.Scalar("lo"), k.Scalar("hi"), k.Scalar("rise"), k.Scalar("tolerance")
		sum, size := measure(k, covector, x.At)
		excess, sizes := k.Var(excessOver(sum, lo, hi)), k.Var(size)
		k.Repeat(Int(planeMoves), func(while func(Cond)) {
			while(Greater(Abs(excess.Get()), Mul(tolerance, sizes.Get())))
			away := Mul(excess.Get(), Div(1, rise))
			sum, size := measure(k, covector, func(i Index) Expr {
				moved := Sub(x.At(i), Mul(away, normal.At(i)))
				x.Set(i, moved)
				return moved
			})
			excess.Set(excessOver(sum, lo, hi))
			sizes.Set(size)
		})
		k.OutPoint("dst", x)
		k.GiveUpUnless(Both(meets(excess.Get(), sizes.Get(), tolerance), LessEq(Add(size, Abs(Clamp(sum, lo, hi))), k.Scalar("most"))))
	})

var outsidePlanes = realKernel("OutsidePlanes", "returns how many points have an excess of more than underflow plus tolerance times the size of its terms.",
	func(k *Kernel) {
		x := k.InPoint("x")
		sum, size := measure(k, k.Table("covector"), x.At)
		level := Clamp(sum, k.Scalar("lo"), k.Scalar("hi"))
		excess := Sub(Abs(Sub(sum, level)), k.Scalar("underflow"))
		countOutside(k, LessEq(excess, Mul(k.Scalar("tolerance"), size)))
		k.GiveUpUnless(LessEq(Add(size, Abs(level)), Largest()))
	})

var normalParts = realKernel("NormalParts", "sets each point to what a projection onto scale·step times the slab takes away.", func(k *Kernel) {
	k.InFloat64()
	x, covector, normal := k.InPoint("x"), k.Table("covector"), k.Table("normal")
	step := stepTimesScale(k)
	sum, size := measure(k, covector, x.At)
	level := Clamp(sum, Mul(step, k.Scalar("lo")), Mul(step, k.Scalar("hi")))
	away := Div(Sub(sum, level), k.Scalar("rise"))
	k.Each(func(i Index) { x.Set(i, Add(Mul(away, normal.At(i)), 0)) })
	k.OutPoint("dst", x)
	k.GiveUpUnless(Both(LessEq(Add(size, Abs(level)), k.Scalar("most")), LessEq(step, Largest())))
})

var sumNormalParts = realKernel("SumNormalParts", "returns the sum of max(c·lo, c·hi) for x = c·normal, and gives up where that misses by more than tolerance·|c|.",
	func(k *Kernel) {
		x, covector, normal := k.InPoint("x"), k.Table("covector"), k.Table("normal")
		lo, hi, rise := k.Scalar("lo"), k.Scalar("hi"), k.Scalar("rise")
		sum, size := measure(k, covector, x.At)
		bound := Select(Less(sum, 0), lo, hi)
		c := Select(IsInf(bound), 0, Div(sum, rise))
		miss := k.Reduce(Const(0), func(miss Expr, i Index) Expr { return Max(Abs(Sub(x.At(i), Mul(c, normal.At(i)))), miss) })
		k.Sum("sum", Select(IsInf(bound), 0, Mul(c, bound)))
		k.GiveUpUnless(Both(meets(miss, Abs(c), k.Scalar("tolerance")), LessEq(size, Largest())))
	})

// coneOf returns the height axis·x₀ of a point and the norm of the rest, and whether that
// norm is accurate, or else too small to matter beside the height.
func coneOf(k *Kernel, x Array, axis Expr) (height, radius Expr, sure Cond) {
	square, zero := squareAndZero(k, x, Int(1))
	height = Mul(axis, x.At(Int(0)))
	sure = Either(Either(GreaterEq(square, tinySquare()), zero), GreaterEq(Abs(height), 0x1p-400))
	return height, Sqrt(square), Both(sure, LessEq(Add(square, Abs(height)), Largest()))
}

var projectCones = realKernel("ProjectCones", "projects each point onto the cone with slack·‖(x₁, x₂, …)‖ ≤ axis·x₀. It gives up where the new height is outside lo to hi.",
	func(k *Kernel) {
		k.InFloat64()
		x, axis := k.InPoint("x"), k.Scalar("axis")
		height, radius, sure := coneOf(k, x, axis)
		inside, mean := LessEq(Mul(radius, k.Scalar("slack")), height), Mul(0.5, Add(height, radius))
		gain := Select(inside, 1, Max(Div(mean, radius), 0))
		x.Set(Int(0), Add(Mul(axis, Select(inside, height, Max(mean, 0))), 0))
		k.For(Int(1), k.Len(), func(i Index) { x.Set(i, Add(Mul(gain, x.At(i)), 0)) })
		k.OutPoint("dst", x)
		k.GiveUpUnless(Both(sure, Either(LessEq(mean, 0), Between(mean, k.Scalar("lo"), k.Scalar("hi")))))
	})

var outsideCones = realKernel("OutsideCones", "returns how many points have slack·‖(x₁, x₂, …)‖ > axis·x₀.", func(k *Kernel) {
	height, radius, sure := coneOf(k, k.InPoint("x"), k.Scalar("axis"))
	countOutside(k, LessEq(Mul(radius, k.Scalar("slack")), height))
	k.GiveUpUnless(sure)
})

var planeFamily = Family("plane", projectPlanes, outsidePlanes, normalParts, sumNormalParts, projectCones, outsideCones)
