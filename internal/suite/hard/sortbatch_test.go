package hard

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

// The sorts and scans take a batch by other algorithms than one point.

// proxInBatch is proxOf for a point of a batch.
func proxInBatch[T kernels.Scalar](t *testing.T, f prox.Functional, x []T, metric []float64, step float64) []T {
	t.Helper()
	z := slices.Concat(make([]T, len(x)), x)
	if err := build[T](t, f, len(x), metric).ProxBatch(z, z, []float64{step}); err != nil {
		t.Fatal(err)
	}
	return z[len(x):]
}

func sortsAndScans[T kernels.Scalar](r *rand.Rand, n int, strength float64) []prox.Functional {
	stairs := descending(each(spread(r, n, 0.5), math.Floor))
	convex := []prox.Functional{
		prox.Scale(strength, penalty.SLOPE{Weights: stairs}), prox.Scale(strength, penalty.SLOPE{Weights: descending(spread(r, n, 6))}),
	}
	if !kernels.IsComplex[T]() {
		convex = append(convex, set.Monotone{}, penalty.Clustered{Fusion: strength / float64(n)}, prox.Scale(strength, penalty.TotalVariation{}),
			prox.Scale(strength, penalty.TotalVariation{Weights: each(spread(r, n-1, 0.5), math.Floor)}))
	}
	return slices.Concat(convex, each(convex, prox.Conjugate),
		[]prox.Functional{penalty.TopK{K: r.IntN(n + 2)}, penalty.TopK{K: (n + 3) / 4}})
}

// mixedPoints returns a point of each kind, and a few that the kernels must give up on.
func mixedPoints[T kernels.Scalar](r *rand.Rand, n int) (all []T) {
	most, tiny := vec.Floor[T](math.MaxFloat64), -1e6*vec.Floor[T](-math.SmallestNonzeroFloat64)
	add := func(in input, scale float64, odd ...float64) {
		values, x := in.draw(r, n*vec.PartsPerElement[T]()), make([]T, n)
		for i, v := range values {
			kernels.Parts(x).Set(i, scale*v)
		}
		for _, v := range odd {
			kernels.Parts(x).Set(r.IntN(len(values)), v)
		}
		all = append(all, x...)
	}
	for _, odd := range []float64{math.NaN(), math.Inf(-1), most / 4, 1e17} {
		add(inputs[0], 1, odd)
	}
	add(inputs[0], tiny)
	for _, in := range inputs {
		add(in, 1)
	}
	return all
}

func numbers[T kernels.Scalar](x []T) []float64 {
	values := make([]float64, kernels.Parts(x).Len())
	for i := range values {
		values[i] = kernels.Parts(x).At(i)
	}
	return values
}

func sameNumbers[T kernels.Scalar](a, b []T) bool {
	return slices.EqualFunc(numbers(a), numbers(b), func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) || a != a && b != b })
}

func TestSortsAndScansInBatches(t *testing.T) {
	testkit.EachTarget(t, func(t *testing.T) {
		t.Run("float64", testSortsAndScansInBatches[float64])
		t.Run("float32", testSortsAndScansInBatches[float32])
		t.Run("complex128", testSortsAndScansInBatches[complex128])
		t.Run("complex64", testSortsAndScansInBatches[complex64])
	})
}

func testSortsAndScansInBatches[T kernels.Scalar](t *testing.T) {
	r, lengths := rand.New(rand.NewPCG(9, *seed)), []int{2, 3, 10, 33, 4, 16, 76, 144, 300}
	if testing.Short() {
		lengths = lengths[:4]
	}
	for _, n := range lengths {
		for _, strength := range []float64{1e-17, 1, 1e3} {
			if n > 16 && strength != 1 {
				continue
			}
			x := mixedPoints[T](r, n)
			for i, f := range sortsAndScans[T](r, n, strength) {
				what := fmt.Sprintf("case %d of length %d and strength %g", i, n, strength)
				checkBatch(t, what, f, n, x, each(spread(r, len(x)/n, 0.5), math.Ceil))
				checkColumns(t, what, f, n, x)
			}
		}
	}
}

// checkBatch compares each point of a batch, and its value, with the same point alone.
func checkBatch[T kernels.Scalar](t *testing.T, what string, f prox.Functional, n int, x []T, steps []float64) {
	t.Helper()
	op, line, z, want := build[T](t, f, n, nil), build[T](t, prox.Along(f, 1, 2, n), 2*n, nil), make([]T, len(x)), make([]T, n)
	must := func(err error) {
		if err != nil {
			t.Fatal(what, err)
		}
	}
	must(op.ProxBatch(z, x, steps))
	_, selects := f.(penalty.TopK)
	_, monotone := f.(set.Monotone)
	for k, step := range steps {
		what, point, got := fmt.Sprint(what, ", point ", k), x[k*n:][:n], z[k*n:][:n]
		if must(op.ProxBatch(want, point, []float64{step})); !sameNumbers(got, want) {
			t.Fatalf("%s is %v among others, and %v alone", what, got, want)
		}
		if must(op.Prox(want, point, step)); !sameNumbers(got, want) {
			size := vec.Largest(want)
			switch {
			case selects || math.IsNaN(size) || monotone && sameNumbers(want, point):
				t.Fatalf("%s is %v, want %v", what, got, want)
			case monotone || !op.Rule().Indicator:
				size = vec.Largest(point)
			}
			near(t, what, numbers(got), numbers(want), 16*vec.Epsilon[T]()*size)
		}
		for i, at := range [][]T{point, got} {
			one, err := op.Value(at)
			must(err)
			two, err := line.Value(slices.Concat(at, make([]T, n)))
			must(err)
			if one == one || two == two {
				near(t, what+", value", []float64{two}, []float64{one}, float64(n+4)*vec.Epsilon[T]()*min(one, most))
			}
			if i == 1 && op.Rule().Indicator && one != 0 && vec.Largest(at) <= most {
				t.Fatalf("%s: the projection %v is not a member", what, at)
			}
		}
	}
}

// checkColumns checks that points give the same numbers side by side as end to end.
func checkColumns[T kernels.Scalar](t *testing.T, what string, f prox.Functional, n int, x []T) {
	t.Helper()
	count := len(x) / n
	transposed := func(x []T) []T {
		y := make([]T, len(x))
		for i, v := range x {
			y[i%n*count+i/n] = v
		}
		return y
	}
	rows, columns := prox.Along(f, 1, count, n), prox.Along(f, 0, n, count)
	z := proxOf(t, rows, x, nil, 0.5)
	if !sameNumbers(proxOf(t, columns, transposed(x), nil, 0.5), transposed(z)) {
		t.Fatalf("%s: columns differ from rows", what)
	}
	for _, z := range [][]T{x, z} {
		z = slices.Concat(make([]T, 4*n), z[4*n:]) // without NaN and the like
		want := valueOf(t, rows, z, nil)
		near(t, what+", value of columns", []float64{valueOf(t, columns, transposed(z), nil)}, []float64{want}, 1e-13*min(want, most))
	}
}

// Segments and clusters are exactly flat, so a batch has as many levels as the exact prox.
func TestBatchesAreExactlyFlat(t *testing.T) {
	levels := func(z []float64) int { return len(slices.Compact(slices.Sorted(slices.Values(z)))) }
	testkit.EachTarget(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(10, *seed))
		for trial := range 24 {
			n := []int{3, 10, 40}[trial%3]
			x := each(inputs[0].draw(r, n), math.Abs)
			for k, c := range monotoneCases(r, n, nil, math.Ldexp(1, -r.IntN(7))) {
				if got, want := levels(proxInBatch(t, c.f, x, nil, 1)), levels(each(c.exact(each(x, exact)), rounded)); got != want {
					t.Errorf("trial %d, case %d has %d levels, want %d", trial, k, got, want)
				}
			}
		}
	})
}
