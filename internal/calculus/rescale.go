package calculus

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Rescale returns the rule of f(d∘x), whose prox is prox(d∘x)/d with the step t·dᵢ² for element
// i. So f must take a step for each element, unless all dᵢ have one size.
func Rescale[T kernels.Scalar](f registry.Rule[T], d []float64) registry.Rule[T] {
	squares := make([]float64, len(d))
	least, most := math.Inf(1), 0.0
	for i, v := range d {
		squares[i] = v * v
		least, most = min(least, v*v), max(most, v*v)
	}
	inner, ignoresSteps := f.Form, f.Indicator && (least == most || f.Form.Elementwise)
	prox := inner.Prox
	switch {
	case ignoresSteps || len(d) == 0:
		least, most = 1, 1
	case least == most:
		prox = func(dst, x []T, at int, s rule.Steps) { inner.Prox(dst, x, at, s.Times(most)) }
	default:
		squares = vec.Tile(squares, inner.Span())
		prox = func(dst, x []T, at int, s rule.Steps) {
			own := rule.Steps{Scale: s.Scale, Values: squares[at : at+len(x)], Repeat: 1, Batch: s.Batch}
			if s.Values != nil {
				steps, loan := scratch.Get[float64](len(x))
				defer loan.Return()
				vec.Spread(kernels.Parts(steps), s.Values, s.Repeat, s.Scale)
				kernels.Multiply(kernels.Parts(steps), kernels.Parts(steps), kernels.Parts(own.Values))
				own.Scale, own.Values = 1, steps
			}
			inner.Prox(dst, x, at, own)
		}
	}
	r := substitute(f, d, inner.Space, prox)
	r.MinStep, r.MaxStep = f.MinStep/least, rule.Positive(f.MaxStep/most)
	if f.Constraint != nil && (least == most || f.Constraint.Form.TakesEach) {
		r.Constraint = new(Rescale(*f.Constraint, d))
	}
	inverse := make([]float64, len(d))
	for i, v := range d {
		inverse[i] = 1 / v
	}
	if conjugate := conjugator(&f); f.Conjugate != nil {
		own := r
		r.Conjugate = func(scale float64) (registry.Rule[T], error) {
			dual, err := conjugate(scale)
			switch {
			case err != nil:
				return dual, err
			case least != most && !dual.Form.TakesEach:
				return ConjugateOf(own, scale)
			}
			return Rescale(dual, inverse), nil
		}
	}
	return r
}

// Isometry returns the rule of f(d∘x) in a space of the metric m, given that of f in the metric
// m/d². The map d∘x keeps distances between the two, so it leaves the steps as they are.
func Isometry[T kernels.Scalar](f registry.Rule[T], d []float64, in space.Space[T]) registry.Rule[T] {
	d = slices.Clone(d)
	r := substitute(f, d, in, f.Form.Prox)
	if f.Constraint != nil {
		r.Constraint = new(Isometry(*f.Constraint, d, in))
	}
	r.Conjugate = conjugateVia(f, func(dual registry.Rule[T], _ float64) (registry.Rule[T], error) { return Isometry(dual, d, in), nil })
	return r
}

// substitute returns the rule of f(d∘x), given its prox in the variable d∘x.
func substitute[T kernels.Scalar](f registry.Rule[T], d []float64, in space.Space[T], prox rule.ProxFunc[T]) registry.Rule[T] {
	r := combine(f)
	r.Form.Space, r.Cost = in, f.Cost+2*passCost
	r.DataUnits, r.Homogeneous, r.SignSymmetric, r.LeastAtZero = true, f.Homogeneous, f.SignSymmetric, f.LeastAtZero
	if slices.ContainsFunc(d, func(v float64) bool { return math.Abs(v) != 1 }) {
		r.Form.Roundings++
	}
	parts, inner := vec.PartsPerElement[T](), f.Form
	d = vec.Tile(d, r.Form.Span())
	factors := kernels.MakeReals[T](len(d) * parts)
	vec.Spread(factors, d, parts, 1)
	at := func(i int, x []T) kernels.Reals[T] { return factors.Slice(i*parts, (i+len(x))*parts) }
	return define(r, func(dst, x []T, i int, s rule.Steps) {
		z := kernels.Parts(dst)
		kernels.Multiply(z, kernels.Parts(x), at(i, x))
		prox(dst, dst, i, s)
		loops.DivideEach(z, z, at(i, x))
	}, func(x []T, i int, noise []float64) float64 {
		y, loan := scratch.Get[T](len(x))
		defer loan.Return()
		kernels.Multiply(kernels.Parts(y), kernels.Parts(x), at(i, x))
		// A quotient may have been rounded to a subnormal number, but never to 0, where a barrier is infinite.
		grown, noiseLoan := roundedNoise(noise, 0, x, y)
		defer noiseLoan.Return()
		for j, before := range noise {
			if x[j] != 0 {
				before -= vec.Floor[T](-math.SmallestNonzeroFloat64)
			}
			grown[j] += math.Abs(factors.At((i+j)*parts)) * before
		}
		return inner.ValueNear(y, i, grown)
	})
}
