// Package lower holds the passes that every target shares. In order:
//
//	specialise  gives constants the kernel's format, and simplifies a few patterns
//	expand      spells out the operations that the target lacks
//	hoist       moves what is the same for all elements ahead of the loop
//	split       separates the usual path from the careful one
//	schedule    orders a body and interleaves copies of it
//
// A uniform is a value that is the same for all elements. The usual path is the fast
// one: it assumes that the condition of every Usually holds. The careful path
// computes both sides of each, and so takes any element.
package lower

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// Target is what the passes know of an instruction set.
type Target struct {
	// Native lists the operations that have an expansion but need none here.
	Native []dag.Op
	// EstimateError bounds the relative error of Estimate. It is 0 if the
	// target divides by a square root instead.
	EstimateError float64
}

// Program is a kernel that has been through every pass but the last.
type Program struct {
	// Prologue has a Hoist for each uniform, by its number.
	Prologue []*dag.Node
	// Usual is the body for elements that satisfy its leading Require roots.
	Usual []*dag.Node
	// Careful is the body for any element. It agrees with Usual bit for bit.
	Careful []*dag.Node
}

// HasRequire reports whether some elements need the careful body.
func (p Program) HasRequire() bool { return p.Usual[0].Op == dag.Require }

// Lower runs the passes on k.
func Lower(k *dag.Kernel, target Target) Program {
	roots := specialise(k.Roots, k.Format())
	roots = Expand(roots, k.Format(), target)
	prologue, roots := hoist(roots)
	// A Select may need expanding where the Usually that it comes from did not.
	return Program{
		Prologue: Expand(careful(prologue), k.Format(), target),
		Usual:    usual(roots),
		Careful:  Expand(careful(roots), k.Format(), target),
	}
}

// Block runs the passes on a block of a dag.Program, which has only a careful path. The
// Sets come last, and none of them reads a variable that another changes.
func Block(roots []*dag.Node, format dag.Format, target Target) []*dag.Node {
	roots = Expand(careful(Expand(specialise(roots, format), format, target)), format, target)
	var writes, sets []*dag.Node
	for _, root := range roots {
		value := root.Args[0]
		switch changed := func(n *dag.Node) bool { return n.Op == dag.Set && n.Imm == value.Imm }; {
		case root.Op == dag.Write:
			writes = append(writes, root)
		case value.Op == dag.Get && slices.ContainsFunc(sets, changed):
			sets = append(sets, root.With(dag.New(dag.Or, value, value))) // a copy
		default:
			sets = append(sets, root)
		}
	}
	return append(writes, sets...)
}

func specialise(roots []*dag.Node, format dag.Format) []*dag.Node {
	return dag.Rewrite(roots, func(n *dag.Node) *dag.Node {
		switch {
		case n.Op == dag.Number:
			return format.Const(math.Float64frombits(n.Imm))
		case n.Op == dag.ByWidth && format == dag.Float64:
			return n.Args[0]
		case n.Op == dag.ByWidth:
			return n.Args[1]
		case (n.Op == dag.Both || n.Op == dag.Either) && n.Args[0] == n.Args[1]:
			return n.Args[0]
		case n.Op == dag.Sub && n.Args[1].Op == dag.Limit && n.Args[1].Args[0] == n.Args[0]:
			// In the soft threshold a − Limit(a, b), a NaN shows through the first a.
			return n.With(n.Args[0], dag.New(dag.LooseLimit, n.Args[1].Args...))
		case n.Op == dag.Neg && n.Args[0].Op == dag.Const:
			return format.Const(-format.Value(n.Args[0].Imm))
		}
		return nil
	})
}

// hoist replaces each largest subgraph that reads no slice by a Uniform.
// Conditions stay, because few targets have registers to spare for them.
func hoist(roots []*dag.Node) (prologue, body []*dag.Node) {
	varies := map[*dag.Node]bool{}
	for _, n := range dag.Order(roots...) {
		varies[n] = n.Op == dag.Load || n.Op.IsEffect() ||
			slices.ContainsFunc(n.Args, func(arg *dag.Node) bool { return varies[arg] })
	}
	body = topDown(roots, func(n *dag.Node) *dag.Node {
		if varies[n] || n.Op == dag.Const || n.Op == dag.Uniform || n.Op.IsCondition() {
			return nil
		}
		number := uint64(len(prologue))
		prologue = append(prologue, &dag.Node{Op: dag.Hoist, Args: []*dag.Node{n}, Imm: number})
		return &dag.Node{Op: dag.Uniform, Imm: number}
	})
	return prologue, body
}

func careful(roots []*dag.Node) []*dag.Node {
	return dag.Rewrite(roots, func(n *dag.Node) *dag.Node {
		if n.Op != dag.Usually {
			return nil
		}
		return dag.New(dag.Select, n.Args...)
	})
}

// usual takes the first branch of every Usually, and requires its condition.
func usual(roots []*dag.Node) []*dag.Node {
	var conditions []*dag.Node
	var require func(c *dag.Node)
	require = func(c *dag.Node) {
		if c.Op == dag.Both {
			require(c.Args[0])
			require(c.Args[1])
		} else if !slices.Contains(conditions, c) {
			conditions = append(conditions, c)
		}
	}
	firstBranch := func(n *dag.Node) *dag.Node {
		if n.Op != dag.Usually {
			return nil
		}
		require(n.Args[0])
		return n.Args[1]
	}
	// A condition may itself rest on a Usually, so go round until none is new.
	for {
		var all []*dag.Node
		for _, c := range conditions {
			all = append(all, dag.New(dag.Require, c))
		}
		known := len(conditions)
		body := topDown(append(all, roots...), firstBranch)
		if len(conditions) == known {
			return dag.Rewrite(body, func(*dag.Node) *dag.Node { return nil })
		}
	}
}

// topDown is dag.Rewrite for a rule that must not see what it cuts off.
func topDown(roots []*dag.Node, rule func(*dag.Node) *dag.Node) []*dag.Node {
	done := map[*dag.Node]*dag.Node{}
	var visit func(nodes ...*dag.Node) []*dag.Node
	visit = func(nodes ...*dag.Node) []*dag.Node {
		out := make([]*dag.Node, len(nodes))
		for i, n := range nodes {
			if done[n] == nil {
				if replacement := rule(n); replacement != nil {
					done[n] = visit(replacement)[0]
				} else {
					done[n] = n.With(visit(n.Args...)...)
				}
			}
			out[i] = done[n]
		}
		return out
	}
	return visit(roots...)
}
