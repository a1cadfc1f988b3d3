package gen

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/internal/dag"
)

func typeParam() jen.Code { return jen.Id("T").Qual(kernelsPath, "Scalar") }

// generic writes the functions that choose a package by the element type.
func (o *output) generic(families []*family) {
	members := byName(families)
	var programs []*dag.Kernel
	for _, family := range families {
		f := o.newFile(o.Path, o.Name, family.models())
		for _, member := range family.members {
			if member.model().HasWindows() {
				o.windowFunc(f, member.model())
				continue
			}
			if member.model().Program != nil {
				o.programFunc(f, member)
			} else {
				o.genericFunc(f, member)
			}
			if info := member.model().Operator; info != nil {
				operator{info, members}.write(f)
			}
		}
		o.save(family.name+".go", f)
		if bodies := family.bodies(); bodies != nil {
			programs = append(programs, bodies...)
			for _, arch := range architectures {
				o.assembly(family.name+"_"+arch.name+".s", arch, bodies)
			}
		}
	}
	if programs != nil {
		o.declare("", func() *jen.File { return o.newFile(o.Path, o.Name, nil) }, programs)
	}
}

func (o *output) genericFunc(f *jen.File, kernels member) {
	w := wrapper{kernels.model()}
	sliceType := func(s dag.Slice) jen.Code {
		if s.Reals {
			return jen.Qual(kernelsPath, "Reals").Types(jen.Id("T"))
		}
		return jen.Index().Id("T")
	}
	is := func(property string) *jen.Statement { return jen.Qual(kernelsPath, property).Types(jen.Id("T")).Call() }
	refuse := func(cause string) jen.Code {
		return jen.Panic(jen.Lit(fmt.Sprintf("%s.%s: %s", o.Name, w.Name, cause)))
	}
	call := func(format dag.Format, isComplex bool) jen.Code {
		element := dag.Element{Format: format, Complex: isComplex}
		if kernels[element] == nil {
			return refuse("it has no kernel for " + element.String())
		}
		return w.finishWith(o.typedCall(kernels[element]))[0]
	}
	var cases []jen.Code
	switch {
	case slices.ContainsFunc(dag.Elements, func(e dag.Element) bool { return e.Complex && kernels[e] != nil }):
		cases = append(cases,
			jen.Case(is("IsComplex").Op("&&").Add(is("IsNarrow"))).Block(call(dag.Float32, true)),
			jen.Case(is("IsComplex")).Block(call(dag.Float64, true)))
	case !w.OnlyReals():
		cases = append(cases, jen.Case(is("IsComplex")).Block(refuse("the elements must be real")))
	}
	cases = append(cases, jen.Case(is("IsNarrow")).Block(call(dag.Float32, false)), jen.Default().Block(call(dag.Float64, false)))

	f.Add(w.doc())
	f.Func().Id(w.Name).Types(typeParam()).Params(w.params(sliceType, dag.Float64)...).Params(w.results()...).
		Block(jen.Switch().Block(cases...)).Line()
}

func (o *output) typedCall(k *dag.Kernel) jen.Code {
	var args []jen.Code
	for _, s := range k.Slices {
		if s.Reals {
			args = append(args, jen.Id(s.Name).Dot(fmt.Sprintf("Float%ds", k.Element.Format)).Call())
		} else {
			args = append(args, jen.Qual(kernelsPath, "View").Types(jen.Id(k.Element.String())).Call(jen.Id(s.Name)))
		}
	}
	if k.Setup != nil {
		args = append(args, jen.Id(k.Setup.Handle))
	}
	for _, s := range k.Scalars {
		if k.Format() == dag.Float32 {
			args = append(args, jen.Float32().Call(jen.Id(s.Name)))
		} else {
			args = append(args, jen.Id(s.Name))
		}
	}
	return jen.Qual(o.typedPath(k.Element), k.Name).Call(args...)
}

// tests writes the table of kernels, and a test that hands it to kerneltest.
func (o *output) tests(families []*family) {
	f := o.newFile(o.Path+"_test", o.Name+"_test", nil)
	// The packages' own names might be those of the test's variables.
	f.ImportAlias(o.Path, "generated")
	f.ImportAlias(o.SourcePath, "source")
	args := jen.Op("*").Qual(testingPath, "Args").Types(jen.Id("T"))
	calls := jen.Dict{}
	for _, family := range families {
		for _, k := range family.models() {
			calls[jen.Lit(k.Name)] = jen.Func().Params(jen.Id("a").Add(args)).Block(o.testCall(k))
		}
	}
	table := jen.Map(jen.String()).Func().Params(args)
	f.Func().Id("generatedKernels").Types(typeParam()).Params().Add(table).Block(jen.Return(jen.Add(table).Values(calls))).Line()
	f.Func().Id("TestGeneratedKernels").Params(jen.Id("t").Op("*").Qual("testing", "T")).BlockFunc(func(g *jen.Group) {
		for _, element := range dag.Elements {
			g.Qual(testingPath, "Run").Call(jen.Id("t"), jen.Qual(o.SourcePath, o.SourceName),
				jen.Id("generatedKernels").Types(jen.Id(element.String())).Call())
		}
	})
	o.save("generated_test.go", f)
}

func (o *output) testCall(k *dag.Kernel) jen.Code {
	field := func(name string, i int) jen.Code { return jen.Id("a").Dot(name).Index(jen.Lit(i)) }
	var args, results []jen.Code
	for i, s := range k.Slices {
		switch {
		case s.Reals:
			args = append(args, field("Reals", i))
		case s.Shape == dag.OfTable || s.Shape == dag.OfEach:
			args = append(args, field("Float64s", i))
		default:
			args = append(args, field("Elements", i))
		}
	}
	if k.Setup != nil {
		args = append(args, jen.Id("a").Dot(k.Setup.Public.Name))
	}
	if k.HasWindows() {
		args = append(args, jen.Id("a").Dot("Tiles"), jen.Id("a").Dot("List"))
	}
	if k.HasPoints() {
		args = append(args, jen.Id("a").Dot("Batch"))
	}
	for i := range k.Scalars {
		args = append(args, field("Scalars", i))
	}
	if k.Program != nil && k.Program.GiveUp >= 0 {
		args = append(args, jen.Id("a").Dot("Redo"))
	}
	for i := range k.Reductions() {
		results = append(results, field("Results", i))
	}
	call := jen.Qual(o.Path, k.Name).Call(args...)
	if results == nil {
		return call
	}
	return jen.List(results...).Op("=").Add(call)
}
