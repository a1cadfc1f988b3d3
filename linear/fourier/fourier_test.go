package fourier_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/linear/fourier"
)

var shapes = [][]int{{1}, {2}, {7}, {67}, {512}, {1024}, {2048}, {5, 1}, {16, 9}, {3, 10}, {3, 4, 11}, {71, 2}, {3, 700}}

// normal returns an array, and the same in complex128.
func normal[T kernels.Scalar](random *rand.Rand, shape []int) (x []T, wide []complex128) {
	n, _ := check.Shape(shape)
	x, wide = make([]T, n), make([]complex128, n)
	for i, parts := 0, kernels.Parts(x); i < parts.Len(); i++ {
		parts.Set(i, random.NormFloat64())
	}
	for i := range x {
		wide[i] = at(x, i)
	}
	return x, wide
}

func at[T kernels.Scalar](x []T, i int) complex128 {
	if parts := kernels.Parts(x); kernels.IsComplex[T]() {
		return complex(parts.At(2*i), parts.At(2*i+1))
	}
	return complex(kernels.Parts(x).At(i), 0)
}

func coordinate(i int, shape []int, axis int) int {
	for _, length := range shape[axis+1:] {
		i /= length
	}
	return i % shape[axis]
}

// compare checks the adjoint and the traits, and some elements of A·x against their definition.
func compare[T kernels.Scalar](t *testing.T, a *linear.Map[T], shape []int, x []T, want func(i int) complex128) {
	t.Helper()
	if err := a.Check(a.Domain()); err != nil {
		t.Fatalf("%v: %v", shape, err)
	}
	y := make([]T, len(x))
	a.Apply(y, x)
	tolerance := max(8*vec.Epsilon[T](), 1e-13) * vec.Largest(y)
	for i := len(x) - 1; i >= 0; i -= 1 + len(x)/50 {
		if !(cmplx.Abs(at(y, i)-want(i)) <= tolerance) {
			t.Fatalf("%T %v: element %d is %v, want %v", x, shape, i, y[i], want(i))
		}
	}
	if count := testkit.AllocsPerRun(2, func() { a.Adjoint(x, y) }); count != 0 && !testkit.Race {
		t.Errorf("%T %v: %v allocations", x, shape, count)
	}
}

func TestFFT(t *testing.T) {
	testFFT[complex64](t)
	testFFT[complex128](t)
}

func testFFT[T complex64 | complex128](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, shape := range shapes {
		x, wide := normal[T](random, shape)
		compare(t, fourier.FFT[T](shape...), shape, x, func(k int) (sum complex128) {
			for j, v := range wide {
				turns := 0.0
				for a, length := range shape {
					turns += float64(coordinate(j, shape, a)*coordinate(k, shape, a)%length) / float64(length)
				}
				sum += v * cmplx.Rect(1/math.Sqrt(float64(len(x))), -2*math.Pi*turns)
			}
			return sum
		})
	}
}

func TestConvolution(t *testing.T) {
	testConvolution[float32](t)
	testConvolution[float64](t)
	testConvolution[complex64](t)
	testConvolution[complex128](t)
}

func testConvolution[T kernels.Scalar](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for k, shape := range slices.Concat(shapes, shapes, shapes) {
		// Small real kernels take the direct sum, and the rest the transforms.
		kernelShape := [][]int{{5, 2, 3}, {4, 3, 1}, {401, 1, 2}}[k/len(shapes)][:len(shape)]
		x, wide := normal[T](random, shape)
		kernel, taps := normal[T](random, kernelShape)
		for j := 0; k < len(shapes) && kernels.IsComplex[T]() && j < len(taps); j++ {
			kernels.Parts(kernel).Set(2*j+1, 0)
			taps[j] = at(kernel, j)
		}
		compare(t, fourier.Convolution(kernel, kernelShape, shape...), shape, x, func(i int) (sum complex128) {
			for j, tap := range taps {
				from := 0
				for a, length := range shape {
					from = from*length + (coordinate(i, shape, a)-coordinate(j, kernelShape, a)+kernelShape[a]/2+401*length)%length
				}
				sum += tap * wide[from]
			}
			return sum
		})
	}
}

func TestMistakesAreNamed(t *testing.T) {
	one := []complex128{1}
	for want, a := range map[string]*linear.Map[complex128]{
		"FFT: shape[1] is 0":      fourier.FFT[complex128](2, 0),
		"kernel has length 1":     fourier.Convolution(one, []int{2}, 4),
		"kernelShape has length":  fourier.Convolution(one, []int{1}, 4, 4),
		"the kernel: the shape":   fourier.Convolution(one, nil, 4),
		"Convolution: shape[0] i": fourier.Convolution(one, []int{1}, -4),
		"not finite":              fourier.Convolution([]complex128{cmplx.NaN()}, []int{1}, 4),
	} {
		if err := a.Check(a.Domain()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
