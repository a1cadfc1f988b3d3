package design

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/matrix"
	f64 "github.com/proxkernel/prox/kernels/float64"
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
			row, values := m.column(j)
			addSparse(dst[k], row, values, a)
		}
	}
	return nil
}

// addSparse adds a times a sparse vector to dst.
func addSparse[I int | uint32](dst []float64, row []I, values []float64, a float64) {
	if a == 0 {
		return
	}
	values = values[:len(row)]
	for k, i := range row {
		dst[i] += a * values[k]
	}
}

func (m Sparse) standardize(_ context.Context, s *Scaling) (Columns, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	if uint64(m.Rows) > math.MaxUint32 {
		return nil, fmt.Errorf("the sparse design has %d rows, want at most 2³² − 1", m.Rows)
	}
	c := &sparseColumns{
		rows: m.Rows, start: append(slices.Clip(m.Start), len(m.Values)), row: make([]uint32, len(m.Row)),
		values: slices.Clone(m.Values), offset: make([]float64, m.Columns+1),
	}
	for k, i := range m.Row {
		c.row[k] = uint32(i)
	}
	c.offset[m.Columns] = 1

	samples := array.CountPositive(s.Weights)
	var weights []float64
	for j := range m.Columns {
		row, _ := m.column(j)
		_, values := c.column(j)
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
	c.cancels = f64.MaxModulus(c.offset) > 32
	return c, nil
}

// sparseColumns has offset[j] added to every entry of column j, stored or not.
type sparseColumns struct {
	rows           int
	start          []int
	row            []uint32 // products are limited by the memory that they read
	values, offset []float64
	// cancels says that some offset is so large that its square would cost Gram too many digits.
	cancels bool

	// Scratch for Gram.
	ends    []int
	entries []rowEntry
	sums    []float64
}

// rowEntry is a weighted entry of a matrix that is stored by rows.
type rowEntry struct {
	column int
	value  float64
}

func (c *sparseColumns) column(j int) (row []uint32, values []float64) {
	return c.row[c.start[j]:c.start[j+1]], c.values[c.start[j]:c.start[j+1]]
}

func (c *sparseColumns) stored(j int) []float64 {
	if _, values := c.column(j); len(values) == c.rows {
		return values
	}
	return nil
}

// An indexed access costs about as much as eight entries of a dense column.
func (c *sparseColumns) Work() float64 {
	return 8 * (1 + float64(len(c.values))/float64(len(c.offset)-1))
}

func (c *sparseColumns) AddProduct(dst []float64, index []int, coef []float64) {
	offset := 0.0
	for k, j := range index {
		row, values := c.column(j)
		addSparse(dst, row, values, coef[k])
		offset += coef[k] * c.offset[j]
	}
	loops.AddConstant(dst, dst, offset)
}

func (c *sparseColumns) Dots(dst []float64, index []int, r []float64) {
	total := loops.Total(r)
	for at, j := range index {
		row, values := c.column(j)
		dst[at] = dotSparse(r, row, values) + c.offset[j]*total
	}
}

// dotSparse returns the product of r with a sparse vector.
func dotSparse(r []float64, row []uint32, values []float64) float64 {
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

// Gram implements Grams. It sorts the entries of the last columns by row, and so
// multiplies only entries that share one.
func (c *sparseColumns) Gram(dst matrix.Dense[float64], index []int, weights []float64) {
	first := dst.Rows - dst.Cols
	// Those of row i will run from ends[i] to ends[i+1].
	ends := array.Zeros(c.ends, c.rows+2)
	for _, j := range index[first:] {
		row, _ := c.column(j)
		for _, i := range row {
			ends[i+2]++
		}
	}
	count := 0
	for i, more := range ends {
		count += more
		ends[i] = count
	}
	entries, sums := array.Resize(c.entries, count), array.Resize(c.sums, len(index))
	c.ends, c.entries, c.sums = ends, entries, sums
	for at, j := range index[first:] {
		row, values := c.column(j)
		for k, i := range row {
			entries[ends[i+1]] = rowEntry{at, weights[i] * values[k]}
			ends[i+1]++
		}
	}
	for at, j := range index {
		row, values := c.column(j)
		sums[at] = dotSparse(weights, row, values)
	}
	weight := loops.Total(weights)
	for at, j := range index {
		products, offset := dst.Row(at), c.offset[j]
		for k, other := range index[first:] {
			products[k] = offset*sums[first+k] + c.offset[other]*(sums[at]+offset*weight)
		}
		row, values := c.column(j)
		for k, i := range row {
			for _, e := range entries[ends[i]:ends[i+1]] {
				products[e.column] += e.value * values[k]
			}
		}
	}
}
