package formulas

import . "github.com/proxkernel/prox/templates"

// squareModulus fuses nothing, so a pair of numbers has the same bits as one complex
// element and as two real ones.
var squareModulus = Template{
	Name: "SquareModulus",
	Doc:  "sets dst[i] to |x[i]|².",
	Body: func(k *Kernel) {
		x := k.In("x")
		square := Mul(x.Re, x.Re)
		if x.IsComplex() {
			square = Add(square, Mul(x.Im, x.Im))
		}
		k.OutReals("dst", square)
	},
}

var addSquareModulus = Template{
	Name: "AddSquareModulus",
	Doc:  "sets dst[i] to y[i] + |x[i]|².",
	Body: func(k *Kernel) {
		y, x := k.InReals("y"), k.In("x")
		k.OutReals("dst", Add(y, Dot(x, x)))
	},
}

var sumParts = Template{
	Name:  "SumParts",
	Doc:   "sets dst[i] to the sum of the real and imaginary parts of x[i].",
	Types: Complex,
	Body: func(k *Kernel) {
		x := k.In("x")
		k.OutReals("dst", Add(x.Re, x.Im))
	},
}

var amplify = Template{
	Name: "Amplify",
	Doc:  "sets dst[i] to gains[i]·x[i], with +0 for −0.",
	Body: func(k *Kernel) {
		x, gain := k.In("x"), k.InReals("gains")
		k.Out("dst", Map(x, func(part Expr) Expr { return Times(part, gain) }))
	},
}

var dilate = Template{
	Name: "Dilate",
	Doc:  "sets dst[i] to gain·x[i], with +0 for −0.",
	Body: func(k *Kernel) { k.OutReals("dst", Times(k.InReals("x"), k.Scalar("gain"))) },
}

// A square below tinySquare may have lost digits. Its root is then surely less
// than any radius from tinyRadius up.
func tinySquare() Expr { return ByWidth(0x1p-960, 0x1p-100) }
func tinyRadius() Expr { return ByWidth(0x1p-479, 0x1p-49) }

// gainRule returns the factor by which a group is scaled, and whether an underflow leaves it right.
type gainRule func(k *Kernel, square, radius Expr) (gain Expr, sure Cond)

func shrinkGain(_ *Kernel, square, radius Expr) (Expr, Cond) {
	norm := Sqrt(square)
	return Max(Div(Sub(norm, radius), norm), 0), Either(GreaterEq(square, tinySquare()), GreaterEq(radius, tinyRadius()))
}

func clipGain(k *Kernel, square, radius Expr) (Expr, Cond) {
	norm := Sqrt(square)
	return Select(LessEq(norm, Mul(radius, k.NonNegative("slack"))), 1, Div(radius, norm)), GreaterEq(radius, tinyRadius())
}

// groupGains returns the template of the factors by which groups are scaled.
func groupGains(name, doc string, gain gainRule) Template {
	doc += " Where an overflow, an underflow or a NaN may have spoilt that, it writes −1, and it returns how often."
	return Template{Name: name, Doc: doc, Body: func(k *Kernel) {
		square := k.InReals("squares")
		value, sure := gain(k, square, k.InReals("radii"))
		sure = Both(sure, LessEq(square, Largest()))
		k.OutReals("dst", Select(sure, value, -1))
		k.Sum("unsure", Select(sure, 0, 1))
	}}
}

var shrinkGains = groupGains("ShrinkGains", "sets dst[i] to max(1 − radii[i]/√squares[i], 0).", shrinkGain)

var clipGains = groupGains("ClipGains", "sets dst[i] to radii[i]/√squares[i], or to 1 if that root is at most slack·radii[i].", clipGain)

var sumRoots = Template{
	Name: "SumRoots",
	Doc:  "returns Σ w[i]·√squares[i].",
	Body: func(k *Kernel) { k.Sum("sum", Mul(Sqrt(k.InReals("squares")), k.InReals("w"))) },
}

// scaleNorms returns the template that scales each point by its gain.
func scaleNorms(name, doc string, gain gainRule) Template {
	return Template{Name: name, Doc: doc, Body: func(k *Kernel) {
		x, weight, scale := k.InPoint("x"), k.InEach("weights"), k.Scalar("scale")
		// In float32, lost keeps what each addition rounds away.
		lost := k.Var(Const(0))
		square := k.Reduce(Const(0), func(sum Expr, i Index) Expr {
			term := Mul(x.At(i), x.At(i))
			next := Add(sum, term)
			lost.Set(ByWidth(lost.Get(), Add(lost.Get(), Sub(term, Sub(next, sum)))))
			return next
		})
		square = ByWidth(square, Add(square, lost.Get()))
		radius := Mul(weight, scale)
		factor, sure := gain(k, square, radius)
		k.OutScaled("dst", factor)
		k.GiveUpUnless(Both(sure, LessEq(square, Largest())))
		k.GiveUp(NotEqual(radius, radius))
	}}
}

var (
	shrinkNorms = scaleNorms("ShrinkNorms", "shortens each point by scale times its weight.", shrinkGain)
	clipNorms   = scaleNorms("ClipNorms", "shortens each point to scale times its weight, unless it is at most slack times that.", clipGain)
)

// squareAndZero returns the sum of the squares of x from an index on, and whether they are all 0.
func squareAndZero(k *Kernel, x Array, from Index) (square Expr, zero Cond) {
	sum, size := k.Var(Const(0)), k.Var(Const(0))
	k.For(from, k.Len(), func(i Index) {
		sum.Set(Add(sum.Get(), Mul(x.At(i), x.At(i))))
		size.Set(Add(size.Get(), Abs(x.At(i))))
	})
	return sum.Get(), Equal(size.Get(), 0)
}

// normAndRadius returns the norm of a point and scale times its weight, and gives up where
// the norm may be inaccurate.
func normAndRadius(k *Kernel) (norm, radius Expr) {
	square, zero := squareAndZero(k, k.InPoint("x"), Int(0))
	k.GiveUpUnless(Either(zero, Between(square, tinySquare(), Largest())))
	return Sqrt(square), Mul(k.InEach("weights"), k.Scalar("scale"))
}

var sumNorms = Template{Name: "SumNorms", Doc: "returns the sum of the norms of the points, each times scale and its weight.", Body: func(k *Kernel) {
	k.Sum("sum", Mul(normAndRadius(k)))
}}

var outsideBalls = Template{
	Name: "OutsideBalls",
	Doc:  "returns how many points have a norm of more than slack·scale times their weight.",
	Body: func(k *Kernel) {
		norm, radius := normAndRadius(k)
		countOutside(k, LessEq(norm, Mul(radius, k.Scalar("slack"))))
		k.GiveUp(NotEqual(radius, radius))
	},
}

var groupFamily = Family("group", squareModulus, addSquareModulus, sumParts, amplify, dilate,
	shrinkGains, clipGains, sumRoots, shrinkNorms, clipNorms, sumNorms, outsideBalls)
