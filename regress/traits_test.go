package regress_test

import (
	"fmt"
	"math"
	"reflect"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

func TestEqualFunctionalsFitAlike(t *testing.T) {
	const p = 100
	ramp, groups := floats.Span(make([]float64, p), 0.2, 0.1), penalty.GroupL2{Groups: penalty.Blocks(2)}
	box := set.Box{Upper: ramp}
	for _, pair := range [][2]prox.Functional{
		{struct{ penalty.L1 }{}, penalty.L1{}},
		{struct{ penalty.Linear }{penalty.Linear{C: ramp}}, penalty.Linear{C: ramp}},
		{struct{ penalty.SLOPE }{penalty.SLOPE{Weights: ramp}}, penalty.SLOPE{Weights: ramp}},
		{struct{ prox.Summed }{prox.Summed{Terms: []prox.Functional{penalty.L1{}, box}}}, prox.Sum(penalty.L1{}, box)},
		{prox.Sum(penalty.L1{}, penalty.TotalVariation{}), penalty.Fused{L1: 1, Fusion: 1}},
		{prox.Sum(penalty.ElasticNet{L1: 1, L2: 1}, groups), prox.Sum(penalty.L1{}, penalty.SquaredL2{}, groups)},
		{newOperator(t, penalty.L1{}, p), penalty.L1{}},
	} {
		s := drawn(1, 150, p)
		got, want := s.with(prox.Scale(0.1, pair[0])).fit(t), s.with(prox.Scale(0.1, pair[1])).fit(t)
		checkNear(t, fmt.Sprintf("%T", pair[0]), got.Coefficients, want.Coefficients, 1e-10)
		if got.Updates != want.Updates || (got.Certificate == nil) != (want.Certificate == nil) || !reflect.DeepEqual(got.Screening, want.Screening) {
			t.Errorf("%T: %d updates and %+v, want %d and %+v", pair[0], got.Updates, got.Screening, want.Updates, want.Screening)
		}
	}
}

// ownLasso is Σ|xᵢ|, as a user might write it.
type ownLasso struct{ declared bool }

func init() {
	registry.Must(registry.Register(registry.Default, func(f ownLasso, _ space.Identity, _ registry.Context[float64]) (registry.Rule[float64], error) {
		rule := registry.Rule[float64]{
			Convex: true,
			Value:  func(x []float64) float64 { return floats.Norm(x, 1) },
			Prox: func(dst, x []float64, step float64) {
				for i, v := range x {
					dst[i] = math.Copysign(max(math.Abs(v)-step, 0), v)
				}
			},
		}
		if f.declared {
			rule.Traits = ownTraits(f)
		}
		return rule, nil
	}))
}

// ownTraits is the example of docs/extending.md.
func ownTraits(f ownLasso) registry.Traits {
	return registry.Traits{
		SignSymmetric: true,
		Restrict:      func([]int) registry.Functional { return f },
		Gauge:         func(g []float64, floor float64) float64 { return max(floor, floats.Norm(g, math.Inf(1))) },
		Face: func(face registry.Face, x []float64, scale float64) {
			for i, v := range x {
				switch {
				case v > 0:
					face.Add(i, scale, 0)
					face.Bound(i, 0, math.Inf(1))
				case v < 0:
					face.Add(i, -scale, 0)
					face.Bound(i, math.Inf(-1), 0)
				default:
					face.Fix(i)
				}
			}
		},
	}
}

func TestDeclaredTraitsBringScreeningAndNewtonSteps(t *testing.T) {
	s, grid := drawn(1, 60, 300), regress.Grid{Count: 10}
	want, declared, plain := s.with(penalty.L1{}).path(t, grid), s.with(ownLasso{true}).path(t, grid), s.with(ownLasso{}).path(t, grid)
	for i, fit := range want.Fits {
		checkNear(t, "objectives", []float64{declared.Fits[i].Objective / fit.Objective, plain.Fits[i].Objective / fit.Objective}, []float64{1, 1}, 1e-6)
		if got := declared.Fits[i]; got.Updates != fit.Updates || got.Screening.Certified != fit.Screening.Certified || plain.Fits[i].Certificate != nil {
			t.Errorf("point %d: %d updates and %d zeros, want %d and %d", i, got.Updates, got.Screening.Certified, fit.Updates, fit.Screening.Certified)
		}
	}
}

// bounded is x ≤ 0.1 by the methods Prox and Value.
type bounded struct{}

func (bounded) Convex() bool { return true }

func (bounded) Prox(dst, x []float64, _ float64) error {
	for i, v := range x {
		dst[i] = min(v, 0.1)
	}
	return nil
}

func (bounded) Value(x []float64) (float64, error) {
	if floats.Max(x) > 0.1 {
		return math.Inf(1), nil
	}
	return 0, nil
}

func TestValueShowsAConstraint(t *testing.T) {
	s := drawn(1, 60, 8)
	checkNear(t, "coefficients", s.with(bounded{}).fit(t).Coefficients, s.with(set.Box{Upper: []float64{0.1}}).fit(t).Coefficients, 1e-5)
}
