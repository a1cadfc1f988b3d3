package model

import (
	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/loss"
)

// resetEta sets the linear predictor to the offsets.
func (m *Model) resetEta() {
	if copy(m.Eta, m.offsets) == 0 {
		clear(m.Eta)
	}
}

// Curvature sets dst, which covers some responses from first on, to the weights of the
// loss's Hessian as last sampled. Family.Weigh multiplies by that Hessian.
func (m *Model) Curvature(dst []float64, first int) {
	from := first * len(m.Weights)
	m.Family.Curvature(dst, m.Eta[from:][:len(dst)], m.Slope[from:][:len(dst)], first)
}

// Margins sets dst to the linear predictor as last sampled, measured from where it favours no outcome.
func (m *Model) Margins(dst []float64) {
	copy(dst, m.Eta)
	m.Family.Contrast(dst)
	if !m.Family.Traits().Bounded { // the loss has no such point of its own
		for k, intercept := range m.null {
			floats.AddConst(-intercept, m.Of(k, dst))
		}
	}
}

// HasDual reports whether the loss gives a duality gap.
func (m *Model) HasDual() bool {
	_, ok := m.Family.(loss.Dual)
	return ok
}

// Dual returns the dual objective at theta. The model must have one.
func (m *Model) Dual(theta []float64) float64 {
	return m.Family.(loss.Dual).Dual(theta) - f64.Inner(theta[:len(m.offsets)], m.offsets)
}

// DualRadius is the Radius of a loss.Dual, which the family must be.
func (m *Model) DualRadius(theta []float64, gap float64) float64 {
	return m.Family.(loss.Dual).Radius(theta, gap)
}
