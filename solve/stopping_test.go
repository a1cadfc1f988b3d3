package solve_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// own hides all but Prox and Value, as an operator of the caller's own does.
type own[T kernels.Scalar] struct{ solve.Operator[T] }

var noPenalty = prox.Scale(0, penalty.L1{})

// bowl is Σ curvatureᵢ·|xᵢ − centreᵢ|²/2.
func bowl[T kernels.Scalar](curvature []float64, centre []T) solve.Smooth[T] {
	return func(grad, x []T) (value float64) {
		for i, c := range curvature {
			d := widen(x, i) - widen(centre, i)
			store(grad, i, complex(c, 0)*d)
			value += c * (real(d)*real(d) + imag(d)*imag(d)) / 2
		}
		return value
	}
}

// reaches checks that both methods converge to want, entry by entry to this
// relative error, with the operator of f and with that as the caller's own.
func reaches[T kernels.Scalar](t *testing.T, smooth solve.Smooth[T], f prox.Functional, start, want []T, tolerance float64) {
	t.Helper()
	op := operator(t, f, space.Euclidean[T](len(start)))
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		for _, op := range []solve.Operator[T]{op, own[T]{op}} {
			r := converge(t, solve.Problem[T]{Smooth: smooth, Operator: op}, start, settings)
			for i := range want {
				size := cmplx.Abs(widen(want, i))
				if size == 0 {
					size = 1
				}
				if !(cmplx.Abs(widen(r.X, i)-widen(want, i)) <= tolerance*size) {
					t.Errorf("%T: got %v, want %v", op, r.X, want)
					break
				}
			}
		}
	})
}

func TestFirstStepThatRoundsToNothing(t *testing.T) {
	y := []float32{30000, 31000}
	reaches(t, bowl([]float64{1e-6, 1e-6}, y), prox.Scale(5e-4, penalty.TotalVariation{}), y, []float32{30500, 30500}, 1e-6)
}

func TestInfeasibleStartDoesNotSetTheScale(t *testing.T) {
	centre := []float64{1, 2}
	for _, outside := range []float64{-1e-9, -1, -1e9} {
		reaches(t, bowl([]float64{1e-8, 1e-8}, centre), prox.Indicator(set.Orthant{}), []float64{outside, 5}, centre, 1e-6)
	}
}

func TestStiffCoordinateDoesNotHideAFlatOne(t *testing.T) {
	stiffAndFlat(t, []float32{1000, 0.99}, 1e-5)
	stiffAndFlat(t, []float64{1000, 0.99}, 1e-6)
	stiffAndFlat(t, []complex64{1000i, 0.99 - 0.5i}, 1e-5)
	stiffAndFlat(t, []complex128{1000i, 0.99 - 0.5i}, 1e-6)
}

func stiffAndFlat[T kernels.Scalar](t *testing.T, centre []T, tolerance float64) {
	t.Helper()
	for _, curvature := range [][]float64{{1e4, 1}, {1e9, 1e-9}, {1e-9, 1e9}} {
		reaches(t, bowl(curvature, centre), noPenalty, make([]T, 2), centre, tolerance)
	}
}

func TestSolutionAndObjectiveAtZero(t *testing.T) {
	curvature := []float64{1, 0.1, 0.03}
	for _, centre := range [][]float64{{0, 0, 0}, {0, 7, 0}} {
		reaches(t, bowl(curvature, centre), noPenalty, []float64{1, -2, 3}, centre, 1e-6)
	}
	reaches(t, bowl(curvature, make([]float32, 3)), noPenalty, []float32{1, -2, 3}, make([]float32, 3), 1e-6)
}

func TestLinearObjective(t *testing.T) {
	for _, size := range []float64{1e-9, 1, 1e9} {
		linear := func(grad, x []float64) float64 {
			grad[0], grad[1] = 3*size, -4*size
			return floats.Dot(grad, x)
		}
		reaches(t, linear, prox.Indicator(set.L2Ball{Radius: 5}), []float64{1, 1}, []float64{-3, 4}, 1e-6)
		reaches(t, linear, prox.Indicator(set.Simplex{Sum: 1}), []float64{0.5, 0.5}, []float64{0, 1}, 1e-6)
	}
}

func TestOptimalStartTakesNoUpdate(t *testing.T) {
	centre := []float32{3, -2}
	p := solve.Problem[float32]{Smooth: bowl([]float64{1, 1}, centre), Operator: operator(t, penalty.L1{}, space.Euclidean[float32](2))}
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		if r := converge(t, p, []float32{2, -1}, settings); r.Updates != 0 {
			t.Errorf("%d updates, to %v", r.Updates, r.X)
		}
	})
}

// The start is on the floor of a valley that runs across the axes, where the
// gradient is tiny although the solution, (1, 1), is far.
func TestFlatValley(t *testing.T) {
	flatValley[float64](t, 1e-10, 1e-5)
	flatValley[float32](t, 1e-7, 1e-3)
}

func flatValley[T float32 | float64](t *testing.T, flatness, tolerance float64) {
	t.Helper()
	valley := func(grad, x []T) float64 {
		across, along := float64(x[0])+float64(x[1])-2, float64(x[0])-float64(x[1])
		grad[0], grad[1] = T(across+flatness*along), T(across-flatness*along)
		return (across*across + flatness*along*along) / 2
	}
	p := solve.Problem[T]{Smooth: valley, Operator: operator(t, prox.Indicator(set.Orthant{}), space.Euclidean[T](2))}
	for _, start := range [][]T{{1.7, 0.3}, {3, 1}, {100, -50}} {
		for _, settings := range []solve.Settings{{}, {Scale: 1}} {
			if r := converge(t, p, start, settings); math.Abs(float64(r.X[0])-1) > tolerance {
				t.Errorf("from %v: got %v", start, r.X)
			}
		}
		r, err := solve.Minimize(t.Context(), p, start, solve.Settings{Method: solve.Plain})
		if err != nil || r.Termination == solve.Converged && math.Abs(float64(r.X[0])-1) > tolerance {
			t.Errorf("plain, from %v: %v at %v, error %v", start, r.Termination, r.X, err)
		}
	}
}

// The penalty is the same for all coefficients, so in effect it is far weaker on
// the large columns.
func TestLassoWithColumnsInMixedUnits(t *testing.T) {
	const rows, columns, lambda = 200, 20, 0.01
	for seed := range uint64(4) {
		w := newTwin(rand.New(rand.NewPCG(seed, 3)), rows, columns, 0, "none", false)
		for j, size := range floats.LogSpan(make([]float64, columns), 1, 1e4) {
			w.scale[j] = 1 / size
		}
		objective := func(u []float64) float64 {
			return w.loss(make([]float64, columns), u) + lambda*floats.Norm(inUnits[float64](w, u), 1)
		}
		// Coordinate descent, for columns of nearly unit length.
		best, grad := make([]float64, columns), make([]float64, columns)
		for k := range 40 * columns {
			j := k % columns
			w.loss(grad, best)
			v := best[j] - grad[j]
			best[j] = math.Copysign(max(math.Abs(v)-lambda*w.scale[j], 0), v)
		}

		p := twinProblem[float32](t, w)
		op := operator(t, prox.Scale(lambda, penalty.L1{}), space.Euclidean[float32](columns))
		eachMethod(t, func(t *testing.T, settings solve.Settings) {
			for _, p.Operator = range []solve.Operator[float32]{op, own[float32]{op}} {
				r := converge(t, p, make([]float32, columns), settings)
				if got, want := objective(wellScaled(w, r.X)), objective(best); math.Abs(got-want) > 1e-6*want {
					t.Errorf("seed %d, %T: the objective is %v, want %v", seed, p.Operator, got, want)
				}
			}
		})
	}
}

func TestUnevenMetric(t *testing.T) {
	unevenMetric[float64](t, 1e-6)
	unevenMetric[float32](t, 1e-4)
	unevenMetric[complex128](t, 1e-6)
	unevenMetric[complex64](t, 1e-4)
}

func unevenMetric[T kernels.Scalar](t *testing.T, tolerance float64) {
	t.Helper()
	const n, lambda = 12, 0.1
	p := randomProblem[T](7, 30, n, 0.3)
	X, err := space.Weighted[T](floats.LogSpan(p.metric, 1e-9, 1e9))
	if err != nil {
		t.Fatal(err)
	}
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		r := converge(t, solve.Problem[T]{Smooth: p.smooth, Operator: operator(t, prox.Scale(lambda, penalty.L1{}), X)}, make([]T, n), settings)
		if got := p.lassoViolation(r.X, lambda); got > tolerance {
			t.Errorf("%T: optimality is violated by %g", r.X, got)
		}
	})
}

// The groups of an operator of the caller's own rule out a step for each
// coordinate, and in float32 no one step moves both.
func TestStalledWhereNoStepServes(t *testing.T) {
	centre := []float32{1000, 3, 2, 1}
	op := operator(t, prox.Scale(1e-9, penalty.L2{}), space.Euclidean[float32](4))
	p := solve.Problem[float32]{Smooth: bowl([]float64{1e9, 1e-9, 1e9, 1e-9}, centre), Operator: own[float32]{op}}
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		r, err := solve.Minimize(t.Context(), p, []float32{0, 10, 0, 10}, settings)
		near := math.Abs(float64(r.X[1])-3) < 0.01 && math.Abs(float64(r.X[3])-1) < 0.01
		if err != nil || near != (r.Termination == solve.Converged) || !near && r.Termination != solve.Stalled {
			t.Errorf("%v at %v, error %v", r.Termination, r.X, err)
		}
	})
}

func TestSolvedReplacesTheTest(t *testing.T) {
	p, start := randomProblem[float64](2, 30, 10, 0.5).with(t, prox.Scale(0.01, penalty.L1{})), make([]float64, 10)
	for _, updates := range []int{0, 3} {
		p.Solved = func(_, _ []float64, p solve.Progress) bool { return p.Updates == updates }
		r, err := solve.Minimize(t.Context(), p, start, solve.Settings{Method: solve.Plain, Step: 0.01})
		if err != nil || r.Termination != solve.Converged || r.Evaluations != updates+1 {
			t.Errorf("%v with %+v, error %v", r.Termination, r.Progress, err)
		}
	}
	p.Solved = func(_, _ []float64, _ solve.Progress) bool { return false }
	if r, err := solve.Minimize(t.Context(), p, start, solve.Settings{}); err != nil || r.Termination != solve.Stalled || r.Mapping > 1e-12 {
		t.Errorf("%v with %+v, error %v", r.Termination, r.Progress, err)
	}
}

func TestLooserToleranceEndsSooner(t *testing.T) {
	p := randomProblem[float64](2, 40, 30, 0.8).with(t, prox.Scale(0.01, penalty.L1{}))
	var evaluations []int
	for _, tolerance := range []float64{1e-2, 1e-6, 1e-10} {
		r := converge(t, p, make([]float64, 30), solve.Settings{Tolerance: tolerance})
		if evaluations = append(evaluations, r.Evaluations); r.Mapping > tolerance {
			t.Errorf("the mapping is %g, above %g", r.Mapping, tolerance)
		}
	}
	if !slices.IsSorted(evaluations) {
		t.Errorf("the evaluations are %v", evaluations)
	}
}

func TestUnitsDoNotMatter(t *testing.T) {
	t.Run("float64", func(t *testing.T) { testUnits[float64](t, 9, 9, 1e-6) })
	// Larger offsets would leave float32 too few digits to hold the solution.
	t.Run("float32", func(t *testing.T) { testUnits[float32](t, 5, 1, 1e-5) })
}

func testUnits[T float32 | float64](t *testing.T, decades, offsetDecades, tolerance float64) {
	testkit.Check(t, func(r *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 7))
		w := drawTwin(random, rapid.SampledFrom(twinPenalties).Draw(r, "penalty"), rapid.Bool().Draw(r, "logistic"))
		solution := w.solution(t)
		best, start := w.objective(t, solution), w.disguise(random, decades, offsetDecades, solution)
		p := twinProblem[T](t, w)
		for _, c := range []struct {
			method       solve.Method
			operator     solve.Operator[T]
			mustConverge bool
		}{
			{solve.Accelerated, p.Operator, true},
			{solve.Accelerated, own[T]{p.Operator}, w.penalty != "groups"},
			{solve.Plain, p.Operator, false},
		} {
			p.Operator = c.operator
			result, err := solve.Minimize(t.Context(), p, inUnits[T](w, start), solve.Settings{Method: c.method, MaxUpdates: 3000})
			excess := w.objective(t, wellScaled(w, result.X))/best - 1
			if converged := result.Termination == solve.Converged; err != nil || converged && !(excess <= tolerance) || !converged && c.mustConverge {
				r.Fatal(fmt.Sprintf("%v, method %d, %T: %v at an excess of %g, error %v", w, c.method, c.operator, result.Termination, excess, err))
			}
		}
	})
}
