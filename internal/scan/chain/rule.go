package chain

import (
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/scan/frame"
	"github.com/proxkernel/prox/internal/scan/isotonic"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Chain is Σ wᵢ|xᵢ₊₁ − xᵢ| on the real points of one space or, if Rising is set, the
// indicator of the non-decreasing points.
type Chain[T kernels.Scalar] struct {
	Metric frame.Metric
	// Weights is nil for ones.
	Weights []float64
	Rising  bool
}

// problem returns the problem of t times the functional, and a loan to return after it.
func (c *Chain[T]) problem(f *frame.Frame[T], t float64) (Problem, *scratch.Loan) {
	p, shift := Problem{X: f.Parts, Masses: c.Metric.Masses}, f.Shift+c.Metric.Shift
	if len(c.Weights) == 0 {
		p.Strength = frame.Strength(t, 1, shift)
		return p, nil
	}
	strengths, loan := scratch.Get[float64](len(c.Weights))
	frame.Strengths(strengths, c.Weights, t, shift)
	p.Strengths = strengths
	return p, loan
}

// Prox sets dst to the prox of x.
func (c *Chain[T]) Prox(dst, x []T, step float64) { c.apply(dst, x, step, false) }

func (c *Chain[T]) apply(dst, x []T, t float64, remainder bool) {
	f, finite := frame.Load(x)
	if !finite {
		frame.Spoil(dst)
		return
	}
	defer f.Release()
	p, loan := c.problem(&f, t)
	defer loan.Return()
	z, outputLoan := f.Output(dst)
	defer outputLoan.Return()
	switch {
	case c.Rising:
		isotonic.Fit(z, p.X, p.Masses)
	case c.Metric.Ratio > 0x1p12:
		// The running sums of a scan would lose light elements that follow heavy ones.
		p.funnel(z, 0, 0)
	default:
		p.Solve(z)
	}
	if remainder {
		p.Remainder(z, f.Size, c.Rising)
	}
	f.Store(dst, z)
}

// Conjugate returns the rule of the conjugate of scale times the functional.
func (c *Chain[T]) Conjugate(scale float64) (registry.Rule[T], error) {
	return registry.Rule[T]{
		Indicator: true, Cost: 20,
		Prox:  func(dst, p []T, _ float64) { c.apply(dst, p, scale, true) },
		Value: func(p []T) float64 { return entry.Indicate(c.InDual(p, 0, scale)) },
	}, nil
}

// InDual reports whether p is in the domain of the conjugate of l1·Σ|xᵢ| plus scale
// times the functional.
func (c *Chain[T]) InDual(p []T, l1, scale float64) bool {
	f, finite := frame.Load(p)
	if !finite {
		return false
	}
	defer f.Release()
	problem, loan := c.problem(&f, scale)
	defer loan.Return()
	return problem.Bears(frame.Strength(l1, 1, f.Shift+c.Metric.Shift), 2*frame.Slack[T](len(p)), f.Grain(), c.Rising)
}
