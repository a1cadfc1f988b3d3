package templates

import (
	"cmp"
	"fmt"
	"go/token"
	"math"
	"regexp"
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// Range is the valid values of a parameter. The zero Range is [Finite].
type Range struct {
	lo, hi float64
	want   string
}

// Finite returns the range of all finite numbers.
func Finite() Range { return Range{-math.MaxFloat64, math.MaxFloat64, "a finite number"} }

// AtLeast returns the range of the finite numbers from lo up.
func AtLeast(lo float64) Range {
	if lo == 0 {
		return Range{0, math.MaxFloat64, "a finite number that is not negative"}
	}
	return Range{lo, math.MaxFloat64, fmt.Sprint("a finite number of at least ", lo)}
}

// Above returns the range of the finite numbers greater than lo.
func Above(lo float64) Range {
	r := Range{math.Nextafter(lo, math.Inf(1)), math.MaxFloat64, fmt.Sprint("a finite number above ", lo)}
	if lo == 0 {
		r.want = "a finite positive number"
	}
	return r
}

// Within returns the range [lo, hi], whose ends may be infinite.
func Within(lo, hi float64) Range {
	return Range{lo, hi, fmt.Sprintf("a number from %v to %v", lo, hi)}
}

// Scalar returns a parameter of an [Operator] that is one number. Errors about
// its value call it by name.
func Scalar(name string, valid Range) Expr { return parameter(name, valid, false, nil) }

// PerElement returns a parameter of an [Operator] that is a slice, with one number
// for each element or one for all.
func PerElement(name string, valid Range) Expr { return parameter(name, valid, true, nil) }

// Precomputed returns a formula in an operator's parameters that is evaluated only
// once, when the operator is built, and in float64 whatever the element type.
// So Sub(gamma, 1) keeps its digits in float32 even for a gamma near 1.
func Precomputed(name string, formula Expr) Expr {
	perElement := formula.node != nil && dag.Uses(func(n *dag.Node) bool { return n.Op == dag.Load }, formula.node)
	// ByWidth gives the formula a node even if it is a bare parameter, and reports one never set.
	return parameter(name, Within(math.Inf(-1), math.Inf(1)), perElement, ByWidth(formula, formula).node)
}

// RoundDown returns the largest number that is at most a and that the data's type
// holds. A prox that is clipped to such a bound stays within a. It can only be
// used in a [Precomputed].
func RoundDown(a Expr) Expr { return apply(dag.RoundDown, a) }

// Predecessor returns the number of the data's type just below RoundDown(a). It
// can only be used in a [Precomputed].
func Predecessor(a Expr) Expr { return apply(dag.Predecessor, a) }

// operatorNames matches the names in the code that is generated for an operator.
var operatorNames = regexp.MustCompile(`^([lstwx]|dst|sum|at|err|ones|bind|slices|.*(Stream|Arg|Left|Right|Total\d))$`)

func parameter(name string, valid Range, perElement bool, formula *dag.Node) Expr {
	valid, variable := cmp.Or(valid, Finite()), dag.Unexported(name)
	if reserved(variable) || operatorNames.MatchString(variable) || token.IsKeyword(variable) {
		variable += "Param"
	}
	return leaf(&dag.Parameter{
		Name: name, Variable: variable, PerElement: perElement, Min: valid.lo, Max: valid.hi, Want: valid.want, Formula: formula,
	})
}

func leaf(p *dag.Parameter) Expr {
	n := &dag.Node{Op: dag.Param, Name: p.Variable, Parameter: p}
	if p.PerElement {
		n.Op = dag.Load
	}
	return Expr{node: n}
}

// strengths is the s of a conjugate's formulas.
var strengths = &dag.Parameter{Name: "s", Variable: "s", PerElement: true, Max: math.MaxFloat64}

// parameters is a list in which no two have the same variable.
type parameters []*dag.Parameter

// index returns the position of p, or −1. Formulas are Go functions that run many
// times, so the same precomputed parameter comes as many pointers.
func (list parameters) index(p *dag.Parameter) int {
	i := slices.IndexFunc(list, func(q *dag.Parameter) bool { return q.Variable == p.Variable })
	if i >= 0 && list[i] != p && (p.Formula == nil || list[i].Formula == nil || !dag.Same(p.Formula, list[i].Formula)) {
		panic(misuse("two parameters have the name " + p.Name))
	}
	return i
}

// addPrecomputed adds the precomputed parameters that the roots need, and checks
// that all their other parameters are in the list already.
func (list parameters) addPrecomputed(roots ...*dag.Node) parameters {
	for _, n := range dag.Order(roots...) {
		switch p := n.Parameter; {
		case p == nil || list.index(p) >= 0:
		case p.Formula == nil:
			panic(misuse("the parameter " + p.Name + " is not among the operator's Params"))
		case iterates(p.Formula):
			panic(misuse(p.Name + " is precomputed, so it cannot use Iterate"))
		case dag.Uses(func(n *dag.Node) bool { return (n.Op == dag.Load || n.Op == dag.Param) && n.Parameter == nil }, p.Formula):
			panic(misuse(p.Name + " is precomputed, so it cannot depend on x or t"))
		default:
			list = list.addPrecomputed(p.Formula)
			list.index(p)
			list = append(list, p)
		}
	}
	return list
}

// declareIn declares those of the list that the roots read.
func (list parameters) declareIn(k *Kernel, roots []*dag.Node) {
	for _, p := range list {
		switch {
		case !dag.Uses(func(n *dag.Node) bool { return n.Parameter != nil && n.Name == p.Variable }, roots...):
		case p.PerElement:
			k.InReals(p.Variable)
		case p.Min >= 0:
			k.NonNegative(p.Variable)
		default:
			k.Scalar(p.Variable)
		}
	}
}
