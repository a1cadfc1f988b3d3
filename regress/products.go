package regress

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"gonum.org/v1/gonum/floats"
)

// Products returns a design that is known only by its products: multiply sets
// dst to X·x, and transposed sets dst to Xᵀ·x. Each gets a dst of zeros and must
// not change x. They are never called concurrently.
//
// Standardisation costs min(rows, columns) products; with
// Settings.NoStandardize it takes one. Such a design is not screened.
func Products(rows, columns int, multiply, transposed func(dst, x []float64)) Design {
	return &products{rows: rows, columns: columns, forward: multiply, backward: transposed}
}

type products struct {
	rows, columns     int
	forward, backward func(dst, x []float64)
	calling           sync.Mutex
}

func (m *products) Dims() (rows, columns int) { return m.rows, m.columns }

func (m *products) call(product func(dst, x []float64), dst, x []float64) {
	m.calling.Lock()
	defer m.calling.Unlock()
	clear(dst)
	product(dst, x)
}

var errNoProduct = errors.New("the design needs both of its products")

func (m *products) multiply(dst, coefficients [][]float64) error {
	if m.forward == nil {
		return errNoProduct
	}
	for k, coef := range coefficients {
		m.call(m.forward, dst[k], coef)
		if i := firstNonFinite(dst[k]); i >= 0 {
			return fmt.Errorf("a product with X has %v in row %d", dst[k][i], i)
		}
	}
	return nil
}

func (m *products) standardize(s *scaling) (columns, error) {
	if m.forward == nil || m.backward == nil {
		return nil, errNoProduct
	}
	c := &productColumns{products: m, scaling: s, tall: make([]float64, m.rows), wide: make([]float64, m.columns)}
	mean, deviation := make([]float64, m.columns), make([]float64, m.columns)
	m.call(m.backward, mean, s.weights)
	if j := firstNonFinite(mean); j >= 0 {
		return nil, fmt.Errorf("a product with X has %v in column %d", mean[j], j)
	}
	switch {
	case s.optional:
		fill(deviation, 1)
	case m.columns <= m.rows:
		c.momentsByColumns(mean, deviation)
	default:
		c.momentsByRows(mean, deviation)
	}
	for j := range mean {
		// Products by a fast transform leave noise on a constant column.
		if !s.optional && deviation[j] <= 0x1p-50*math.Abs(mean[j]) {
			deviation[j] = 0
		}
		if err := s.set(j, mean[j], deviation[j]); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// productColumns standardises on the way in to a product, and on the way out.
type productColumns struct {
	*products
	*scaling
	tall, wide []float64
}

func (c *productColumns) momentsByColumns(mean, deviation []float64) {
	for j := range mean {
		c.wide[j] = 1
		c.call(c.forward, c.tall, c.wide)
		c.wide[j] = 0
		mean[j], deviation[j] = moments(c.tall, c.weights, 0)
	}
}

// momentsByRows is Welford's recurrence.
func (c *productColumns) momentsByRows(mean, deviation []float64) {
	clear(mean)
	total := 0.0
	for i, w := range c.weights {
		if w == 0 {
			continue
		}
		c.tall[i] = 1
		c.call(c.backward, c.wide, c.tall)
		c.tall[i] = 0
		share := w / (total + w)
		spread := math.Sqrt(share * total)
		total += w
		for j, x := range c.wide {
			deviation[j] = math.Hypot(deviation[j], spread*(x-mean[j]))
			mean[j] += share * (x - mean[j])
		}
	}
}

func (c *productColumns) entries() float64 { return math.Inf(1) }

func (c *productColumns) addProduct(dst []float64, index []int, coef []float64) {
	clear(c.wide)
	offset := 0.0
	for k, j := range index {
		if j == c.columns {
			offset += coef[k]
		} else if c.norm[j] > 0 {
			c.wide[j] = coef[k] / c.scale[j]
			offset -= c.wide[j] * c.shift[j]
		}
	}
	c.call(c.forward, c.tall, c.wide)
	floats.AddConst(offset, c.tall)
	floats.Add(dst, c.tall)
}

func (c *productColumns) dots(dst []float64, index []int, r []float64) {
	c.call(c.backward, c.wide, r)
	total := floats.Sum(r)
	for k, j := range index {
		switch {
		case j == c.columns:
			dst[k] = total
		case c.norm[j] > 0:
			dst[k] = (c.wide[j] - c.shift[j]*total) / c.scale[j]
		default:
			dst[k] = 0
		}
	}
}
