package scaling

import (
	"math"
	"unsafe"

	c128 "github.com/proxkernel/prox/internal/loops/complex128"
	f64 "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Point is a point x of any element type, as float64 numbers within a [Range]. Each sort
// and scan is thus written once. Their functionals are positively homogeneous, so the
// prox of the scaled point, at a strength scaled alike, is the scaled prox.
type Point[T kernels.Scalar] struct {
	// Parts is the real and imaginary parts of x·2^Shift. It may be the memory of x,
	// and must not be changed.
	Parts  []float64
	Shift  int
	within *Range
	loan   *scratch.Loan
}

// Load returns x within r, or false if x is not finite. The point must be released.
func Load[T kernels.Scalar](r *Range, x []T) (Point[T], bool) {
	size := Widen(vec.Largest(x))
	if !size.IsFinite() {
		return Point[T]{}, false
	}
	return LoadSized(r, x, size), true
}

// LoadSized is Load for a caller that knows the largest magnitude that matters.
// Elements that are far larger may become infinite.
func LoadSized[T kernels.Scalar](r *Range, x []T, size Wide) Point[T] {
	p := Point[T]{Shift: r.shift(size), within: r}
	p.Parts, p.loan = Float64s(x, p.Shift)
	return p
}

// Float64s returns the parts of x·2^shift, which are the memory of x if there is no loan.
func Float64s[T kernels.Scalar](x []T, shift int) ([]float64, *scratch.Loan) {
	if !kernels.IsNarrow[T]() && shift == 0 {
		return kernels.View[float64](x), nil
	}
	parts, loan := scratch.Get[float64](len(x) * vec.PartsPerElement[T]())
	unscaled := parts
	if kernels.IsNarrow[T]() {
		vec.Convert(parts, x)
	} else {
		unscaled = kernels.View[float64](x)
	}
	if shift != 0 {
		Shift(parts, unscaled, shift)
	}
	return parts, loan
}

// Release gives the point's memory back.
func (p *Point[T]) Release() { p.loan.Return() }

// Length returns a·b ≥ 0, a quantity in the units of x, in those of Parts. It is capped
// at a finite number that still acts as infinity.
func (p *Point[T]) Length(a, b float64) float64 { return p.scaled(a, b, p.Shift) }

// Strength is Length for a quantity in the units of a weight times an element, such as
// a step times the factor of a penalty.
func (p *Point[T]) Strength(a, b float64) float64 {
	return p.scaled(a, b, p.Shift+p.within.WeightShift)
}

func (p *Point[T]) scaled(a, b float64, exponent int) float64 {
	switch product := Product(a, b, exponent); {
	case product > p.within.infinite:
		return p.within.infinite
	case p.Shift < 0 && product < p.within.negligible:
		// Scaling back would magnify the rounding of subnormal numbers, and take a
		// projection out of its set.
		return 0
	default:
		return product
	}
}

// Strengths sets each dst[i] to Strength(t, weights[i]).
func (p *Point[T]) Strengths(dst, weights []float64, t float64) {
	weights = weights[:len(dst)]
	if p.Shift != 0 || p.within.WeightShift != 0 {
		for i, w := range weights {
			dst[i] = p.Strength(t, w)
		}
		return
	}
	// Clipping a number to t·w[i] is the kernel for min(t·w[i], that number).
	vec.Fill(dst, p.within.infinite)
	kernels.ClipWeighted(dst, dst, kernels.Parts(weights), t)
}

// Output returns room for the parts of a result, apart from p.Parts. It is the
// memory of dst where that will do.
func (p *Point[T]) Output(dst []T) ([]float64, *scratch.Loan) {
	if !kernels.IsNarrow[T]() && len(dst) > 0 {
		if parts := kernels.View[float64](dst); &parts[0] != &p.Parts[0] {
			return parts, nil
		}
	}
	return scratch.Get[float64](len(p.Parts))
}

// Store sets dst to parts·2^−Shift. It may change parts.
func (p *Point[T]) Store(dst []T, parts []float64) {
	if p.Shift != 0 {
		Shift(parts, parts, -p.Shift)
	}
	if kernels.IsNarrow[T]() {
		vec.Convert(dst, parts)
	} else if wide := kernels.View[float64](dst); len(wide) > 0 && &wide[0] != &parts[0] {
		copy(wide, parts)
	}
}

func paired(parts []float64) []complex128 {
	return unsafe.Slice((*complex128)(unsafe.Pointer(unsafe.SliceData(parts))), len(parts)/2)
}

// Moduli sets dst to the moduli of the elements of type T that have the given parts.
func Moduli[T kernels.Scalar](dst, parts []float64) {
	if kernels.IsComplex[T]() {
		c128.Moduli(dst, paired(parts))
	} else {
		f64.Moduli(dst, parts)
	}
}

// StoreModuli is Store of the point's elements with their moduli changed.
func (p *Point[T]) StoreModuli(dst []T, from, to []float64) {
	parts := p.Parts // a copy, if T is narrow
	if !kernels.IsNarrow[T]() {
		parts = kernels.View[float64](dst)
	}
	if kernels.IsComplex[T]() {
		c128.Rephase(paired(parts), paired(p.Parts), from, to)
	} else {
		f64.Rephase(parts, p.Parts, from, to)
	}
	p.Store(dst, parts)
}

// SetModuli changes the moduli of x in place.
func SetModuli[T kernels.Scalar](x []T, from, to []float64) {
	var p Point[T]
	p.Parts, p.loan = Float64s(x, 0)
	defer p.Release()
	p.StoreModuli(x, from, to)
}

// UnderflowError returns the absolute error that a test of membership allows in each
// of Parts, since an element of x may have been rounded to a subnormal number.
func (p *Point[T]) UnderflowError() float64 {
	if kernels.IsNarrow[T]() {
		return Ldexp(2*math.SmallestNonzeroFloat32, p.Shift)
	}
	return Ldexp(0x1p-1022, max(p.Shift-51, 0)) // no less, as subnormal arithmetic is slow
}
