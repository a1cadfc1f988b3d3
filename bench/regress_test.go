package bench

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
)

// pathGap is the duality gap that every point of a path must reach, as a share
// of the null objective.
const pathGap = 1e-6

// benchmarkPath times a 100-point path down to a hundredth of the first strength.
func benchmarkPath(b *testing.B, p regress.Problem, settings regress.Settings) {
	var path *regress.Path
	for b.Loop() {
		var err error
		if path, err = regress.FitPath(b.Context(), p, regress.Grid{Ratio: 0.01}, settings); err != nil {
			b.Fatal(err)
		}
	}
	gap, updates := 0.0, 0
	for i, fit := range path.Fits {
		if updates += fit.Updates; fit.Termination != regress.Converged {
			b.Fatalf("point %d: %v", i, fit.Termination)
		}
		if fit.Certificate != nil {
			gap = max(gap, fit.Certificate.Gap/path.Fits[0].Objective)
		}
	}
	b.ReportMetric(gap*1e6, "gap-ppm")
	b.ReportMetric(float64(updates), "updates")
}

// BenchmarkVersusLassoPaths includes glmnet if PROX_RSCRIPT names an Rscript that has it,
// and scikit-learn if PROX_PYTHON names a Python that has it.
func BenchmarkVersusLassoPaths(b *testing.B) {
	type load func(b *testing.B) (*mat.Dense, []float64)
	public := func(name string, response, responses int) load {
		return func(b *testing.B) (*mat.Dense, []float64) { return datasets.Public(b, name, response, responses) }
	}
	drawn := func(rows, columns int) load {
		return func(*testing.B) (*mat.Dense, []float64) {
			return datasets.Correlated{Rows: rows, Columns: columns, Correlation: 0.6, Runs: 40, RunLength: 1}.Draw(1)
		}
	}
	for _, data := range []struct {
		name string
		load load
	}{
		{"diabetes", public("diabetes", 0, 1)}, {"permeability", public("permeability", 0, 1)},
		{"tecator", public("tecator", 1, 3)}, {"500x10000", drawn(500, 10_000)}, {"20000x200", drawn(20_000, 200)},
	} {
		b.Run("row="+data.name, func(b *testing.B) {
			x, y := data.load(b)
			p := regress.Problem{X: regress.Dense(x), Loss: regress.Gaussian(y), Penalty: penalty.L1{}}
			b.Run("impl=prox", func(b *testing.B) { benchmarkPath(b, p, regress.Settings{}) })
			b.Run("impl=glmnet", func(b *testing.B) { runPeer(b, "PROX_RSCRIPT", "peers/glmnet.R", p, x, y) })
			b.Run("impl=scikit-learn", func(b *testing.B) { runPeer(b, "PROX_PYTHON", "peers/scikit.py", p, x, y) })
		})
	}
}

// runPeer runs script in the interpreter that the environment variable names, and
// reports the time that the script measures. It hands over prox's answer too.
func runPeer(b *testing.B, variable, script string, p regress.Problem, x *mat.Dense, y []float64) {
	interpreter := os.Getenv(variable)
	if interpreter == "" {
		b.Skip(variable, "is not set")
	}
	path, err := regress.FitPath(b.Context(), p, regress.Grid{Ratio: 0.01}, regress.Settings{})
	failOn(b, err)
	values := slices.Concat(x.RawMatrix().Data, y, path.Strengths)
	for _, fit := range path.Fits {
		values = append(values, fit.Coefficients...)
	}
	content, err := binary.Append(nil, binary.LittleEndian, values)
	file := filepath.Join(b.TempDir(), "problem")
	if err = cmp.Or(err, os.WriteFile(file, content, 0o600)); err != nil {
		b.Fatal(err)
	}
	rows, columns := x.Dims()
	var seconds, gap float64
	for b.Loop() {
		command := exec.CommandContext(b.Context(), interpreter, script, file, fmt.Sprint(rows), fmt.Sprint(columns), fmt.Sprint(len(path.Fits)), fmt.Sprint(pathGap))
		command.Stderr = os.Stderr
		output, err := command.Output()
		if err == nil {
			_, err = fmt.Sscan(string(output), &seconds, &gap)
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(seconds*1e9, "ns/op")
	b.ReportMetric(gap*1e6, "gap-ppm")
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
