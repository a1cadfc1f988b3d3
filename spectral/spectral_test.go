package spectral_test

import (
	"errors"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/floats/scalar"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
	"github.com/proxkernel/prox/spectral"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func newOperator[T kernels.Scalar](f prox.Functional, n int) *prox.Operator[T] {
	return must(prox.New(f, space.Euclidean[T](n), prox.Workers(1)))
}

func proxOf[T kernels.Scalar](op *prox.Operator[T], x []T, step float64) []T {
	z := slices.Repeat([]T{7}, len(x))
	return must(z, op.Prox(z, x, step))
}

func batchOf[T kernels.Scalar](op *prox.Operator[T], x []T, step float64) []T {
	z := slices.Repeat([]T{7}, len(x))
	return must(z, op.ProxBatch(z, x, []float64{step}))
}

func normal[T kernels.Scalar](r *rand.Rand, n int) []T {
	x := make([]T, n)
	for i, parts := 0, kernels.Parts(x); i < parts.Len(); i++ {
		parts.Set(i, r.NormFloat64())
	}
	return x
}

func widen[T kernels.Scalar](x []T) []complex128 {
	z, parts, each := make([]complex128, len(x)), kernels.Parts(x), vec.PartsPerElement[T]()
	for i := range parts.Len() {
		kernels.Parts(z).Set(i*2/each, parts.At(i))
	}
	return z
}

func narrow[T kernels.Scalar](z []complex128) []T {
	x := make([]T, len(z))
	for i, parts := 0, kernels.Parts(x); i < parts.Len(); i++ {
		parts.Set(i, kernels.Parts(z).At(i*2/vec.PartsPerElement[T]()))
	}
	return x
}

func distance[T kernels.Scalar](x []T, y []complex128) float64 {
	return floats.Distance(kernels.View[float64](widen(x)), kernels.View[float64](y), 2)
}

// A goroutine would allocate too.
func TestNoAllocations(t *testing.T) {
	if testkit.Race || testing.Short() {
		t.Skip("the race detector empties pools, and the matrices are large")
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // and so does a collection
	r := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][3]int{{128, 80, 1}, {70, 300, 1}, {200, 200, 1}, {64, 12, 40}, {5, 5, 300}} {
		n, nuclear := shape[0]*shape[1], spectral.Nuclear{Rows: shape[0], Cols: shape[1]}
		all := []prox.Functional{nuclear, prox.Conjugate(nuclear), spectral.Rank{Rows: shape[0], Cols: shape[1], K: 4}}
		if shape[0] == shape[1] {
			all = append(all, spectral.PSD{}, spectral.Eigen{F: penalty.LogBarrier{}})
		}
		x, z := normal[float64](r, n*shape[2]), make([]float64, n*shape[2])
		for _, f := range all {
			op := newOperator[float64](prox.Along(f, 1, shape[2], n), len(x))
			if allocations := testkit.AllocsPerRun(2, func() { must(0, op.Prox(z, x, 1)); must(op.Value(x)) }); allocations > 0 {
				t.Errorf("%+v makes %v allocations", f, allocations)
			}
		}
	}
}

// The packed form of a matrix has the same norm, and so the same prox.
func TestPacked(t *testing.T) {
	forEachType(t, testPacked[float32], testPacked[float64], testPacked[complex64], testPacked[complex128])
}

func testPacked[T kernels.Scalar](t *testing.T) {
	for _, n := range []int{1, 2, 5, 35} {
		pack := func(full []T) (packed []complex128) {
			for j, wide := 0, widen(full); j < n; j++ {
				packed = append(packed, wide[j*n+j])
				for i := j + 1; i < n; i++ {
					packed = append(packed, (wide[i*n+j]+cmplx.Conj(wide[j*n+i]))/math.Sqrt2)
				}
			}
			return packed
		}
		x := normal[T](rand.New(rand.NewPCG(7, 8)), n*n)
		y, limit := narrow[T](pack(x)), roundings*vec.Epsilon[T]()*float64(n)
		for _, f := range []prox.Functional{set.Orthant{}, penalty.LogBarrier{}} {
			for _, wrap := range []func(prox.Functional) prox.Functional{func(f prox.Functional) prox.Functional { return f }, prox.Conjugate} {
				full, packed := newOperator[T](wrap(spectral.Eigen{F: f}), len(x)), newOperator[T](wrap(spectral.Eigen{F: f, Packed: true}), len(y))
				want := proxOf(full, x, 0.5)
				for _, z := range [][]T{proxOf(packed, y, 0.5), batchOf(packed, slices.Concat(y, y), 0.5)[len(y):]} {
					if miss := distance(z, pack(want)); !(miss <= limit) {
						t.Errorf("%+v of order %d misses by %g", wrap(f), n, miss)
					}
					if got, want := must(packed.Value(z)), must(full.Value(want)); !(math.Abs(got-want) <= limit*float64(n)) {
						t.Errorf("%+v of order %d has the value %v, want %v", wrap(f), n, got, want)
					}
				}
			}
		}
	}
}

// Each matrix is rank one with equal elements, so a singular value of v makes them v/2.
func TestSpectraAtTheEndsOfTheRange(t *testing.T) {
	const huge, tiny = math.MaxFloat64, 0x1p-1060
	for _, c := range []struct {
		f             prox.Functional
		x, step, want float64
	}{
		{penalty.L1{}, huge, huge, huge / 2},
		{penalty.SquaredL2{}, huge, 3, huge / 4},
		{penalty.Lp{P: 0.5}, huge, 1, huge},
		{set.L1Ball{Radius: 1}, huge, 1, 0.5},
		{set.L1Ball{Radius: 1e-300}, huge, 1, 0.5e-300},
		{penalty.L1{}, tiny, tiny, tiny / 2},
		{set.L1Ball{Radius: 1e300}, tiny, 1, tiny},
	} {
		for _, f := range []prox.Functional{spectral.Singular{Rows: 2, Cols: 2, F: c.f}, spectral.Eigen{F: c.f}} {
			op, x := newOperator[float64](f, 4), slices.Repeat([]float64{c.x}, 8)
			for _, z := range [][]float64{proxOf(op, x[:4], c.step), batchOf(op, x, c.step)} {
				if slices.ContainsFunc(z, func(v float64) bool { return !(math.Abs(v-c.want) <= 1e-14*c.want) }) {
					t.Errorf("%+v takes %v to %v, want %v", f, c.x, z, c.want)
				}
			}
		}
	}
}

func TestValues(t *testing.T) {
	logDet := spectral.Eigen{F: penalty.LogBarrier{}}
	for _, c := range []struct {
		f    prox.Functional
		x    []float64
		want float64
	}{
		{logDet, []float64{2, 1, 1, 2}, -math.Log(3)},
		{logDet, []float64{1, 0, 0, 1e-30}, -math.Log(1e-30)},
		{logDet, []float64{1, 0, 0, 0}, math.Inf(1)},
		{logDet, []float64{0, 0, 0, 0}, math.Inf(1)},
		{logDet, []float64{1, 2, 2, 1}, math.Inf(1)},
		{logDet, []float64{2, 1, 0, 2}, math.Inf(1)},
		{prox.Scale(0, logDet), []float64{1, 2, 2, 1}, 0},
		{prox.Scale(0, logDet), []float64{2, 1, 0, 2}, math.Inf(1)},
		{prox.Conjugate(spectral.Eigen{F: set.Simplex{Sum: 1}}), []float64{2, 2, 0, 2}, 3},
		// The second singular value is only rounding noise.
		{spectral.Singular{Rows: 2, Cols: 2, F: penalty.L0{}}, []float64{0.1, 0.7, 0.3, 2.1}, 1},
		{spectral.Singular{Rows: 2, Cols: 2, F: penalty.Lp{P: 0.1}}, []float64{0.1, 0.7, 0.3, 2.1}, math.Pow(5, 0.05)},
		{spectral.Singular{Rows: 2, Cols: 2, F: penalty.SLOPE{Weights: []float64{5, 2}}}, []float64{0, 1, -3, 0}, 17},
	} {
		twice := newOperator[float64](prox.Along(c.f, 1, 2, 4), 8)
		for _, got := range []float64{must(newOperator[float64](c.f, 4).Value(c.x)), must(twice.Value(slices.Concat(c.x, c.x))) / 2} {
			if !scalar.EqualWithinRel(got, c.want, 1e-14) {
				t.Errorf("%+v is %v at %v, want %v", c.f, got, c.x, c.want)
			}
		}
	}
}

func TestRefusalsNameTheFunctional(t *testing.T) {
	for _, c := range []struct {
		f    prox.Functional
		want []string
	}{
		{spectral.Singular{Rows: 3, Cols: 3, F: set.Orthant{}}, []string{"spectral.Singular", "set.Orthant", "signs"}},
		{spectral.Singular{Rows: 3, Cols: 3, F: penalty.L1{Weights: []float64{1, 2, 3}}}, []string{"penalty.L1", "order"}},
		{spectral.Eigen{F: penalty.TotalVariation{}}, []string{"spectral.Eigen", "penalty.TotalVariation", "order"}},
		{spectral.Eigen{F: set.Hyperplane{Normal: []float64{1, 1, 2}}}, []string{"set.Hyperplane", "order"}},
		{spectral.Eigen{F: set.Monotone{}}, []string{"set.Monotone", "order"}},
	} {
		_, err := prox.New(c.f, space.Euclidean[complex64](9))
		if !errors.Is(err, errors.ErrUnsupported) || slices.ContainsFunc(c.want, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
			t.Errorf("%+v: got the error %v, want a refusal with %q", c.f, err, c.want)
		}
	}
}

// failing is a functional of the caller's own, whose prox cannot be had.
type failing struct{}

var errFailing = errors.New("no prox today")

func (failing) Prox(_, _ []float64, _ float64) error { return errFailing }
func (failing) Value([]float64) (float64, error)     { return 0, nil }
func (failing) Traits() registry.Traits              { return registry.Traits{PermutationSymmetric: true} }

func TestErrorsOfFReachTheCaller(t *testing.T) {
	op, x := newOperator[complex64](spectral.Eigen{F: failing{}}, 4), make([]complex64, 8)
	if one, batch := op.Prox(x[:4], x[:4], 1), op.ProxBatch(x, x, []float64{1}); !errors.Is(one, errFailing) || !errors.Is(batch, errFailing) {
		t.Errorf("got the errors %v and %v, want %v", one, batch, errFailing)
	}
}

func TestMembersAreNotMoved(t *testing.T) {
	for _, c := range []struct {
		f prox.Functional
		x []float64
	}{
		{prox.Indicator(spectral.PSD{}), []float64{0.3, 0.1, 0.1, 0.7}},
		{prox.Indicator(spectral.PSD{}), []float64{1, 3, 3, 9}},
		{spectral.Rank{Rows: 2, Cols: 3, K: 1}, []float64{1, 2, 3, 0.5, 1, 1.5}},
		{prox.Conjugate(spectral.Nuclear{Rows: 2, Cols: 2}), []float64{0.1, 0.2, 0.3, 0.4}},
	} {
		z := make([]float64, len(c.x))
		must(0, must(prox.New(c.f, space.Euclidean[float64](len(z)))).Prox(z, c.x, 1))
		if !slices.Equal(z, c.x) {
			t.Errorf("%+v moves %v to %v", c.f, c.x, z)
		}
	}
}

func TestNearMissesAreOutside(t *testing.T) {
	for _, c := range []struct {
		f prox.Functional
		x []float64
	}{
		{prox.Indicator(spectral.PSD{}), []float64{1, 0, 0, -1e-12}},
		{prox.Indicator(spectral.PSD{}), []float64{1, 1e-12, 0, 1}},
		{prox.Conjugate(prox.Indicator(spectral.PSD{})), []float64{-1, 0, 0, 1e-12}},
		{spectral.Rank{Rows: 2, Cols: 2, K: 1}, []float64{1, 0, 0, 1e-12}},
		{spectral.Rank{Rows: 2, Cols: 2}, []float64{0, 0, 0, 1e-300}},
		{prox.Conjugate(spectral.Nuclear{Rows: 2, Cols: 2}), []float64{1 + 1e-12, 0, 0, 0}},
	} {
		if value := must(must(prox.New(c.f, space.Euclidean[float64](4))).Value(c.x)); !math.IsInf(value, 1) {
			t.Errorf("%+v is %v at %v", c.f, value, c.x)
		}
	}
}

func TestValidation(t *testing.T) {
	for _, c := range []struct {
		f    prox.Functional
		want string
	}{
		{spectral.Nuclear{}, "Rows × Cols is 0 × 0"},
		{spectral.Nuclear{Rows: -2, Cols: -3}, "Rows × Cols is -2 × -3"},
		{spectral.Nuclear{Rows: math.MaxInt/2 + 2, Cols: 6}, "Rows × Cols"},
		{spectral.Rank{Rows: 2, Cols: 2, K: 1}, "the space's 6 elements"},
		{spectral.Rank{Rows: 2, Cols: 3, K: -1}, "K is -1"},
		{prox.Indicator(spectral.PSD{}), "want a square number"},
		{spectral.Singular{Rows: 2, Cols: 3}, "nil"},
		{spectral.Singular{Rows: 2, Cols: 3, F: penalty.SLOPE{Weights: []float64{3, 2, 1}}}, "Weights"},
	} {
		if _, err := prox.New(c.f, space.Euclidean[float64](6)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got the error %v, want one with %q", c.f, err, c.want)
		}
	}
}
