package formulas

import (
	"math"
	"slices"
	"strconv"

	. "github.com/proxkernel/prox/templates"
)

var dilate = Template{
	Name: "Dilate",
	Doc:  "sets dst[i] to gain·x[i], with +0 for −0.",
	Body: func(k *Kernel) { k.OutReals("dst", Times(k.InReals("x"), k.Scalar("gain"))) },
}

// A square below tinySquare may have lost digits. Its root is then surely less
// than half of tinyLength.
func tinySquare() Expr { return ByWidth(0x1p-960, 0x1p-100) }
func tinyLength() Expr { return ByWidth(0x1p-478, 0x1p-48) }

// normGain returns the new length of a group, share·norm + factor·radius, and the gain that gives it
// that length, within 0 to 1. A group that is at most slack times as long stays as it is. Shrinking
// has a share of 1 and a factor of −1, a ball 0 and 1, and a cone, whose radius is its height, ½ and ½.
// The gain is sure unless an overflow, an underflow or a NaN may have spoilt it.
func normGain(k *Kernel, norm, radius Expr) (length, gain Expr, sure Cond) {
	kept, offset := Mul(k.Scalar("share"), norm), Mul(k.Scalar("factor"), radius)
	length = Add(kept, offset)
	gain = Select(LessEq(norm, Mul(length, k.Scalar("slack"))), 1, Max(Div(length, norm), 0))
	return length, gain, Both(GreaterEq(Add(kept, Abs(offset)), tinyLength()), LessEq(norm, Largest()))
}

// markedGain is normGain with a length of NaN and a gain of 1 where it is not sure.
func markedGain(k *Kernel, norm Expr) (length, gain Expr) {
	length, gain, sure := normGain(k, norm, k.InReals("radii"))
	return Select(sure, length, math.NaN()), Select(sure, gain, 1)
}

// GainsOf is NormGains from the norm on. The routines of package tile have it inline.
func GainsOf(k *Kernel, norm Expr) (length Expr) {
	length, gain := markedGain(k, norm)
	k.OutReals("gains", gain)
	k.OutReals("lengths", length)
	return length
}

var normGains = Template{
	Name: "NormGains",
	Doc: "sets lengths[i] to share·√squares[i] + factor·radii[i], and gains[i] to that over the root, or to 0 if it is negative, or to 1 if " +
		"slack times it reaches the root. Where a square may be out of range they are NaN and 1. It returns the sum of the lengths.",
	Body: func(k *Kernel) { k.Sum("sum", GainsOf(k, Sqrt(k.InReals("squares")))) },
}

// scalePlanes returns the template of groups that have an element in each of so many slices.
// It adds the squares in the order of tile.Squares.
func scalePlanes(name string, planes int, types Types) Template {
	doc := "multiplies element i of each input by the gain of their joint norm. The rest is as for NormGains."
	return Template{Name: name, Doc: doc, Types: types, Body: func(k *Kernel) {
		var x []Element
		var parts []Expr
		for i := range planes {
			x = append(x, k.In("x"+strconv.Itoa(i)))
			if parts = append(parts, x[i].Re); x[i].IsComplex() {
				parts = append(parts, x[i].Im)
			}
		}
		square := Mul(parts[0], parts[0])
		for _, part := range slices.Backward(parts[1:]) {
			square = Add(square, Mul(part, part))
		}
		length, gain := markedGain(k, Sqrt(square))
		for i := range x {
			k.Out("dst"+strconv.Itoa(i), Map(x[i], func(part Expr) Expr { return Add(Mul(part, gain), 0) }))
		}
		k.OutReals("lengths", length)
		k.Sum("sum", length)
	}}
}

var sumRoots = Template{
	Name: "SumRoots",
	Doc:  "returns Σ w[i]·√squares[i].",
	Body: func(k *Kernel) { k.Sum("sum", Mul(Sqrt(k.InReals("squares")), k.InReals("w"))) },
}

var scaleNorms = Template{
	Name:  "ScaleNorms",
	Doc:   "multiplies each point by its gain, as NormGains finds it, from a compensated sum of squares.",
	Types: Float32 | Complex64,
	Body: func(k *Kernel) {
		x, radius := k.InPoint("x"), k.InEach("radii")
		lost := k.Var(Const(0)) // what each addition rounds away
		square := k.Reduce(Const(0), func(sum Expr, i Index) Expr {
			term := Mul(x.At(i), x.At(i))
			next := Add(sum, term)
			lost.Set(Add(lost.Get(), Sub(term, Sub(next, sum))))
			return next
		})
		_, gain, sure := normGain(k, Sqrt(Add(square, lost.Get())), radius)
		k.OutScaled("dst", gain)
		k.GiveUpUnless(sure)
	},
}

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

var groupFamily = Family("group", dilate, normGains, sumRoots,
	scalePlanes("ScalePairs", 1, Complex), scalePlanes("ScaleTwoPlanes", 2, Real), scalePlanes("ScaleThreePlanes", 3, Real),
	scaleNorms, splitEllipsoids, sumNorms, outsideBalls)
