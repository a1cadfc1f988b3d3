package model

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
)

// covariance stands in for a tall dense design under a quadratic loss, as in
// glmnet's covariance updates. With it a gradient takes time that does not depend
// on the number of samples.
type covariance struct {
	gram      *design.Matrix // XᵀWX
	suspended bool           // for now
	dropped   bool           // for good
	atZero    []float64      // the gradient at 0, response-major like the vectors below
	// The loss is measured from a nearby anchor, since from 0 it would cancel.
	anchor, latest quadraticPoint
	move, slope    []float64
}

type quadraticPoint struct {
	coef, grad []float64
	loss       float64
}

// maxCovariance limits the features of a covariance, and so its memory to 32 MB.
const maxCovariance = 2048

// HasCovariance reports whether Evaluate uses XᵀWX, and so leaves Eta and Slope as they were.
func (m *Model) HasCovariance() bool {
	return m.covariance != nil && !m.covariance.suspended && !m.covariance.dropped
}

// Covariance returns XᵀWX, which the model must have.
func (m *Model) Covariance() *design.Matrix { return m.covariance.gram }

// Expect counts the work of so many fits in advance.
func (m *Model) Expect(fits int) {
	m.fits += fits
	m.work += 4 * float64(fits) * float64(len(m.Column)) * m.X.Work()
}

// WantsCovariance reports whether the model lacks one that would have saved as
// much work as it costs.
func (m *Model) WantsCovariance() bool {
	n, p := float64(len(m.Weights)), float64(m.Features)
	if !design.IsDense(m.X) || !m.Family.Quadratic() || m.covariance != nil || m.Uncentred {
		return false
	}
	// Half the products are needed, and their operands stay in the cache.
	return n >= 2*p && p <= maxCovariance && m.work >= n*p*p/12
}

// standardize sets X, and takes to a covariance at once if that saves copying it.
func (m *Model) standardize(ctx context.Context, x design.Source) (err error) {
	if !m.Family.Quadratic() {
		m.X, err = m.Standardize(ctx, x)
		return err
	}
	var products *design.Covariance
	if m.X, products, err = m.StandardizeTall(ctx, x, m.Y); products != nil {
		m.covariance = newCovariance(m, products)
	}
	return err
}

// Suspend makes Evaluate use the samples, or lets it use a covariance again. XᵀWX
// has the square of X's condition number.
func (m *Model) Suspend(suspended bool) {
	if c := m.covariance; c != nil && c.suspended != suspended {
		c.suspended, m.last.variables = suspended, m.last.variables[:0]
	}
}

// DropCovariance makes Evaluate use the samples from now on.
func (m *Model) DropCovariance() { m.covariance, m.last = &covariance{dropped: true}, evaluation{} }

// Inspect is Evaluate at a point near which later ones will lie. It is where the
// model takes to a covariance.
func (m *Model) Inspect(s *Subset, grad, x []float64) float64 {
	switching := m.WantsCovariance()
	if switching {
		m.covariance, m.last = newCovariance(m, m.NewCovariance(m.X, m.Y)), evaluation{}
	}
	loss := m.Evaluate(s, grad, x)
	if !m.HasCovariance() {
		return loss
	}
	c := m.covariance
	cancelled := !(c.latest.loss > c.anchor.loss/1000)
	copy(c.anchor.coef, c.latest.coef)
	copy(c.anchor.grad, c.latest.grad)
	if c.anchor.loss = c.latest.loss; switching || cancelled {
		return m.Resample(s, x, loss)
	}
	return loss
}

// Resample makes Eta and Slope those of the point just inspected, as they are anyway
// without a covariance. It returns its loss without the error that a covariance gathers.
func (m *Model) Resample(s *Subset, x []float64, loss float64) float64 {
	if !m.HasCovariance() {
		return loss
	}
	c, exact := m.covariance, m.Sample(s, x)
	loss = exact + m.RidgeValue(s, x)
	c.latest.loss, c.anchor.loss, m.last.loss = exact, exact, loss
	return loss
}

func newCovariance(m *Model, products *design.Covariance) *covariance {
	c := &covariance{gram: products.Gram, atZero: products.Cross}
	floats.Scale(-1, c.atZero)
	zeros := func() []float64 { return make([]float64, len(c.atZero)) }
	c.anchor, c.latest = quadraticPoint{coef: zeros(), grad: slices.Clone(c.atZero)}, quadraticPoint{coef: zeros(), grad: zeros()}
	c.move, c.slope = zeros(), zeros()
	for _, y := range m.Y {
		_, square, _ := loops.Deviations(y, m.Weights, 0, 1)
		c.anchor.loss += square / 2
	}
	return c
}

// evaluate is Model.Evaluate for the loss alone.
func (c *covariance) evaluate(m *Model, s *Subset, grad, x []float64) float64 {
	l, size := &c.latest, m.Features+1
	clear(l.coef)
	copy(l.grad, c.atZero)
	for k, p := range s.parts {
		coef, full := m.coefficients(s, p, x), l.grad[k*size:][:size]
		array.Scatter(l.coef[k*size:], coef, p.column)
		c.gram.AddProduct(full, p.column, coef)
		m.derivatives(s, p, grad, func(dst []float64) { array.Gather(dst, full, p.column) })
	}
	// The trapezoid rule is exact for a quadratic.
	f64.AddScaled(c.move, l.coef, c.anchor.coef, -1)
	f64.AddScaled(c.slope, l.grad, c.anchor.grad, 1)
	l.loss = c.anchor.loss + f64.Inner(c.move, c.slope)/2
	return l.loss
}
