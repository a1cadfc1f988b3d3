package penalty

import (
	"math"
	"math/cmplx"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Some entries take complex elements by their moduli, and the modulus of a finite element can
// overflow. That of half the element cannot.

// halved says that f(x) is value·g(x/2), and that its prox at the step t is gain times that of g, at
// x/2 and step·t.
type halved[T kernels.Scalar] struct {
	g                 registry.Elementwise[T]
	value, step, gain float64
}

// needsHalves reports whether a modulus can overflow float64.
func needsHalves[T kernels.Scalar](l *registry.Layout[T]) bool {
	return kernels.IsComplex[T]() && !l.Narrow
}

// extend returns f, with g for the elements whose moduli overflow.
func (h halved[T]) extend(f registry.Elementwise[T]) registry.Elementwise[T] {
	e := f
	e.Prox = func(dst, x []T, at int, t float64) {
		h.prox(&f, dst, x, t, func(by *registry.Elementwise[T], z, x []T, i int, t float64) { by.Prox(z, x, at+i, t) })
	}
	e.ProxWeighted = func(dst, x []T, at int, w kernels.Reals[T], t float64) {
		h.prox(&f, dst, x, t, func(by *registry.Elementwise[T], z, x []T, i int, t float64) {
			by.ProxWeighted(z, x, at+i, w.Slice(i, i+len(x)), t)
		})
	}
	e.Value = func(x []T, at int) float64 {
		return h.sum(&f, x, func(by *registry.Elementwise[T], x []T, i int) float64 { return by.Value(x, at+i) })
	}
	if f.ValueWeighted != nil {
		e.ValueWeighted = func(x []T, at int, w kernels.Reals[T]) float64 {
			return h.sum(&f, x, func(by *registry.Elementwise[T], x []T, i int) float64 {
				return by.ValueWeighted(x, at+i, w.Slice(i, i+len(x)))
			})
		}
	}
	return e
}

func (h *halved[T]) prox(f *registry.Elementwise[T], dst, x []T, t float64, call func(by *registry.Elementwise[T], z, x []T, i int, t float64)) {
	start := 0
	eachOverflow(x, func(i int, half []T) {
		call(f, dst[start:i], x[start:i], start, t)
		call(&h.g, half, half, i, h.step*t)
		z := kernels.View[complex128](half)[0]
		kernels.View[complex128](dst)[i], start = complex(h.gain*real(z), h.gain*imag(z)), i+1
	})
	call(f, dst[start:], x[start:], start, t)
}

func (h *halved[T]) sum(f *registry.Elementwise[T], x []T, call func(by *registry.Elementwise[T], x []T, i int) float64) (sum float64) {
	start := 0
	eachOverflow(x, func(i int, half []T) {
		sum, start = sum+call(f, x[start:i], start)+h.value*call(&h.g, half, i), i+1
	})
	return sum + call(f, x[start:], start)
}

// eachOverflow visits each finite element whose modulus overflows, with a copy of half of it.
func eachOverflow[T kernels.Scalar](x []T, visit func(i int, half []T)) {
	const safe = math.MaxFloat64 / 2
	if kernels.CountOutside(kernels.Parts(x), -safe, safe) == 0 {
		return
	}
	half, loan := scratch.Get[T](1)
	defer loan.Return()
	for i, v := range kernels.View[complex128](x) {
		// The moduli of the kernels may round the other way.
		if v = complex(real(v)/2, imag(v)/2); !cmplx.IsInf(v) && cmplx.Abs(v) > safe*(1-0x1p-48) {
			kernels.View[complex128](half)[0] = v
			visit(i, half)
		}
	}
}
