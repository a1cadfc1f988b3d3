// Package portable writes a kernel as unrolled Go.
package portable

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

const (
	// chains is the number of elements in an unrolled body.
	chains = 4
	// stagedBlock is the number of elements that go through each stage of a
	// heavy body together. Unrolling such a body does not hide its latency,
	// because the compiler puts the chains back one after another.
	stagedBlock = 16
)

// Go's min and max are slow where they must mend the processor's answer for NaN
// and zeros, so those are spelt out as choices too.
var target = lower.Target{Native: []dag.Op{dag.Neg, dag.LooseLimit}}

// Body returns the statements of a function that has k's slices and the
// arguments of lower.Args, and returns k's reductions.
func Body(k *dag.Kernel) []jen.Code {
	program := lower.Lower(k, target)
	w := &writer{Kernel: k}
	n, i := jen.Id("n"), jen.Id("i")

	body := []jen.Code{jen.Add(n).Op(":=").Len(jen.Id(k.Slices[0].Name))}
	for _, s := range k.Slices[1:] {
		body = append(body, jen.Id(s.Name).Op("=").Id(s.Name).Index(jen.Op(":").Add(n)))
	}
	body = append(body, w.single(program.Prologue)...)
	var results []jen.Code
	for _, r := range k.Reductions() {
		body = append(body, jen.Var().ListFunc(func(g *jen.Group) { totals(g, r) }).Float64())
		results = append(results, combine(r))
	}

	width, usual := chains, w.unroll
	if !lower.IsLight(k) {
		width, usual = stagedBlock, w.stage
	}
	var block []jen.Code
	for _, s := range k.Slices {
		if dag.Uses(func(n *dag.Node) bool { return n.Name == s.Name }, program.Usual...) {
			end := jen.Add(i).Op("+").Lit(width)
			block = append(block, jen.Id(s.Name).Op(":=").Id(s.Name).Index(i, end, end))
		}
	}
	// A Require breaks out of the first loop, and the second takes that block.
	blocks := jen.For(jen.Empty(), jen.Add(i).Op("<=").Add(n).Op("-").Lit(width), jen.Add(i).Op("+=").Lit(width)).
		Block(append(block, usual(program.Usual)...)...)
	if program.HasRequire() {
		blocks = jen.Id("usual").Op(":").Line().Add(blocks)
	}
	body = append(body, jen.For(jen.Add(i).Op(":=").Lit(0), jen.Add(i).Op("<").Add(n), jen.Empty()).Block(
		blocks,
		jen.For(jen.Id("j").Op(":=").Min(jen.Add(i).Op("+").Lit(width), n), jen.Add(i).Op("<").Id("j"), jen.Add(i).Op("++")).
			Block(w.single(program.Careful)...),
	))
	if results != nil {
		body = append(body, jen.Return(results...))
	}
	return body
}

// Formula returns statements that compute n in float64 and return it. Each of its
// leaves is in a variable that lower.ArgName names, and round spells RoundDown and
// Predecessor.
func Formula(n *dag.Node, round func(op dag.Op, a jen.Code) jen.Code) []jen.Code {
	roots := dag.Rewrite([]*dag.Node{dag.New(dag.Sum, n)}, func(n *dag.Node) *dag.Node {
		if n.Op == dag.Load {
			return &dag.Node{Op: dag.Param, Name: n.Name}
		}
		return nil
	})
	k := &dag.Kernel{Element: dag.Element{Format: dag.Float64}, Roots: roots}
	program, w := lower.Lower(k, target), &writer{Kernel: k, round: round}
	return append(w.single(program.Prologue), jen.Return(w.value(program.Careful[0].Args[0])))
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

// single returns the statements for element i.
func (w *writer) single(roots []*dag.Node) []jen.Code {
	w.begin(func(*dag.Node) jen.Code { return jen.Id("i") })
	return w.statements(lower.Schedule(roots, 1))
}

// unroll returns the statements for a block with one element in each chain.
func (w *writer) unroll(roots []*dag.Node) []jen.Code {
	w.begin(func(n *dag.Node) jen.Code { return jen.Lit(n.Chain) })
	return w.statements(lower.Schedule(roots, chains))
}

// stage returns a loop over a block for each stage of the body. Values pass
// from one stage to another in arrays.
func (w *writer) stage(roots []*dag.Node) []jen.Code {
	j := jen.Id("j")
	w.begin(func(*dag.Node) jen.Code { return j })
	stages := lower.Stages(roots)
	var code []jen.Code
	for at, stage := range stages {
		for _, later := range slices.Concat(stages[at+1:]...) {
			for _, arg := range later.Args {
				if slices.Contains(stage, arg) && !w.arrays[arg] {
					code = append(code, w.declareArray(arg))
				}
			}
		}
		stride, body := 1, []jen.Code(nil)
		if stage[0].Op.IsLoop() {
			stride, body = chains, w.interleave(stage[0])
		} else {
			body = w.statements(stage)
		}
		code = append(code, jen.For(jen.Add(j).Op(":=").Lit(0), jen.Add(j).Op("<=").Lit(stagedBlock-stride), jen.Add(j).Op("+=").Lit(stride)).Block(body...))
	}
	return code
}

// interleave returns a looping operation on the elements from j on, one in each chain.
func (w *writer) interleave(n *dag.Node) []jen.Code {
	defer func(index func(*dag.Node) jen.Code) { w.index = index }(w.index)
	var before, steps, after []jen.Code
	for chain := range chains {
		w.index = func(*dag.Node) jen.Code { return jen.Id("j").Op("+").Lit(chain) }
		running := jen.Id(fmt.Sprint("running", chain))
		before = append(before, jen.Add(running).Op(":=").Add(w.value(n.Args[0])))
		steps = append(steps, w.step(n, running))
		after = append(after, w.variable(n).Op("=").Add(running))
	}
	return slices.Concat(before, []jen.Code{loopHeader(n).Block(steps...)}, after)
}
