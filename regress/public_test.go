package regress_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/datasets"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/regress"
	"github.com/proxkernel/prox/set"
)

func public(t *testing.T, name string) study {
	t.Helper()
	if testing.Short() {
		t.Skip("slow under emulation")
	}
	response, responses := 0, 1
	if name == "tecator" {
		response, responses = 1, 3
	}
	x, y := datasets.Public(t, name, response, responses)
	return study{x: x, y: [][]float64{y}, binomial: name == "breast_cancer"}
}

var concave = []prox.Functional{penalty.MCP{Lambda: 1, Gamma: 3}, penalty.SCAD{Lambda: 1, Gamma: 3.7}}

func TestDefaultPathsOnPublicData(t *testing.T) {
	for _, name := range []string{"diabetes", "breast_cancer", "tecator", "permeability"} {
		s := public(t, name)
		_, p := s.x.Dims()
		for _, f := range slices.Concat(seven(p), concave, []prox.Functional{penalty.TotalVariation{}, penalty.Lp{P: 0.5}}) {
			path, err := regress.FitPath(t.Context(), s.with(f).problem(), regress.Grid{}, s.settings)
			if err != nil {
				t.Fatalf("%s, %T: %v", name, f, err)
			}
			for i, fit := range path.Fits {
				// Past their knots MCP and SCAD cost nothing, and the tumours are separable.
				if fit.Termination != regress.Converged && (fit.Termination != regress.Separated || !s.binomial || newOperator(t, f, p).Rule().Strengthen == nil) {
					t.Fatalf("%s, %T, point %d: %v", name, f, i, fit.Termination)
				}
			}
			if last := path.Fits[99]; last.Termination == regress.Converged && name != "diabetes" && name != "permeability" {
				s.with(path.Penalties[99]).checkOptimal(t, last)
			}
		}
	}
}

// These penalties act in the data's units. A linear term falls for ever along the null space of
// permeability, and outweighs the loss of the separable tumours. So does a barrier, on the first only.
func TestDefaultPathsInDataUnits(t *testing.T) {
	for _, name := range []string{"diabetes", "breast_cancer", "tecator", "permeability"} {
		s := public(t, name)
		_, p := s.x.Dims()
		ones := slices.Repeat([]float64{1}, p)
		for _, c := range []struct {
			penalty   prox.Functional
			separated bool
		}{
			{penalty.Hinge{}, false}, {penalty.Poisson{Counts: ones}, false},
			{penalty.Linear{C: ones}, name == "permeability" || s.binomial}, {penalty.LogBarrier{}, name == "permeability"},
		} {
			path, err := regress.FitPath(t.Context(), s.with(c.penalty).problem(), regress.Grid{}, s.settings)
			if err != nil {
				t.Fatalf("%s, %T: %v", name, c.penalty, err)
			}
			for i, fit := range path.Fits {
				if want := map[bool]regress.Termination{false: regress.Converged, true: regress.Separated}[c.separated]; fit.Termination != want {
					t.Fatalf("%s, %T, point %d: %v, want %v", name, c.penalty, i, fit.Termination, want)
				}
			}
		}
	}
}

// Scaling all coefficients by 1 + t changes the barrier by −strength·p·t, which the loss must balance.
func TestBarrierOnTumoursIsBalanced(t *testing.T) {
	const strength = 2e5
	s := public(t, "breast_cancer").with(prox.Scale(strength, penalty.LogBarrier{}))
	fit := s.fit(t)
	if loss, _ := s.loss(fit); math.Abs(loss/(strength*30)-1) > 1e-4 {
		t.Errorf("the loss, which is all but linear in the coefficients, is %v, want %v", loss, strength*30)
	}
}

func TestMultiTaskPathOnSpectra(t *testing.T) {
	s := public(t, "tecator").with(penalty.L2{})
	s.y, s.layout = nil, regress.AcrossResponses
	for k := range 3 {
		_, y := datasets.Public(t, "tecator", k, 3)
		s.y = append(s.y, y)
	}
	path := s.path(t, regress.Grid{})
	s.with(path.Penalties[99]).checkOptimal(t, path.Fits[99])
}

// The gradient must point straight into the ball.
func TestBallOnRawTumours(t *testing.T) {
	for _, radius := range []float64{0.1, 1, 10, 100, 1000} {
		s := public(t, "breast_cancer").with(set.L2Ball{Radius: radius})
		s.settings.Solver.Tolerance = 1e-11
		fit := s.fit(t)
		_, residuals := s.loss(fit)
		descent := make([]float64, len(fit.Coefficients))
		for j := range descent {
			descent[j] = s.product(residuals, 0, j)
		}
		if gap := radius*floats.Norm(descent, 2) - floats.Dot(descent, fit.Coefficients); gap > 1e-7*fit.Objective {
			t.Errorf("radius %v: the Frank–Wolfe gap is %g", radius, gap)
		}
		s.settings.Solver.Tolerance = 0
		checkNear(t, fmt.Sprint("radius ", radius), []float64{s.fit(t).Objective / fit.Objective}, []float64{1}, 1e-6)
	}
}

func TestDuplicatesDoNotChangeConcavePaths(t *testing.T) {
	s := public(t, "permeability")
	n, p := s.x.Dims()
	var distinct []float64
	seen := map[string]bool{}
	for j := range p {
		if column := mat.Col(nil, j, s.x); !seen[fmt.Sprint(column)] {
			seen[fmt.Sprint(column)], distinct = true, append(distinct, column...)
		}
	}
	without := s
	without.x = mat.DenseCopyOf(mat.NewDense(len(seen), n, distinct).T())
	for _, f := range concave {
		got, want := s.with(f).path(t, regress.Grid{Ratio: 0.05}), without.with(f).path(t, regress.Grid{Ratio: 0.05})
		for i, fit := range got.Fits {
			if math.Abs(fit.Objective/want.Fits[i].Objective-1) > 1e-6 {
				t.Fatalf("%T, point %d: the objective is %v, and %v without duplicates", f, i, fit.Objective, want.Fits[i].Objective)
			}
		}
		t.Logf("%T ends with %d nonzeros", f, floats.Count(func(v float64) bool { return v != 0 }, got.Fits[99].Coefficients))
	}
}

func TestNonconvexPathsStartAtTheLastZeroModel(t *testing.T) {
	check := func(s study) {
		for _, f := range []prox.Functional{penalty.Lp{P: 0.5}, penalty.L0{}, penalty.LogSum{Eps: 0.1}} {
			for _, s.settings.NoStandardize = range []bool{false, true} {
				fits := s.with(f).path(t, regress.Grid{Count: 2, Ratio: 0.99}).Fits
				if floats.Norm(fits[0].Coefficients, 1) != 0 || floats.Norm(fits[1].Coefficients, 1) == 0 {
					t.Errorf("%T, unstandardised %v: the norms are %v and %v", f, s.settings.NoStandardize, floats.Norm(fits[0].Coefficients, 1), floats.Norm(fits[1].Coefficients, 1))
				}
			}
		}
	}
	check(drawn(1, 40, 100))
	check(drawn(1, 200, 10).classified())
	check(public(t, "permeability"))
}
