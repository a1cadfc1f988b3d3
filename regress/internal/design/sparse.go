package design

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox/regress/internal/array"
)

// Sparse is a matrix in compressed sparse columns.
type Sparse struct {
	Rows, Columns int
	Start, Row    []int
	Values        []float64
}

// Dims returns the numbers of rows and columns.
func (m Sparse) Dims() (rows, columns int) { return m.Rows, m.Columns }

func (m *Sparse) column(j int) (row []int, values []float64) {
	return m.Row[m.Start[j]:m.Start[j+1]], m.Values[m.Start[j]:m.Start[j+1]]
}

func (m Sparse) check() error {
	switch {
	case len(m.Row) != len(m.Values):
		return fmt.Errorf("the design has %d row indices for %d values", len(m.Row), len(m.Values))
	case m.Start[0] != 0 || m.Start[m.Columns] != len(m.Values):
		return fmt.Errorf("the design has column starts from %d to %d, want 0 to %d", m.Start[0], m.Start[m.Columns], len(m.Values))
	}
	for j := range m.Columns {
		if m.Start[j+1] < m.Start[j] || m.Start[j+1] > len(m.Values) {
			return fmt.Errorf("column %d of X runs from entry %d to %d of %d", j, m.Start[j], m.Start[j+1], len(m.Values))
		}
		row, values := m.column(j)
		for k, i := range row {
			switch {
			case i < 0 || i >= m.Rows:
				return fmt.Errorf("column %d of X has row %d, want one in [0, %d)", j, i, m.Rows)
			case k > 0 && i <= row[k-1]:
				return fmt.Errorf("column %d of X has row %d after row %d, want them increasing", j, i, row[k-1])
			case !array.Finite(values[k]):
				return entryError(i, j, values[k])
			}
		}
	}
	return nil
}

// Multiply implements Source.
func (m Sparse) Multiply(dst, coefficients [][]float64) error {
	if err := m.check(); err != nil {
		return err
	}
	for k, coef := range coefficients {
		for j, a := range coef {
			m.addColumn(dst[k], j, a)
		}
	}
	return nil
}

func (m *Sparse) addColumn(dst []float64, j int, a float64) {
	if a == 0 {
		return
	}
	row, values := m.column(j)
	values = values[:len(row)]
	for k, i := range row {
		dst[i] += a * values[k]
	}
}

func (m Sparse) standardize(_ context.Context, s *Scaling) (Columns, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	c := &sparseColumns{Sparse: m, offset: make([]float64, m.Columns+1)}
	c.Values = slices.Clone(m.Values)
	c.Start = append(slices.Clip(m.Start), len(m.Values))
	c.offset[m.Columns] = 1

	samples := array.CountPositive(s.Weights)
	var weights []float64
	for j := range m.Columns {
		row, values := c.column(j)
		weights = array.Gather(weights, s.Weights, row)
		full, absent := array.CountPositive(weights) == samples, 0.0
		if !full {
			absent = max(1-floats.Sum(weights), 0x1p-60)
		}
		mean, deviation := Moments(values, weights, absent)
		if err := s.set(j, mean, deviation); err != nil {
			return nil, err
		}
		// Only a column with no zeros can have a mean that dwarfs its spread,
		// and that one is centred in place, with no cancellation later.
		shift := s.Shift[j]
		if !full {
			shift, c.offset[j] = 0, -shift/s.Scale[j]
		}
		s.apply(values, weights, j, shift)
	}
	return c, nil
}

// sparseColumns has offset[j] added to every entry of column j, stored or not.
type sparseColumns struct {
	Sparse
	offset []float64
}

func (c *sparseColumns) stored(j int) []float64 {
	if _, values := c.column(j); len(values) == c.Rows {
		return values
	}
	return nil
}

// An indexed access costs about as much as eight entries of a dense column.
func (c *sparseColumns) Work() float64 { return 8 * (1 + float64(len(c.Values))/float64(c.Columns)) }

func (c *sparseColumns) AddProduct(dst []float64, index []int, coef []float64) {
	offset := 0.0
	for k, j := range index {
		c.addColumn(dst, j, coef[k])
		offset += coef[k] * c.offset[j]
	}
	floats.AddConst(offset, dst)
}

func (c *sparseColumns) Dots(dst []float64, index []int, r []float64) {
	total := floats.Sum(r)
	for at, j := range index {
		dst[at] = c.dot(j, r) + c.offset[j]*total
	}
}

// dot returns the product of r with the stored entries of column j.
func (m *Sparse) dot(j int, r []float64) float64 {
	row, values := m.column(j)
	values = values[:len(row)]
	var even, odd float64 // two sums, so that each addition need not wait for the last
	k := 1
	for ; k < len(row); k += 2 {
		even, odd = even+values[k-1]*r[row[k-1]], odd+values[k]*r[row[k]]
	}
	if k == len(row) {
		even += values[k-1] * r[row[k-1]]
	}
	return even + odd
}
