package gen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/gen/internal/portable"
	"github.com/proxkernel/prox/gen/internal/vector"
	"github.com/proxkernel/prox/internal/dag"
)

// wrapper writes the Go functions of one kernel: the exported one, the one that
// splits long calls, and the portable loop.
type wrapper struct{ *dag.Kernel }

func (w wrapper) write(f *jen.File) {
	sliceType := func(s dag.Slice) jen.Code { return jen.Index().Id(w.ElementOf(s).String()) }
	f.Add(w.doc())
	f.Func().Id(w.Name).Params(w.params(sliceType, w.Format())...).Params(w.results()...).Block(w.checked()...).Line()

	var params []jen.Code
	for _, s := range w.Slices {
		params = append(params, jen.Id(s.Name).Add(sliceType(s)))
	}
	for _, arg := range lower.Args(w.Kernel) {
		params = append(params, jen.Id(lower.ArgName(arg.Source)).Id(arg.Type))
	}
	f.Add(comment(w.symbol("Chunks") + " halves the slices down to a chunk. Each call lets the garbage collector in."))
	f.Func().Id(w.symbol("Chunks")).Params(w.withStream(params, jen.Id("stream").Bool())...).Params(w.results()...).Block(w.chunks()...).Line()
	loop := w.symbol("Go")
	if w.Zero != nil {
		dense := func(values jen.Code) jen.Code {
			return jen.Id(w.symbol("Dense")).Call(append([]jen.Code{values, values}, w.args()...)...)
		}
		f.Func().Id(loop).Params(params...).Block(portable.Sparse(w.Kernel, dense)...).Line()
		loop = w.symbol("Dense")
	}
	f.Func().Id(loop).Params(params...).Params(w.results()...).Block(portable.Body(w.Kernel)...).Line()
}

// args returns the arguments of the body, as the unexported functions name them.
func (w wrapper) args() []jen.Code {
	var args []jen.Code
	for _, arg := range lower.Args(w.Kernel) {
		args = append(args, jen.Id(lower.ArgName(arg.Source)))
	}
	return args
}

func (w wrapper) symbol(suffix string) string { return vector.Symbol(w.Kernel, suffix) }

func (w wrapper) doc() jen.Code {
	var causes []string
	if len(w.Slices) > 1 {
		causes = append(causes, "the slices differ in length")
		for _, s := range w.Outputs() {
			causes = append(causes, s.Name+" overlaps another in part")
		}
	}
	for i := range w.Scalars {
		if _, cause := w.scalarCheck(i); cause != "" {
			causes = append(causes, cause)
		}
	}
	paragraphs := []string{w.Name + " " + w.Doc}
	if causes != nil {
		paragraphs = append(paragraphs, "It panics if "+strings.Join(causes, ", or if ")+".")
	}
	return comment(paragraphs...)
}

// params returns the parameters of the exported function.
func (w wrapper) params(sliceType func(dag.Slice) jen.Code, scalars dag.Format) []jen.Code {
	var params []jen.Code
	for i, s := range w.Slices {
		param := jen.Id(s.Name)
		if i+1 == len(w.Slices) || fmt.Sprintf("%#v", sliceType(w.Slices[i+1])) != fmt.Sprintf("%#v", sliceType(s)) {
			param.Add(sliceType(s))
		}
		params = append(params, param)
	}
	if w.Setup != nil {
		params = append(params, jen.Id(w.Setup.Handle).Op("*").Add(qualified(w.Setup.Public)))
	}
	for i, s := range w.Scalars {
		param := jen.Id(s.Name)
		if i+1 == len(w.Scalars) {
			param.Id(scalars.String())
		}
		params = append(params, param)
	}
	return params
}

func qualified(s dag.Symbol) *jen.Statement { return jen.Qual(s.Path, s.Name) }

func (w wrapper) results() []jen.Code {
	var results []jen.Code
	for _, r := range w.Reductions() {
		results = append(results, jen.Id(r.Name).Float64())
	}
	return results
}

func (w wrapper) withStream(list []jen.Code, stream jen.Code) []jen.Code {
	if !lower.CanStream(w.Kernel) {
		return list
	}
	return append(slices.Clone(list), stream)
}

// finishWith returns the statements that make a call and return its results.
func (w wrapper) finishWith(call jen.Code) []jen.Code {
	if len(w.Reductions()) > 0 {
		return []jen.Code{jen.Return(call)}
	}
	return []jen.Code{call, jen.Return()}
}

func (w wrapper) panicIf(condition jen.Code, cause string) jen.Code {
	return jen.If(condition).Block(jen.Panic(jen.Lit(fmt.Sprintf("%s.%s: %s", typedName(w.Element), w.Name, cause))))
}

// scalarCheck returns the condition under which scalar i is invalid.
func (w wrapper) scalarCheck(i int) (invalid jen.Code, cause string) {
	switch s := w.Scalars[i]; s.Check {
	case dag.NonNegative, dag.Strength:
		return jen.Op("!").Parens(jen.Id(s.Name).Op(">=").Lit(0)), s.Name + " is negative or NaN"
	case dag.UpperBound:
		low := w.Scalars[i-1].Name
		return jen.Op("!").Parens(jen.Id(low).Op("<=").Id(s.Name)), low + " > " + s.Name + " or either is NaN"
	}
	return nil, ""
}

func (w wrapper) length() *jen.Statement { return jen.Len(jen.Id(w.Slices[0].Name)) }

// chunk returns the most elements that go to a target at once.
func (w wrapper) chunk() *jen.Statement {
	if w.Format() == dag.Float32 && len(w.Reductions()) > 0 {
		return jen.Qual(supportPath, "ShortChunk")
	}
	return jen.Qual(supportPath, "Chunk")
}

// checked returns the body of the exported function. It dispatches short calls
// itself, since one more call would be much of their time.
func (w wrapper) checked() []jen.Code {
	var body []jen.Code
	first, input := w.Slices[0].Name, w.Inputs()[0].Name
	for _, s := range w.Slices[1:] {
		body = append(body, w.panicIf(jen.Len(jen.Id(s.Name)).Op("!=").Add(w.length()), first+" and "+s.Name+" differ in length"))
	}
	for i, output := range w.Outputs() {
		for _, s := range w.Slices[i+1:] {
			overlap := jen.Qual(supportPath, "Overlap").Call(jen.Id(output.Name), jen.Id(s.Name))
			body = append(body, w.panicIf(overlap, output.Name+" overlaps "+s.Name+" in part"))
		}
	}
	for i := range w.Scalars {
		if invalid, cause := w.scalarCheck(i); invalid != nil {
			body = append(body, w.panicIf(invalid, cause))
		}
	}
	for _, s := range w.Scalars {
		if s.Check == dag.Strength {
			body = append(body, jen.If(jen.Id(s.Name).Op("==").Lit(0)).
				Block(w.finishWith(jen.Qual(supportPath, "Copy").Call(jen.Id(first), jen.Id(input)))...))
		}
	}
	body = append(body, w.setup()...)

	var args []jen.Code
	for _, arg := range lower.Args(w.Kernel) {
		if slices.ContainsFunc(w.Scalars, func(s dag.Scalar) bool { return s.Name == arg.Source }) {
			args = append(args, jen.Id(arg.Source))
		} else {
			args = append(args, jen.Id("state").Dot(arg.Source))
		}
	}
	stream := jen.Qual(supportPath, "Stream").Call(jen.Id(first), jen.Id(input))
	long := jen.Id(w.symbol("Chunks")).Call(w.withStream(append(w.slices(nil), args...), stream)...)
	return append(body, jen.If(w.length().Op(">").Add(w.chunk())).Block(w.finishWith(long)...), w.dispatch(args, jen.False()))
}

func (w wrapper) setup() []jen.Code {
	if w.Setup == nil {
		return nil
	}
	args := []jen.Code{jen.Op("&").Id("state"), jen.Parens(jen.Op("*").Add(qualified(w.Setup.Private))).Call(jen.Id(w.Setup.Handle))}
	for _, s := range w.Scalars {
		args = append(args, jen.Id(s.Name))
	}
	return []jen.Code{
		jen.Var().Id("state").Add(qualified(w.Setup.State)).Types(jen.Id(w.Format().String())),
		qualified(w.Setup.Func).Call(append(args, jen.Lit(w.Element.Parts()))...),
	}
}

// slices returns the slice parameters, each cut to part if that is not nil.
func (w wrapper) slices(part jen.Code) []jen.Code {
	var list []jen.Code
	for _, s := range w.Slices {
		slice := jen.Id(s.Name)
		if part != nil {
			slice.Index(part)
		}
		list = append(list, slice)
	}
	return list
}

// dispatch branches to a target. Through a function variable the caller's
// slices would escape to the heap.
func (w wrapper) dispatch(args []jen.Code, stream jen.Code) jen.Code {
	var pointers, cases []jen.Code
	for _, s := range w.slices(nil) {
		pointers = append(pointers, jen.Qual("unsafe", "SliceData").Call(s))
	}
	for _, arch := range architectures {
		for _, target := range arch.targets {
			call := jen.Id(w.symbol(target.Name)).Call(w.withStream(slices.Concat(pointers, []jen.Code{w.length()}, args), stream)...)
			cases = append(cases, jen.Case(jen.Qual(supportPath, target.Name).Call()).Block(w.finishWith(call)[0]))
		}
	}
	call := jen.Id(w.symbol("Go")).Call(append(w.slices(nil), args...)...)
	return jen.Switch().Block(append(cases, jen.Default().Block(w.finishWith(call)[0]))...)
}

// chunks returns the body of the function for long calls. Halving also makes
// sums pairwise.
func (w wrapper) chunks() []jen.Code {
	args := w.args()
	half := func(part jen.Code) *jen.Statement {
		return jen.Id(w.symbol("Chunks")).Call(w.withStream(append(w.slices(part), args...), jen.Id("stream"))...)
	}
	left, right := half(jen.Op(":").Id("i")), half(jen.Id("i").Op(":"))
	var firsts, seconds, both []jen.Code
	for _, r := range w.Reductions() {
		first, second := jen.Id(r.Name+"Left"), jen.Id(r.Name+"Right")
		firsts, seconds = append(firsts, first), append(seconds, second)
		if r.Op == dag.Sum {
			both = append(both, jen.Add(first).Op("+").Add(second))
		} else {
			both = append(both, jen.Max(first, second))
		}
	}
	if both != nil {
		left, right = jen.List(firsts...).Op(":=").Add(left), jen.List(seconds...).Op(":=").Add(right)
	}
	return []jen.Code{
		jen.If(w.length().Op(">").Add(w.chunk())).Block(
			jen.Id("i").Op(":=").Qual(supportPath, "Half").Call(w.length(), w.chunk()), left, right, jen.Return(both...)),
		w.dispatch(args, jen.Id("stream")),
	}
}
