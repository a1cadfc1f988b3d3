package regress_test

import (
	"cmp"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
)

// ownPoisson is the Poisson loss as a user would write it.
var ownPoisson = regress.Family{Link: regress.LogLink, Evaluate: func(value, slope, curvature, eta, y []float64) {
	for i, e := range eta {
		mean := math.Exp(e)
		value[i], slope[i], curvature[i] = mean-y[i]*e, mean-y[i], mean
	}
}}

func wholeNumbers(y []float64) []int {
	classes := make([]int, len(y))
	for i, v := range y {
		classes[i] = int(v)
	}
	return classes
}

func TestReferenceLosses(t *testing.T) {
	content, err := os.ReadFile("../testdata/losses.json")
	var cases []struct {
		Data, Loss string
		Y, Offsets []float64
		Penalty    recorded
		Objective  float64
	}
	if err = cmp.Or(err, json.Unmarshal(content, &cases)); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases, error %v", len(cases), err)
	}
	for _, c := range cases {
		name, f := c.Penalty.functional()
		t.Run(c.Data+"/"+c.Loss+"/"+name, func(t *testing.T) {
			if testing.Short() && c.Data != "diabetes" {
				t.Skip("slow under emulation")
			}
			x, _ := datasets.Public(t, c.Data, 0, 1)
			losses := []regress.Loss{regress.Multinomial(wholeNumbers(c.Y))}
			if c.Loss == "Poisson" {
				losses = []regress.Loss{regress.Poisson(c.Y), regress.Custom(ownPoisson, c.Y)}
			}
			for i, loss := range losses {
				for _, settings := range []regress.Settings{{}, {NoScreening: true}} {
					fit := mustFit(t, regress.Problem{X: regress.Dense(x), Loss: loss, Offsets: c.Offsets, Penalty: f}, settings)
					if math.Abs(fit.Objective/c.Objective-1) > 1e-6 {
						t.Errorf("loss %d, %+v: the objective is %v, want %v", i, settings, fit.Objective, c.Objective)
					}
				}
			}
		})
	}
}

var ownLogistic = regress.Family{Link: regress.LogitLink, Concurrent: true, Evaluate: func(value, slope, curvature, eta, y []float64) {
	for i, e := range eta {
		p := 1 / (1 + math.Exp(-e))
		value[i], slope[i], curvature[i] = math.Log(1+math.Exp(e))-y[i]*e, p-y[i], p*(1-p)
	}
}}

var ownHuber = regress.Family{Evaluate: func(value, slope, curvature, eta, y []float64) {
	for i, e := range eta {
		slope[i] = min(max(e-y[i], -1), 1)
		if value[i] = slope[i] * (e - y[i] - slope[i]/2); math.Abs(e-y[i]) < 1 {
			curvature[i] = 1
		}
	}
}}

var ownSquaredHinge = regress.Family{Evaluate: func(value, slope, curvature, eta, y []float64) {
	for i, e := range eta {
		if sign := 2*y[i] - 1; sign*e < 1 {
			value[i], slope[i], curvature[i] = (1-sign*e)*(1-sign*e), 2*(e-sign), 2
		}
	}
}}

// glm is a problem with weights and offsets, and a naive version of its loss.
type glm struct {
	x                *mat.Dense
	loss             regress.Loss
	y                [][]float64
	weights, offsets []float64
	family           regress.Family // nil for the multinomial
}

func everyLoss(seed uint64, n, p int) map[string]glm {
	s, source := drawn(seed, n, p), rand.NewPCG(seed, 1)
	random := rand.New(source)
	draw := func(n int, f func(i int) float64) []float64 {
		x := make([]float64, n)
		for i := range x {
			x[i] = f(i)
		}
		return x
	}
	signal := floats.ScaleTo(make([]float64, n), 1/stat.StdDev(s.y[0], nil), s.y[0])
	weights := draw(n, func(i int) float64 { return min(float64(i%11), 1) * (0.5 + random.Float64()) })
	offsets := draw(4*n, func(int) float64 { return random.NormFloat64() / 2 })
	counts := draw(n, func(i int) float64 {
		return distuv.Poisson{Lambda: math.Exp(signal[i] + offsets[i]), Src: source}.Rand()
	})
	binary := draw(n, func(i int) float64 { return math.Ceil(math.Tanh(signal[i] + random.NormFloat64())) })
	ownGaussian := regress.Family{Evaluate: func(value, slope, _, eta, y []float64) {
		for i, e := range eta {
			value[i], slope[i] = (e-y[i])*(e-y[i])/2, e-y[i]
		}
	}}
	all := map[string]glm{}
	add := func(name string, loss regress.Loss, family regress.Family, y ...[]float64) {
		all[name] = glm{s.x, loss, y, weights, offsets[:n*len(y)], family}
	}
	add("Gaussian", regress.Gaussian(signal, counts), ownGaussian, signal, counts)
	add("binomial", regress.Binomial(binary), ownLogistic, binary)
	add("Poisson", regress.Poisson(counts), ownPoisson, counts)
	add("two Poisson", regress.Poisson(counts, binary), ownPoisson, counts, binary)
	add("own logistic", regress.Custom(ownLogistic, binary), ownLogistic, binary)
	add("own Huber", regress.Custom(ownHuber, counts), ownHuber, counts)
	for more, name := range []string{"two classes", "three classes", "four classes"} {
		count := 2 + more
		classes := wholeNumbers(draw(n, func(i int) float64 {
			return min(float64(count)*distuv.UnitNormal.CDF(signal[i]/2+random.NormFloat64()), float64(count-1))
		}))
		var y [][]float64
		for k := range count {
			y = append(y, draw(n, func(i int) float64 { return map[bool]float64{true: 1}[classes[i] == k] }))
		}
		add(name, regress.Multinomial(classes), regress.Family{}, y...)
	}
	return all
}

func (g glm) problem(f prox.Functional) regress.Problem {
	return regress.Problem{X: regress.Dense(g.x), Loss: g.loss, Penalty: f, Weights: g.weights, Offsets: g.offsets}
}

// naive returns the loss of a fit, and its weighted residuals.
func (g glm) naive(fit *regress.Result) (loss float64, residuals []float64) {
	n, p := g.x.Dims()
	count, total := len(g.y), floats.Sum(g.weights)
	residuals = make([]float64, count*n)
	for i, w := range g.weights {
		eta, y, value, slope := make([]float64, count), make([]float64, count), make([]float64, count), make([]float64, count)
		for k := range eta {
			eta[k], y[k] = g.offsets[k*n+i]+fit.Intercepts[k]+floats.Dot(g.x.RawRowView(i), fit.Coefficients[k*p:][:p]), g.y[k][i]
		}
		if g.family.Evaluate != nil {
			g.family.Evaluate(value, slope, make([]float64, count), eta, y)
		} else {
			for k, e := range eta {
				value[k], slope[k] = y[k]*(floats.LogSumExp(eta)-e), math.Exp(e-floats.LogSumExp(eta))-y[k]
			}
		}
		for k := 0; k < count && w > 0; k++ {
			loss, residuals[k*n+i] = loss+w/total*value[k], -w/total*slope[k]
		}
	}
	return loss, residuals
}

// checkOptimal checks the objective, the optimality conditions and any certificate.
func (g glm) checkOptimal(t *testing.T, p regress.Problem, settings regress.Settings, fit *regress.Result) {
	t.Helper()
	s := study{x: g.x, y: g.y, weights: g.weights, penalty: p.Penalty, layout: p.Layout, unpenalized: p.Unpenalized, settings: settings}
	loss, residuals := g.naive(fit)
	s.checkStationary(t, fit, loss, residuals)
	if fit.Termination != regress.Converged {
		t.Fatalf("%v after %d updates", fit.Termination, fit.Updates)
	}
	for j, zero := range fit.Screening.Zero {
		if zero && fit.Coefficients[j] != 0 {
			t.Fatalf("coefficient %d is certified, but is %v", j, fit.Coefficients[j])
		}
	}
	if c := fit.Certificate; c != nil {
		if c.DualObjective > fit.Objective+1e-12 || c.Gap > 1e-4 {
			t.Fatalf("the objective is %v, with the certificate %+v", fit.Objective, c)
		}
		c, err := regress.Certify(t.Context(), p, fit, settings)
		if err != nil {
			t.Fatal(err)
		}
		s.checkFree(t, c.Dual, 1e-12)
		checkNear(t, "dual point", c.Dual, residuals, 1e-4)
	}
}

func TestEveryLossAlongPaths(t *testing.T) {
	for shape, size := range [][2]int{{90, 6}, {40, 90}} {
		for name, g := range everyLoss(uint64(shape), size[0], size[1]) {
			if testing.Short() && shape > 0 && name != "Poisson" {
				continue
			}
			t.Run(name, func(t *testing.T) {
				for variant, f := range []prox.Functional{penalty.L1{}, penalty.L1{}, penalty.ElasticNet{L1: 1, L2: 0.5}, penalty.L2{}, penalty.Fused{L1: 1, Fusion: 0.5}} {
					p, settings := g.problem(f), regress.Settings{NoIntercept: variant == 2}
					switch variant {
					case 1:
						p.Unpenalized, p.X = []int{1}, study{x: g.x, y: g.y}.designs()["sparse"].X
					case 3:
						p.Layout = regress.AcrossResponses
					case 4:
						p.Layout = regress.WithinResponses
					}
					path, err := regress.FitPath(t.Context(), p, regress.Grid{Count: 5, Ratio: 0.03}, settings)
					if err != nil {
						t.Fatal(variant, err)
					}
					if first := path.Fits[0]; variant != 1 && (floats.Norm(first.Coefficients, 1) > 1e-9 || math.Abs(first.DevianceExplained()) > 1e-9 || path.Fits[1].Nonzeros() == 0) {
						t.Errorf("variant %d starts wrongly:\n%v", variant, path)
					}
					for i, fit := range path.Fits {
						p.Penalty = path.Penalties[i]
						g.checkOptimal(t, p, settings, fit)
					}
				}
			})
		}
	}
}

// A lasso on two classes works on one of them. That must not show.
func TestTwoClassesShareTheirDifference(t *testing.T) {
	const n, features = 60, 100
	g := everyLoss(3, n, features)["two classes"]
	for _, layout := range []regress.Layout{regress.WholeMatrix, regress.WithinResponses, regress.AcrossResponses} {
		p, settings := g.problem(lasso(0.05)), regress.Settings{NoStandardize: layout == regress.WithinResponses}
		p.Layout, p.Unpenalized = layout, []int{4}[:layout/regress.AcrossResponses]
		// A start with equal classes costs the penalty much, and does nothing for the loss.
		settings.Start = &regress.Result{Coefficients: slices.Repeat([]float64{0.1}, 2*features), Intercepts: []float64{0, 0}}
		fit := mustFit(t, p, settings)
		g.checkOptimal(t, p, settings, fit)
		checkNear(t, "second class", fit.Coefficients[features:], floats.ScaleTo(make([]float64, features), -1, fit.Coefficients[:features]), 1e-12)
		s := fit.Screening
		if marked := len(slices.DeleteFunc(slices.Clone(s.Zero), func(zero bool) bool { return !zero })); marked != s.Certified || marked < features {
			t.Errorf("%d zeros are marked, and %d counted", marked, s.Certified)
		}
		if c, err := regress.Certify(t.Context(), p, settings.Start, settings); err != nil || c.Gap < 0.05*0.1*features {
			t.Errorf("the start has the certificate %+v, and the error %v", c, err)
		}
	}
}

func TestNewLossesAreScreenedSafely(t *testing.T) {
	all := everyLoss(2, 60, 200)
	for _, name := range []string{"Poisson", "three classes"} {
		p := all[name].problem(lasso(0.12))
		whole := mustFit(t, p, regress.Settings{NoScreening: true})
		for _, updates := range []int{1, 2, 4, 1000} {
			var settings regress.Settings
			settings.Solver.MaxUpdates = updates
			fit, err := regress.Fit(t.Context(), p, settings)
			if err != nil || fit.Certificate.DualObjective > whole.Objective+1e-12 || updates == 1000 && fit.Screening.Certified < len(fit.Coefficients)*3/4 {
				t.Fatalf("%s: %+v, with error %v", name, fit, err)
			}
			for j, zero := range fit.Screening.Zero {
				if zero && whole.Coefficients[j] != 0 {
					t.Errorf("%s: after %d updates coefficient %d is certified, but is %v", name, updates, j, whole.Coefficients[j])
				}
			}
		}
	}
}

// Counts in other units, a common offset and rescaled columns all leave the model as it is.
func TestNewLossesInAnyUnits(t *testing.T) {
	for seed := range uint64(3) {
		all := everyLoss(seed, 50, 8)
		for _, scale := range []float64{1e-9, 1e-3, 1e4, 1e9} {
			for _, name := range []string{"Poisson", "own Poisson", "three classes", "own Huber"} {
				g := all[strings.Replace(name, "own P", "P", 1)]
				twin := mustFit(t, g.problem(lasso(0.02)), regress.Settings{})
				p, factor, y := g.problem(nil), 1.0, slices.Clone(g.y[0])
				switch name {
				case "Poisson":
					factor, p.Loss = scale, regress.Poisson(floats.ScaleTo(y, scale, y))
				case "own Poisson":
					factor, p.Loss = scale, regress.Custom(ownPoisson, floats.ScaleTo(y, scale, y))
				case "own Huber":
					floats.AddConst(min(scale, 1e7), y)
					p.Loss = regress.Custom(ownHuber, y)
				}
				var x mat.Dense
				x.Apply(func(_, j int, v float64) float64 { return (v + 1e4) * math.Pow(scale, float64(j%3-1)) }, g.x)
				p.X, p.Penalty, p.Offsets = regress.Dense(&x), lasso(0.02*factor), slices.Clone(g.offsets)
				floats.AddConst(1e3, p.Offsets)
				fit, err := regress.Fit(t.Context(), p, regress.Settings{})
				if err != nil || fit.Termination != regress.Converged || math.Abs(fit.Deviance/factor/twin.Deviance-1) > 1e-5 ||
					math.Abs(fit.NullDeviance/factor/twin.NullDeviance-1) > 1e-7 {
					t.Errorf("seed %d, %s times %g: %+v with error %v, want the deviances %v and %v", seed, name, scale, fit, err, twin.Deviance, twin.NullDeviance)
				}
			}
		}
	}
}

func TestSeparationUnderNewLosses(t *testing.T) {
	column := func(x ...float64) regress.Design { return regress.Dense(mat.NewDense(len(x), 1, x)) }
	line, marked := column(1, 2, 3, 4, 5, 6), column(0, 0, 0, 0, 1, 1)
	mcp := penalty.MCP{Lambda: 0.01, Gamma: 3}
	for name, c := range map[string]struct {
		x       regress.Design
		loss    regress.Loss
		penalty prox.Functional
		want    regress.Termination
	}{
		"zero counts":          {marked, regress.Poisson([]float64{3, 0, 2, 5, 0, 0}), nil, regress.Separated},
		"zero and huge counts": {marked, regress.Poisson([]float64{3e12, 0, 2e12, 5e12, 0, 0}), nil, regress.Separated},
		"zero and tiny counts": {marked, regress.Poisson([]float64{3e-9, 0, 2e-9, 5e-9, 0, 0}), nil, regress.Separated},
		"zero counts, MCP":     {marked, regress.Poisson([]float64{3, 0, 2, 5, 0, 0}), mcp, regress.Separated},
		"zero counts, own":     {marked, regress.Custom(ownPoisson, []float64{3, 0, 2, 5, 0, 0}), nil, regress.Separated},
		"zero counts, lasso":   {marked, regress.Poisson([]float64{3, 0, 2, 5, 0, 0}), lasso(1e-7), regress.Converged},
		"zero counts, orthant": {marked, regress.Poisson([]float64{3, 0, 2, 5, 0, 0}), set.Orthant{}, regress.Converged},
		"one count at the end": {line, regress.Poisson([]float64{0, 0, 0, 0, 0, 4}), nil, regress.Separated},
		"one count within":     {line, regress.Poisson([]float64{0, 0, 0, 0, 4, 0}), nil, regress.Converged},
		"ordered classes":      {line, regress.Multinomial([]int{0, 0, 1, 1, 2, 2}), nil, regress.Separated},
		"one class apart":      {line, regress.Multinomial([]int{0, 1, 0, 1, 2, 2}), nil, regress.Separated},
		"one class apart, MCP": {line, regress.Multinomial([]int{0, 1, 0, 1, 2, 2}), mcp, regress.Separated},
		"one class absent":     {marked, regress.Multinomial([]int{0, 1, 2, 2, 0, 1}), nil, regress.Separated},
		"mixed classes":        {line, regress.Multinomial([]int{0, 1, 2, 0, 1, 2}), nil, regress.Converged},
		"classes, weak lasso":  {line, regress.Multinomial([]int{0, 0, 1, 1, 2, 2}), lasso(1e-7), regress.Converged},
		"own logistic":         {line, regress.Custom(ownLogistic, []float64{0, 0, 0, 1, 1, 1}), nil, regress.Separated},
		"own logistic, quasi":  {marked, regress.Custom(ownLogistic, []float64{0, 1, 0, 1, 1, 1}), nil, regress.Separated},
		"own squared hinge":    {line, regress.Custom(ownSquaredHinge, []float64{0, 0, 0, 1, 1, 1}), nil, regress.Converged},
	} {
		fit, err := regress.Fit(t.Context(), regress.Problem{X: c.x, Loss: c.loss, Penalty: c.penalty}, regress.Settings{})
		if err != nil || fit.Termination != c.want || fit.Updates > 100 {
			t.Errorf("%s: %+v with error %v, want %v", name, fit, err, c.want)
		}
	}
}

// ownLogistic overflows at a predictor of 710, which these paths reach.
func TestOverflowOnSeparatedClassesIsNoError(t *testing.T) {
	for seed, size := range map[uint64][2]int{2: {120, 60}, 521: {40, 90}, 866: {120, 60}, 1233: {40, 90}} {
		p := everyLoss(seed, size[0], size[1])["own logistic"].problem(penalty.MCP{Lambda: 1, Gamma: 3})
		path, err := regress.FitPath(t.Context(), p, regress.Grid{Count: 20, Ratio: 0.02}, regress.Settings{})
		if err != nil || path.Fits[19].Termination != regress.Separated {
			t.Errorf("seed %d: the error is %v, and the path\n%v", seed, err, path)
		}
	}
}

func TestBadResponsesAndOffsets(t *testing.T) {
	counts, classes := regress.Poisson([]float64{1, 0, 2}), regress.Multinomial([]int{0, 1, 2})
	own := func(f func(e float64) (value, slope float64)) regress.Loss {
		return regress.Custom(regress.Family{Evaluate: func(value, slope, _, eta, _ []float64) {
			for i, e := range eta {
				value[i], slope[i] = f(e)
			}
		}}, []float64{1, 2, 3})
	}
	for want, p := range map[string]regress.Problem{
		"-1 in row 2":                      {Loss: regress.Poisson([]float64{1, 0, -1})},
		"response 1 is 0 in every row":     {Loss: regress.Poisson([]float64{1, 0, 1}, make([]float64, 3))},
		"response 0 has 2 rows":            {Loss: regress.Poisson([]float64{1, 0})},
		"class 1 is empty":                 {Loss: regress.Multinomial([]int{0, 2, 2})},
		"class 2 is empty":                 {Loss: regress.Multinomial([]int{0, 1, math.MaxInt})},
		"class 0 is empty":                 {Loss: classes, Weights: []float64{0, 1, 1}},
		"row 1 has class -3":               {Loss: regress.Multinomial([]int{0, -3, 1})},
		"single class: all 3":              {Loss: regress.Multinomial([]int{0, 0, 0})},
		"classes have 0 rows":              {Loss: regress.Multinomial(nil)},
		"2 offsets, but X has 3":           {Loss: counts, Offsets: []float64{1, 2}},
		"for each of 3 responses":          {Loss: classes, Offsets: []float64{1, 2, 3}},
		"offset in row 1 is -Inf":          {Loss: counts, Offsets: []float64{1, math.Inf(-1), 3}},
		"response 2 in row 0 is NaN":       {Loss: classes, Offsets: []float64{6: math.NaN(), 8: 0}},
		"Evaluate is nil":                  {Loss: regress.Custom(regress.Family{}, []float64{1, 2, 3})},
		"as with a single class":           {Loss: regress.Custom(ownLogistic, []float64{1, 1, 1})},
		"no lower bound in row 1":          {Loss: regress.Custom(ownPoisson, []float64{1, -1, 1})},
		"the slope is wrong":               {Loss: own(func(e float64) (float64, float64) { return (e - 1) * (e - 1), 2 * (1 - e) })},
		"in row 0 at a predictor of 0, wa": {Loss: own(func(e float64) (float64, float64) { return -math.Log(e), -1 / e })},
	} {
		p.X = regress.Dense(mat.NewDense(3, 1, []float64{1, 2, 4}))
		if _, err := regress.Fit(t.Context(), p, regress.Settings{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want %q", err, want)
		}
	}
}
