package regress

import (
	"fmt"
	"math"
	"slices"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
)

// Design is a matrix with a row for each sample and a column for each feature.
// [Dense], [Sparse] and [Products] make one. A fit never changes its data.
type Design interface {
	// Dims returns the numbers of rows and columns.
	Dims() (rows, columns int)

	// standardize checks the entries, and returns the matrix that a fit works on.
	standardize(s *scaling) (columns, error)
	// multiply checks the entries, and sets dst[k] to the product with coefficients[k].
	multiply(dst, coefficients [][]float64) error
}

// columns is a standardised design. After its p features comes a column of
// ones, for the intercept.
type columns interface {
	// addProduct adds coef[k] times column index[k] to dst, for every k.
	addProduct(dst []float64, index []int, coef []float64)
	// dots sets dst[k] to the dot product of r and column index[k].
	dots(dst []float64, index []int, r []float64)
	// entries is about the work of one product with one column.
	entries() float64
}

// scaling relates a design to its standardised form, whose column j is
// (xⱼ − shift[j])/scale[j]. A fit works on that form even where the penalty does
// not, because it is the better conditioned.
type scaling struct {
	weights []float64 // of the samples; they add up to 1
	centre  bool
	// optional says that the result does not depend on the scales, so that a
	// design may leave them at 1 if they are costly to find.
	optional bool

	shift, scale []float64
	norm         []float64 // weighted root mean square of each standardised column
}

func newScaling(p int, weights []float64, settings Settings) *scaling {
	s := &scaling{
		weights: weights, centre: !settings.NoIntercept, optional: settings.NoStandardize,
		shift: make([]float64, p+1), scale: make([]float64, p+1), norm: make([]float64, p+1),
	}
	s.scale[p], s.norm[p] = 1, 1
	return s
}

// set records the mean and the standard deviation of column j.
func (s *scaling) set(j int, mean, deviation float64) error {
	s.scale[j] = deviation
	if deviation == 0 {
		s.scale[j] = 1
	}
	if !finite(mean) || !finite(deviation) || !finite(1/s.scale[j]) {
		return fmt.Errorf("column %d of X has mean %g and standard deviation %g, which cannot be standardised", j, mean, deviation)
	}
	if s.centre {
		s.shift[j] = mean
	}
	s.norm[j] = math.Hypot(deviation, mean-s.shift[j]) / s.scale[j]
	return nil
}

// moments returns the weighted mean and population standard deviation of x
// together with zeros of total weight absent. Values that are all equal give
// exactly that value and 0. Some weight must be positive.
func moments(x, weights []float64, absent float64) (mean, deviation float64) {
	origin := 0.0
	if absent == 0 {
		first := 0
		for weights[first] == 0 {
			first++
		}
		origin = x[first]
	}
	offset, _, reach := loops.Deviations(x, weights, origin, 1)
	mean, reach = origin+offset, max(reach, math.Abs(origin+offset)*math.Ceil(absent))
	if reach == 0 {
		return mean, 0
	}
	// In units of the reach the squares neither overflow nor underflow.
	unit := max(reach, 0x1p-1000)
	_, variance, _ := loops.Deviations(x, weights, mean, 1/unit)
	if absent > 0 {
		variance += absent * (mean / unit) * (mean / unit)
	}
	return mean, unit * math.Sqrt(variance)
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

// firstNonFinite returns the index of the first NaN or infinity in x, or -1.
func firstNonFinite(x []float64) int {
	if finite(f64.MaxModulus(x)) {
		return -1
	}
	return slices.IndexFunc(x, func(v float64) bool { return !finite(v) })
}

func entryError(row, column int, value float64) error {
	return fmt.Errorf("the design has %v in row %d, column %d", value, row, column)
}
