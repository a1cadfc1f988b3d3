package rule

import (
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Steps gives element i of a run the step Scale·Values[i/Repeat], or Scale itself
// if Values is nil. Repeat is 1 for a step per element, and the length of a point
// for a step per point.
type Steps struct {
	Scale  float64
	Values []float64
	Repeat int
	// Batch says that the points are among others. They then all take the same code,
	// however the run was cut, so that a result does not depend on its place.
	Batch bool
}

// Step returns the same step for every element.
func Step(step float64) Steps { return Steps{Scale: step} }

// At returns one step for all elements, for the same points as s.
func (s Steps) At(step float64) Steps { return Steps{Scale: step, Batch: s.Batch} }

// Times returns the steps multiplied by c.
func (s Steps) Times(c float64) Steps {
	s.Scale *= c
	return s
}

// Map returns f of each step, and the loan of their memory.
func (s Steps) Map(f func(step float64) float64) (Steps, *scratch.Loan) {
	if s.Values == nil {
		return s.At(f(s.Scale)), nil
	}
	values, loan := scratch.Get[float64](len(s.Values))
	for i, v := range s.Values {
		values[i] = f(s.Scale * v)
	}
	return Steps{1, values, s.Repeat, s.Batch}, loan
}

// Positive returns step, or the nearest number that is finite and positive.
func Positive(step float64) float64 {
	if step > 0 && step <= math.MaxFloat64 {
		return step
	}
	return min(max(step, math.SmallestNonzeroFloat64), math.MaxFloat64)
}

// AddScaled sets dst to y + s·x.
func AddScaled[T kernels.Scalar](dst, y, x []T, s Steps) {
	if s.Values == nil {
		vec.AddScaled(dst, y, x, s.Scale)
	} else {
		vec.AddScaledEach(dst, y, x, s.Values, s.Repeat, s.Scale)
	}
}

// Divide sets dst to x/divisor(s).
func Divide[T kernels.Scalar](dst, x []T, s Steps, divisor func(step float64) float64) {
	s, loan := s.Map(divisor)
	defer loan.Return()
	if s.Values == nil {
		vec.Divide(dst, x, s.Scale)
	} else {
		vec.DivideEach(dst, x, s.Values, s.Repeat)
	}
}
