package loss

import (
	"fmt"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
)

// Gaussian is Σ w·(eta − y)²/2.
var Gaussian Family = gaussian{}

type gaussian struct{}

func (gaussian) Check(y, w []float64) error {
	if _, deviation := design.Moments(y, w, 0); !array.Finite(deviation * deviation) {
		return fmt.Errorf("has a standard deviation of %g, whose square overflows", deviation)
	}
	return nil
}

func (gaussian) Evaluate(slope, eta, y, w []float64) float64 {
	return loops.SquaredLoss(slope, eta, y, w)
}
func (gaussian) Curvature(dst, _, w []float64)      { copy(dst, w) }
func (gaussian) MaxCurvature() float64              { return 1 }
func (gaussian) Quadratic() bool                    { return true }
func (gaussian) Dual(theta, y, w []float64) float64 { return loops.SquaredDual(theta, y, w) }
func (gaussian) Link(mean float64) float64          { return mean }
func (gaussian) Mean(eta float64) float64           { return eta }
func (gaussian) Asymptote(float64) float64          { return 0 }
