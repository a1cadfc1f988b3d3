// Package design standardises the matrix of a regression, and multiplies by it.
package design

import (
	"context"
	"fmt"
	"math"
	"slices"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/regress/internal/array"
)

// Source is a matrix as the user gave it.
type Source interface {
	Dims() (rows, columns int)
	// Multiply checks the entries, and sets dst[k] to the product with coefficients[k].
	Multiply(dst, coefficients [][]float64) error

	// standardize checks the entries, fills in s and returns the standardised matrix.
	standardize(ctx context.Context, s *Scaling) (Columns, error)
}

// Columns is a standardised design. After its p features comes a column of
// ones, for the intercept.
type Columns interface {
	// AddProduct adds coef[k] times column index[k] to dst, for every k.
	AddProduct(dst []float64, index []int, coef []float64)
	// Dots sets dst[k] to the dot product of r and column index[k].
	Dots(dst []float64, index []int, r []float64)
	// Work is about the multiplications in a product with one column.
	Work() float64
	// Cursor returns a new Cursor, or nil if single columns are not to be had cheaply.
	Cursor() Cursor

	// stored returns column j if it is kept as a dense vector, and otherwise nil.
	stored(j int) []float64
}

// Scaling relates a design to its standardised form, whose column j is
// (xⱼ − Shift[j])/Scale[j]. A fit works on that form even where the penalty does
// not, because it is the better conditioned.
type Scaling struct {
	Weights []float64 // of the samples; they add up to 1
	Centre  bool
	// Rough says that the result of the fit does not depend on the scales, so
	// that a design may estimate them if they are costly to find.
	Rough bool

	Shift, Scale []float64
	Norm         []float64 // weighted root mean square of each standardised column
	// Uncentred says that some column has a mean far above its standard deviation, and keeps it.
	Uncentred bool
	// Swamped says that two columns keep means so large that, where those cancel,
	// rounding hides more of the loss than the tolerance allows.
	Swamped bool
	// Cancellation is the factor by which the rounding error of a product exceeds
	// that of a product with stored columns.
	Cancellation float64
}

// Standardize completes s, whose first three fields must be set, and returns the
// standardised form of x.
func (s *Scaling) Standardize(ctx context.Context, x Source) (Columns, error) {
	_, p := x.Dims()
	s.reset(p)
	c, err := x.standardize(ctx, s)
	if s.Uncentred = slices.Max(s.Norm) > 100; err == nil {
		s.equateDuplicates(c)
	}
	huge := func(norm float64) bool { return norm > 3e10 }
	s.Swamped = slices.ContainsFunc(s.Norm[slices.IndexFunc(s.Norm, huge)+1:], huge)
	return c, err
}

// reset makes room for p features.
func (s *Scaling) reset(p int) {
	s.Shift, s.Scale, s.Norm = make([]float64, p+1), make([]float64, p+1), make([]float64, p+1)
	s.Scale[p], s.Norm[p], s.Cancellation = 1, 1, 1
}

// Dimensions returns the size of x. It fails if x is empty, or if its data do not
// bear that size out, so that nothing is allocated for it.
func Dimensions(x Source) (n, p int, err error) {
	if n, p = x.Dims(); n <= 0 || p <= 0 {
		return 0, 0, fmt.Errorf("the design has %d rows and %d columns, want at least one of each", n, p)
	}
	if m, ok := x.(Sparse); ok && len(m.Start)-1 != p {
		return 0, 0, fmt.Errorf("the design has %d column starts, want one more than its %d columns", len(m.Start), p)
	}
	return n, p, nil
}

// set records the mean and the standard deviation of column j.
func (s *Scaling) set(j int, mean, deviation float64) error {
	if s.Scale[j] = deviation; deviation == 0 {
		s.Scale[j] = 1
	}
	if !array.Finite(mean) || !array.Finite(deviation) || !array.Finite(1/s.Scale[j]) {
		return fmt.Errorf("column %d of X has mean %g and standard deviation %g, which cannot be standardised", j, mean, deviation)
	}
	if s.Centre {
		s.Shift[j] = mean
	}
	s.Norm[j] = math.Hypot(deviation, mean-s.Shift[j]) / s.Scale[j]
	return nil
}

// apply standardises entries of column j in place. A constant column that is
// centred becomes exactly 0.
func (s *Scaling) apply(x, weights []float64, j int, shift float64) {
	if loops.Standardize(x, x, weights, shift, 1/s.Scale[j]); s.Norm[j] == 0 {
		clear(x)
	}
}

// standardizeColumn records the moments of x, which is column j, and standardises it in place.
func (s *Scaling) standardizeColumn(j int, x []float64) error {
	mean, deviation := Moments(x, s.Weights, 0)
	err := s.set(j, mean, deviation)
	s.apply(x, s.Weights, j, s.Shift[j])
	return err
}

const epsilon = 0x1p-52

// Moments returns the weighted mean and population standard deviation of x
// together with zeros of total weight absent. Some weight must be positive.
//
// Values that differ by no more than the rounding error of a long sum, as sums
// of shares do, have the deviation 0.
func Moments(x, weights []float64, absent float64) (mean, deviation float64) {
	origin := 0.0
	if absent == 0 {
		first := 0
		for weights[first] == 0 {
			first++
		}
		origin = x[first]
	}
	offset, _, spread := loops.Deviations(x, weights, origin, 1)
	mean, spread = origin+offset, max(spread, math.Abs(origin+offset)*math.Ceil(absent))
	if spread == 0 {
		return mean, 0
	}
	// In units of the spread the squares neither overflow nor underflow.
	unit := max(spread, 0x1p-1000)
	residue, variance, _ := loops.Deviations(x, weights, mean, 1/unit)
	if absent > 0 {
		variance += absent * (mean / unit) * (mean / unit)
	} else {
		variance -= residue * residue // from the rounding of the mean
	}
	deviation = unit * math.Sqrt(max(variance, 0))
	if ulp := epsilon * math.Abs(mean); deviation <= 16*ulp && spread <= 128*ulp {
		return mean, 0
	}
	return mean, deviation
}

func entryError(row, column int, value float64) error {
	return fmt.Errorf("the design has %v in row %d, column %d", value, row, column)
}
