package design

import (
	"gonum.org/v1/gonum/floats"

	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/array"
)

// Cursor serves coordinate descent on ‖X·d‖² under sample weights W. It takes one column
// at a time, at a cost that depends on that column alone.
type Cursor interface {
	// Weigh sets W. It keeps the weights.
	Weigh(weights []float64)
	// Inner returns xᵢᵀWxⱼ. It must have had i = j for a column before that is otherwise used.
	Inner(i, j int) float64
	// Begin starts on e = X·d, which is up to date again after End.
	Begin(e []float64)
	End()
	// Dot returns xⱼᵀWe, and Add adds a·xⱼ to e.
	Dot(j int) float64
	Add(j int, a float64)
}

// Cursor implements Columns.
func (c *Matrix) Cursor() Cursor { return &denseCursor{x: c} }

// memo has a number for each column, which is 0 until it is known.
type memo []float64

type denseCursor struct {
	x          *Matrix
	weights, e []float64
	even       bool // the weights are all the same
	squares    memo
}

func (c *denseCursor) Weigh(weights []float64) {
	c.weights, c.even = weights, isEven(weights)
	c.squares = array.Zeros(c.squares, len(c.x.data)/c.x.stride)
}

func (c *denseCursor) inner(x, y []float64) float64 {
	if c.even {
		return c.weights[0] * f64.Inner(x, y)
	}
	return f64.InnerWeighted(x, y, c.weights)
}

func (c *denseCursor) Inner(i, j int) float64 {
	if i != j {
		return c.inner(c.x.Column(i), c.x.Column(j))
	}
	if c.squares[j] == 0 {
		c.squares[j] = c.inner(c.x.Column(j), c.x.Column(j))
	}
	return c.squares[j]
}

func (c *denseCursor) Begin(e []float64)    { c.e = e }
func (*denseCursor) End()                   {}
func (c *denseCursor) Dot(j int) float64    { return c.inner(c.x.Column(j), c.e) }
func (c *denseCursor) Add(j int, a float64) { f64.AddScaled(c.e, c.e, c.x.Column(j), a) }

// GramCursor returns the Cursor of the design whose XᵀWX is c. Its e is XᵀWX·d, and it ignores Weigh.
func (c *Matrix) GramCursor() Cursor { return &gramCursor{denseCursor{x: c}} }

type gramCursor struct{ denseCursor }

func (*gramCursor) Weigh([]float64)          {}
func (c *gramCursor) Inner(i, j int) float64 { return c.x.Column(j)[i] }
func (c *gramCursor) Dot(j int) float64      { return c.e[j] }

// Cursor implements Columns.
func (c *sparseColumns) Cursor() Cursor { return &sparseCursor{x: c} }

// sparseCursor keeps the columns' offsets out of e until the end.
type sparseCursor struct {
	x             *sparseColumns
	weights, e    []float64
	even          bool
	weight        float64 // of all samples
	squares, sums memo    // sums are those of the stored entries, weighted
	// shift is yet to be added to each entry of e, and total is the weighted sum once it has been.
	shift, total float64
}

func (c *sparseCursor) Weigh(weights []float64) {
	c.weights, c.even = weights, isEven(weights)
	c.weight, c.squares, c.sums = floats.Sum(weights), array.Zeros(c.squares, len(c.x.offset)), array.Resize(c.sums, len(c.x.offset))
}

func (c *sparseCursor) Inner(i, j int) float64 {
	if i == j && c.squares[j] != 0 {
		return c.squares[j]
	}
	row, values := c.x.column(j)
	product := 0.0
	if i == j {
		sum := 0.0
		for k, v := range values {
			weighted := c.weights[row[k]] * v
			sum, product = sum+weighted, product+weighted*v
		}
		c.sums[j] = sum
	} else {
		otherRow, other := c.x.column(i)
		for k, at := 0, 0; k < len(row) && at < len(otherRow); {
			switch {
			case row[k] < otherRow[at]:
				k++
			case row[k] > otherRow[at]:
				at++
			default:
				product, k, at = product+c.weights[row[k]]*values[k]*other[at], k+1, at+1
			}
		}
	}
	a, b := c.x.offset[i], c.x.offset[j]
	if product += a*c.sums[j] + b*c.sums[i] + a*b*c.weight; i == j {
		c.squares[j] = product
	}
	return product
}

func (c *sparseCursor) Begin(e []float64) { c.e, c.shift, c.total = e, 0, f64.Inner(e, c.weights) }
func (c *sparseCursor) End()              { floats.AddConst(c.shift, c.e) }

func (c *sparseCursor) Dot(j int) float64 {
	rest := c.shift*c.sums[j] + c.x.offset[j]*c.total
	if c.even {
		return c.weights[0]*c.x.dot(j, c.e) + rest
	}
	row, values := c.x.column(j)
	e, weights, values := c.e, c.weights[:len(c.e)], values[:len(row)]
	k, other := 1, 0.0 // a second sum, as in dot
	for ; k < len(row); k += 2 {
		i, next := row[k-1], row[k]
		rest, other = rest+values[k-1]*e[i]*weights[i], other+values[k]*e[next]*weights[next]
	}
	if k == len(row) {
		rest += values[k-1] * e[row[k-1]] * weights[row[k-1]]
	}
	return rest + other
}

func (c *sparseCursor) Add(j int, a float64) {
	c.x.addColumn(c.e, j, a)
	c.shift += a * c.x.offset[j]
	c.total += a * (c.sums[j] + c.x.offset[j]*c.weight)
}

// Cursor implements Columns. A product with one column costs as much as with all.
func (*productColumns) Cursor() Cursor { return nil }
