package hard

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

// The tests here hold batches, which go through kernels with a point in each lane, to the
// rules for one point.

// laneCases returns functionals of n elements whose parameters have about the given size.
func laneCases(r *rand.Rand, n int, size float64, isComplex bool) []prox.Functional {
	all := []prox.Functional{prox.Scale(size, penalty.L2{}), set.L2Ball{Radius: size}}
	all = append(all, set.L1Ball{Radius: size}, prox.Scale(size, penalty.LInf{}))
	if n%2 == 0 {
		all = append(all, prox.Scale(size, penalty.GroupL2{Groups: penalty.Planes(2)}),
			set.GroupBall{Groups: penalty.Blocks(n / 2), Radii: []float64{size, 2 * size}})
	}
	if !isComplex {
		normal := input{at: func(r *rand.Rand, _, _ float64) float64 { return r.NormFloat64() }}.draw(r, n)
		all = append(all, set.Simplex{Sum: size}, set.SecondOrderCone{},
			set.HalfSpace{Normal: normal, Offset: size}, set.Hyperplane{Normal: slices.Repeat([]float64{1}, n), Offset: size})
	}
	for _, f := range all {
		all = append(all, prox.Conjugate(f))
	}
	return all
}

// weightedLaneCases returns those that have lanes in a metric too.
func weightedLaneCases(n int, size float64, isComplex bool) []prox.Functional {
	all := []prox.Functional{set.L1Ball{Radius: size}, prox.Scale(size, penalty.LInf{})}
	if !isComplex {
		all = append(all, set.Simplex{Sum: size})
	}
	return slices.Concat(all, each(all, prox.Conjugate), []prox.Functional{penalty.TopK{K: (n + 2) / 3}})
}

func TestBatchesAgreeWithSinglePoints(t *testing.T) {
	for _, target := range isa.Available() {
		t.Run(target.String(), func(t *testing.T) {
			defer isa.Use(target)()
			testLanes[float64](t, 1e-310, 1e-150, 1e9, 1e17, 1e280)
			testLanes[float32](t, 1e-41, 1e-20, 1e3, 1e9, 1e30)
			testLanes[complex128](t, 1e-310, 1e280)
			testLanes[complex64](t, 1e-41, 1e30)
		})
	}
}

// hardPoints returns points of which some are scaled, offset, or have an outlier, ties or a NaN.
func hardPoints[T kernels.Scalar](r *rand.Rand, n, count int, extremes []float64) []T {
	x := make([]T, n*count)
	for point := range slices.Chunk(x, n) {
		parts, extreme, kind := kernels.Parts(point), extremes[r.IntN(len(extremes))], r.IntN(12)
		for i := range parts.Len() {
			v := r.NormFloat64()
			parts.Set(i, []float64{v, v * extreme, v + extreme, math.Round(v) / 10, 0, 0.1, v * v / float64(n), v}[min(kind, 7)])
		}
		if kind == 7 || kind == 8 {
			parts.Set(r.IntN(parts.Len()), []float64{extreme, math.NaN()}[kind-7])
		}
	}
	return x
}

func testLanes[T kernels.Scalar](t *testing.T, extremes ...float64) {
	r, lengths := rand.New(rand.NewPCG(8, *seed)), []int{1, 2, 3, 4, 10, 16, 33, 70, 128, 256, 258}
	if testing.Short() {
		lengths = []int{3, 8, 18}
	}
	for _, n := range lengths {
		for _, size := range []float64{1, extremes[r.IntN(len(extremes))]} {
			for _, f := range laneCases(r, n, size, kernels.IsComplex[T]()) {
				checkLanes(t, f, nil, n, size, hardPoints[T](r, n, 37, extremes), spread(r, 37, 1))
			}
			for _, f := range weightedLaneCases(n, size, kernels.IsComplex[T]()) {
				checkLanes(t, f, spread(r, n, []float64{0.3, 2, 8}[r.IntN(3)]), n, size, hardPoints[T](r, n, 19, extremes), spread(r, 19, 1))
			}
		}
	}
}

func sameBits[T kernels.Scalar](x, y []T) bool {
	return slices.EqualFunc(x, y, func(a, b T) bool { return a == b || a != a && b != b })
}

func checkLanes[T kernels.Scalar](t *testing.T, f prox.Functional, metric []float64, n int, size float64, x []T, steps []float64) {
	what, count, op := fmt.Sprintf("%T of %.60s, %d × %T", f, fmt.Sprint(f), n, x[0]), len(steps), build[T](t, f, n, metric)
	z, alone, want := slices.Clone(x), make([]T, n), make([]T, n)
	must := func(err error) {
		if err != nil {
			t.Fatal(what, err)
		}
	}
	must(op.ProxBatch(z, z, steps))
	var finite []T
	var total, sizes float64
	for k, step := range steps {
		point, got := x[k*n:][:n], z[k*n:][:n]
		if must(op.ProxBatch(alone, point, steps[k:k+1])); !sameBits(got, alone) {
			t.Fatalf("%s: %v gives %v in a batch and %v alone", what, point, got, alone)
		}
		must(op.Prox(want, point, step))
		if kernels.MaxModulus(point) != kernels.MaxModulus(point) {
			if !slices.EqualFunc(got, want, func(a, b T) bool { return (a != a) == (b != b) }) {
				t.Fatalf("%s: %v gives %v, want %v", what, point, got, want)
			}
			continue
		}
		scale := max(kernels.MaxModulus(point), kernels.MaxModulus(want))
		switch f.(type) {
		case set.Simplex, set.L1Ball: // their results do not take on the rounding of x
			if metric == nil && !kernels.IsComplex[T]() { // where x is its own keys
				scale = size
			}
		}
		// A lane adds its terms one after another, and equal ones may all round the same way.
		tolerance := (8+float64(n)/8)*vec.Epsilon[T]()*scale - 4*vec.Floor[T](-math.SmallestNonzeroFloat64)
		for i, a, b := 0, kernels.Parts(got), kernels.Parts(want); i < a.Len(); i++ {
			near(t, what, []float64{a.At(i)}, []float64{b.At(i)}, tolerance)
		}
		value, err := op.Value(got)
		if wanted, _ := op.Value(want); err != nil || math.IsInf(value, 0) && !math.IsInf(wanted, 0) {
			t.Fatalf("%s: the prox %v of %v has the value %v, %v", what, got, point, value, err)
		}
		if math.Abs(value) < 1e6 {
			finite, total, sizes = append(finite, got...), total+value, sizes+math.Abs(value)
		}
	}
	if metric == nil {
		checkLines(t, what, f, n, count, x, finite, total, sizes)
	}
}

// checkLines checks that columns give the bits of rows, and that points have the given total value.
func checkLines[T kernels.Scalar](t *testing.T, what string, f prox.Functional, n, count int, x, points []T, total, sizes float64) {
	columns, back := make([]T, len(x)), make([]T, len(x))
	vec.Transpose(columns, count, x, n, count, n)
	vec.Transpose(back, n, proxOf(t, prox.Along(f, 0, n, count), columns, nil, 0.7), count, n, count)
	if !sameBits(back, proxOf(t, prox.Along(f, 1, count, n), x, nil, 0.7)) {
		t.Fatalf("%s: columns differ from rows", what)
	}
	count, columns = len(points)/n, columns[:len(points)]
	vec.Transpose(columns, count, points, n, count, n)
	got := []float64{valueOf(t, prox.Along(f, 1, count, n), points, nil), valueOf(t, prox.Along(f, 0, n, count), columns, nil)}
	near(t, what+": the value", got, []float64{total, total}, 1e3*vec.Epsilon[T]()*sizes+1e-300)
}

// One point outside makes a sum of indicators infinite, wherever it is.
func TestLinesFindTheOnePointOutside(t *testing.T) {
	r := rand.New(rand.NewPCG(9, *seed))
	for _, n := range []int{2, 6, 40} {
		const count = 45
		for _, f := range laneCases(r, n, 1, false) {
			rows := prox.Along(f, 1, count, n)
			z := proxOf(t, rows, hardPoints[float64](r, n, count, []float64{5}), nil, 1)
			for i, v := range z {
				if v != v {
					z[i] = 0
				}
			}
			z = proxOf(t, rows, z, nil, 1)
			k := r.IntN(count)
			z[k*n] = -50
			if z[k*n+1] = 70; math.IsInf(valueOf(t, f, z[k*n:][:n], nil), 1) != math.IsInf(valueOf(t, rows, z, nil), 1) {
				t.Errorf("%T at length %d: the value is %v", f, n, valueOf(t, rows, z, nil))
			}
		}
	}
}

// A long output is written past the cache, if it is aligned.
func TestStreamedGroupsAreTheSame(t *testing.T) {
	defer func(bytes uintptr) { isa.StreamBytes = bytes }(isa.StreamBytes)
	const n = 4800
	x := hardPoints[float32](rand.New(rand.NewPCG(10, *seed)), 48, n/48, []float64{1e30})
	for _, size := range []int{2, 3, 20, 300} {
		for _, groups := range []penalty.Groups{penalty.Blocks(size), penalty.Planes(size)} {
			isa.StreamBytes = 1 << 30
			want := proxOf(t, penalty.GroupL2{Groups: groups}, x, nil, 1)
			if isa.StreamBytes = 1; !sameBits(proxOf(t, penalty.GroupL2{Groups: groups}, x, nil, 1), want) {
				t.Errorf("groups of %d differ", size)
			}
		}
	}
}
