package prox

import (
	"cmp"
	"math"
	"sync"

	"github.com/proxkernel/prox/internal/parallel"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// engine is a rule with the checks and the scheduling of its calls.
type engine[T kernels.Scalar] struct {
	n int
	// For a step from least to most, the prox of a point is kernel at scale times it.
	kernel             func(dst, x []T, at int, t float64)
	scale, least, most float64

	// These are the rule's.
	form               rule.Form[T]
	indicator, divides bool
	cost               float64
	minStep, maxStep   float64

	mode
	metric vec.Metric
	calls  sync.Pool // of *call[T], for workers to share
}

// mode is how an engine runs its calls.
type mode struct {
	workers   int
	unchecked bool
	fallible  bool // they must catch a failure
}

// init gives a rule to an engine that has its mode.
func (e *engine[T]) init(f *registry.Rule[T]) {
	e.n, e.form, e.indicator, e.divides, e.cost = f.Form.Space.Len(), f.Form, f.Indicator, f.Divides, f.Cost
	e.minStep, e.maxStep = max(f.MinStep, math.SmallestNonzeroFloat64), f.MaxStep
	e.metric = vec.Metric(f.Form.Space.Diagonal())
	isShared := f.Form.Elementwise && parallel.Workers(float64(e.n)*e.cost, cmp.Or(e.workers, 2)) > 1
	if k, scale := f.Form.Kernel(); k.Prox != nil && !isShared && !f.Divides && !e.fallible {
		e.kernel, e.scale = k.Prox, scale
		e.least, e.most = max(max(k.Min, 0x1p-1022)/scale, e.minStep), min(min(k.Max, 0x1p1023)/scale, e.maxStep)
	} else {
		e.least = math.NaN()
	}
}

// isShort reports whether a call on one point is done at once, and not in chunks.
func (e *engine[T]) isShort() bool { return (e.n <= chunk || !e.form.Elementwise) && !e.fallible }

func (e *engine[T]) prox(dst, x []T, step float64) error {
	if err := e.checkProx(dst, x, step); err != nil {
		return err
	}
	switch {
	case step >= e.least && step <= e.most:
		e.kernel(dst, x, 0, e.scale*step)
	case e.isShort():
		e.form.Prox(dst, x, 0, rule.Step(step))
	default:
		return e.run(&call[T]{kind: proxCall, dst: dst, x: x, steps: rule.Step(step)})
	}
	return nil
}

func (e *engine[T]) value(x []T) (float64, error) {
	if len(x) != e.n {
		return 0, lengthError("x", len(x), e.n)
	}
	if e.isShort() {
		return e.form.Value(x, 0), nil
	}
	c := call[T]{kind: valueCall, x: x}
	err := e.run(&c)
	return c.total.value, err
}

// iterate adds to t the proximal gradient step of a run. It goes block by block, so
// that all but the first kernel find their data in cache.
func (e *engine[T]) iterate(t *tally, dst, x, grad []T, at int, step float64) {
	size, in := e.form.CacheBlock(), e.form.Space
	var spare []T
	if address(dst) == address(x) || address(dst) == address(grad) { // which are still needed after the prox
		var loan *scratch.Loan
		spare, loan = scratch.Get[T](min(size, len(x)))
		defer loan.Return()
	}
	for i := 0; i == 0 || i < len(x); i += max(size, 1) { // a point of no elements has a value too
		j := min(i+size, len(x))
		z := dst[i:j]
		if spare != nil {
			z = spare[:j-i]
		}
		e.form.ProxGrad(z, x[i:j], grad[i:j], at+i, step)
		if !e.indicator {
			t.value += e.form.Value(z, at+i)
		}
		switch {
		case e.metric.Weights() != nil:
			scaling.Measure(&t.Move, z, x[i:j], grad[i:j], new(e.metric.Slice(at+i, at+j)))
		case in.IsDiagonal():
			scaling.Measure(&t.Move, z, x[i:j], grad[i:j], nil)
		default:
			d, loan := scratch.Get[T](e.n)
			vec.AddScaled(d, z, x, -1)
			t.Add(in.Norm(d), kernels.MaxModulus(d), in.Inner(grad, d))
			loan.Return()
		}
		if spare != nil {
			copy(dst[i:j], z)
		}
	}
}
