// Package formulas holds every private template. The generator turns them into
// package loops.
package formulas

import (
	"slices"

	. "github.com/proxkernel/prox/templates"
)

// All lists the templates.
var All = slices.Concat(
	convexFamily,
	nonconvexFamily,
	barrierFamily,
	piecewiseFamily,
	implicitFamily,
	conicFamily,
	cappedFamily,
	setsFamily,
	groupFamily,
	cutFamily,
	planeFamily,
	scanFamilies,
	segmentFamily,
	rankFamily,
	regressFamilies,
	splitFamily,
	countFamily,
	jacobiFamily,
	linearFamilies,
)

// realKernel returns a template for float32 and float64.
func realKernel(name, doc string, body func(k *Kernel)) Template {
	return Template{Name: name, Doc: doc, Types: Real, Body: body}
}

// float64Kernel returns a template for float64 alone.
func float64Kernel(name, doc string, body func(k *Kernel)) Template {
	return Template{Name: name, Doc: doc, Types: Float64, Body: body}
}
