package spectral

import (
	"math"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// function is the F of a spectrum. It knows nothing of matrices.
type function struct {
	rule.Form[float64]
	convex, indicator, homogeneous bool
	// domain projects onto the constraint among the terms of F, if it is set.
	domain rule.Form[float64]
	// stillness is the relative move of a spectrum that a projection need not make.
	stillness float64
}

// newFunction returns f for matrices whose elements have the precision epsilon.
func newFunction(f registry.Rule[float64], epsilon float64) function {
	g := function{Form: f.Form, convex: f.Convex, indicator: f.Indicator, homogeneous: f.Homogeneous}
	if f.Indicator {
		g.domain, g.stillness = f.Form, 4*epsilon
	} else if f.Constraint != nil {
		g.domain = f.Constraint.Form
	}
	return g
}

// keeps reports whether a matrix whose values go from the one list to the other is its own prox.
func (f *function) keeps(from, to []float64) bool {
	limit := f.stillness * largest(from)
	for i, v := range from {
		if !(math.Abs(to[i]-v) <= limit) {
			return false
		}
	}
	return true
}

// largest returns the largest modulus in a spectrum that is in order.
func largest(values []float64) float64 {
	return max(math.Abs(values[0]), math.Abs(values[len(values)-1]))
}

// A result may keep the rounding errors of its input if that is at most mostShrinkage times as
// large. Past that they could take a projection out of its set, so it is built from vectors alone.
const mostShrinkage = 2

// gains sets dst to to/from, for singular values. It reports whether X·V·diag(dst)·Vᴴ, which
// needs only one set of vectors, is right to the rounding of the result's own norm.
func gains(dst, from, to []float64) bool {
	var gain, size float64
	for i, v := range to {
		if dst[i] = 0; v != 0 {
			dst[i] = v / from[i]
		}
		if g := math.Abs(dst[i]); g > gain {
			gain = g
		}
		if v = math.Abs(v); v > size {
			size = v
		}
	}
	return gain*from[0] <= mostShrinkage*size
}

// unscale sets dst to values·2^−shift, and returns 0. If that would overflow it returns by how
// many powers of 2 it has stopped short.
func unscale(dst, values []float64, shift int) (excess int) {
	if shift == 0 {
		copy(dst, values)
		return 0
	}
	if size := largest(values); shift < 0 && size > 0 {
		excess = max(math.Ilogb(size)-shift-1023, 0)
	}
	scaling.Shift(dst, values, -shift-excess)
	return excess
}

// prox sets to·2^−toShift to the prox of from·2^−shift. The shifts are the same unless the
// sizes are far apart, and then that of to is about 1.
func (f *function) prox(to, from []float64, shift int, step float64) (toShift int) {
	excess := unscale(to, from, shift)
	switch {
	case excess == 0:
		f.Prox(to, to, 0, rule.Step(step))
	case f.homogeneous:
		f.Prox(to, to, 0, rule.Step(rule.Positive(math.Ldexp(step, -excess))))
	default:
		// F cannot be given such values. So far out a prox is affine along a ray, unless F has
		// a parameter that is just as large, and two points determine it.
		half, loan := scratch.Get[float64](len(to))
		defer loan.Return()
		scaling.Shift(half, to, -1)
		f.Prox(to, to, 0, rule.Step(step))
		f.Prox(half, half, 0, rule.Step(step))
		noise := 0x1p-50 * kernels.MaxModulus(to)
		for i, v := range to {
			if to[i] = math.Ldexp(v, -excess); math.Abs(v-half[i]) > noise {
				to[i] += (v - half[i]) * (2 - math.Ldexp(2, -excess))
			}
		}
	}
	toShift = shift
	if size := kernels.MaxModulus(to); size > 0 && size <= math.MaxFloat64 {
		const reach = 30 // powers of 2, which even float32 has to spare
		exponent, before := math.Ilogb(size)+excess, largest(from)
		if before == 0 || max(exponent+shift-math.Ilogb(before), math.Ilogb(before)-exponent-shift) > reach {
			toShift = -exponent
		}
	}
	if toShift+excess != 0 {
		scaling.Shift(to, to, toShift+excess)
	}
	return toShift
}

// value returns the sum of F over some spectra, which it may change. Each value of spectrum k may
// be in error by noise[k], so F is taken at a point that near: one that meets its constraint
// and, unless F is convex and so continuous, has 0 for what is only noise.
func (f *function) value(values, noise []float64) float64 {
	n := len(values) / len(noise)
	for k := 0; !f.convex && !f.indicator && k < len(noise); k++ {
		for i, v := range values[k*n:][:n] {
			if math.Abs(v) <= noise[k] {
				values[k*n+i] = 0
			}
		}
	}
	if !f.domain.IsSet() {
		return f.Value(values, 0)
	}
	nearest, loan := scratch.Get[float64](len(values))
	defer loan.Return()
	f.domain.Prox(nearest, values, 0, rule.Steps{Scale: 1, Batch: len(noise) > 1})
	for k, limit := range noise {
		for i := k * n; i < (k+1)*n; i++ {
			if !(math.Abs(nearest[i]-values[i]) <= limit) {
				return math.Inf(1)
			}
		}
	}
	if f.indicator {
		return 0
	}
	return f.Value(nearest, 0)
}

// valueNear returns F at a point of its domain within the noise of one spectrum, or +Inf. It is
// for a domain that is not a constraint, such as a barrier's. Exact values were only rounded.
func (f *function) valueNear(values []float64, noise float64, exact bool) float64 {
	each, loan := scratch.Get[float64](len(values))
	defer loan.Return()
	vec.Fill(each, noise)
	if size := largest(values); exact && size > 0 {
		for i, v := range values {
			each[i] *= math.Abs(v) / size
		}
	}
	return f.ValueNear(values, 0, each)
}
