package portable

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/proxkernel/prox/gen/internal/lower"
	"github.com/proxkernel/prox/internal/dag"
)

// Program returns the statements of the points.Body of k, whose tiles hold one point each.
func Program(k *dag.Kernel) []jen.Code {
	w := &writer{Kernel: k}
	w.begin(nil)
	var body []jen.Code
	var used []uint64
	for _, s := range dag.Flatten(k.Program.Body) {
		for _, root := range s.Roots {
			if root.Op == dag.Set && !slices.Contains(used, root.Imm) {
				used = append(used, root.Imm)
			}
		}
	}
	if used != nil {
		body = append(body, jen.Var().ListFunc(func(g *jen.Group) {
			for _, v := range used {
				g.Add(stateVariable(v))
			}
		}).Id(k.Format().String()))
	}
	tile := jen.Id("tile").Op(":=").Id("tile").Index(jen.Id("at").Op("*").Id("size"), jen.Empty())
	work := w.body(k.Program.Body)
	if k.HasWindows() {
		work = []jen.Code{eachEntry(len(k.Program.Windows), work)}
	}
	return append(body, jen.For(jen.Id("at").Op(":=").Range().Id("tiles")).Block(append([]jen.Code{tile}, work...)...))
}

// eachEntry returns the loop that does work for each entry of a list of so many windows.
func eachEntry(windows int, work []jen.Code) jen.Code {
	var open []jen.Code
	for w := range windows {
		open = append(open, jen.Id(window(w)).Op(":=").Id("tile").Index(jen.Id("p").Index(jen.Lit(w)), jen.Empty()))
	}
	return jen.For(jen.Id("p").Op(":=").Id("pairs"), jen.Id("p").Index(jen.Lit(0)).Op(">=").Lit(0), jen.Id("p").Op("=").Id("p").Index(jen.Lit(windows), jen.Empty())).
		Block(append(open, work...)...)
}

func window(w int) string { return fmt.Sprint("w", w) }

func stateVariable(v uint64) *jen.Statement { return jen.Id(fmt.Sprint("s", v)) }

func counter(c int) *jen.Statement { return jen.Id(fmt.Sprint("i", c)) }

// integer returns scale·i + offset.
func integer(i dag.Index, scale, offset int) *jen.Statement {
	var terms []string
	for at, factor := range append([]int{i.Len}, i.Counter[:]...) {
		name := fmt.Sprint("i", at-1)
		if at == 0 {
			name = "n"
		}
		if factor*scale == 1 {
			terms = append(terms, name)
		} else if factor != 0 {
			terms = append(terms, fmt.Sprint(factor*scale, "*", name))
		}
	}
	if offset += scale * i.Const; offset != 0 || terms == nil {
		terms = append(terms, fmt.Sprint(offset))
	}
	return jen.Id(strings.ReplaceAll(strings.Join(terms, "+"), "+-", "-"))
}

// memory returns the entry that a Read or a Write means.
func (w *writer) memory(n *dag.Node) *jen.Statement {
	a, name := w.Program.Addresses[n.Imm], "tile"
	if a.IsShared() {
		name = "shared"
	} else if a.Area == dag.InWindow {
		name = window(a.Number)
	}
	return jen.Id(name).Index(integer(a.Index.Variable(), w.Program.Pitch(), w.Offset(a, 1)))
}

func (w *writer) body(body []*dag.Statement) (code []jen.Code) {
	for _, s := range body {
		i, from, to := counter(s.Counter), integer(s.From, 1, 0), integer(s.To, 1, 0)
		switch s.Kind {
		case dag.Block:
			code = append(code, w.statements(lower.Schedule(lower.Block(s.Roots, w.Format(), target), 1))...)
		case dag.Up:
			code = append(code, jen.For(jen.Add(i).Op(":=").Add(from), jen.Add(i).Op("<").Add(to), jen.Add(i).Op("++")).Block(w.body(s.Body)...))
		case dag.Down:
			code = append(code, jen.For(jen.Add(i).Op(":=").Add(integer(s.To, 1, -1)), jen.Add(i).Op(">=").Add(from), jen.Add(i).Op("--")).Block(w.body(s.Body)...))
		case dag.Pairs:
			at := func(i int) *jen.Statement { return jen.Id("p").Index(jen.Lit(i)) }
			both := jen.List(i, counter(s.Counter+1)).Op(":=").List(jen.Int().Call(at(0)), jen.Int().Call(at(1)))
			code = append(code, jen.For(jen.Id("p").Op(":=").Id("pairs"), at(1).Op("!=").Lit(0), jen.Id("p").Op("=").Id("p").Index(jen.Lit(2), jen.Empty())).
				Block(append([]jen.Code{both}, w.body(s.Body)...)...))
		case dag.Exit:
			code = append(code, jen.If(stateVariable(uint64(s.Variable)).Op("==").Lit(0)).Block(jen.Break()))
		}
	}
	return code
}
