package spectral_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/space"
	"github.com/proxkernel/prox/spectral"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// orthonormal returns k random orthonormal columns of length n.
func orthonormal(r *rand.Rand, n, k int) mat.Matrix {
	a := mat.NewDense(n, n, nil)
	a.Apply(func(int, int, float64) float64 { return r.NormFloat64() }, a)
	var qr mat.QR
	qr.Factorize(a)
	qr.QTo(a)
	return a.Slice(0, n, 0, k)
}

// compose returns u·diag(value(0), value(1), …)·vᵀ.
func compose(u, v mat.Matrix, value func(k int) float64) []float64 {
	var scaled, product mat.Dense
	scaled.Apply(func(_, k int, entry float64) float64 { return entry * value(k) }, u)
	product.Mul(&scaled, v.T())
	return product.RawMatrix().Data
}

// checkImage compares a prox with the image that is known by construction, and
// requires it to be in the domain.
func checkImage(t *testing.T, f prox.Functional, x, want []float64, step float64) {
	t.Helper()
	op, z := must(prox.New(f, space.Euclidean[float64](len(x)))), make([]float64, len(x))
	must(0, op.Prox(z, x, step))
	if miss := floats.Distance(z, want, math.Inf(1)); !(miss <= 1e-13*floats.Norm(x, 2)) {
		t.Errorf("%+v misses by %g", f, miss)
	}
	if value := must(op.Value(z)); !(value <= math.MaxFloat64) {
		t.Errorf("%+v is %v at its prox", f, value)
	}
}

func TestNoAllocations(t *testing.T) {
	if testkit.Race || testing.Short() {
		t.Skip("the race detector empties pools, and the matrices are large")
	}
	// Each goroutine that gonum starts would allocate.
	r := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{128, 80}, {70, 300}, {200, 200}} {
		x, nuclear := make([]float64, shape[0]*shape[1]), spectral.Nuclear{Rows: shape[0], Cols: shape[1]}
		for i := range x {
			x[i] = r.NormFloat64()
		}
		all := []prox.Functional{nuclear, prox.Conjugate(nuclear), spectral.Rank{Rows: shape[0], Cols: shape[1], K: 69}}
		if shape[0] == shape[1] {
			all = append(all, spectral.PSD{})
		}
		for _, f := range all {
			op, z := must(prox.New(f, space.Euclidean[float64](len(x)))), make([]float64, len(x))
			if allocations := testing.AllocsPerRun(2, func() { must(0, op.Prox(z, x, 1)); must(op.Value(x)) }); allocations > 0 {
				t.Errorf("%+v makes %v allocations", f, allocations)
			}
		}
	}
}

func TestKnownSpectra(t *testing.T) {
	shapes := [][2]int{{1, 7}, {7, 1}, {2, 2}, {3, 3}, {8, 5}, {5, 8}, {150, 6}, {6, 150}}
	if !testing.Short() {
		shapes = append(shapes, [2]int{70, 90}, [2]int{66, 66})
	}
	spectra := map[string]func(k int) float64{
		"graded":   func(k int) float64 { return 5 * math.Pow(0.1, float64(k)) },
		"repeated": func(k int) float64 { return float64(max(3-k/2, 0)) },
		"huge":     func(k int) float64 { return 1e300 / float64(k+1) },
		"tiny":     func(k int) float64 { return 1e-300 / float64(k+1) },
	}
	for _, shape := range shapes {
		r, rows, cols := rand.New(rand.NewPCG(1, 2)), shape[0], shape[1]
		u, v := orthonormal(r, rows, min(rows, cols)), orthonormal(r, cols, min(rows, cols))
		for name, value := range spectra {
			t.Run(fmt.Sprint(shape, name), func(t *testing.T) {
				x, nuclear := compose(u, v, value), spectral.Nuclear{Rows: rows, Cols: cols}
				for _, step := range []float64{value(0) / 4, value(0) * 1e-12} {
					checkImage(t, nuclear, x, compose(u, v, func(k int) float64 { return max(value(k)-step, 0) }), step)
					if step > 1e-300 {
						ball := prox.Conjugate(prox.Scale(step, nuclear))
						checkImage(t, ball, x, compose(u, v, func(k int) float64 { return min(value(k), step) }), 1)
					}
				}
				checkImage(t, spectral.Rank{Rows: rows, Cols: cols, K: 2}, x,
					compose(u, v, func(k int) float64 { return value(k) * float64(1-min(k/2, 1)) }), 1)
				if rows != cols {
					return
				}
				signed := func(k int) float64 { return value(k) * float64(2*(k%2)-1) }
				x = compose(u, u, signed)
				cone := prox.Indicator(spectral.PSD{})
				checkImage(t, cone, x, compose(u, u, func(k int) float64 { return max(signed(k), 0) }), 1)
				checkImage(t, prox.Conjugate(cone), x, compose(u, u, func(k int) float64 { return min(signed(k), 0) }), 1)
			})
		}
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
	} {
		if _, err := prox.New(c.f, space.Euclidean[float64](6)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got the error %v, want one with %q", c.f, err, c.want)
		}
	}
}
