package loss

import (
	"fmt"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
)

// Gaussian is Σ w·(eta − y)²/2.
var Gaussian = &Kind{
	Link: Identity,
	Check: func(y, w []float64) error {
		if _, deviation := design.Moments(y, w, 0); !array.Finite(deviation * deviation) {
			return fmt.Errorf("has a standard deviation of %g, whose square overflows", deviation)
		}
		return nil
	},
	Bind: func(y [][]float64, w []float64) (Family, error) { return &gaussian{bounded(y, w, 1)}, nil },
}

type gaussian struct{ samples }

func (g *gaussian) Evaluate(slope, eta []float64) float64 {
	return g.evaluateEach(slope, eta, loops.SquaredLoss)
}

func (g *gaussian) Curvature(dst, _, _ []float64, _ int) {
	for k := range len(dst) / len(g.w) {
		copy(g.of(k, dst), g.w)
	}
}

func (*gaussian) Quadratic() bool                   { return true }
func (g *gaussian) Intercept(k int) (float64, bool) { return g.mean(k), true }
func (*gaussian) Asymptote(int, int) float64        { return 0 }
func (g *gaussian) Dual(theta []float64) float64    { return g.dualEach(theta, loops.SquaredDual) }
