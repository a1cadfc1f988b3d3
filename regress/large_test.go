package regress_test

import (
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
)

// These problems are large enough for coordinate sweeps, and for a covariance without a copy.

func TestPathsWithManyNonzerosAreOptimal(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under emulation")
	}
	base := drawn(1, 120, 400).mapped(func(i, j int, v float64) float64 { return v * float64((i*j+i/7)%2) })
	groups := penalty.GroupL2{Groups: penalty.Blocks(4)}
	for _, s := range []study{base, base.classified()} {
		for _, f := range []prox.Functional{
			penalty.ElasticNet{L1: 0.1, L2: 0.9}, groups, prox.Sum(groups, penalty.L1{}), penalty.Huber{Delta: 0.1},
			prox.Sum(penalty.ElasticNet{L1: 0.1, L2: 0.9}, set.Orthant{}),
		} {
			for _, sparse := range []bool{false, true} {
				p := s.with(f).problem()
				if sparse {
					p.X = sparseOf(s.x)
				}
				path, err := regress.FitPath(t.Context(), p, regress.Grid{Count: 12, Ratio: 0.02}, s.settings)
				if err != nil {
					t.Fatal(err)
				}
				for i, fit := range path.Fits {
					if fit.Termination != regress.Converged || fit.Updates > 15 {
						t.Fatalf("%T, binomial %v, sparse %v, point %d: %v after %d updates", f, s.binomial, sparse, i, fit.Termination, fit.Updates)
					}
				}
				last := *path.Fits[11]
				last.Certificate = nil // a path keeps no dual point
				s.with(path.Penalties[11]).checkOptimal(t, &last)
			}
		}
	}
}

func TestTallDesignsAgree(t *testing.T) {
	const n, p = 3000, 11
	base := drawn(1, n, p).with(lasso(0.01))
	weighted := base
	for i := range n {
		weighted.weights = append(weighted.weights, float64(i%4))
	}
	weighted.y = [][]float64{base.y[0], drawn(2, n, p).y[0]}
	first := func(entry func(i int, v float64) float64) study {
		return base.mapped(func(i, j int, v float64) float64 { return []float64{entry(i, v), v}[min(j, 1)] })
	}
	for name, s := range map[string]study{
		"plain": base, "weighted": weighted, "concave": base.with(concave[0]), "raw": base.raw(),
		"constant": first(func(int, float64) float64 { return 0.1 }),
		"offset":   first(func(_ int, v float64) float64 { return v + 1e7 }),
		"tiny":     first(func(_ int, v float64) float64 { return v * 1e-170 }),
		"huge":     first(func(_ int, v float64) float64 { return v * 1e170 }),
		"rare":     first(func(i int, _ float64) float64 { return float64(i / (n - 1)) }),
		"outlier":  first(func(i int, v float64) float64 { return v + 1e9*float64(1/(i+1)) }),
	} {
		problem := s.problem()
		problem.X = sparseOf(s.x)
		got, want := s.fit(t), mustFit(t, problem, s.settings)
		checkNear(t, name, []float64{got.Objective / want.Objective}, []float64{1}, 1e-9)
		if name == "plain" || name == "weighted" {
			s.checkOptimal(t, got)
		}
	}
	s := first(func(i int, v float64) float64 { return []float64{v, math.NaN()}[i/(n-1)] })
	if _, err := regress.Fit(t.Context(), s.problem(), s.settings); !strings.Contains(fmt.Sprint(err), "NaN in row 2999, column 0") {
		t.Errorf("got the error %v", err)
	}
}

func TestTallPathsNeedLittleMemory(t *testing.T) {
	const n, p = 8000, 50
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection empties the pools of scratch memory
	base := drawn(1, n, p).with(penalty.L1{})
	for _, c := range []struct {
		study
		points int
		copies float64
	}{{base, 100, 0.5}, {base.classified(), 10, 1.45}} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		path, err := regress.FitPath(t.Context(), c.problem(), regress.Grid{Count: c.points}, c.settings)
		runtime.ReadMemStats(&after)
		if err != nil {
			t.Fatal(err)
		}
		if share := float64(after.TotalAlloc-before.TotalAlloc) / (8 * n * p); share > c.copies && !testkit.Race {
			t.Errorf("binomial %v: the path allocated %.2f times the data", c.binomial, share)
		}
		last := *path.Fits[c.points-1]
		last.Certificate = nil
		c.with(path.Penalties[c.points-1]).checkOptimal(t, &last)
	}
}

// With this many features most derivatives are only bounded.
func TestWidePathsAreOptimal(t *testing.T) {
	if testing.Short() {
		t.Skip("slow under emulation")
	}
	const n, p = 500, 600
	base := drawn(2, n, p)
	base.weights = slices.Repeat([]float64{1, 0, 3, 1}, n/4)
	for _, s := range []study{base, base.classified()} {
		for _, f := range []prox.Functional{
			penalty.L1{}, screened(p)[1], penalty.GroupL2{Groups: penalty.Blocks(3)}, penalty.ElasticNet{L1: 1, L2: 1},
			penalty.SCAD{Lambda: 1, Gamma: 30},
		} {
			s.settings.KeepDuals = true
			path, err := regress.FitPath(t.Context(), s.with(f).problem(), regress.Grid{Count: 30, Ratio: 0.15}, s.settings)
			if err != nil {
				t.Fatal(err)
			}
			for i := 2; i < len(path.Fits); i += 3 {
				s.with(path.Penalties[i]).checkOptimal(t, path.Fits[i])
			}
		}
	}
}

// The secant through two solutions overshoots on an uneven grid, and e^η magnifies that.
func TestUnevenGridsMatchSingleFits(t *testing.T) {
	g := everyLoss(4, 50, 30)["Poisson"]
	p := g.problem(penalty.L1{})
	path, err := regress.FitPath(t.Context(), p, regress.Grid{Strengths: []float64{3, 2, 1, 0.5, 0.3, 0.001, 0.001, 0.2, 0.5, 1, 0.4, 0}}, regress.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	for i, fit := range path.Fits {
		p.Penalty = path.Penalties[i]
		if single, err := regress.Fit(t.Context(), p, regress.Settings{}); err != nil || single.Termination != fit.Termination ||
			fit.Termination == regress.Converged && math.Abs(single.Objective-fit.Objective) > 1e-8 {
			t.Errorf("point %d is %v at %v, but alone gives %+v and the error %v", i, fit.Termination, fit.Objective, single, err)
		}
	}
}
