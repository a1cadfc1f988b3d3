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
	// doubtful is the largest unit of an element in which the last result may be far from
	// the prox, or 0 if there is none.
	doubtful  float64
	confirmed []float64 // the value at which each element was last beyond doubt, or NaN

	x, y, z, lastZ, lastSubgradient []float64
}

func newSplitting(plain *prox.Operator[float64], units []float64) *splitting {
	zeros := func() []float64 { return make([]float64, len(units)) }
	return &splitting{
		plain: plain, units: slices.Clone(units), confirmed: zeros(),
		subgradient: zeros(), y: zeros(), z: zeros(), lastZ: zeros(), lastSubgradient: zeros(),
	}
}

// Prox sets dst to the minimiser of f(z) + Σ units²·(z − x)²/(2·step).
func (s *splitting) Prox(dst, x []float64, step float64) error {
	least, most := step/math.Pow(slices.Max(s.units), 2), step/math.Pow(slices.Min(s.units), 2)
	if s.t = min(max(s.t, least), most); floats.Norm(s.subgradient, 1) == 0 {
		s.t = most
	}
	s.x = append(s.x[:0], x...)
	for i, unit := range s.units {
		s.y[i] = x[i] + s.subgradient[i]*max(s.t-step/unit/unit, 0)
	}
	floats.AddConst(math.NaN(), s.confirmed)
	atRest, err := s.iterate(step, least, most)
	copy(dst, s.z)
	// Rounding can hide an element's error at one inner step, but not at the step that suits it.
	for try, natural := 0, s.t; try < 3 && atRest && err == nil && s.doubtful > 0; try++ {
		suited := step / s.doubtful / s.doubtful
		s.setStep(suited)
		if _, err = s.iterate(step, suited, suited); err == nil {
			s.setStep(natural)
			atRest, err = s.iterate(step, least, most)
		}
		if atRest && s.doubtful == 0 {
			copy(dst, s.z)
		} else if !atRest {
			s.doubtful = math.Inf(1)
		}
	}
	return err
}

// iterate runs the splitting with inner steps between least and most, and reports whether it came to rest.
func (s *splitting) iterate(step, least, most float64) (atRest bool, err error) {
	const maxIterations, window = 400, 4
	q, x, y, z, size := s.subgradient, s.x, s.y, s.z, 0.0
	for i, unit := range s.units {
		size = max(size, math.Abs(x[i])*unit)
	}
	for iteration := 0; iteration < maxIterations && !atRest; iteration++ {
		if err := s.plain.Prox(z, y, inRange(s.t)); err != nil {
			return false, err
		}
		atRest, s.doubtful = true, 0
		for i, unit := range s.units {
			q[i] = (y[i] - z[i]) / s.t
			// z is exactly the prox of a point that misses x by this much.
			miss, stiffness := z[i]+q[i]*step/unit/unit-x[i], s.t*unit*unit/step
			move, rounding := -miss*stiffness/(1+stiffness), 0x1p-52*(math.Abs(y[i])+math.Abs(z[i]))
			atRest = atRest && (math.Abs(miss)*unit <= 1e-14*size || math.Abs(move) <= 4*rounding)
			if (math.Abs(miss)+rounding/stiffness)*unit <= 1e-5*size {
				s.confirmed[i] = z[i]
			} else if !(math.Abs(z[i]-s.confirmed[i])*unit <= 1e-9*size) {
				s.doubtful = max(s.doubtful, unit)
			}
			y[i] += move
		}
		if iteration%window != 0 || atRest {
			continue
		}
		// The best step is the inverse of the functional's curvature, as these iterations have seen it.
		if ratio := floats.Distance(z, s.lastZ, 2) / floats.Distance(q, s.lastSubgradient, 2) / s.t; iteration > 0 && !math.IsNaN(ratio) {
			s.setStep(min(max(s.t*math.Sqrt(min(max(ratio, 1e-6), 1e6)), least), most))
		}
		copy(s.lastZ, z)
		copy(s.lastSubgradient, q)
	}
	return atRest, nil
}

func (s *splitting) setStep(t float64) {
	s.t = t
	floats.AddScaledTo(s.y, s.z, t, s.subgradient)
}
