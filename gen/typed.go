package gen

import (
	"cmp"
	"fmt"

	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

// typedName returns the name of an element type's package. The type's own name
// would hide the type.
func typedName(e dag.Element) string {
	return fmt.Sprint(e.String()[:1], e.Parts()*int(e.Format))
}

func (o *output) typedPath(e dag.Element) string { return o.Path + "/" + e.String() }

// typed writes the package of one element type.
func (o *output) typed(element dag.Element, families []*family) {
	dir := element.String() + "/"
	newFile := func(kernels []*dag.Kernel) *jen.File {
		return o.newFile(o.typedPath(element), typedName(element), kernels)
	}
	var all []*dag.Kernel
	for _, family := range families {
		kernels := family.of(element)
		if kernels == nil {
			continue
		}
		all = append(all, kernels...)
		f := newFile(kernels)
		for _, k := range kernels {
			wrapper{k}.write(f)
		}
		o.save(dir+family.name+".go", f)
		for _, arch := range architectures {
			o.assembly(dir+family.name+"_"+arch.name+".s", arch, kernels)
		}
	}
	if all == nil {
		return
	}

	doc := newFile(nil)
	doc.PackageComment(fmt.Sprintf("// Package %s has the kernels of package %s for %v.", typedName(element), o.Name, element))
	o.save(dir+"doc.go", doc)
	o.declare(dir, func() *jen.File { return newFile(nil) }, all)
}

// declare writes the Go declarations of the assembly functions, and stubs for other builds.
func (o *output) declare(dir string, newFile func() *jen.File, all []*dag.Kernel) {
	for _, arch := range architectures {
		declarations, stubs := newFile(), newFile()
		declarations.HeaderComment("//go:build !purego")
		stubs.HeaderComment("//go:build purego || !" + arch.name)
		for _, k := range all {
			for _, target := range arch.targets {
				header := jen.Func().Id(vector.Symbol(k, target.Name) + vector.Signature(k))
				declarations.Comment("//go:noescape").Line().Add(header).Line()
				stubs.Add(header).Block(jen.Panic(jen.Lit("unreachable"))).Line()
			}
		}
		o.save(dir+"asm_"+arch.name+".go", declarations)
		o.save(dir+"no"+arch.name+".go", stubs)
	}
}

func (o *output) assembly(name string, arch architecture, kernels []*dag.Kernel) {
	var functions []*vector.Function
	for _, k := range kernels {
		for _, target := range arch.targets {
			f, err := vector.Compile(k, target)
			if err != nil {
				o.err = cmp.Or(o.err, err)
				return
			}
			functions = append(functions, f)
		}
	}
	content, err := arch.file(o.origin(kernels), functions)
	o.files[name], o.err = content, cmp.Or(o.err, err)
}
