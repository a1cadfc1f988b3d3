package regress_test

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/space"
)

// study is a problem in plain terms, with naive versions of what a fit computes.
type study struct {
	x           *mat.Dense
	y           [][]float64
	binomial    bool
	penalty     prox.Functional
	weights     []float64
	unpenalized []int
	layout      regress.Layout
	settings    regress.Settings
}

// failer is a *testing.T or a *rapid.T.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

func drawn(seed uint64, rows, columns int) study {
	x, y := datasets.Correlated{Rows: rows, Columns: columns, Correlation: 0.5, Runs: 2, RunLength: 2}.Draw(seed)
	// Columns get their own scales and means.
	x.Apply(func(_, j int, v float64) float64 { return (v + float64(j%3)) * []float64{1, 3, 0.4, 1.7}[j%4] }, x)
	return study{x: x, y: [][]float64{y}}
}

func (s study) classified() study {
	s.y, s.binomial = slices.Clone(s.y), true
	for k, y := range s.y {
		s.y[k] = datasets.Classes(y)
	}
	return s
}

func (s study) with(f prox.Functional) study {
	s.penalty = f
	return s
}

func (s study) problem() regress.Problem {
	loss := regress.Gaussian(s.y...)
	if s.binomial {
		loss = regress.Binomial(s.y...)
	}
	return regress.Problem{X: regress.Dense(s.x), Loss: loss, Penalty: s.penalty, Weights: s.weights, Unpenalized: s.unpenalized, Layout: s.layout}
}

func (s study) fit(t failer) *regress.Result {
	t.Helper()
	return mustFit(t, s.problem(), s.settings)
}

func mustFit(t failer, p regress.Problem, settings regress.Settings) *regress.Result {
	t.Helper()
	fit, err := regress.Fit(t.Context(), p, settings)
	if err != nil {
		t.Fatalf("%v", err)
	}
	if fit.Termination != regress.Converged || fit.Mapping > fit.Tolerance {
		t.Fatalf("%v with %+v", fit.Termination, fit.Progress)
	}
	return fit
}

func (s study) weight(i int) float64 {
	if s.weights == nil {
		return 1 / float64(len(s.y[0]))
	}
	return s.weights[i] / floats.Sum(s.weights)
}

// scale is what the penalty multiplies coefficient j by.
func (s study) scale(j int) float64 {
	column := mat.Col(nil, j, s.x)
	if s.settings.NoStandardize || floats.Min(column) == floats.Max(column) {
		return 1
	}
	return stat.PopStdDev(column, s.weights)
}

// blocks returns the vectors that the penalty sees, of a matrix given by its entries.
func (s study) blocks(entry func(k, j int) float64) [][]float64 {
	_, p := s.x.Dims()
	byKey := make([][]float64, max(p, len(s.y)))
	for k := range s.y {
		for j := range p {
			if key := []int{0, k, j}[s.layout]; !slices.Contains(s.unpenalized, j) {
				byKey[key] = append(byKey[key], entry(k, j))
			}
		}
	}
	return slices.DeleteFunc(byKey, func(b []float64) bool { return b == nil })
}

func newOperator(t failer, f prox.Functional, n int) *prox.Operator[float64] {
	t.Helper()
	op, err := prox.New(f, space.Euclidean[float64](n))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return op
}

// loss returns the loss of a fit, and its weighted residuals.
func (s study) loss(fit *regress.Result) (loss float64, residuals []float64) {
	_, p := s.x.Dims()
	for k, ys := range s.y {
		for i, y := range ys {
			eta := fit.Intercepts[k] + floats.Dot(s.x.RawRowView(i), fit.Coefficients[k*p:][:p])
			term, mean := (y-eta)*(y-eta)/2, eta
			if s.binomial {
				term, mean = floats.LogSumExp([]float64{0, eta})-y*eta, 1/(1+math.Exp(-eta))
			}
			loss, residuals = loss+s.weight(i)*term, append(residuals, s.weight(i)*(y-mean))
		}
	}
	return loss, residuals
}

// product returns that of column j with response k's part of theta.
func (s study) product(theta []float64, k, j int) float64 {
	n := len(s.y[k])
	return floats.Dot(mat.Col(nil, j, s.x), theta[k*n:][:n])
}

// checkFree checks that theta is orthogonal to the columns that have no penalty.
func (s study) checkFree(t failer, theta []float64, tolerance float64) {
	t.Helper()
	for k, y := range s.y {
		if sum := floats.Sum(theta[k*len(y):][:len(y)]); !s.settings.NoIntercept && math.Abs(sum) > tolerance {
			t.Fatalf("response %d: the residuals add up to %g", k, sum)
		}
		for _, j := range s.unpenalized {
			if g := s.product(theta, k, j); math.Abs(g) > 10*tolerance {
				t.Fatalf("response %d: the product with unpenalised column %d is %g", k, j, g)
			}
		}
	}
}

// checkOptimal checks the reported objective, the optimality conditions and any certificate.
func (s study) checkOptimal(t failer, fit *regress.Result) {
	t.Helper()
	loss, residuals := s.loss(fit)
	if s.checkStationary(t, fit, loss, residuals); fit.Certificate != nil {
		s.checkCertificate(t, fit)
	}
}

// checkStationary checks the objective and the optimality conditions, given the loss and the weighted residuals.
func (s study) checkStationary(t failer, fit *regress.Result, loss float64, residuals []float64) {
	t.Helper()
	_, p := s.x.Dims()
	objective := loss
	s.checkFree(t, residuals, 1e-5)
	descent := s.blocks(func(k, j int) float64 { return s.product(residuals, k, j) / s.scale(j) })
	for b, z := range s.blocks(func(k, j int) float64 { return fit.Coefficients[k*p+j] * s.scale(j) }) {
		const step = 0.01
		op, image := newOperator(t, s.penalty, len(z)), make([]float64, len(z))
		value, err := op.Value(z)
		if err = cmp.Or(err, op.Prox(image, floats.AddScaledTo(image, z, step, descent[b]), step)); err != nil {
			t.Fatalf("%v", err)
		}
		if objective += value; floats.Distance(image, z, math.Inf(1)) > 1e-4*step {
			t.Fatalf("block %d is no fixed point: %v goes to %v", b, z, image)
		}
	}
	if math.Abs(objective-fit.Objective) > 1e-11*(1+math.Abs(objective)) {
		t.Fatalf("the objective is %v, but %v is reported", objective, fit.Objective)
	}
}

// checkCertificate checks that the dual point is feasible, and has the reported objective.
func (s study) checkCertificate(t failer, fit *regress.Result) {
	t.Helper()
	c := fit.Certificate
	if c.Dual == nil { // as in a path
		var err error
		if c, err = regress.Certify(t.Context(), s.problem(), fit, s.settings); err != nil {
			t.Fatalf("%v", err)
		}
	}
	s.checkFree(t, c.Dual, 1e-12)
	// The dual ball of a seminorm is what its prox takes to 0.
	for _, g := range s.blocks(func(k, j int) float64 { return s.product(c.Dual, k, j) / s.scale(j) }) {
		if err := newOperator(t, s.penalty, len(g)).Prox(g, g, 1); err != nil || floats.Norm(g, math.Inf(1)) > 1e-11 {
			t.Fatalf("the dual point is outside the ball by %v, error %v", g, err)
		}
	}
	dual := 0.0
	for k, ys := range s.y {
		for i, y := range ys {
			w := s.weight(i)
			switch theta := c.Dual[k*len(ys)+i]; {
			case w == 0 && theta == 0:
			case s.binomial:
				q := y - theta/w
				if q < -1e-12 || q > 1+1e-12 {
					t.Fatalf("the dual mean of sample %d is %v", i, q)
				}
				dual += w * stat.Entropy([]float64{max(q, 0), max(1-q, 0)})
			default:
				dual += y*theta - theta*theta/(2*w)
			}
		}
	}
	if math.Abs(dual-c.DualObjective) > 1e-10*(1+dual) || math.Abs(fit.Objective-dual-c.Gap) > 1e-10*(1+dual) {
		t.Fatalf("the dual objective is %v, but %v is reported, with gap %v to %v", dual, c.DualObjective, c.Gap, fit.Objective)
	}
}

func checkNear(t failer, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if !floats.EqualApprox(got, want, tolerance) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func lasso(lambda float64) prox.Functional { return prox.Scale(lambda, penalty.L1{}) }

// screened returns the four penalties that are screened, on n coefficients.
func screened(n int) []prox.Functional {
	weights := make([]float64, n)
	for k := range weights {
		weights[k] = 1.5 - float64(k)/float64(n)
	}
	return []prox.Functional{
		penalty.L1{}, penalty.SLOPE{Weights: weights},
		penalty.Clustered{L1: 0.7, Fusion: 0.6 / float64(n)}, penalty.Fused{L1: 0.6, Fusion: 0.8},
	}
}

// seven returns all penalties that have full support.
func seven(n int) []prox.Functional {
	return append(screened(n), penalty.SquaredL2{}, penalty.ElasticNet{L1: 1, L2: 0.5}, penalty.GroupL2{Groups: penalty.Labels(pairs(n))})
}

func pairs(n int) []int {
	labels := make([]int, n)
	for j := range labels {
		labels[j] = j / 2
	}
	return labels
}
