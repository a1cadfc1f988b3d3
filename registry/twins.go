package registry

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// frame is a Context without its element type.
type frame struct {
	n         int
	metric    []float64 // nil for ones
	tolerance float64
}

// twins is an Elementwise in T and, if T has 32 bits, in the 64 bits of W as
// well. The wide twin takes the calls whose strengths float32 cannot hold.
type twins[T, W kernels.Scalar] struct {
	frame
	own  *leaf[T]
	wide *leaf[W]
	// lo and hi bound the steps that own takes.
	lo, hi float64
}

func newTwins[T, W kernels.Scalar](in frame,
	own func(*Layout[T]) (Elementwise[T], error), wide func(*Layout[W]) (Elementwise[W], error),
) (Rule[T], error) {
	layout := &Layout[T]{Len: in.n, Tolerance: in.tolerance, Narrow: kernels.IsNarrow[T]()}
	e, err := own(layout)
	if err != nil {
		return Rule[T]{}, err
	}
	if e.Prox == nil {
		return Rule[T]{}, errors.New("its rule has no Prox")
	}
	if err := check.Weights("Weights", e.Weights, in.n); err != nil {
		return Rule[T]{}, err
	}
	w, err := newWeighting(in, e.Weights, e.InMetric, e.Indicator)
	if err != nil {
		return Rule[T]{}, err
	}
	// A real indicator stays narrow, since rounding would take a point out of its set.
	extreme := layout.extreme && (!e.Indicator || kernels.IsComplex[T]())
	t := &twins[T, W]{frame: in, own: newLeaf(e, w), hi: math.MaxFloat64}
	if kernels.IsNarrow[T]() {
		twin, err := wide(&Layout[W]{Len: in.n, Tolerance: in.tolerance, Narrow: true})
		if err != nil {
			return Rule[T]{}, err
		}
		t.wide = newLeaf(twin, w)
		if !e.Indicator || extreme {
			t.lo, t.hi = narrowSteps(w, extreme)
		}
	}
	return t.rule(extreme), nil
}

// narrowSteps returns the steps at which float32 holds the strengths, and their
// products with moderate parameters.
func narrowSteps(w weighting, extreme bool) (lo, hi float64) {
	if extreme || !w.fitsNarrow() {
		return math.Inf(1), 0
	}
	return 0x1p-60 / w.least, 0x1p60 / w.most
}

func (t *twins[T, W]) rule(extreme bool) Rule[T] {
	e := &t.own.Elementwise
	rule := Rule[T]{
		Convex: e.Convex, Indicator: e.Indicator, Role: e.Role, Curvature: e.Curvature,
		Cost: cmp.Or(e.Cost, 0.15), ErrorBound: e.ErrorBound,
	}
	if e.Role == UniformL1 && !t.own.uniform {
		rule.Role = WeightedL1
	}
	if e.Convex && (e.Conjugate != nil || t.wide != nil) {
		rule.Conjugate = t.conjugate
	}
	if e.Certify != nil && e.CertifyWeighted != nil {
		rule.Certify = t.certify
	}
	r := t.own.ranges()
	if t.wide != nil {
		own, wide := r, widen[T](t.wide.ranges())
		r.Prox = func(dst, x []T, at int, step float64) {
			if step >= t.lo && step <= t.hi {
				own.Prox(dst, x, at, step)
			} else {
				wide.Prox(dst, x, at, step)
			}
		}
		r.ProxEach = func(dst, x []T, at int, steps Steps) {
			if e.Indicator && !extreme || vec.Within(steps.Values, t.lo/steps.Scale, t.hi/steps.Scale) {
				own.ProxEach(dst, x, at, steps)
			} else {
				wide.ProxEach(dst, x, at, steps)
			}
		}
		if extreme || !t.own.fitsNarrow() {
			r.Value = wide.Value
		}
	}
	r.Direct = Direct[T]{Kernel: t.own.kernel, Scale: 1, Min: t.lo, Max: t.hi, Uniform: e.Uniform && t.own.strengths == nil}
	if r.Direct.Uniform {
		r.Direct.Grad = e.ProxGrad
	}
	return FromRanges(rule, r)
}

// conjugate rests on (Σ c·wᵢφᵢ)*(p) = Σ mᵢ·(sᵢφᵢ)*(pᵢ), with sᵢ = c·wᵢ/mᵢ in the metric m.
func (t *twins[T, W]) conjugate(scale float64) (Rule[T], error) {
	if t.own.Conjugate == nil {
		// Moreau's identity divides by the step, for which float32 lacks the range.
		wide := moreau(FromRanges(Rule[W]{Cost: t.own.Cost}, t.wide.ranges()), scale)
		rule := Rule[T]{Convex: true, Cost: wide.Cost + 1, MinStep: wide.MinStep, MaxStep: wide.MaxStep}
		return FromRanges(rule, widen[T](*wide.Ranges)), nil
	}
	s := t.own.scaledDown(t.frame, scale)
	for i, v := range s {
		if math.IsInf(v, 0) {
			return Rule[T]{}, fmt.Errorf("the scale times the weight of element %d overflows", i)
		}
	}
	return newTwins(t.frame, dual(t.own, s), dual(t.wide, s))
}

func dual[T kernels.Scalar](primal *leaf[T], s []float64) func(*Layout[T]) (Elementwise[T], error) {
	return func(l *Layout[T]) (Elementwise[T], error) {
		e, err := primal.Conjugate(l, s)
		e.Convex, e.InMetric = true, true
		return e, err
	}
}

func (t *twins[T, W]) certify(z, x []T, step float64) (bound float64, undecided int) {
	if step >= t.lo && step <= t.hi {
		return t.own.certify(z, x, step)
	}
	wideZ, zLoan := widened[W](z)
	defer zLoan.Return()
	wideX, xLoan := widened[W](x)
	defer xLoan.Return()
	return t.wide.certify(wideZ, wideX, step)
}

func widened[W, T kernels.Scalar](x []T) ([]W, *scratch.Loan) {
	wide, loan := scratch.Get[W](len(x))
	vec.Convert(wide, x)
	return wide, loan
}

// widen returns ranges that convert their elements to W and back.
func widen[T, W kernels.Scalar](r Ranges[W]) Ranges[T] {
	narrow := Ranges[T]{
		Prox: func(dst, x []T, at int, step float64) {
			wide, loan := widened[W](x)
			defer loan.Return()
			r.Prox(wide, wide, at, step)
			vec.Convert(dst, wide)
		},
		ProxEach: func(dst, x []T, at int, steps Steps) {
			wide, loan := widened[W](x)
			defer loan.Return()
			r.ProxEach(wide, wide, at, steps)
			vec.Convert(dst, wide)
		},
	}
	if r.Value != nil {
		narrow.Value = func(x []T, at int) float64 {
			wide, loan := widened[W](x)
			defer loan.Return()
			return r.Value(wide, at)
		}
	}
	return narrow
}
