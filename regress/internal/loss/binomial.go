package loss

import (
	"fmt"
	"math"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/regress/internal/design"
)

// Binomial is Σ w·(ln(1 + e^eta) − y·eta).
var Binomial = &Kind{Link: Logit, Check: checkShares, Bind: newBinomial}

func checkShares(y, w []float64) error {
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

type binomial struct{ samples }

func newBinomial(y [][]float64, w []float64) (Family, error) {
	b := &binomial{bounded(y, w, 0.25)}
	b.traits.Least = b.Dual(make([]float64, len(y)*len(w)))
	return b, nil
}

func (b *binomial) Evaluate(slope, eta []float64) float64 {
	return b.evaluateEach(slope, eta, loops.LogisticLoss)
}

func (b *binomial) Curvature(dst, eta, _ []float64, _ int) {
	for k := range len(dst) / len(b.w) {
		loops.LogisticCurvature(b.of(k, dst), b.of(k, eta), b.w)
	}
}

func (b *binomial) Intercept(k int) (float64, bool) {
	mean := b.mean(k)
	return math.Log(mean) - math.Log1p(-mean), true
}

func (b *binomial) Asymptote(k, i int) float64   { return math.Trunc(2*b.y[k][i] - 1) }
func (b *binomial) Dual(theta []float64) float64 { return b.dualEach(theta, loops.LogisticDual) }
