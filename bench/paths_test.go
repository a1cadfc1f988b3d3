package bench

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
)

// pathAccuracy is the relative excess of the objective that no point of a path may have.
const pathAccuracy = 1e-8

// sample is a design in our form and in the peers', and responses with the variance 1.
type sample struct {
	x      regress.Design
	arrays arrays
	y      [][]float64
}

type source func(b *testing.B) sample

func denseSample(x *mat.Dense, y ...[]float64) sample {
	for _, y := range y {
		floats.Scale(1/stat.PopStdDev(y, nil), y) // glmnet's ridge term is then ours
	}
	return sample{regress.Dense(x), arrays{"x": x.RawMatrix().Data}, y}
}

func public(name string, response, responses int) source {
	return func(b *testing.B) sample { return denseSample(datasets.Public(b, name, response, responses)) }
}

func correlated(rows, columns, features int) (*mat.Dense, []float64) {
	return datasets.Correlated{Rows: rows, Columns: columns, Correlation: 0.6, Runs: features, RunLength: 1}.Draw(1)
}

func drawn(rows, columns, features int) source {
	return func(*testing.B) sample { return denseSample(correlated(rows, columns, features)) }
}

// withResponses has several responses, which depend on the same 40 features.
func withResponses(rows, columns, responses int) source {
	return func(*testing.B) sample {
		x, _ := correlated(rows, columns, 0)
		random, y := rand.New(rand.NewPCG(2, 0)), make([][]float64, responses)
		for k := range y {
			for range rows {
				y[k] = append(y[k], random.NormFloat64())
			}
			for j := range 40 {
				floats.AddScaled(y[k], random.NormFloat64(), mat.Col(nil, j*columns/40, x))
			}
		}
		return denseSample(x, y...)
	}
}

// inGroups has orthonormal groups of columns, the only ones on which grpreg's penalty is GroupL2.
func inGroups(rows, columns, size int) source {
	return func(*testing.B) sample {
		x, y := correlated(rows, columns, 40)
		for j := range columns {
			column := mat.Col(nil, j, x)
			floats.AddConst(-stat.Mean(column, nil), column)
			for i := j - j%size; i < j; i++ {
				other := mat.Col(nil, i, x)
				floats.AddScaled(column, -floats.Dot(column, other)/float64(rows), other)
			}
			floats.Scale(1/stat.PopStdDev(column, nil), column)
			x.SetCol(j, column)
		}
		return denseSample(x, y)
	}
}

// scattered is sparse, with count(j) positive entries in column j. Every twentieth column matters.
func scattered(rows, columns int, count func(j int) int) source {
	return func(*testing.B) sample {
		random, y := rand.New(rand.NewPCG(1, 0)), make([]float64, rows)
		start, row, values := []int{0}, []int{}, []float64{}
		for j := range columns {
			beta, gap := random.NormFloat64(), rows/count(j)
			for k := range count(j) {
				i, v := k*gap+random.IntN(gap), random.ExpFloat64()
				if row, values = append(row, i), append(values, v); j%20 == 0 {
					y[i] += beta * v
				}
			}
			start = append(start, len(row))
		}
		for i := range y {
			y[i] += random.NormFloat64()
		}
		floats.Scale(1/stat.PopStdDev(y, nil), y)
		asFloats := func(index []int) (f []float64) {
			for _, i := range index {
				f = append(f, float64(i))
			}
			return f
		}
		return sample{regress.Sparse(rows, columns, start, row, values), arrays{"x": values, "start": asFloats(start), "row": asFloats(row)}, [][]float64{y}}
	}
}

// pathRow is a path in glmnet's terms.
type pathRow struct {
	title  string
	source source
	family string  // "" is gaussian
	ridge  float64 // 1 − alpha
	box    *set.Box
	group  int // the size of a group
}

// problem returns the row's problem, and its responses as the peers take them.
func (r pathRow) problem(s sample) (p regress.Problem, y []float64) {
	p, y = regress.Problem{X: s.x, Loss: regress.Gaussian(s.y...), Penalty: penalty.L1{}}, slices.Concat(s.y...)
	switch r.family {
	case "binomial":
		y = datasets.Classes(y)
		p.Loss = regress.Binomial(y)
	case "poisson":
		for i, v := range y {
			y[i] = math.Round(math.Exp(v))
		}
		p.Loss = regress.Poisson(y)
	case "multinomial": // the class is that of the largest response
		classes := make([]int, len(s.y[0]))
		for i := range classes {
			for k := range s.y {
				if s.y[k][i] > s.y[classes[i]][i] {
					classes[i] = k
				}
			}
			y[i] = float64(classes[i])
		}
		p.Loss, y = regress.Multinomial(classes), y[:len(classes)]
	case "mgaussian":
		p.Penalty, p.Layout = penalty.L2{}, regress.AcrossResponses
	}
	switch {
	case r.ridge > 0:
		p.Penalty = penalty.ElasticNet{L1: 1 - r.ridge, L2: r.ridge}
	case r.box != nil:
		p.Penalty = prox.Sum(p.Penalty, *r.box)
	case r.group > 0:
		p.Penalty = penalty.GroupL2{Groups: penalty.Blocks(r.group)}
	}
	return p, y
}

func pathRows() []pathRow {
	within := func(lower, upper float64) *set.Box { return &set.Box{Lower: []float64{lower}, Upper: []float64{upper}} }
	even := scattered(15_000, 4000, func(int) int { return 75 })
	text := scattered(10_000, 20_000, func(j int) int { return 5 + 50_000/(j+20) }) // by Zipf's law
	return []pathRow{
		{title: "lasso, diabetes", source: public("diabetes", 0, 1)},
		{title: "lasso, permeability", source: public("permeability", 0, 1)},
		{title: "lasso, tecator", source: public("tecator", 1, 3)},
		{title: "lasso, 500x10000", source: drawn(500, 10_000, 40)},
		{title: "lasso, 20000x200", source: drawn(20_000, 200, 40)},
		{title: "lasso, 600000x25", source: drawn(600_000, 25, 10)},
		{title: "lasso, 1500x2000, 1000 true", source: drawn(1500, 2000, 1000)},
		{title: "lasso, sparse 15000x4000", source: even},
		{title: "lasso in a box, 400x6000", source: drawn(400, 6000, 40), box: within(-0.15, 0.15)},
		{title: "positive lasso, 60x15000", source: drawn(60, 15_000, 10), box: within(0, math.Inf(1))},
		{title: "elastic net, 500x5000", source: drawn(500, 5000, 40), ridge: 0.8},
		{title: "group lasso, 500x4000", source: inGroups(500, 4000, 5), group: 5},
		{title: "multi-task, 400x4000x4", source: withResponses(400, 4000, 4), family: "mgaussian"},
		{title: "logistic lasso, 600x6000", source: drawn(600, 6000, 40), family: "binomial"},
		{title: "logistic lasso, 20000x200", source: drawn(20_000, 200, 40), family: "binomial"},
		{title: "logistic lasso, sparse 10000x20000", source: text, family: "binomial"},
		{title: "logistic elastic net, 1200x2500", source: drawn(1200, 2500, 40), family: "binomial", ridge: 0.85},
		{title: "logistic group lasso, 500x2000", source: inGroups(500, 2000, 5), family: "binomial", group: 5},
		{title: "Poisson lasso, 500x3000", source: drawn(500, 3000, 40), family: "poisson"},
		{title: "Poisson lasso, 20000x200", source: drawn(20_000, 200, 40), family: "poisson"},
		{title: "Poisson elastic net, sparse 15000x4000", source: even, family: "poisson", ridge: 0.5},
		{title: "multinomial lasso, 8000x80x6", source: withResponses(8000, 80, 6), family: "multinomial"},
		{title: "multinomial lasso, 500x2000x2", source: withResponses(500, 2000, 2), family: "multinomial"},
		{title: "multinomial elastic net, 300x1000x10", source: withResponses(300, 1000, 10), family: "multinomial", ridge: 0.5},
		{title: "multinomial lasso, 500x1000x4", source: withResponses(500, 1000, 4), family: "multinomial"},
	}
}

// BenchmarkVersusRegressionPaths times paths of 100 points, down to a hundredth of the first strength.
// A peer's script gets its name, the family, the rows, the columns, alpha, the bounds, the size of
// a group and the accuracy.
func BenchmarkVersusRegressionPaths(b *testing.B) {
	for i, r := range pathRows() {
		if testing.Short() && i > 2 {
			break
		}
		b.Run("row="+r.title, func(b *testing.B) {
			s := r.source(b)
			p, y := r.problem(s)
			var strengths, optimum []float64
			// reference sets them from a far more accurate path.
			reference := func(b *testing.B) {
				if optimum != nil {
					return
				}
				var tight regress.Settings
				tight.Solver.Tolerance = 1e-9
				path, err := regress.FitPath(b.Context(), p, regress.Grid{Ratio: 0.01}, tight)
				failOn(b, err)
				strengths = path.Strengths
				for _, fit := range path.Fits {
					optimum = append(optimum, fit.Objective)
				}
			}
			b.Run("impl=prox", func(b *testing.B) {
				path := benchmarkPath(b, p, regress.Settings{})
				reference(b)
				for i, fit := range path.Fits {
					if excess := (fit.Objective - optimum[i]) / math.Abs(optimum[i]); excess > pathAccuracy {
						b.Fatalf("point %d has the excess %g", i, excess)
					}
				}
			})
			rows, columns := s.x.Dims()
			box := cmp.Or(r.box, &set.Box{Lower: []float64{math.Inf(-1)}, Upper: []float64{math.Inf(1)}})
			ask := func(peer, script string) {
				b.Run("impl="+peer, func(b *testing.B) {
					reference(b)
					s.arrays["y"], s.arrays["strengths"], s.arrays["optimum"] = y, strengths, optimum
					excess := askPeer(b, script, s.arrays, peer, cmp.Or(r.family, "gaussian"), rows, columns, 1-r.ridge, box.Lower[0], box.Upper[0], max(r.group, 1), pathAccuracy)
					if excess[1] < -pathAccuracy {
						b.Fatalf("an objective is below ours by %g", -excess[1])
					}
					if excess[0] > pathAccuracy {
						b.ReportMetric(excess[0]*1e6, "gap-ppm")
					}
				})
			}
			if r.group > 0 {
				ask("grpreg", "paths.R")
				return
			}
			if ask("glmnet", "paths.R"); (r.family == "" || r.family == "mgaussian") && math.IsInf(box.Upper[0], 1) {
				ask("scikit-learn", "paths.py")
			}
		})
	}
}

// BenchmarkConcavePaths compares MCP and SCAD with the lasso, on plain columns and on ten common factors.
func BenchmarkConcavePaths(b *testing.B) {
	plain, y := correlated(500, 5000, 40)
	factors, _ := correlated(500, 10, 0)
	loadings, _ := datasets.Correlated{Rows: 10, Columns: 5000}.Draw(2)
	var shared mat.Dense
	shared.Mul(factors, loadings)
	shared.Scale(0.3, &shared)
	shared.Add(&shared, plain)
	for _, data := range []struct {
		name string
		x    *mat.Dense
		loss regress.Loss
	}{{"plain", plain, regress.Gaussian(y)}, {"factors", &shared, regress.Gaussian(y)}, {"logistic", plain, regress.Binomial(datasets.Classes(y))}} {
		for _, f := range []struct {
			name string
			prox.Functional
		}{{"lasso", penalty.L1{}}, {"mcp", penalty.MCP{Lambda: 1, Gamma: 3}}, {"scad", penalty.SCAD{Lambda: 1, Gamma: 3.7}}} {
			b.Run("data="+data.name+"/penalty="+f.name, func(b *testing.B) {
				benchmarkPath(b, regress.Problem{X: regress.Dense(data.x), Loss: data.loss, Penalty: f.Functional}, regress.Settings{})
			})
		}
	}
}

// BenchmarkWidePaths has penalties that leave no coefficient at 0, on far more features than samples.
func BenchmarkWidePaths(b *testing.B) {
	s := public("permeability", 0, 1)(b)
	_, p := s.x.Dims()
	for _, f := range []struct {
		name string
		prox.Functional
	}{{"l2", penalty.L2{}}, {"huber", penalty.Huber{Delta: 1}}, {"poisson", penalty.Poisson{Counts: slices.Repeat([]float64{1}, p)}}, {"hinge", penalty.Hinge{}}} {
		b.Run("penalty="+f.name, func(b *testing.B) {
			benchmarkPath(b, regress.Problem{X: s.x, Loss: regress.Gaussian(s.y...), Penalty: f.Functional}, regress.Settings{})
		})
	}
}
