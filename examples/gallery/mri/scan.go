package main

import (
	"math"
	"math/cmplx"
	"math/rand/v2"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/stat"

	"github.com/proxkernel/prox/examples/gallery/internal/demo"
)

// scan is a simulated measurement of a side×side phantom.
type scan struct {
	side  int
	truth []float64    // the phantom's modulus
	mask  []float64    // 1 at a measured frequency, else 0
	data  []complex128 // 0 where not measured
	work  []complex128
}

// newScan gives the phantom a smooth phase and measures it, with noise, at
// random frequencies that are denser near 0.
func newScan(side int) *scan {
	const noise = 0.005
	n, random := side*side, rand.New(rand.NewPCG(1, 1))
	s := &scan{side, demo.Render(side, phantom), make([]float64, n), make([]complex128, n), make([]complex128, n)}
	for i, phase := range demo.Render(side, func(x, y float64) float64 { return 0.3*x + 0.2*y*y }) {
		s.data[i] = cmplx.Rect(s.truth[i], phase)
	}
	s.transform(s.data)
	frequency := func(i int) float64 { return 2 * float64(min(i, side-i)) / float64(side) }
	for i := range s.data {
		if r := math.Hypot(frequency(i/side), frequency(i%side)); random.Float64() < 0.1/r {
			s.mask[i] = 1
			s.data[i] += noise * complex(random.NormFloat64(), random.NormFloat64())
		} else {
			s.data[i] = 0
		}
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

// misfit returns ½‖M·F·x − y‖², and sets grad to its gradient.
func (s *scan) misfit(grad, x []complex64) (value float64) {
	for i, v := range x {
		s.work[i] = complex128(v)
	}
	s.transform(s.work)
	for i, v := range s.work {
		r := complex(s.mask[i], 0)*v - s.data[i]
		value += real(r*cmplx.Conj(r)) / 2
		s.work[i] = r
	}
	s.invert(grad, s.work)
	return value
}

// zeroFilled returns the image whose unmeasured frequencies are 0.
func (s *scan) zeroFilled() []complex64 {
	x := make([]complex64, len(s.data))
	s.invert(x, s.data)
	return x
}

// transform replaces x by its unitary Fourier transform.
func (s *scan) transform(x []complex128) {
	n := s.side
	for range 2 {
		for i := range n {
			fourier.CoefficientsRadix4(x[i*n : (i+1)*n])
		}
		for i := range n {
			for j := range i {
				x[i*n+j], x[j*n+i] = x[j*n+i], x[i*n+j]
			}
		}
	}
	cmplxs.ScaleReal(1/float64(n), x)
}

// invert sets dst to the inverse transform of y, which may be s.work.
func (s *scan) invert(dst []complex64, y []complex128) {
	for i, v := range y {
		s.work[i] = cmplx.Conj(v)
	}
	s.transform(s.work)
	for i, v := range s.work {
		dst[i] = complex64(cmplx.Conj(v))
	}
}

func (s *scan) fraction() float64 { return stat.Mean(s.mask, nil) }

func (s *scan) psnr(x []complex64) float64 { return demo.PSNR(moduli(x), s.truth) }

// centredMask returns the mask with frequency 0 in the middle.
func (s *scan) centredMask() []float64 {
	n, centred := s.side, make([]float64, len(s.mask))
	for i, v := range s.mask {
		centred[(i/n+n/2)%n*n+(i+n/2)%n] = v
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
