package templates

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/proxkernel/prox/internal/dag"
)

// Template is the arithmetic of one kernel, for every element type and target.
type Template struct {
	// Name is the name of the generated function.
	Name string
	// Doc is that function's doc comment after its name. The generator adds
	// when it panics.
	Doc string
	// Family names the generated files. Templates may share one.
	Family string
	// Types are the element types that get a kernel. Zero means all four.
	Types Types
	// RealOnly leaves the complex types out of those.
	RealOnly bool
	// Body declares the parameters and builds the results.
	Body func(k *Kernel)
}

// Types is a set of element types.
type Types uint

// The element types. Join them with |.
const (
	Float64 Types = 1 << iota
	Float32
	Complex128
	Complex64

	Real    = Float64 | Float32
	Complex = Complex128 | Complex64
)

func (t Template) has(element dag.Element) bool {
	bit := Types(1) << slices.Index(dag.Elements, element) // the constants are in that order
	return (t.Types == 0 || t.Types&bit != 0) && (!t.RealOnly || !element.Complex)
}

// Family returns the templates with their Family set to name.
func Family(name string, members ...Template) []Template {
	members = slices.Clone(members)
	for i := range members {
		members[i].Family = name
	}
	return members
}

// Weighted returns the variant of t that has a weight for each element, by
// which it multiplies the scalar that t declares with Strength or Radius.
func Weighted(t Template) Template {
	plain := t
	t.Name += "Weighted"
	t.Doc = "is " + plain.Name + " with t·w[i] in place of t for element i. The product is 0 " +
		"if either factor is, and a negative or NaN weight gives NaN."
	t.Body = func(k *Kernel) {
		k.weighted = true
		plain.Body(k)
		if k.weight.node == nil {
			panic(misuse("Weighted needs a template with a Strength or a Radius"))
		}
	}
	return t
}

// misuse is what the builders panic with on a template that makes no sense.
type misuse string

// Build returns t's graph for one element type, or nil if t has no kernel of
// that type. It is how the generator reads a template.
func (t Template) Build(element dag.Element) (kernel *dag.Kernel, err error) {
	if !t.has(element) {
		return nil, nil
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case misuse:
			kernel, err = nil, fmt.Errorf("template %s, for %v: %s", t.Name, element, cause)
		default:
			panic(cause)
		}
	}()
	if !token.IsIdentifier(t.Name) || !token.IsExported(t.Name) || t.Body == nil {
		panic(misuse("it needs a Body, and a Name that Go exports"))
	}
	if t.Name == "T" {
		panic(misuse("generated code needs the name T for itself"))
	}
	k := &Kernel{graph: dag.Kernel{Name: t.Name, Doc: t.Doc, Element: element}}
	t.Body(k)
	if k.program != nil && element.Complex && slices.ContainsFunc(k.graph.Slices, func(s dag.Slice) bool { return s.Shape == dag.OfElements && !s.Reals }) {
		return nil, nil // a lane holds one real number
	}
	k.finish()
	if element.Complex && k.graph.OnlyReals() || element.Format == dag.Float32 && k.graph.HasWindows() {
		return nil, nil
	}
	return &k.graph, nil
}
