package formulas

import (
	"slices"
	"strconv"

	. "github.com/proxkernel/prox/templates"
)

// linearFamilies are the loops of the structured linear maps.
var linearFamilies = slices.Concat(
	Family("stencil", addDifference, addMaskedDifference, addGradient, addDivergence, addDiagonal),
	Family("wavelet", addFilters, deinterleave, interleave),
)

var addDifference = Template{
	Name: "AddDifference",
	Doc:  "sets dst[i] to y[i] + a·(u[i] − v[i]), with the product rounded.",
	Body: func(k *Kernel) {
		y, u, v := k.InReals("y"), k.InReals("u"), k.InReals("v")
		k.OutReals("dst", Add(y, Mul(k.Scalar("a"), Sub(u, v))))
	},
}

var addMaskedDifference = Template{
	Name: "AddMaskedDifference",
	Doc:  "is AddDifference, with 0 for each u[i] or v[i] whose mask is not positive.",
	Body: func(k *Kernel) {
		y, u, v := k.InReals("y"), masked(k, "u"), masked(k, "v")
		k.OutReals("dst", Add(y, Mul(k.Scalar("a"), Sub(u, v))))
	},
}

var addGradient = realKernel("AddGradient", "sets dst0[i] to y0[i] + a·(below[i] − x[i]), and dst1[i] to y1[i] + a·(right[i] − x[i]) "+
	"where the mask is positive and to y1[i] elsewhere.", func(k *Kernel) {
	y0, y1, x, below, right, a := k.InReals("y0"), k.InReals("y1"), k.InReals("x"), k.InReals("below"), k.InReals("right"), k.Scalar("a")
	k.OutReals("dst0", Add(y0, Mul(a, Sub(below, x))))
	k.OutReals("dst1", Select(Greater(k.InReals("mask"), 0), Add(y1, Mul(a, Sub(right, x))), y1))
})

var addDivergence = realKernel("AddDivergence", "is AddDifference of above and y0, and then AddMaskedDifference of left and y1.", func(k *Kernel) {
	base, above, y0, left, y1, a := k.InReals("base"), k.InReals("above"), k.InReals("y0"), masked(k, "left"), masked(k, "y1"), k.Scalar("a")
	k.OutReals("dst", Add(Add(base, Mul(a, Sub(above, y0))), Mul(a, Sub(left, y1))))
})

// masked declares an input and its mask, and returns the input where that is positive and 0 elsewhere.
func masked(k *Kernel, name string) Expr {
	x := k.InReals(name)
	return Select(Greater(k.InReals(name+"Mask"), 0), x, 0)
}

var addDiagonal = Template{
	Name: "AddDiagonal",
	Doc:  "sets dst[i] to y[i] + a·(d[i]·x[i]).",
	Body: func(k *Kernel) {
		y, d, x, a := k.In("y"), k.In("d"), k.In("x"), k.Scalar("a")
		product := Element{Re: Mul(d.Re, x.Re)}
		if x.IsComplex() {
			product = Element{Re: Sub(product.Re, Mul(d.Im, x.Im)), Im: Add(Mul(d.Re, x.Im), Mul(d.Im, x.Re))}
		}
		k.Out("dst", Map2(y, product, func(y, p Expr) Expr { return Add(y, Mul(a, p)) }))
	},
}

var addFilters = Template{
	Name: "AddFilters",
	Doc:  "sets u to uBase + p0·x0 + … + p3·x3, and v to vBase + q0·x0 + … + q3·x3.",
	Body: func(k *Kernel) {
		u, v := k.InReals("uBase"), k.InReals("vBase")
		for i := range 4 {
			suffix := strconv.Itoa(i)
			x := k.InReals("x" + suffix)
			u, v = MulAdd(k.Scalar("p"+suffix), x, u), MulAdd(k.Scalar("q"+suffix), x, v)
		}
		k.OutReals("u", u)
		k.OutReals("v", v)
	},
}

var deinterleave = Template{
	Name:  "Deinterleave",
	Doc:   "copies the real parts of x to even, and the imaginary parts to odd.",
	Types: Complex64 | Complex128,
	Body: func(k *Kernel) {
		x := k.In("x")
		k.OutReals("even", x.Re)
		k.OutReals("odd", x.Im)
	},
}

var interleave = Template{
	Name:  "Interleave",
	Doc:   "is the inverse of Deinterleave.",
	Types: Complex64 | Complex128,
	Body:  func(k *Kernel) { k.Out("dst", Element{Re: k.InReals("even"), Im: k.InReals("odd")}) },
}
