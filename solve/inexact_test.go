package solve_test

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// TestInexactDescent follows each update with the exact operator.
func TestInexactDescent(t *testing.T) {
	const n = 20
	data, X := randomProblem[float64](6, 30, n, 0.2), space.Euclidean[float64](n)
	a := mat.NewDense(len(data.a), n, nil)
	a.Apply(func(i, j int, _ float64) float64 { return real(data.a[i][j]) }, a)
	var svd mat.SVD
	svd.Factorize(a, mat.SVDNone)
	lipschitz := math.Pow(svd.Values(nil)[0], 2)
	step := 0.9 / lipschitz

	for _, power := range []float64{0.3, 0.7, 0.9} {
		for _, schedule := range []solve.Schedule{solve.Geometric(0.1, 0.8), solve.Power(0.1, 1.5)} {
			f := prox.Scale(0.03, penalty.Lp{P: power})
			exact := operator(t, f, X)
			inexact, err := solve.NewInexactLp(f, X, schedule)
			if err != nil {
				t.Fatal(err)
			}
			var (
				solver         solve.Solver[float64]
				x, grad, want  = make([]float64, n), make([]float64, n), make([]float64, n)
				before         = data.smooth(grad, x)
				spent, largest float64
			)
			check := func(p solve.Progress) bool {
				if err := exact.ProxGrad(want, x, grad, step); err != nil {
					t.Fatal(err)
				}
				got, delta := solver.Point(), p.CertifiedError
				miss, moved := floats.Distance(got, want, 2), floats.Distance(got, x, 2)
				if miss > delta+1e-14 || delta > max(schedule.At(p.Updates-1), 1e-13) || p.Step != step {
					t.Fatalf("p = %v: off by %g, at %+v", power, miss, p)
				}
				if !slices.EqualFunc(got, want, func(a, b float64) bool { return cmp.Compare(a, 0) == cmp.Compare(b, 0) }) {
					t.Fatalf("p = %v: the signs of %v are not those of %v", power, got, want)
				}
				copy(x, got)
				after := data.smooth(grad, x)
				for _, v := range x {
					after += 0.03 * math.Pow(math.Abs(v), power)
				}
				if limit := before - (1/step-lipschitz)*moved*moved/2 + delta*delta/(2*step); after > limit+1e-14 {
					t.Fatalf("p = %v, update %d: the objective is %v, above %v", power, p.Updates, after, limit)
				}
				before, spent, largest = after, spent+delta, max(largest, miss)
				return true
			}
			r, err := solver.Minimize(t.Context(), solve.Problem[float64]{Smooth: data.smooth, Operator: inexact}, x, solve.Settings{Step: step, Progress: check})
			if err != nil || r.Termination != solve.Converged || r.TotalError != spent || largest < 1e-9 {
				t.Fatalf("p = %v: %v with %+v, spent %g, largest error %g, error %v", power, r.Termination, r.Progress, spent, largest, err)
			}
			if err := exact.ProxGrad(want, x, grad, step); err != nil || floats.Distance(want, x, math.Inf(1)) > 1e-6*step {
				t.Errorf("p = %v: the end is no fixed point of the exact iteration, error %v", power, err)
			}
		}
	}
}

func TestInexactRefusals(t *testing.T) {
	X := space.Euclidean[float64](3)
	for _, schedule := range []solve.Schedule{
		{}, solve.Geometric(1, 1), solve.Geometric(0, 0.5), solve.Geometric(1, math.NaN()), solve.Power(1, 1), solve.Power(math.Inf(1), 2),
	} {
		if _, err := solve.NewInexactLp(penalty.Lp{P: 0.5}, X, schedule); err == nil {
			t.Errorf("%+v was accepted", schedule)
		}
	}
	if _, err := solve.NewInexactLp(penalty.SquaredL2{}, X, solve.Power(1, 2)); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("for SquaredL2 the error is %v", err)
	}
}
