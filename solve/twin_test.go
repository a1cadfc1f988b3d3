package solve_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// twin is a regression in well-scaled variables u, and the same problem in other
// units: x = scale∘(u + shift), with the objective gain·(objective + constant).
type twin struct {
	a        [][]float64
	y        []float64
	logistic bool
	penalty  string

	scale, shift   []float64
	gain, constant float64
}

const strength = 0.05

var twinPenalties = []string{"none", "lasso", "box", "simplex", "variation", "groups"}

// newTwin draws a problem whose columns share a part, and leaves its units alone.
func newTwin(random *rand.Rand, rows, columns int, shared float64, penalty string, logistic bool) *twin {
	w := &twin{logistic: logistic, penalty: penalty, gain: 1, scale: slices.Repeat([]float64{1}, columns), shift: make([]float64, columns)}
	for range rows {
		row, common := make([]float64, columns), random.NormFloat64()
		for j := range row {
			row[j] = (1-shared)*random.NormFloat64() + shared*common
		}
		y := row[0] - row[1]/2 + row[columns-1]/2 + random.NormFloat64()
		if logistic {
			y = math.Copysign(1, y+random.NormFloat64())
		}
		w.a, w.y = append(w.a, row), append(w.y, y)
	}
	return w
}

// loss is the smooth term of the well-scaled problem.
func (w *twin) loss(grad, u []float64) (value float64) {
	clear(grad)
	n := float64(len(w.a))
	for i, row := range w.a {
		eta := floats.Dot(row, u)
		slope := eta - w.y[i]
		if margin := w.y[i] * eta; w.logistic {
			value += max(-margin, 0) + math.Log1p(math.Exp(-math.Abs(margin)))
			slope = -w.y[i] / (1 + math.Exp(margin))
		} else {
			value += slope * slope / 2
		}
		floats.AddScaled(grad, slope/n, row)
	}
	return value / n
}

// run is the number of neighbouring variables that the penalty needs in one unit.
func (w *twin) run() int {
	switch w.penalty {
	case "simplex", "variation":
		return len(w.scale)
	case "groups":
		return 2
	}
	return 1
}

// functional is the penalty on x, without the shift.
func (w *twin) functional() prox.Functional {
	var weights, lower, upper []float64
	for j := 0; j < len(w.scale); j += w.run() {
		c := w.scale[j]
		weights, lower, upper = append(weights, w.gain*strength/c), append(lower, c*(w.shift[j]-0.25)), append(upper, c*(w.shift[j]+0.5))
	}
	switch w.penalty {
	case "lasso":
		return penalty.L1{Weights: weights}
	case "box":
		return prox.Indicator(set.Box{Lower: lower, Upper: upper})
	case "simplex":
		return prox.Indicator(set.Simplex{Sum: w.scale[0]})
	case "variation":
		return prox.Scale(weights[0], penalty.TotalVariation{})
	case "groups":
		return penalty.GroupL2{Groups: penalty.Blocks(2), Weights: weights}
	}
	return prox.Scale(0, penalty.L1{})
}

// wellScaled returns u for x.
func wellScaled[T float32 | float64](w *twin, x []T) []float64 {
	u := make([]float64, len(x))
	for j, v := range x {
		u[j] = (float64(v) - float64(T(w.scale[j]*w.shift[j]))) / w.scale[j]
	}
	return u
}

// inUnits returns x for u.
func inUnits[T float32 | float64](w *twin, u []float64) []T {
	x := make([]T, len(u))
	for j, v := range u {
		x[j] = T(w.scale[j] * (v + w.shift[j]))
	}
	return x
}

func twinProblem[T float32 | float64](t testing.TB, w *twin) solve.Problem[T] {
	n, f := len(w.scale), w.functional()
	if w.penalty != "box" && floats.Norm(w.shift, 1) > 0 {
		f = prox.Translate(f, inUnits[T](w, make([]float64, n)))
	}
	partial := make([]float64, n)
	return solve.Problem[T]{Operator: operator(t, f, space.Euclidean[T](n)), Smooth: func(grad, x []T) float64 {
		value := w.loss(partial, wellScaled(w, x))
		for j := range grad {
			grad[j] = T(w.gain * partial[j] / w.scale[j])
		}
		return w.gain * (value + w.constant)
	}}
}

// plain returns the well-scaled problem.
func (w *twin) plain() *twin {
	n := len(w.scale)
	return &twin{a: w.a, y: w.y, logistic: w.logistic, penalty: w.penalty, gain: 1, scale: slices.Repeat([]float64{1}, n), shift: make([]float64, n)}
}

// objective is that of the well-scaled problem. Rounding may have left u just
// outside a constraint, which is not held against it.
func (w *twin) objective(t testing.TB, u []float64) float64 {
	op, v := twinProblem[float64](t, w.plain()).Operator, slices.Clone(u)
	if w.penalty == "box" || w.penalty == "simplex" {
		if err := op.Prox(v, u, 1); err != nil {
			t.Fatal(err)
		}
	}
	value, err := op.Value(v)
	if err != nil {
		t.Fatal(err)
	}
	return value + w.loss(make([]float64, len(u)), v)
}

// solution solves the well-scaled problem by FISTA with restarts, which shares
// nothing with the package but the prox.
func (w *twin) solution(t testing.TB) []float64 {
	n, op := len(w.scale), twinProblem[float64](t, w.plain()).Operator
	step := 0.0
	for _, row := range w.a {
		step += floats.Dot(row, row) / float64(len(w.a))
	}
	step = 1 / step
	u, ahead, next, grad := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	for k, total := 0.0, 0; total < 100_000; k, total = k+1, total+1 {
		w.loss(grad, ahead)
		if err := op.Prox(next, floats.AddScaledTo(grad, ahead, -step, grad), step); err != nil {
			t.Fatal(err)
		}
		if floats.Distance(next, ahead, 2) < 1e-13 {
			break
		}
		floats.SubTo(grad, next, u)
		if floats.Dot(grad, floats.SubTo(ahead, ahead, next)) > 0 {
			k = 0
		}
		floats.AddScaledTo(ahead, next, k/(k+3), grad)
		copy(u, next)
	}
	return next
}

// disguise draws new units, each over the given decades either way, and returns
// a start in the well-scaled variables.
func (w *twin) disguise(random *rand.Rand, decades, offsetDecades float64, solution []float64) (start []float64) {
	maybe := func(decades float64) float64 {
		return math.Pow(10, decades*(2*random.Float64()-1)*float64(random.IntN(2)))
	}
	offset := func() float64 {
		return math.Pow(10, offsetDecades*random.Float64()) * float64(random.IntN(3)-1)
	}
	common, each, shifted := maybe(decades), random.IntN(2) == 0, float64(random.IntN(2))
	for j := range w.scale {
		if w.scale[j] = common; j%w.run() != 0 {
			w.scale[j] = w.scale[j-1]
		} else if each {
			w.scale[j] = maybe(decades)
		}
		w.shift[j] = shifted * offset()
	}
	w.gain, w.constant = maybe(decades), offset()
	start = make([]float64, len(w.scale))
	if kind := random.IntN(4); kind > 0 {
		distance := []float64{1: 0, 2: 1, 3: math.Pow(10, decades*(2*random.Float64()-1))}[kind]
		for j := range start {
			start[j] = solution[j] + distance*random.NormFloat64()
		}
	}
	return start
}

func (w *twin) String() string {
	return fmt.Sprintf("%s, logistic %v, %d×%d, scales %.0e to %.0e, shift %.0e, gain %.0e, constant %.0e", w.penalty, w.logistic,
		len(w.a), len(w.scale), slices.Min(w.scale), slices.Max(w.scale), floats.Norm(w.shift, math.Inf(1)), w.gain, w.constant)
}

// drawTwin draws a problem, of which one in three has two equal columns.
func drawTwin(random *rand.Rand, penalty string, logistic bool) *twin {
	w := newTwin(random, 60, 2+2*random.IntN(5), []float64{0, 0.5, 0.8}[random.IntN(3)], penalty, logistic)
	if random.IntN(3) == 0 {
		for _, row := range w.a {
			row[len(row)-1] = row[0]
		}
	}
	return w
}

// An offset of 1e4 leaves float32 three digits. The result must be about as good as the solution's neighbours.
func TestOffsetsThatLeaveFewDigits(t *testing.T) {
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		for seed := range 90 {
			if testing.Short() && seed == 18 {
				break
			}
			random := rand.New(rand.NewPCG(uint64(seed), 8))
			w := drawTwin(random, twinPenalties[seed%6], seed/6%2 == 1)
			solution, start := w.solution(t), make([]float64, len(w.shift))
			for j := range w.shift {
				w.shift[j], start[j] = math.Copysign(1e4*float64(1+seed/12%3), random.NormFloat64()), random.NormFloat64()
			}
			best, allowed := w.objective(t, solution), 1e-5
			for range 8 {
				x := inUnits[float32](w, solution)
				for j := range x {
					x[j] = math.Nextafter32(x[j], float32(math.Inf(random.IntN(2)-1)))
				}
				allowed = max(allowed, 3*(w.objective(t, wellScaled(w, x))-best))
			}
			r, err := solve.Minimize(t.Context(), twinProblem[float32](t, w), inUnits[float32](w, start), settings)
			if excess := w.objective(t, wellScaled(w, r.X)) - best; err != nil || excess > allowed || r.Termination == solve.UpdateLimit {
				t.Errorf("seed %d, %v: %v with an excess of %.2g, want %.2g, error %v", seed, w, r.Termination, excess, allowed, err)
			}
		}
	})
}
