package templates

import (
	"go/token"
	"math"

	"github.com/proxkernel/prox/internal/dag"
)

// Operator is the prox of a functional Σ φ(xᵢ), as formulas in one real number.
type Operator struct {
	// Name is the name of the generated prox. Its siblings add Weighted, Value,
	// Conjugate, Elementwise and so on to that.
	Name string
	// Doc is the doc comment of the prox, after its name.
	Doc string
	// Params lists the [Scalar] and [PerElement] parameters that the formulas use,
	// in the order in which the generated Elementwise function takes them.
	Params []Expr

	// Prox returns argmin t·φ(z) + ½(z − x)², for t > 0.
	Prox func(x, t Expr) Expr
	// Value returns φ(x). It may be nil.
	Value func(x Expr) Expr
	// ConjugateProx and ConjugateValue are Prox and Value of (s·φ)*, for s ≥ 0. They
	// may be nil: a convex φ then gets its conjugate prox from Moreau's identity.
	ConjugateProx  func(p, t, s Expr) Expr
	ConjugateValue func(p, s Expr) Expr

	// Convex says that φ is convex, which gives the operator a conjugate prox.
	Convex bool
	// Indicator says that φ is 0 on a set and +Inf outside. Prox is then the
	// projection, and its kernel takes no t.
	Indicator bool
	// RealOnly must be set unless φ is even. Otherwise complex elements keep
	// their phase, and the formulas get their modulus as x.
	RealOnly bool
	// Unguarded saves a few instructions for formulas that need no help in three
	// cases. Otherwise, whatever the formulas say, NaN gives NaN, a strength or a
	// weight of 0 leaves an element as it is, and a complex element may be so
	// small that Prox(|x|)/|x| overflows.
	Unguarded bool
	// Compact generates a fraction of the code, which is somewhat slower. The prox is one
	// kernel that always takes weights, the others are one plain loop in float64, and complex elements go
	// through the real kernels by their moduli. It must be set if a formula uses [Iterate].
	Compact bool
}

// Templates returns the templates of o's kernels.
func (o Operator) Templates() []Template {
	names := dag.Operator{Name: o.Name, Convex: o.Convex, Indicator: o.Indicator, Prox: dag.Function{Plain: o.Name}}
	onlyWeighted := o.Compact && !o.Indicator
	prox := o.template(o.Name, o.Doc, func(k *Kernel) {
		if !k.weighted {
			k.graph.Operator = o.describe(names)
		}
		k.weighted = k.weighted || onlyWeighted
		o.prox(k, o.Prox, o.Indicator)
	})
	all := []Template{prox}
	switch {
	case onlyWeighted:
		all[0].Doc += " Element i has t·w[i] in place of t."
		names.Prox = dag.Function{Weighted: o.Name}
	case !o.Indicator:
		all = append(all, Weighted(prox))
		names.Prox.Weighted = o.Name + "Weighted"
	}
	if o.Value != nil {
		names.Prox.Value = o.Name + "Value"
		all = append(all, o.template(names.Prox.Value, "returns the functional that "+o.Name+" is the prox of.", func(k *Kernel) {
			k.Sum("sum", o.value(k, o.Value))
		}))
	}
	// The s of a conjugate includes the metric, and so is a slice. Reading weights too
	// costs little more, so a conjugate has only weighted kernels.
	if o.ConjugateProx != nil {
		names.Conjugate = &dag.Function{Weighted: o.Name + "Conjugate"}
		doc := "is the prox, at the step t·w[i], of the conjugate of the functional of " + o.Name + "."
		all = append(all, o.template(names.Conjugate.Weighted, doc, func(k *Kernel) {
			k.weighted = true
			o.prox(k, o.conjugateProx, false)
		}))
		if o.ConjugateValue != nil {
			names.Conjugate.ValueWeighted = o.Name + "ConjugateValue"
			doc := "returns the functional that " + o.Name + "Conjugate is the prox of, with term i multiplied by w[i]."
			all = append(all, o.template(names.Conjugate.ValueWeighted, doc, func(k *Kernel) {
				k.Sum("sum", Mul(o.value(k, o.conjugateValue), k.InReals("w")))
			}))
		}
	}
	return Family(o.Name, all...)
}

func (o Operator) conjugateProx(p, t Expr) Expr { return o.ConjugateProx(p, t, leaf(strengths)) }
func (o Operator) conjugateValue(p Expr) Expr   { return o.ConjugateValue(p, leaf(strengths)) }

func (o Operator) template(name, doc string, body func(k *Kernel)) Template {
	return Template{Name: name, Doc: doc, RealOnly: o.RealOnly || o.Compact, Body: func(k *Kernel) {
		switch {
		case o.Prox == nil:
			panic(misuse("an Operator needs a Prox"))
		case o.ConjugateProx != nil && !o.Convex:
			panic(misuse("only a Convex Operator can have a ConjugateProx"))
		case o.ConjugateValue != nil && o.ConjugateProx == nil:
			panic(misuse("a ConjugateValue needs a ConjugateProx"))
		}
		if o.Compact && name != o.Name {
			k.InFloat64() // which gives one body for both widths, and does not unroll it
		}
		if body(k); k.iterated != nil && !o.Compact {
			panic(misuse("an Operator that uses Iterate must be Compact"))
		}
	}}
}

// describe completes the names of o's kernels with their parameters.
func (o Operator) describe(info dag.Operator) *dag.Operator {
	known := o.params()
	info.Params, info.Compact = known[1:], o.Compact
	precomputed := func(prox func(x, t Expr) Expr, value func(x Expr) Expr, hasValue bool) []*dag.Parameter {
		roots := o.roots(func(x Expr) Expr { return prox(x, param("t")) })
		if hasValue {
			roots = append(roots, o.roots(value)...)
		}
		return o.params().addPrecomputed(roots...)[len(known):]
	}
	info.Prox.Precomputed = precomputed(o.Prox, o.Value, o.Value != nil)
	// A formula that lacks its RealOnly is still right on real data, if nothing takes it for even.
	x := load("x", 0)
	info.Even = !o.RealOnly && isOdd(x, o.Prox(x, param("t")))
	if info.Conjugate != nil {
		info.Conjugate = new(*info.Conjugate)
		info.Conjugate.Precomputed = precomputed(o.conjugateProx, o.conjugateValue, o.ConjugateValue != nil)
	}
	return &info
}

// params returns the strengths of a conjugate, and then o.Params.
func (o Operator) params() parameters {
	list := parameters{strengths}
	for _, e := range o.Params {
		if e.node == nil || e.node.Parameter == nil || e.node.Parameter.Formula != nil {
			panic(misuse("Params takes only what Scalar and PerElement return"))
		}
		p := e.node.Parameter
		if !token.IsIdentifier(p.Variable) || !(p.Min <= p.Max) || list.index(p) >= 0 {
			panic(misuse("the parameter " + p.Name + " needs a Go name, a range that is not empty, and one place in Params"))
		}
		list = append(list, p)
	}
	return list
}

// roots returns a formula's graphs for a real x and, unless o is RealOnly, for a
// complex one. The kernels of all types take the parameters of both.
func (o Operator) roots(formula func(x Expr) Expr) (roots []*dag.Node) {
	inputs := []Expr{load("x", 0)}
	if !o.RealOnly {
		inputs = append(inputs, Modulus(Element{load("x", 0), load("x", 1)}))
	}
	for _, x := range inputs {
		result := formula(x)
		if z := result.result; z != nil {
			result = Add(z.Re, z.Im)
		}
		roots = append(roots, Neg(result).node) // Neg reports a result that was never set
	}
	return roots
}

// declare declares the parameters that a formula reads.
func (o Operator) declare(k *Kernel, formula func(x Expr) Expr) {
	roots := o.roots(formula)
	o.params().addPrecomputed(roots...).declareIn(k, roots)
}

// prox builds the kernel of a prox, or of a projection, which has no t.
func (o Operator) prox(k *Kernel, formula func(x, t Expr) Expr, projection bool) {
	x, t := k.In("x"), Const(1)
	switch {
	case projection:
	case o.Unguarded || o.Compact:
		t = k.NonNegative("t")
	default:
		t = k.scalar("t", dag.Strength)
	}
	o.declare(k, func(x Expr) Expr { return formula(x, t) })
	t = k.weigh(t)
	z := radial(x, func(x Expr) Expr { return formula(x, t) }, !o.Unguarded)
	if k.weighted && !o.Unguarded {
		z = Map2(x, z, func(x, z Expr) Expr { return Select(Equal(t, 0), x, z) })
	}
	k.Out("dst", z)
}

// value declares the input of a value's kernel, and returns its term.
func (o Operator) value(k *Kernel, formula func(x Expr) Expr) Expr {
	x := k.In("x")
	o.declare(k, formula)
	r := x.Re
	if x.IsComplex() {
		r = Modulus(x)
	}
	if o.Unguarded {
		return formula(r)
	}
	return Usually(everyPart(x, x, Equal), formula(r), math.NaN())
}
