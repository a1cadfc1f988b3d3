package dag

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// Kernel is a template built for one element type. Its function takes the
// outputs, the inputs, the handle of Setup and the scalars, in that order.
type Kernel struct {
	Name, Doc string
	Element   Element
	Slices    []Slice // outputs first
	Scalars   []Scalar
	Setup     *Setup
	Roots     []*Node // stores and reductions
	// Zero, if set, is a cheap condition under which the only output is +0.
	Zero *Node
	// OwnFormat keeps a kernel that only reduces in the format of its elements.
	OwnFormat bool
	// Operator is set on the plain prox among the kernels of an operator.
	Operator *Operator
	// Program is set if the kernel has loops or points. Roots then only names its results.
	Program *Program
}

// Slice is a slice parameter.
type Slice struct {
	Name   string
	Output bool
	Reals  bool // it holds the element's real type, not elements
	Shape  Shape
	// Scales names the input whose points an output has, each times a cell.
	Scales string
}

// Shape is what a slice holds.
type Shape int

// The shapes. A kernel with any but the first has a Program.
const (
	OfElements Shape = iota // one entry for each lane
	OfPoints
	OfTable // a float64 for each position in a point
	OfEach  // a float64 for each point, or one for all
)

// Area returns where a Program finds s.
func (s Slice) Area() Area {
	if s.Scales != "" {
		return InCell
	}
	return [...]Area{OfElements: InCell, OfPoints: InArray, OfTable: InTable, OfEach: InCell}[s.Shape]
}

// HasPoints reports whether k needs to be told how its points lie in memory.
func (k *Kernel) HasPoints() bool {
	return slices.ContainsFunc(k.Slices, func(s Slice) bool { return s.Shape != OfElements })
}

// Scalar is a scalar parameter.
type Scalar struct {
	Name  string
	Check Check
}

// Check is what a kernel demands of a scalar.
type Check int

// The checks.
const (
	Unchecked   Check = iota
	NonNegative       // not negative or NaN
	Strength          // NonNegative, and at 0 the kernel copies its first input
	UpperBound        // at least the scalar before it, and neither is NaN
)

// Setup is scalar work that Go does before each call: Func fills a State from
// the handle, the scalars and the number of parts in an element. Params, Series
// and Roots then name the fields of that State.
type Setup struct {
	Handle      string // the name of the parameter
	Public      Symbol // the type that it points to
	Private     Symbol // the same type as Func knows it
	State, Func Symbol // both are generic in the real type
}

// Symbol is a name in a Go package.
type Symbol struct{ Path, Name string }

// Unexported returns name with its first letter in lower case.
func Unexported(name string) string {
	first, size := utf8.DecodeRuneInString(name)
	return string(unicode.ToLower(first)) + name[size:]
}

// Outputs returns the slices that k writes.
func (k *Kernel) Outputs() []Slice {
	return slices.DeleteFunc(slices.Clone(k.Slices), func(s Slice) bool { return !s.Output })
}

// Inputs returns the slices that k reads.
func (k *Kernel) Inputs() []Slice { return k.Slices[len(k.Outputs()):] }

// Index returns the position of the named slice.
func (k *Kernel) Index(name string) int {
	return slices.IndexFunc(k.Slices, func(s Slice) bool { return s.Name == name })
}

// ElementOf returns the type of the elements of s.
func (k *Kernel) ElementOf(s Slice) Element {
	return Element{k.Element.Format, k.Element.Complex && !s.Reals}
}

// Reductions returns the roots that give k's results.
func (k *Kernel) Reductions() []*Node {
	return slices.DeleteFunc(slices.Clone(k.Roots), func(n *Node) bool { return !n.Op.IsReduction() })
}

// Format returns the format of k's arithmetic and scalars. A kernel that only
// reduces works in float64, so that float32 data neither overflows nor loses
// digits in a sum.
func (k *Kernel) Format() Format {
	if len(k.Outputs()) == 0 && !k.OwnFormat || k.Program != nil && k.Program.Wide {
		return Float64
	}
	return k.Element.Format
}

// OnlyReals reports whether none of k's slices holds elements.
func (k *Kernel) OnlyReals() bool {
	return !slices.ContainsFunc(k.Slices, func(s Slice) bool { return !s.Reals })
}
