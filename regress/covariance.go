package regress

import (
	"slices"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
)

// covariance stands in for a tall dense design under a quadratic loss. With it a
// gradient takes time that does not depend on the number of samples.
type covariance struct {
	products *denseColumns // XᵀWX
	atZero   []float64     // the gradient at 0, response-major like the vectors below
	// The loss is measured from a nearby anchor, since from 0 it would cancel.
	anchor, latest quadraticPoint
	move, slope    []float64
}

type quadraticPoint struct {
	coef, grad []float64
	loss       float64
}

// expect counts the work of so many fits in advance.
func (m *model) expect(fits int) {
	m.work += 4 * float64(fits) * float64(len(m.column)) * m.x.entries()
}

// wantsCovariance reports whether the model lacks one that would have saved as
// much work as it costs.
func (m *model) wantsCovariance() bool {
	n, p := float64(len(m.weights)), float64(m.features)
	if _, dense := m.x.(*denseColumns); !dense || !m.family.quadratic() || m.covariance != nil {
		return false
	}
	// Half the products are needed, and their operands stay in the cache.
	return n >= 2*p && p <= maxHessian && m.work >= n*p*p/8
}

func newCovariance(m *model) *covariance {
	x, size := m.x.(*denseColumns), m.features+1
	c := &covariance{products: newDenseColumns(size, size), atZero: make([]float64, size*len(m.y))}
	const rows = 512
	index, weighted, sums := sequence(size), make([]float64, rows), make([]float64, size)
	for first := 0; first < x.rows; first += rows {
		band := denseColumns{data: x.data[first:], rows: min(rows, x.rows-first), stride: x.stride}
		w, weighted := m.weights[first:][:band.rows], weighted[:band.rows]
		add := func(dst, v []float64, sign float64) {
			f64.Multiply(weighted, v, w)
			band.dots(sums, index[:len(dst)], weighted)
			f64.AddScaled(dst, dst, sums[:len(dst)], sign)
		}
		for j := range size {
			add(c.products.column(j)[:j+1], band.column(j), 1)
		}
		for k, y := range m.y {
			add(c.atZero[k*size:][:size], y[first:][:band.rows], -1)
		}
	}
	for j := range size {
		for i, v := range c.products.column(j)[:j] {
			c.products.column(i)[j] = v
		}
	}
	zeros := func() []float64 { return make([]float64, len(c.atZero)) }
	c.anchor, c.latest = quadraticPoint{coef: zeros(), grad: slices.Clone(c.atZero)}, quadraticPoint{coef: zeros(), grad: zeros()}
	c.move, c.slope = zeros(), zeros()
	for _, y := range m.y {
		_, square, _ := loops.Deviations(y, m.weights, 0, 1)
		c.anchor.loss += square / 2
	}
	return c
}

// evaluate is model.evaluate for the loss alone.
func (c *covariance) evaluate(m *model, s *subset, grad, x []float64) float64 {
	l, size := &c.latest, m.features+1
	clear(l.coef)
	copy(l.grad, c.atZero)
	for k, p := range s.parts {
		scatter(l.coef[k*size:], m.coefficients(s, p, x), p.column)
	}
	c.addProduct(m, s, l.grad, grad, x)
	// The trapezoid rule is exact for a quadratic.
	f64.AddScaled(c.move, l.coef, c.anchor.coef, -1)
	f64.AddScaled(c.slope, l.grad, c.anchor.grad, 1)
	l.loss = c.anchor.loss + f64.Inner(c.move, c.slope)/2
	return l.loss
}

// addProduct adds the Hessian times x to full, which has an entry for every
// response and column, and sets dst to the result on s.
func (c *covariance) addProduct(m *model, s *subset, full, dst, x []float64) {
	for k, p := range s.parts {
		own := full[k*c.products.rows:][:c.products.rows]
		c.products.addProduct(own, p.column, m.coefficients(s, p, x))
		for i, at := range p.at {
			dst[at] = own[p.column[i]] * m.factorOf(s.variables[at])
		}
	}
}

// moor makes the latest point the anchor.
func (c *covariance) moor() {
	copy(c.anchor.coef, c.latest.coef)
	copy(c.anchor.grad, c.latest.grad)
	c.anchor.loss = c.latest.loss
}
