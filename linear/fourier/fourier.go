// Package fourier has the Fourier transform and periodic convolution as linear maps. It
// is apart from package linear because it imports gonum.
//
// Any length takes O(n·log n) time. The transforms are in float64, whatever the element type.
package fourier

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/fir"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/space"
)

// FFT returns the unitary discrete Fourier transform of an array along all its axes. Frequency 0
// comes first, and the exponent is negative: it is NumPy's fftn with norm="ortho".
func FFT[T constraints.Complex](shape ...int) *linear.Map[T] {
	n, err := check.Shape(shape)
	if err != nil {
		return linear.Invalid[T](fmt.Errorf("fourier: FFT: %w", err))
	}
	a, root := newArray(shape), math.Sqrt(float64(n))
	direction := func(backward bool) func(dst, x []T) {
		return func(dst, x []T) {
			inFloat64(dst, x, func(parts []float64) {
				a.transform(asComplex(parts), backward)
				vec.Divide(parts, parts, root)
			})
		}
	}
	in := space.Euclidean[T](n)
	return linear.New(in, in, direction(false), direction(true), linear.Traits{Tight: 1, Concurrent: true})
}

// Convolution returns the periodic convolution of an array with a kernel that has as many axes:
//
//	(A·x)[i] = Σ kernel[j]·x[i − j + centre]
//
// On each axis the centre is half the kernel's length, rounded down. The kernel must be finite.
// One that is small and real is summed directly, which is many times faster than the transforms.
func Convolution[T kernels.Scalar](kernel []T, kernelShape []int, shape ...int) *linear.Map[T] {
	n, err := checkKernel(kernel, kernelShape, shape)
	if err != nil {
		return linear.Invalid[T](fmt.Errorf("fourier: Convolution: %w", err))
	}
	s := newSpectrum(shape, n, kernels.IsComplex[T]())
	response := make([]complex128, s.length)
	s.forward(response, centred(kernel, kernelShape, shape, n))
	traits := linear.Traits{NormBound: kernels.MaxModulus(response), Concurrent: true}
	if !(traits.NormBound <= math.MaxFloat64) {
		return linear.Invalid[T](errors.New("fourier: Convolution: the kernel is not finite, or its sum overflows"))
	}
	in := space.Euclidean[T](n)
	if apply, adjoint, ok := direct(kernel, kernelShape, shape); ok {
		return linear.New(in, in, apply, adjoint, traits)
	}
	vec.Divide(response, response, float64(n))
	multiply := func(response []complex128) func(dst, x []T) {
		return func(dst, x []T) {
			work, loan := scratch.Get[complex128](s.length)
			defer loan.Return()
			inFloat64(dst, x, func(parts []float64) {
				s.forward(work, parts)
				for i, r := range response {
					work[i] *= r
				}
				s.backward(parts, work)
			})
		}
	}
	return linear.New(in, in, multiply(response), multiply(vec.Conjugated(response)), traits)
}

// direct returns the convolution as a plain sum, if the kernel is real and so small that this beats the transforms.
func direct[T kernels.Scalar](kernel []T, kernelShape, shape []int) (apply, adjoint func(dst, x []T), ok bool) {
	const mostTaps = 400
	work := float64(len(kernel))
	centre, mirrored := make([]int, len(shape)), make([]int, len(shape))
	for a, length := range kernelShape {
		centre[a], mirrored[a] = length/2, length-1-length/2
		work *= 1 + float64(length-1)/float64(shape[a]) // the periodic extension
	}
	if work > mostTaps || !slices.Equal(kernel, vec.Conjugated(kernel)) {
		return nil, nil, false
	}
	taps := make([]float64, len(kernel))
	for j := range taps {
		taps[j] = kernels.Parts(kernel).At(j * vec.PartsPerElement[T]())
	}
	adjoint = fir.Correlation[T](taps, kernelShape, centre, shape)
	slices.Reverse(taps)
	return fir.Correlation[T](taps, kernelShape, mirrored, shape), adjoint, true
}

func checkKernel[T kernels.Scalar](kernel []T, kernelShape, shape []int) (n int, err error) {
	size, err := check.Shape(kernelShape)
	if err != nil {
		return 0, fmt.Errorf("the kernel: %w", err)
	}
	if err := cmp.Or(check.Length("kernel", len(kernel), size), check.Length("kernelShape", len(kernelShape), len(shape))); err != nil {
		return 0, err
	}
	return check.Shape(shape)
}

// centred returns the parts of an array of n elements that has the kernel's centre at index 0.
func centred[T kernels.Scalar](kernel []T, kernelShape, shape []int, n int) []float64 {
	each, parts := vec.PartsPerElement[T](), kernels.Parts(kernel)
	wrapped := make([]float64, each*n)
	for j := range kernel {
		at, stride, rest := 0, 1, j
		for a := len(shape) - 1; a >= 0; a-- {
			shift := (rest%kernelShape[a] - kernelShape[a]/2) % shape[a]
			at, stride, rest = at+(shift+shape[a])%shape[a]*stride, stride*shape[a], rest/kernelShape[a]
		}
		for p := range each {
			wrapped[each*at+p] += parts.At(each*j + p)
		}
	}
	return wrapped
}

// spectrum goes between the parts of an array and its frequencies, of which a real array needs only half.
// backward overwrites its argument, and is n times the inverse.
type spectrum struct {
	length   int
	forward  func(dst []complex128, x []float64)
	backward func(dst []float64, y []complex128)
}

func newSpectrum(shape []int, n int, isComplex bool) spectrum {
	a := newArray(shape)
	if isComplex {
		return spectrum{n, func(dst []complex128, x []float64) {
			copy(dst, asComplex(x))
			a.transform(dst, false)
		}, func(dst []float64, y []complex128) {
			a.transform(y, true)
			copy(asComplex(dst), y)
		}}
	}
	last := axis{1, newLine(1)}
	if len(a) > 0 {
		a, last = a[:len(a)-1], a[len(a)-1]
	}
	return spectrum{n / last.length * (last.length/2 + 1), func(dst []complex128, x []float64) {
		last.halfSpectrum(dst, x)
		a.transform(dst, false)
	}, func(dst []float64, y []complex128) {
		a.transform(y, true)
		last.fromHalfSpectrum(dst, y)
	}}
}

// inFloat64 sets dst to what change makes of the parts of x.
func inFloat64[T kernels.Scalar](dst, x []T, change func(parts []float64)) {
	if !kernels.IsNarrow[T]() {
		copy(dst, x)
		change(kernels.View[float64](dst))
		return
	}
	parts, loan := scratch.Get[float64](kernels.Parts(x).Len())
	defer loan.Return()
	vec.Convert(parts, x)
	change(parts)
	vec.Convert(dst, parts)
}

func asComplex(parts []float64) []complex128 {
	return unsafe.Slice((*complex128)(unsafe.Pointer(unsafe.SliceData(parts))), len(parts)/2)
}
