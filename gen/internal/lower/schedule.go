package lower

import (
	"cmp"
	"maps"
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

const (
	// longestRun is the most operations of one chain between those of the
	// others. It is short enough for any processor to overlap the runs.
	longestRun = 5
	// lag is how many operations each chain starts after the one before, so
	// that they do not all want the divider, or their most registers, at once.
	lag = 4

	shortestStage, longestStage = 6, 12
)

// IsShared reports whether n is the same in every chain and is there already.
func IsShared(n *dag.Node) bool { return n.Op == dag.Const || n.Op == dag.Uniform }

// Schedule returns the operations of a body in order, for several independent
// chains of elements, which are interleaved to hide latency. Every Require
// comes before any other effect, the copies of a looping operation are
// together, and a chain reads all before it writes.
func Schedule(roots []*dag.Node, chains int) []*dag.Node { return interleave(order(roots), chains) }

// window is about how many operations of one chain a processor sees ahead.
const window = 40

// ScheduleFew is Schedule for a block of a Program, whose few chains cannot hide the latency of a long
// formula. Its operations go in the order of their deadlines, so that independent parts overlap.
func ScheduleFew(roots []*dag.Node, chains int) []*dag.Node {
	code := order(roots)
	if len(code) > window {
		left := map[*dag.Node]int{} // the cycles from the start of each to the end of the block
		for _, n := range slices.Backward(code) {
			if !n.Op.IsEffect() {
				left[n] += cmp.Or(latencies[n.Op], 2)
			}
			for _, arg := range n.Args {
				left[arg] = max(left[arg], left[n])
			}
		}
		slices.SortStableFunc(code, func(a, b *dag.Node) int { return left[b] - left[a] })
	}
	return interleave(code, chains)
}

// latencies has the usual cycles of the operations that take more than 2.
var latencies = map[dag.Op]int{
	dag.Div: 14, dag.Sqrt: 20, dag.Mul: 3, dag.MulAdd: 4, dag.NegMulAdd: 4, dag.Read: 6,
	dag.Less: 4, dag.LessEq: 4, dag.Equal: 4, dag.NotEqual: 4,
}

func interleave(chain []*dag.Node, chains int) []*dag.Node {
	type turn struct {
		run         []*dag.Node
		chain, time int
	}
	type instance struct {
		n     *dag.Node
		chain int
	}
	var code []*dag.Node
	copies := map[instance]*dag.Node{}
	for _, phase := range phases(chain, 1, longestRun) {
		var turns []turn
		time := 0
		for _, run := range phase {
			for chain := range chains {
				turns = append(turns, turn{run, chain, time + lag*chain})
			}
			time += len(run)
		}
		slices.SortStableFunc(turns, func(a, b turn) int { return a.time - b.time })
		for _, t := range turns {
			for _, n := range t.run {
				c := n.With()
				c.Chain = t.chain
				for _, arg := range n.Args {
					c.Args = append(c.Args, cmp.Or(copies[instance{arg, t.chain}], arg))
				}
				copies[instance{n, t.chain}] = c
				code = append(code, c)
			}
		}
	}
	return code
}

// Stages cuts one chain into pieces, each so short that a loop over it alone
// has several elements in flight.
func Stages(roots []*dag.Node) [][]*dag.Node {
	stages := slices.Concat(phases(order(roots), shortestStage, longestStage)...)
	// The stores come last, and the parts of a complex element go as one.
	first := slices.IndexFunc(stages, func(stage []*dag.Node) bool { return stage[len(stage)-1].Op == dag.Store })
	if first < 0 {
		return stages
	}
	return append(stages[:first], slices.Concat(stages[first:]...))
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

// Depth returns the length of the longest path through a body.
func Depth(roots []*dag.Node) int { return slices.Max(slices.Collect(maps.Values(depths(roots)))) }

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
		if slices.Contains([]dag.Op{dag.Store, dag.Put, dag.Write, dag.Set}, root.Op) {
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

// phases cuts a chain at the points that all chains must reach before any goes on:
// after the last Require, and before and after each loop. It then cuts each phase
// into runs, between which the schedule switches chains. Those cuts go where few
// values are live, because each live value takes a register in every chain.
func phases(code []*dag.Node, shortest, longest int) [][][]*dag.Node {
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
	meetBefore := func(i int) bool { return i == 0 || code[i-1].Op.IsLoop() || code[i].Op.IsLoop() || i-1 == lastRequire }
	var out [][][]*dag.Node
	for start := 0; start < len(code); {
		best := start
		for end := start + 1; end < min(start+longest, len(code)) && !meetBefore(end); end++ {
			if end < start+shortest || live[end] < live[best] {
				best = end
			}
		}
		if meetBefore(start) {
			out = append(out, nil)
		}
		out[len(out)-1] = append(out[len(out)-1], code[start:best+1])
		start = best + 1
	}
	return out
}
