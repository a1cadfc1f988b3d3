package templates

import (
	"go/token"
	"go/types"
	"math"
	"regexp"
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// Kernel collects the parameters and results of a template. The generated
// function takes the output slices, the input slices and then the scalars, each
// in the order of their declaration. It returns the reductions as float64.
type Kernel struct {
	graph    dag.Kernel
	names    []string
	weighted bool
	weight   Expr
	program  *flow
	// iterated has what runIterations made of each node.
	iterated map[*dag.Node]*dag.Node
}

var (
	// ownNames matches the variables and packages of generated code.
	ownNames = regexp.MustCompile(`^([_ijn]|[uv]\d+|candidate|kept[A-Z].*|usual|running\d|coefficient|state|stream|math|support|unsafe|kernels|registry|[fc]\d+)$`)
	// ownSuffixes matches what it adds to the names of a kernel and its parameters.
	ownSuffixes = regexp.MustCompile(`(Arg|Left|Right|Total\d|Chunks|Go|Dense|Program|AVX512|AVX2|NEON)$`)
)

func reserved(name string) bool {
	return ownNames.MatchString(name) || types.Universe.Lookup(name) != nil
}

func (k *Kernel) declare(name string) {
	if reserved(name) {
		panic(misuse("generated code needs the name " + name + " for itself"))
	}
	if !token.IsIdentifier(name) || token.IsExported(name) || slices.Contains(k.names, name) {
		panic(misuse("the parameter " + name + " needs a lower-case Go name of its own"))
	}
	k.names = append(k.names, name)
}

func (k *Kernel) slice(s dag.Slice) {
	k.declare(s.Name)
	at := len(k.graph.Slices)
	if s.Output {
		at = len(k.graph.Outputs())
	}
	k.graph.Slices = slices.Insert(k.graph.Slices, at, s)
}

func load(name string, part uint64) Expr {
	return Expr{node: &dag.Node{Op: dag.Load, Name: name, Imm: part}}
}

func param(name string) Expr { return Expr{node: &dag.Node{Op: dag.Param, Name: name}} }

// In declares an input slice of elements, and returns an entry of it.
func (k *Kernel) In(name string) Element {
	k.slice(dag.Slice{Name: name})
	x := Element{Re: load(name, 0)}
	if k.graph.Element.Complex {
		x.Im = load(name, 1)
	}
	return x
}

// InReals declares an input slice of the elements' real type.
func (k *Kernel) InReals(name string) Expr {
	k.slice(dag.Slice{Name: name, Reals: true})
	return load(name, 0)
}

func (k *Kernel) scalar(name string, check dag.Check) Expr {
	k.declare(name)
	k.graph.Scalars = append(k.graph.Scalars, dag.Scalar{Name: name, Check: check})
	return param(name)
}

// Scalar declares a real parameter that may have any value.
func (k *Kernel) Scalar(name string) Expr { return k.scalar(name, dag.Unchecked) }

// NonNegative declares a real parameter that must not be negative or NaN.
func (k *Kernel) NonNegative(name string) Expr { return k.scalar(name, dag.NonNegative) }

// Interval declares two real parameters, which must be in order and not NaN.
func (k *Kernel) Interval(lower, upper string) (lo, hi Expr) {
	return k.Scalar(lower), k.scalar(upper, dag.UpperBound)
}

// Radius is NonNegative for the parameter that Weighted multiplies by a weight.
func (k *Kernel) Radius(name string) Expr { return k.weigh(k.NonNegative(name)) }

// Strength is Radius for a kernel that copies its first input when it is 0.
func (k *Kernel) Strength(name string) Expr { return k.weigh(k.scalar(name, dag.Strength)) }

func (k *Kernel) weigh(t Expr) Expr {
	if !k.weighted {
		return t
	}
	k.weight = k.InReals("w")
	return Max(Mul(t, k.weight), 0) // 0·Inf is 0 here
}

func (k *Kernel) root(op dag.Op, name string, part uint64, value Expr) {
	if k.program != nil {
		k.program.outsideLoops("the result " + name)
	}
	value = k.runIterations(value)
	if k.weight.node != nil {
		value = Usually(GreaterEq(k.weight, 0), value, math.NaN())
	}
	n := apply(op, value).node
	n.Name, n.Imm = name, part
	k.graph.Roots = append(k.graph.Roots, n)
}

// Out declares an output slice of elements, with z as its entry.
func (k *Kernel) Out(name string, z Element) {
	k.slice(dag.Slice{Name: name, Output: true})
	k.root(dag.Store, name, 0, z.Re)
	if k.graph.Element.Complex {
		k.root(dag.Store, name, 1, z.Im)
	}
}

// OutReals declares an output slice of the elements' real type.
func (k *Kernel) OutReals(name string, z Expr) {
	k.slice(dag.Slice{Name: name, Output: true, Reals: true})
	k.root(dag.Store, name, 0, z)
}

// Sum declares a result: the sum of term over all elements. The order of the
// additions depends on the target and the length alone.
func (k *Kernel) Sum(name string, term Expr) {
	k.declare(name)
	k.root(dag.Sum, name, 0, term)
}

// Max declares a result: the largest of 0 and term over all elements, or NaN if
// any term is.
func (k *Kernel) Max(name string, term Expr) {
	k.declare(name)
	k.root(dag.Largest, name, 0, term)
}

// OwnWidth makes a kernel with no output slice compute in the width of its elements,
// where otherwise it computes in float64.
func (k *Kernel) OwnWidth() { k.graph.OwnFormat = true }

// ZeroWhere promises that the output is +0 wherever c holds. Portable Go then
// leaves those elements out, which pays if the formula is long and c is not.
func (k *Kernel) ZeroWhere(c Cond) { k.graph.Zero = c.truth.node }

func (k *Kernel) finish() {
	g := &k.graph
	for _, name := range k.names {
		if stem := ownSuffixes.ReplaceAllString(name, ""); stem != name && (stem == dag.Unexported(g.Name) || slices.Contains(k.names, stem)) {
			panic(misuse("generated code needs the name " + name + " for itself"))
		}
	}
	for _, n := range dag.Order(g.Roots...) {
		if n.Op == dag.RoundDown || n.Op == dag.Predecessor {
			panic(misuse("RoundDown and Predecessor can only be used in a Precomputed"))
		}
		if n.Parameter != nil && !slices.Contains(k.names, n.Name) {
			panic(misuse("only an Operator can have the parameter " + n.Parameter.Name))
		}
	}
	if k.program != nil && k.program.Windows != nil {
		k.program.finishWindows(g)
		return
	}
	givesUp := k.program != nil && k.program.gaveUp.node != nil
	if len(g.Roots)+len(g.Outputs()) == 0 && !givesUp || len(g.Inputs()) == 0 {
		panic(misuse("it needs an input slice and a result"))
	}
	if k.program != nil {
		for _, name := range []string{"points", "batch", "redo", "results"} {
			if slices.Contains(k.names, name) {
				panic(misuse("generated code needs the name " + name + " for itself"))
			}
		}
		k.program.finishProgram(g)
	}
	if g.Zero != nil && (len(g.Slices) != 2 || len(g.Reductions()) > 0 || g.Slices[0].Reals != g.Slices[1].Reals) {
		panic(misuse("ZeroWhere needs one input, and one output like it"))
	}
	copies := slices.ContainsFunc(g.Scalars, func(s dag.Scalar) bool { return s.Check == dag.Strength })
	if copies && (len(g.Outputs()) != 1 || len(g.Reductions()) > 0 || g.Slices[0].Reals != g.Slices[1].Reals) {
		panic(misuse("with a Strength its only result must be a slice like its first input"))
	}
}
