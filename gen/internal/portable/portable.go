// Package portable writes a kernel as unrolled Go.
package portable

import (
	"fmt"
	"math"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

// chains is the number of elements in the unrolled body.
const chains = 4

// Go's min and max are slow where they must mend the processor's answer for NaN
// and zeros, so those are spelt out as choices too.
var target = lower.Target{Native: []dag.Op{dag.Neg}}

var operators = map[dag.Op]string{
	dag.Add: "+", dag.Sub: "-", dag.Mul: "*", dag.Div: "/",
	dag.Less: "<", dag.LessEq: "<=", dag.Equal: "==", dag.NotEqual: "!=", dag.Both: "&&", dag.Either: "||",
	dag.And: "&", dag.Or: "|", dag.Xor: "^", dag.ShiftLeft: "<<", dag.ShiftRight: ">>",
}

// Body returns the statements of a function that has k's slices and the
// arguments of lower.Args, and returns k's reductions.
func Body(k *dag.Kernel) []jen.Code {
	program := lower.Lower(k, target)
	w := &writer{Kernel: k, names: map[*dag.Node]string{}}
	n, i := jen.Id("n"), jen.Id("i")

	body := []jen.Code{jen.Add(n).Op(":=").Len(jen.Id(k.Slices[0].Name))}
	for _, s := range k.Slices[1:] {
		body = append(body, jen.Id(s.Name).Op("=").Id(s.Name).Index(jen.Op(":").Add(n)))
	}
	body = append(body, w.block(program.Prologue, 1)...)
	var results []jen.Code
	for _, r := range k.Reductions() {
		body = append(body, jen.Var().ListFunc(func(g *jen.Group) { totals(g, r) }).Float64())
		results = append(results, combine(r))
	}

	var unrolled []jen.Code
	for _, s := range k.Slices {
		if dag.Uses(func(n *dag.Node) bool { return n.Name == s.Name }, program.Usual...) {
			end := jen.Add(i).Op("+").Lit(chains)
			unrolled = append(unrolled, jen.Id(s.Name).Op(":=").Id(s.Name).Index(i, end, end))
		}
	}
	// A Require breaks out of the first loop, and the second takes that block.
	body = append(body, jen.For(jen.Add(i).Op(":=").Lit(0), jen.Add(i).Op("<").Add(n), jen.Empty()).Block(
		jen.For(jen.Empty(), jen.Add(i).Op("<=").Add(n).Op("-").Lit(chains), jen.Add(i).Op("+=").Lit(chains)).
			Block(append(unrolled, w.block(program.Usual, chains)...)...),
		jen.For(jen.Id("j").Op(":=").Min(jen.Add(i).Op("+").Lit(chains), n), jen.Add(i).Op("<").Id("j"), jen.Add(i).Op("++")).
			Block(w.block(program.Careful, 1)...),
	))
	if results != nil {
		body = append(body, jen.Return(results...))
	}
	return body
}

func total(r *dag.Node, chain int) *jen.Statement { return jen.Id(fmt.Sprint(r.Name, "Total", chain)) }

func totals(g *jen.Group, r *dag.Node) {
	for chain := range chains {
		g.Add(total(r, chain))
	}
}

func combine(r *dag.Node) jen.Code {
	if r.Op == dag.Largest {
		return jen.Id("max").CallFunc(func(g *jen.Group) { totals(g, r) })
	}
	return jen.CustomFunc(jen.Options{Separator: "+"}, func(g *jen.Group) { totals(g, r) })
}

// writer turns scheduled operations into statements.
type writer struct {
	*dag.Kernel
	names    map[*dag.Node]string
	unrolled bool
	stored   map[string]jen.Code // real parts that wait for their imaginary parts
	out      []jen.Code
}

func (w *writer) block(roots []*dag.Node, chains int) []jen.Code {
	w.out, w.unrolled, w.stored = nil, chains > 1, map[string]jen.Code{}
	clear(w.names)
	code := lower.Schedule(roots, chains)
	for len(code) > 0 {
		count := 1
		if code[0].Op.IsLoop() {
			count = chains
			w.loop(code[:count])
		} else {
			w.statement(code[0])
		}
		code = code[count:]
	}
	return w.out
}

// isBits reports whether n's variable is an unsigned integer. Choices are made
// on integers, for which Go uses conditional moves rather than branches.
func isBits(n *dag.Node) bool {
	return slices.Contains([]dag.Op{dag.And, dag.Or, dag.Xor, dag.ShiftLeft, dag.ShiftRight, dag.Select}, n.Op)
}

func (w *writer) convert(code ...jen.Code) *jen.Statement {
	return jen.Id(w.Format().String()).Call(code...)
}

func (w *writer) cast(direction string, code jen.Code) *jen.Statement {
	return jen.Qual("math", fmt.Sprint("Float", int(w.Format()), direction)).Call(code)
}

func (w *writer) variable(n *dag.Node) *jen.Statement {
	if n.Op == dag.Uniform {
		return jen.Id(fmt.Sprint("u", n.Imm))
	}
	return jen.Id(w.names[n])
}

// value returns n as a number or a condition.
func (w *writer) value(n *dag.Node) *jen.Statement {
	if n.Op == dag.Const {
		// Go has no literal for these, nor lets a constant 0 divide.
		if v := w.Format().Value(n.Imm); !math.IsNaN(v) && !math.IsInf(v, 0) && v != 0 {
			return w.convert(jen.Lit(v))
		}
	} else if !isBits(n) {
		return w.variable(n)
	}
	return w.cast("frombits", w.bits(n))
}

// bits returns the encoding of n.
func (w *writer) bits(n *dag.Node) *jen.Statement {
	switch {
	case n.Op == dag.Const:
		return jen.Id(fmt.Sprint("uint", int(w.Format()))).Call(jen.Id(fmt.Sprintf("%#x", n.Imm)))
	case isBits(n):
		return w.variable(n)
	}
	return w.cast("bits", w.variable(n))
}

func (w *writer) define(n *dag.Node, value jen.Code) {
	w.names[n] = fmt.Sprint("v", len(w.names))
	w.out = append(w.out, w.variable(n).Op(":=").Add(value))
}

// entry returns the element of a slice that a Load or a Store means.
func (w *writer) entry(n *dag.Node) (entry *jen.Statement, isComplex bool) {
	index := jen.Id("i")
	if w.unrolled {
		index = jen.Lit(n.Chain)
	}
	return jen.Id(n.Name).Index(index), w.ElementOf(w.Slices[w.Index(n.Name)]).Complex
}

func (w *writer) statement(n *dag.Node) {
	arg := func(i int) *jen.Statement { return w.value(n.Args[i]) }
	switch n.Op {
	case dag.Param:
		w.define(n, jen.Id(lower.ArgName(n.Name)))
	case dag.SeriesHead:
		w.define(n, jen.Id(lower.ArgName(n.Name)).Index(jen.Lit(0)))
	case dag.Load:
		entry, isComplex := w.entry(n)
		if isComplex {
			entry = jen.Id([]string{"real", "imag"}[n.Imm]).Call(entry)
		}
		w.define(n, w.convert(entry))
	case dag.Mul:
		// The conversion keeps the compiler from fusing the product into a sum.
		w.define(n, w.convert(arg(0).Op("*").Add(arg(1))))
	case dag.MulAdd:
		w.define(n, arg(0).Op("*").Add(arg(1)).Op("+").Add(arg(2)))
	case dag.NegMulAdd:
		w.define(n, arg(2).Op("-").Add(arg(0)).Op("*").Add(arg(1)))
	case dag.Neg:
		w.define(n, jen.Op("-").Add(arg(0)))
	case dag.Sqrt:
		w.define(n, w.sqrt(arg(0)))
	case dag.And, dag.Or, dag.Xor:
		w.define(n, w.bits(n.Args[0]).Op(operators[n.Op]).Add(w.bits(n.Args[1])))
	case dag.ShiftLeft, dag.ShiftRight:
		w.define(n, w.bits(n.Args[0]).Op(operators[n.Op]).Lit(int(n.Imm)))
	case dag.Select:
		w.define(n, w.bits(n.Args[2]))
		w.out = append(w.out, jen.If(jen.Id("chosen").Op(":=").Add(w.bits(n.Args[1])), arg(0)).
			Block(w.variable(n).Op("=").Id("chosen")))
	default:
		if n.Op.IsEffect() {
			w.effect(n, arg(0))
		} else {
			w.define(n, arg(0).Op(operators[n.Op]).Add(arg(1)))
		}
	}
}

func (w *writer) sqrt(v jen.Code) jen.Code {
	return w.convert(jen.Qual("math", "Sqrt").Call(jen.Float64().Call(v)))
}

func (w *writer) effect(n *dag.Node, v *jen.Statement) {
	var statement jen.Code
	switch n.Op {
	case dag.Hoist:
		statement = jen.Id(fmt.Sprint("u", n.Imm)).Op(":=").Add(v)
	case dag.Require:
		statement = jen.If(jen.Op("!").Add(v)).Block(jen.Break())
	case dag.Sum:
		statement = total(n, n.Chain).Op("+=").Float64().Call(v)
	case dag.Largest:
		term := jen.Id("chosen")
		statement = jen.If(jen.Add(term).Op(":=").Float64().Call(v), jen.Add(term).Op(">").Add(total(n, n.Chain)).
			Op("||").Add(term).Op("!=").Add(term)).Block(total(n, n.Chain).Op("=").Add(term))
	default:
		entry, isComplex := w.entry(n)
		key := fmt.Sprint(n.Name, " ", n.Chain)
		if isComplex && n.Imm == 0 {
			w.stored[key] = v
			return
		}
		if isComplex {
			v = jen.Complex(w.stored[key], v)
		}
		statement = entry.Op("=").Add(v)
	}
	w.out = append(w.out, statement)
}

// loop writes one looping operation for all chains.
func (w *writer) loop(nodes []*dag.Node) {
	source := jen.Id(lower.ArgName(nodes[0].Name))
	header := jen.Range().Add(source)
	if nodes[0].Op == dag.SeriesLoop {
		header = jen.List(jen.Id("_"), jen.Id("coefficient")).Op(":=").Range().Add(source).Index(jen.Lit(1).Op(":"))
	}
	var steps []jen.Code
	for _, n := range nodes {
		w.define(n, w.value(n.Args[0]))
		next := w.sqrt(w.variable(n))
		if n.Op == dag.SeriesLoop {
			next = w.variable(n).Op("*").Add(w.value(n.Args[1])).Op("+").Id("coefficient")
		}
		steps = append(steps, w.variable(n).Op("=").Add(next))
	}
	w.out = append(w.out, jen.For(header).Block(steps...))
}
