// Package frame brings a point of any element type and size into float64 numbers
// of moderate size, so that each sort and scan is written once and cannot overflow.
// The functionals concerned are homogeneous, so scaling by a power of two is exact.
package frame

import (
	"math"
	"unsafe"

	c128 "github.com/proxkernel/prox/internal/loops/complex128"
	f64 "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// A frame's largest part and a metric's masses lie within 2^±reach, which leaves
// room for a product of three of them, summed over any slice.
const (
	reach = 300
	tiny  = 0x1p-300
	huge  = 0x1p300
	// These strengths are beyond any sum of masses times parts, and below its rounding.
	infinite, negligible = 0x1p700, 0x1p-700
)

// Frame is a point x, seen as Parts = x·2^Shift.
type Frame[T kernels.Scalar] struct {
	// Parts may be the memory of x, and must not be changed.
	Parts []float64
	// Size is the largest magnitude in Parts.
	Size  float64
	Shift int
	loan  *scratch.Loan
}

// Load returns the frame of x, or false if x is not finite. A frame must be released.
func Load[T kernels.Scalar](x []T) (Frame[T], bool) { return LoadBeside(x, 0, 0) }

// LoadBeside is Load for a frame that must hold the product a·b ≥ 0 as well.
func LoadBeside[T kernels.Scalar](x []T, a, b float64) (Frame[T], bool) {
	size := vec.Largest(x)
	if !(size <= math.MaxFloat64) {
		return Frame[T]{}, false
	}
	shift := 0
	if most := max(size, a*b); most > 0 && most < tiny || most > huge {
		_, exponent := math.Frexp(min(most, math.MaxFloat64))
		if math.IsInf(most, 1) {
			exponent = math.Ilogb(a) + math.Ilogb(b) + 2
		}
		// Scaling down no further than needed keeps the small parts.
		shift = min(max(exponent, 0), reach) - exponent
	}
	f := Scaled(x, shift)
	f.Size = Ldexp(size, shift)
	return f, true
}

// Scaled returns the frame of x with the given shift, and no Size.
func Scaled[T kernels.Scalar](x []T, shift int) Frame[T] {
	f := Frame[T]{Shift: shift}
	if kernels.IsNarrow[T]() {
		f.Parts, f.loan = scratch.Get[float64](len(x) * vec.PartsPerElement[T]())
		vec.Convert(f.Parts, x)
		scale(f.Parts, f.Parts, shift)
		return f
	}
	f.Parts = kernels.View[float64](x)
	if parts := f.Parts; shift != 0 {
		f.Parts, f.loan = scratch.Get[float64](len(parts))
		scale(f.Parts, parts, shift)
	}
	return f
}

// Release gives the frame's memory back.
func (f *Frame[T]) Release() { f.loan.Return() }

// Ldexp is math.Ldexp, but quick for the usual exponent of 0.
func Ldexp(v float64, exponent int) float64 {
	if exponent == 0 {
		return v
	}
	return math.Ldexp(v, exponent)
}

// scale sets dst to x·2^shift, and does nothing for a shift of 0.
func scale(dst, x []float64, shift int) {
	for shift != 0 {
		part := min(max(shift, -1000), 1000)
		kernels.Divide(kernels.Parts(dst), kernels.Parts(x), math.Ldexp(1, -part))
		x, shift = dst, shift-part
	}
}

// Product returns a·b·2^exponent, with no overflow or underflow on the way.
func Product(a, b float64, exponent int) float64 {
	if exponent == 0 {
		return a * b
	}
	a, aExponent := math.Frexp(a)
	b, bExponent := math.Frexp(b)
	return math.Ldexp(a*b, aExponent+bExponent+exponent)
}

// Strength returns a·b·2^exponent ≥ 0, cut to a finite number that still acts as
// infinity within a frame. A negligible one is 0, as what it is divided into would
// be subnormal and coarsely rounded.
func Strength(a, b float64, exponent int) float64 {
	switch product := Product(a, b, exponent); {
	case product < negligible:
		return 0
	case product < infinite:
		return product
	}
	return infinite
}

// Strengths sets each dst[i] to Strength(t, weights[i], exponent), less at most
// a negligible amount.
func Strengths(dst, weights []float64, t float64, exponent int) {
	weights = weights[:len(dst)]
	if exponent != 0 {
		for i, w := range weights {
			dst[i] = Strength(t, w, exponent)
		}
		return
	}
	// Clipping a number to t·w[i] is the kernel for min(t·w[i], that number).
	Fill(dst, infinite)
	kernels.ClipWeighted(dst, dst, kernels.Parts(weights), t)
	f64.Surplus(dst, dst, negligible, 0)
}

// Output returns room for the parts of a result, apart from f.Parts. It is the
// memory of dst where that will do.
func (f *Frame[T]) Output(dst []T) ([]float64, *scratch.Loan) {
	if !kernels.IsNarrow[T]() && len(dst) > 0 {
		if parts := kernels.View[float64](dst); &parts[0] != &f.Parts[0] {
			return parts, nil
		}
	}
	return scratch.Get[float64](len(f.Parts))
}

// Store sets dst to parts·2^−Shift. It may change parts.
func (f *Frame[T]) Store(dst []T, parts []float64) {
	scale(parts, parts, -f.Shift)
	if kernels.IsNarrow[T]() {
		vec.Convert(dst, parts)
	} else if wide := kernels.View[float64](dst); len(wide) > 0 && &wide[0] != &parts[0] {
		copy(wide, parts)
	}
}

func paired(parts []float64) []complex128 {
	return unsafe.Slice((*complex128)(unsafe.Pointer(unsafe.SliceData(parts))), len(parts)/2)
}

// Moduli sets dst to the moduli of the frame's elements.
func (f *Frame[T]) Moduli(dst []float64) {
	if kernels.IsComplex[T]() {
		c128.Moduli(dst, paired(f.Parts))
	} else {
		f64.Moduli(dst, f.Parts)
	}
}

// StoreModuli is Store of the frame's elements with their moduli changed.
func (f *Frame[T]) StoreModuli(dst []T, from, to []float64) {
	parts := f.Parts // a narrow frame owns them
	if !kernels.IsNarrow[T]() {
		parts = kernels.View[float64](dst)
	}
	if kernels.IsComplex[T]() {
		c128.Rephase(paired(parts), paired(f.Parts), from, to)
	} else {
		f64.Rephase(parts, f.Parts, from, to)
	}
	f.Store(dst, parts)
}

// Fill sets every element of dst to v.
func Fill[E any](dst []E, v E) {
	const seed = 32 // past this, doubling by copies is quicker than a loop
	for i := range dst[:min(len(dst), seed)] {
		dst[i] = v
	}
	for i := seed; i < len(dst); i *= 2 {
		copy(dst[i:], dst[:i])
	}
}

// Spoil fills dst with NaN, the result for a point that is not finite.
func Spoil[T kernels.Scalar](dst []T) {
	parts := kernels.Parts(dst)
	Fill(parts.Float32s(), float32(math.NaN()))
	Fill(parts.Float64s(), math.NaN())
}

// Slack returns the relative error that a test of membership allows in a sum of
// n elements of T: the rounding of each, and that of the additions.
func Slack[T kernels.Scalar](n int) float64 { return 4*vec.Epsilon[T]() + float64(n+4)*0x1p-52 }

// Grain returns the absolute error, in the frame's units, that such a test allows
// in each element, which may have been rounded to a subnormal number.
func (f *Frame[T]) Grain() float64 {
	if kernels.IsNarrow[T]() {
		return Ldexp(math.SmallestNonzeroFloat32, f.Shift)
	}
	if f.Shift <= 0 {
		return 0 // negligible beside the frame's size, and slow to compute with
	}
	return math.Ldexp(math.SmallestNonzeroFloat64, f.Shift)
}
