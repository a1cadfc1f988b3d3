package regress_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
)

// distortion is a well-scaled study, and the same in other units.
type distortion struct {
	twin, study study
	scales      []float64 // of the columns
	response    float64   // its scale
	duplicates  bool
	random      *rand.Rand
}

func (d *distortion) magnitude() float64 { return math.Pow(10, 18*d.random.Float64()-9) }

// distort draws a study with some duplicate columns, and rescales and shifts its
// columns, its response and the start by factors from 1e-9 to 1e9.
func distort(t *rapid.T) *distortion {
	d := &distortion{random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), response: 1}
	sometimes := func() bool { return d.random.IntN(3) == 0 }
	n, p := 40+d.random.IntN(60), 4+2*d.random.IntN(5)
	x, y := datasets.Correlated{Rows: n, Columns: p, Correlation: 0.7, Runs: 3, RunLength: 2}.Draw(d.random.Uint64())
	// With ten binary places, the data lose next to nothing to a shift.
	x.Apply(func(_, _ int, v float64) float64 { return math.Round(v*1024) / 1024 }, x)
	for range 2 {
		if sometimes() {
			d.duplicates = true
			x.SetCol(d.random.IntN(p), mat.Col(nil, d.random.IntN(p), x))
		}
	}
	d.twin = study{x: x, y: [][]float64{y}}
	if d.twin.settings.NoIntercept = sometimes(); sometimes() {
		d.twin = d.twin.classified()
		floats.Scale(0.9, d.twin.y[0]) // so that a minimiser exists
		floats.AddConst(0.05, d.twin.y[0])
	}
	shift := func() float64 {
		if d.twin.settings.NoIntercept {
			return 0
		}
		return math.Round(d.magnitude() * d.random.NormFloat64())
	}
	shifts := make([]float64, p)
	for j := range shifts {
		d.scales, shifts[j] = append(d.scales, d.magnitude()), shift()
	}
	d.study = d.twin.mapped(func(_, j int, v float64) float64 { return (v + shifts[j]) * d.scales[j] })
	if !d.twin.binomial {
		d.response, d.study.y = d.magnitude(), [][]float64{slices.Clone(y)}
		floats.AddConst(shift(), d.study.y[0])
		floats.Scale(d.response, d.study.y[0])
	}
	if sometimes() {
		start := &regress.Result{Intercepts: []float64{d.magnitude()}}
		for _, scale := range d.scales {
			start.Coefficients = append(start.Coefficients, d.magnitude()*d.random.NormFloat64()*d.response/scale)
		}
		d.study.settings.Start = start
	}
	return d
}

// each returns f of each column's scale.
func (d *distortion) each(f func(scale float64) float64) (values []float64) {
	for _, scale := range d.scales {
		values = append(values, f(scale))
	}
	return values
}

func TestUnitsDoNotMatter(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		d := distort(t)
		p, c, strength := len(d.scales), d.response, 0.2*math.Pow(1e-3, d.random.Float64())
		ones := slices.Repeat([]float64{1}, p)
		bounds := d.each(func(scale float64) float64 { return 0.3 * c / scale })
		pairs := [][2]prox.Functional{
			{nil, nil},
			{set.Orthant{}, set.Orthant{}},
			{prox.Scale(strength, penalty.SquaredL2{}), prox.Scale(strength, penalty.SquaredL2{})},
			{penalty.ElasticNet{L1: strength, L2: strength}, penalty.ElasticNet{L1: strength * c, L2: strength}},
			{prox.Scale(strength, penalty.Huber{Delta: 0.1}), prox.Scale(strength, penalty.Huber{Delta: 0.1 * c})},
			{regress.InDataUnits(lasso(strength)), regress.InDataUnits(prox.Scale(strength*c, penalty.L1{Weights: d.scales}))},
			{prox.Sum(lasso(strength), set.Box{Upper: []float64{0.3}}), prox.Sum(lasso(strength*c), set.Box{Upper: bounds})},
			{prox.Sum(penalty.SquaredL2{}, set.Hyperplane{Normal: ones, Offset: 1}), prox.Sum(penalty.SquaredL2{}, set.Hyperplane{Normal: d.scales, Offset: c})},
			{prox.Sum(penalty.SquaredL2{}, set.HalfSpace{Normal: ones, Offset: -1}), prox.Sum(penalty.SquaredL2{}, set.HalfSpace{Normal: d.scales, Offset: -c})},
			{
				prox.Translate(lasso(strength), slices.Repeat([]float64{0.3}, p)),
				prox.Translate(prox.Scale(strength*c, penalty.L1{Weights: d.scales}), bounds),
			},
		}
		for _, f := range append(screened(p), penalty.GroupL2{Groups: penalty.Blocks(2)}, penalty.L2{}, penalty.TotalVariation{}, penalty.LInf{}) {
			pairs = append(pairs, [2]prox.Functional{prox.Scale(strength, f), prox.Scale(strength*c, f)})
		}
		if d.study.settings.Start == nil { // another start may lead to another local minimum
			pairs = append(pairs, [2]prox.Functional{penalty.MCP{Lambda: strength, Gamma: 3}, penalty.MCP{Lambda: strength * c, Gamma: 3}})
		}
		for range 3 {
			pair := pairs[d.random.IntN(len(pairs))]
			d.study.with(pair[1]).checkObjective(t, fmt.Sprintf("%T%[1]v", pair[0]), c*c*d.twin.with(pair[0]).fit(t).Objective)
		}
	})
}

func TestUnitsDoNotMatterUnderAnyOptions(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		twin, d := drawStudy(t, seven), distortion{random: rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "units"), 0))}
		twin.settings.NoStandardize = false
		_, p := twin.x.Dims()
		shifts := make([]float64, p)
		for j := range shifts {
			if d.scales = append(d.scales, d.magnitude()); !twin.settings.NoIntercept {
				shifts[j] = d.magnitude() / 100
			} else if twin.scale(j) == 1 {
				d.scales[j] = 1 // the penalty takes a constant column as it is
			}
		}
		twin.mapped(func(_, j int, v float64) float64 { return (v + shifts[j]) * d.scales[j] }).checkObjective(t, fmt.Sprintf("%T", twin.penalty), twin.fit(t).Objective)
	})
}

// opaque hides all but the prox and the value of a functional.
type opaque struct{ op *prox.Operator[float64] }

func (opaque) Convex() bool                                { return true }
func (o opaque) Prox(dst, x []float64, step float64) error { return o.op.Prox(dst, x, step) }
func (o opaque) Value(x []float64) (float64, error)        { return o.op.Value(x) }

func TestOpaqueFunctionalsBesideAHugeOrTinyColumn(t *testing.T) {
	for _, c := range []float64{1e-9, 1e-4, 1e3, 1e7, 1e9, 1e12} {
		base := normal(1, 200, 4).raw().mapped(func(_, j int, v float64) float64 { return v * []float64{c, 1, 1, 1}[j] })
		for _, s := range []study{base, base.classified()} {
			for _, f := range []prox.Functional{
				set.L2Ball{Radius: 1}, set.L1Ball{Radius: 1}, set.Box{Lower: []float64{-0.5}, Upper: []float64{0}}, set.Simplex{Sum: 1},
				lasso(0.05), prox.Scale(0.05, penalty.L2{}), prox.Scale(0.05, penalty.TotalVariation{}), prox.Scale(0.1, penalty.SquaredL2{}),
			} {
				s.with(opaque{newOperator(t, f, 4)}).checkObjective(t, fmt.Sprintf("%T%[1]v at %g, binomial %v", f, c, s.binomial), s.with(f).fit(t).Objective)
			}
			// The first coefficient is positive, so its scale does not matter.
			twin := s.with(prox.Scale(0.1, prox.Distance(set.Orthant{})))
			twin.checkObjective(t, fmt.Sprint("distance at ", c), twin.mapped(func(_, j int, v float64) float64 { return v / []float64{c, 1, 1, 1}[j] }).fit(t).Objective)
		}
	}
}

// A penalty on coefficients of wildly different scales has no well-scaled twin. But a
// convex problem has one optimum, from any start, which no single coefficient improves on.
func TestUnstandardisedPenaltiesAtAnyScales(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		d := distort(t)
		p, size := len(d.scales), d.response/d.scales[0]
		choices := []prox.Functional{
			set.L2Ball{Radius: size}, set.L1Ball{Radius: size}, set.Simplex{Sum: size * d.scales[0] / slices.Max(d.scales)},
			prox.Scale(0.1*d.scales[0]*d.scales[0], penalty.SquaredL2{}),
		}
		for _, f := range append(screened(p), penalty.GroupL2{Groups: penalty.Blocks(2)}, penalty.L2{}, penalty.LInf{}) {
			choices = append(choices, prox.Scale(0.05*d.response*d.scales[0], f))
		}
		if !d.duplicates { // with them these may end Stalled: see TestTiesBesideDuplicates
			choices = append(choices, set.Monotone{}, prox.Scale(0.05*d.response*d.scales[0], penalty.TotalVariation{}))
		}
		s := d.study.raw().with(choices[d.random.IntN(len(choices))])
		what := fmt.Sprintf("%T%[1]v", s.penalty)
		cold := s
		cold.settings.Start, cold.settings.NoScreening, cold.settings.Solver.Tolerance = nil, true, 1e-9
		fit, err := regress.Fit(t.Context(), cold.problem(), cold.settings)
		if err != nil {
			t.Fatalf("%s: %v", what, err)
		}
		s.checkObjective(t, what, fit.Objective)

		// The twin's columns give the loss without cancellation.
		op, twin := newOperator(t, s.penalty, p), d.twin
		objective := func(beta []float64) float64 {
			at := &regress.Result{Coefficients: floats.MulTo(make([]float64, p), beta, d.scales), Intercepts: []float64{0}}
			floats.Scale(1/d.response, at.Coefficients)
			for range 40 { // gradient steps on the intercept
				if _, residuals := twin.loss(at); !twin.settings.NoIntercept {
					at.Intercepts[0] += floats.Sum(residuals) * map[bool]float64{false: 1, true: 4}[twin.binomial]
				}
			}
			loss, _ := twin.loss(at)
			value, _ := op.Value(beta)
			return loss*d.response*d.response + value
		}
		least := objective(fit.Coefficients)
		for j := range p {
			for _, move := range []float64{-0.1, -0.003, 0.003, 0.1} {
				beta := slices.Clone(fit.Coefficients)
				if beta[j] += move * d.response / d.scales[j]; objective(beta) < least*(1-1e-6) {
					t.Fatalf("%s: coefficient %d lowers the objective from %v to %v", what, j, least, objective(beta))
				}
			}
		}
	})
}

// Between two copies of a column, a slight one can take any coefficient: the copies make
// room for it by cancelling. So the optimum is that of least squares.
func TestOrderedDuplicatesCancel(t *testing.T) {
	distinct := normal(1, 80, 3).mapped(func(_, _ int, v float64) float64 { return math.Round(v*1024) / 1024 })
	want := distinct.leastSquares(t)
	for exponent := 10; exponent <= 70; exponent += 4 {
		s, scales := distinct.raw().with(set.Monotone{}), []float64{1, 0x1p-8, math.Ldexp(1, -exponent), 4}
		s.x = mat.NewDense(80, 4, nil)
		s.x.Apply(func(i, j int, _ float64) float64 { return distinct.x.At(i, []int{0, 2, 1, 0}[j]) * scales[j] }, s.x)
		if exponent < 30 { // nine digits
			s.checkObjective(t, fmt.Sprint("2^", exponent), want)
			continue
		}
		for name, p := range s.designs() {
			fit, err := regress.Fit(t.Context(), p, s.settings)
			if err != nil || fit.Termination != regress.Stalled && math.Abs(fit.Objective/want-1) > 1e-6 {
				t.Errorf("2^%d, %s: got %+v and error %v, want %v or Stalled", exponent, name, fit, err, want)
			}
		}
	}
}

// Fits that rounding leads different ways may stall, but none converges above another.
func TestTiesBesideDuplicates(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		d := distort(t)
		s := d.study.raw().with([]prox.Functional{set.Monotone{}, prox.Scale(0.05*d.response*d.scales[0], penalty.TotalVariation{})}[d.random.IntN(2)])
		least, converged := math.Inf(1), math.Inf(-1)
		for name, p := range s.designs() {
			for _, s.settings.Solver.Tolerance = range []float64{0, 1e-9} {
				fit, err := regress.Fit(t.Context(), p, s.settings)
				if err != nil || fit.Termination != regress.Converged && (fit.Termination != regress.Stalled || !d.duplicates) {
					t.Fatalf("%T, %s: got %+v and error %v", s.penalty, name, fit, err)
				}
				if least = min(least, fit.Objective); fit.Termination == regress.Converged {
					converged = max(converged, fit.Objective)
				}
			}
		}
		if converged > least*(1+1e-6) {
			t.Fatalf("%T: one fit converged at %v, and another reached %v", s.penalty, converged, least)
		}
	})
}
