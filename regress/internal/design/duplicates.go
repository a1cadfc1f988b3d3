package design

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox/regress/internal/array"
)

// Duplicate is a standardised column that is Ratio times a vector common to its class.
type Duplicate struct {
	Column int
	Ratio  float64
}

// sketchSize is the number of random projections by which columns are compared.
// Two columns that differ by 100 times the tolerance pass with a chance of 10⁻¹⁶.
const sketchSize = 8

// sketch returns products of the columns with random vectors, whose entries have
// the variances s.Weights and the weighted mean 0 if centred is set. The mean
// square of a column's products estimates its own.
func (s *Scaling) sketch(count int, centred bool, dots func(dst, r []float64)) [][]float64 {
	random, r := rand.New(rand.NewPCG(1, 2)), make([]float64, len(s.Weights))
	p := len(s.Norm) - 1
	products := array.Split(make([]float64, count*p), count)
	for _, dst := range products {
		for i, w := range s.Weights {
			r[i] = math.Sqrt(w) * random.NormFloat64()
		}
		if centred {
			floats.AddScaled(r, -floats.Sum(r), s.Weights)
		}
		dots(dst, r)
	}
	return products
}

// uncertainty is the rounding error of column j's entries, relative to its Norm.
func (s *Scaling) uncertainty(j int) float64 {
	return epsilon * (256*s.Cancellation + 2*math.Abs(s.Shift[j])/s.Scale[j]/s.Norm[j])
}

// Duplicates returns the classes of features that are equal up to a factor, a
// shift if they are centred, and rounding. Each class is in ascending order.
func (s *Scaling) Duplicates(x Columns) [][]Duplicate {
	columns := array.Sequence(len(s.Norm) - 1)
	products := s.sketch(sketchSize, false, func(dst, r []float64) { x.Dots(dst, columns, r) })
	columns = slices.DeleteFunc(columns, func(j int) bool { return s.Norm[j] == 0 })
	norms := make([]float64, len(s.Norm)) // of the sketches, since Norm may be an estimate
	for _, p := range products {
		for _, j := range columns {
			norms[j] = math.Hypot(norms[j], p[j]/math.Sqrt(sketchSize))
		}
	}
	key := func(j int) float64 { return math.Abs(products[0][j]) / norms[j] }
	slices.SortFunc(columns, func(i, j int) int { return cmp.Compare(key(i), key(j)) })
	equal := func(i, j int, sign float64) bool {
		tolerance := 4 * (s.uncertainty(i) + s.uncertainty(j))
		return !slices.ContainsFunc(products, func(p []float64) bool { return math.Abs(p[i]/norms[i]-sign*p[j]/norms[j]) > tolerance })
	}

	var classes [][]Duplicate
	widest := 0.0
next:
	for _, j := range columns {
		widest = max(widest, s.uncertainty(j))
		for k := len(classes) - 1; k >= 0 && key(j)-key(classes[k][0].Column) <= 8*widest; k-- {
			for _, sign := range [...]float64{1, -1} {
				if equal(classes[k][0].Column, j, sign) {
					classes[k] = append(classes[k], Duplicate{j, sign * norms[j]})
					continue next
				}
			}
		}
		classes = append(classes, []Duplicate{{j, norms[j]}})
	}
	classes = slices.DeleteFunc(classes, func(class []Duplicate) bool { return len(class) == 1 })
	for _, class := range classes {
		slices.SortFunc(class, func(a, b Duplicate) int { return a.Column - b.Column })
	}
	return classes
}

// coarse is the ratio of mean to deviation from which centring magnifies a column's rounding much.
const coarse = 64

// equateDuplicates makes columns that are equal to rounding exactly equal. A large
// offset leaves rounding errors that centring magnifies, and a fit would take the
// difference of two such columns for a feature.
func (s *Scaling) equateDuplicates(x Columns) {
	isCoarse := func(j int) bool { return math.Abs(s.Shift[j]) > coarse*s.Scale[j] && s.Norm[j] > 0 }
	if !slices.ContainsFunc(array.Sequence(len(s.Norm)), isCoarse) {
		return
	}
	for _, class := range s.Duplicates(x) {
		best := slices.MinFunc(class, func(a, b Duplicate) int { return cmp.Compare(s.uncertainty(a.Column), s.uncertainty(b.Column)) })
		for _, d := range class {
			if column := x.stored(d.Column); d != best && column != nil {
				copied := make([]float64, len(column))
				x.AddProduct(copied, []int{best.Column}, []float64{d.Ratio / best.Ratio})
				copy(column, copied)
			}
		}
	}
}
