package calculus

import (
	"errors"
	"math"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Scale returns the rule of c·f, for a finite c ≥ 0.
func Scale[T kernels.Scalar](c float64, f registry.Rule[T], in space.Space[T]) registry.Rule[T] {
	switch {
	case c == 1 || f.Indicator:
		return f
	case c == 0 && f.Constraint != nil:
		return *f.Constraint
	case c == 0:
		return Zero(in)
	}
	rule := f
	rule.Curvature *= c
	rule.MinStep, rule.MaxStep = f.MinStep/c, positive(maxStep(f)/c)
	rule.Prox = func(dst, x []T, step float64) { f.Prox(dst, x, positive(c*step)) }
	if f.Value != nil {
		rule.Value = func(x []T) float64 { return c * f.Value(x) }
	}
	if f.Batch != nil {
		rule.Batch = func(dst, x []T, steps []float64, scale float64) { f.Batch(dst, x, steps, c*scale) }
	}
	if f.Certify != nil {
		rule.Certify = func(z, x []T, step float64) (float64, int) { return f.Certify(z, x, positive(c*step)) }
	}
	rule.Conjugate = func(scale float64) (registry.Rule[T], error) {
		if product := c * scale; product == 0 || math.IsInf(product, 0) {
			return registry.Rule[T]{}, ErrScaleRange
		}
		return registry.ConjugateOf(f, c*scale)
	}
	if f.Ranges != nil {
		rule.Ranges = scaleRanges(c, f.Ranges)
	}
	return rule
}

// ErrScaleRange is the error for nested scales whose product is no float64.
var ErrScaleRange = errors.New("the product of the scales is out of range")

func scaleRanges[T kernels.Scalar](c float64, r *registry.Ranges[T]) *registry.Ranges[T] {
	scaled := &registry.Ranges[T]{
		Prox: func(dst, x []T, at int, step float64) { r.Prox(dst, x, at, positive(c*step)) },
		ProxEach: func(dst, x []T, at int, s steps) {
			s.Scale *= c
			r.ProxEach(dst, x, at, s)
		},
	}
	if r.Value != nil {
		scaled.Value = func(x []T, at int) float64 { return c * r.Value(x, at) }
	}
	// A second scale would round differently on the short cut.
	if d := r.Direct; d.Scale == 1 {
		d.Scale, d.Min, d.Max = c, max(d.Min, 0x1p-1022)/c, min(d.Max, 0x1p1023)/c
		scaled.Direct = d
	}
	return scaled
}

// AddConst returns the rule of f + c.
func AddConst[T kernels.Scalar](f registry.Rule[T], c float64, in space.Space[T]) registry.Rule[T] {
	if c == 0 {
		return f
	}
	rule := f
	rule.Indicator, rule.Constraint = false, constraintOf(f)
	if f.Value != nil {
		rule.Value = func(x []T) float64 { return f.Value(x) + c }
	}
	if r := f.Ranges; r != nil && r.Value != nil {
		rule.Ranges = new(*r)
		rule.Ranges.Value = func(x []T, at int) float64 {
			if at == 0 {
				return r.Value(x, at) + c
			}
			return r.Value(x, at)
		}
	}
	if in.Len() == 0 {
		rule.Ranges = nil // no range would carry the constant
	}
	rule.Conjugate = func(scale float64) (registry.Rule[T], error) {
		dual, err := registry.ConjugateOf(f, scale)
		return AddConst(dual, -scale*c, in), err
	}
	return rule
}
