package textbook

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// n is past a block of the registry, and no multiple of a vector.
const n = 701

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fill(f func(i int) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

var (
	caps   = fill(func(i int) float64 { return float64(i%5) / 4 })
	steps  = fill(func(i int) float64 { return float64(1+i%7) / 8 })
	metric = fill(func(i int) float64 { return float64(1+i%3) / 2 })
)

func soft(r, t float64) float64 { return max(r-t, 0) }

func when(c bool, a, b float64) float64 {
	if c {
		return a
	}
	return b
}

// textbookCase has an operator, and the modulus of its result at the modulus r.
type textbookCase[T kernels.Scalar] struct {
	build func(*registry.Layout[T]) (registry.Elementwise[T], error)
	want  func(i int, r, t float64) float64
}

func cases[T kernels.Scalar]() map[string]textbookCase[T] {
	firm := func(caps []float64) textbookCase[T] {
		return textbookCase[T]{
			func(l *registry.Layout[T]) (registry.Elementwise[T], error) { return FirmElementwise(l, 3, caps) },
			func(i int, r, t float64) float64 { return min(r, 3*soft(r, t*caps[i%len(caps)])/(3-t)) },
		}
	}
	return map[string]textbookCase[T]{
		"Soft": {SoftElementwise[T], func(_ int, r, t float64) float64 { return soft(r, t) }},
		"Hard": {HardElementwise[T], func(_ int, r, t float64) float64 { return when(r > math.Sqrt(2*t), r, 0) }},
		"SCAD": {SCADElementwise[T], func(_ int, r, t float64) float64 {
			return when(r <= 1+t, soft(r, t), min(r, (2.7*r-3.7*t)/(2.7-t)))
		}},
		"Huber":   {HuberElementwise[T], func(_ int, r, t float64) float64 { return max(r/(1+t), r-t) }},
		"Berhu":   {BerhuElementwise[T], func(_ int, r, t float64) float64 { return min(r/(1+t), soft(r, t)) }},
		"Bounded": {BoundedElementwise[T], func(_ int, r, t float64) float64 { return min(soft(r, t), 2) }},
		"Net":     {NetElementwise[T], func(_ int, r, t float64) float64 { return soft(r, t) / (1 + t/2) }},
		"Integer": {IntegerElementwise[T], func(_ int, r, _ float64) float64 { return math.RoundToEven(r) }},
		"Repel":   {RepelElementwise[T], func(_ int, r, t float64) float64 { return r + t }},
		"Fade":    {FadeElementwise[T], func(_ int, r, t float64) float64 { return -r * math.Expm1(-r/t) }},
		"Cubic":   {CubicElementwise[T], func(_ int, r, t float64) float64 { return (math.Sqrt(1+4*t*r) - 1) / (2 * t) }},
		"Firm":    firm(caps),
		"OneCap":  firm([]float64{0.75}),
	}
}

// named is the functional of the case with that name.
type named string

func build[T kernels.Scalar](name named, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	return cases[T]()[string(name)].build(l)
}

type Quantile struct {
	Tau     float64
	Centres []float64
}

func pinball[T kernels.Scalar](f Quantile, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	return PinballElementwise(l, f.Tau, f.Centres)
}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, build, build, build, build))
	registry.Must(registry.RegisterElementwise(registry.Default, pinball, pinball, pinball, pinball))
}

func at[T kernels.Scalar](x []T, i int) complex128 {
	parts := kernels.Parts(x[i : i+1])
	if parts.Len() == 1 {
		return complex(parts.At(0), 0)
	}
	return complex(parts.At(0), parts.At(1))
}

// normal returns normal values, and the spacing of the numbers at 1 and at 0.
func normal[T kernels.Scalar]() (x []T, eps, least float64) {
	x = make([]T, n)
	random, parts := rand.New(rand.NewPCG(1, 2)), kernels.Parts(x)
	for i := range parts.Len() {
		parts.Set(i, 2*random.NormFloat64())
	}
	narrow := kernels.IsNarrow[T]()
	return x, when(narrow, 0x1p-23, 0x1p-52), when(narrow, math.SmallestNonzeroFloat32, math.SmallestNonzeroFloat64)
}

func testCases[T kernels.Scalar](t *testing.T) {
	x, eps, least := normal[T]()
	x[300], x[400], x[500] = 0, 0, 0
	kernels.Parts(x[400:]).Set(0, 3*least)
	kernels.Parts(x[500:]).Set(0, math.NaN())
	W, err := space.Weighted[T](metric)
	must(t, err)
	for name, c := range cases[T]() {
		z := make([]T, n)
		check := func(call string, err error, step func(i int) float64) {
			must(t, err)
			for i := range n {
				v, got, want := at(x, i), at(z, i), complex128(0)
				r := cmplx.Abs(v)
				if r != 0 {
					want = complex(real(v)/r, imag(v)/r) * complex(c.want(i, r, step(i)), 0)
				}
				if !(cmplx.Abs(got-want) <= 16*eps*(r+step(i))) && !(r != r && cmplx.IsNaN(got)) {
					t.Fatalf("%s of %s at %v with t = %v: got %v, want %v", call, name, v, step(i), got, want)
				}
			}
		}
		op, err := prox.New(named(name), space.Euclidean[T](n))
		must(t, err)
		check("Prox", op.Prox(z, x, 0.5), func(int) float64 { return 0.5 })
		check("ProxEach", op.ProxEach(z, x, steps), func(i int) float64 { return steps[i] })
		op, err = prox.New(named(name), W)
		must(t, err)
		check("weighted Prox", op.Prox(z, x, 0.5), func(i int) float64 { return 0.5 / metric[i] })
		check("weighted ProxEach", op.ProxEach(z, x, steps), func(i int) float64 { return steps[i] / metric[i] })
	}
}

func TestTextbook(t *testing.T) {
	t.Run("float64", testCases[float64])
	t.Run("float32", testCases[float32])
	t.Run("complex128", testCases[complex128])
	t.Run("complex64", testCases[complex64])
}

// testConjugate checks Moreau's identity x = z + p, and Fenchel's f(z) + f*(p) = ⟨z, p⟩.
func testConjugate[T float32 | float64](t *testing.T) {
	x, eps, _ := normal[T]()
	W, err := space.Weighted[T](metric)
	must(t, err)
	for _, in := range []space.Space[T]{space.Euclidean[T](n), W} {
		for _, centres := range [][]float64{{0.25}, caps} {
			f := prox.Scale(0.7, Quantile{0.3, centres})
			op, err := prox.New(f, in)
			must(t, err)
			dual, err := prox.New(prox.Conjugate(f), in)
			must(t, err)
			z, p := make([]T, n), make([]T, n)
			must(t, op.Prox(z, x, 1))
			must(t, dual.Prox(p, x, 1))
			for i := range x {
				if miss := math.Abs(float64(z[i] + p[i] - x[i])); !(miss <= 16*eps) {
					t.Fatalf("%v and %v do not add up to %v", z[i], p[i], x[i])
				}
			}
			value, err := op.Value(z)
			must(t, err)
			dualValue, err := dual.Value(p)
			must(t, err)
			if inner := in.Inner(z, p); !(math.Abs(value+dualValue-inner) <= 16*eps*inner) {
				t.Errorf("the values %v and %v do not add up to %v", value, dualValue, inner)
			}
		}
	}
}

func TestConjugate(t *testing.T) {
	t.Run("float64", testConjugate[float64])
	t.Run("float32", testConjugate[float32])
}

func TestKernelsGiveValueAndConjugate(t *testing.T) {
	type Cubic struct{}
	must(t, registry.RegisterKernels[Cubic](registry.Default, CubicKernels()))
	op, err := prox.New(Cubic{}, space.Euclidean[float64](3))
	must(t, err)
	p := make([]float64, 3)
	must(t, op.ConjugateProx(p, []float64{0, -2, 6}, 1))
	if value, err := op.Value([]float64{0, -1, 2}); value != 3 || err != nil || !slices.Equal(p, []float64{0, -1, 4}) {
		t.Errorf("the value is %v (%v), and the conjugate prox %v", value, err, p)
	}
}

func TestParametersAreCopied(t *testing.T) {
	centres, p := []float64{0, 1}, make([]float64, 2)
	op, err := prox.New(Quantile{0.5, centres}, space.Euclidean[float64](2))
	must(t, err)
	centres[1] = 9
	must(t, op.ConjugateProx(p, []float64{0.25, 1.25}, 1))
	if !slices.Equal(p, []float64{0.25, 0.25}) {
		t.Errorf("got %v", p)
	}
}

func TestErrorsNameTheParameter(t *testing.T) {
	for want, f := range map[string]Quantile{
		"Tau is 2, want a number from 0 to 1": {2, []float64{0}},
		"Tau is NaN":                          {math.NaN(), []float64{0}},
		"Centres has length 0, want 1 or 4":   {0.5, nil},
		"Centres has length 3, want 1 or 4":   {0.5, make([]float64, 3)},
		"Centres has length 6, want 1 or 4":   {0.5, make([]float64, 6)},
		"Centres[2] is +Inf":                  {0.5, []float64{0, 0, math.Inf(1), 0}},
	} {
		if _, err := prox.New(f, space.Euclidean[float32](4)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := prox.New(Quantile{0.5, []float64{0}}, space.Euclidean[complex64](4)); err == nil || !strings.Contains(err.Error(), "real") {
		t.Errorf("on complex elements: %v", err)
	}
}
