package portable

import (
	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

// gathered is the number of elements that Sparse filters at once. A byte indexes
// them with no bounds check.
const gathered = 256

// Sparse returns the body of a function like Body's for a kernel with a Zero
// condition. It gathers the elements that fail the condition, without a branch,
// and runs dense, a call of Body's function on a slice in place, on those alone.
func Sparse(k *dag.Kernel, dense func(values jen.Code) jen.Code) []jen.Code {
	test := *k
	test.Roots = []*dag.Node{dag.New(dag.Require, k.Zero)}
	program := lower.Lower(&test, target)
	w := &writer{Kernel: k}
	dst, x := jen.Id(k.Slices[0].Name), jen.Id(k.Slices[1].Name)
	n, i, count, values, positions := jen.Id("n"), jen.Id("i"), jen.Id("keptCount"), jen.Id("keptValues"), jen.Id("keptIndex")
	at := func(array, index jen.Code) *jen.Statement { return jen.Add(array).Index(index) }

	body := w.single(program.Prologue)
	w.begin(func(*dag.Node) jen.Code { return i })
	code := lower.Schedule(program.Careful, 1)
	last := len(code) - 1
	filter := append(w.statements(code[:last]),
		jen.List(at(values, jen.Uint8().Call(count)), at(positions, jen.Uint8().Call(count)), at(dst, i)).
			Op("=").List(at(x, i), jen.Uint8().Call(i), jen.Lit(0)),
		jen.Add(count).Op("+=").Qual(supportPath, "Choose").Types(jen.Uint32()).Call(w.value(code[last].Args[0]), jen.Lit(0), jen.Lit(1)))
	return append(body,
		jen.Var().Add(values).Index(jen.Lit(gathered)).Id(k.ElementOf(k.Slices[0]).String()),
		jen.Var().Add(positions).Index(jen.Lit(gathered)).Uint8(),
		jen.For(jen.Len(x).Op(">").Lit(0)).Block(
			jen.List(n, count).Op(":=").List(jen.Min(jen.Len(x), jen.Lit(gathered)), jen.Uint32().Call(jen.Lit(0))),
			jen.For(jen.Add(i).Op(":=").Range().Add(n)).Block(filter...),
			dense(at(values, jen.Op(":").Add(count))),
			jen.For(jen.Add(i).Op(":=").Range().Add(count)).Block(at(dst, at(positions, i)).Op("=").Add(at(values, i))),
			jen.List(dst, x).Op("=").List(at(dst, jen.Add(n).Op(":")), at(x, jen.Add(n).Op(":"))),
		))
}
