package spectral

import (
	"iter"
	"math"

	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// This file takes one matrix at a time, through the decompositions of package matrix.

// scaled is a matrix times 2^shift, at a size where its products cannot leave the range.
type scaled[T kernels.Scalar] struct {
	// data may be the caller's memory, and must not be changed.
	data  []T
	shift int
	loan  *scratch.Loan
}

// scale returns x in range, or false if it is not finite. The loan must be returned.
func scale[T kernels.Scalar](x []T) (m scaled[T], finite bool) {
	size, top := vec.Largest(x), 300
	if kernels.IsNarrow[T]() {
		top = 30
	}
	if m.data = x; size == 0 || !(size <= math.MaxFloat64) {
		return m, size == 0
	}
	if exponent := math.Ilogb(size); max(exponent, -exponent) > top {
		// It goes down no further than it must, since that costs small elements their digits.
		m.shift = min(max(exponent, 0), top) - exponent
		m.data, m.loan = scratch.Get[T](len(x))
		scaling.Shift(m.data, x, m.shift)
	}
	return m, true
}

// restore multiplies z by 2^−shift. What is past the end of the range by rounding alone stays finite.
func restore[T kernels.Scalar](z []T, shift int) {
	limit := math.Ldexp(vec.Floor[T](math.MaxFloat64), shift)
	if size := vec.Largest(z); size > limit && size <= limit*(1+32*vec.Epsilon[T]()) {
		for i, parts := 0, kernels.Parts(z); i < parts.Len(); i++ {
			parts.Set(i, min(max(parts.At(i), -limit), limit))
		}
	}
	scaling.Shift(z, z, -shift)
}

// change is what a prox does to a spectrum: from·2^−shift becomes to·2^−toShift.
type change struct {
	from, to       []float64
	shift, toShift int
}

// differences sets dst to to − from, and reports whether the result is best made by adding
// those to the matrix: that needs fewer vectors, and leaves no more than the result's rounding.
func (c change) differences(dst []float64) bool {
	saved := 0
	for i, v := range c.to {
		if dst[i] = v - c.from[i]; v != 0 {
			saved++
		}
		if dst[i] != 0 {
			saved--
		}
	}
	return c.shift == c.toShift && saved > 0 && largest(c.from) <= mostShrinkage*kernels.MaxModulus(c.to)
}

// nonzeroRuns yields the start and the end of each run of weights that are not 0.
func nonzeroRuns(weights []float64) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from, to := 0, 0; to <= len(weights); to++ {
			if to < len(weights) && weights[to] != 0 {
				continue
			}
			if from < to && !yield(from, to) {
				return
			}
			from = to + 1
		}
	}
}

// outcome is how the prox of a scaled matrix ended.
type outcome int

const (
	written   outcome = iota
	unchanged         // the matrix is its own prox, and nothing was written
	failed            // it is not finite, or a decomposition did not converge
)

// widens reports whether matrices of 32-bit elements are decomposed in 64, which up to this order costs little.
func (s shape) widens() bool { return s.order() < 64 }

// proxAlone is the prox of one matrix.
func (l lifted[T]) proxAlone(dst, x []T, step float64) {
	switch {
	case !kernels.IsNarrow[T]() || !l.widens():
		l.proxInOwnWidth(dst, x, step)
	case kernels.IsComplex[T]():
		proxWidened[complex128](l.spectrum, dst, x, step)
	default:
		proxWidened[float64](l.spectrum, dst, x, step)
	}
}

// valueAlone is the value of one matrix.
func (l lifted[T]) valueAlone(x []T) float64 {
	switch {
	case !kernels.IsNarrow[T]() || !l.widens():
		return l.valueInOwnWidth(x)
	case kernels.IsComplex[T]():
		return valueWidened[complex128](l.spectrum, x)
	}
	return valueWidened[float64](l.spectrum, x)
}

func valueWidened[W, T kernels.Scalar](s *spectrum, x []T) float64 {
	wide, loan := scratch.Get[W](len(x))
	defer loan.Return()
	vec.Convert(wide, x)
	return lifted[W]{s}.valueInOwnWidth(wide)
}

func proxWidened[W, T kernels.Scalar](s *spectrum, dst, x []T, step float64) {
	wide, loan := scratch.Get[W](2 * len(x))
	defer loan.Return()
	vec.Convert(wide[:len(x)], x)
	lifted[W]{s}.proxInOwnWidth(wide[len(x):], wide[:len(x)], step)
	vec.Convert(dst, wide[len(x):])
}

func (l lifted[T]) proxInOwnWidth(dst, x []T, step float64) {
	if len(x) == 0 {
		return
	}
	m, finite := scale(x)
	defer m.loan.Return()
	memory, loan := scratch.Get[float64](2 * l.order())
	defer loan.Return()
	c, spare, result := change{to: memory[:l.order()], shift: m.shift}, memory[l.order():], failed
	switch {
	case finite && l.hermitian:
		result = l.proxHermitian(dst, m.data, step, &c, spare)
	case finite:
		result = l.proxRectangular(dst, m.data, step, &c, spare)
	}
	switch {
	case result == failed:
		vec.FillNaN(dst)
	case result == unchanged:
		copy(dst, x)
	case c.toShift != 0:
		restore(dst, c.toShift)
	}
}

// apply fills in the change that the prox makes to the values, and reports whether there is any.
func (l lifted[T]) apply(c *change, values []float64, step float64) bool {
	c.from, c.toShift = values, l.f.prox(c.to, values, c.shift, step)
	return c.shift != c.toShift || !l.f.keeps(c.from, c.to)
}

// vanishes reports whether the prox is surely 0. No singular value exceeds the Frobenius norm,
// and if a convex F takes some moduli to 0 it takes all smaller ones there.
func (l lifted[T]) vanishes(x []T, step float64, spare []float64) bool {
	vec.Fill(spare, scaling.Norm(x, nil))
	l.f.Prox(spare, spare, 0, rule.Step(step))
	return kernels.MaxModulus(spare) == 0
}

func (l lifted[T]) proxRectangular(dst, x []T, step float64, c *change, weights []float64) outcome {
	if l.f.convex && !l.f.indicator && c.shift == 0 && l.vanishes(x, step, weights) {
		clear(dst)
		return written
	}
	svd, ok := matrix.NewSVD(matrix.View(x, l.rows, l.cols), true)
	defer svd.Release()
	switch {
	case !ok:
		return failed
	case !l.apply(c, svd.Values, step):
		return unchanged
	}
	// The result is the matrix or 0, plus Σ weightᵢ·uᵢ·vᵢᴴ. A vector of the longer side is the
	// matrix times that of the shorter, over σᵢ, which is quicker wherever it is accurate enough.
	byProduct, beta := gains(weights, c.from, c.to), 0.0
	if c.differences(weights) {
		beta = 1
	} else {
		copy(weights, c.to)
	}
	if byProduct {
		gains(weights, c.from, weights)
	}
	if byProduct && &x[0] == &dst[0] {
		kept, loan := scratch.Get[T](len(x))
		defer loan.Return()
		x = kept[:copy(kept, x)]
	}
	if beta == 1 {
		copy(dst, x)
	}
	a, z := matrix.View(x, l.rows, l.cols), matrix.View(dst, l.rows, l.cols)
	for from, to := range nonzeroRuns(weights) {
		k := to - from
		memory, loan := scratch.Get[T]((l.rows + l.cols) * k)
		u, v := matrix.View(memory[:l.rows*k], l.rows, k), matrix.View(memory[l.rows*k:], l.cols, k)
		switch {
		case !byProduct:
			svd.Left(u, from, to)
			svd.Right(v, from, to)
		case l.rows >= l.cols:
			svd.Right(v, from, to)
			matrix.Multiply(u, 1, matrix.Plain, a, matrix.Plain, v, 0)
		default:
			svd.Left(u, from, to)
			matrix.Multiply(v, 1, matrix.Adjoint, a, matrix.Plain, u, 0)
		}
		matrix.MultiplyWeighted(z, 1, matrix.Plain, u, weights[from:to], matrix.Adjoint, v, beta)
		beta = 1
		loan.Return()
	}
	if beta == 0 {
		clear(dst)
	}
	return written
}

func (l lifted[T]) proxHermitian(dst, x []T, step float64, c *change, weights []float64) outcome {
	n := l.rows
	memory, loan := scratch.Get[T](2 * n * n)
	defer loan.Return()
	z, skew := l.split(memory, x)
	eigen, ok := matrix.NewEigen(z, true)
	defer eigen.Release()
	switch {
	case !ok:
		return failed
	case !l.apply(c, eigen.Values, step) && (l.keepsSkew || vec.Largest(skew) == 0):
		return unchanged
	}
	if !c.differences(weights) {
		clear(z.Data)
		copy(weights, c.to)
	}
	vectors := skew
	if l.keepsSkew {
		vectors, loan = scratch.Get[T](n * n)
		defer loan.Return()
	}
	for from, to := range nonzeroRuns(weights) {
		v := matrix.View(vectors[:n*(to-from)], n, to-from)
		eigen.Vectors(v, from, to)
		matrix.Gram(z, 1, matrix.Plain, v, weights[from:to], 1)
	}
	if l.keepsSkew {
		// The two parts may differ in size by more than the range of T, so they meet unscaled.
		restore(skew, c.shift)
		restore(z.Data, c.toShift)
		vec.AddScaled(z.Data, z.Data, skew, 1)
		c.toShift = 0
	}
	l.pack(dst, z.Data)
	return written
}

// findValues sets dst to the values of x, and reports whether they converged.
func (l lifted[T]) findValues(dst []float64, x []T) bool {
	if !l.hermitian {
		svd, ok := matrix.NewSVD(matrix.View(x, l.rows, l.cols), false)
		defer svd.Release()
		copy(dst, svd.Values)
		return ok
	}
	memory, loan := scratch.Get[T](2 * l.rows * l.rows)
	defer loan.Return()
	part, _ := l.split(memory, x)
	eigen, ok := matrix.NewEigen(part, false)
	defer eigen.Release()
	copy(dst, eigen.Values)
	return ok
}

func (l lifted[T]) valueInOwnWidth(x []T) float64 {
	if len(x) == 0 {
		if l.f.indicator {
			return 0
		}
		return l.f.Value(nil, 0)
	}
	m, finite := scale(x)
	defer m.loan.Return()
	n := l.order()
	memory, loan := scratch.Get[float64](n + 1)
	defer loan.Return()
	values, noise := memory[:n], memory[n:]
	switch {
	case !finite && l.f.indicator:
		return math.Inf(1)
	case !finite:
		return vec.Largest(x)
	case !l.findValues(values, m.data):
		return math.NaN()
	}
	noise[0] = l.noise(scaling.Norm(m.data, nil), largest(values))
	if m.shift > 0 { // some elements may be subnormal
		noise[0] += math.Ldexp(float64(2*max(l.rows, l.cols)), m.shift+math.Ilogb(-vec.Floor[T](-math.SmallestNonzeroFloat64)))
	}
	if l.isTooSkew(m.data, noise[0]) {
		return math.Inf(1)
	}
	excess := unscale(values, values, m.shift)
	noise[0] = math.Ldexp(noise[0], -m.shift-excess)
	for i := 0; excess > 0 && !l.f.homogeneous && i < n; i++ {
		values[i] = min(max(math.Ldexp(values[i], excess), -math.MaxFloat64), math.MaxFloat64)
	}
	value := l.f.value(values, noise)
	if math.IsInf(value, 1) && !l.f.indicator {
		value = l.f.valueNear(values, noise[0], l.hermitian && l.isDiagonal(x))
	}
	if l.f.homogeneous {
		return math.Ldexp(value, excess)
	}
	return value
}
