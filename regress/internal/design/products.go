package design

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
)

// Products is a matrix that is known by its products with vectors.
type Products struct {
	Rows, Columns     int
	Forward, Backward func(dst, x []float64)
	calling           sync.Mutex
}

// Dims returns the numbers of rows and columns.
func (m *Products) Dims() (rows, columns int) { return m.Rows, m.Columns }

func (m *Products) call(product func(dst, x []float64), dst, x []float64) {
	m.calling.Lock()
	defer m.calling.Unlock()
	clear(dst)
	product(dst, x)
}

var errNoProduct = errors.New("the design needs both of its products")

// Multiply implements Source.
func (m *Products) Multiply(dst, coefficients [][]float64) error {
	if m.Forward == nil {
		return errNoProduct
	}
	for k, coef := range coefficients {
		m.call(m.Forward, dst[k], coef)
		if i := array.FirstNonFinite(dst[k]); i >= 0 {
			return fmt.Errorf("a product with X has %v in row %d", dst[k][i], i)
		}
	}
	return nil
}

func (m *Products) standardize(ctx context.Context, s *Scaling) (Columns, error) {
	if m.Forward == nil || m.Backward == nil {
		return nil, errNoProduct
	}
	c := &productColumns{
		matrix: m, Scaling: s, tall: make([]float64, m.Rows), wide: make([]float64, m.Columns), copies: make([][]float64, m.Columns+1),
	}
	mean, deviation := make([]float64, m.Columns), make([]float64, m.Columns)
	m.call(m.Backward, mean, s.Weights)
	if j := array.FirstNonFinite(mean); j >= 0 {
		return nil, fmt.Errorf("a product with X has %v in column %d", mean[j], j)
	}
	switch {
	case s.Rough && min(m.Rows, m.Columns) > sketchSize:
		for _, products := range s.sketch(sketchSize, true, func(dst, r []float64) { m.call(m.Backward, dst, r) }) {
			for j, v := range products {
				deviation[j] = math.Hypot(deviation[j], v/math.Sqrt(sketchSize))
			}
		}
	case m.Columns <= m.Rows:
		for j := 0; j < m.Columns && ctx.Err() == nil; j++ {
			mean[j], deviation[j] = Moments(c.column(j), s.Weights, 0)
		}
	default:
		c.momentsByRows(ctx, mean, deviation)
	}
	for j := range mean {
		if err := s.set(j, mean[j], deviation[j]); err != nil {
			return nil, err
		}
	}
	return c, cmp.Or(c.copyOffsetColumns(ctx, mean, deviation), ctx.Err())
}

// productColumns standardises on the way in to a product, and on the way out.
type productColumns struct {
	*Scaling
	matrix     *Products
	copies     [][]float64 // standardised columns that stand in for the user's
	tall, wide []float64
}

// column returns column j as the user has it, which holds until the next product.
func (c *productColumns) column(j int) []float64 {
	clear(c.wide)
	c.wide[j] = 1
	c.matrix.call(c.matrix.Forward, c.tall, c.wide)
	return c.tall
}

// momentsByRows is Welford's recurrence.
func (c *productColumns) momentsByRows(ctx context.Context, mean, deviation []float64) {
	clear(mean)
	total := 0.0
	for i, w := range c.Weights {
		if w == 0 || ctx.Err() != nil {
			continue
		}
		c.tall[i] = 1
		c.matrix.call(c.matrix.Backward, c.wide, c.tall)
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

// copyOffsetColumns keeps centred copies of the columns whose mean dwarfs their
// standard deviation. The user's products lose that ratio in accuracy, whereas a
// product with a unit vector is exact.
func (c *productColumns) copyOffsetColumns(ctx context.Context, mean, deviation []float64) error {
	const harmless, hopeless, maxEntries = 32, 1e8, 1 << 23
	ratio := func(j int) float64 { return math.Abs(mean[j]) / deviation[j] }
	columns := slices.DeleteFunc(array.Sequence(len(mean)), func(j int) bool { return deviation[j] == 0 || ratio(j) <= harmless })
	slices.SortStableFunc(columns, func(i, j int) int { return cmp.Compare(ratio(j), ratio(i)) })
	room := max(maxEntries/len(c.tall), 16)
	for _, j := range columns {
		switch {
		case ctx.Err() != nil:
			return nil
		case room == 0 && !c.Centre:
			return nil
		case room == 0 && ratio(j) > hopeless:
			return fmt.Errorf("column %d of X has a mean %.1g times its standard deviation, which leaves its products too few digits, "+
				"and there are too many such columns to copy: centre them, or use a Dense design", j, ratio(j))
		case room == 0:
			c.Cancellation = ratio(j)
			return nil
		}
		column := c.column(j)
		if err := c.standardizeColumn(j, column); err != nil {
			return err
		}
		if c.Centre && c.Norm[j] > 0 {
			c.copies[j] = slices.Clone(column)
			room--
		}
	}
	return nil
}

func (c *productColumns) stored(j int) []float64 { return c.copies[j] }

// IsProducts reports whether x comes from Products, so that a product with some
// of its columns costs as much as with all.
func IsProducts(x Columns) bool {
	_, ok := x.(*productColumns)
	return ok
}

// Work takes the user's products to be as costly as dense ones.
func (c *productColumns) Work() float64 { return float64(len(c.tall)) }

func (c *productColumns) AddProduct(dst []float64, index []int, coef []float64) {
	clear(c.wide)
	offset := 0.0
	for k, j := range index {
		switch {
		case j == len(c.wide):
			offset += coef[k]
		case c.copies[j] != nil:
			f64.AddScaled(dst, dst, c.copies[j], coef[k])
		case c.Norm[j] > 0:
			c.wide[j] = coef[k] / c.Scale[j]
			offset -= c.wide[j] * c.Shift[j]
		}
	}
	c.matrix.call(c.matrix.Forward, c.tall, c.wide)
	floats.AddConst(offset, c.tall)
	floats.Add(dst, c.tall)
}

func (c *productColumns) Dots(dst []float64, index []int, r []float64) {
	c.matrix.call(c.matrix.Backward, c.wide, r)
	total := floats.Sum(r)
	for k, j := range index {
		switch {
		case j == len(c.wide):
			dst[k] = total
		case c.copies[j] != nil:
			dst[k] = f64.Inner(c.copies[j], r)
		case c.Norm[j] > 0:
			dst[k] = (c.wide[j] - c.Shift[j]*total) / c.Scale[j]
		default:
			dst[k] = 0
		}
	}
}
