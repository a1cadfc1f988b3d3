package tv

import (
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

// Functional is Σ wᵢ|xᵢ₊₁ − xᵢ| on the real points of one space or, if Monotone is set,
// the indicator of the non-decreasing points.
type Functional[T kernels.Scalar] struct {
	Range *scaling.Range
	// Weights is nil for ones.
	Weights  []float64
	Monotone bool
}

// problem returns the problem of t times the functional, and a loan to return after it.
func (f *Functional[T]) problem(x *scaling.Point[T], t float64) (p problem, loan *scratch.Loan) {
	p.x, p.metric, p.monotone = x.Parts, f.Range.Weights, f.Monotone
	if len(f.Weights) == 0 {
		p.uniform = x.Strength(t, 1)
		return p, nil
	}
	p.strengths, loan = scratch.Get[float64](len(f.Weights))
	x.Strengths(p.strengths, f.Weights, t)
	return p, loan
}

// Prox sets dst to the prox of x.
func (f *Functional[T]) Prox(dst, x []T, step float64) { f.apply(dst, x, step, false) }

func (f *Functional[T]) apply(dst, x []T, t float64, conjugate bool) {
	point, finite := scaling.Load(f.Range, x)
	if !finite {
		vec.FillNaN(dst)
		return
	}
	defer point.Release()
	p, loan := f.problem(&point, t)
	defer loan.Return()
	z, outputLoan := point.Output(dst)
	defer outputLoan.Return()
	switch p.conjugate = conjugate; {
	case f.Monotone:
		p.solveMonotone(z)
	case f.Range.Ratio > 0x1p12:
		// The running sums of a scan would lose light elements that follow heavy ones.
		p.tautString(z, 0, 0)
	default:
		p.solve(z)
	}
	point.Store(dst, z)
}

// Conjugate returns the rule of the conjugate of scale times the functional.
func (f *Functional[T]) Conjugate(scale float64) (registry.Rule[T], error) {
	return registry.Rule[T]{
		Indicator: true, Cost: 20,
		Prox:  func(dst, p []T, _ float64) { f.apply(dst, p, scale, true) },
		Value: func(p []T) float64 { return entry.Indicate(f.inDual(p, scale)) },
	}, nil
}

// inDual reports whether p is in the domain of that conjugate.
func (f *Functional[T]) inDual(p []T, scale float64) bool {
	point, finite := scaling.Load(f.Range, p)
	if !finite {
		return false
	}
	defer point.Release()
	problem, loan := f.problem(&point, scale)
	defer loan.Return()
	return problem.inDual(vec.SumError[T](len(p)), point.UnderflowError())
}
