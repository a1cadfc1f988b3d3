package main

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"github.com/proxkernel/prox/examples/gallery/internal/demo"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/linear/fourier"
)

// scan is a simulated measurement of a side×side phantom.
type scan struct {
	side     int
	truth    []float64              // the phantom's modulus
	measured []int                  // the indices of the frequencies
	scanner  *linear.Map[complex64] // from an image to those
	data     []complex64
}

// newScan gives the phantom a smooth phase and measures it, with noise, at
// random frequencies that are denser near 0.
func newScan(side int) *scan {
	const noise = 0.005
	s, random := &scan{side: side, truth: demo.Render(side, phantom)}, rand.New(rand.NewPCG(1, 1))
	frequency := func(i int) float64 { return 2 * float64(min(i, side-i)) / float64(side) }
	image := make([]complex64, side*side)
	for i, phase := range demo.Render(side, func(x, y float64) float64 { return 0.3*x + 0.2*y*y }) {
		image[i] = complex64(cmplx.Rect(s.truth[i], phase))
		if random.Float64() < 0.1/math.Hypot(frequency(i/side), frequency(i%side)) {
			s.measured = append(s.measured, i)
		}
	}
	s.scanner = linear.Chain(linear.Selection[complex64](len(image), s.measured), fourier.FFT[complex64](side, side))
	s.data = make([]complex64, len(s.measured))
	s.scanner.Apply(s.data, image)
	for i := range s.data {
		s.data[i] += complex64(noise * complex(random.NormFloat64(), random.NormFloat64()))
	}
	return s
}

// phantom is Shepp and Logan's head, with Toft's higher contrast.
func phantom(x, y float64) (sum float64) {
	for _, e := range []struct{ level, a, b, x, y, degrees float64 }{
		{1, 0.69, 0.92, 0, 0, 0}, {-0.8, 0.6624, 0.874, 0, -0.0184, 0},
		{-0.2, 0.11, 0.31, 0.22, 0, -18}, {-0.2, 0.16, 0.41, -0.22, 0, 18},
		{0.1, 0.21, 0.25, 0, 0.35, 0}, {0.1, 0.046, 0.046, 0, 0.1, 0}, {0.1, 0.046, 0.046, 0, -0.1, 0},
		{0.1, 0.046, 0.023, -0.08, -0.605, 0}, {0.1, 0.023, 0.023, 0, -0.606, 0}, {0.1, 0.023, 0.046, 0.06, -0.605, 0},
	} {
		z := complex(x-e.x, y-e.y) * cmplx.Rect(1, -e.degrees*math.Pi/180)
		if math.Hypot(real(z)/e.a, imag(z)/e.b) <= 1 {
			sum += e.level
		}
	}
	return sum
}

// zeroFilled returns the image whose unmeasured frequencies are 0.
func (s *scan) zeroFilled() []complex64 {
	x := make([]complex64, len(s.truth))
	s.scanner.Adjoint(x, s.data)
	return x
}

func (s *scan) fraction() float64 { return float64(len(s.measured)) / float64(len(s.truth)) }

func (s *scan) psnr(x []complex64) float64 { return demo.PSNR(moduli(x), s.truth) }

// centredMask returns a picture of the measured frequencies, with frequency 0 in the middle.
func (s *scan) centredMask() []float64 {
	n, centred := s.side, make([]float64, len(s.truth))
	for _, i := range s.measured {
		centred[(i/n+n/2)%n*n+(i+n/2)%n] = 1
	}
	return centred
}

func moduli(x []complex64) []float64 {
	r := make([]float64, len(x))
	for i, v := range x {
		r[i] = cmplx.Abs(complex128(v))
	}
	return r
}
