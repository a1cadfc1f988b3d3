package frame

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/registry"
)

// Metric is a diagonal metric, seen as Masses = weights·2^Shift.
type Metric struct {
	// Masses is nil for ones.
	Masses []float64
	Shift  int
	// Ratio is the largest mass over the smallest.
	Ratio float64
}

// NewMetric brings positive weights, which it may keep, to a moderate size.
func NewMetric(weights []float64) (Metric, error) {
	if len(weights) == 0 {
		return Metric{Ratio: 1}, nil
	}
	least, most := slices.Min(weights), slices.Max(weights)
	if least >= tiny && most <= huge {
		return Metric{Masses: weights, Ratio: most / least}, nil
	}
	if most/least > 1e180 {
		return Metric{}, registry.Unsupported("it needs a metric whose weights are within a factor of 1e180 of each other")
	}
	m := Metric{make([]float64, len(weights)), -(math.Ilogb(least) + math.Ilogb(most)) / 2, most / least}
	scale(m.Masses, weights, m.Shift)
	return m, nil
}

// At returns weights[i], or 1 if weights is nil.
func At(weights []float64, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}
