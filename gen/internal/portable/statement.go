package portable

import (
	"fmt"
	"math"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

const supportPath = "github.com/proxkernel/prox/kernels/support"

var operators = map[dag.Op]string{
	dag.Add: "+", dag.Sub: "-", dag.Mul: "*", dag.Div: "/",
	dag.Less: "<", dag.LessEq: "<=", dag.Equal: "==", dag.NotEqual: "!=", dag.Both: "&&", dag.Either: "||",
	dag.And: "&", dag.Or: "|", dag.Xor: "^", dag.ShiftLeft: "<<", dag.ShiftRight: ">>",
}

// writer turns scheduled operations into statements.
type writer struct {
	*dag.Kernel
	names  map[*dag.Node]string
	arrays map[*dag.Node]bool
	// index returns the position of a node's element in the slices and arrays.
	index  func(*dag.Node) jen.Code
	stored map[string]*dag.Node                 // real parts that wait for their imaginary parts
	round  func(op dag.Op, a jen.Code) jen.Code // see Formula
	out    []jen.Code
}

// begin starts a new scope.
func (w *writer) begin(index func(*dag.Node) jen.Code) {
	*w = writer{Kernel: w.Kernel, round: w.round, index: index, names: map[*dag.Node]string{}, arrays: map[*dag.Node]bool{}, stored: map[string]*dag.Node{}}
}

func (w *writer) statements(code []*dag.Node) []jen.Code {
	w.out = nil
	for _, n := range code {
		w.statement(n)
	}
	return w.out
}

// isBits reports whether n's variable is an unsigned integer. Choices are made
// on integers, for which Go uses conditional moves rather than branches.
func isBits(n *dag.Node) bool {
	return slices.Contains([]dag.Op{dag.And, dag.Or, dag.Xor, dag.ShiftLeft, dag.ShiftRight, dag.Select, dag.LooseLimit}, n.Op)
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
	if w.names[n] == "" {
		w.names[n] = fmt.Sprint("v", len(w.names))
	}
	if w.arrays[n] {
		return jen.Id(w.names[n]).Index(w.index(n))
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
		return w.literal(n.Imm)
	case isBits(n):
		return w.variable(n)
	}
	return w.cast("bits", w.variable(n))
}

func (w *writer) define(n *dag.Node, value jen.Code) {
	assign := ":="
	if w.arrays[n] {
		assign = "="
	}
	w.out = append(w.out, w.variable(n).Op(assign).Add(value))
}

func (w *writer) declareArray(n *dag.Node) jen.Code {
	element := w.Format().String()
	if isBits(n) {
		element = w.unsigned()
	} else if n.Op.IsCondition() {
		element = "bool"
	}
	declaration := jen.Var().Add(w.variable(n)).Index(jen.Lit(stagedBlock)).Id(element)
	w.arrays[n] = true
	return declaration
}

func (w *writer) unsigned() string { return fmt.Sprint("uint", int(w.Format())) }

func (w *writer) literal(bits uint64) *jen.Statement {
	return jen.Id(w.unsigned()).Call(jen.Id(fmt.Sprintf("%#x", bits)))
}

// entry returns the element of a slice that a Load or a Store means.
func (w *writer) entry(n *dag.Node) (entry *jen.Statement, isComplex bool) {
	return jen.Id(n.Name).Index(w.index(n)), w.ElementOf(w.Slices[w.Index(n.Name)]).Complex
}

func (w *writer) statement(n *dag.Node) {
	arg := func(i int) *jen.Statement {
		// Go would fold two constants itself, and refuse a result that overflows.
		if i == 0 && len(n.Args) > 1 && n.Args[0].Op == dag.Const && n.Args[1].Op == dag.Const {
			return w.cast("frombits", w.bits(n.Args[0]))
		}
		return w.value(n.Args[i])
	}
	switch n.Op {
	case dag.Param:
		w.define(n, jen.Id(lower.ArgName(n.Name)))
	case dag.Get:
		w.define(n, stateVariable(n.Imm))
	case dag.Read:
		w.define(n, w.memory(n))
	case dag.SeriesHead:
		w.define(n, jen.Id(lower.ArgName(n.Name)).Index(jen.Lit(0)))
	case dag.Load:
		entry, isComplex := w.entry(n)
		if isComplex {
			entry = jen.Id([]string{"real", "imag"}[n.Imm]).Call(entry)
		}
		w.define(n, w.convert(entry))
	case dag.Mul:
		w.define(n, w.product(arg(0), arg(1)))
	case dag.MulAdd:
		w.define(n, w.product(arg(0), arg(1)).Op("+").Add(arg(2)))
	case dag.NegMulAdd:
		w.define(n, arg(2).Op("-").Add(w.product(arg(0), arg(1))))
	case dag.Neg:
		w.define(n, jen.Op("-").Add(arg(0)))
	case dag.RoundDown, dag.Predecessor:
		w.define(n, w.round(n.Op, arg(0)))
	case dag.Sqrt:
		w.define(n, w.sqrt(arg(0)))
	case dag.And, dag.Or, dag.Xor:
		w.define(n, w.bits(n.Args[0]).Op(operators[n.Op]).Add(w.bits(n.Args[1])))
	case dag.ShiftLeft, dag.ShiftRight:
		w.define(n, w.bits(n.Args[0]).Op(operators[n.Op]).Lit(int(n.Imm)))
	case dag.Select:
		w.define(n, jen.Qual(supportPath, "Choose").Call(arg(0), w.bits(n.Args[1]), w.bits(n.Args[2])))
	case dag.LooseLimit:
		// Magnitudes are in the order of their encodings.
		sign := w.literal(1 << (w.Format() - 1))
		magnitude := func(i int) jen.Code { return w.bits(n.Args[i]).Op("&^").Add(sign) }
		w.define(n, jen.Min(magnitude(1), w.literal(w.Format().Bits(w.Format().Largest())), magnitude(0)).
			Op("|").Add(w.bits(n.Args[0])).Op("&").Add(sign))
	case dag.SeriesLoop, dag.Roots:
		w.define(n, arg(0))
		w.out = append(w.out, loopHeader(n).Block(w.step(n, w.variable(n))))
	default:
		if n.Op.IsEffect() {
			w.effect(n, arg(0))
		} else {
			w.define(n, arg(0).Op(operators[n.Op]).Add(arg(1)))
		}
	}
}

// product returns a·b, converted so that it is never fused into a sum. Left to
// itself, the compiler fuses in one loop and not in another.
func (w *writer) product(a, b jen.Code) *jen.Statement { return w.convert(jen.Add(a).Op("*").Add(b)) }

func (w *writer) sqrt(v jen.Code) jen.Code {
	return w.convert(jen.Qual("math", "Sqrt").Call(jen.Float64().Call(v)))
}

func (w *writer) effect(n *dag.Node, v *jen.Statement) {
	var statement jen.Code
	switch n.Op {
	case dag.Hoist:
		statement = jen.Id(fmt.Sprint("u", n.Imm)).Op(":=").Add(v)
	case dag.Set:
		statement = stateVariable(n.Imm).Op("=").Add(v)
	case dag.Write:
		statement = w.memory(n).Op("=").Add(v)
	case dag.Require:
		statement = jen.If(jen.Op("!").Add(v)).Block(jen.Break().Id("usual"))
	case dag.Sum:
		statement = total(n, n.Chain).Op("+=").Float64().Call(v)
	case dag.Largest:
		term := jen.Id("candidate")
		statement = jen.If(jen.Add(term).Op(":=").Float64().Call(v), jen.Add(term).Op(">").Add(total(n, n.Chain)).
			Op("||").Add(term).Op("!=").Add(term)).Block(total(n, n.Chain).Op("=").Add(term))
	default:
		entry, isComplex := w.entry(n)
		key := fmt.Sprint(n.Name, " ", n.Chain)
		if isComplex && n.Imm == 0 {
			w.stored[key] = n.Args[0]
			return
		}
		if isComplex {
			v = jen.Complex(w.value(w.stored[key]), v)
		}
		statement = entry.Op("=").Add(v)
	}
	w.out = append(w.out, statement)
}

func loopHeader(n *dag.Node) *jen.Statement {
	source := jen.Id(lower.ArgName(n.Name))
	if n.Op == dag.Roots {
		return jen.For(jen.Range().Add(source))
	}
	return jen.For(jen.List(jen.Id("_"), jen.Id("coefficient")).Op(":=").Range().Add(source).Index(jen.Lit(1).Op(":")))
}

// step returns one turn of a looping operation.
func (w *writer) step(n *dag.Node, running jen.Code) jen.Code {
	if n.Op == dag.Roots {
		return jen.Add(running).Op("=").Add(w.sqrt(running))
	}
	return jen.Add(running).Op("=").Add(w.product(running, w.value(n.Args[1]))).Op("+").Id("coefficient")
}
