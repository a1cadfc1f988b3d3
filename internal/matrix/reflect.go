package matrix

import (
	"math"
	"math/cmplx"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// A Householder reflection is I − v·vᴴ, where ‖v‖² is 2 or else 0. A sequence of them is kept as
// a matrix whose row k is the v of reflection k, and is 0 before column k.

// householder overwrites x with the v whose reflection takes x to (first, 0, …, 0).
// If the norm of x[1:] is at most negligible, that is dropped and v is 0.
func householder[T kernels.Scalar](x []T, negligible float64) (first complex128) {
	head, tail := widen(x[0]), kernels.Inner(x[1:], x[1:])
	if tail <= negligible*negligible {
		clear(x)
		return head
	}
	size, phase := polar(head)
	norm := math.Sqrt(size*size + tail)
	x[0] = narrow[T](times(phase, size+norm))
	kernels.Divide(kernels.Parts(x), kernels.Parts(x), math.Sqrt(norm*(size+norm)))
	return times(phase, -norm)
}

// belowRounding returns a norm that is negligible in a matrix that normalise has scaled. Past the
// rank of a matrix, each reflection would otherwise work on the rounding errors of the one before.
func belowRounding[T kernels.Scalar]() float64 { return vec.Epsilon[T]() / 64 }

// polar returns |z| and z/|z|, which is 1 for 0.
func polar(z complex128) (size float64, phase complex128) {
	if imag(z) == 0 {
		return math.Abs(real(z)), complex(math.Copysign(1, real(z)), 0)
	}
	// The modulus of a subnormal number would be too coarse to divide by.
	const lift = 0x1p200
	z = times(z, lift)
	size = cmplx.Abs(z)
	return size / lift, complex(real(z)/size, imag(z)/size)
}

// turn returns |z|, and phase·z/|z| with its modulus kept at 1.
func turn(phase, z complex128) (float64, complex128) {
	size, by := polar(z)
	_, phase = polar(phase * by)
	return size, phase
}

func times(z complex128, factor float64) complex128 { return complex(factor*real(z), factor*imag(z)) }

// normalise divides x by the power of two that brings its largest part near 1, and returns
// the exponent. It reports false if x is not finite.
func normalise[T kernels.Scalar](x []T) (exponent int, finite bool) {
	largest := vec.Largest(x)
	if !(largest <= math.MaxFloat64) {
		return 0, false
	}
	_, exponent = math.Frexp(largest)
	scaling.Shift(x, x, -exponent)
	return exponent, true
}

// reflectionBlock is how many reflections are applied at once.
const reflectionBlock = 32

// coupling sets the lower triangle of l so that the product of the reflections in
// the rows of vt is I − V·L⁻ᴴ·Vᴴ. That is Joffrain's UT transform.
func coupling[T kernels.Scalar](l, vt Dense[T]) {
	gramLower(l, 1, Conjugated, vt, nil, 0)
	for i := range l.Rows {
		l.Row(i)[i] = 1
	}
}

// reflectAll sets z to H₀·H₁·…·z for the reflections in the rows of all.
func reflectAll[T kernels.Scalar](all, z Dense[T]) {
	work, loan := borrow[T](2*reflectionBlock, max(reflectionBlock, z.Cols))
	defer loan.Return()
	for k := roundUp(all.Rows, reflectionBlock) - reflectionBlock; k >= 0; k -= reflectionBlock {
		count := min(reflectionBlock, all.Rows-k)
		vt, rest := all.Slice(k, k+count, k, all.Cols), z.Slice(k, all.Cols, 0, z.Cols)
		l, w := work.Slice(0, count, 0, count), work.Slice(count, 2*count, 0, z.Cols)
		coupling(l, vt)
		Multiply(w, 1, Conjugated, vt, Plain, rest, 0)
		SolveLower(Adjoint, l, w)
		Multiply(rest, -1, Transposed, vt, Plain, w, 1)
	}
}
