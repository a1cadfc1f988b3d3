package solve_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

func TestLassoInEveryTypeAndMetric(t *testing.T) {
	t.Run("float64", testLasso[float64])
	t.Run("float32", testLasso[float32])
	t.Run("complex128", testLasso[complex128])
	t.Run("complex64", testLasso[complex64])
}

func testLasso[T kernels.Scalar](t *testing.T) {
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		for seed := range uint64(6) {
			const n, lambda = 12, 0.1
			p := randomProblem[T](seed, 30, n, 0.3)
			for j := range n * int(seed%2) {
				p.metric[j] = 0.5 + float64(j%4)
			}
			X, err := space.Weighted[T](p.metric)
			if err != nil {
				t.Fatal(err)
			}
			start := make([]T, n)
			r := converge(t, solve.Problem[T]{Smooth: p.smooth, Operator: operator(t, prox.Scale(lambda, penalty.L1{}), X)}, start, settings)
			// The mapping is in the metric, whose weights reach 3.5.
			if got := p.lassoViolation(r.X, lambda); got > 4*r.Tolerance || r.Tolerance > 3e-5 {
				t.Errorf("seed %d: optimality is violated by %g at tolerance %g", seed, got, r.Tolerance)
			}
			if !slices.Equal(start, make([]T, n)) {
				t.Error("the start was changed")
			}
		}
	})
}

// tilted is the geometry of the matrix [[2, 1], [1, 2]].
type tilted struct{}

func (tilted) ApplyMetric(dst, x []float64) { dst[0], dst[1] = 2*x[0]+x[1], x[0]+2*x[1] }

func TestUserGeometry(t *testing.T) {
	X, err := space.New[float64](2, tilted{})
	if err != nil {
		t.Fatal(err)
	}
	// ½|x − (8, 0)|² + ½xᵀMx is least where (I + M)x = (8, 0).
	smooth := func(grad, x []float64) float64 {
		a, b := x[0]-8, x[1]
		grad[0], grad[1] = (2*a-b)/3, (2*b-a)/3
		return (a*a + b*b) / 2
	}
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		r := converge(t, solve.Problem[float64]{Smooth: smooth, Operator: operator(t, penalty.SquaredL2{}, X)}, []float64{0, 0}, settings)
		if !floats.EqualApprox(r.X, []float64{3, -1}, 1e-5) {
			t.Errorf("got %v, want [3 -1]", r.X)
		}
	})
}

func TestPlainStepHalvesUntilTheBoundHolds(t *testing.T) {
	p := scalarLasso(t, parabola(5, 2), 1)
	r, err := solve.Minimize(t.Context(), p, []float64{0}, solve.Settings{Method: solve.Plain, MaxUpdates: 1})
	if err != nil || r.Termination != solve.UpdateLimit || r.Updates != 1 || r.Step != 0.125 || r.X[0] != 1.125 {
		t.Errorf("got %+v, %v; want one update to 1.125 at step 0.125", r, err)
	}
	_, err = solve.Minimize(t.Context(), p, []float64{0}, solve.Settings{Method: solve.Plain, MaxHalvings: 2})
	if !errors.Is(err, solve.ErrLineSearch) {
		t.Errorf("with two halvings the error is %v", err)
	}
}

func TestAcceleratedFinishesWherePlainDoesNot(t *testing.T) {
	p := randomProblem[float64](1, 40, 30, 0.97)
	const lambda = 1e-5
	problem, start := p.with(t, prox.Scale(lambda, penalty.L1{})), make([]float64, 30)
	r := converge(t, problem, start, solve.Settings{MaxUpdates: 1000})
	if got := p.lassoViolation(r.X, lambda); got > 2e-5 {
		t.Errorf("optimality is violated by %g", got)
	}
	plain, err := solve.Minimize(t.Context(), problem, start, solve.Settings{Method: solve.Plain, MaxUpdates: 1000})
	if err != nil || plain.Termination != solve.UpdateLimit || plain.Objective <= r.Objective {
		t.Errorf("plain: %v at %v against %v, error %v", plain.Termination, plain.Objective, r.Objective, err)
	}
}

func TestAnyScale(t *testing.T) {
	for _, curvature := range []float64{1e-30, 1e-9, 1, 1e9, 1e25} {
		for _, centre := range []float64{1e-30, 1e-9, 1, 1e12} {
			for _, start := range []float64{0, 3 * centre} {
				r := converge(t, scalarLasso(t, parabola(curvature, centre), curvature*centre/4), []float64{start}, solve.Settings{})
				if math.Abs(r.X[0]/centre-0.75) > 1e-5 {
					t.Errorf("curvature %g, from %g: got %g, want %g", curvature, start, r.X[0], 0.75*centre)
				}
			}
		}
	}
	r := converge(t, scalarLasso(t, parabola(1, 4e-9), 1e-9), []float64{0}, solve.Settings{Method: solve.Plain})
	if math.Abs(r.X[0]-3e-9) > 1e-14 {
		t.Errorf("plain: got %g, want 3e-9", r.X[0])
	}
}

func TestToleranceBelowRoundingStillEnds(t *testing.T) {
	p := randomProblem[float64](2, 30, 10, 0.5)
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		settings.Tolerance = 1e-30
		r := converge(t, p.with(t, prox.Scale(0.01, penalty.L1{})), make([]float64, 10), settings)
		if got := p.lassoViolation(r.X, 0.01); got > 1e-12 || r.Tolerance > 1e-12 {
			t.Errorf("optimality is violated by %g at tolerance %g", got, r.Tolerance)
		}
	})
}

func TestValueThatCancels(t *testing.T) {
	// This is Σ cᵢ(xᵢ − 1000)²/2 multiplied out, so most of its digits are noise.
	expanded := func(grad, x []float64) (value float64) {
		for i, v := range x {
			c := 1 / float64(1+10*i)
			grad[i], value = c*(v-1000), value+(c*v*v/2-1000*c*v+c*5e5)
		}
		return value
	}
	p := solve.Problem[float64]{Smooth: expanded, Operator: operator(t, prox.Indicator(set.Orthant{}), space.Euclidean[float64](8))}
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		for _, start := range floats.Span(make([]float64, 12), 999.1, 1000.001) {
			r := converge(t, p, slices.Repeat([]float64{start}, 8), settings)
			if floats.Distance(r.X, slices.Repeat([]float64{1000}, 8), math.Inf(1)) > 1e-4 {
				t.Errorf("from %v: got %v", start, r.X)
			}
		}
	})
}

func TestObjectiveNeverRises(t *testing.T) {
	for _, f := range []prox.Functional{
		prox.Scale(0.05, penalty.Lp{P: 0.5}), prox.Scale(0.01, penalty.L0{}), penalty.MCP{Lambda: 0.1, Gamma: 1.5},
		penalty.SCAD{Lambda: 0.1, Gamma: 3.7}, prox.Scale(0.02, penalty.LogSum{Eps: 0.1}), penalty.TopK{K: 3},
	} {
		eachMethod(t, func(t *testing.T, settings solve.Settings) {
			for seed := range uint64(8) {
				p := randomProblem[float64](seed, 15, 20, 0.4).with(t, f)
				var solver solve.Solver[float64]
				last, grad := math.Inf(1), make([]float64, 20)
				settings.Progress = func(progress solve.Progress) bool {
					value, err := p.Operator.Value(solver.Point())
					value += p.Smooth(grad, solver.Point())
					if err != nil || value > last*(1+1e-14) || math.Abs(value-progress.Objective) > 1e-14*value {
						t.Fatalf("%#v, seed %d: from %v to %v, reported as %+v, error %v", f, seed, last, value, progress, err)
					}
					last = value
					return true
				}
				settings.MaxUpdates = 1000 // too few for some plain runs
				r, err := solver.Minimize(t.Context(), p, make([]float64, 20), settings)
				if err != nil || r.Termination != solve.Converged && settings.Method != solve.Plain {
					t.Errorf("%#v, seed %d: %v, error %v", f, seed, r.Termination, err)
				}
			}
		})
	}
}

func TestNonconvexSmoothTermOnASet(t *testing.T) {
	rosenbrock := func(grad, x []float64) float64 {
		valley := x[1] - x[0]*x[0]
		grad[0], grad[1] = -400*x[0]*valley-2*(1-x[0]), 200*valley
		return 100*valley*valley + (1-x[0])*(1-x[0])
	}
	box := operator(t, prox.Indicator(set.Box{Lower: []float64{-2}, Upper: []float64{0.5}}), space.Euclidean[float64](2))
	r := converge(t, solve.Problem[float64]{Smooth: rosenbrock, Operator: box}, []float64{-1.2, 1}, solve.Settings{})
	if !floats.EqualApprox(r.X, []float64{0.5, 0.25}, 1e-6) {
		t.Errorf("got %v, want [0.5 0.25]", r.X)
	}
}

func TestStartJustOutsideTheDomainIsNotReturned(t *testing.T) {
	orthant := operator(t, prox.Indicator(set.Orthant{}), space.Euclidean[float64](1))
	r := converge(t, solve.Problem[float64]{Smooth: parabola(1, -1), Operator: orthant}, []float64{-1e-12}, solve.Settings{Scale: 1})
	if r.X[0] != 0 || r.Objective != 0.5 {
		t.Errorf("got %v with objective %v", r.X, r.Objective)
	}
}

// noValue is an operator that has only a prox.
type noValue struct{ solve.Operator[float64] }

func (noValue) Value([]float64) (float64, error) { return 0, errors.ErrUnsupported }

// halfLine is a set with no membership test.
type halfLine struct{}

func (halfLine) Convex() bool                                     { return true }
func (halfLine) Project(dst, x []float64, _ space.Space[float64]) { dst[0] = max(x[0], 3) }

func TestOperatorsWithoutAValue(t *testing.T) {
	p := randomProblem[float64](3, 40, 20, 0.9)
	problem := p.with(t, prox.Scale(0.001, penalty.L1{}))
	problem.Operator = noValue{problem.Operator}
	r := converge(t, problem, make([]float64, 20), solve.Settings{MaxUpdates: 2000})
	if got := p.lassoViolation(r.X, 0.001); got > 2e-6 || !math.IsNaN(r.Objective) {
		t.Errorf("optimality is violated by %g, with objective %v", got, r.Objective)
	}

	line := operator(t, prox.Indicator(halfLine{}), space.Euclidean[float64](1))
	r = converge(t, solve.Problem[float64]{Smooth: parabola(1, 1), Operator: line}, []float64{1}, solve.Settings{})
	if r.X[0] != 3 || r.Objective != 2 {
		t.Errorf("got %v with objective %v, want 3 and 2", r.X, r.Objective)
	}
}

func TestProposals(t *testing.T) {
	p := scalarLasso(t, parabola(0.01, 5), 0.01)
	p.Propose = func(u, _, _ []float64) bool { u[0] = 4; return true }
	if r := converge(t, p, []float64{0}, solve.Settings{}); r.Updates != 1 {
		t.Errorf("the exact proposal took %d updates", r.Updates)
	}
	for _, bad := range []float64{-1e300, -7, math.NaN(), math.Inf(1)} {
		p.Propose = func(u, _, _ []float64) bool { u[0] = bad; return true }
		if r := converge(t, p, []float64{0}, solve.Settings{}); math.Abs(r.X[0]-4) > 1e-4 {
			t.Errorf("proposing %v gave %v, want 4", bad, r.X)
		}
	}
}

func TestKeepProposals(t *testing.T) {
	p := scalarLasso(t, parabola(0.01, 5), 0.01)
	p.Solved = func(_, _ []float64, p solve.Progress) bool { return p.Mapping <= 1e-9 }
	p.KeepProposals = true
	for proposal, kept := range map[float64]bool{4 + 1e-8: true, 4.1: false} {
		p.Propose = func(u, _, _ []float64) bool { u[0] = proposal; return true }
		r := converge(t, p, []float64{0}, solve.Settings{})
		if (r.X[0] == proposal && r.Evaluations == 2) != kept || math.Abs(r.X[0]-4) > 1e-6 || math.Abs(r.Objective-0.045) > 1e-12 {
			t.Errorf("proposing %v gave %+v", proposal, r)
		}
	}
	// Proposals that go nine tenths of the way cost one call each.
	p.Propose = func(u, x, _ []float64) bool { u[0] = x[0] + 0.9*(4-x[0]); return true }
	if r := converge(t, p, []float64{1}, solve.Settings{}); r.Evaluations != r.Updates+1 || math.Abs(r.X[0]-4) > 1e-6 {
		t.Errorf("quick proposals gave %+v", r)
	}
	// The solution is 0, and the proposal only near it.
	near := scalarLasso(t, parabola(1, 0.5), 1)
	near.Solved, near.KeepProposals = p.Solved, true
	near.Propose = func(u, _, _ []float64) bool { u[0] = 1e-20; return true }
	if r := converge(t, near, []float64{1}, solve.Settings{}); r.X[0] != 0 {
		t.Errorf("the result is %v, want 0", r.X)
	}
}

func TestStoppingEarlyKeepsTheBestPoint(t *testing.T) {
	p, start := randomProblem[float64](4, 30, 20, 0.9).with(t, prox.Scale(1e-4, penalty.L1{})), make([]float64, 20)
	limited, err := solve.Minimize(t.Context(), p, start, solve.Settings{MaxUpdates: 25})
	if err != nil || limited.Termination != solve.UpdateLimit || limited.Updates != 25 {
		t.Fatalf("%v after %d updates, error %v", limited.Termination, limited.Updates, err)
	}
	stopped, err := solve.Minimize(t.Context(), p, start, solve.Settings{Progress: func(p solve.Progress) bool { return p.Updates < 25 }})
	if err != nil || stopped.Termination != solve.Stopped || !slices.Equal(stopped.X, limited.X) {
		t.Errorf("%v at another point, error %v", stopped.Termination, err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cancelled, err := solve.Minimize(ctx, p, start, solve.Settings{Progress: func(p solve.Progress) bool {
		if p.Updates == 25 {
			cancel()
		}
		return true
	}})
	if !errors.Is(err, context.Canceled) || cancelled.Termination != solve.Failed || !slices.Equal(cancelled.X, limited.X) {
		t.Errorf("%v at another point, error %v", cancelled.Termination, err)
	}
}

func TestFailures(t *testing.T) {
	good := parabola(1, 2)
	beyond := func(edge, value, slope float64) solve.Smooth[float64] {
		return func(grad, x []float64) float64 {
			v := good(grad, x)
			if x[0] > edge {
				v, grad[0] = v+value, grad[0]+slope
			}
			return v
		}
	}
	uphill := func(grad, x []float64) float64 {
		v := good(grad, x)
		grad[0] = -grad[0]
		return v
	}
	for name, c := range map[string]struct {
		smooth solve.Smooth[float64]
		start  float64
		want   error
	}{
		"NaN start":                 {good, math.NaN(), solve.ErrNonFinite},
		"NaN value at the start":    {beyond(-1, math.NaN(), 0), 0, solve.ErrNonFinite},
		"NaN value past the start":  {beyond(0, math.NaN(), 0), 0, solve.ErrNonFinite},
		"NaN value on the way":      {beyond(1, math.NaN(), 0), 0, solve.ErrNonFinite},
		"infinite value on the way": {beyond(1, math.Inf(-1), 0), 0, solve.ErrNonFinite},
		"infinite gradient":         {beyond(1, 0, math.Inf(1)), 0.5, solve.ErrNonFinite},
		"gradient of wrong sign":    {uphill, 1, solve.ErrLineSearch},
	} {
		t.Run(name, func(t *testing.T) {
			eachMethod(t, func(t *testing.T, settings solve.Settings) {
				r, err := solve.Minimize(t.Context(), scalarLasso(t, c.smooth, 0.1), []float64{c.start}, settings)
				if !errors.Is(err, c.want) || r.Termination != solve.Failed {
					t.Errorf("got %+v and error %v, want %v", r, err, c.want)
				}
			})
		})
	}
}

func TestUnboundedProblemIsNotSolved(t *testing.T) {
	downhill := func(grad, x []float64) float64 { grad[0] = -1; return -x[0] }
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		if r, _ := solve.Minimize(t.Context(), scalarLasso(t, downhill, 0.5), []float64{0}, settings); r.Termination == solve.Converged {
			t.Errorf("got %+v", r)
		}
	})
}

func TestOvershootingTheDomainOfFIsRecoveredFrom(t *testing.T) {
	barrier := func(grad, x []float64) float64 { grad[0] = 10 - 1/x[0]; return 10*x[0] - math.Log(x[0]) }
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		if r := converge(t, scalarLasso(t, barrier, 0), []float64{1}, settings); math.Abs(r.X[0]-0.1) > 1e-7 {
			t.Errorf("got %v, want 0.1", r.X)
		}
	})
}

func TestBadArguments(t *testing.T) {
	p := scalarLasso(t, parabola(1, 1), 1)
	for want, settings := range map[string]solve.Settings{
		"Method": {Method: 7}, "MaxUpdates": {MaxUpdates: -1}, "Step": {Step: math.Inf(1)},
		"Tolerance": {Tolerance: math.NaN()}, "Scale": {Scale: -1}, "Memory": {Memory: -1},
		"Memory is": {Memory: math.MaxInt, MaxUpdates: math.MaxInt},
	} {
		if _, err := solve.Minimize(t.Context(), p, []float64{0}, settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error %v does not name %s", err, want)
		}
	}
	for name, bad := range map[string]solve.Problem[float64]{
		"no smooth term": {Operator: p.Operator}, "no operator": {Smooth: p.Smooth},
		"zero InexactLp": {Smooth: p.Smooth, Operator: new(solve.InexactLp[float64])},
		"by value":       {Smooth: p.Smooth, Operator: solve.InexactLp[float64]{}},
		"nil InexactLp":  {Smooth: p.Smooth, Operator: (*solve.InexactLp[float64])(nil)},
		"zero operator":  {Smooth: p.Smooth, Operator: new(prox.Operator[float64])},
		"nil operator":   {Smooth: p.Smooth, Operator: (*prox.Operator[float64])(nil)},
		"other length":   {Smooth: p.Smooth, Operator: operator(t, penalty.L1{}, space.Euclidean[float64](2))},
	} {
		if _, err := solve.Minimize(t.Context(), bad, []float64{0}, solve.Settings{}); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}

func TestExtremeSettings(t *testing.T) {
	data := randomProblem[float64](5, 150, 120, 0.9)
	p := data.with(t, prox.Scale(1e-4, penalty.L1{}))
	for _, settings := range []solve.Settings{
		{Memory: math.MaxInt}, {MaxUpdates: math.MaxInt}, {Memory: 1}, {MaxHalvings: math.MaxInt},
		{Step: math.SmallestNonzeroFloat64}, {Step: 1e300}, {Scale: math.MaxFloat64}, {Scale: math.SmallestNonzeroFloat64},
	} {
		if settings.Memory != math.MaxInt { // which needs more updates than there are reserved pairs
			data = randomProblem[float64](5, 20, 6, 0.5)
			p = data.with(t, prox.Scale(1e-4, penalty.L1{}))
		}
		if r := converge(t, p, make([]float64, len(data.metric)), settings); data.lassoViolation(r.X, 1e-4) > 1e-5 {
			t.Errorf("%+v: optimality is violated by %g", settings, data.lassoViolation(r.X, 1e-4))
		}
	}
}

func TestNoVariables(t *testing.T) {
	p := solve.Problem[float64]{Smooth: func(_, _ []float64) float64 { return 3 }, Operator: operator(t, penalty.L1{}, space.Euclidean[float64](0))}
	if r := converge(t, p, nil, solve.Settings{}); r.Objective != 3 {
		t.Errorf("the objective is %v", r.Objective)
	}
	p.Operator = new(prox.Operator[float64])
	if _, err := solve.Minimize(t.Context(), p, nil, solve.Settings{}); err == nil {
		t.Error("the zero operator was accepted")
	}
}

func TestCancellationIsPrompt(t *testing.T) {
	data := randomProblem[float64](4, 30, 20, 0.5)
	p, start := data.with(t, prox.Scale(0.01, penalty.L1{})), make([]float64, 20)
	total := converge(t, p, start, solve.Settings{}).Evaluations
	for after := 0; after < total-3; after++ {
		ctx, cancel := context.WithCancel(t.Context())
		if after == 0 {
			cancel()
		}
		calls := 0
		p.Smooth = func(grad, x []float64) float64 {
			if calls++; calls == after {
				cancel()
			}
			return data.smooth(grad, x)
		}
		_, err := solve.Minimize(ctx, p, start, solve.Settings{})
		if cancel(); !errors.Is(err, context.Canceled) || calls > after+min(after, 8) {
			t.Errorf("cancelled after %d calls: %d calls, error %v", after, calls, err)
		}
	}
}

func TestSolverSurvivesAPanic(t *testing.T) {
	good := bowl([]float64{1e9, 1e-9}, []float64{1, 2})
	p := solve.Problem[float64]{Smooth: good, Operator: operator(t, noPenalty, space.Euclidean[float64](2))}
	want := converge(t, p, []float64{0, 0}, solve.Settings{})
	var solver solve.Solver[float64]
	for at := 1; at <= want.Evaluations; at++ {
		bad, calls := p, 0
		bad.Smooth = func(grad, x []float64) float64 {
			if calls++; calls == at {
				panic(at)
			}
			return good(grad, x)
		}
		func() {
			defer func() {
				if got := recover(); got != at {
					t.Errorf("recovered %v, want %d", got, at)
				}
			}()
			_, _ = solver.Minimize(t.Context(), bad, []float64{0, 0}, solve.Settings{})
		}()
		if r, err := solver.Minimize(t.Context(), p, []float64{0, 0}, solve.Settings{}); err != nil || r.Progress != want.Progress {
			t.Fatalf("after a panic in call %d: %+v, error %v", at, r, err)
		}
	}
}

func TestWholeMinimisationDoesNotAllocate(t *testing.T) {
	op := operator(t, penalty.L1{}, space.Euclidean[float64](2))
	for _, op := range []solve.Operator[float64]{op, own[float64]{op}} {
		var solver solve.Solver[float64]
		p, start := solve.Problem[float64]{Smooth: bowl([]float64{1e9, 1}, []float64{1, 2}), Operator: op}, []float64{0, 0}
		if allocations := testkit.AllocsPerRun(5, func() {
			if r, err := solver.Minimize(t.Context(), p, start, solve.Settings{Method: solve.Plain}); err != nil || r.Termination != solve.Converged {
				t.Fatalf("%v, error %v", r.Termination, err)
			}
		}); allocations > 0 {
			t.Errorf("%T: %v allocations", op, allocations)
		}
	}
}

func TestIterationsDoNotAllocate(t *testing.T) {
	data := randomProblem[float64](5, 30, 20, 0.95)
	f := prox.Scale(1e-6, penalty.Lp{P: 0.7})
	inexact, err := solve.NewInexactLp(f, space.Euclidean[float64](20), solve.Power(0.1, 2))
	if err != nil {
		t.Fatal(err)
	}
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		for _, p := range []solve.Problem[float64]{data.with(t, f), {Smooth: data.smooth, Operator: inexact}} {
			var solver solve.Solver[float64]
			start := make([]float64, 20)
			settings.MaxUpdates = 40
			if allocations := testkit.AllocsPerRun(5, func() {
				if r, err := solver.Minimize(t.Context(), p, start, settings); err != nil || r.Updates != 40 {
					t.Fatalf("%d updates, error %v", r.Updates, err)
				}
			}); allocations > 0 {
				t.Errorf("%v allocations", allocations)
			}
		}
	})
}
