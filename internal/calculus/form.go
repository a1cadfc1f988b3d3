// Package calculus makes rules out of rules.
package calculus

import (
	"cmp"
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// steps is a registry.Steps whose Values may be nil, and then every step is Scale.
type steps = registry.Steps

// form is a rule in the one shape that serves whole points and ranges, with one
// step or many, so that each construction is written once.
type form[T kernels.Scalar] struct {
	prox  func(dst, x []T, at int, s steps)
	value func(x []T, at int) float64 // may be nil
}

// formOf returns the form of f, on ranges or on whole points.
func formOf[T kernels.Scalar](f registry.Rule[T], ranged bool) form[T] {
	if r := f.Ranges; ranged {
		return form[T]{value: r.Value, prox: func(dst, x []T, at int, s steps) {
			if s.Values == nil {
				r.Prox(dst, x, at, s.Scale)
			} else {
				r.ProxEach(dst, x, at, s)
			}
		}}
	}
	whole := form[T]{prox: func(dst, x []T, _ int, s steps) { f.Prox(dst, x, s.Scale) }}
	if f.Value != nil {
		whole.value = func(x []T, _ int) float64 { return f.Value(x) }
	}
	return whole
}

// rule returns traits with the functions of f.
func (f form[T]) rule(traits registry.Rule[T], ranged bool) registry.Rule[T] {
	if ranged {
		return registry.FromRanges(traits, registry.Ranges[T]{
			Prox:     func(dst, x []T, at int, step float64) { f.prox(dst, x, at, steps{Scale: step}) },
			ProxEach: f.prox,
			Value:    f.value,
		})
	}
	traits.Prox = func(dst, x []T, step float64) { f.prox(dst, x, 0, steps{Scale: step}) }
	if f.value != nil {
		traits.Value = func(x []T) float64 { return f.value(x, 0) }
	}
	return traits
}

// traitsOf returns what a change of variable keeps of f.
func traitsOf[T kernels.Scalar](f registry.Rule[T]) registry.Rule[T] {
	return registry.Rule[T]{
		Convex: f.Convex, Indicator: f.Indicator, Cost: cmp.Or(f.Cost, 1) + 0.2,
		MinStep: f.MinStep, MaxStep: f.MaxStep, Divides: f.Divides,
	}
}

// joinTraits returns what holds of a functional with both terms.
func joinTraits[T kernels.Scalar](f, g registry.Rule[T]) registry.Rule[T] {
	return registry.Rule[T]{
		Convex: f.Convex && g.Convex, Indicator: f.Indicator && g.Indicator,
		Cost:    cmp.Or(f.Cost, 1) + cmp.Or(g.Cost, 1),
		MinStep: max(f.MinStep, g.MinStep), MaxStep: min(maxStep(f), maxStep(g)), Divides: f.Divides || g.Divides,
	}
}

func maxStep[T kernels.Scalar](f registry.Rule[T]) float64 {
	return cmp.Or(f.MaxStep, math.MaxFloat64)
}

// constraintOf returns the indicator among the terms of f, or nil.
func constraintOf[T kernels.Scalar](f registry.Rule[T]) *registry.Rule[T] {
	if f.Indicator {
		return &f
	}
	return f.Constraint
}

// positive returns step, or the nearest number that is finite and positive.
func positive(step float64) float64 {
	if step > 0 && step <= math.MaxFloat64 {
		return step
	}
	return min(max(step, math.SmallestNonzeroFloat64), math.MaxFloat64)
}

// mapSteps returns f of each step. The loan is nil if there is only one.
func mapSteps(s steps, f func(step float64) float64) (steps, *scratch.Loan) {
	if s.Values == nil {
		return steps{Scale: f(s.Scale)}, nil
	}
	values, loan := scratch.Get[float64](len(s.Values))
	for i, v := range s.Values {
		values[i] = f(s.Scale * v)
	}
	return steps{Values: values, Repeat: s.Repeat, Scale: 1}, loan
}

// metricOf returns the norm and inner product of a space, on ranges or on whole points.
func metricOf[T kernels.Scalar](in space.Space[T]) metric[T] {
	return metric[T]{in, vec.NewWeights[T](in.Weights())}
}

type metric[T kernels.Scalar] struct {
	space   space.Space[T]
	weights vec.Weights[T]
}

func (m *metric[T]) norm(x []T, at int) float64 {
	if len(x) == m.space.Len() {
		return m.space.Norm(x)
	}
	return vec.Norm(x, new(m.weights.Slice(at, at+len(x))))
}

func (m *metric[T]) inner(x, y []T, at int) float64 {
	if len(x) == m.space.Len() {
		return m.space.Inner(x, y)
	}
	return vec.Inner(x, y, new(m.weights.Slice(at, at+len(x))))
}
