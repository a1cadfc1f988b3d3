package templates

import (
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// These operations exist only until a result is declared, which turns them into a Repeat.
const (
	// iteration has as arguments n variables, their n starts, their n next values and the
	// condition to go on. Imm is its limit.
	iteration dag.Op = "iteration"
	variable  dag.Op = "variable"
	// outcome is the last value of variable Imm of its argument, an iteration.
	outcome dag.Op = "outcome"
)

// Iterate is a run-time loop as an expression, such as Newton's method in the formula of
// an [Operator]. It replaces the values in start by what step makes of them, at least
// once and at most limit times, for as long as step says again. It returns the last values.
// The Go function is called once, and cannot itself call Iterate.
func Iterate(limit int, start []Expr, step func(now []Expr) (next []Expr, again Cond)) []Expr {
	now, last := make([]Expr, len(start)), make([]Expr, len(start))
	for i := range now {
		now[i] = apply(variable)
	}
	next, again := step(slices.Clone(now))
	if len(next) != len(start) || limit < 1 {
		panic(misuse("Iterate needs a positive limit, and a step that returns as many values as it gets"))
	}
	loop := apply(iteration, slices.Concat(now, start, next, []Expr{again.truth})...)
	loop.node.Imm = uint64(limit)
	for i := range last {
		last[i] = apply(outcome, loop)
		last[i].node.Imm = uint64(i)
	}
	return last
}

func iterates(roots ...*dag.Node) bool {
	return dag.Uses(func(n *dag.Node) bool { return n.Op == iteration }, roots...)
}

// iterationParts returns the arguments of an iteration by their roles.
func iterationParts(loop *dag.Node) (variables, start, next []*dag.Node, again *dag.Node) {
	n := len(loop.Args) / 3
	return loop.Args[:n], loop.Args[n : 2*n], loop.Args[2*n : 3*n], loop.Args[3*n]
}

// runIterations adds a Repeat for each iteration in value that has none yet, and returns
// value in terms of their results.
func (k *Kernel) runIterations(value Expr) Expr {
	if value.node == nil || !iterates(value.node) {
		return value
	}
	if k.iterated == nil {
		k.iterated = map[*dag.Node]*dag.Node{}
	}
	for _, loop := range dag.Order(value.node) {
		if loop.Op != iteration || k.iterated[loop] != nil {
			continue
		}
		variables, start, next, again := iterationParts(loop)
		vars := make([]Var, len(variables))
		for i := range vars {
			vars[i] = k.Var(k.substitute(start[i]))
		}
		k.Repeat(Int(int(loop.Imm)), func(while func(Cond)) {
			for i, v := range vars {
				k.iterated[variables[i]] = v.Get().node
			}
			for i, v := range vars {
				v.Set(k.substitute(next[i]))
			}
			while(Cond{k.substitute(again)})
		})
		k.iterated[loop] = dag.New(iteration)
		for _, v := range vars {
			k.iterated[loop].Args = append(k.iterated[loop].Args, v.Get().node)
		}
	}
	return k.substitute(value.node)
}

// substitute returns n with Vars in place of the variables and outcomes of iterations.
func (k *Kernel) substitute(n *dag.Node) Expr {
	switch {
	case k.iterated[n] != nil:
	case n.Op == variable:
		panic(misuse("a value from inside an Iterate is used outside it, or in another Iterate"))
	case n.Op == outcome:
		k.iterated[n] = k.iterated[n.Args[0]].Args[n.Imm]
	default:
		args := make([]*dag.Node, len(n.Args))
		for i, arg := range n.Args {
			args[i] = k.substitute(arg).node
		}
		if k.iterated[n] = n; !slices.Equal(args, n.Args) {
			k.iterated[n] = n.With(args...)
		}
	}
	return Expr{node: k.iterated[n]}
}
