package regress_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// capped is a functional of a user's own that hides a constraint, x ≤ 0.1.
type capped struct{}

func init() {
	registry.Must(registry.Register(registry.Default, func(capped, space.Identity, registry.Context[float64]) (registry.Rule[float64], error) {
		return registry.Rule[float64]{Convex: true, Prox: func(dst, x []float64, _ float64) {
			for i, v := range x {
				dst[i] = min(v, 0.1)
			}
		}}, nil
	}))
}

// smallBall is a user's set with no membership test.
type smallBall struct{}

func (smallBall) Convex() bool { return true }

func (smallBall) Project(dst, x []float64, domain space.Space[float64]) {
	floats.ScaleTo(dst, min(1, 0.2/domain.Norm(x)), x)
}

func TestConstraintsHoldOnReturnedCoefficients(t *testing.T) {
	const p = 8
	ramp := floats.Span(make([]float64, p), 0.1, 0.8)
	box := set.Box{Lower: []float64{-0.1}, Upper: ramp}
	for _, f := range []prox.Functional{
		prox.Indicator(box), box, prox.Indicator(set.Box{Lower: ramp, Upper: ramp}), prox.Indicator(set.Orthant{}),
		prox.Indicator(set.Simplex{Sum: 1}), prox.Indicator(set.L1Ball{Radius: 0.3}), prox.Indicator(set.L2Ball{Radius: 0.3}),
		prox.Indicator(set.LInfBall{Radius: 0.1}), prox.Indicator(set.Monotone{}), prox.Indicator(set.SecondOrderCone{}),
		prox.Indicator(set.HalfSpace{Normal: ramp, Offset: -3}), prox.Indicator(set.Hyperplane{Normal: ramp, Offset: 1}),
		prox.Translate(lasso(0.2), ramp), prox.Translate(penalty.SquaredL2{}, ramp), prox.Conjugate(lasso(0.1)),
		prox.Distance(box), prox.Envelope(box, 2), prox.Scale(0.1, penalty.Linear{C: ramp}), prox.Scale(0.1, penalty.Hinge{}),
		prox.Scale(0.1, penalty.LogBarrier{}), prox.Scale(0.1, penalty.Poisson{Counts: ramp}),
	} {
		for _, s := range []study{drawn(1, 60, p), drawn(1, 60, p).classified()} {
			if _, linear := f.(prox.Scaled); linear && s.binomial {
				continue // a linear term can outgrow the logistic loss
			}
			t.Run(fmt.Sprintf("%T", f), func(t *testing.T) {
				fit := s.with(f).fit(t)
				s.settings.NoStandardize = true
				s.with(f).checkOptimal(t, fit)
			})
		}
	}
}

func TestUsersConstraintsHoldOnReturnedCoefficients(t *testing.T) {
	s := drawn(1, 60, 8)
	for _, pair := range [][2]prox.Functional{
		{capped{}, set.Box{Lower: []float64{math.Inf(-1)}, Upper: []float64{0.1}}},
		{prox.Indicator(smallBall{}), set.L2Ball{Radius: 0.2}},
	} {
		checkNear(t, fmt.Sprintf("%T", pair[0]), s.with(pair[0]).fit(t).Coefficients, s.with(pair[1]).fit(t).Coefficients, 1e-5)
	}
	checkNear(t, "objective", []float64{s.with(smallBall{}).fit(t).Objective}, []float64{s.with(set.L2Ball{Radius: 0.2}).fit(t).Objective}, 1e-9)
}

func TestPenaltyBesideAConstraintIsStandardised(t *testing.T) {
	s := drawn(2, 40, 30)
	loose := prox.Indicator(set.Box{Lower: []float64{-100}, Upper: []float64{100}})
	for _, f := range []prox.Functional{lasso(0.1), penalty.SquaredL2{}, penalty.ElasticNet{L1: 0.1, L2: 0.3}} {
		want := s.with(f).fit(t)
		checkNear(t, fmt.Sprintf("%T", f), s.with(prox.Sum(f, loose)).fit(t).Coefficients, want.Coefficients, 1e-4)
	}
	want := s.with(penalty.SquaredL2{}).fit(t)
	checkNear(t, "ridge in a ball", s.with(prox.Sum(penalty.SquaredL2{}, set.L2Ball{Radius: 100})).fit(t).Coefficients, want.Coefficients, 1e-4)

	nonNegative := s.with(prox.Sum(lasso(0.05), prox.Indicator(set.Orthant{})))
	nonNegative.checkOptimal(t, nonNegative.fit(t))

	huber := penalty.Huber{Delta: 1}
	if _, err := regress.Fit(t.Context(), s.with(prox.Sum(huber, loose)).problem(), s.settings); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("the error is %v", err)
	}
	marked := s.with(prox.Sum(regress.InDataUnits(huber), loose)).fit(t)
	s.settings.NoStandardize = true
	s.with(huber).checkOptimal(t, marked)
}

func TestAnyFunctional(t *testing.T) {
	for _, f := range []prox.Functional{
		penalty.L2{}, penalty.LInf{}, penalty.Huber{Delta: 0.1}, penalty.Lp{P: 0.5}, penalty.L0{}, penalty.LogSum{Eps: 0.5},
		penalty.MCP{Lambda: 1, Gamma: 1}, penalty.SCAD{Lambda: 0.5, Gamma: 3}, prox.Envelope(penalty.L1{}, 0.1),
		prox.Sum(penalty.L1{}, penalty.GroupL2{Groups: penalty.Blocks(3)}), prox.Sum(penalty.SquaredL2{}, penalty.Fused{L1: 1, Fusion: 1}),
	} {
		t.Run(fmt.Sprintf("%T", f), func(t *testing.T) {
			s := drawn(3, 50, 30).with(prox.Scale(0.05, f))
			for _, s.settings.NoStandardize = range []bool{false, true} {
				s.checkOptimal(t, s.fit(t))
			}
		})
	}
}

func TestMultiTaskLassoSharesItsSupport(t *testing.T) {
	s := drawn(4, 40, 60).with(prox.Scale(0.3, penalty.L2{}))
	s.y, s.layout = append(s.y, mat.Col(nil, 5, s.x), mat.Col(nil, 9, s.x)), regress.AcrossResponses
	fit := s.fit(t)
	s.checkOptimal(t, fit)
	for j, c := range fit.Coefficients[:60] {
		if (c == 0) != (fit.Coefficients[60+j] == 0) || j == 5 && c == 0 {
			t.Errorf("feature %d has coefficients %v and %v", j, c, fit.Coefficients[60+j])
		}
	}
}
