// Package points runs the generated kernels that have loops or points, with one point
// in each lane. Users' own code needs only [Batch].
//
// The points go through a block of tiles that stays in the L1 cache. A tile is rows of
// one number for each of its points: first the cells, which hold single numbers, and
// then the arrays, interleaved so that one counter indexes them all. All tiles share a
// row of flags, the length of a point, the scalars, and the tables, which are spaced
// like the arrays.
package points

import (
	"math"
	"unsafe"

	"github.com/proxkernel/prox/kernels"
)

// Batch says where Count points of Len elements lie in a slice. A Stride of 1 means that
// they are laid end to end. Otherwise element i of point k is at i·Stride + k, as in the
// columns of a matrix, and Count is at most Stride.
type Batch struct{ Len, Count, Stride int }

// span returns how many elements reach from the first to the last, or −1 if b makes no sense.
func (b Batch) span() int {
	switch {
	case b.Len < 0 || b.Count < 0 || b.Stride < 1 || b.Stride > 1 && b.Count > b.Stride:
		return -1
	case b.Len == 0 || b.Count == 0:
		return 0
	case b.Len > math.MaxInt/2/max(b.Count, b.Stride):
		return -1
	case b.Stride == 1:
		return b.Len * b.Count
	}
	return (b.Len-1)*b.Stride + b.Count
}

// Body works on so many tiles of size numbers each, whose points have n numbers.
type Body[F float32 | float64] func(tile, shared []F, pairs []int32, n, size, tiles int)

// Bodies has a Body for each target.
type Bodies[F float32 | float64] struct{ Go, NEON, AVX2, AVX512 Body[F] }

// Kernel describes a generated kernel.
type Kernel struct {
	Name    string
	Float64 Bodies[float64]
	// Float32 is unset if float32 data is widened.
	Float32 Bodies[float32]
	Slices  []Slice
	Results []Result
	// Scales says that the output is the first input of points, times a cell.
	Scales bool
	// Cells counts the rows before the arrays, and Pitch those from one entry of an array to the next.
	Cells, Pitch int
	// GiveUp is the cell that marks the points that are left to the caller, or −1.
	GiveUp int
	MinLen int
	Sorts  bool
	// Work bounds the operations on a tile, as a polynomial in n with the constant first.
	Work []float64
}

// Shape is what a Slice holds.
type Shape int

// The shapes.
const (
	OfElements Shape = iota // a number for each point
	OfPoints
	OfTable // a float64 for each position in a point
	OfEach  // a float64 for each point, or one for all
)

// Slice describes a slice parameter, and says which array, table or cell it has.
type Slice struct {
	Name   string
	Shape  Shape
	Output bool
	Slot   int
}

// Result is the sum of a cell over all points, or its maximum.
type Result struct {
	Cell int
	Max  bool
}

// Arg is the memory of a slice.
type Arg struct {
	narrow []float32
	wide   []float64
}

// Of returns x as an Arg.
func Of[T kernels.Scalar](x []T) Arg { return OfReals(kernels.Parts(x)) }

// OfReals returns x as an Arg.
func OfReals[T kernels.Scalar](x kernels.Reals[T]) Arg { return Arg{x.Float32s(), x.Float64s()} }

func (a *Arg) len() int { return len(a.narrow) + len(a.wide) }

func (a *Arg) at(i int) float64 {
	if a.narrow != nil {
		return float64(a.narrow[i])
	}
	return a.wide[i]
}

func (a *Arg) set(i int, v float64) {
	if a.narrow != nil {
		a.narrow[i] = float32(v)
	} else {
		a.wide[i] = v
	}
}

// numbers returns the memory of a, which has the type F.
func numbers[F float32 | float64](a *Arg) []F {
	if a.narrow != nil {
		return kernels.View[F](a.narrow)
	}
	return kernels.View[F](a.wide)
}

// memory returns the address of a's first byte and its size.
func (a *Arg) memory() (start, size uintptr) {
	if a.narrow != nil {
		return uintptr(unsafe.Pointer(unsafe.SliceData(a.narrow))), 4 * uintptr(len(a.narrow))
	}
	return uintptr(unsafe.Pointer(unsafe.SliceData(a.wide))), 8 * uintptr(len(a.wide))
}

// check panics unless the slices fit b, where an element has so many parts.
func (k *Kernel) check(b Batch, parts int, args []Arg) {
	span := b.span()
	if span < 0 {
		panic(k.Name + ": the batch needs a Len and a Count that are not negative, and a Stride of 1 or at least Count")
	}
	if b.Len*parts < k.MinLen && b.Count > 0 {
		panic(k.Name + ": the points are too short")
	}
	for i := range k.Slices {
		s, n := &k.Slices[i], args[i].len()
		fits := [...]bool{
			OfElements: n == b.Count, OfPoints: n == span*parts || n > span*parts && b.Stride > 1,
			OfTable: n == b.Len*parts, OfEach: n == b.Count || n == 1,
		}[s.Shape]
		if !fits {
			panic(k.Name + ": " + s.Name + " has the wrong length")
		}
		p, size := args[i].memory()
		for j := i + 1; s.Output && j < len(args); j++ {
			q, other := args[j].memory()
			if size > 0 && other > 0 && (q-p < size || p-q < other) && (p != q || s.Shape != k.Slices[j].Shape) {
				panic(k.Name + ": " + s.Name + " overlaps " + k.Slices[j].Name + " in part")
			}
		}
	}
}
