// Package vec builds on the kernels the vector arithmetic of the front end.
package vec

import (
	"slices"

	"github.com/proxkernel/prox/kernels"
)

// Metric is a diagonal metric. A space builds it once, and all that works in the space
// shares it: space.Diagonal is this type. Nil and the zero value stand for ones.
type Metric struct {
	weights     []float64
	narrow      []float32 // the same for kernels, if the elements have 32 bits
	least, most float64
}

// NewMetric returns the metric of positive weights, which it keeps, for elements of type T.
func NewMetric[T kernels.Scalar](weights []float64) Metric {
	m := Metric{weights: weights, narrow: Narrow[T](weights).Float32s(), least: 1, most: 1}
	if len(weights) > 0 {
		m.least, m.most = slices.Min(weights), slices.Max(weights)
	}
	return m
}

// Weights returns the weights, or nil for ones.
func (m *Metric) Weights() []float64 {
	if m == nil {
		return nil
	}
	return m.weights
}

// Bounds returns the smallest weight and the largest.
func (m *Metric) Bounds() (least, most float64) {
	if m.Weights() == nil {
		return 1, 1
	}
	return m.least, m.most
}

// Slice returns the metric of the elements from i up to j, with the bounds of m.
func (m *Metric) Slice(i, j int) Metric {
	if m.Weights() == nil {
		return Metric{}
	}
	part := Metric{m.weights[i:j], nil, m.least, m.most}
	if m.narrow != nil {
		part.narrow = m.narrow[i:j]
	}
	return part
}

// WeightsFor returns the weights of m, which was built for T, as a kernel takes them.
func WeightsFor[T kernels.Scalar](m *Metric) kernels.Reals[T] {
	if kernels.IsNarrow[T]() {
		return kernels.Reals[T](kernels.Parts(m.narrow))
	}
	return kernels.Reals[T](kernels.Parts(m.weights))
}

// At returns weights[i], or 1 if weights is nil.
func At(weights []float64, i int) float64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}

// Narrow returns values in T's width, and shares their memory if that is 64 bits.
func Narrow[T kernels.Scalar](values []float64) kernels.Reals[T] {
	if kernels.IsNarrow[T]() {
		return kernels.RealsOf[T](values)
	}
	return kernels.Reals[T](kernels.Parts(values))
}
