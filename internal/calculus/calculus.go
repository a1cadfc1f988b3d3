// Package calculus makes rules out of rules.
//
// Each construction starts from what its operands have in common, which [combine]
// works out, and states its prox and its value once, on runs of elements. That
// serves single points, batches, workers and a step for each element alike.
// traits.go passes the traits on, and conjugate.go has every conjugate.
package calculus

import (
	"cmp"
	"errors"
	"math"

	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Complete fills in what the builder of a rule left out. Every other function of
// this package takes complete rules, and returns them.
func Complete[T kernels.Scalar](f registry.Rule[T], in space.Space[T]) (registry.Rule[T], error) {
	f.Cost, f.MaxStep = cmp.Or(f.Cost, 1), min(cmp.Or(f.MaxStep, math.MaxFloat64), math.MaxFloat64)
	switch {
	case f.Form.Gave(f.Prox, f.Value) && f.Form.Space.Equal(in):
	case f.Prox != nil:
		if f.Form.IsSet() { // the traits are those of another function, or in another space
			f.Traits, f.Terms, f.Constant = registry.Traits{}, nil, 0
		}
		f = withForm(f, formOf(&f, in))
	case f.Form.IsSet(): // by an Elementwise
		f = withForm(f, f.Form)
	default:
		return f, errors.New("its rule has no Prox")
	}
	if f.Constraint != nil {
		constraint, err := Complete(*f.Constraint, in)
		if f.Constraint = &constraint; err != nil {
			return f, err
		}
	}
	if direct := f.Conjugate; direct != nil {
		f.Conjugate = func(scale float64) (registry.Rule[T], error) {
			dual, err := direct(scale)
			if dual.Convex = true; err != nil {
				return dual, err
			}
			return Complete(dual, in)
		}
	}
	f.Traits = implied(f, in)
	return f, nil
}

// formOf returns the form of a rule that is stated on whole points.
func formOf[T kernels.Scalar](f *registry.Rule[T], in space.Space[T]) rule.Form[T] {
	var exact func(x []T, at int) float64
	if value := f.Value; value != nil {
		exact = func(x []T, _ int) float64 { return value(x) }
	}
	var lanes *rule.Lanes[T]
	if batch := f.Batch; f.Lanes != nil {
		lanes = &rule.Lanes[T]{Prox: f.Lanes.Prox, Value: f.Lanes.Value, Strided: true}
	} else if batch != nil {
		lanes = &rule.Lanes[T]{Prox: func(dst, x []T, _ rule.Points, steps []float64, scale float64) { batch(dst, x, steps, scale) }}
	}
	return rule.Pointwise(rule.Shape[T]{Space: in, BatchSize: f.BatchSize}, f.Prox, nil, f.ProxEach, lanes).WithValue(exact, f.MinStep, f.MaxStep).WithPlanar(f.Planar)
}

// combine returns what holds of any functional that is made of the operands, which
// are at least one. The caller adds traits, and gives it a form with [define].
func combine[T kernels.Scalar](operands ...registry.Rule[T]) registry.Rule[T] {
	r := elementary(operands[0].Form.Space, 0)
	r.Indicator, r.Form.Elementwise, r.Form.TakesEach = true, true, true
	for i := range operands {
		f := &operands[i]
		r.Convex, r.Indicator = r.Convex && f.Convex, r.Indicator && f.Indicator
		r.DataUnits, r.Separable = r.DataUnits || f.DataUnits, r.Separable && f.Separable
		r.Cost, r.Divides = r.Cost+f.Cost, r.Divides || f.Divides
		r.MinStep, r.MaxStep = max(r.MinStep, f.MinStep), min(r.MaxStep, f.MaxStep)
		r.Form.Elementwise = r.Form.Elementwise && f.Form.Elementwise
		r.Form.TakesEach = r.Form.TakesEach && f.Form.TakesEach
		r.Form.LongLanes = r.Form.LongLanes || f.Form.LongLanes
		r.Form.BatchSize = max(r.Form.BatchSize, f.Form.BatchSize)
		r.Form.HasValue = r.Form.HasValue && f.Form.HasValue
		r.Form.Roundings = max(r.Form.Roundings, f.Form.Roundings)
	}
	return r
}

// elementary is combine for a convex functional that is made of no other, and is a
// sum over the elements wherever the metric is diagonal.
func elementary[T kernels.Scalar](in space.Space[T], cost float64) registry.Rule[T] {
	r := registry.Rule[T]{Convex: true, Cost: cost, MaxStep: math.MaxFloat64}
	r.Separable, r.Form.Shape = in.IsDiagonal(), rule.Shape[T]{Space: in, Elementwise: in.IsDiagonal(), HasValue: true}
	return r
}

// passCost is the cost of one more pass over a block in cache.
const passCost = 0.2

// define returns r with a prox and a value.
func define[T kernels.Scalar](r registry.Rule[T], prox rule.ProxFunc[T], value rule.ValueFunc[T]) registry.Rule[T] {
	return withForm(r, rule.New(r.Form.Shape, prox, value))
}

func withForm[T kernels.Scalar](r registry.Rule[T], form rule.Form[T]) registry.Rule[T] {
	r.Form, r.Batch, r.Lanes, r.Planar, r.ProxEach = form, nil, nil, nil, nil
	r.Form.Nonconvex = !r.Convex
	r.Prox, r.Value = r.Form.Whole()
	return r
}

// constraintOf returns the indicator among the terms of f, or nil.
func constraintOf[T kernels.Scalar](f registry.Rule[T]) *registry.Rule[T] {
	if f.Indicator {
		return new(f)
	}
	return f.Constraint
}

// indicate returns the value of an indicator.
func indicate(member bool) float64 {
	if member {
		return 0
	}
	return math.Inf(1)
}

// roundedNoise returns the noise of a value y that was computed from x in a few
// roundings, as gain·x plus a constant. It is nil if the noise of x is.
func roundedNoise[T kernels.Scalar](noise []float64, gain float64, x, y []T) ([]float64, *scratch.Loan) {
	if noise == nil {
		return nil, nil
	}
	grown, loan := scratch.Get[float64](len(x))
	rounding := 4 * vec.Epsilon[T]()
	for i, before := range noise {
		grown[i] = gain*(before+rounding*rule.Modulus(x, i)) + rounding*rule.Modulus(y, i)
	}
	return grown, loan
}

// normAt returns the space's norm of the elements x of a point, which start at the index at.
func normAt[T kernels.Scalar](in space.Space[T], x []T, at int) float64 {
	if len(x) == in.Len() {
		return in.Norm(x)
	}
	metric := vec.Metric(in.Diagonal())
	return scaling.Norm(x, new(metric.Slice(at, at+len(x))))
}

// innerAt is normAt for the inner product.
func innerAt[T kernels.Scalar](in space.Space[T], x, y []T, at int) float64 {
	if len(x) == in.Len() {
		return in.Inner(x, y)
	}
	metric := vec.Metric(in.Diagonal())
	return scaling.Inner(x, y, new(metric.Slice(at, at+len(x))))
}
