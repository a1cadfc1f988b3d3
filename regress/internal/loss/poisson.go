package loss

import (
	"errors"
	"fmt"
	"math"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/regress/internal/design"
)

// Poisson is Σ w·(e^eta − y·eta).
var Poisson = &Kind{Link: Log, Check: checkCounts, Bind: newPoisson}

func checkCounts(y, w []float64) error {
	for i, v := range y {
		if v < 0 {
			return fmt.Errorf("has %v in row %d, but a count is not negative", v, i)
		}
	}
	if mean, _ := design.Moments(y, w, 0); mean == 0 {
		return errors.New("is 0 in every row that has weight")
	}
	return nil
}

type poisson struct {
	samples
	logY     []float64 // 0 where y is 0
	lightest float64   // the least positive weight
}

func newPoisson(y [][]float64, w []float64) (Family, error) {
	p := &poisson{samples: samples{y: y, w: w}, logY: make([]float64, len(y)*len(w)), lightest: 1}
	for _, weight := range w {
		if weight > 0 {
			p.lightest = min(p.lightest, weight)
		}
	}
	t := &p.traits
	for k, counts := range y {
		logY, mean := p.of(k, p.logY), p.mean(k)
		for i, count := range counts {
			if count > 0 && w[i] > 0 {
				logY[i] = math.Log(count)
			}
		}
		t.Constant, t.Unit = t.Constant+mean-f64.InnerWeighted(counts, logY, w), max(t.Unit, mean)
	}
	t.Curvature, t.Size = t.Unit, 1
	return p, nil
}

func (p *poisson) Evaluate(slope, eta []float64) (loss float64) {
	for k, y := range p.y {
		loss += loops.PoissonLoss(p.of(k, slope), p.of(k, eta), y, p.of(k, p.logY), p.w)
	}
	return loss
}

func (p *poisson) Curvature(dst, _, slope []float64, first int) { p.weightedMeans(dst, slope, first) }
func (p *poisson) Intercept(k int) (float64, bool)              { return math.Log(p.mean(k)), true }

func (p *poisson) Asymptote(k, i int) float64 {
	if p.y[k][i] == 0 {
		return -1
	}
	return 0
}

func (p *poisson) Dual(theta []float64) float64 {
	return p.dualEach(theta, loops.CountDual) + f64.Inner(theta, p.logY)
}

// Radius cannot use strong concavity, which the dual objective lacks. But for the means
// u = y − theta/w and v of the solution, the gap is at least their Kullback–Leibler
// divergence, and so at least Σ w·(√u − √v)². Then u − v = (√u − √v)·(√u + √v), and
// no √v exceeds its √u by more than √(gap/w).
func (p *poisson) Radius(theta []float64, gap float64) float64 {
	largest := 0.0
	for k, y := range p.y {
		for i, t := range p.of(k, theta) {
			// That is u > largest, without a division.
			if w := p.w[i]; (y[i]-largest)*w > t {
				largest = y[i] - t/w
			}
		}
	}
	return math.Sqrt(gap) * (2*math.Sqrt(largest) + math.Sqrt(gap/p.lightest))
}
