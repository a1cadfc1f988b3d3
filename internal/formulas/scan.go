package formulas

import (
	"math"
	"slices"
	"strconv"

	. "github.com/proxkernel/prox/templates"
)

// scanFamilies are the vector passes that sorts and scans are built around.
var scanFamilies = slices.Concat(
	Family("soft", softWeighted),
	Family("polar", moduli, rephase),
	Family("level", peak, excess, excessModulus, excessWeighted, surplus, surplusModulus, keep),
	Family("variation", jumps, jumpsWeighted, segments, sumDeviations, recentre),
)

// An operator has checked its weights and steps, and the public kernel spends a fifth of its time on that.
var softWeighted = realKernel("SoftWeighted", "is kernels.SoftThresholdWeighted for a finite t > 0 and weights that are not negative.", func(k *Kernel) {
	x, w := k.In("x").Re, k.InReals("w")
	k.Out("dst", Element{Re: Sub(x, Smaller(x, Min(Mul(k.Scalar("t"), w), Largest())))})
})

var moduli = Template{
	Name:  "Moduli",
	Doc:   "sets dst[i] to |x[i]|.",
	Types: Float64 | Complex128,
	Body:  func(k *Kernel) { k.OutReals("dst", Modulus(k.In("x"))) },
}

var rephase = Template{
	Name:  "Rephase",
	Doc:   "sets dst[i] to the number with the phase of x[i], whose modulus is from[i], and the modulus to[i].",
	Types: Float64 | Complex128,
	Body: func(k *Kernel) {
		x, from, to := k.In("x"), k.InReals("from"), k.InReals("to")
		k.Out("dst", Map(x, func(part Expr) Expr {
			moved := CopySign(to, part)
			if x.IsComplex() {
				moved = Mul(Div(part, from), to)
			}
			return Select(Equal(to, 0), 0, Select(Equal(to, from), part, moved))
		}))
	},
}

var peak = realKernel("Peak", "returns the largest of 0 and x[i] − base, or NaN if any is.", func(k *Kernel) {
	k.Max("height", Sub(k.In("x").Re, k.Scalar("base")))
})

// height is how far x lies above a level that is held as the sum of two numbers.
func height(k *Kernel, x Expr) Expr { return Sub(Sub(x, k.Scalar("hi")), k.Scalar("lo")) }

var excess = realKernel("Excess", "returns the sum and the number of the positive x[i] − hi − lo.", func(k *Kernel) {
	sumAbove(k, height(k, k.In("x").Re), Const(0))
})

var excessModulus = realKernel("ExcessModulus", "returns the sum and the number of the |x[i]| − hi that exceed lo.", func(k *Kernel) {
	h := Sub(Abs(k.In("x").Re), k.Scalar("hi"))
	sumAbove(k, h, k.Scalar("lo"))
})

func sumAbove(k *Kernel, h, floor Expr) {
	k.Sum("sum", Select(Greater(h, floor), h, 0))
	k.Sum("slope", Select(Greater(h, floor), 1, 0))
}

var excessWeighted = float64Kernel("ExcessWeighted", "is Excess with term i of each sum multiplied by w[i].", func(k *Kernel) {
	x, w := k.In("x").Re, k.In("w").Re
	h := height(k, x)
	k.Sum("sum", Mul(Max(h, 0), w))
	k.Sum("slope", Select(Greater(h, 0), w, 0))
})

var surplus = realKernel("Surplus", "sets dst[i] to max(x[i] − hi − lo, 0).", func(k *Kernel) {
	k.Out("dst", Element{Re: Max(height(k, k.In("x").Re), 0)})
})

var surplusModulus = realKernel("SurplusModulus", "is Surplus of |x[i]|, with the sign of x[i] unless it is 0.", func(k *Kernel) {
	x := k.In("x").Re
	h := height(k, Abs(x))
	k.Out("dst", Element{Re: Select(Greater(h, 0), CopySign(h, x), 0)})
})

var keep = realKernel("Keep", "sets dst[i] to x[i] if |x[i]| ≥ least, and otherwise to 0.", func(k *Kernel) {
	x := k.In("x").Re
	k.Out("dst", Element{Re: Select(GreaterEq(Abs(x), k.Scalar("least")), x, 0)})
})

func difference(k *Kernel) Expr { return Abs(Sub(k.In("x").Re, k.In("y").Re)) }

var jumps = realKernel("Jumps", "returns Σ |x[i] − y[i]|.", func(k *Kernel) { k.Sum("sum", difference(k)) })

var jumpsWeighted = float64Kernel("JumpsWeighted", "returns Σ w[i]·|x[i] − y[i]|.", func(k *Kernel) {
	k.Sum("sum", Mul(difference(k), k.In("w").Re))
})

var sumDeviations = float64Kernel("SumDeviations", "returns Σ (x[i] − centre).", func(k *Kernel) {
	k.Sum("sum", Sub(k.In("x").Re, k.Scalar("centre")))
})

var recentre = float64Kernel("Recentre", "sets dst[i] to (x[i] − centre)·factor, and returns the largest |dst[i]|.", func(k *Kernel) {
	y := Mul(Sub(k.In("x").Re, k.Scalar("centre")), k.Scalar("factor"))
	k.Out("dst", Element{Re: y})
	k.Max("size", Abs(y))
})

// window is how many elements Segments looks at, which with its two outputs is
// all the slices that a kernel can have.
const window = 6

// A segment of m elements has its level between two bounds, and ends where it
// meets one. Clamping to these bounds from the longest m to the shortest gives
// the level, and if the value before the first clamp does not matter, neither does the
// rest of the signal.
var segments = float64Kernel("Segments", "finds the segment of a total variation prox that would start at x0[i], if "+
	"x0[i] to x5[i] decide it. With u carried in and the strength t, below is u − t and above is u + t. Its level is x0[i] + offset[i]. The code is "+
	"2⁵² + length before a jump down, 256 more before a jump up, and 2⁵² if undecided.", func(k *Kernel) {
	first := k.In("x0").Re
	sums := []Expr{Const(0)}
	for i := 1; i < window; i++ {
		sums = append(sums, Add(sums[i-1], Sub(k.In("x"+strconv.Itoa(i)).Re, first)))
	}
	below, above := k.Scalar("below"), k.Scalar("above")
	low, high, code := Const(math.Inf(-1)), Const(math.Inf(1)), Const(0x1p52)
	for m := window; m >= 1; m-- {
		share := 1 / float64(m)
		floor, ceiling := Mul(Add(sums[m-1], below), share), Mul(Add(sums[m-1], above), share)
		// A tie must go to the ceiling, as low only bounds what lies further on.
		code = Select(Less(low, floor), 0x1p52+float64(m), Select(GreaterEq(low, ceiling), 0x1p52+float64(m+256), code))
		low, high = Min(Max(low, floor), ceiling), Min(Max(high, floor), ceiling)
	}
	k.Out("offset", Element{Re: low})
	k.Out("code", Element{Re: Select(Equal(low, high), code, 0x1p52)})
})
