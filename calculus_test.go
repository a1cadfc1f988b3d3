package prox_test

import (
	"errors"
	"math"
	"math/cmplx"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// shy has a projection and nothing else.
type shy struct{}

func (shy) Project(dst, _ []float64, _ space.Space[float64]) { clear(dst) }

// origin is {0}, in Euclidean spaces and with no membership test.
type origin struct {
	shy
	convex bool
}

func (o origin) Convex() bool { return o.convex }

func (origin) Supports(in space.Space[float64]) error {
	if in.Weights() != nil {
		return registry.Unsupported("it needs a Euclidean space")
	}
	return nil
}

// gram is the geometry of I + v·vᵀ.
type gram struct{ v []float64 }

func (g gram) ApplyMetric(dst, x []float64) { floats.AddScaledTo(dst, x, floats.Dot(g.v, x), g.v) }

func TestRefusals(t *testing.T) {
	E, W := space.Euclidean[float64](2), must(space.Weighted[float64]([]float64{1, 4}))
	G := must(space.New[float64](2, gram{[]float64{1, 2}}))
	swap := func(dst, x []float64) { dst[0], dst[1] = x[1], x[0] }
	twice := func(dst, x []float64) { dst[0], dst[1] = x[0], x[0] }
	add := func(dst, x []float64) { dst[0] = x[0] + x[1] }
	half := penalty.Lp{P: 0.5}
	for _, c := range []struct {
		f    prox.Functional
		X    space.Space[float64]
		want string
	}{
		{prox.Scale(2, l1), G, "penalty.L1 on float64 in the geometry prox_test.gram: it works on float32, float64, complex64, complex128 in a Euclidean or weighted"},
		{half, G, "penalty.Lp"},
		{orthant, G, "set.Orthant"},
		{struct{}{}, E, "register a rule"},
		{prox.Indicator(shy{}), E, "declare itself convex"},
		{prox.Indicator(origin{}), E, "declare itself convex"},
		{prox.Indicator(origin{convex: true}), W, "needs a Euclidean"},
		{prox.Indicator(l1), E, "needs a set"},
		{prox.Indicator(penalty.TopK{K: 1}), E, "use it as it is"},
		{prox.Distance(l1), E, "needs a set"},
		{prox.Conjugate(half), E, "needs a convex"},
		{prox.Sum(penalty.L2{}, half), E, "prox.Summed(penalty.L2, penalty.Lp)"},
		{prox.Sum(half, half), E, "a sum is exact"},
		{prox.Sum(l1, prox.Indicator(unitBall{})), E, "a sum is exact"},
		{prox.Sum(prox.Distance(unitBall{}), orthant), E, "a sum is exact"},
		{prox.Sum(l1, prox.Translate(l1, []float64{1, 1})), E, "a sum is exact"},
		{prox.Compose(l1, prox.Frame[float64]{Apply: swap, Adjoint: swap}), W, "must be the adjoint"},
		{prox.Compose(l1, prox.Frame[float64]{Apply: swap, Adjoint: swap, Bound: 2}), E, "multiply by Bound = 2, but multiplies by 1"},
		// The analysis operator of a redundant frame has A*·A = 2·I, which is not enough.
		{prox.Compose(l1, prox.Frame[float64]{Apply: twice, Adjoint: add, Range: E, Bound: 2}), space.Euclidean[float64](1), "multiply by Bound = 2, but misses by"},
	} {
		_, err := prox.New(c.f, c.X)
		wantError(t, err, c.want)
		if _, ok := errors.AsType[*prox.CapabilityError](err); !ok || !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v is not a capability error", err)
		}
	}
}

func TestSeparableCountsFactors(t *testing.T) {
	X := space.Euclidean[float64](2)
	_, err := prox.New(prox.Separable(penalty.L1{}), must(space.Product(X, X)))
	wantError(t, err, "terms is 1, want the number of the space's factors, 2")
}

func TestASetWithoutMembership(t *testing.T) {
	op, x := must(prox.New(prox.Indicator(origin{convex: true}), space.Euclidean[float64](2))), []float64{3, 4}
	if _, err := op.Value(x); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Value has the error %v", err)
	}
	if got := must(must(prox.New(prox.Distance(origin{convex: true}), op.Space())).Value(x)); got != 5 {
		t.Errorf("the distance is %v, want 5", got)
	}
	if got := must(op.Iterate(x, x, []float64{1, 1}, 1)); got != (prox.Update{Norm: 5, Max: 4, Slope: -7}) {
		t.Errorf("Iterate gives %v", got)
	}
}

// TestIdentitiesInRandomMetrics takes a set of one's own through the calculus.
func TestIdentitiesInRandomMetrics(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		n, step := rapid.IntRange(1, 6).Draw(t, "n"), rapid.Float64Range(0.01, 10).Draw(t, "step")
		point := rapid.SliceOfN(rapid.Float64Range(-3, 3), n, n)
		X, ball := must(space.New[float64](n, gram{point.Draw(t, "v")})), prox.Indicator(unitBall{})
		f := rapid.SampledFrom([]prox.Functional{
			ball, prox.Distance(unitBall{}), prox.Envelope(ball, 0.5), prox.Translate(ball, point.Draw(t, "b")),
			prox.Sum(prox.Scale(3, penalty.SquaredL2{}), ball),
		}).Draw(t, "f")
		op, x, y := must(prox.New(f, X)), point.Draw(t, "x"), point.Draw(t, "y")
		z, w, q := make([]float64, n), make([]float64, n), make([]float64, n)
		check(errors.Join(op.Prox(z, x, step), op.Prox(w, y, step)))
		minus := func(a, b []float64) []float64 { return floats.SubTo(make([]float64, n), a, b) }

		if d := minus(z, w); X.Inner(d, d) > X.Inner(d, minus(x, y))+1e-11 {
			t.Error("not firmly nonexpansive")
		}
		if gain := step*(must(op.Value(w))-must(op.Value(z))) - X.Inner(minus(x, z), minus(w, z)); !(gain >= -1e-11) {
			t.Errorf("the prox is beaten by %v", -gain)
		}
		check(op.ConjugateProx(q, floats.ScaleTo(q, 1/step, x), 1/step))
		if floats.AddScaled(z, step, q); !floats.EqualApprox(z, x, 1e-12) {
			t.Errorf("Moreau's identity gives %v, want %v", z, x)
		}
	})
}

func TestScaleZeroKeepsConstraints(t *testing.T) {
	one := space.Euclidean[float64](1)
	X := must(space.Product(one, one))
	for _, c := range []struct {
		f    prox.Functional
		want []float64
	}{
		{penalty.Lp{P: 0.5}, []float64{-3, 2}},
		{prox.AddConst(orthant, 1), []float64{0, 2}},
		{prox.Translate(prox.Sum(l1, orthant), []float64{-1, 0}), []float64{-1, 2}},
		{prox.Separable(prox.Sum(l1, orthant), l1), []float64{0, 2}},
	} {
		op, x := must(prox.New(prox.Scale(0, c.f), X)), []float64{-3, 2}
		if check(op.Prox(x, x, 1)); !slices.Equal(x, c.want) || must(op.Value(x)) != 0 {
			t.Errorf("%v gives %v, want %v", c.f, x, c.want)
		}
	}
}

func TestTranslatedSetsKeepTheirMembers(t *testing.T) {
	const n = 500
	b, x := gaussian[float32](n, 1), gaussian[float32](n, 2)
	op, z := must(prox.New(prox.Translate(prox.Conjugate(prox.Scale(0.7, l1)), b), space.Euclidean[float32](n))), make([]float32, n)
	if check(op.Prox(z, x, 1)); must(op.Value(z)) != 0 {
		t.Error("the projection misses its set")
	}
	for i := range z {
		if math.Abs(float64(x[i]-b[i])) < 0.69 && z[i] != x[i] {
			t.Fatalf("the member %v moved to %v", x[i], z[i])
		}
	}
	if z[0] = b[0] + 0.7001; must(op.Value(z)) != inf {
		t.Error("a point outside counts as a member")
	}
}

// TestBiconjugateOfAMultiple uses (c·f*)* = c·f(·/c), where f has no direct conjugate.
func TestBiconjugateOfAMultiple(t *testing.T) {
	f := prox.Conjugate(prox.Scale(2, prox.Conjugate(prox.Indicator(unitBall{}))))
	op, x := must(prox.New(f, space.Euclidean[float64](2))), []float64{6, 8}
	if check(op.Prox(x, x, 3)); !floats.EqualApprox(x, []float64{1.2, 1.6}, 1e-15) || must(op.Value(x)) != 0 {
		t.Errorf("got %v, want [1.2 1.6]", x)
	}
}

func TestComposeWithAnFFT(t *testing.T) {
	const n = 12
	fft := fourier.NewCmplxFFT(n) // not safe for concurrent use, which this test makes none of
	frame := prox.Frame[complex128]{
		Apply:   func(dst, x []complex128) { fft.Coefficients(dst, x) },
		Adjoint: func(dst, y []complex128) { fft.Sequence(dst, y) },
		Bound:   n,
	}
	op, x := must(prox.New(prox.Compose(l1, frame), space.Euclidean[complex128](n))), make([]complex128, n)
	tone := func(k, i int) complex128 { return cmplx.Rect(1, 2*math.Pi*float64(k*i)/n) }
	for i := range x {
		x[i] = 2*tone(1, i) + 0.25*tone(5, i)
	}
	check(op.Prox(x, x, 0.5))
	for i := range x {
		if want := 1.5 * tone(1, i); cmplx.Abs(x[i]-want) > 1e-14 {
			t.Fatalf("element %d is %v, want %v", i, x[i], want)
		}
	}
}

func TestAPanicInAWorkerReachesTheCaller(t *testing.T) {
	op, x := must(prox.New(prox.Indicator(faulty{}), space.Euclidean[float64](1), prox.Workers(4))), make([]float64, 1<<18)
	defer func() {
		if cause := recover(); cause != "faulty" {
			t.Errorf("recovered %v", cause)
		}
	}()
	check(op.ProxBatch(x, x, []float64{1}))
}

type faulty struct{ unitBall }

func (faulty) Project(_, _ []float64, _ space.Space[float64]) { panic("faulty") }

func TestDependencies(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the go command")
	}
	out, err := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", ".", "./penalty", "./set", "./kernels").Output()
	modules := strings.Fields(string(out))
	if err != nil || len(modules) == 0 {
		t.Fatalf("go list: %v", err)
	}
	for _, module := range modules {
		if !slices.Contains([]string{"github.com/proxkernel/prox", "golang.org/x/sys", "golang.org/x/exp"}, module) {
			t.Errorf("the core depends on %s", module)
		}
	}
}

func TestL1PlusVariationInAMetric(t *testing.T) {
	W, variation := must(space.Weighted[float64]([]float64{1, 4})), penalty.TotalVariation{}
	for _, c := range []struct {
		l1   prox.Functional
		want []float64
	}{
		// The variation gives [4.8, 4.8], and both thresholds are 2.
		{penalty.L1{Weights: []float64{2, 8}}, []float64{2.8, 2.8}},
		// The thresholds give [2, 4.5], and the variation moves these by 1 and 1/4.
		{prox.Scale(2, l1), []float64{3, 4.25}},
	} {
		op, x := must(prox.New(prox.Sum(c.l1, variation), W)), []float64{4, 5}
		if check(op.Prox(x, x, 1)); !floats.EqualApprox(x, c.want, 1e-15) {
			t.Errorf("got %v, want %v", x, c.want)
		}
	}
}

func TestInexactSumsAreRefused(t *testing.T) {
	groups, box := penalty.GroupL2{Groups: penalty.Blocks(2)}, prox.Indicator(set.Box{Upper: []float64{1}})
	weighted, variation := penalty.L1{Weights: []float64{1, 2, 3, 4}}, penalty.TotalVariation{}
	X := space.Euclidean[float64](4)
	for _, terms := range [][]prox.Functional{
		{groups, variation}, {groups, box}, {variation, set.Box{Lower: []float64{1, 2, 3, 4}}},
		{l1, groups, variation}, {penalty.Huber{Delta: 1}, groups}, {penalty.L0{}, box},
		{prox.Translate(l1, []float64{1, 2, 3, 4}), groups}, {l1, prox.Indicator(set.Simplex{Sum: 1})},
	} {
		if _, err := prox.New(prox.Sum(terms...), X); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v gives the error %v", terms, err)
		}
	}
	wantError(t, errorOf(prox.New(prox.Sum(penalty.LogBarrier{}, prox.Indicator(set.Box{Upper: []float64{0}})), X)), "no point")

	// The thresholds leave [3, 4, 0, −0.5], and the groups then shrink by 1.
	op, x := must(prox.New(prox.Sum(groups, weighted), X)), []float64{4, 6, 2, -4.5}
	if check(op.Prox(x, x, 1)); !floats.EqualApprox(x, []float64{2.4, 3.2, 0, 0}, 1e-15) {
		t.Errorf("got %v, want [2.4 3.2 0 0]", x)
	}
}

func TestConjugateOfASumWithABoxIsDirect(t *testing.T) {
	f, p := prox.Conjugate(prox.Sum(prox.Scale(0.25, l1), orthant)), []float32{3e30, -3e30, 0.1, 1e-30}
	op, z := must(prox.New(f, space.Euclidean[float32](4))), make([]float32, 8)
	check(errors.Join(op.Prox(z[:4], p, 1e-50), op.ProxEach(z[4:], p, []float64{0.3, 1e50, 7, 1e50})))
	if want := []float32{0.25, -3e30, 0.1, 1e-30}; !slices.Equal(z, slices.Concat(want, want)) {
		t.Errorf("got %v, want %v twice", z, want)
	}
}
