package fourier

import (
	"math"
	"math/bits"
	"math/cmplx"
	"slices"
	"sync"

	"gonum.org/v1/gonum/dsp/fourier"

	"github.com/proxkernel/prox/internal/scratch"
)

// line replaces a sequence of one length by its discrete Fourier transform, not normalised.
// It is safe for concurrent use.
type line func(x []complex128)

// newLine chooses among gonum's transforms.
func newLine(n int) line {
	// The radix routines are three times as fast, but their twiddle factors come from a
	// recurrence, whose error grows with the length.
	const longestRadix = 1024
	switch {
	case n == 1:
		return func([]complex128) {}
	case n <= longestRadix && n&(n-1) == 0 && bits.TrailingZeros(uint(n))%2 == 0:
		return func(x []complex128) { fourier.CoefficientsRadix4(x) }
	case n <= longestRadix && n&(n-1) == 0:
		return func(x []complex128) { fourier.CoefficientsRadix2(x) }
	case hasLargeFactor(n):
		return bluestein(n)
	}
	plans := sync.Pool{New: func() any { return fourier.NewCmplxFFT(n) }}
	return func(x []complex128) {
		plan := plans.Get().(*fourier.CmplxFFT)
		plan.Coefficients(x, x)
		plans.Put(plan)
	}
}

// hasLargeFactor reports whether n has a prime factor p for which gonum's n·p operations are too many.
func hasLargeFactor(n int) bool {
	for p := 2; p < 64; p++ {
		for n%p == 0 {
			n /= p
		}
	}
	return n > 1
}

// bluestein returns the transform as a convolution with a chirp, at a length that is a power
// of two. It rests on 2·j·k = j² + k² − (k − j)².
func bluestein(n int) line {
	m := 1 << bits.Len(uint(2*n-2))
	padded, chirp, response := newLine(m), make([]complex128, n), make([]complex128, m)
	for k := range chirp {
		chirp[k] = cmplx.Rect(1, -math.Pi*float64(int64(k)*int64(k)%(2*int64(n)))/float64(n))
		response[k] = cmplx.Conj(chirp[k]) / complex(float64(m), 0)
		response[(m-k)%m] = response[k]
	}
	padded(response)
	return func(x []complex128) {
		work, loan := scratch.Get[complex128](m)
		defer loan.Return()
		for k, c := range chirp {
			work[k] = x[k] * c
		}
		clear(work[n:])
		padded(work)
		for k, r := range response {
			work[k] *= r
		}
		padded.backward(work)
		for k, c := range chirp {
			x[k] = work[k] * c
		}
	}
}

// backward is the transform with the opposite sign in the exponent.
func (transform line) backward(x []complex128) {
	transform(x)
	slices.Reverse(x[1:])
}
