package bench

import (
	"fmt"
	"runtime"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
)

// benchmarkPath times a 100-point path down to a hundredth of the first strength, and returns it.
func benchmarkPath(b *testing.B, p regress.Problem, settings regress.Settings) (path *regress.Path) {
	for b.Loop() {
		var err error
		if path, err = regress.FitPath(b.Context(), p, regress.Grid{Ratio: 0.01}, settings); err != nil {
			b.Fatal(err)
		}
	}
	updates := 0
	for i, fit := range path.Fits {
		if updates += fit.Updates; fit.Termination != regress.Converged && fit.Termination != regress.Separated {
			b.Fatalf("point %d: %v", i, fit.Termination)
		}
	}
	b.ReportMetric(float64(updates), "updates")
	b.ReportMetric(float64(floats.Count(func(v float64) bool { return v != 0 }, path.Fits[len(path.Fits)-1].Coefficients)), "nonzeros")
	return path
}

func BenchmarkScreening(b *testing.B) {
	for _, shape := range []datasets.Correlated{
		{Rows: 100, Columns: 5000, Correlation: 0.6, Runs: 5, RunLength: 4},
		{Rows: 500, Columns: 10_000, Correlation: 0.6, Runs: 10, RunLength: 4},
		{Rows: 1000, Columns: 50, Correlation: 0.6, Runs: 10, RunLength: 4},
	} {
		x, y := shape.Draw(1)
		slope, err := regress.BenjaminiHochberg(shape.Columns, 0.1)
		if err != nil {
			b.Fatal(err)
		}
		for _, loss := range []struct {
			name string
			regress.Loss
		}{{"gaussian", regress.Gaussian(y)}, {"binomial", regress.Binomial(datasets.Classes(y))}} {
			for _, f := range []struct {
				name string
				prox.Functional
			}{
				{"lasso", penalty.L1{}}, {"slope", slope}, {"fused", penalty.Fused{L1: 1, Fusion: 1}},
				{"clustered", penalty.Clustered{L1: 1, Fusion: 0.5 / float64(shape.Columns)}},
			} {
				p := regress.Problem{X: regress.Dense(x), Loss: loss.Loss, Penalty: f.Functional}
				name := fmt.Sprintf("data=%dx%d/loss=%s/penalty=%s/impl=", shape.Rows, shape.Columns, loss.name, f.name)
				b.Run(name+"default", func(b *testing.B) { benchmarkPath(b, p, regress.Settings{}) })
				b.Run(name+"safeonly", func(b *testing.B) { benchmarkPath(b, p, regress.Settings{NoWorkingSets: true}) })
				b.Run(name+"unscreened", func(b *testing.B) { benchmarkPath(b, p, regress.Settings{NoScreening: true}) })
			}
		}
	}
}

// BenchmarkSparseFit also reports all the memory that the process has taken from
// the system, data included, so run it alone.
func BenchmarkSparseFit(b *testing.B) {
	const n = 100_000
	start, row, values, y := datasets.Sparse(n, 50)
	p := regress.Problem{X: regress.Sparse(n, n, start, row, values), Loss: regress.Gaussian(y), Penalty: prox.Scale(0.001, penalty.L1{})}
	for b.Loop() {
		if fit, err := regress.Fit(b.Context(), p, regress.Settings{}); err != nil || fit.Termination != regress.Converged {
			b.Fatalf("no convergence, error %v", err)
		}
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "MB")
}

// BenchmarkTallPath also reports all that a path allocates, as a share of the data's size.
func BenchmarkTallPath(b *testing.B) {
	n, p := 1_000_000, 20
	if testing.Short() {
		n /= 50
	}
	x, y := correlated(n, p, 10)
	for _, loss := range []struct {
		name string
		regress.Loss
	}{{"gaussian", regress.Gaussian(y)}, {"binomial", regress.Binomial(datasets.Classes(y))}} {
		b.Run("loss="+loss.name, func(b *testing.B) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			benchmarkPath(b, regress.Problem{X: regress.Dense(x), Loss: loss.Loss, Penalty: penalty.L1{}}, regress.Settings{})
			runtime.ReadMemStats(&after)
			b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(b.N)/float64(8*n*p), "copies")
		})
	}
}
