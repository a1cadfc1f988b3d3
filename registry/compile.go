package registry

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// This file turns an Elementwise into a Rule. W is T in 64 bits: where T has 32, the
// description is made in both, and the wide one takes the calls whose strengths
// float32 cannot hold.

// describer validates a functional and describes it in one element type.
type describer[T kernels.Scalar] func(*Layout[T]) (Elementwise[T], error)

func (d describer[T]) call(l *Layout[T]) (Elementwise[T], error) {
	e, err := d(l)
	if err = cmp.Or(err, l.err, check.Weights("Weights", e.Weights, l.Len)); err == nil && e.Prox == nil {
		err = errors.New("its rule has no Prox")
	}
	return e, err
}

// elementwiseRule returns the rule of f, which is nil for a conjugate.
func elementwiseRule[T, W kernels.Scalar](f Functional, c Context[T], own describer[T], wide describer[W]) (Rule[T], error) {
	n := c.Space.Len()
	layout := &Layout[T]{Len: n, Tolerance: c.Tolerance, Narrow: kernels.IsNarrow[T]()}
	e, err := own.call(layout)
	if err != nil {
		return Rule[T]{}, err
	}
	w, err := newWeighting(n, c.Space.Weights(), e.Weights, e.InMetric, e.Indicator)
	if err != nil {
		return Rule[T]{}, err
	}
	cost := cmp.Or(e.Cost, 0.15)
	r := Rule[T]{Convex: e.Convex, Indicator: e.Indicator, Traits: e.traits(f, n, w), Cost: cost, ErrorBound: e.ErrorBound}
	form, value := e.bind(c.Space, w)
	r.Certify = e.certify(w)

	var wideConjugate conjugator[W]
	if kernels.IsNarrow[T]() {
		twin, err := wide.call(&Layout[W]{Len: n, Tolerance: c.Tolerance, Narrow: true})
		if err != nil {
			return Rule[T]{}, err
		}
		wideForm, wideValue := twin.bind(space.Euclidean[W](n), w)
		// A real indicator stays narrow, since rounding would take a point out of its set.
		if extreme := layout.extreme && (!e.Indicator || kernels.IsComplex[T]()); extreme || !e.Indicator {
			// At these steps float32 holds the strengths, and their products with moderate parameters.
			lo, hi := 1/scaling.NarrowStrength/w.least, scaling.NarrowStrength/w.most
			if extreme || !w.fitsNarrow() {
				lo, hi, value = math.Inf(1), 0, widenValue[T](wideValue)
			}
			form = within(lo, hi, form, widen(c.Space, wideForm))
			r.Certify = certifyWithin(lo, hi, r.Certify, twin.certify(w))
		}
		// Moreau's identity divides by the step, for which float32 lacks the range.
		wideConjugate, r.Conjugate = twin.Conjugate, func(scale float64) (Rule[T], error) {
			dual, minStep, maxStep := rule.Moreau(wideForm, scale)
			return Rule[T]{
				Form: widen(c.Space, dual), Cost: cost + 1.3,
				MinStep: max(minStep, scale/math.MaxFloat64), MaxStep: min(maxStep, scale/0x1p-1022),
			}, nil
		}
	}
	r.Form = form.WithValue(value, 0, math.MaxFloat64)
	if conjugate := conjugator[T](e.Conjugate); conjugate != nil {
		// In the metric m, (Σ c·wᵢφᵢ)*(p) = Σ mᵢ·(sᵢφᵢ)*(pᵢ) with sᵢ = c·wᵢ/mᵢ.
		r.Conjugate = func(scale float64) (Rule[T], error) {
			s := w.scaledDown(n, c.Space.Weights(), scale)
			for i, v := range s {
				if math.IsInf(v, 0) {
					return Rule[T]{}, fmt.Errorf("the scale times the weight of element %d overflows", i)
				}
			}
			return elementwiseRule(nil, c, conjugate.at(s), wideConjugate.at(s))
		}
	}
	return r, nil
}

// conjugator is the type of Elementwise.Conjugate.
type conjugator[T kernels.Scalar] func(l *Layout[T], s []float64) (Elementwise[T], error)

func (c conjugator[T]) at(s []float64) describer[T] {
	return func(l *Layout[T]) (Elementwise[T], error) {
		dual, err := c(l, s)
		dual.Convex, dual.InMetric = true, true
		return dual, err
	}
}

// traits returns those of the weighted sum.
func (e *Elementwise[T]) traits(f Functional, n int, w weighting) Traits {
	t := e.Traits
	t.Separable, t.PermutationSymmetric = true, e.Uniform && w.terms == nil
	if w.strengths != nil {
		t.Quadratic, t.Radial = false, false
	}
	if t.Elastic != nil && w.terms != nil {
		// Only the ℓ1 part of an Elastic has weights.
		if t.Elastic = nil; e.Traits.Elastic.L2 == 0 {
			t.Elastic = &Elastic{L1: e.Traits.Elastic.L1, Weights: w.terms[:n]}
		}
	}
	if f == nil || t.Elastic != nil { // which has them anyhow
		return t
	}
	if t.InMetric == nil && (!e.InMetric || e.Indicator) {
		t.InMetric = func([]float64) Functional { return f }
	}
	if t.Restrict == nil && t.PermutationSymmetric && (t.SignSymmetric || t.Homogeneous) {
		t.Restrict = func([]int) Functional { return f }
	}
	return t
}

// bind returns the prox and the value of e with its weights, in T's width alone.
func (e *Elementwise[T]) bind(in space.Space[T], w weighting) (rule.Form[T], func(x []T, at int) float64) {
	weighted, indicator := e.weighted(), e.Indicator
	strengths, isPlain := vec.Narrow[T](w.strengths), w.strengths == nil
	k := rule.Kernel[T]{Prox: e.Prox, Max: math.MaxFloat64, End: rule.Span(in.Len())}
	if !isPlain {
		k.Prox = func(dst, x []T, at int, t float64) { weighted(dst, x, at, strengths.Slice(at, at+len(x)), t) }
	} else if e.Uniform {
		k.Grad, k.GradEach, k.End = e.ProxGrad, e.ProxGradEach, math.MaxInt
	}
	// The product of a threshold and a step may overflow or underflow, and is still right.
	k.AnyEach = !kernels.IsNarrow[T]() || indicator || isPlain && e.Traits.Homogeneous
	oneStep := k.Prox
	switch {
	case indicator:
		k.Each = func(dst, x []T, at int, _ kernels.Reals[T], t float64) { oneStep(dst, x, at, t) }
	case isPlain:
		k.Each = weighted
	default:
		k.Each = func(dst, x []T, at int, w kernels.Reals[T], t float64) {
			memory, loan := scratch.Get[T](min(len(x), 4*rule.Block))
			defer loan.Return()
			for i := 0; i < len(x); i += len(memory) {
				j := min(i+len(memory), len(x))
				product := kernels.Parts(memory).Slice(0, j-i)
				kernels.Multiply(product, w.Slice(i, j), strengths.Slice(at+i, at+j))
				weighted(dst[i:j], x[i:j], at+i, product, t)
			}
		}
	}
	prox := func(dst, x []T, at int, s rule.Steps) {
		switch {
		case s.Values == nil || indicator:
			oneStep(dst, x, at, s.Scale)
		case s.Repeat == 1 && isPlain && !kernels.IsNarrow[T]():
			weighted(dst, x, at, vec.Narrow[T](s.Values), s.Scale)
		default:
			memory, loan := scratch.Get[T](len(x))
			defer loan.Return()
			w := kernels.Parts(memory).Slice(0, len(x))
			vec.Spread(w, s.Values, s.Repeat, s.Scale)
			if !isPlain {
				kernels.Multiply(w, w, strengths.Slice(at, at+len(x)))
			}
			weighted(dst, x, at, w, 1)
		}
	}
	return rule.New(rule.Shape[T]{Space: in, Elementwise: true}, prox, nil).WithKernel(k), e.value(w)
}

// weighted returns ProxWeighted, or a loop in its place.
func (e *Elementwise[T]) weighted() func(dst, x []T, at int, w kernels.Reals[T], t float64) {
	if e.ProxWeighted != nil || e.Indicator {
		return e.ProxWeighted
	}
	plain := e.Prox
	return func(dst, x []T, at int, w kernels.Reals[T], t float64) {
		for i := range x {
			plain(dst[i:i+1], x[i:i+1], at+i, t*w.At(i))
		}
	}
}

// value returns Σ wᵢ·φᵢ(xᵢ), or nil if e has no value.
func (e *Elementwise[T]) value(w weighting) func(x []T, at int) float64 {
	plain, weighted := e.Value, e.ValueWeighted
	if plain == nil || w.terms == nil {
		return plain
	}
	terms := vec.Narrow[T](w.terms)
	return func(x []T, at int) (sum float64) {
		if weighted != nil {
			return weighted(x, at, terms.Slice(at, at+len(x)))
		}
		for i := range x {
			sum += terms.At(at+i) * plain(x[i:i+1], at+i)
		}
		return sum
	}
}

// certifier is the type of Rule.Certify.
type certifier[T kernels.Scalar] = func(z, x []T, step float64) (bound float64, undecided int)

func (e *Elementwise[T]) certify(w weighting) certifier[T] {
	plain, weighted := e.Certify, e.CertifyWeighted
	if plain == nil || weighted == nil {
		return nil
	}
	strengths := vec.Narrow[T](w.strengths)
	return func(z, x []T, step float64) (bound float64, _ int) {
		var undecided float64
		if w.strengths == nil {
			bound, undecided = plain(z, x, step)
		} else {
			bound, undecided = weighted(z, x, strengths.Slice(0, len(x)), step)
		}
		if undecided > 0 { // and not NaN
			return bound, int(undecided)
		}
		return bound, 0
	}
}
