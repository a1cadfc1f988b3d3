package scaling

import (
	"math"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Move accumulates the sizes of a difference d = z − x.
type Move struct {
	// Slope is ⟨grad, d⟩.
	Slope float64
	// Elements of ordinary size add to the squares, and the others to the sizes.
	square, largestSquare float64
	norm, largest         float64
}

// Norm returns ‖d‖.
func (m *Move) Norm() float64 {
	if m.norm == 0 {
		return math.Sqrt(m.square)
	}
	return Hypot(m.norm, math.Sqrt(m.square))
}

// Largest returns max |dᵢ|.
func (m *Move) Largest() float64 { return max(m.largest, math.Sqrt(m.largestSquare)) }

// Add adds elements whose sizes are known.
func (m *Move) Add(norm, largest, slope float64) {
	m.norm, m.largest, m.Slope = Hypot(m.norm, norm), max(m.largest, largest), m.Slope+slope
}

// Measure adds to m the move from x to z.
func Measure[T kernels.Scalar](m *Move, z, x, grad []T, w *vec.Metric) {
	var square, slope, largestSquare float64
	if w.Weights() == nil {
		square, slope, largestSquare = kernels.Move(z, x, grad)
	} else {
		square, slope, largestSquare = kernels.MoveWeighted(z, x, grad, vec.WeightsFor[T](w))
	}
	if largestSquare == 0 || isAccurate[T](square, w) && square <= 0x1p900 && IsSafe(largestSquare) && math.Abs(slope) <= math.MaxFloat64 {
		m.square, m.largestSquare, m.Slope = m.square+square, max(m.largestSquare, largestSquare), m.Slope+slope
		return
	}
	d, loan := scratch.Get[T](len(x))
	defer loan.Return()
	vec.AddScaled(d, z, x, -1)
	m.Add(Norm(d, w), kernels.MaxModulus(d), Inner(grad, d, w))
}
