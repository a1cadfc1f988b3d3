package dag

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/network"
)

// Point is what a Program reads for one point, or what it gives, by name. A scalar, a
// number for each point and the term of a reduction are lists of one.
type Point map[string][]float64

// PointInterpreter is Interpreter for a kernel that has a Program. The function that
// it returns runs it on one point of n numbers, and reports whether it gave up.
func PointInterpreter(k *Kernel) func(in Point, n int, unfused bool) (out Point, gaveUp bool) {
	p, orders := k.Program, ordersOf(k.Program)
	return func(in Point, n int, unfused bool) (Point, bool) {
		r := &runner{Kernel: k, orders: orders, n: n, in: Inputs{Unfused: unfused},
			variables: make([]float64, p.Variables), values: map[*Node]float64{}, memory: map[Address][]float64{}}
		load := func(a Address, values ...float64) {
			for i, v := range values {
				r.entries(a)[i] = k.Format().Round(v)
			}
		}
		load(Address{Area: InScalar}, float64(n))
		for i, s := range k.Scalars {
			load(Address{Area: InScalar, Number: 1 + i}, in[s.Name]...)
		}
		for _, s := range k.Inputs() {
			load(Address{Area: s.Area(), Number: p.Slots[s.Name]}, in[s.Name]...)
		}
		r.run(p.Body)
		out := Point{}
		for _, s := range k.Outputs() {
			out[s.Name] = r.entries(Address{Area: s.Area(), Number: p.Slots[s.Name]})[:1]
			if factor := out[s.Name][0]; s.Scales != "" {
				out[s.Name] = nil
				for _, v := range in[s.Scales] {
					out[s.Name] = append(out[s.Name], k.Format().Round(float64(factor*v))+0)
				}
			} else if s.Shape == OfPoints {
				out[s.Name] = out[s.Name][:n]
			}
		}
		for _, s := range k.Reductions() {
			out[s.Name] = r.entries(Address{Area: InCell, Number: p.Slots[s.Name]})[:1]
		}
		return out, p.GiveUp >= 0 && r.entries(Address{Area: InCell, Number: p.GiveUp})[0] != 0
	}
}

// WindowInterpreter is Interpreter for a kernel that has windows. The function that it
// returns runs one entry of a list on one lane.
func WindowInterpreter(k *Kernel) func(rows []float64, starts []int, n int, unfused bool) {
	p, orders := k.Program, ordersOf(k.Program)
	return func(rows []float64, starts []int, n int, unfused bool) {
		r := &runner{Kernel: k, orders: orders, n: n, in: Inputs{Unfused: unfused},
			variables: make([]float64, p.Variables), values: map[*Node]float64{}, memory: map[Address][]float64{}}
		for w, start := range starts {
			r.memory[Address{Area: InWindow, Number: w}] = rows[start:][:r.index(p.Windows[w].Rows)]
		}
		r.run(p.Body)
	}
}

func ordersOf(p *Program) map[*Statement][]*Node {
	orders := map[*Statement][]*Node{}
	for _, s := range Flatten(p.Body) {
		orders[s] = Order(s.Roots...)
	}
	return orders
}

// runner is the state of a Program on one point.
type runner struct {
	*Kernel
	orders    map[*Statement][]*Node
	in        Inputs
	n         int
	counters  [Counters]int
	variables []float64
	values    map[*Node]float64
	memory    map[Address][]float64
}

// entries returns all of an array, table or cell. What was never written is NaN.
func (r *runner) entries(a Address) []float64 {
	a.Index = Index{}
	if r.memory[a] == nil {
		r.memory[a] = slices.Repeat([]float64{math.NaN()}, r.n+1)
	}
	return r.memory[a]
}

func (r *runner) index(i Index) int {
	value := i.Const + i.Len*r.n
	for c, factor := range i.Counter {
		value += factor * r.counters[c]
	}
	return value
}

func (r *runner) entry(n *Node) *float64 {
	if n.Op == Get || n.Op == Set {
		return &r.variables[n.Imm]
	}
	a := r.Program.Addresses[n.Imm]
	return &r.entries(a)[r.index(a.Index)]
}

// run reports false if it stopped at an Exit.
func (r *runner) run(body []*Statement) bool {
	for _, s := range body {
		from, to, c := r.index(s.From), r.index(s.To), &r.counters[s.Counter]
		switch s.Kind {
		case Block:
			r.block(s)
		case Up, Down:
			for turn := range to - from {
				if *c = from + turn; s.Kind == Down {
					*c = to - 1 - turn
				}
				if !r.run(s.Body) {
					break
				}
			}
		case Pairs:
			for pairs := network.Pairs(r.n); pairs[1] != 0; pairs = pairs[2:] {
				*c, r.counters[s.Counter+1] = int(pairs[0]), int(pairs[1])
				r.run(s.Body)
			}
		case Exit:
			if r.variables[s.Variable] == 0 {
				return false
			}
		}
	}
	return true
}

func (r *runner) block(s *Statement) {
	format := r.Format()
	for _, n := range r.orders[s] {
		var args [3]float64
		for j, arg := range n.Args {
			args[j] = r.values[arg]
		}
		if n.Op == Get || n.Op == Read {
			r.values[n] = *r.entry(n)
		} else if !n.Op.IsEffect() {
			r.values[n] = format.Round(Evaluate(n, format, r.in, args[0], args[1], args[2]))
		}
	}
	for _, root := range s.Roots {
		*r.entry(root) = r.values[root.Args[0]]
	}
}
