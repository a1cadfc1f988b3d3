package dag

import "slices"

// Operator describes a functional Σ φ(xᵢ) by the names of its kernels.
type Operator struct {
	Name              string
	Convex, Indicator bool
	// Even says that φ(−x) = φ(x).
	Even bool
	// Compact says that the prox has only its weighted kernel.
	Compact bool
	Params  []*Parameter
	Prox    Function
	// Conjugate is nil if the functional has no formulas for its conjugate.
	Conjugate *Function
}

// Function names the kernels of φ, or of its conjugate. Any name may be empty.
type Function struct {
	Plain, Weighted, Value, ValueWeighted string
	// Precomputed has what those kernels take besides the operator's Params, each
	// after those that its formula reads.
	Precomputed []*Parameter
}

// Kernels returns the names of f's kernels.
func (f Function) Kernels() []string {
	return slices.DeleteFunc([]string{f.Plain, f.Weighted, f.Value, f.ValueWeighted}, func(name string) bool { return name == "" })
}

// Kernels returns the names of all of o's kernels.
func (o *Operator) Kernels() []string {
	if o.Conjugate == nil {
		return o.Prox.Kernels()
	}
	return append(o.Prox.Kernels(), o.Conjugate.Kernels()...)
}

// Parameter is a number, or one for each element, that stays the same from call
// to call of an operator.
type Parameter struct {
	// Name is what errors call it, and Variable what generated code does.
	Name, Variable string
	PerElement     bool
	// Min and Max bound the valid values, and Want says so in words.
	Min, Max float64
	Want     string
	// Formula, if set, computes it from other parameters.
	Formula *Node
}
