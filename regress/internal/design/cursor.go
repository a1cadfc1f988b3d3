package design

import (
	"slices"

	loops "github.com/proxkernel/prox/internal/loops/float64"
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

// Dot4 sets dst[k] to cursors[k].Dot(columns[k]). If the four products share a dense vector, it reads that once.
func Dot4(dst *[4]float64, cursors *[4]Cursor, columns *[4]int) {
	var dense [4]*denseCursor
	even := true
	for k, cursor := range cursors {
		dense[k], _ = cursor.(*denseCursor)
		even = even && dense[k] != nil && dense[k].even
	}
	switch c, j := dense[0], columns[0]; {
	case even && *columns == [4]int{j, j, j, j}:
		dst[0], dst[1], dst[2], dst[3] = loops.Dot4(c.x.Column(j), c.e, dense[1].e, dense[2].e, dense[3].e)
	case even && dense == [4]*denseCursor{c, c, c, c}:
		dst[0], dst[1], dst[2], dst[3] = loops.Dot4(c.e, c.x.Column(j), c.x.Column(columns[1]), c.x.Column(columns[2]), c.x.Column(columns[3]))
	default:
		for k, cursor := range cursors {
			dst[k] = cursor.Dot(columns[k])
		}
		return
	}
	for k, c := range dense {
		dst[k] *= c.weights[0]
	}
}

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
	x          *sparseColumns
	weights, e []float64
	even       bool
	weight     float64 // of all samples
	// places has the index of each column in columns, plus 1, or 0 if it is not in use.
	places   []int
	columns  []weighedColumn
	weighted []float64
	// shift is yet to be added to each entry of e, and total is the weighted sum once it has been.
	shift, total float64
}

// weighedColumn has all that a sweep needs of a column in one place.
type weighedColumn struct {
	row []uint32
	// factor·weighted is the values times their weights, and sum is the sum of that.
	values, weighted            []float64
	factor, sum, offset, square float64
}

func (c *sparseCursor) Weigh(weights []float64) {
	c.weights, c.even, c.weight = weights, isEven(weights), loops.Total(weights)
	c.places, c.columns, c.weighted = array.Zeros(c.places, len(c.x.offset)), c.columns[:0], c.weighted[:0]
}

// load takes column j into use.
func (c *sparseCursor) load(j int) {
	row, values := c.x.column(j)
	weighted, factor := values, c.weights[0]
	if !c.even {
		first := len(c.weighted)
		c.weighted = slices.Grow(c.weighted, len(row))[:first+len(row)]
		weighted, factor = c.weighted[first:], 1
		for k, i := range row {
			weighted[k] = c.weights[i] * values[k]
		}
	}
	sum, square, offset := 0.0, 0.0, c.x.offset[j]
	for k, v := range weighted {
		sum, square = sum+v, square+v*values[k]
	}
	sum, square = factor*sum, factor*square
	if len(c.columns) == cap(c.columns) { // append would grow a long list by small steps
		c.columns = slices.Grow(c.columns, len(c.columns))
	}
	c.columns = append(c.columns, weighedColumn{row, values, weighted, factor, sum, offset, square + offset*(2*sum+offset*c.weight)})
	c.places[j] = len(c.columns)
}

func (c *sparseCursor) column(j int) *weighedColumn { return &c.columns[c.places[j]-1] }

func (c *sparseCursor) Inner(i, j int) float64 {
	if c.places[j] == 0 {
		c.load(j)
	}
	a, b := c.column(i), c.column(j)
	if i == j {
		return a.square
	}
	product := 0.0
	for k, at := 0, 0; k < len(a.row) && at < len(b.row); {
		switch {
		case a.row[k] < b.row[at]:
			k++
		case a.row[k] > b.row[at]:
			at++
		default:
			product, k, at = product+a.weighted[k]*b.values[at], k+1, at+1
		}
	}
	return a.factor*product + a.offset*b.sum + b.offset*(a.sum+a.offset*c.weight)
}

func (c *sparseCursor) Begin(e []float64) { c.e, c.shift, c.total = e, 0, f64.Inner(e, c.weights) }
func (c *sparseCursor) End()              { loops.AddConstant(c.e, c.e, c.shift) }

func (c *sparseCursor) Dot(j int) float64 {
	x := c.column(j)
	return x.factor*dotSparse(c.e, x.row, x.weighted) + (c.shift*x.sum + x.offset*c.total)
}

func (c *sparseCursor) Add(j int, a float64) {
	x := c.column(j)
	addSparse(c.e, x.row, x.values, a)
	c.shift += a * x.offset
	c.total += a * (x.sum + x.offset*c.weight)
}

// Cursor implements Columns. A product with one column costs as much as with all.
func (*productColumns) Cursor() Cursor { return nil }
