package loss

import (
	"fmt"
	"math"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/regress/internal/design"
)

// Binomial is Σ w·(ln(1 + e^eta) − y·eta).
var Binomial Family = binomial{}

type binomial struct{}

func (binomial) Check(y, w []float64) error {
	for i, v := range y {
		if v < 0 || v > 1 {
			return fmt.Errorf("has %v in row %d, but a binomial response lies in [0, 1]", v, i)
		}
	}
	if mean, _ := design.Moments(y, w, 0); mean <= 0 || mean >= 1 {
		return fmt.Errorf("has a single class: every row that has weight is %v", math.Round(mean))
	}
	return nil
}

func (binomial) Evaluate(slope, eta, y, w []float64) float64 {
	return loops.LogisticLoss(slope, eta, y, w)
}
func (binomial) Curvature(dst, eta, w []float64)    { loops.LogisticCurvature(dst, eta, w) }
func (binomial) MaxCurvature() float64              { return 0.25 }
func (binomial) Quadratic() bool                    { return false }
func (binomial) Dual(theta, y, w []float64) float64 { return loops.LogisticDual(theta, y, w) }
func (binomial) Link(mean float64) float64          { return math.Log(mean) - math.Log1p(-mean) }
func (binomial) Mean(eta float64) float64           { return 1 / (1 + math.Exp(-eta)) }
func (binomial) Asymptote(y float64) float64        { return math.Trunc(2*y - 1) }
