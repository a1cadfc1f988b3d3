package solve_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// inpainting fills in two thirds of a signal that is long enough for the solver to put off its allocations.
func inpainting(t *testing.T) (p solve.Problem[float64], n int) {
	n = 4096
	random := rand.New(rand.NewPCG(1, 1))
	known := random.Perm(n)[:n/3]
	y := make([]float64, len(known))
	for k, i := range known {
		y[k] = math.Sin(float64(i)/100) + float64(i/700%2) + 0.01*random.NormFloat64()
	}
	smooth, err := solve.LeastSquares(linear.Chain(linear.Selection[float64](n, known),
		linear.Adjoint(linear.Wavelet[float64](linear.Daubechies(2), 5, n))), y)
	if err != nil {
		t.Fatal(err)
	}
	return solve.Problem[float64]{Smooth: smooth, Operator: operator(t, prox.Scale(0.005, penalty.L1{}), space.Euclidean[float64](n))}, n
}

func TestFewerGradientsThanFISTA(t *testing.T) {
	p, n := inpainting(t)
	x, next, y, grad := make([]float64, n), make([]float64, n), make([]float64, n), make([]float64, n)
	for k := 1; k <= 200; k++ {
		p.Smooth(grad, y)
		for i := range y {
			y[i] -= grad[i] // L is 1
		}
		if err := p.Operator.Prox(next, y, 1); err != nil {
			t.Fatal(err)
		}
		for i := range y {
			x[i], y[i] = next[i], next[i]+float64(k-1)/float64(k+2)*(next[i]-x[i])
		}
		if k%50 != 0 {
			continue
		}
		target, _ := p.Operator.Value(x)
		target += p.Smooth(grad, x)
		last := math.Inf(1)
		r, err := solve.Minimize(t.Context(), p, make([]float64, n), solve.Settings{Progress: func(now solve.Progress) bool {
			if now.Objective > last {
				t.Errorf("update %d raises the objective from %v to %v", now.Updates, last, now.Objective)
			}
			last = now.Objective
			return now.Objective > target
		}})
		if err != nil || r.Objective > target || 10*r.Evaluations > 9*k {
			t.Errorf("%d iterations of FISTA reach %v, and %d gradients %v, error %v", k, target, r.Evaluations, r.Objective, err)
		}
	}
}

// An update with momentum does not take the mapping at its own point, but a result must.
func TestResultHasItsOwnMapping(t *testing.T) {
	p, n := inpainting(t)
	r, err := solve.Minimize(t.Context(), p, make([]float64, n), solve.Settings{Progress: func(p solve.Progress) bool { return p.Updates < 13 }})
	z, mapping := make([]float64, n), 0.0
	if p.Smooth(z, r.X); err == nil {
		err = p.Operator.(*prox.Operator[float64]).ProxGrad(z, r.X, slices.Clone(z), r.Step)
	}
	for i := range z {
		mapping = max(mapping, math.Abs(z[i]-r.X[i])/r.Step)
	}
	if err != nil || math.Abs(r.Mapping-mapping) > 1e-12 {
		t.Errorf("the mapping is %v, want %v, error %v", r.Mapping, mapping, err)
	}
}

// These problems have more variables than L-BFGS has memory, so they start with momentum.
func TestMomentumInAnyUnits(t *testing.T) {
	for seed := range 12 {
		random := rand.New(rand.NewPCG(uint64(seed), 9))
		w := newTwin(random, 150, 24, 0.5, twinPenalties[seed%6], seed/6%2 == 1)
		solution := w.solution(t)
		best, start := w.objective(t, solution), w.disguise(random, 6, 6, solution)
		r := converge(t, twinProblem[float64](t, w), inUnits[float64](w, start), solve.Settings{})
		if excess := w.objective(t, wellScaled(w, r.X))/best - 1; !(excess <= 1e-6) {
			t.Errorf("seed %d, %v: the objective is %.2g too high", seed, w, excess)
		}
	}
}

func TestLeastSquaresRefusals(t *testing.T) {
	a := linear.Gradient[float64](2)
	for want, c := range map[string]struct {
		a *linear.Map[float64]
		b []float64
	}{
		"is nil": {nil, nil}, "shape[0]": {linear.Gradient[float64](0), nil},
		"b has length 1": {a, []float64{1}}, "non-finite": {a, []float64{1, math.NaN()}},
	} {
		if _, err := solve.LeastSquares(c.a, c.b); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
