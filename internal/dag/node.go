// Package dag is the form in which templates reach the generator: a graph of
// operations on one element, and a description of the kernel's parameters.
package dag

import (
	"math"
	"slices"
)

// Node is one operation. Nodes are never changed once they are built.
type Node struct {
	Op   Op
	Args []*Node
	Name string // the parameter, slice or result that the operation names
	Imm  uint64 // a constant's bits, a shift, or a part of a slice's element
	// Chain numbers the copies of a node in an unrolled body. Each copy of the body is
	// an independent dependency chain, which works on its own vector of elements.
	Chain int
	// Parameter is set on a Param or a Load that is a parameter of an operator. The
	// generator's passes have no use for it, and drop it.
	Parameter *Parameter
}

// New returns a node with no name and no immediate.
func New(op Op, args ...*Node) *Node { return &Node{Op: op, Args: args} }

// NewNumber returns a constant that has no format yet.
func NewNumber(v float64) *Node { return &Node{Op: Number, Imm: math.Float64bits(v)} }

// With returns n with other arguments.
func (n *Node) With(args ...*Node) *Node {
	return &Node{Op: n.Op, Args: args, Name: n.Name, Imm: n.Imm, Chain: n.Chain}
}

// IsZero reports whether n is the constant +0.
func (n *Node) IsZero() bool { return (n.Op == Number || n.Op == Const) && n.Imm == 0 }

// Order returns each node that the roots depend on once, after its arguments.
func Order(roots ...*Node) []*Node {
	var order []*Node
	seen := map[*Node]bool{}
	var visit func(n *Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, arg := range n.Args {
			visit(arg)
		}
		order = append(order, n)
	}
	for _, root := range roots {
		visit(root)
	}
	return order
}

// Uses reports whether any node that the roots depend on satisfies match.
func Uses(match func(*Node) bool, roots ...*Node) bool {
	return slices.ContainsFunc(Order(roots...), match)
}

// Same reports whether a and b are the same operations on the same leaves.
func Same(a, b *Node) bool {
	merged := Rewrite([]*Node{a, b}, func(*Node) *Node { return nil })
	return merged[0] == merged[1]
}

// Rewrite applies rule to every node, arguments first, and again to whatever
// it builds, until it returns nil. Equal nodes come out as one.
func Rewrite(roots []*Node, rule func(*Node) *Node) []*Node {
	type identity struct {
		op   Op
		name string
		imm  uint64
		args [3]*Node
	}
	done := map[*Node]*Node{}
	equal := map[identity]*Node{}
	var visit func(n *Node) *Node
	visitAll := func(nodes []*Node) []*Node {
		out := make([]*Node, len(nodes))
		for i, n := range nodes {
			out[i] = visit(n)
		}
		return out
	}
	visit = func(n *Node) *Node {
		if out, ok := done[n]; ok {
			return out
		}
		args := visitAll(n.Args)
		id := identity{op: n.Op, name: n.Name, imm: n.Imm}
		copy(id.args[:], args)
		out, ok := equal[id]
		if !ok {
			out = n.With(args...)
			if replacement := rule(out); replacement != nil {
				out = visit(replacement)
			}
			equal[id] = out
		}
		done[n], done[out] = out, out
		return out
	}
	return visitAll(roots)
}
