package suite

import (
	"errors"
	"math"
	"math/cmplx"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// checkTraits holds the rule to each trait that it declares, by its values at a point x
// of its domain. Sums and regression trust these.
func (s *subject[T, W]) checkTraits(point []T) {
	rule := s.op.Rule()
	if rule.Value == nil || kernels.IsNarrow[T]() || s.n == 0 || s.n > 40 {
		return
	}
	x, value := toComplex(point), s.valueOf(point)
	at := func(y []complex128) float64 { return s.valueOf(fromComplex[T](y)) }
	same := func(trait string, got, want float64) { s.nearValue(trait, got, want, 1e-12*(1+math.Abs(want))) }
	changed := func(change func(i int, v complex128) complex128) []complex128 {
		y := make([]complex128, len(x))
		for i, v := range x {
			y[i] = change(i, v)
		}
		return y
	}
	if rule.Homogeneous {
		same("Homogeneous", at(combine(4, x, 0, x)), 4*value)
		same("Homogeneous", at(combine(0.125, x, 0, x)), value/8)
	}
	if rule.SignSymmetric {
		same("SignSymmetric", at(changed(func(_ int, v complex128) complex128 { return v * complex(float64(1-2*s.random.IntN(2)), 0) })), value)
	}
	if lower := at(changed(func(_ int, v complex128) complex128 { return v * complex(float64(s.random.IntN(2)), 0) })); rule.LeastAtZero {
		same("LeastAtZero", max(lower, value), value)
	}
	if rule.PermutationSymmetric {
		order := s.random.Perm(s.n)
		same("PermutationSymmetric", at(changed(func(i int, _ complex128) complex128 { return x[order[i]] })), value)
	}
	if y := toComplex(s.points(1, 1)); rule.Radial && !rule.Indicator && largest(y) > 0 {
		same("Radial", at(combine(math.Sqrt(s.inner(x, x)/s.inner(y, y)), y, 0, y)), value)
	}
	if rule.Ordinal { // it is linear on the points that have one order, and ignores a shift
		y := changed(func(_ int, v complex128) complex128 { return complex(math.Floor(real(v))+3, 0) })
		same("Ordinal", at(combine(1, x, 1, y)), value+at(y))
	}
	if rule.Quadratic {
		same("Quadratic", value+at(combine(-1, x, 0, x))-2*at(combine(0, x, 0, x)), rule.Curvature*s.inner(x, x))
	}
	if e := rule.Elastic; e != nil {
		sum := 0.0
		for i, v := range x {
			sum += (e.L1*e.Weight(i) + e.L2/2*cmplx.Abs(v)) * cmplx.Abs(v)
		}
		same("Elastic", value, sum)
	}
	if !s.X.Equal(space.Euclidean[T](s.n)) {
		return
	}
	valueOf := func(f prox.Functional, in space.Space[T], y []complex128) float64 {
		op, err := prox.NewEvaluator(f, in)
		s.must(err)
		value, err := op.Value(fromComplex[T](y))
		s.must(err)
		return value
	}
	if weights := uniform(s.random, s.n, 0.3, 4); rule.InMetric != nil && rule.InMetric(weights) != nil {
		W := spaceOf[T](s.T, weighted, weights)
		// In another metric SLOPE is real.
		if _, err := prox.NewEvaluator(rule.InMetric(weights), W); !kernels.IsComplex[T]() || !errors.Is(err, errors.ErrUnsupported) {
			for _, y := range [][]T{point, s.points(1, 4)} {
				same("InMetric", valueOf(rule.InMetric(weights), W, toComplex(y)), s.valueOf(y))
			}
		}
	}
	keep := s.random.Perm(s.n)[:1+s.n/2]
	slices.Sort(keep)
	if rule.Restrict != nil && rule.Restrict(keep) != nil {
		part, padded := make([]complex128, len(keep)), make([]complex128, s.n)
		f, E, atZero := rule.Restrict(keep), space.Euclidean[T](len(keep)), at(padded)
		constant := atZero - valueOf(f, E, part)
		for k, i := range keep {
			part[k], padded[i] = x[i], x[i]
		}
		same("Restrict", valueOf(f, E, part)+constant, at(padded))
	}
}
