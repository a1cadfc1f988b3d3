package solve

import (
	"errors"
	"fmt"
	"slices"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
)

// LeastSquares returns ½‖A·x − b‖², with the norm of the map's range and the gradient of its
// domain, which must be the problem's space. It copies b.
func LeastSquares[T kernels.Scalar](a *linear.Map[T], b []T) (Smooth[T], error) {
	if a == nil {
		return nil, errors.New("solve: LeastSquares: the map is nil")
	}
	if err := a.Check(a.Domain()); err != nil {
		return nil, fmt.Errorf("solve: LeastSquares: %w", err)
	}
	if len(b) != a.Range().Len() {
		return nil, fmt.Errorf("solve: LeastSquares: b has length %d, but the map's range has %d", len(b), a.Range().Len())
	}
	if !finite(vec.Largest(b)) {
		return nil, fmt.Errorf("solve: LeastSquares: %w in b", ErrNonFinite)
	}
	b = slices.Clone(b)
	return func(grad, x []T) float64 {
		residual, loan := scratch.Get[T](len(b))
		defer loan.Return()
		a.Apply(residual, x)
		vec.AddScaled(residual, residual, b, -1)
		a.Adjoint(grad, residual)
		return a.Range().Inner(residual, residual) / 2
	}, nil
}
