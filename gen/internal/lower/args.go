package lower

import (
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// Arg is a scalar, a count or a list of coefficients that a kernel's body reads.
type Arg struct {
	Source string // a scalar of the kernel or a field of its setup
	Type   string
}

// ArgName returns the name under which the functions of the targets receive a
// source. The suffix keeps it clear of the assemblers' register names.
func ArgName(source string) string { return source + "Arg" }

// Args returns the arguments that k's body reads, in a fixed order.
func Args(k *dag.Kernel) []Arg {
	number := k.Format().String()
	types := map[dag.Op]string{dag.Param: number, dag.Series: "[]" + number, dag.Roots: "int"}
	roots := k.Roots
	if k.Zero != nil {
		roots = append(slices.Clone(roots), k.Zero)
	}
	var args []Arg
	for _, n := range dag.Order(roots...) {
		if arg := (Arg{n.Name, types[n.Op]}); arg.Type != "" && !slices.Contains(args, arg) {
			args = append(args, arg)
		}
	}
	return args
}

// lightOperations is the most that a body can do in the time that memory takes
// to deliver a vector.
const lightOperations = 40

// IsLight reports whether k is bound by memory on large slices, rather than by
// its arithmetic.
func IsLight(k *dag.Kernel) bool {
	body := order(usual(specialise(k.Roots, k.Format())))
	return len(body) <= lightOperations && !slices.ContainsFunc(body, func(n *dag.Node) bool { return n.Op == dag.Series })
}

// CanStream reports whether k gains from aligning its stores, and from writing
// a large output past the cache. Sums must not depend on the alignment.
func CanStream(k *dag.Kernel) bool {
	return k.Program == nil && len(k.Outputs()) == 1 && len(k.Reductions()) == 0 && IsLight(k)
}
