package regress

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
)

// Sparse returns a design in compressed sparse columns. Column j has the entries
// values[start[j]:start[j+1]], in the rows given by the same part of row, which
// must increase. A fit copies the values, and never stores the zeros.
func Sparse(rows, columns int, start, row []int, values []float64) Design {
	return sparse{rows: rows, columns: columns, start: start, row: row, values: values}
}

type sparse struct {
	rows, columns int
	start, row    []int
	values        []float64
}

func (m sparse) Dims() (rows, columns int) { return m.rows, m.columns }

func (m sparse) column(j int) (row []int, values []float64) {
	return m.row[m.start[j]:m.start[j+1]], m.values[m.start[j]:m.start[j+1]]
}

func (m sparse) check() error {
	switch {
	case len(m.row) != len(m.values):
		return fmt.Errorf("the design has %d row indices for %d values", len(m.row), len(m.values))
	case m.start[0] != 0 || m.start[m.columns] != len(m.values):
		return fmt.Errorf("the design has column starts from %d to %d, want 0 to %d", m.start[0], m.start[m.columns], len(m.values))
	}
	for j := range m.columns {
		if m.start[j+1] < m.start[j] || m.start[j+1] > len(m.values) {
			return fmt.Errorf("column %d of X runs from entry %d to %d of %d", j, m.start[j], m.start[j+1], len(m.values))
		}
		row, values := m.column(j)
		for k, i := range row {
			switch {
			case i < 0 || i >= m.rows:
				return fmt.Errorf("column %d of X has row %d, want one in [0, %d)", j, i, m.rows)
			case k > 0 && i <= row[k-1]:
				return fmt.Errorf("column %d of X has row %d after row %d, want them increasing", j, i, row[k-1])
			case !finite(values[k]):
				return entryError(i, j, values[k])
			}
		}
	}
	return nil
}

func (m sparse) multiply(dst, coefficients [][]float64) error {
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

func (m sparse) addColumn(dst []float64, j int, a float64) {
	if a == 0 {
		return
	}
	row, values := m.column(j)
	values = values[:len(row)]
	for k, i := range row {
		dst[i] += a * values[k]
	}
}

func (m sparse) standardize(s *scaling) (columns, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	c := &sparseColumns{sparse: m, offset: make([]float64, m.columns+1)}
	c.values = slices.Clone(m.values)
	c.start = append(slices.Clip(m.start), len(m.values))
	c.offset[m.columns] = 1

	samples := countPositive(s.weights)
	var weights []float64
	for j := range m.columns {
		row, values := c.column(j)
		weights = gather(weights, s.weights, row)
		full, absent := countPositive(weights) == samples, 0.0
		if !full {
			absent = max(1-floats.Sum(weights), 0x1p-60)
		}
		mean, deviation := moments(values, weights, absent)
		if err := s.set(j, mean, deviation); err != nil {
			return nil, err
		}
		// Only a column with no zeros can have a mean that dwarfs its spread,
		// and that one is centred in place, with no cancellation later.
		shift := s.shift[j]
		if !full {
			shift, c.offset[j] = 0, -shift/s.scale[j]
		}
		loops.Standardize(values, values, weights, shift, 1/s.scale[j])
	}
	return c, nil
}

// sparseColumns has offset[j] added to every entry of column j, stored or not.
type sparseColumns struct {
	sparse
	offset []float64
}

// An indexed access costs about as much as eight entries of a dense column.
func (c *sparseColumns) entries() float64 { return 8 * (1 + float64(len(c.values))/float64(c.columns)) }

func (c *sparseColumns) addProduct(dst []float64, index []int, coef []float64) {
	offset := 0.0
	for k, j := range index {
		c.addColumn(dst, j, coef[k])
		offset += coef[k] * c.offset[j]
	}
	floats.AddConst(offset, dst)
}

func (c *sparseColumns) dots(dst []float64, index []int, r []float64) {
	total := floats.Sum(r)
	for at, j := range index {
		row, values := c.column(j)
		values = values[:len(row)]
		sum := 0.0
		for k, i := range row {
			sum += values[k] * r[i]
		}
		dst[at] = sum + c.offset[j]*total
	}
}
