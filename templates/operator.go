package templates

import "github.com/proxkernel/prox/internal/dag"

// Operator is the prox of a functional Σ φ(xᵢ), as formulas in one real number.
type Operator struct {
	// Name is the name of the generated prox. Its siblings add Weighted, Value
	// and Kernels to that.
	Name string
	// Doc is the doc comment of the prox, after its name.
	Doc string
	// Prox returns argmin t·φ(z) + ½(z − x)², for t > 0.
	Prox func(x, t Expr) Expr
	// Value returns φ(x). It may be nil.
	Value func(x Expr) Expr
	// Convex says that φ is convex, which gives the operator a conjugate prox.
	Convex bool
	// RealOnly must be set unless φ is even. Otherwise complex elements keep
	// their phase, and the formulas get their modulus as x.
	RealOnly bool
}

// Templates returns the templates of o. Whatever the formulas make of them, NaN
// gives NaN, and a strength or a weight of 0 leaves an element as it is.
func (o Operator) Templates() []Template {
	info := &dag.Operator{Weighted: o.Name + "Weighted", Convex: o.Convex}
	plain := Template{Name: o.Name, Doc: o.Doc, RealOnly: o.RealOnly, Body: func(k *Kernel) {
		if o.Prox == nil {
			panic(misuse("an Operator needs a Prox"))
		}
		x, t := k.In("x"), k.Strength("t")
		z := Radial(x, func(x Expr) Expr { return o.Prox(x, t) })
		if k.weighted {
			z = Map2(x, z, func(x, z Expr) Expr { return Select(Equal(t, 0), x, z) })
		} else {
			k.graph.Operator = info
		}
		k.Out("dst", Map2(x, z, unlessNaN))
	}}
	all := []Template{plain, Weighted(plain)}
	if o.Value != nil {
		info.Value = o.Name + "Value"
		all = append(all, Template{
			Name: info.Value, Doc: "returns the functional that " + o.Name + " is the prox of.", RealOnly: o.RealOnly,
			Body: func(k *Kernel) {
				x := k.In("x")
				r := x.Re
				if x.IsComplex() {
					r = Modulus(x)
				}
				k.Sum("sum", unlessNaN(r, o.Value(r)))
			},
		})
	}
	return Family(o.Name, all...)
}

func unlessNaN(x, result Expr) Expr { return Usually(Equal(x, x), result, x) }
