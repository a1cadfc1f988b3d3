package design

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/scratch"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
)

// bandRows is the number of samples that a matrix product takes at a time, so that they stay in the cache.
const bandRows = 256

// Grams is a design that finds many products of its columns together.
type Grams interface {
	// Gram sets row i of dst to the weighted products of column index[i] with the last dst.Cols columns of index.
	Gram(dst matrix.Dense[float64], index []int, weights []float64)
}

// AsGrams returns the Grams of a design that IsDense or is sparse.
func AsGrams(x Columns) Grams {
	if c, ok := x.(*sparseColumns); ok {
		return c
	}
	return AsMatrix(x)
}

// SparseGramWork is about the multiplications in a Gram of this size, or +Inf unless x is sparse and has one.
func SparseGramWork(x Columns, rows, columns int) float64 {
	c, ok := x.(*sparseColumns)
	if !ok || c.cancels {
		return math.Inf(1)
	}
	k, b, work, n := float64(rows), float64(columns), c.Work(), float64(c.rows)
	return 4*n + 4*(k+b)*work + k*b*(8+work*work/8/n)
}

// Gram implements Grams.
func (c *Matrix) Gram(dst matrix.Dense[float64], index []int, weights []float64) {
	// A matrix product copies its operands, which a few columns do not repay.
	const few, rows = 16, 1024
	if dst.Cols > few {
		c.ScaledGram(dst, index, weights, nil)
		return
	}
	buffer, loan := scratch.Get[float64](dst.Cols * rows)
	defer loan.Return()
	for i := range dst.Rows {
		clear(dst.Row(i))
	}
	for first := 0; first < c.rows; first += rows {
		band := Matrix{data: c.data[first:], rows: min(rows, c.rows-first), stride: c.stride}
		weighted := matrix.Dense[float64]{Rows: dst.Cols, Cols: band.rows, Stride: rows, Data: buffer}
		for k, j := range index[dst.Rows-dst.Cols:] {
			f64.Multiply(weighted.Row(k), band.Column(j), weights[first:][:band.rows])
		}
		var dots [4]float64
		for i := 0; i < dst.Rows; i += len(dots) {
			part := index[i:min(i+len(dots), dst.Rows)]
			for k := range dst.Cols {
				band.Dots(dots[:], part, weighted.Row(k))
				for at := range part {
					dst.Data[(i+at)*dst.Stride+k] += dots[at]
				}
			}
		}
	}
}

// ScaledGram is Gram with column index[i] multiplied by the vector factors[i], unless factors is nil.
func (c *Matrix) ScaledGram(dst matrix.Dense[float64], index []int, weights []float64, factors [][]float64) {
	const stride = bandRows + 8 // which spreads the columns over the cache
	buffer, loan := scratch.Get[float64](len(index) * stride)
	defer loan.Return()
	for first, beta := 0, 0.0; first < c.rows; first, beta = first+bandRows, 1 {
		band := matrix.Dense[float64]{Rows: len(index), Cols: min(bandRows, c.rows-first), Stride: stride, Data: buffer}
		for i, j := range index {
			if part := c.Column(j)[first:][:band.Cols]; factors == nil {
				copy(band.Row(i), part)
			} else {
				f64.Multiply(band.Row(i), part, factors[i][first:][:band.Cols])
			}
		}
		if w := weights[first:][:band.Cols]; dst.Cols == dst.Rows {
			matrix.Gram(dst, 1, matrix.Plain, band, w, beta)
		} else {
			matrix.MultiplyWeighted(dst, 1, matrix.Plain, band, w, matrix.Transposed, band.Slice(dst.Rows-dst.Cols, dst.Rows, 0, band.Cols), beta)
		}
	}
}

// transposed returns the memory of c as a matrix stored by rows.
func (c *Matrix) transposed() matrix.Dense[float64] {
	return matrix.Dense[float64]{Rows: len(c.data) / c.stride, Cols: c.rows, Stride: c.stride, Data: c.data}
}

// Covariance is all that a quadratic loss needs of a standardised design.
type Covariance struct {
	Gram  *Matrix   // XᵀWX
	Cross []float64 // XᵀWy for each response in turn
}

// NewCovariance returns the Covariance of a design that IsDense.
func (s *Scaling) NewCovariance(x Columns, y [][]float64) *Covariance {
	size := len(s.Norm)
	columns, index, weighted := AsMatrix(x), array.Sequence(size), make([]float64, len(s.Weights))
	c := &Covariance{NewMatrix(size, size), make([]float64, size*len(y))}
	columns.Gram(c.Gram.transposed(), index, s.Weights)
	for k, y := range y {
		f64.Multiply(weighted, y, s.Weights)
		columns.Dots(c.Cross[k*size:], index, weighted)
	}
	return c
}

// IsDense reports whether x comes from Dense.
func IsDense(x Columns) bool {
	_, isDeferred := x.(*deferred)
	_, isMatrix := x.(*Matrix)
	return isDeferred || isMatrix
}

// AsMatrix returns the stored form of a design that IsDense, and nil for any other.
func AsMatrix(x Columns) *Matrix {
	if d, ok := x.(*deferred); ok {
		return d.matrix()
	}
	m, _ := x.(*Matrix)
	return m
}

// StandardizeTall is Standardize for a quadratic loss with the responses y. Where the Covariance
// costs less than a copy of x, it finds that and the columns' moments in one pass, and copies
// nothing until the columns are needed. Otherwise, or if any column needs care, the Covariance is nil.
func (s *Scaling) StandardizeTall(ctx context.Context, x Source, y [][]float64) (Columns, *Covariance, error) {
	const maxColumns, minEntries = 384, 1 << 15
	n, p := x.Dims()
	if dense, ok := x.(*Dense); ok && s.Centre && n >= 4*p && p <= maxColumns && n >= minEntries/p {
		if raw, ok := dense.Matrix.(mat.RawMatrixer); ok {
			m := raw.RawMatrix()
			d := &deferred{Scaling: s, source: dense, rows: matrix.Dense[float64]{Rows: n, Cols: p, Stride: m.Stride, Data: m.Data}}
			if c := d.measure(ctx, y); c != nil {
				return d, c, nil
			}
		}
	}
	columns, err := s.Standardize(ctx, x)
	return columns, nil, err
}

// deferred is a dense design that has not been copied yet.
type deferred struct {
	*Scaling
	source   *Dense
	rows     matrix.Dense[float64]
	products int // that have been taken from the rows
	copied   *Matrix
}

// measure fills in the scaling and returns the Covariance, or returns nil. It takes the Gram matrix
// of the columns less a guess at their means, a column of ones and the responses.
func (d *deferred) measure(ctx context.Context, y [][]float64) *Covariance {
	const guessed = 64
	n, p := d.rows.Rows, d.rows.Cols
	guess := make([]float64, p)
	for i := range guessed {
		floats.AddScaled(guess, 1.0/guessed, d.rows.Row(i*(n/guessed)))
	}
	sums, ok := matrix.Moments(d.rows, guess, y, d.Weights, func() bool { return ctx.Err() == nil })
	if !ok {
		return nil
	}

	d.reset(p)
	misses := sums.Row(p) // of the guesses
	for j, miss := range misses[:p] {
		variance := sums.Row(j)[j] - miss*miss
		mean, deviation := guess[j]+miss, math.Sqrt(variance)
		if !(variance > max(0x1p-600, miss*miss) && variance < 0x1p600 && math.Abs(mean) <= coarse*deviation) || d.set(j, mean, deviation) != nil {
			return nil
		}
	}
	c := &Covariance{NewMatrix(p+1, p+1), make([]float64, (p+1)*len(y))}
	for j := range p {
		for i, sum := range sums.Row(j)[:p] {
			c.Gram.Column(j)[i] = (sum - misses[i]*misses[j]) / (d.Scale[i] * d.Scale[j])
		}
	}
	c.Gram.Column(p)[p] = 1
	for k := range y {
		cross, mean := c.Cross[k*(p+1):][:p+1], misses[p+1+k]
		for j, sum := range sums.Row(p + 1 + k)[:p] {
			cross[j] = (sum - misses[j]*mean) / d.Scale[j]
		}
		cross[p] = mean
	}
	return c
}

func isEven(weights []float64) bool {
	return !slices.ContainsFunc(weights, func(w float64) bool { return w != weights[0] })
}

// matrix returns the standardised copy.
func (d *deferred) matrix() *Matrix {
	if d.copied == nil {
		d.copied, _ = d.source.copy(context.Background(), func(j int, x []float64) error { // measure has checked the entries
			d.apply(x, d.Weights, j, d.Shift[j])
			return nil
		})
	}
	return d.copied
}

// AddProduct reads the rows for the few products that a fit's result takes.
func (d *deferred) AddProduct(dst []float64, index []int, coef []float64) {
	const few = 8
	if d.products++; d.copied != nil || d.products > few {
		d.matrix().AddProduct(dst, index, coef)
		return
	}
	p := d.rows.Cols
	beta := make([]float64, p+1)
	for k, j := range index {
		beta[j] += coef[k] / d.Scale[j]
	}
	centred := make([]float64, p)
	for i, w := range d.Weights {
		if dst[i] += beta[p]; w > 0 {
			f64.AddScaled(centred, d.rows.Row(i), d.Shift[:p], -1)
			dst[i] += f64.Inner(centred, beta[:p])
		}
	}
}

func (d *deferred) Dots(dst []float64, index []int, r []float64) { d.matrix().Dots(dst, index, r) }
func (d *deferred) Cursor() Cursor                               { return d.matrix().Cursor() }
func (d *deferred) Work() float64                                { return float64(d.rows.Rows) }
func (d *deferred) stored(j int) []float64                       { return d.matrix().stored(j) }
