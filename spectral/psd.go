package spectral

import (
	"fmt"
	"math"

	"golang.org/x/exp/constraints"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// PSD is the cone of symmetric matrices with no negative eigenvalue, stored in full
// in a space whose length is a square. The projection takes any matrix, drops the
// negative eigenvalues of its symmetric part, and is exactly symmetric. The
// conjugate of its indicator is that of the matrices whose symmetric part has no
// positive eigenvalue.
type PSD struct{}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, psd[float32], psd[float64], nil, nil))
}

func psd[T constraints.Float](_ PSD, _ space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	n := int(math.Sqrt(float64(c.Space.Len())))
	if n*n != c.Space.Len() {
		return registry.Rule[T]{}, fmt.Errorf("the space has %d elements, want a square number", c.Space.Len())
	}
	s := square{n}
	cone := func(sign float64) registry.Rule[T] {
		return registry.Rule[T]{
			Convex: true, Indicator: true, Cost: cost(n), Traits: registry.Traits{Homogeneous: true},
			Prox: func(dst, x []T, _ float64) {
				apply(dst, x, func(z []float64, point scaling.Point[T]) outcome {
					return s.project(z, point.Parts, sign, vec.Epsilon[T]())
				})
			},
			Value: func(x []T) float64 {
				return indicate(x, func(point scaling.Point[T]) float64 { return s.miss(point.Parts, sign) - rounding(point, n) })
			},
		}
	}
	rule := cone(1)
	rule.Conjugate = func(float64) (registry.Rule[T], error) { return cone(-1), nil }
	return rule, nil
}

// square is the order of the matrices of a rule. Its methods take the sign 1 for the
// cone, and −1 for its polar.
type square struct{ n int }

func symmetric(a blas64.General) blas64.Symmetric {
	return blas64.Symmetric{Uplo: blas.Upper, N: a.Rows, Stride: a.Stride, Data: a.Data}
}

// eigen is the decomposition of sign times the symmetric part of a matrix.
type eigen struct {
	workspace
	// values ascend, and their vectors are columns.
	values  []float64
	vectors blas64.General
	// skew is the largest difference between an element and its mirror image.
	skew float64
}

// decompose reports false if the values do not converge. Either way the result's
// loan must be returned.
func (s square) decompose(x []float64, sign float64, job lapack.EVJob) (e eigen, ok bool) {
	const panel = 32 // the columns that Dsytrd takes at once
	n := s.n
	// Rotations walk down the columns, which an odd stride spreads over the cache.
	stride := n | 1
	e.workspace = borrow(n*stride + (3+panel)*n)
	e.values, e.vectors = e.vector(n), band(e.matrix(n, stride), false, 0, n)
	for i := range n {
		for j := i; j < n; j++ {
			e.vectors.Data[i*stride+j] = sign * (x[i*n+j] + x[j*n+i]) / 2
			e.skew = max(e.skew, math.Abs(x[i*n+j]-x[j*n+i]))
		}
	}
	// This is LAPACK's Dsyev, with room for a blocked Dsytrd, which starts no goroutine.
	a, offDiagonal, tau := e.vectors.Data, e.vector(n), e.vector(n)
	routines.Dsytrd(blas.Upper, n, a, stride, e.values, offDiagonal, tau, e.rest, len(e.rest))
	if job == lapack.EVNone {
		return e, routines.Dsterf(n, e.values, offDiagonal)
	}
	routines.Dorgtr(blas.Upper, n, a, stride, tau, e.rest, n)
	return e, routines.Dsteqr(lapack.EVOrig, n, e.values, offDiagonal, a, stride, e.rest)
}

// miss returns how far x is from the cone.
func (s square) miss(x []float64, sign float64) float64 {
	e, ok := s.decompose(x, sign, lapack.EVNone)
	defer e.loan.Return()
	if !ok {
		return math.NaN()
	}
	return max(-e.values[0], sign*e.skew)
}

func (s square) project(z, x []float64, sign, epsilon float64) outcome {
	e, ok := s.decompose(x, sign, lapack.EVCompute)
	defer e.loan.Return()
	n := s.n
	switch {
	case !ok:
		return failed
	case sign*e.skew <= 0 && e.values[0] >= -2*epsilon*e.values[n-1]:
		return unchanged
	}
	// The product of a factor with its own transpose stays in the cone, whereas
	// taking the negative part away would leave its rounding errors.
	dropped := 0
	for dropped < n && e.values[dropped] <= 0 {
		dropped++
	}
	roots, factor := e.values[dropped:], band(e.vectors, false, dropped, n)
	for j, value := range roots {
		roots[j] = math.Sqrt(value)
	}
	clear(z)
	if len(roots) > 0 {
		for i := range n {
			for j, root := range roots {
				row(factor, i)[j] *= root
			}
		}
		blas64.Syrk(blas.NoTrans, sign, factor, 1, symmetric(view(z, n, n)))
	}
	for i := range n {
		for j := i + 1; j < n; j++ {
			common, skew := z[i*n+j], 0.0
			if sign < 0 {
				skew = (x[i*n+j] - x[j*n+i]) / 2
			}
			z[i*n+j], z[j*n+i] = common+skew, common-skew
		}
	}
	return written
}
