package formulas

import (
	"math"

	. "github.com/proxkernel/prox/templates"
)

var conicFamily = Family("conic", projectExponentialCones, outsideExponentialCones, projectPowerCones, outsidePowerCones,
	projectRotatedCones, checkRotatedCones, normalize, checkLengths)

// jet is a function of v = ln u at one point, with its first two derivatives in v.
type jet struct{ value, slope, curvature Expr }

const (
	// rootSteps is the limit of findRoot, which usually takes 3 or 4.
	rootSteps = 150
	// patience is the number of steps after which every second one is a bisection.
	patience = 24
)

// roughExp returns e^a to four digits, and to rounding for an a near 0.
func roughExp(a Expr) Expr {
	a = Clamp(a, Const(-600), Const(600))
	n := Round(Mul(a, math.Log2E))
	f := NegMulAdd(n, math.Ln2, a)
	square := Mul(f, f)
	return Scale(MulAdd(square, MulAdd(square, 1.0/24, MulAdd(f, 1.0/6, 0.5)), Add(f, 1)), n)
}

// findRoot returns the u from least to most at which a rising function is 0 to within its noise, or the
// nearer end, for the points that need it.
//
// Far from its root such a function is nearly linear in ln u, in u or in 1/u. So each step goes to
// the root of the a + b·u^c that has the same jet, which converges cubically. A bracket guards that.
func findRoot(k *Kernel, needed Cond, start Expr, least, most float64, f func(u Expr) (at jet, noise Expr)) Expr {
	root, lo, hi := k.Var(Clamp(start, Const(least), Const(most))), k.Var(Const(least/2)), k.Var(Const(most*2))
	turn := k.Var(Const(-patience))
	k.If(needed, func() {
		k.Repeat(Int(rootSteps), func(while func(Cond)) {
			u := root.Get()
			at, noise := f(u)
			below, above := Select(Less(at.value, 0), u, lo.Get()), Select(Less(at.value, 0), hi.Get(), u)
			rate := Div(1, Max(at.slope, 0x1p-500))
			newton, c := Neg(Mul(at.value, rate)), Mul(at.curvature, rate)
			// The step in ln u is ln(1 + c·newton)/c. Near 0 it is the series of that.
			bend, limited := Mul(c, newton), Limit(c, 1)
			isNear := Less(Abs(bend), 0.3)
			step := Select(isNear, MulAdd(Mul(newton, bend), Polynomial(bend, -1.0/2, 1.0/3, -1.0/4), newton),
				Mul(nearLog(Max(MulAdd(limited, newton, 1), 0.01)), Div(1, limited)))
			next := Clamp(Mul(u, roughExp(step)), Const(least), Const(most))
			isLast := Both(isNear, Less(Abs(step), 0x1p-18))
			inBracket := Both(Both(Less(below, next), Less(next, above)), LessEq(turn.Get(), 0))
			middle := Clamp(Sqrt(Mul(Mul(below, 0x1p300), above)), Const(least*0x1p150), Const(most*0x1p150))
			next = Select(Either(Either(isLast, inBracket), Equal(next, u)), next, Mul(middle, 0x1p-150))
			next = Select(Greater(Abs(at.value), noise), next, u)
			root.Set(next)
			lo.Set(below)
			hi.Set(above)
			turn.Set(Select(Greater(turn.Get(), 0), 0, Add(turn.Get(), 1)))
			while(Greater(Abs(Sub(next, u)), Mul(u, Select(isLast, 1, 0x1p-50))))
		})
	})
	return root.Get()
}

// split returns the parts with plus − minus = x and plus·minus = product, their sum, and the larger. Neither cancels.
func split(x, product Expr) (plus, minus, sum, larger Expr) {
	sum = Sqrt(MulAdd(x, x, MulAdd(product, 4, 0x1p-1000)))
	larger = Mul(Add(sum, Abs(x)), 0.5)
	lesser := Div(product, larger)
	return Select(Greater(x, 0), larger, lesser), Select(Greater(x, 0), lesser, larger), sum, larger
}

// splitCurvature returns the second derivative of ln plus in ln product, given the first, m = minus/sum.
func splitCurvature(m Expr) Expr { return Mul(NegMulAdd(m, m, m), NegMulAdd(m, 2, 1)) }

// triple is a point of three elements.
type triple [3]Expr

func tripleOf(x Array) triple { return triple{x.At(Int(0)), x.At(Int(1)), x.At(Int(2))} }

// zeroOrNaN returns 0, or NaN if an element is not finite.
func (p triple) zeroOrNaN() Expr { return Add(Add(Mul(p[0], 0), Mul(p[1], 0)), Add(Mul(p[2], 0), 0)) }

// exponent returns the n for which the point over 2ⁿ has a size near 1.
func (p triple) exponent() Expr {
	return Clamp(Exponent(Max(Max(Abs(p[0]), Abs(p[1])), Abs(p[2]))), Const(-1022), Const(1022))
}

func choose(c Cond, a, b triple) triple {
	return triple{Select(c, a[0], b[0]), Select(c, a[1], b[1]), Select(c, a[2], b[2])}
}

func origin() triple { return triple{Const(0), Const(0), Const(0)} }

func (p triple) store(k *Kernel, x Array, zeroOrNaN Expr) {
	for i, v := range p {
		x.Set(Int(i), Add(v, zeroOrNaN))
	}
	k.OutPoint("dst", x)
}

// exponential is the closure of s·exp(rate·r/s) ≤ e^offset·t with s > 0. If its sign is 1, (r, s, t) is
// (x₀, x₁, x₂). If it is −1 they are (x₁, x₀, −x₂), as in the polar of such a cone.
type exponential struct {
	sign, rate, offset Expr
	// rounding is the relative error of an element, and coarse 2¹⁰⁰ times the absolute. Slack is any further error in the logarithm.
	rounding, coarse, slack Expr
}

func newExponential(k *Kernel) exponential {
	return exponential{k.Scalar("sign"), k.Scalar("rate"), k.Scalar("offset"), k.Scalar("rounding"), k.Scalar("coarse"), k.Scalar("slack")}
}

// arrange turns x into (r, s, t), or back.
func (c exponential) arrange(x triple) triple {
	return choose(Less(c.sign, 0), triple{x[1], x[0], Neg(x[2])}, x)
}

// contains also returns by how much the logarithm of the left side exceeds that of the right, if s and t are positive.
func (c exponential) contains(p triple) (inside Cond, excess Expr) {
	r, s, t := p[0], p[1], p[2]
	rho := Mul(Div(r, s), c.rate)
	// This is about least/s. It matters only for a tiny s, and subnormal arithmetic is slow.
	underflow := Mul(Div(c.coarse, Min(s, Mul(c.coarse, 0x1p200))), 0.7*0x1p-100)
	rounding := Add(underflow, c.rounding)
	excess = Add(NegMulAdd(Abs(rho), rounding, rho), MulAdd(Log2Quotient(s, Max(tiniest(), t)), math.Ln2, Neg(c.offset)))
	inside = Both(Greater(s, 0), LessEq(excess, MulAdd(underflow, c.rate, MulAdd(rounding, 2, c.slack))))
	return Both(Either(inside, Both(Equal(s, 0), LessEq(r, 0))), Between(t, p.zeroOrNaN(), Largest())), excess
}

// moreau finds the parts of the point (1, y, z), with y ≤ 1, in the cone s·exp(a·r/s) ≤ e^b·t and in
// its polar. On the two boundaries they are s·(ρ/a, 1, E) and λ·(a, 1 − ρ, −1/E), for E = e^(ρ − b).
//
// The first two coordinates give s and λ for each ρ, and both are positive on one interval. A
// variable u goes through that as it rises from 0, where s is 0, and keeps the digits of both near
// the ends. The third coordinate is then an equation in u.
type moreau struct{ y, z, a, b Expr }

const leastU, mostU = 0x1p-640, 0x1p200

// rays is the two parts at one u. Their third coordinates are top and −bottom, and complement is 1 − ρ.
type rays struct{ rho, complement, s, lambda, top, bottom Expr }

// start returns the ρ at u = 0.
func (m moreau) start() Expr { return NegMulAdd(m.a, m.y, 1) }

// guess returns a u from which three steps usually do. Near the cone u is about the inverse of the
// excess over it, and near the polar about the excess over that. The constants are fitted.
func (m moreau) guess(overCone, overPolar Expr) Expr {
	up, down := Max(m.z, 0), MulAdd(Max(Neg(m.z), 0), 0.6, 1)
	u := Div(Mul(roughExp(Sub(m.b, m.start())), MulAdd(up, down, 0.4)), Mul(down, MulAdd(Max(Neg(m.y), 0), 0.5, 1)))
	overCone = Select(Greater(Min(m.y, m.z), 0), Min(Max(overCone, 0x1p-60), 0x1p60), 0x1p60)
	overPolar = Select(Less(m.z, 0), Min(Max(overPolar, 0x1p-60), 0x1p60), 0x1p60)
	return Mul(Min(u, 4), Div(Mul(Add(overCone, 1.5), overPolar), Mul(Add(overPolar, 1.3), overCone)))
}

// at returns the parts, and ln(s·E/top), which is 0 at the answer.
func (m moreau) at(u Expr) (rays, jet) {
	c := Div(1, m.a)
	cy := Mul(c, m.y)
	speed := MulAdd(m.y, m.y, Sub(1, cy))
	far, pull := MulAdd(u, Max(cy, 0), 1), Mul(u, Max(Neg(cy), 0))
	near, farRho := Div(1, far), MulAdd(u, Select(Greater(m.y, 0), 1, speed), m.start())
	rho := Mul(farRho, near)
	complement := Mul(MulAdd(u, Select(Greater(m.y, 0), Sub(cy, 1), Neg(speed)), Mul(m.a, m.y)), near)
	uc := Mul(u, c)
	unit := Div(far, MulAdd(uc, farRho, Mul(m.a, Add(far, pull)))) // either far is 1 or pull is 0
	s, lambda := Mul(u, unit), MulAdd(pull, unit, unit)
	top, bottom, sum, larger := split(m.z, Mul(s, lambda))
	// As top·bottom = s·λ, the ratio s/top is also bottom/λ.
	isUp := Greater(m.z, 0)
	log2Ratio := Log2Quotient(Select(isUp, s, larger), Select(isUp, larger, lambda))

	rho1 := Mul(Mul(Mul(u, near), speed), near)
	rho2 := Mul(rho1, MulAdd(near, 2, -1))
	// These are the derivatives of −ln unit, and of ln(1 + pull).
	unit1 := Mul(MulAdd(uc, Add(rho, rho1), Mul(m.a, pull)), unit)
	unit2 := NegMulAdd(unit1, unit1, MulAdd(Mul(uc, unit), Add(rho1, rho2), unit1))
	pull1 := Div(pull, Add(1, pull))
	share, product1 := Div(bottom, sum), Add(NegMulAdd(unit1, 2, 1), pull1)
	product2 := NegMulAdd(unit2, 2, NegMulAdd(pull1, pull1, pull1))
	return rays{rho, complement, s, lambda, top, bottom}, jet{
		value:     MulAdd(log2Ratio, math.Ln2, Sub(rho, m.b)),
		slope:     NegMulAdd(share, product1, Add(rho1, Sub(1, unit1))),
		curvature: NegMulAdd(splitCurvature(share), Mul(product1, product1), NegMulAdd(share, product2, Sub(rho2, unit2))),
	}
}

var projectExponentialCones = realKernel("ProjectExponentialCones", "projects each point onto an exponential cone, in a metric where r and t have the "+
	"weights unitR² and unitT², and s has 1. With those units taken out, the cone has the rate a and the offset b, and its polar the offset polarB. "+
	"Least is the spacing of the subnormal numbers.",
	func(k *Kernel) {
		k.InFloat64()
		x, cone := k.InPoint("x"), newExponential(k)
		unitR, unitT, a, b, polarB := k.Scalar("unitR"), k.Scalar("unitT"), k.Scalar("a"), k.Scalar("b"), k.Scalar("polarB")
		p, least := cone.arrange(tripleOf(x)), k.Scalar("least")
		shift := p.exponent()
		r, s, t := Mul(Scale(p[0], Neg(shift)), unitR), Scale(p[1], Neg(shift)), Mul(Scale(p[2], Neg(shift)), unitT)
		// The polar is such a cone with r and s exchanged. That gives r ≥ s, and the answer is then the polar part.
		// Raising a negligible r keeps the quotients in range.
		exchange := Less(r, s)
		y, z := Min(r, s), Select(exchange, Neg(t), t)
		size := Max(Max(r, s), Max(Mul(Abs(y), 0x1p-200), Mul(Abs(z), 0x1p-300)))
		m := moreau{Div(y, size), Div(z, size), a, Select(exchange, polarB, b)}

		// The point is in the polar if s'·exp(a·r'/s') ≤ e^polarB·t', for (r', s', t') = (s, r, −t).
		overPolar := Sub(MulAdd(a, Div(s, r), Mul(Log2Quotient(r, Neg(t)), math.Ln2)), polarB)
		opposite, onFace := Both(Both(Greater(r, 0), Less(t, 0)), LessEq(overPolar, 0)), LessEq(Max(r, s), 0)
		inside, overCone := cone.contains(p)
		isKnown := Select(Either(Either(inside, opposite), onFace), 1, p.zeroOrNaN())
		guess := m.guess(Select(exchange, overPolar, overCone), Select(exchange, overCone, overPolar))
		u := findRoot(k, Equal(isKnown, 0), guess, leastU, mostU, func(u Expr) (jet, Expr) {
			parts, equation := m.at(u)
			return equation, MulAdd(Abs(parts.rho), 0x1p-52, 0x1p-52)
		})

		// At an end of the range of u, the part that vanishes there is on the face s = 0.
		parts, _ := m.at(u)
		length := Select(exchange, Select(Less(u, mostU), Mul(parts.lambda, a), 0), Select(Greater(u, leastU), parts.s, 0))
		length = Mul(length, size)
		r = Scale(Div(Mul(length, Select(exchange, parts.complement, parts.rho)), Mul(a, unitR)), shift)
		s = Scale(length, shift)
		t = Select(Equal(length, 0), Max(p[2], 0), Add(Scale(Div(Mul(Select(exchange, parts.bottom, parts.top), size), unitT), shift), least))
		answer := choose(Less(s, least), triple{Min(r, 0), Const(0), t}, triple{r, s, t})
		answer = choose(onFace, triple{Min(p[0], 0), Const(0), Max(p[2], 0)}, choose(opposite, origin(), answer))
		cone.arrange(choose(inside, p, answer)).store(k, x, p.zeroOrNaN())
	})

var outsideExponentialCones = realKernel("OutsideExponentialCones", "returns how many points are outside an exponential cone.", func(k *Kernel) {
	x, cone := k.InPoint("x"), newExponential(k)
	inside, _ := cone.contains(cone.arrange(tripleOf(x)))
	countOutside(k, inside)
})

// powerCone is |x₂| ≤ e^offset·(sign·x₀)^alpha·(sign·x₁)^(1 − alpha), where slack allows for rounding in the logarithm.
type powerCone struct{ sign, alpha, offset, slack Expr }

func newPowerCone(k *Kernel) powerCone {
	return powerCone{k.Scalar("sign"), k.Scalar("alpha"), k.Scalar("offset"), k.Scalar("slack")}
}

// holds returns a test of whether ±p, with the sign of the cone taken out, is in it at some offset.
func (c powerCone) holds(p triple) func(sign, offset Expr) Cond {
	logZ := log2(Abs(p[2]))
	first, second := Mul(c.alpha, log2(Abs(p[0])).minus(logZ).natural()), Mul(Sub(1, c.alpha), log2(Abs(p[1])).minus(logZ).natural())
	margin := Add(Add(first, second), MulAdd(Add(Abs(first), Abs(second)), 0x1p-50, c.slack))
	return func(sign, offset Expr) Cond {
		lesser := Add(Min(Mul(p[0], sign), Mul(p[1], sign)), p.zeroOrNaN())
		return Either(Both(GreaterEq(lesser, 0), Equal(p[2], 0)), Both(Greater(lesser, 0), GreaterEq(Add(margin, offset), 0)))
	}
}

// A power cone's projection keeps the part r = |z|·u/(1 + u) of |z|. The others are then the
// positive roots of X·(X − x) = α·r·(|z| − r) and of its like for y, and must be on the boundary.
var projectPowerCones = realKernel("ProjectPowerCones", "projects each point onto a power cone, in a metric with the weights unitX², unitY² and 1. "+
	"With those units taken out the cone has the offset b. Its polar has the offset polarOffset. Least is the spacing of the subnormal numbers.",
	func(k *Kernel) {
		k.InFloat64()
		x, cone := k.InPoint("x"), newPowerCone(k)
		units, b, polarOffset, least := [2]Expr{k.Scalar("unitX"), k.Scalar("unitY")}, k.Scalar("b"), k.Scalar("polarOffset"), k.Scalar("least")
		p, shares := tripleOf(x), [2]Expr{cone.alpha, Sub(1, cone.alpha)}
		holds, shift := cone.holds(p), p.exponent()
		z := Abs(Scale(p[2], Neg(shift)))
		at := func(u Expr) (answer triple, equation jet, noise Expr) {
			rest := damping(u)
			kept := Mul(u, rest)
			r := Mul(z, kept)
			value, first, second, noise := b, Const(0), Const(0), Const(1)
			for i, share := range shares {
				plus, minus, sum, _ := split(Mul(Scale(p[i], Neg(shift)), Mul(units[i], cone.sign)), Mul(Mul(r, Mul(z, rest)), share))
				term, m := Mul(Mul(share, math.Ln2), Add(Log2Parts(Max(Div(plus, r), 0x1p-1000)))), Div(minus, sum)
				value, noise = Add(value, term), Add(noise, Abs(term))
				answer[i], first, second = plus, MulAdd(share, m, first), MulAdd(share, splitCurvature(m), second)
			}
			answer[2] = r
			tilt := Sub(rest, kept) // the derivative of ln(r·(|z| − r))
			return answer, jet{Neg(value), NegMulAdd(first, tilt, rest), NegMulAdd(second, Mul(tilt, tilt), Mul(MulAdd(first, 2, -1), Mul(kept, rest)))}, Mul(noise, 0x1p-52)
		}
		const reach = 0x1p200
		inside, opposite, isFlat := holds(cone.sign, cone.offset), holds(Neg(cone.sign), polarOffset), Less(z, 0x1p-300)
		isKnown := Select(Either(Either(inside, opposite), isFlat), 1, p.zeroOrNaN())
		u := findRoot(k, Equal(isKnown, 0), Const(1), 1/reach, reach, func(u Expr) (jet, Expr) {
			_, equation, noise := at(u)
			return equation, noise
		})
		answer, _, _ := at(u)
		for i, unit := range units { // which are rounded into the cone where they are subnormal
			answer[i] = Mul(cone.sign, Select(isFlat, Max(Mul(p[i], cone.sign), 0), Add(Scale(Div(answer[i], unit), shift), least)))
		}
		answer[2] = CopySign(Select(Either(isFlat, LessEq(u, 1/reach)), 0, Max(Sub(Scale(answer[2], shift), least), 0)), p[2])
		choose(inside, p, choose(opposite, origin(), answer)).store(k, x, p.zeroOrNaN())
	})

var outsidePowerCones = realKernel("OutsidePowerCones", "returns how many points are outside a power cone.", func(k *Kernel) {
	x, cone := k.InPoint("x"), newPowerCone(k)
	countOutside(k, cone.holds(tripleOf(x))(cone.sign, cone.offset))
})

// The formulas are those of set.RotatedCone.
var projectRotatedCones = realKernel("ProjectRotatedCones", "projects each point onto sign times the cone x₂² + x₃² + … ≤ 2x₀x₁. "+
	"It gives up where x₀ or x₁ of a result on the boundary is outside lo to hi.",
	func(k *Kernel) {
		k.InFloat64()
		x, sign, lo, hi := k.InPoint("x"), k.Scalar("sign"), k.Scalar("lo"), k.Scalar("hi")
		a, b := Mul(sign, x.At(Int(0))), Mul(sign, x.At(Int(1)))
		square, zero := squareAndZero(k, x, Int(2))
		sum, gap, excess := Add(a, b), Abs(Sub(a, b)), NegMulAdd(Add(a, a), b, square)
		radius := Sqrt(MulAdd(gap, gap, Add(square, square)))
		inside := Both(LessEq(excess, 0), GreaterEq(Min(a, b), 0))
		gain := Max(Div(Select(Less(sum, 0), Div(excess, Sub(radius, sum)), Mul(Add(sum, radius), 0.5)), radius), 0)
		larger, lesser := Mul(gain, Mul(Add(radius, gap), 0.5)), Mul(gain, Max(Div(square, Add(radius, gap)), 0))
		x.Set(Int(0), MulAdd(sign, Select(inside, a, Select(Less(a, b), lesser, larger)), 0))
		x.Set(Int(1), MulAdd(sign, Select(inside, b, Select(Less(a, b), larger, lesser)), 0))
		factor := Select(inside, 1, gain)
		k.For(Int(2), k.Len(), func(i Index) { x.Set(i, Times(x.At(i), factor)) })
		k.OutPoint("dst", x)
		k.GiveUpUnless(Both(Either(zero, GreaterEq(square, tinySquare())), Between(Add(radius, Abs(sum)), Const(0x1p-400), Const(0x1p400))))
		k.GiveUpUnless(Either(Either(inside, Equal(gain, 0)), Both(GreaterEq(lesser, lo), LessEq(larger, hi))))
	})

var checkRotatedCones = realKernel("CheckRotatedCones", "gives up on each point unless x₂² + x₃² + … ≤ factor·x₀·x₁, where x₀ and x₁ "+
	"have the sign. It returns how many are left.",
	func(k *Kernel) {
		x, sign := k.InPoint("x"), k.Scalar("sign")
		a, b := Mul(sign, x.At(Int(0))), Mul(sign, x.At(Int(1)))
		square, zero := squareAndZero(k, x, Int(2))
		holds := Between(Mul(Mul(a, b), k.Scalar("factor")), square, Largest())
		acceptIf(k, Both(Both(holds, GreaterEq(Min(a, b), 0)), Either(zero, GreaterEq(square, tinySquare()))))
	})

var checkLengths = Template{Name: "CheckLengths", Doc: "gives up on each point unless its length is from lo to hi. It returns how many are left.",
	Body: func(k *Kernel) {
		x := k.InPoint("x")
		square := k.Reduce(Const(0), func(sum Expr, i Index) Expr { return MulAdd(x.At(i), x.At(i), sum) })
		acceptIf(k, Both(Between(square, tinySquare(), Largest()), Between(Sqrt(square), k.Scalar("lo"), k.Scalar("hi"))))
	}}

var normalize = Template{Name: "Normalize", Doc: "scales each point to the length radius.", Body: func(k *Kernel) {
	k.InFloat64()
	x := k.InPoint("x")
	square := k.Reduce(Const(0), func(sum Expr, i Index) Expr { return MulAdd(x.At(i), x.At(i), sum) })
	gain := Div(k.Scalar("radius"), Sqrt(square))
	k.Each(func(i Index) { x.Set(i, Times(x.At(i), gain)) })
	k.OutPoint("dst", x)
	k.GiveUpUnless(Both(GreaterEq(square, tinySquare()), Between(gain, smallestNormal(), Largest())))
}}
