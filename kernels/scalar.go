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
	// Sizes and alignments are constants in each instantiation. They tell
	// complex64 from float64 everywhere but on 32-bit platforms.
	if unsafe.Alignof(float64(0)) == 8 {
		return unsafe.Sizeof(T(0)) > unsafe.Alignof(T(0))
	}
	return reflect.TypeFor[T]().Kind() >= reflect.Complex64
}

// IsNarrow reports whether T is built on float32.
func IsNarrow[T Scalar]() bool {
	if unsafe.Alignof(float64(0)) == 8 {
		return unsafe.Alignof(T(0)) == 4
	}
	return unsafe.Sizeof(T(0)) == 4 || reflect.TypeFor[T]().Kind() == reflect.Complex64
}

// View returns the memory of x as a slice of U, which is T's underlying type
// or, for a complex T, the type of its parts.
func View[U, T Scalar](x []T) []U {
	if unsafe.Sizeof(T(0)) == unsafe.Sizeof(U(0)) {
		return *(*[]U)(unsafe.Pointer(&x))
	}
	return unsafe.Slice((*U)(unsafe.Pointer(unsafe.SliceData(x))), len(x)*int(unsafe.Sizeof(T(0))/unsafe.Sizeof(U(0))))
}
