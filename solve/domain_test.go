package solve_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// interval is the box [0, 5] as an operator and as a set of the caller's own.
// Neither can tell whether a point is inside.
type interval struct{}

func (interval) Convex() bool { return true }

func (interval) Project(dst, x []float64, _ space.Space[float64]) {
	for i, v := range x {
		dst[i] = min(max(v, 0), 5)
	}
}

type ownInterval struct{}

func (ownInterval) Value([]float64) (float64, error) { return 0, nil }

func (ownInterval) Prox(dst, x []float64, _ float64) error {
	interval{}.Project(dst, x, space.Space[float64]{})
	return nil
}

// entropy is Σ xᵢ·(ln xᵢ + cᵢ), and fails the test if it is called outside [0, 5].
func entropy(t *testing.T, c []float64) solve.Smooth[float64] {
	return func(grad, x []float64) (value float64) {
		for i, v := range x {
			if !(v >= 0 && v <= 5) {
				t.Fatalf("F was called at %v", x)
			}
			grad[i] = math.Log(v) + 1 + c[i]
			value += v * (grad[i] - 1)
		}
		return value
	}
}

func TestSmoothIsCalledOnlyInsideTheConstraint(t *testing.T) {
	for _, c := range [][]float64{{1}, {1, -4, 3}, {12, 0, 5, -1}} {
		X, want := space.Euclidean[float64](len(c)), make([]float64, len(c))
		for i := range want {
			want[i] = min(math.Exp(-1-c[i]), 5)
		}
		eachMethod(t, func(t *testing.T, settings solve.Settings) {
			for _, op := range []solve.Operator[float64]{
				operator(t, prox.Indicator(set.Box{Lower: []float64{0}, Upper: []float64{5}}), X),
				operator(t, prox.Indicator(interval{}), X), ownInterval{}, noValue{ownInterval{}},
			} {
				outside := func(u, _, _ []float64) bool { clear(u); u[0] = -3; return true }
				for _, propose := range []func(u, x, grad []float64) bool{nil, outside} {
					p := solve.Problem[float64]{Smooth: entropy(t, c), Operator: op, Propose: propose}
					r := converge(t, p, slices.Repeat([]float64{1}, len(c)), settings)
					if !floats.EqualApprox(floats.DivTo(r.X, r.X, want), slices.Repeat([]float64{1}, len(c)), 1e-5) {
						t.Errorf("%T: the ratios to the solution are %v", op, r.X)
					}
				}
			}
		})
	}
}

func TestEntropyOnTheSimplex(t *testing.T) {
	c := []float64{0, 1, 4, 9, -1}
	want := make([]float64, len(c))
	for i := range want {
		want[i] = math.Exp(-c[i])
	}
	floats.Scale(1/floats.Sum(want), want)
	smooth := entropy(t, c)
	p := solve.Problem[float64]{Operator: operator(t, prox.Indicator(set.Simplex{Sum: 1}), space.Euclidean[float64](5))}
	p.Smooth = func(grad, x []float64) float64 {
		if math.Abs(floats.Sum(x)-1) > 1e-14 {
			t.Fatalf("F was called at %v", x)
		}
		return smooth(grad, x)
	}
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		if r := converge(t, p, slices.Repeat([]float64{0.2}, 5), settings); !floats.EqualApprox(r.X, want, 1e-7) {
			t.Errorf("got %v, want %v", r.X, want)
		}
	})
}
