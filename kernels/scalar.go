package kernels

import (
	"reflect"
	"unsafe"

	"golang.org/x/exp/constraints"
)

// Scalar is the set of element types.
type Scalar interface {
	constraints.Float | constraints.Complex
}

// IsComplex reports whether T is a complex type.
func IsComplex[T Scalar]() bool {
	// The size is a constant in each instantiation; only 8 bytes is ambiguous.
	size := unsafe.Sizeof(T(0))
	return size == 16 || size == 8 && !isReal[T]()
}

func isReal[T Scalar]() bool { return reflect.TypeFor[T]().Kind() <= reflect.Float64 }

// IsNarrow reports whether T is built on float32.
func IsNarrow[T Scalar]() bool {
	size := unsafe.Sizeof(T(0))
	return size == 4 || size == 8 && !isReal[T]()
}

// View returns the memory of x as a slice of U, which is T's underlying type
// or, for a complex T, the type of its parts.
func View[U, T Scalar](x []T) []U {
	return unsafe.Slice((*U)(unsafe.Pointer(unsafe.SliceData(x))), len(x)*int(unsafe.Sizeof(T(0))/unsafe.Sizeof(U(0))))
}
