package regularizer

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
)

// splitting finds the prox of a convex functional in a diagonal metric from its Euclidean
// prox, for a rule that has no InMetric. It is Douglas–Rachford splitting between the
// functional and the weighted squared distance. The distance's prox is exact however
// uneven the metric is, so the rate depends mostly on the functional.
type splitting struct {
	plain *prox.Operator[float64]
	units []float64
	// The inner step and the subgradient at the last result, from which the next call starts.
	t           float64
	subgradient []float64
	// doubtful lists the elements in which the last result may be far from the prox.
	doubtful []int
	most     float64 // the longest inner step of the last call

	y, z, lastZ, lastSubgradient []float64
}

func newSplitting(plain *prox.Operator[float64], units []float64) *splitting {
	zeros := func() []float64 { return make([]float64, len(units)) }
	return &splitting{plain: plain, units: slices.Clone(units), subgradient: zeros(), y: zeros(), z: zeros(), lastZ: zeros(), lastSubgradient: zeros()}
}

// Prox sets dst to the minimiser of f(z) + Σ units²·(z − x)²/(2·step).
func (s *splitting) Prox(dst, x []float64, step float64) error {
	const maxIterations, window = 400, 4
	q, y, z := s.subgradient, s.y, s.z
	least, most := step/math.Pow(slices.Max(s.units), 2), step/math.Pow(slices.Min(s.units), 2)
	if s.t = min(max(s.t, least), most); floats.Norm(q, 1) == 0 {
		s.t = most // a shorter step could be lost in rounding
	}
	size := 0.0
	for i, unit := range s.units {
		// The first guess is the last subgradient, if that takes less than a whole step.
		size, y[i] = max(size, math.Abs(x[i])*unit), x[i]+q[i]*max(s.t-step/unit/unit, 0)
	}
	for iteration, moving := 0, true; iteration < maxIterations && moving; iteration++ {
		if err := s.plain.Prox(z, y, inRange(s.t)); err != nil {
			return err
		}
		moving, s.doubtful = false, s.doubtful[:0]
		for i, unit := range s.units {
			q[i] = (y[i] - z[i]) / s.t
			// z is exactly the prox of a point that misses x by this much.
			miss, stiffness := z[i]+q[i]*step/unit/unit-x[i], s.t*unit*unit/step
			move := -miss * stiffness / (1 + stiffness)
			rounding := 0x1p-52 * (math.Abs(y[i]) + math.Abs(z[i]))
			moving = moving || math.Abs(miss)*unit > 1e-14*size && math.Abs(move) > 4*rounding
			if !((math.Abs(miss)+rounding/stiffness)*unit <= 1e-5*size) {
				s.doubtful = append(s.doubtful, i)
			}
			y[i] += move
		}
		if iteration%window == 0 {
			if iteration > 0 && moving {
				s.adapt(least, most)
			}
			copy(s.lastZ, z)
			copy(s.lastSubgradient, q)
		}
	}
	s.most = most
	copy(dst, z)
	return nil
}

// exact reports whether the last result is the prox of a point near the given one, in the
// metric. A short inner step hides a slope in rounding, so it takes the longest to show
// that the functional is flat in the doubtful elements.
func (s *splitting) exact() bool {
	if len(s.doubtful) == 0 {
		return true
	}
	floats.AddScaledTo(s.y, s.z, s.most, s.subgradient)
	return s.plain.Prox(s.y, s.y, inRange(s.most)) == nil &&
		!slices.ContainsFunc(s.doubtful, func(i int) bool { return s.subgradient[i] != 0 || s.y[i] != s.z[i] })
}

// adapt moves the inner step toward the inverse of the functional's curvature, as the
// latest iterations have seen it.
func (s *splitting) adapt(least, most float64) {
	ratio := floats.Distance(s.z, s.lastZ, 2) / floats.Distance(s.subgradient, s.lastSubgradient, 2) / s.t
	if math.IsNaN(ratio) {
		return
	}
	s.t = min(max(s.t*math.Sqrt(min(max(ratio, 1e-6), 1e6)), least), most)
	for i := range s.y {
		s.y[i] = s.z[i] + s.t*s.subgradient[i]
	}
}
