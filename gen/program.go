package gen

import (
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/gen/internal/portable"
	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

// A template with loops or points has only a generic function, which hands its bodies
// to package points. One body serves all element types with the same arithmetic.

// bodies returns a kernel for each format of arithmetic, if m has a Program.
func (m member) bodies() (kernels []*dag.Kernel) {
	for _, element := range dag.Elements {
		k := m[element]
		if k != nil && k.Program != nil && !slices.ContainsFunc(kernels, func(other *dag.Kernel) bool { return other.Format() == k.Format() }) {
			kernels = append(kernels, k)
		}
	}
	return kernels
}

func (f *family) bodies() (kernels []*dag.Kernel) {
	for _, m := range f.members {
		kernels = append(kernels, m.bodies()...)
	}
	return kernels
}

func (o *output) programFunc(f *jen.File, m member) {
	w, float64s := wrapper{m.model()}, jen.Index().Float64()
	name, description := o.Name+"."+w.Name, jen.Id(dag.Unexported(w.Name)+"Program")
	var params, args, scalars, results, body []jen.Code
	for _, s := range w.Slices {
		sliceType, of := jen.Index().Id("T"), "Of"
		if s.Reals {
			sliceType, of = generic(kernelsPath, "Reals"), "OfReals"
		} else if s.Shape == dag.OfTable || s.Shape == dag.OfEach {
			sliceType = float64s
		}
		params, args = append(params, jen.Id(s.Name).Add(sliceType)), append(args, jen.Qual(pointsPath, of).Call(jen.Id(s.Name)))
	}
	batch, redo := jen.Id("batch"), jen.Nil()
	if w.HasPoints() {
		params = append(params, jen.Add(batch).Qual(pointsPath, "Batch"))
	} else {
		count := w.length()
		if w.Slices[0].Reals {
			count = jen.Id(w.Slices[0].Name).Dot("Len").Call()
		}
		batch = jen.Qual(pointsPath, "Batch").Values(jen.Dict{jen.Id("Len"): jen.Lit(1), jen.Id("Count"): count, jen.Id("Stride"): jen.Lit(1)})
	}
	body = m.refusals(name)
	causes := []string{"a slice has the wrong length", "an output overlaps another slice in part"}
	for i, s := range w.Scalars {
		params, scalars = append(params, jen.Id(s.Name).Float64()), append(scalars, jen.Id(s.Name))
		if invalid, cause := w.scalarCheck(i); invalid != nil {
			body, causes = append(body, jen.If(invalid).Block(jen.Panic(jen.Lit(name+": "+cause)))), append(causes, cause)
		}
	}
	if w.Program.GiveUp >= 0 {
		redo = jen.Id("redo")
		params = append(params, jen.Add(redo).Func().Params(jen.Id("k").Int(), jen.Id("point").Index().Id("T")))
	}
	for i := range w.Reductions() {
		results = append(results, jen.Id("results").Index(jen.Lit(i)))
	}
	body = append(body, jen.Var().Id("results").Index(jen.Lit(len(results))).Float64(),
		jen.Qual(pointsPath, "Run").Types(jen.Id("T")).Call(jen.Op("&").Add(description), batch, jen.Index().Qual(pointsPath, "Arg").Values(args...),
			jen.Add(float64s).Values(scalars...), jen.Id("results").Index(jen.Op(":")), redo))
	if results != nil {
		body = append(body, jen.Return(results...))
	}
	f.Add(comment(w.Name+" "+w.Doc, "It panics if "+strings.Join(causes, ", or if ")+"."))
	f.Func().Id(w.Name).Types(typeParam()).Params(params...).Params(w.results()...).Block(body...).Line()
	f.Var().Add(description).Op("=").Qual(pointsPath, "Kernel").Values(describe(name, m.bodies())).Line()
	for _, k := range m.bodies() {
		f.Func().Id(vector.Symbol(k, "Go") + vector.Signature(k)).Block(portable.Program(k)...).Line()
	}
}

// refusals returns the statements that panic for the element types that m lacks.
func (m member) refusals(name string) (code []jen.Code) {
	for _, element := range dag.Elements {
		is := func(property string, truth bool) *jen.Statement {
			return jen.Op(map[bool]string{false: "!"}[truth]).Qual(kernelsPath, property).Types(jen.Id("T")).Call()
		}
		if m[element] == nil && (!element.Complex || !m.model().OnlyReals()) {
			code = append(code, jen.If(is("IsComplex", element.Complex).Op("&&").Add(is("IsNarrow", element.Format == dag.Float32))).
				Block(jen.Panic(jen.Lit(name+": it has no kernel for "+element.String()))))
		}
	}
	return code
}

// windowFunc writes the function of a kernel that has windows.
func (o *output) windowFunc(f *jen.File, k *dag.Kernel) {
	description, tiles, list := jen.Id(dag.Unexported(k.Name)+"Program"), jen.Id("tiles"), jen.Id("list")
	var names []string
	var windows []jen.Code
	for _, w := range k.Program.Windows {
		names = append(names, w.Name)
		windows = append(windows, jen.Values(jen.Dict{jen.Id("PerLen"): jen.Lit(w.Rows.Len), jen.Id("Fixed"): jen.Lit(w.Rows.Const)}))
	}
	f.Add(comment(k.Name+" "+k.Doc, "Each entry of the list has the first rows of "+strings.Join(names, ", ")+". It panics if one of those reaches past a tile."))
	f.Func().Id(k.Name).Params(jen.Add(tiles).Op("*").Qual(pointsPath, "Tiles"), jen.Add(list).Op("*").Qual(pointsPath, "List")).
		Block(jen.Add(description).Dot("Run").Call(tiles, list)).Line()
	f.Var().Add(description).Op("=").Qual(pointsPath, "WindowKernel").Values(jen.Dict{
		jen.Id("Name"): jen.Lit(o.Name + "." + k.Name), jen.Id("MinLen"): jen.Lit(k.Program.MinLen), jen.Id("Bodies"): bodiesOf(k),
		jen.Id("Windows"): jen.Index().Qual(pointsPath, "Window").Values(windows...),
	}).Line()
	f.Func().Id(vector.Symbol(k, "Go") + vector.Signature(k)).Block(portable.Program(k)...).Line()
}

// bodiesOf returns the points.Bodies of k.
func bodiesOf(k *dag.Kernel) jen.Code {
	targets := jen.Dict{jen.Id("Go"): jen.Id(vector.Symbol(k, "Go"))}
	for _, arch := range architectures {
		for _, target := range arch.targets {
			targets[jen.Id(target.Name)] = jen.Id(vector.Symbol(k, target.Name))
		}
	}
	return jen.Qual(pointsPath, "Bodies").Types(jen.Id(k.Format().String())).Values(targets)
}

// describe returns the fields of a points.Kernel.
func describe(name string, bodies []*dag.Kernel) jen.Dict {
	k := bodies[0]
	p := k.Program
	fields := jen.Dict{
		jen.Id("Name"): jen.Lit(name), jen.Id("Cells"): jen.Lit(p.Cells), jen.Id("Pitch"): jen.Lit(p.Pitch()),
		jen.Id("GiveUp"): jen.Lit(p.GiveUp), jen.Id("MinLen"): jen.Lit(p.MinLen), jen.Id("Sorts"): jen.Lit(p.Sorts()),
	}
	if k.Slices[0].Scales != "" {
		fields[jen.Id("Scales")] = jen.True()
	}
	for _, k := range bodies {
		fields[jen.Id("F"+k.Format().String()[1:])] = bodiesOf(k)
	}
	field := func(name string, value any) jen.Code { return jen.Id(name).Op(":").Lit(value) }
	fields[jen.Id("Slices")] = jen.Index().Qual(pointsPath, "Slice").ValuesFunc(func(g *jen.Group) {
		for _, s := range k.Slices {
			shape := jen.Id("Shape").Op(":").Qual(pointsPath, []string{"OfElements", "OfPoints", "OfTable", "OfEach"}[s.Shape])
			g.Line().Values(field("Name", s.Name), shape, field("Output", s.Output), field("Slot", p.Slots[s.Name]))
		}
	})
	fields[jen.Id("Results")] = jen.Index().Qual(pointsPath, "Result").ValuesFunc(func(g *jen.Group) {
		for _, r := range k.Reductions() {
			g.Values(field("Cell", p.Slots[r.Name]), field("Max", r.Op == dag.Largest))
		}
	})
	fields[jen.Id("Work")] = jen.Index().Float64().ValuesFunc(func(g *jen.Group) {
		for _, coefficient := range work(p.Body, [dag.Counters][2]float64{}) {
			g.Lit(coefficient)
		}
	})
	return fields
}

// work returns a polynomial in the length n of a point that bounds the operations on a
// tile. Counter c is no larger in size than reach[c][0] + reach[c][1]·n.
func work(body []*dag.Statement, reach [dag.Counters][2]float64) []float64 {
	size := func(i dag.Index) [2]float64 {
		abs := func(v int) float64 { return float64(max(v, -v)) }
		bound := [2]float64{abs(i.Const), abs(i.Len)}
		for c, factor := range i.Counter {
			bound = [2]float64{bound[0] + abs(factor)*reach[c][0], bound[1] + abs(factor)*reach[c][1]}
		}
		return bound
	}
	total := []float64{1}
	for _, s := range body {
		total[0] += float64(vector.TileVectors * len(dag.Order(s.Roots...)))
		if s.Kind == dag.Block || s.Kind == dag.Exit {
			continue
		}
		from, to, count := size(s.From), size(s.To), size(s.To.Plus(-1, s.From))
		turns := count[:]
		if s.Kind == dag.Pairs {
			turns = []float64{0, 28} // the network has no more comparators, up to the longest point for assembly
		}
		reach[s.Counter] = [2]float64{max(from[0], to[0]), max(from[1], to[1])}
		for i, a := range work(s.Body, reach) {
			for j, b := range turns {
				if a*b != 0 {
					total = append(total, make([]float64, max(i+j+1-len(total), 0))...)
					total[i+j] += a * b
				}
			}
		}
	}
	return total
}
