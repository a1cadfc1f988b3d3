package solve_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

var splitSeeds = flag.Int("split.seeds", 2, "how many draws of each kind of problem Split is tried on")

func split[T kernels.Scalar](t testing.TB, p solve.Composite[T], start []T, settings solve.Settings) solve.Result[T] {
	t.Helper()
	result, err := solve.Split(t.Context(), p, start, settings)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// reachesOptimum solves a problem in other units with defaults. It must converge, unless
// mayStall is set, and whenever it says that it has, it must be right.
func reachesOptimum[T kernels.Scalar](t *testing.T, s solved, u units, mayStall bool) {
	t.Helper()
	if kernels.IsComplex[T]() && s.isReal() {
		return
	}
	r, tolerance := restate[T](t, s.model, u), 1e-5
	if kernels.IsNarrow[T]() {
		tolerance = 1e-4 + 0x1p-21*u.offset // rounding the data moves the optimum by about so much
	}
	result := split(t, r.Composite, r.start, solve.Settings{})
	objective, violation := s.at(r.plain(result.X))
	reported, slack := result.Objective/math.Pow(10, u.value), tolerance*math.Abs(s.optimum)
	where := fmt.Sprintf("%s on %T in %+v: %v after %d updates", s.name, r.start, u, result.Termination, result.Updates)
	switch {
	case result.Termination == solve.Stalled && mayStall:
	case result.Termination != solve.Converged, !(math.Abs(objective-s.optimum) <= slack), !(math.Abs(reported-s.optimum) <= slack):
		t.Errorf("%s, at %v, reported as %v, want %v", where, objective, reported, s.optimum)
	case violation > 10*tolerance*max(1, kernels.MaxModulus(s.pieces[len(s.pieces)-1].centre)):
		t.Errorf("%s, with a constraint violated by %v", where, violation)
	case !mayStall && !(result.Gap/math.Pow(10, u.value) >= reported-s.optimum-slack/50):
		t.Errorf("%s, with the gap %v below the excess %v", where, result.Gap, reported-s.optimum)
	}
}

func TestSplitReachesTheReferenceOptima(t *testing.T) {
	for _, s := range referenceSplits(t) {
		reachesOptimum[float64](t, s, units{}, false)
		reachesOptimum[float32](t, s, units{}, false)
		if !testing.Short() {
			reachesOptimum[complex128](t, s, units{}, false)
			reachesOptimum[complex64](t, s, units{}, false)
		}
	}
}

// TestSplitInAnyUnits compares problems in other units with their twins in plain ones.
func TestSplitInAnyUnits(t *testing.T) {
	seeds := *splitSeeds
	if testing.Short() {
		seeds = 1
	}
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 3))
		power := func(most float64) float64 { return most * (2*random.Float64() - 1) }
		for k, s := range drawModels(seed) {
			if testing.Short() && k%4 != 0 {
				continue
			}
			twin := restate[float64](t, s.model, units{})
			s.optimum, _ = s.at(split(t, twin.Composite, twin.start, solve.Settings{Tolerance: 1e-8, MaxUpdates: 20_000}).X)
			s.name = fmt.Sprint(s.name, " ", seed)
			scaled := func(most float64) units { return units{length: power(most), value: power(most), gain: power(most)} }
			reachesOptimum[float64](t, s, scaled(30), false)
			reachesOptimum[complex128](t, s, scaled(9), false)
			reachesOptimum[float32](t, s, scaled(9), false)
			reachesOptimum[complex64](t, s, scaled(9), false)
			far, shifted := scaled(9), scaled(9)
			far.start, shifted.offset, shifted.start = math.Pow(10, power(9)), math.Pow(10, 4+power(3)), float64(k%2)
			reachesOptimum[float64](t, s, far, false)
			reachesOptimum[float64](t, s, shifted, false)
			mixed := scaled(9)
			mixed.columns, mixed.rows, mixed.weights, mixed.start = 4+power(2), 4+power(2), 3*float64(k%2), 10
			if strings.HasPrefix(s.name, "fused lasso") { // which in such units can take all the updates that it is allowed
				mixed.columns, mixed.weights = 1, 0
			}
			reachesOptimum[float64](t, s, mixed, false)
			reachesOptimum[float32](t, s, units{offset: math.Pow(10, 2+power(1.5))}, true)
		}
	}
}

func ball(radius float64, centre ...float64) prox.Functional {
	return prox.Translate(prox.Indicator(set.L2Ball{Radius: radius}), centre)
}

func TestSplitReportsConstraintsThatDoNotMeet(t *testing.T) {
	twice := [][]float64{{1, 2, 0}, {0, 1, -1}, {1, 2, 0}}
	image := drawModels(0)[0]
	for name, m := range map[string]model{
		"two balls":          {3, []piece{{kind: "L2Ball", weight: 1}, {kind: "L2Ball", weight: 1, centre: []float64{2, 1, 0}}}},
		"a narrow gap":       {3, []piece{{kind: "L1", weight: 1}, {kind: "Box", weight: 1}, {kind: "L2Ball", weight: 1, centre: []float64{2.01, 0, 0}}}},
		"two boxes":          {3, []piece{{kind: "Smooth", weight: 1}, {kind: "Box", weight: 1}, {kind: "Box", weight: 1, centre: []float64{0, 3, 0}}}},
		"equations":          {3, []piece{{kind: "L1", weight: 1}, {kind: "Box", matrix: twice, centre: []float64{1, 1, 2}}}},
		"no positive answer": {3, []piece{{kind: "SquaredL2", weight: 1}, {kind: "Orthant"}, {kind: "Box", matrix: twice, centre: []float64{-1, 1, -1}}}},
		"a zero map":         {3, []piece{{kind: "L1", weight: 1}, {kind: "Orthant", matrix: [][]float64{{0, 0, 0}}, centre: []float64{1}}}},
		"a steep image": {image.n, append(slices.Clone(image.pieces), piece{kind: "Box", weight: 1},
			piece{kind: "L2Ball", weight: 0.1, shape: []int{image.n}, centre: slices.Repeat([]float64{0.1}, image.n)})},
	} {
		check := func(u units, termination solve.Termination, progress solve.Progress) {
			if termination != solve.Infeasible || !math.IsInf(progress.Objective, 1) {
				t.Errorf("%s in %+v: %v after %d updates, at %v", name, u, termination, progress.Updates, progress.Objective)
			}
		}
		for _, u := range []units{{}, {length: 9, value: -5, gain: 3}, {length: -9, gain: -4, start: 1e4}, {offset: 1e6}} {
			r := restate[float64](t, m, u)
			result := split(t, r.Composite, r.start, solve.Settings{})
			check(u, result.Termination, result.Progress)
		}
		r := restate[float32](t, m, units{length: 2})
		result := split(t, r.Composite, r.start, solve.Settings{})
		check(r.units, result.Termination, result.Progress)
	}
}

func TestSplitReportsAnUnboundedObjective(t *testing.T) {
	for name, m := range map[string]model{
		"a slope":     {2, []piece{{kind: "Linear", weight: 1}}},
		"a weak norm": {2, []piece{{kind: "Linear", weight: 1}, {kind: "L1", weight: 0.4, matrix: [][]float64{{1, 1}, {1, -1}, {0, 1}}}}},
		"a wedge":     {2, []piece{{kind: "Linear", weight: 1}, {kind: "Orthant", matrix: [][]float64{{-1, 0}, {2, -1}}, centre: []float64{1, -3}}}},
		"a level":     {9, []piece{{kind: "Linear", weight: 1e-3}, {kind: "GroupL2", weight: 1, shape: []int{3, 3}}}},
	} {
		for _, u := range []units{{}, {length: 9, value: -5, gain: 3}, {length: -9, start: 1e4}} {
			r, narrow := restate[float64](t, m, u), restate[float32](t, m, u)
			if result := split(t, r.Composite, r.start, solve.Settings{}); result.Termination != solve.Unbounded {
				t.Errorf("%s in %+v: %v after %d updates, at %v", name, u, result.Termination, result.Updates, result.Objective)
			}
			if result := split(t, narrow.Composite, narrow.start, solve.Settings{}); result.Termination != solve.Unbounded {
				t.Errorf("%s in %+v, in float32: %v after %d updates, at %v", name, u, result.Termination, result.Updates, result.Objective)
			}
		}
	}
}

// No relative error falls where the optimum is 0.
func TestSplitReachesAnObjectiveOfZero(t *testing.T) {
	a := [][]float64{{1, 2, 0}, {0, 1, -1}, {3, 0, 1}, {1, 1, 1}}
	b := (&piece{matrix: a}).apply([]float64{1, -2, 0.3})
	for name, m := range map[string]model{
		"sets that meet":   {3, []piece{{kind: "L2Ball", weight: 1}, {kind: "L2Ball", weight: 1, centre: []float64{1.5, 1, 0}}}},
		"exact squares":    {3, []piece{{kind: "SquaredL2", weight: 1, matrix: a, centre: b}}},
		"exact deviations": {3, []piece{{kind: "L1", weight: 1, matrix: a, centre: b}, {kind: "Box", weight: 5}}},
		"exact smooth":     {3, []piece{{kind: "Smooth", weight: 1, matrix: a, centre: b}, {kind: "Box", weight: 9, matrix: a}}},
		"the origin":       {3, []piece{{kind: "L1", weight: 1, matrix: a}, {kind: "SquaredL2", weight: 1, matrix: a}}},
		"a cone's tip":     {3, []piece{{kind: "Linear", weight: 0.1}, {kind: "L1", weight: 1, matrix: a}}},
		"a flat image":     {9, []piece{{kind: "SquaredL2", weight: 1, centre: slices.Repeat([]float64{0.7}, 9)}, {kind: "GroupL2", weight: 1, shape: []int{3, 3}}}},
		"one term":         {3, []piece{{kind: "L1", weight: 1, centre: b[:3]}}},
	} {
		check := func(u units, x []float64, termination solve.Termination, updates int, tolerance float64) {
			if objective, violation := m.at(x); termination != solve.Converged || !(max(math.Abs(objective), violation) <= tolerance) {
				t.Errorf("%s in %+v: %v after %d updates, at %v with the violation %v", name, u, termination, updates, objective, violation)
			}
		}
		for _, u := range []units{{}, {start: 1}, {length: 9, value: -5, gain: 3, start: 1e6}} {
			r, narrow := restate[float64](t, m, u), restate[float32](t, m, u)
			result := split(t, r.Composite, r.start, solve.Settings{MaxUpdates: 5000})
			check(u, r.plain(result.X), result.Termination, result.Updates, 1e-9)
			single := split(t, narrow.Composite, narrow.start, solve.Settings{MaxUpdates: 5000})
			check(u, narrow.plain(single.X), single.Termination, single.Updates, 1e-4)
		}
	}
}

// With columns that nearly repeat, the residuals are small long before the objective is near its optimum.
func TestSplitDoesNotRestInAFlatValley(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	for _, kind := range []string{"SquaredL2", "L1"} {
		for _, offset := range []float64{1e2, 1e4, 1e6, 1e8} {
			var centred, shifted [][]float64
			var y []float64
			for range 30 {
				v := random.NormFloat64()
				centred, shifted, y = append(centred, []float64{1, v}), append(shifted, []float64{1, offset + v}), append(y, 2*v+random.NormFloat64())
			}
			solution := func(a [][]float64) solve.Result[float64] {
				r := restate[float64](t, model{2, []piece{{kind: kind, weight: 1, matrix: a, centre: y}}}, units{})
				return split(t, r.Composite, r.start, solve.Settings{MaxUpdates: 20_000})
			}
			want, got := solution(centred), solution(shifted)
			if got.Termination == solve.Converged && got.Objective > want.Objective*(1+1e-5) || got.Termination > solve.Stalled {
				t.Errorf("%s at the offset %g: %v at %v, want %v", kind, offset, got.Termination, got.Objective, want.Objective)
			}
		}
	}
}

// The gradient settles the units of x, in which one column of the matrix outweighs the others.
func TestSplitSeesPastALongColumn(t *testing.T) {
	fit := drawModels(0)[8].pieces[1]
	for _, kind := range []string{"SquaredL2", "Smooth", "L1"} {
		for _, length := range []float64{1e5, 1e9, 1e14} {
			// The twin has the long column's element in other units.
			long, differences := make([][]float64, len(fit.matrix)), make([][]float64, 7)
			for i, row := range fit.matrix {
				long[i] = append([]float64{length * row[0]}, row[1:]...)
			}
			for i := range differences {
				differences[i] = make([]float64, 8)
				differences[i][i], differences[i][i+1] = -1, 1
			}
			differences[0][0] /= length
			solution := func(a [][]float64, variation piece) solve.Result[float64] {
				r := restate[float64](t, model{8, []piece{{kind: kind, weight: 1, matrix: a, centre: fit.centre}, variation}}, units{})
				return split(t, r.Composite, r.start, solve.Settings{MaxUpdates: 5000})
			}
			want := solution(fit.matrix, piece{kind: "L1", weight: 0.1, matrix: differences})
			got := solution(long, piece{kind: "L1", weight: 0.1, shape: []int{8}})
			if want.Termination != solve.Converged || got.Termination == solve.Converged && got.Objective > want.Objective*(1+1e-5) {
				t.Errorf("%s with the length %g: %v at %v, want %v", kind, length, got.Termination, got.Objective, want.Objective)
			}
		}
	}
}

func TestSplitAgreesWithTheExactProx(t *testing.T) {
	y := drawModels(1)[0].pieces[0].centre
	in, want := space.Euclidean[float64](len(y)), make([]float64, len(y))
	if err := operator(t, prox.Scale(0.4, penalty.TotalVariation{}), in).Prox(want, y, 1); err != nil {
		t.Fatal(err)
	}
	wavelet := linear.Wavelet[float64](linear.Daubechies(2), 2, len(y))
	coefficients := make([]float64, len(y))
	wavelet.Apply(coefficients, y)
	variation := solve.Term[float64]{F: prox.Scale(0.4, penalty.L1{}), A: linear.Gradient[float64](len(y))}
	for name, fidelity := range map[string]solve.Term[float64]{
		"plain":        {F: prox.Translate(penalty.SquaredL2{}, y)},
		"raised":       {F: prox.AddConst(prox.Translate(penalty.SquaredL2{}, y), 1e12)},
		"in a basis":   {F: prox.Translate(penalty.SquaredL2{}, coefficients), A: wavelet},
		"as a dual":    {F: prox.Translate(penalty.SquaredL2{}, y), A: linear.Identity(in)},
		"with a twist": {F: prox.Conjugate(prox.Sum(penalty.SquaredL2{}, penalty.Linear{C: y}))},
	} {
		result := split(t, solve.Composite[float64]{Space: in, Terms: []solve.Term[float64]{variation, fidelity}}, make([]float64, len(y)), solve.Settings{Tolerance: 1e-10})
		for i := range want {
			if result.Termination != solve.Converged || !(math.Abs(result.X[i]-want[i]) <= 1e-4) {
				t.Fatalf("%s: %v after %d updates with x[%d] = %v, want %v", name, result.Termination, result.Updates, i, result.X[i], want[i])
			}
		}
	}
}

func TestSplitWarmStart(t *testing.T) {
	for _, s := range drawModels(2) {
		r := restate[float64](t, s.model, units{length: 3})
		cold := split(t, r.Composite, r.start, solve.Settings{})
		r.Dual = cold.Dual
		kept := slices.Clone(cold.Dual[len(cold.Dual)-1])
		warm := split(t, r.Composite, cold.X, solve.Settings{Step: cold.Step, Tolerance: 1e-5})
		if warm.Termination != solve.Converged || warm.Updates > cold.Updates/2 || math.Abs(warm.Objective/cold.Objective-1) > 1e-4 {
			t.Errorf("%s: %v at %v after %d updates, where a cold start takes %d to %v",
				s.name, warm.Termination, warm.Objective, warm.Updates, cold.Updates, cold.Objective)
		}
		if !slices.Equal(kept, cold.Dual[len(cold.Dual)-1]) {
			t.Errorf("%s: the dual that it was given has changed", s.name)
		}
	}
}

func TestSplitGapBoundsTheExcess(t *testing.T) {
	for _, s := range referenceSplits(t)[:9] {
		r := restate[float64](t, s.model, units{})
		for _, updates := range []int{3, 30, 0} {
			result := split(t, r.Composite, r.start, solve.Settings{MaxUpdates: updates})
			if !(result.Gap >= result.Objective-s.optimum*(1+1e-7)) || updates == 0 && !(result.Gap <= 1e-4*s.optimum) {
				t.Errorf("%s after %d updates: the gap is %v, and the excess %v", s.name, result.Updates, result.Gap, result.Objective-s.optimum)
			}
		}
	}
}

func TestSplitProgress(t *testing.T) {
	for _, s := range drawModels(3) {
		r := restate[float64](t, s.model, units{})
		quiet := split(t, r.Composite, r.start, solve.Settings{MaxUpdates: 37})
		var seen []solve.Progress
		watched := split(t, r.Composite, r.start, solve.Settings{MaxUpdates: 37, Progress: func(p solve.Progress) bool {
			seen = append(seen, p)
			return true
		}})
		if !slices.Equal(quiet.X, watched.X) || len(seen) != watched.Updates || seen[len(seen)-1] != watched.Progress || watched.Termination != solve.UpdateLimit {
			t.Errorf("%s: %v after %d calls, with %+v", s.name, watched.Termination, len(seen), watched.Progress)
		}
		stopped := split(t, r.Composite, r.start, solve.Settings{Progress: func(p solve.Progress) bool { return p.Updates < 7 }})
		objective, violation := s.at(stopped.X)
		if violation > 1e-12 {
			objective = math.Inf(1)
		}
		if stopped.Termination != solve.Stopped || stopped.Progress != seen[6] || math.Abs(stopped.Objective/objective-1) > 1e-12 {
			t.Errorf("%s: %v with %+v, want the objective %v", s.name, stopped.Termination, stopped.Progress, objective)
		}

		ctx, cancel := context.WithCancel(t.Context())
		cancelled, err := solve.Split(ctx, r.Composite, r.start, solve.Settings{Progress: func(p solve.Progress) bool {
			if p.Updates == 7 {
				cancel()
			}
			return true
		}})
		if cancel(); !errors.Is(err, context.Canceled) || cancelled.Termination != solve.Failed || !slices.Equal(cancelled.X, stopped.X) {
			t.Errorf("%s: %v after %d updates: %v", s.name, cancelled.Termination, cancelled.Updates, err)
		}
	}
}

func TestSplitUpdatesDoNotAllocate(t *testing.T) {
	if testkit.Race {
		t.Skip("the race detector empties pools")
	}
	for _, s := range drawModels(4) {
		r := restate[float64](t, s.model, units{})
		allocations := func(updates int) float64 {
			return testkit.AllocsPerRun(3, func() {
				split(t, r.Composite, r.start, solve.Settings{MaxUpdates: updates, Tolerance: 1e-15, Progress: func(solve.Progress) bool { return true }})
			})
		}
		// The first test of the gap builds a conjugate.
		if few, many := allocations(20), allocations(300); many > few+2 {
			t.Errorf("%s: %v allocations for 20 updates, and %v for 300", s.name, few, many)
		}
	}
}

// Entropy has no gradient outside the orthant, and an unbounded curvature inside it.
func TestSplitKeepsSmoothInsideItsConstraint(t *testing.T) {
	p := solve.Composite[float64]{
		Space: space.Euclidean[float64](3),
		Smooth: func(grad, x []float64) (value float64) {
			for i, v := range x {
				if v < 1e-9 {
					t.Fatalf("Smooth is called at %v", x)
				}
				grad[i], value = math.Log(v)+1, value+v*math.Log(v)
			}
			return value
		},
		Terms: []solve.Term[float64]{
			{F: penalty.L1{}, A: linear.Gradient[float64](3)},
			{F: prox.Indicator(set.Box{Lower: []float64{1e-9}, Upper: []float64{10}})},
		},
	}
	result := split(t, p, []float64{-1, 20, 0.5}, solve.Settings{})
	if result.Termination != solve.Converged || math.Abs(result.Objective+3/math.E) > 1e-5 {
		t.Errorf("%v at %v after %d updates, want 1/e throughout", result.Termination, result.X, result.Updates)
	}
}

// failing is a convex functional whose prox fails after some calls.
type failing struct{ calls *int }

var errFailing = errors.New("it has failed")

func (f failing) Convex() bool                     { return true }
func (f failing) Value([]float64) (float64, error) { return 0, nil }
func (f failing) Prox(dst, x []float64, _ float64) error {
	if *f.calls++; *f.calls > 25 {
		return errFailing
	}
	copy(dst, x)
	return nil
}

func TestSplitErrors(t *testing.T) {
	type (
		problem = solve.Composite[float64]
		term    = solve.Term[float64]
	)
	in, gradient := space.Euclidean[float64](4), linear.Gradient[float64](4)
	data, variation := term{F: prox.Translate(penalty.L1{}, []float64{1, 5, 2, 7})}, term{F: penalty.SquaredL2{}, A: gradient}
	with := func(other term) problem { return problem{Space: in, Terms: []term{data, other}} }
	smooth := func(gain, sign float64) problem {
		return problem{Space: in, Terms: []term{data, variation}, Smooth: func(grad, x []float64) float64 {
			for i := range x {
				grad[i] = gain * (x[i] - 9)
			}
			return sign * (kernels.Inner(x, x)/2 - 9*(x[0]+x[1]+x[2]+x[3]))
		}}
	}
	for want, p := range map[string]problem{
		"term 1: its functional is not convex": with(term{F: penalty.L0{}, A: gradient}),
		"term 1: prox: nil":                    with(term{}),
		"term 1: linear: the map takes 5":      with(term{F: penalty.L1{}, A: linear.Gradient[float64](5)}),
		"term 1: linear: the map from 4":       with(term{F: penalty.L1{}, A: linear.New(in, in, gradient.Apply, gradient.Apply, linear.Traits{})}),
		"term 1: it has failed":                {Space: in, Terms: []term{data, {F: failing{new(int)}, A: gradient}, variation}},
		"term 1: its dual has length 1":        {Space: in, Terms: []term{data, variation}, Dual: [][]float64{nil, {1}}},
		"the field Dual has 1 entries":         {Space: in, Terms: []term{data, variation}, Dual: [][]float64{nil}},
		"needs Smooth or a term":               {Space: in},
		"start has length 4":                   {Terms: []term{data}},
		"the number of workers":                {Space: in, Terms: []term{data}, Workers: -1},
		"non-finite value":                     smooth(math.NaN(), 1),
		"its gradient does not belong":         smooth(3, 1),
		"smooth term is not convex":            smooth(-1, -1),
	} {
		result, err := solve.Split(t.Context(), p, []float64{1, 2, 3, 4}, solve.Settings{})
		if err == nil || !strings.Contains(err.Error(), want) || result.Termination != solve.Failed {
			t.Errorf("%v: the error is %v, want %q", result.Termination, err, want)
		}
	}
	if result := split(t, problem{Terms: []term{{F: penalty.L1{}}, {F: ball(1)}}}, nil, solve.Settings{}); result.Termination != solve.Converged {
		t.Errorf("a problem with no variables ends as %v", result.Termination)
	}
}
