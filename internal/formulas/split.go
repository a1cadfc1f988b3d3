package formulas

import . "github.com/proxkernel/prox/templates"

// extrapolation writes the new point z, and its extrapolation from the old one.
func extrapolation(k *Kernel, z Expr) {
	x, theta := k.InReals("x"), k.Scalar("theta")
	k.OutReals("next", z)
	k.OutReals("ahead", Add(z, Mul(theta, Sub(z, x))))
}

var extrapolate = realKernel("Extrapolate", "sets next[i] to z[i], and ahead[i] to z[i] + theta·(z[i] − x[i]).", func(k *Kernel) {
	extrapolation(k, k.InReals("z"))
})

var dampAndExtrapolate = realKernel("DampAndExtrapolate", "is Extrapolate for z[i] = v[i] + pull·(centre[i] − v[i]).", func(k *Kernel) {
	v := k.InReals("v")
	extrapolation(k, Add(v, Mul(k.Scalar("pull"), Sub(k.InReals("centre"), v))))
})

// halpern adds up differences, so that a fixed point stays put whatever its offset.
var halpern = realKernel("Halpern", "sets dst[i] to z[i] + reach·(z[i] − x[i]) + pull·(anchor[i] − z[i]).", func(k *Kernel) {
	z, x, anchor := k.InReals("z"), k.InReals("x"), k.InReals("anchor")
	k.OutReals("dst", Add(z, Add(Mul(k.Scalar("reach"), Sub(z, x)), Mul(k.Scalar("pull"), Sub(anchor, z)))))
})

// clipTwoPlanes is the dual prox of isotropic total variation in an image. As a complex clip it
// needs neither a root nor a quotient.
var clipTwoPlanes = realKernel("ClipTwoPlanes", "shortens each pair (x0[i], x1[i]) to a length of at most radius.", func(k *Kernel) {
	x, radius := Element{Re: k.InReals("x0"), Im: k.InReals("x1")}, k.NonNegative("radius")
	z := Radial(x, func(length Expr) Expr { return Limit(length, radius) })
	k.OutReals("dst0", z.Re)
	k.OutReals("dst1", z.Im)
})

var splitFamily = Family("split", extrapolate, dampAndExtrapolate, halpern, clipTwoPlanes)
