package dense

import (
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// coordinates takes a point x to y = roots∘x, in which the space's norm is unit·‖y‖.
type coordinates struct {
	// roots are at most 1, so that y cannot overflow. They are nil in a Euclidean space.
	roots []float64
	unit  float64
}

func newCoordinates(weights []float64) coordinates {
	if len(weights) == 0 {
		return coordinates{unit: 1}
	}
	_, exponent := math.Frexp(math.Sqrt(slices.Max(weights)))
	unit := math.Ldexp(1, exponent)
	return coordinates{entry.Map(weights, func(w float64) float64 { return math.Sqrt(w) / unit }), unit}
}

// columnsOf returns as rows the columns of the matrix that does to y what a does to x, divided by unit.
func (c coordinates) columnsOf(a matrix.Dense[float64], unit float64) (matrix.Dense[float64], error) {
	columns := transposed(a)
	for j := range columns.Rows {
		vec.Divide(columns.Row(j), columns.Row(j), unit*vec.At(c.roots, j))
	}
	if !(vec.Largest(columns.Data)*math.Sqrt(float64(len(columns.Data))) <= math.MaxFloat64) {
		return columns, errRange
	}
	return columns, nil
}

// toCoordinates sets y to the coordinates of points laid end to end.
func toCoordinates[T constraints.Float](y []float64, x []T, c coordinates) {
	if kernels.IsNarrow[T]() {
		vec.Convert(y, x)
	} else {
		copy(y, kernels.View[float64](x))
	}
	for i, n := 0, len(c.roots); n > 0 && i < len(y); i += n {
		kernels.Multiply(kernels.Parts(y[i:i+n]), kernels.Parts(y[i:i+n]), kernels.Parts(c.roots))
	}
}

// fromCoordinates undoes toCoordinates, and overwrites y.
func fromCoordinates[T constraints.Float](x []T, y []float64, c coordinates) {
	for i, n := 0, len(c.roots); n > 0 && i < len(y); i += n {
		for j, v := range y[i : i+n] {
			y[i+j] = v / c.roots[j]
		}
	}
	if kernels.IsNarrow[T]() {
		vec.Convert(x, y)
	} else {
		copy(kernels.View[float64](x), y)
	}
}
