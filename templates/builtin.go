// Package templates is the expression language that kernels are written in, and
// holds the templates of package kernels.
//
// A [Template] says what happens to one element. Package gen turns it into a
// function on slices for each element type and target: it adds the loops, tails,
// alignment and dispatch. [Operator] makes the
// templates of a new prox from its formula.
package templates

import "slices"

// Builtin lists the templates of package kernels.
var Builtin = slices.Concat(
	thresholdFamily,
	clipFamily,
	lpFamily,
	vectorFamily,
	reductionFamily,
	lpResidualFamily,
)
