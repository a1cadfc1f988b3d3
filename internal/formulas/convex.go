package formulas

import (
	"math"
	"slices"

	. "github.com/proxkernel/prox/templates"
)

// withWeighted returns each template and its weighted variant.
func withWeighted(plain ...Template) (both []Template) {
	for _, t := range plain {
		both = append(both, t, Weighted(t))
	}
	return both
}

// radialProx returns the template of an odd rule with a strength t and the named
// parameters, none of them negative.
func radialProx(name, doc string, rule func(x, t Expr, p []Expr) Expr, parameters ...string) Template {
	return Template{Name: name, Doc: doc, Body: func(k *Kernel) {
		x, t, p := k.In("x"), k.Strength("t"), nonNegatives(k, parameters)
		k.Out("dst", Radial(x, func(x Expr) Expr { return rule(x, t, p) }))
	}}
}

// radialSum returns the template of a sum over the moduli r. Doubling both r and
// the first parameter must multiply a term by growth, which lets a modulus that
// overflows be halved.
func radialSum(name, doc string, growth int, term func(r Expr, p []Expr) Expr, parameters ...string) Template {
	return Template{Name: name, Doc: doc, Body: func(k *Kernel) {
		x, p := k.In("x"), nonNegatives(k, parameters)
		r := Modulus(x)
		if !x.IsComplex() {
			k.Sum("sum", term(r, p))
			return
		}
		fits := Less(r, math.Inf(1))
		r = Usually(fits, r, Modulus(Map(x, func(part Expr) Expr { return Mul(part, 0.5) })))
		p[0] = Usually(fits, p[0], Mul(p[0], 0.5))
		value := term(r, p)
		k.Sum("sum", Usually(fits, value, Mul(value, growth)))
	}}
}

func nonNegatives(k *Kernel, names []string) (p []Expr) {
	for _, name := range names {
		p = append(p, k.NonNegative(name))
	}
	return p
}

// product returns a·b for a, b ≥ 0, where 0·Inf is 0.
func product(a, b Expr) Expr { return Max(Mul(a, b), 0) }

func soft(x, t Expr) Expr { return Sub(x, Limit(x, t)) }

// damping returns 1/(1 + a), which is the same for all elements if a is.
func damping(a Expr) Expr { return Div(1, Add(1, a)) }

func smallestNormal() Expr { return ByWidth(0x1p-1022, 0x1p-126) }

var elasticNet = radialProx("ElasticNet", "sets dst[i] to the soft threshold of x[i] at t·l1, over 1 + t·l2.",
	func(x, t Expr, p []Expr) Expr { return Mul(soft(x, product(t, p[0])), damping(product(t, p[1]))) }, "l1", "l2")

var sumElasticNet = radialSum("SumElasticNet", "returns Σ l1·|x[i]| + l2·|x[i]|²/2.", 4,
	func(r Expr, p []Expr) Expr { return Mul(r, Add(p[0], product(p[1], Mul(r, 0.5)))) }, "l1", "l2")

var huber = radialProx("Huber", "sets dst[i] to x[i]/(1 + t) where that is within delta of 0, and elsewhere to the soft threshold at t·delta.",
	func(x, t Expr, p []Expr) Expr {
		move := product(t, p[0])
		return Select(LessEq(Abs(x), Add(p[0], move)), Mul(x, damping(t)), soft(x, move))
	}, "delta")

var sumHuber = radialSum("SumHuber", "returns the sum of r²/2 for r = |x[i]| ≤ delta, and of delta·(r − delta/2) for larger r.", 4,
	func(r Expr, p []Expr) Expr {
		inner := Min(p[0], r)
		return Mul(inner, Sub(r, Mul(inner, 0.5)))
	}, "delta")

var hinge = Template{
	Name:     "Hinge",
	Doc:      "sets dst[i] to max(min(x[i] + t, 1), x[i]).",
	RealOnly: true,
	Body: func(k *Kernel) {
		x, t := k.In("x").Re, k.Strength("t")
		k.Out("dst", Element{Re: Max(Min(1, Add(x, t)), x)})
	},
}

var sumHinge = Template{
	Name: "SumHinge",
	Doc:  "returns Σ max(1 − x[i], 0).",
	Body: func(k *Kernel) { k.Sum("sum", Max(0, Sub(1, k.InReals("x")))) },
}

// repulsion returns the h ≥ 0 with h·(h + |a − b|) = root², which is how far a
// logarithmic barrier at b pushes the prox of a beyond the projection. This form
// neither cancels nor overflows.
func repulsion(a, b, root Expr) Expr {
	gap, half := Abs(Sub(Mul(a, 0.25), Mul(b, 0.25))), Mul(root, 0.5)
	sum := Add(gap, Modulus(Element{Re: gap, Im: half}))
	return Mul(root, Div(half, Max(ByWidth(math.SmallestNonzeroFloat64, math.SmallestNonzeroFloat32), sum)))
}

// finiteStep declares the step t, and cuts a product with a weight that overflows.
func finiteStep(k *Kernel) Expr { return Min(Largest(), k.Radius("t")) }

var logBarrier = Template{
	Name:     "LogBarrier",
	Doc:      "sets dst[i] to (x[i] + √(x[i]² + 4t))/2, or to least if that is more.",
	RealOnly: true,
	Body: func(k *Kernel) {
		x, t, least := k.In("x").Re, finiteStep(k), k.NonNegative("least")
		k.Out("dst", Element{Re: Max(least, Add(Max(0, x), repulsion(x, Const(0), Sqrt(t))))})
	},
}

var sumLogBarrier = Template{
	Name: "SumLogBarrier",
	Doc:  "returns −Σ ln x[i], where a term is +Inf if x[i] ≤ 0.",
	Body: func(k *Kernel) {
		x := k.InReals("x")
		k.Sum("sum", Select(LessEq(x, 0), math.Inf(1), Neg(Log(x))))
	},
}

var poisson = Template{
	Name: "Poisson",
	Doc: "sets dst[i] to (y + √(y² + 4t·roots[i]²))/2 for y = x[i] − t. " +
		"Where roots[i] is positive the result is no less than least.",
	RealOnly: true,
	Body: func(k *Kernel) {
		x, root := k.In("x").Re, k.InReals("roots")
		t, least := finiteStep(k), k.NonNegative("least")
		z := Add(Max(0, Sub(x, t)), repulsion(x, t, Mul(Sqrt(t), root)))
		k.Out("dst", Element{Re: Max(Select(Greater(root, 0), least, 0), z)})
	},
}

var sumPoisson = Template{
	Name: "SumPoisson",
	Doc:  "returns Σ x[i] − counts[i]·ln x[i], where 0·ln 0 is 0 and a term is +Inf if x[i] < 0.",
	Body: func(k *Kernel) {
		x, count := k.InReals("x"), k.InReals("counts")
		term := Select(Equal(count, 0), x, Sub(x, Mul(count, Log(x))))
		k.Sum("sum", Select(Either(Less(x, 0), IsInf(x)), math.Inf(1), term))
	},
}

var descend = Template{
	Name:     "Descend",
	Doc:      "sets dst[i] to x[i] − t·slopes[i].",
	RealOnly: true,
	Body: func(k *Kernel) {
		x, slope := k.In("x").Re, k.InReals("slopes")
		k.Out("dst", Element{Re: Sub(x, Mul(finiteStep(k), slope))})
	},
}

var convexFamily = Family("convex", slices.Concat(
	withWeighted(elasticNet, huber, hinge, logBarrier, poisson),
	[]Template{sumElasticNet, sumHuber, sumHinge, sumLogBarrier, sumPoisson, onlyWeighted(descend)})...)
