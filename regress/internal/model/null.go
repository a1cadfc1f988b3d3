package model

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
)

// Null returns the standardised point that fits the intercepts alone.
func (m *Model) Null() []float64 {
	point := make([]float64, len(m.Column))
	for v := m.Penalized; v < len(point); v++ {
		if m.Column[v] == m.Features {
			point[v] = m.null[m.Response[v]] / m.Factor(v)
		}
	}
	return point
}

// fitIntercepts sets m.null.
func (m *Model) fitIntercepts() {
	if m.null = make([]float64, len(m.Y)); !m.Centre || m.Family.Quadratic() {
		return
	}
	exact := m.offsets == nil
	for k := range m.null {
		guess, best := m.Family.Intercept(k)
		m.null[k], exact = guess, exact && best
	}
	if m.reference >= 0 {
		floats.AddConst(-m.null[m.reference], m.null)
	}
	if !exact {
		m.refineIntercepts()
	}
}

// atIntercepts returns the loss of the intercepts b alone, and sets Eta and Slope.
func (m *Model) atIntercepts(b []float64) float64 {
	m.resetEta()
	for k, intercept := range b {
		floats.AddConst(intercept, m.Of(k, m.Eta))
	}
	return m.Family.Evaluate(m.Slope, m.Eta)
}

// refineIntercepts is Newton's method. Adding |gradient|/radius to the Hessian's diagonal
// keeps a step within about the radius, and vanishes at the solution.
func (m *Model) refineIntercepts() {
	const maxSteps = 1000
	count := len(m.null)
	if m.offsets != nil && m.reference < 0 && !(m.atIntercepts(m.null) < 1e6*m.Family.Traits().Unit) {
		// From below, an exponential takes far fewer steps.
		lower := slices.Clone(m.null)
		for k := range lower {
			lower[k] -= floats.Max(m.Of(k, m.offsets))
		}
		if !(m.atIntercepts(m.null) <= m.atIntercepts(lower)) {
			m.null = lower
		}
	}
	gradient, damping, step, trial := make([]float64, count), make([]float64, count), make([]float64, count), make([]float64, count)
	weights, radius := make([]float64, len(m.Eta)), 1.0
	for range maxSteps {
		loss := m.atIntercepts(m.null)
		for k := range gradient {
			if gradient[k] = floats.Sum(m.Of(k, m.Slope)); k == m.reference {
				gradient[k] = 0
			}
			damping[k] = math.Abs(gradient[k])/radius + 0x1p-1000
		}
		if !(f64.MaxModulus(gradient) > 0x1p-50*f64.SumModulus(m.Slope)) {
			return
		}
		m.Curvature(weights, 0)
		m.solveIntercepts(step, gradient, damping, weights)
		f64.AddScaled(trial, m.null, step, -1)
		// A gain that rounding hides is taken on trust, and is the last.
		if gain := f64.Inner(gradient, step); !(gain > 0x1p-48*loss+m.Family.Traits().Rounding) && radius >= 1 || slices.Equal(trial, m.null) {
			if array.FirstNonFinite(trial) < 0 {
				m.null = trial
			}
			return
		}
		if m.atIntercepts(trial) < loss {
			m.null, trial, radius = trial, m.null, 4*radius
		} else {
			radius = min(radius, f64.MaxModulus(step)) / 4
		}
	}
}

// solveIntercepts solves the damped Newton equations of the intercepts. It overwrites Slope.
func (m *Model) solveIntercepts(step, gradient, damping, weights []float64) {
	count := len(step)
	if !m.Family.Coupled() {
		for k := range step {
			step[k] = gradient[k] / (floats.Sum(m.Of(k, weights)) + damping[k])
		}
		return
	}
	hessian, column := mat.NewDense(count, count, nil), m.Slope
	for k := range count {
		if k == m.reference {
			hessian.Set(k, k, 1)
			continue
		}
		clear(column)
		floats.AddConst(1, m.Of(k, column))
		m.Family.Weigh(column, weights)
		for l := range count {
			hessian.Set(k, l, floats.Sum(m.Of(l, column)))
		}
		hessian.Set(k, k, hessian.At(k, k)+damping[k])
	}
	// The matrix is diagonally dominant, so an error is only a warning about its condition.
	_ = mat.NewVecDense(count, step).SolveVec(hessian, mat.NewVecDense(count, gradient))
}

// fallsOneWay reports whether the losses of response k all fall for ever in the same direction.
func (m *Model) fallsOneWay(k int) bool {
	common := 0.0
	for i, w := range m.Weights {
		if w == 0 {
			continue
		}
		side := m.Family.Asymptote(k, i)
		if side == 0 || side == -common {
			return false
		}
		common = side
	}
	return true
}
