package wavelet

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/proxkernel/prox/internal/dd"
)

// Daubechies returns the scaling filter of least phase with k vanishing moments, by spectral
// factorisation. With y = (2 − z − 1/z)/4, its squared response is 2·(1 − y)^k·P(y) for
// P(y) = Σ C(k − 1 + j, j)·y^j over j < k. So its zeros are −1, k times, and for each root
// of P the z that is inside the unit circle.
func Daubechies(k int) []float64 {
	p := make([]float64, k)
	p[0] = 1
	for j := 1; j < k; j++ {
		p[j] = p[j-1] * float64(k-1+j) / float64(j)
	}
	product := []wide{{re: dd.Of(1)}}
	addZero := func(z complex128) {
		product = append(product, wide{})
		for i := len(product) - 1; i > 0; i-- {
			product[i] = product[i-1].mulAdd(-z, product[i])
		}
	}
	for _, y := range roots(p) {
		b := 1 - 2*y
		z := b + cmplx.Sqrt(b*b-1)
		if cmplx.Abs(z) > 1 {
			z = 1 / z
		}
		addZero(z)
	}
	for range k {
		addZero(-1)
	}
	norm := 0.0
	for _, c := range product {
		norm = math.Hypot(norm, c.re.Hi)
	}
	filter := make([]float64, len(product))
	for i, c := range product {
		filter[i] = c.re.Hi / norm
	}
	return filter
}

// roots returns the roots of Σ p[j]·y^j, which must be simple and near the unit disc, by the Durand–Kerner iteration.
func roots(p []float64) []complex128 {
	degree := len(p) - 1
	r := make([]complex128, degree)
	for i := range r {
		r[i] = cmplx.Rect(0.4, 0.5+2*math.Pi*float64(i)/float64(degree))
	}
	const sweeps = 60 // convergence is quadratic
	for range sweeps {
		for i, y := range r {
			value, slope := evaluate(p, y), complex(p[degree], 0)
			for j, other := range r {
				if j != i {
					slope *= y - other
				}
			}
			r[i] = y - value/slope
		}
	}
	return r
}

// wide is a complex number in double-double, for sums whose terms cancel.
type wide struct{ re, im dd.Float }

// mulAdd returns w·z + c.
func (w wide) mulAdd(z complex128, c wide) wide {
	return wide{w.re.Times(real(z)).Sub(w.im.Times(imag(z))).Add(c.re), w.re.Times(imag(z)).Add(w.im.Times(real(z))).Add(c.im)}
}

// evaluate returns Σ p[j]·y^j by Horner's rule.
func evaluate(p []float64, y complex128) complex128 {
	var sum wide
	for _, c := range slices.Backward(p) {
		sum = sum.mulAdd(y, wide{re: dd.Of(c)})
	}
	return complex(sum.re.Hi, sum.im.Hi)
}

// checkFilter returns an error unless h has norm 1 and is orthogonal to its even shifts.
func checkFilter(h []float64) error {
	if len(h) == 0 || len(h)%2 != 0 {
		return fmt.Errorf("the filter has %d taps, want a positive even number", len(h))
	}
	const tolerance = 1e-11 // filters are often tabulated to about twelve digits
	for shift, want := 0, 1.0; shift < len(h); shift, want = shift+2, 0 {
		sum := 0.0
		for i, v := range h[shift:] {
			sum += v * h[i]
		}
		if !(math.Abs(sum-want) <= tolerance) {
			return fmt.Errorf("the filter is not orthonormal: Σ h[i]·h[i+%d] is %v, want %v", shift, sum, want)
		}
	}
	return nil
}
