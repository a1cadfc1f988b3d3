package design

import (
	"cmp"
	"context"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/vec"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
)

// Dense is a gonum matrix.
type Dense struct {
	mat.Matrix
	reading sync.Mutex // a matrix of the user's own need not be safe for concurrent use
}

// panel is the number of columns that are copied and standardised together:
// enough to use whole cache lines of a matrix stored by rows.
const panel = 64

// copyColumns writes the columns from first on to dst, stride apart, and checks them.
func (d *Dense) copyColumns(dst []float64, stride, first, count int) error {
	n, _ := d.Dims()
	if m, ok := d.Matrix.(mat.RawMatrixer); ok {
		raw := m.RawMatrix()
		vec.Transpose(dst, stride, raw.Data[first:], raw.Stride, n, count)
	} else {
		d.reading.Lock()
		defer d.reading.Unlock()
		for k := range count {
			mat.Col(dst[k*stride:][:n], first+k, d.Matrix)
		}
	}
	for k := range count {
		if i := array.FirstNonFinite(dst[k*stride:][:n]); i >= 0 {
			return entryError(i, first+k, dst[k*stride+i])
		}
	}
	return nil
}

func (d *Dense) standardize(ctx context.Context, s *Scaling) (Columns, error) {
	return d.copy(ctx, s.standardizeColumn)
}

// copy returns the columns as finish leaves them, and a column of ones.
func (d *Dense) copy(ctx context.Context, finish func(j int, x []float64) error) (*Matrix, error) {
	n, p := d.Dims()
	c := NewMatrix(n, p+1)
	for first := 0; first < p; first += panel {
		count := min(panel, p-first)
		if err := cmp.Or(ctx.Err(), d.copyColumns(c.data[first*c.stride:], c.stride, first, count)); err != nil {
			return nil, err
		}
		for j := first; j < first+count; j++ {
			if err := finish(j, c.Column(j)); err != nil {
				return nil, err
			}
		}
	}
	floats.AddConst(1, c.Column(p))
	return c, nil
}

// Multiply implements Source.
func (d *Dense) Multiply(dst, coefficients [][]float64) error {
	n, p := d.Dims()
	c, index := NewMatrix(n, min(panel, p)), array.Sequence(panel)
	for first := 0; first < p; first += panel {
		count := min(panel, p-first)
		if err := d.copyColumns(c.data, c.stride, first, count); err != nil {
			return err
		}
		for k, coef := range coefficients {
			c.AddProduct(dst[k], index[:count], coef[first:first+count])
		}
	}
	return nil
}

// Matrix stores each column contiguously, so that a product with any
// subset of them needs no copy.
type Matrix struct {
	data         []float64
	rows, stride int
}

// NewMatrix returns a matrix of zeros with n rows and p columns.
func NewMatrix(n, p int) *Matrix {
	// Long columns start on a cache line, as large allocations do.
	stride := n
	if n > 32 {
		stride = (n + 7) &^ 7
	}
	return &Matrix{data: make([]float64, stride*p), rows: n, stride: stride}
}

// Column returns column j itself.
func (c *Matrix) Column(j int) []float64 { return c.data[j*c.stride:][:c.rows] }

func (c *Matrix) stored(j int) []float64 { return c.Column(j) }

// Work implements Columns.
func (c *Matrix) Work() float64 { return float64(c.rows) }

// AddProduct implements Columns.
func (c *Matrix) AddProduct(dst []float64, index []int, coef []float64) {
	var (
		x    [4][]float64
		a    [4]float64
		held int
	)
	for k, j := range index {
		if coef[k] == 0 {
			continue
		}
		x[held], a[held] = c.Column(j), coef[k]
		if held++; held == len(x) {
			loops.AddScaled4(dst, dst, x[0], x[1], x[2], x[3], a[0], a[1], a[2], a[3])
			held = 0
		}
	}
	for k := range held {
		f64.AddScaled(dst, dst, x[k], a[k])
	}
}

// Dots implements Columns.
func (c *Matrix) Dots(dst []float64, index []int, r []float64) {
	for ; len(index) >= 4; dst, index = dst[4:], index[4:] {
		dst[0], dst[1], dst[2], dst[3] = loops.Dot4(r, c.Column(index[0]), c.Column(index[1]), c.Column(index[2]), c.Column(index[3]))
	}
	for k, j := range index {
		dst[k] = f64.Inner(r, c.Column(j))
	}
}
