package spectral

import (
	"math"

	"github.com/proxkernel/prox/internal/jacobi"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// split returns the Hermitian part of x and the skew part, both in full. The memory has room for those.
func (l lifted[T]) split(memory, x []T) (hermitian matrix.Dense[T], skew []T) {
	n := l.rows
	hermitian, skew = matrix.View(memory[:n*n], n, n), memory[n*n:]
	l.unpack(hermitian.Data, x)
	matrix.Copy(matrix.View(skew, n, n), matrix.Adjoint, hermitian)
	// Both parts are symmetric to the bit, since halving is exact and addition commutes.
	vec.AddScaled(hermitian.Data, hermitian.Data, skew, 1)
	scaling.Multiply(hermitian.Data, hermitian.Data, scaling.Widen(0.5))
	vec.AddScaled(skew, hermitian.Data, skew, -1)
	return hermitian, skew
}

// unpack sets full to the square matrix x.
func (l lifted[T]) unpack(full, x []T) {
	if !l.packed {
		copy(full, x)
		return
	}
	n, parts, to, from := l.rows, vec.PartsPerElement[T](), kernels.Parts(full), kernels.Parts(x)
	for e := range l.storage().Lower() {
		if e.Row == e.Col {
			full[e.Row*n+e.Col] = x[e.Index]
			continue
		}
		for part := range parts {
			v := from.At(e.Index*parts+part) / math.Sqrt2
			to.Set((e.Row*n+e.Col)*parts+part, v)
			to.Set((e.Col*n+e.Row)*parts+part, float64(1-2*part)*v)
		}
	}
}

// pack undoes unpack.
func (l lifted[T]) pack(dst, full []T) {
	if !l.packed {
		copy(dst, full)
		return
	}
	for e := range l.storage().Lower() {
		if dst[e.Index] = full[e.Row*l.rows+e.Col]; e.Row != e.Col {
			dst[e.Index] *= math.Sqrt2
		}
	}
}

// isTooSkew reports whether x ought to be Hermitian, and an element differs by more than the
// limit from the conjugate of its mirror image.
func (l lifted[T]) isTooSkew(x []T, limit float64) bool {
	if !l.hermitian || l.keepsSkew {
		return false
	}
	if kernels.IsNarrow[T]() {
		return isTooSkew(l.storage(), kernels.View[float32](x), kernels.IsComplex[T](), limit)
	}
	return isTooSkew(l.storage(), kernels.View[float64](x), kernels.IsComplex[T](), limit)
}

func isTooSkew[F float32 | float64](s jacobi.Storage, x []F, isComplex bool, limit float64) bool {
	if s.Packed && !isComplex {
		return false
	}
	beyond := func(d F) bool { return math.Abs(float64(d)) > limit }
	for e := range s.Lower() {
		i, j := e.Index, e.Mirror
		if !isComplex && beyond(x[i]-x[j]) || isComplex && j >= 0 && (beyond(x[2*i]-x[2*j]) || beyond(x[2*i+1]+x[2*j+1])) {
			return true
		}
	}
	return false
}

// isDiagonal reports whether x has only zeros off its diagonal.
func (l lifted[T]) isDiagonal(x []T) bool {
	if l.packed {
		for e := range l.storage().Lower() {
			if e.Row != e.Col && x[e.Index] != 0 {
				return false
			}
		}
		return true
	}
	for i := range l.rows {
		for j, v := range x[i*l.cols:][:l.cols] {
			if v != 0 && j != i {
				return false
			}
		}
	}
	return true
}
