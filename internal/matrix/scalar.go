package matrix

import (
	"unsafe"

	"github.com/proxkernel/prox/kernels"
)

// Go's real, imag and complex do not take type parameters. These functions stand in for
// them, and their tests of the type are constants in each instantiation.

func sizeOf[T kernels.Scalar]() int { return int(unsafe.Sizeof(T(0))) }

// realSize returns the size of T's real type.
func realSize[T kernels.Scalar]() int {
	if kernels.IsNarrow[T]() {
		return 4
	}
	return 8
}

// widen returns x as a complex128.
func widen[T kernels.Scalar](x T) complex128 {
	switch p := unsafe.Pointer(&x); {
	case unsafe.Sizeof(x) == 4:
		return complex(float64(*(*float32)(p)), 0)
	case unsafe.Sizeof(x) == 16:
		return *(*complex128)(p)
	case kernels.IsComplex[T]():
		return complex128(*(*complex64)(p))
	default:
		return complex(*(*float64)(p), 0)
	}
}

// narrow returns z as a T. A real T drops the imaginary part.
func narrow[T kernels.Scalar](z complex128) (x T) {
	switch p := unsafe.Pointer(&x); {
	case unsafe.Sizeof(x) == 4:
		*(*float32)(p) = float32(real(z))
	case unsafe.Sizeof(x) == 16:
		*(*complex128)(p) = z
	case kernels.IsComplex[T]():
		*(*complex64)(p) = complex64(z)
	default:
		*(*float64)(p) = real(z)
	}
	return x
}

func fromReal[T kernels.Scalar](v float64) T { return narrow[T](complex(v, 0)) }

func conj[T kernels.Scalar](x T) T {
	switch p := unsafe.Pointer(&x); {
	case unsafe.Sizeof(x) == 16:
		(*[2]float64)(p)[1] *= -1
	case kernels.IsComplex[T]():
		(*[2]float32)(p)[1] *= -1
	}
	return x
}

func conjugate[T kernels.Scalar](x []T) {
	for i := 0; kernels.IsComplex[T]() && i < len(x); i++ {
		x[i] = conj(x[i])
	}
}

func pointer[T any](x []T) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(x)) }
