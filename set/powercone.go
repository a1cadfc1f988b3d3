package set

import (
	"cmp"
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels/points"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// PowerCone is x₀^α·x₁^(1−α) ≥ |x₂| with x₀, x₁ ≥ 0, for 0 < Alpha < 1, and is otherwise like
// [ExponentialCone]. In a Euclidean space its polar is (−p₀/α)^α·(−p₁/(1 − α))^(1−α) ≥ |p₂|.
type PowerCone struct{ Alpha float64 }

func init() { registry.Must(registry.RegisterAll(registry.Default, powerCone, powerCone, nil, nil)) }

func powerCone[T constraints.Float](s PowerCone, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	m, err := tripleMetric(c.Space.Len(), g)
	if err = cmp.Or(check.Between(math.SmallestNonzeroFloat64, 1-0x1p-53, "0 < Alpha < 1").Value("Alpha", s.Alpha), err); err != nil {
		return registry.Rule[T]{}, err
	}
	cone := power{1, s.Alpha, 0, m}
	r := powerRule[T](cone)
	r.InMetric = calculus.Itself[[]float64](s)
	r.Conjugate = func(float64) (registry.Rule[T], error) { return powerRule[T](cone.polar()), nil }
	return r, nil
}

// power is the cone |x₂| ≤ e^offset·(sign·x₀)^alpha·(sign·x₁)^(1 − alpha), in a metric.
type power struct {
	sign, alpha, offset float64
	metric              [3]float64
}

// logMean returns ln(a^alpha·b^(1 − alpha)).
func (c power) logMean(a, b float64) float64 { return c.alpha*math.Log(a) + (1-c.alpha)*math.Log(b) }

func (c power) polar() power {
	m := c.metric
	return power{-c.sign, c.alpha, c.logMean(m[0]/m[2], m[1]/m[2]) - c.logMean(c.alpha, 1-c.alpha) - c.offset, m}
}

func powerRule[T constraints.Float](c power) registry.Rule[T] {
	unitX, unitY := math.Sqrt(c.metric[0]/c.metric[2]), math.Sqrt(c.metric[1]/c.metric[2])
	b, polarOffset, least := c.offset-c.logMean(unitX, unitY), c.polar().offset, -vec.Floor[T](-math.SmallestNonzeroFloat64)
	slack := 2*vec.Epsilon[T]() + 0x1p-50*(2+math.Abs(c.offset)+math.Abs(math.Log(unitX))+math.Abs(math.Log(unitY)))
	return tripleRule(func(dst, x []T, at points.Batch) {
		loops.ProjectPowerCones(dst, x, at, c.sign, c.alpha, c.offset, slack, unitX, unitY, b, polarOffset, least)
	}, func(x []T, at points.Batch) float64 {
		return loops.OutsidePowerCones(x, at, c.sign, c.alpha, c.offset, slack)
	})
}
