package hard

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

var seed = flag.Uint64("seed", 0, "draw other inputs")

// input is a kind of point: at gives element i of n.
type input struct {
	name string
	at   func(r *rand.Rand, i, n float64) float64
}

var inputs = []input{
	{"normal", func(r *rand.Rand, _, _ float64) float64 { return r.NormFloat64() }},
	{"rising", func(_ *rand.Rand, i, n float64) float64 { return 3*i/n - 1 }},
	{"falling", func(_ *rand.Rand, i, n float64) float64 { return -1 - 30*i/n }},
	{"gentle ramp", func(_ *rand.Rand, i, n float64) float64 { return 8 * i / n / n }},
	{"constant", func(*rand.Rand, float64, float64) float64 { return 0.1 }},
	{"zero", func(r *rand.Rand, _, _ float64) float64 { return math.Copysign(0, r.NormFloat64()) }},
	{"ties", func(r *rand.Rand, _, _ float64) float64 { return float64(r.IntN(5)-2) / 2 }},
	{"alternating", func(_ *rand.Rand, i, _ float64) float64 { return 1 - 2*math.Mod(i, 2) }},
	{"sine", func(r *rand.Rand, i, n float64) float64 { return math.Sin(20*i/n) + 1e-3*r.NormFloat64() }},
	{"sparse", func(r *rand.Rand, _, _ float64) float64 { return 9 * max(r.NormFloat64()-2, 0) * r.NormFloat64() }},
	{"heavy tails", func(r *rand.Rand, _, _ float64) float64 { return math.Exp(12*r.NormFloat64()) * r.NormFloat64() }},
	{"geometric", func(_ *rand.Rand, i, _ float64) float64 { return math.Exp2(-math.Mod(i, 120)) }},
	{"offset", func(r *rand.Rand, _, _ float64) float64 { return 1e12 + r.NormFloat64() }},
	{"neighbours", func(r *rand.Rand, _, _ float64) float64 { return 1 + float64(r.IntN(9))*0x1p-52 }},
	{"nested clusters", func(r *rand.Rand, _, _ float64) float64 { return 1 + r.Float64()*math.Exp2(-12*float64(r.IntN(5))) }},
}

func (in input) draw(r *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = in.at(r, float64(i), float64(n))
	}
	return x
}

// eachInput runs test on every kind of point, with its own random numbers.
func eachInput(t *testing.T, test func(t *testing.T, r *rand.Rand, in input)) {
	for i, in := range inputs {
		t.Run(in.name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(uint64(i), *seed)), in) })
	}
}

// spread returns n weights within so many decades of 1, or nil for none.
func spread(r *rand.Rand, n int, decades float64) []float64 {
	if decades == 0 {
		return nil
	}
	return input{at: func(r *rand.Rand, _, _ float64) float64 { return math.Pow(10, decades*(2*r.Float64()-1)) }}.draw(r, n)
}

func descending(values []float64) []float64 {
	slices.Sort(values)
	slices.Reverse(values)
	return values
}

func build[T kernels.Scalar](t *testing.T, f prox.Functional, n int, metric []float64) *prox.Operator[T] {
	t.Helper()
	X, err := space.Euclidean[T](n), error(nil)
	if metric != nil {
		X, err = space.Weighted[T](metric)
	}
	if err != nil {
		t.Fatal(err)
	}
	op, err := prox.New(f, X)
	if err != nil {
		t.Fatal(err)
	}
	return op
}

func proxOf[T kernels.Scalar](t *testing.T, f prox.Functional, x []T, metric []float64, step float64) []T {
	t.Helper()
	z := slices.Repeat([]T{7}, len(x))
	if err := build[T](t, f, len(x), metric).Prox(z, x, step); err != nil {
		t.Fatal(err)
	}
	return z
}

func valueOf[T kernels.Scalar](t *testing.T, f prox.Functional, x []T, metric []float64) float64 {
	t.Helper()
	value, err := build[T](t, f, len(x), metric).Value(x)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func near(t *testing.T, what any, got, want []float64, tolerance float64) {
	t.Helper()
	for i := range want {
		if got[i] != want[i] && !(math.Abs(got[i]-want[i]) <= tolerance) {
			t.Fatalf("%v: element %d of %d is %v, want %v ± %.2g", what, i, len(want), got[i], want[i], tolerance)
		}
	}
}
