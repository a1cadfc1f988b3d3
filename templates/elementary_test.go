package templates_test

import (
	"fmt"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/templates"
)

// interpreted returns f as a Go function in the given format.
func interpreted(t *testing.T, format dag.Format, f func(templates.Expr) templates.Expr) func(float64) float64 {
	k, err := templates.Template{Name: "F", Body: func(k *templates.Kernel) { k.OutReals("dst", f(k.InReals("x"))) }}.
		Build(dag.Element{Format: format})
	if err != nil {
		t.Fatal(err)
	}
	interpret := dag.Interpreter(k)
	return func(x float64) float64 {
		return real(interpret(dag.Inputs{Slices: map[string]complex128{"x": complex(x, 0)}})["dst"])
	}
}

// log is math.Log, which on some platforms is wrong for subnormal numbers.
func log(x float64) float64 {
	if x > 0 && x < 0x1p-1000 {
		return math.Log(x*0x1p100) - 100*math.Ln2
	}
	return math.Log(x)
}

// exp is math.Exp, which on some platforms overflows early.
func exp(x float64) float64 {
	if x > 700 {
		return math.Exp(x-16) * math.Exp(16)
	}
	return math.Exp(x)
}

func TestElementaryFunctions(t *testing.T) {
	for _, f := range []struct {
		name      string
		formula   func(templates.Expr) templates.Expr
		reference func(float64) float64
	}{{"Log", templates.Log, log}, {"Log1p", templates.Log1p, math.Log1p}, {"Exp", templates.Exp, exp}} {
		for _, format := range []dag.Format{dag.Float64, dag.Float32} {
			evaluate := interpreted(t, format, f.formula)
			check := func(t rapid.TB, x float64) {
				x = format.Round(x)
				got, want := evaluate(x), format.Round(f.reference(x))
				near := math.Abs(got-want) <= 4*format.Epsilon()*math.Abs(got)+format.Smallest() && !math.IsInf(got, 0)
				if got != want && !near && (got == got || want == want) {
					t.Fatalf("%s(%v) in %v = %v, want %v", f.name, x, format, got, want)
				}
			}
			for _, x := range []float64{0, 1, -1, -2, format.Smallest(), format.Largest(), math.Inf(1), math.Inf(-1), math.NaN()} {
				check(t, x)
			}
			testkit.Check(t, func(t *rapid.T) {
				for range 10 {
					check(t, rapid.OneOf(rapid.Float64(), rapid.Float64Range(-800, 800), rapid.Float64Range(-1, 3)).Draw(t, "x"))
				}
			})
		}
	}
}

func TestLogarithmsForIterations(t *testing.T) {
	for _, format := range []dag.Format{dag.Float64, dag.Float32} {
		rough := interpreted(t, format, templates.RoughLog)
		overThree := interpreted(t, format, func(x templates.Expr) templates.Expr { return templates.Log2Quotient(x, templates.Const(3)) })
		testkit.Check(t, func(t *rapid.T) {
			x := format.Round(rapid.OneOf(rapid.Float64Range(format.Smallest(), format.Largest()), rapid.Float64Range(2, 4)).Draw(t, "x"))
			if got := rough(x); x >= format.Smallest()/format.Epsilon() && !(math.Abs(got-log(x)) <= 0.03) {
				t.Fatalf("RoughLog(%v) in %v = %v, want %v", x, format, got, log(x))
			}
			want := (log(x) - math.Log(3)) * math.Log2E
			if x > 1 && x < 9 {
				want = math.Log1p((x-3)/3) * math.Log2E
			}
			if got := overThree(x); !(math.Abs(got-want) <= 4*format.Epsilon()*math.Abs(want)) {
				t.Fatalf("Log2Quotient(%v, 3) in %v = %v, want %v", x, format, got, want)
			}
		})
	}
}

func ExampleOperator() {
	hard := templates.Operator{
		Name: "Hard",
		Doc:  "is the prox of the number of nonzeros.",
		Prox: func(x, t templates.Expr) templates.Expr {
			return templates.Select(templates.Greater(templates.Abs(x), templates.Sqrt(templates.Mul(2, t))), x, 0)
		},
	}
	for _, template := range hard.Templates() {
		fmt.Println(template.Name)
	}
	// Output:
	// Hard
	// HardWeighted
}
