package set

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels/points"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// ExponentialCone is the closure of x₁·exp(x₀/x₁) ≤ x₂ with x₁ > 0, in a real space of three
// elements that is Euclidean or weighted. Membership allows for rounding. The conjugate of its
// indicator is that of the polar cone, which in a Euclidean space is the closure of
// p₀·exp(p₁/p₀ − 1) ≤ −p₂ with p₀ > 0.
//
// For many cones use ProxBatch or prox.Along, which are several times faster for each.
type ExponentialCone struct{}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, exponentialCone, exponentialCone, nil, nil))
}

func exponentialCone[T constraints.Float](s ExponentialCone, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	m, err := tripleMetric(c.Space.Len(), g)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	r := exponentialRule[T](1, 1, 0, m[0]/m[1], m[2]/m[1])
	r.InMetric = calculus.Itself[[]float64](s)
	r.Conjugate = func(float64) (registry.Rule[T], error) {
		return exponentialRule[T](-1, m[1]/m[0], 1+math.Log(m[2]/m[0]), m[1]/m[0], m[2]/m[0]), nil
	}
	return r, nil
}

// exponentialRule returns the rule of s·exp(rate·r/s) ≤ e^offset·t, where r and t have the given
// weights, and s has 1. With a sign of 1 (r, s, t) is (x₀, x₁, x₂), and with −1 it is (x₁, x₀, −x₂).
func exponentialRule[T constraints.Float](sign, rate, offset, weightR, weightT float64) registry.Rule[T] {
	unitR, unitT := math.Sqrt(weightR), math.Sqrt(weightT)
	a, b := rate/unitR, offset-math.Log(unitT)
	polarB := 1 - b + math.Log(a)
	rounding, least := 2*vec.Epsilon[T]()+0x1p-49, -vec.Floor[T](-math.SmallestNonzeroFloat64)
	coarse, slack := 0x1p100*least, 0x1p-50*(a+math.Abs(offset)+math.Abs(b)+math.Abs(polarB))
	return tripleRule(func(dst, x []T, at points.Batch) {
		loops.ProjectExponentialCones(dst, x, at, sign, rate, offset, rounding, coarse, slack, unitR, unitT, a, b, polarB, least)
	}, func(x []T, at points.Batch) float64 {
		return loops.OutsideExponentialCones(x, at, sign, rate, offset, rounding, coarse, slack)
	})
}

// tripleRule returns the rule of a cone of three elements from its kernels, which take single points too.
func tripleRule[T constraints.Float](project func(dst, x []T, at points.Batch), outside func(x []T, at points.Batch) float64) registry.Rule[T] {
	one := points.Batch{Len: 3, Count: 1, Stride: 1}
	return registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 10, Traits: registry.Traits{Homogeneous: true},
		Prox:  func(dst, x []T, _ float64) { project(dst, x, one) },
		Value: func(x []T) float64 { return entry.Indicate(outside(x, one) == 0) },
		Lanes: &registry.Lanes[T]{
			Prox:  func(dst, x []T, at registry.Points, _ []float64, _ float64) { project(dst, x, entry.Batch(3, at)) },
			Value: func(x []T, at registry.Points) float64 { return entry.Indicate(outside(x, entry.Batch(3, at)) == 0) },
		},
	}
}

// tripleMetric returns the weights of a space that must have three elements.
func tripleMetric(n int, g space.Diagonal) (m [3]float64, err error) {
	if n != len(m) {
		return m, fmt.Errorf("the space has %d elements, want 3; for several cones use ProxBatch or Along", n)
	}
	return nearWeights(g.Weights())
}

// nearWeights returns the first three of some weights, which must not be far apart.
func nearWeights(weights []float64) (m [3]float64, err error) {
	m = [...]float64{1, 1, 1}
	if copy(m[:], weights); slices.Max(m[:])/slices.Min(m[:]) > 1e12 {
		return m, registry.Unsupported("it needs a metric whose weights are within a factor of 1e12 of each other")
	}
	return m, nil
}
