package lower

import (
	"cmp"
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// longestRun is the most operations of one chain between those of the others.
// It is short enough for any processor to overlap the runs.
const longestRun = 5

// IsShared reports whether n is the same in every chain and is there already.
func IsShared(n *dag.Node) bool { return n.Op == dag.Const || n.Op == dag.Uniform }

// Schedule returns the operations of a body in order, for several independent
// chains of elements, which are interleaved to hide latency. Every Require
// comes before any other effect, and a chain reads all before it writes.
func Schedule(roots []*dag.Node, chains int) []*dag.Node {
	copies := make([]map[*dag.Node]*dag.Node, chains)
	for chain := range copies {
		copies[chain] = map[*dag.Node]*dag.Node{}
	}
	var code []*dag.Node
	for _, run := range runs(order(roots)) {
		for chain, copyOf := range copies {
			for _, n := range run {
				c := n.With()
				c.Chain = chain
				for _, arg := range n.Args {
					c.Args = append(c.Args, cmp.Or(copyOf[arg], arg))
				}
				copyOf[n] = c
				code = append(code, c)
			}
		}
	}
	return code
}

// depths returns the length of the longest path from each node to a leaf.
func depths(roots []*dag.Node) map[*dag.Node]int {
	depth := map[*dag.Node]int{}
	for _, n := range dag.Order(roots...) {
		for _, arg := range n.Args {
			depth[n] = max(depth[n], depth[arg]+1)
		}
	}
	return depth
}

// order lists one chain. It computes the deepest argument first, so that the
// shallow ones do not wait in registers.
func order(roots []*dag.Node) []*dag.Node {
	depth := depths(roots)
	var code []*dag.Node
	seen := map[*dag.Node]bool{}
	var visit func(n *dag.Node)
	visit = func(n *dag.Node) {
		if seen[n] || IsShared(n) {
			return
		}
		seen[n] = true
		deepestFirst := func(a, b *dag.Node) int { return depth[b] - depth[a] }
		for _, arg := range slices.SortedStableFunc(slices.Values(n.Args), deepestFirst) {
			visit(arg)
		}
		code = append(code, n)
	}
	for _, root := range roots {
		if root.Op == dag.Store || root.Op == dag.Put {
			visit(root.Args[0])
		} else {
			visit(root)
		}
	}
	for _, root := range roots {
		visit(root)
	}
	return code
}

// runs cuts a chain where few values are live, because each of those takes a
// register in every chain.
func runs(code []*dag.Node) [][]*dag.Node {
	lastUse, lastRequire := map[*dag.Node]int{}, -1
	for i, n := range code {
		for _, arg := range n.Args {
			lastUse[arg] = i
		}
		if n.Op == dag.Require {
			lastRequire = i
		}
	}
	live := make([]int, len(code)) // after each operation
	for i, n := range code {
		for j := i; j < lastUse[n]; j++ {
			live[j]++
			if n.Op.IsCondition() { // these have the fewest registers
				live[j] += 2
			}
		}
	}
	var out [][]*dag.Node
	for start := 0; start < len(code); {
		best := start
		for end := start + 1; end < min(start+longestRun, len(code)); end++ {
			if code[end-1].Op.IsLoop() || code[end].Op.IsLoop() || end-1 == lastRequire {
				break
			}
			if live[end] < live[best] {
				best = end
			}
		}
		out = append(out, code[start:best+1])
		start = best + 1
	}
	return out
}
