package templates

import (
	"slices"
	"strconv"

	"github.com/proxkernel/prox/internal/dag"
)

// finishProgram gives g the Program that the template has built.
func (f *flow) finishProgram(g *dag.Kernel) {
	if g.Zero != nil || g.Setup != nil || slices.ContainsFunc(g.Scalars, func(s dag.Scalar) bool { return s.Check == dag.Strength }) {
		panic(misuse("a kernel with loops or points can have no ZeroWhere and no Strength"))
	}
	hasPoints := slices.ContainsFunc(g.Inputs(), func(s dag.Slice) bool { return s.Shape == dag.OfPoints })
	if !hasPoints && (g.HasPoints() || f.Arrays > 0 || f.gaveUp.node != nil) {
		panic(misuse("it needs an InPoint"))
	}
	if slices.ContainsFunc(g.Slices, func(s dag.Slice) bool { return s.Scales != "" }) && (f.Wide || len(g.Outputs()) > 1) {
		panic(misuse("OutScaled must be the only output, and cannot go with InFloat64"))
	}
	cell := func() dag.Address {
		f.Cells++
		return dag.Address{Area: dag.InCell, Number: f.Cells - 1}
	}
	for _, s := range g.Inputs() {
		if s.Area() == dag.InCell {
			f.Slots[s.Name] = cell().Number
		}
	}
	for _, root := range g.Roots {
		a := cell()
		f.Slots[root.Name] = a.Number
		f.effect(dag.Write, f.address(a), Expr{node: root.Args[0]})
	}
	if f.gaveUp.node != nil {
		a, flag, mark := cell(), f.address(dag.Address{Area: dag.InFlag}), f.gaveUp
		f.GiveUp = a.Number
		f.effect(dag.Write, f.address(a), mark)
		f.effect(dag.Write, flag, Max(mark, f.read(flag)))
	}
	f.link(g)
}

// link makes the blocks stand alone, and gives g the result.
func (f *flow) link(g *dag.Kernel) {
	l := &linker{flow: f, kernel: g, homes: map[*dag.Node]int{}, carriers: map[*dag.Node]uint64{}}
	l.link()
	for more := true; more; {
		more = f.dropUnread()
	}
	f.Body = withoutEmptyBlocks(f.scope.loop.Body)
	g.Program = &f.Program
}

// linker makes each block stand alone. An expression is computed in its home, the first
// block that has all its leaves, and a variable carries it from there to later blocks.
// That also takes out of a loop whatever does not change in it.
type linker struct {
	*flow
	kernel   *dag.Kernel
	homes    map[*dag.Node]int
	carriers map[*dag.Node]uint64
}

// anywhere is the home of what each block can have for itself at no cost.
const anywhere = -1

func (l *linker) home(n *dag.Node) int {
	home, known := l.homes[n]
	if known {
		return home
	}
	if home = anywhere; n.Op == dag.Get || n.Op == dag.Read {
		home, _ = strconv.Atoi(n.Name)
	}
	for _, arg := range n.Args {
		if home = max(home, l.home(arg)); arg.Op == dag.Param || arg.Op == dag.Load {
			home = max(home, 0)
		}
	}
	l.homes[n] = home
	return home
}

// link goes backwards, since a block adds to the work of earlier ones.
func (l *linker) link() {
	for at, b := range slices.Backward(l.blocks) {
		done := map[*dag.Node]*dag.Node{}
		var local func(n *dag.Node) *dag.Node
		local = func(n *dag.Node) *dag.Node {
			if done[n] != nil {
				return done[n]
			}
			out := &dag.Node{Op: n.Op, Imm: n.Imm}
			switch home := l.home(n); {
			case n.Op == dag.Param:
				number := 1 + slices.IndexFunc(l.kernel.Scalars, func(s dag.Scalar) bool { return s.Name == n.Name })
				out.Op, out.Imm = dag.Read, l.address(dag.Address{Area: dag.InScalar, Number: number})
			case n.Op == dag.Load:
				out.Op, out.Imm = dag.Read, l.address(dag.Address{Area: dag.InCell, Number: l.Slots[n.Name]})
			case home != anywhere && home != at && !n.Op.IsCondition() && !n.Op.IsEffect():
				if !b.scope.within(l.blocks[home].scope) {
					panic(escaped)
				}
				out.Op, out.Imm = dag.Get, l.carrier(n, home)
			default:
				for _, arg := range n.Args {
					out.Args = append(out.Args, local(arg))
				}
			}
			done[n] = out
			return out
		}
		for i, root := range b.Roots {
			b.Roots[i] = local(root)
		}
	}
}

// carrier returns a variable that holds n from the end of its home on.
func (l *linker) carrier(n *dag.Node, home int) uint64 {
	if v, known := l.carriers[n]; known {
		return v
	}
	setFrom := func(first int, v uint64) bool {
		return slices.ContainsFunc(l.blocks[first:], func(b block) bool {
			return slices.ContainsFunc(b.Roots, func(root *dag.Node) bool { return root.Op == dag.Set && root.Imm == v })
		})
	}
	if n.Op == dag.Get && !setFrom(home, n.Imm) {
		return n.Imm
	}
	b := l.blocks[home]
	for _, root := range b.Roots {
		if root.Op == dag.Set && root.Args[0] == n && !setFrom(home+1, root.Imm) {
			return root.Imm
		}
	}
	l.carriers[n] = l.newVariable()
	b.Roots = append(b.Roots, &dag.Node{Op: dag.Set, Imm: l.carriers[n], Args: []*dag.Node{n}})
	return l.carriers[n]
}

// dropUnread removes the Sets of variables that nothing reads, and reports whether there were any.
func (f *flow) dropUnread() (dropped bool) {
	read := map[uint64]bool{}
	for _, s := range dag.Flatten(f.scope.loop.Body) {
		if s.Kind == dag.Exit {
			read[uint64(s.Variable)] = true
		}
		for _, n := range dag.Order(s.Roots...) {
			if n.Op == dag.Get {
				read[n.Imm] = true
			}
		}
	}
	for _, b := range f.blocks {
		before := len(b.Roots)
		b.Roots = slices.DeleteFunc(b.Roots, func(root *dag.Node) bool { return root.Op == dag.Set && !read[root.Imm] })
		dropped = dropped || len(b.Roots) < before
	}
	return dropped
}

func withoutEmptyBlocks(body []*dag.Statement) []*dag.Statement {
	for _, s := range body {
		s.Body = withoutEmptyBlocks(s.Body)
	}
	return slices.DeleteFunc(body, func(s *dag.Statement) bool { return s.Kind == dag.Block && len(s.Roots) == 0 })
}
