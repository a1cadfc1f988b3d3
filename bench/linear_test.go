package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/linear/fourier"
	"github.com/proxkernel/prox/space"
)

// BenchmarkLinear times a map and its adjoint together, for each element of a 256 × 256 image.
func BenchmarkLinear(b *testing.B) {
	benchmarkLinear[float32](b, nil)
	benchmarkLinear[float64](b, nil)
	benchmarkLinear(b, fourier.FFT[complex64])
	benchmarkLinear(b, fourier.FFT[complex128])
}

func benchmarkLinear[T kernels.Scalar](b *testing.B, fft func(shape ...int) *linear.Map[T]) {
	const side, n = 256, 256 * 256
	random, x := rand.New(rand.NewPCG(1, 1)), make([]T, n)
	for i, parts := 0, kernels.Parts(x); i < parts.Len(); i++ {
		parts.Set(i, random.NormFloat64())
	}
	run := func(name string, a *linear.Map[T]) {
		b.Run(fmt.Sprintf("type=%T/map=%s", T(0), name), func(b *testing.B) {
			image, back := make([]T, a.Range().Len()), make([]T, n)
			for b.Loop() {
				a.Apply(image, x)
				a.Adjoint(back, image)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/n, "ns/element")
		})
	}
	run("identity", linear.Identity(space.Euclidean[T](n)))
	run("diagonal", linear.Diagonal(x))
	run("gradient", linear.Gradient[T](side, side))
	run("gradient_in_4_channels", linear.Gradient[T](side/2, side/2, 4))
	run("random_third", linear.Selection[T](n, random.Perm(n)[:n/3]))
	run("haar", linear.Wavelet[T](linear.Daubechies(1), 4, side, side))
	run("daubechies4", linear.Wavelet[T](linear.Daubechies(4), 4, side, side))
	run("convolution", fourier.Convolution(x[:81], []int{9, 9}, side, side))
	if fft != nil {
		run("fft", fft(side, side))
	}
}
