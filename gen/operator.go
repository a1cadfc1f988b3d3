package gen

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/gen/internal/amd64"
	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/gen/internal/portable"
	"github.com/proxkernel/prox/internal/dag"
)

// operator writes the functions that describe an operator's kernels to the registry.
type operator struct {
	*dag.Operator
	// members has the kernels of every template, by name.
	members map[string]member
}

// exports returns the names of the functions that write adds. The last two may be empty.
func exports(o *dag.Operator) (elementwise, conjugate, bundle string) {
	if o.Conjugate != nil {
		conjugate = o.Name + "ConjugateElementwise"
	} else if len(o.Params)+len(o.Prox.Precomputed) == 0 && !o.Indicator && !o.Compact {
		bundle = o.Name + "Kernels"
	}
	return o.Name + "Elementwise", conjugate, bundle
}

// checkOperators returns an error if an operator has lost one of its templates, or
// if a template has the name of a function that an operator needs.
func checkOperators(families []*family) error {
	members := byName(families)
	for _, name := range slices.Sorted(maps.Keys(members)) {
		o := members[name].model().Operator
		if o == nil {
			continue
		}
		elementwise, conjugate, bundle := exports(o)
		for _, export := range []string{elementwise, conjugate, bundle} {
			if members[export] != nil {
				return fmt.Errorf("the operator %s needs the name %s for itself", o.Name, export)
			}
		}
		for _, kernel := range o.Kernels() {
			if members[kernel] == nil {
				return fmt.Errorf("the operator %s needs its template %s", o.Name, kernel)
			}
		}
	}
	return nil
}

func (o operator) write(f *jen.File) {
	elementwise, conjugate, bundle := exports(o.Operator)
	var params, args []jen.Code
	for _, p := range o.Params {
		param := jen.Id(p.Variable)
		if p.PerElement {
			param.Index()
		}
		params, args = append(params, param.Float64()), append(args, jen.Id(p.Variable))
	}
	layout := jen.Id("l").Op("*").Add(generic(registryPath, "Layout"))
	strengths := jen.Id("s").Index().Float64()
	results := []jen.Code{generic(registryPath, "Elementwise"), jen.Error()}

	body, fields := o.checks(jen.Id(elementwise).Call(append([]jen.Code{jen.Id("l")}, args...)...)), jen.Dict{jen.Id("Convex"): jen.Lit(o.Convex), jen.Id("Indicator"): jen.Lit(o.Indicator)}
	for _, p := range o.Params {
		if p.PerElement {
			body = append(body, jen.Id(p.Variable).Op("=").Qual("slices", "Clone").Call(jen.Id(p.Variable)))
		}
	}
	if conjugate != "" {
		fields[jen.Id("Conjugate")] = jen.Func().Params(layout, strengths).Params(results...).
			Block(jen.Return(jen.Id(conjugate).Call(append([]jen.Code{jen.Id("l"), jen.Id("s")}, args...)...)))
	}
	f.Add(comment(elementwise + " describes the functional of " + o.Name + ", for a builder of registry.RegisterElementwise " +
		"to return. A parameter with a wrong value or length gives an error that names it."))
	f.Func().Id(elementwise).Types(typeParam()).Params(append([]jen.Code{layout}, params...)...).Params(results...).
		Block(append(body, o.describe(o.Prox, fields)...)...).Line()

	if conjugate != "" {
		f.Add(comment(conjugate + " is the Conjugate of " + elementwise + ", for parameters that have passed its checks. It may keep the slices."))
		f.Func().Id(conjugate).Types(typeParam()).Params(append([]jen.Code{layout, strengths}, params...)...).Params(results...).
			Block(o.describe(*o.Conjugate, jen.Dict{})...).Line()
	}
	if bundle != "" {
		f.Add(comment(bundle + " returns what registry.RegisterKernels needs to make a functional of " + o.Name + "."))
		f.Func().Id(bundle).Params().Qual(registryPath, "Kernels").Block(jen.Return(o.bundle())).Line()
	}
}

func generic(path, name string) *jen.Statement { return jen.Qual(path, name).Types(jen.Id("T")) }

func number(v float64) jen.Code {
	if math.IsInf(v, 0) {
		return jen.Qual("math", "Inf").Call(jen.Lit(int(math.Copysign(1, v))))
	}
	return jen.Lit(v)
}

// checks returns the statements that refuse a wrong element type or parameter. If complex
// elements have no kernels but can go by their moduli, it hands them on to the call again.
func (o operator) checks(again jen.Code) (body []jen.Code) {
	fail := func(err jen.Code) jen.Code { return jen.Return(generic(registryPath, "Elementwise").Values(), err) }
	if len(o.members[o.Name]) < len(dag.Elements) {
		result := fail(jen.Qual(registryPath, "Unsupported").Call(jen.Lit("it needs real elements")))
		if o.Even {
			ofReals := func(name string) jen.Code { return jen.Qual(registryPath, name).Types(jen.Float64()) }
			describe := jen.Func().Params(jen.Id("l").Op("*").Add(ofReals("Layout"))).Params(ofReals("Elementwise"), jen.Error()).Block(jen.Return(again))
			result = jen.Return(jen.Qual(bindPath, "OfModuli").Call(jen.Id("l"), describe))
		}
		body = append(body, jen.If(generic(kernelsPath, "IsComplex").Call()).Block(result))
	}
	for _, p := range o.Params {
		check, args := "CheckScalar", []jen.Code{jen.Lit(p.Name), jen.Id(p.Variable)}
		if p.PerElement {
			check, args = "CheckPerElement", append(args, jen.Id("l").Dot("Len"))
		}
		call := jen.Qual(bindPath, check).Call(append(args, number(p.Min), number(p.Max), jen.Lit(p.Want))...)
		body = append(body, jen.If(jen.Err().Op(":=").Add(call), jen.Err().Op("!=").Nil()).Block(fail(jen.Err())))
	}
	return body
}

// describe returns the statements that prepare the parameters of a function's
// kernels, and return a registry.Elementwise with those kernels and the given fields.
func (o operator) describe(function dag.Function, fields jen.Dict) (body []jen.Code) {
	for _, p := range function.Precomputed {
		body = append(body, jen.Id(p.Variable).Op(":=").Add(precompute(p)))
	}
	var streams []jen.Code
	for _, name := range o.arguments(function) {
		exempt := slices.ContainsFunc(function.Precomputed, func(p *dag.Parameter) bool { return p.Variable == name.Name && isPredecessor(p.Formula) })
		layout, value, stream := jen.Id("l"), jen.Id(name.Name), jen.Id(name.Name+"Stream")
		if exempt {
			layout = jen.New(jen.Op("*").Id("l"))
		}
		if name.Reals {
			streams = append(streams, stream)
			body = append(body, jen.Add(stream).Op(":=").Qual(bindPath, "NewStream").Call(layout, value))
		} else if !exempt {
			body = append(body, jen.Add(value).Op("=").Add(layout).Dot("Scalar").Call(value))
		}
	}
	if function.Plain == "" {
		streams = append(streams, jen.Id("ones"))
		body = append(body, jen.Id("ones").Op(":=").Add(generic(bindPath, "Ones")).Call())
	}
	for _, c := range []struct{ field, plain, weighted string }{
		{"Prox", function.Plain, function.Weighted}, {"Value", function.Value, function.ValueWeighted},
	} {
		if c.weighted != "" {
			fields[jen.Id(c.field+"Weighted")] = closure(o.members[c.weighted].model(), true)
		}
		if name := cmp.Or(c.plain, c.weighted); name != "" {
			fields[jen.Id(c.field)] = closure(o.members[name].model(), false)
		}
	}
	o.addTraits(fields)
	fields[jen.Id("Cost")] = jen.Lit(cost(o.members[cmp.Or(function.Plain, function.Weighted)].model()))
	result := generic(registryPath, "Elementwise").Values(fields)
	return append(body, jen.Return(jen.Qual(bindPath, "Reading").Call(append([]jen.Code{result}, streams...)...), jen.Nil()))
}

// addTraits adds the traits that the formulas show, which φ shares with its conjugate.
func (o operator) addTraits(fields jen.Dict) {
	if o.Even {
		fields[jen.Id("Traits")] = jen.Qual(registryPath, "Traits").Values(jen.Id("SignSymmetric").Op(":").True())
	}
}

// isPredecessor reports whether n may be ± a result of Predecessor, such as the least
// subnormal number. Layout moves 32-bit data to 64 bits for a parameter of extreme
// size, which is needless for one that only marks the end of a domain.
func isPredecessor(n *dag.Node) bool {
	switch {
	case n.Parameter != nil && n.Parameter.Formula != nil:
		return isPredecessor(n.Parameter.Formula)
	case n.Op == dag.Neg || n.Op == dag.ByWidth || n.Op == dag.Select:
		return slices.ContainsFunc(n.Args, isPredecessor)
	}
	return n.Op == dag.Predecessor
}

// arguments returns the parameters that a function's kernels take. Those with Reals
// set are slices, and the others scalars.
func (o operator) arguments(function dag.Function) (all []dag.Slice) {
	for _, name := range function.Kernels() {
		k := o.members[name].model()
		all = append(all, k.Slices...)
		for _, s := range k.Scalars {
			all = append(all, dag.Slice{Name: s.Name})
		}
	}
	slices.SortFunc(all, func(a, b dag.Slice) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(slices.Compact(all), func(s dag.Slice) bool { return slices.Contains([]string{"dst", "x", "w", "t"}, s.Name) })
}

// precompute returns the expression for a precomputed parameter.
func precompute(p *dag.Parameter) jen.Code {
	var body, reads []jen.Code
	seen := map[string]bool{}
	for _, n := range dag.Order(p.Formula) {
		if n.Parameter == nil || seen[n.Name] {
			continue
		}
		seen[n.Name] = true
		value := jen.Id(n.Name)
		if n.Parameter.PerElement {
			reads, value = append(reads, value), jen.Qual(bindPath, "At").Call(value, jen.Id("i"))
		}
		body = append(body, jen.Id(lower.ArgName(n.Name)).Op(":=").Add(value))
	}
	body = append(body, portable.Formula(p.Formula, func(op dag.Op, a jen.Code) jen.Code {
		return jen.Qual(bindPath, map[dag.Op]string{dag.RoundDown: "RoundDown", dag.Predecessor: "Predecessor"}[op]).Call(jen.Id("l"), a)
	})...)
	if reads == nil {
		return jen.Func().Params().Float64().Block(body...).Call()
	}
	return jen.Qual(bindPath, "Each").Call(append([]jen.Code{jen.Func().Params(jen.Id("i").Int()).Float64().Block(body...)}, reads...)...)
}

// closure returns a field of registry.Elementwise that calls k. If k takes weights
// and the field does not, they are ones.
func closure(k *dag.Kernel, weighted bool) jen.Code {
	at, x := jen.Id("at"), jen.Id("x")
	var args []jen.Code
	for _, s := range k.Slices {
		switch {
		case s.Reals && s.Name != "w":
			args = append(args, jen.Id(s.Name+"Stream").Dot("Take").Call(at, jen.Len(x)))
		case s.Reals && !weighted:
			args = append(args, jen.Id("ones").Dot("Take").Call(at, jen.Len(x)))
		default:
			args = append(args, jen.Id(s.Name))
		}
	}
	for _, s := range k.Scalars {
		args = append(args, jen.Id(s.Name))
	}
	params := []jen.Code{jen.Add(x).Index().Id("T"), jen.Add(at).Int()}
	if weighted {
		params = append(params, jen.Id("w").Add(generic(kernelsPath, "Reals")))
	}
	call := jen.Id(k.Name).Call(args...)
	if len(k.Outputs()) == 0 {
		return jen.Func().Params(params...).Float64().Block(jen.Return(call))
	}
	return jen.Func().Params(slices.Concat([]jen.Code{jen.Id("dst")}, params, []jen.Code{jen.Id("t").Float64()})...).Block(call)
}

// cost estimates k's nanoseconds for an element, from its operations on AVX-512. It
// only decides when more workers pay, so a factor of two does no harm.
func cost(k *dag.Kernel) float64 {
	if k.Program != nil { // whose loops seldom run to their limits
		operations := 0
		for _, s := range dag.Flatten(k.Program.Body) {
			operations += len(dag.Order(s.Roots...))
		}
		return float64(15+operations) / 50
	}
	hundredths := 10
	for _, n := range lower.Schedule(lower.Lower(k, amd64.AVX512.Target).Usual, 1) {
		if hundredths++; n.Op == dag.Div || n.Op == dag.Sqrt {
			hundredths += 10
		}
	}
	return float64(hundredths) / 100
}

// bundle returns the registry.Kernels of an operator that has no parameters.
func (o operator) bundle() jen.Code {
	fields := jen.Dict{jen.Id("Convex"): jen.Lit(o.Convex)}
	o.addTraits(fields)
	for element := range o.members[o.Name] {
		t, functions := element.String(), jen.Dict{}
		for field, function := range map[string]string{"Plain": o.Prox.Plain, "Weighted": o.Prox.Weighted, "Value": o.Prox.Value} {
			if function != "" {
				functions[jen.Id(field)] = jen.Id(function).Types(jen.Id(t))
			}
		}
		fields[jen.Id(strings.ToUpper(t[:1])+t[1:])] = jen.Qual(registryPath, "Kernel").Types(jen.Id(t)).Values(functions)
	}
	return jen.Qual(registryPath, "Kernels").Values(fields)
}
