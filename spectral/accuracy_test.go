package spectral_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/cmplxs"
	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
	"github.com/proxkernel/prox/spectral"
)

// orthonormal returns k random orthonormal vectors of length n, by Gram–Schmidt done twice.
func orthonormal[T kernels.Scalar](r *rand.Rand, n, k int) (vectors [][]complex128) {
	for range k {
		v := widen(normal[T](r, n))
		for _, u := range slices.Concat(vectors, vectors) {
			cmplxs.AddScaled(v, -cmplxs.Dot(u, v), u)
		}
		cmplxs.ScaleReal(1/cmplxs.Norm(v, 2), v)
		vectors = append(vectors, v)
	}
	return vectors
}

// compose returns Σ values[k]·u[k]·v[k]ᴴ.
func compose(u, v [][]complex128, values []float64) []complex128 {
	z := make([]complex128, len(u[0])*len(v[0]))
	for k, value := range slices.Backward(values) {
		for i, left := range u[k] {
			for j, right := range v[k] {
				z[i*len(v[k])+j] += complex(value, 0) * left * cmplx.Conj(right)
			}
		}
	}
	return z
}

// spectra give value k of n, the first of which is about 1.
var spectra = map[string]func(k, n int) float64{
	"even":      func(k, n int) float64 { return 1 - float64(k)/float64(n) },
	"graded":    func(k, n int) float64 { return math.Pow(1e-20, float64(k)/float64(n)) },
	"repeated":  func(k, n int) float64 { return float64(2-2*k/n) / 2 },
	"equal":     func(int, int) float64 { return 1 },
	"clustered": func(k, _ int) float64 { return 1 - 1e-9*float64(k) },
	"deficient": func(k, n int) float64 { return max(1-float64(3*k)/float64(n), 0) },
}

func forEachType(t *testing.T, f32, f64, c64, c128 func(t *testing.T)) {
	t.Run("float32", f32)
	t.Run("float64", f64)
	t.Run("complex64", c64)
	t.Run("complex128", c128)
}

func TestKnownSpectra(t *testing.T) {
	forEachType(t, testKnownSpectra[float32], testKnownSpectra[float64], testKnownSpectra[complex64], testKnownSpectra[complex128])
}

func testKnownSpectra[T kernels.Scalar](t *testing.T) {
	shapes, sizes := [][2]int{{1, 7}, {7, 1}, {2, 2}, {3, 3}, {6, 4}, {4, 6}}, []float64{1, 1e-300, 1e300}
	if kernels.IsNarrow[T]() {
		sizes = []float64{1, 1e-30, 1e30}
	}
	if !testing.Short() {
		shapes = append(shapes, [][2]int{{16, 16}, {64, 12}, {5, 90}, {37, 37}, {34, 45}}...)
	}
	for _, shape := range shapes {
		r, rows, cols, n := rand.New(rand.NewPCG(1, 2)), shape[0], shape[1], min(shape[0], shape[1])
		u, v := orthonormal[T](r, rows, n), orthonormal[T](r, cols, n)
		for name, value := range spectra {
			for _, size := range sizes[:1+2*min(64/(rows*cols), 1)] {
				t.Run(fmt.Sprint(shape, name, size), func(t *testing.T) {
					values := make([]float64, n)
					for k := range values {
						values[k] = size * value(k, n)
					}
					for _, f := range []prox.Functional{
						penalty.L1{}, penalty.LInf{}, set.L1Ball{Radius: size / 3}, set.L1Ball{Radius: size * 1e-7},
						set.LInfBall{Radius: size * 0.7}, set.LInfBall{Radius: size * 1e-7},
					} {
						checkLift[T](t, spectral.Singular{Rows: rows, Cols: cols, F: f}, f, u, v, values, size/4)
					}
					if rows != cols {
						return
					}
					for k := 1; k < n; k += 3 {
						values[k] = -values[k]
					}
					for _, f := range []prox.Functional{set.Orthant{}, set.Simplex{Sum: size}, penalty.L1{}, prox.Sum(penalty.L1{}, prox.Indicator(set.Orthant{}))} {
						checkLift[T](t, spectral.Eigen{F: f}, f, u, u, values, size/4)
					}
				})
			}
		}
	}
}

// roundings is the error allowed in the Frobenius norm, in units of ε·‖X‖. It includes that of building X.
const roundings = 24

// checkLift compares the prox of one matrix, and of a batch, with the image that is known
// by construction. Both must be in the domain.
func checkLift[T kernels.Scalar](t *testing.T, lifted, f prox.Functional, u, v [][]complex128, values []float64, step float64) {
	t.Helper()
	inner, image := must(prox.New(f, space.Euclidean[float64](len(values)))), make([]float64, len(values))
	must(0, inner.Prox(image, values, step))
	x, want := narrow[T](compose(u, v, values)), compose(u, v, image)
	op, unit := newOperator[T](lifted, len(x)), vec.Epsilon[T]()*max(floats.Norm(values, 2), floats.Norm(image, 2))
	for way, z := range map[string][]T{"alone": proxOf(op, x, step), "in a batch": batchOf(op, slices.Concat(x, x), step)[:len(x)]} {
		if miss := distance(z, want) / unit; !(miss <= roundings) {
			t.Errorf("%+v %s misses by %.3g·ε·‖X‖", lifted, way, miss)
		}
		twice := newOperator[T](prox.Along(lifted, 1, 2, len(x)), 2*len(x))
		for _, value := range []float64{must(op.Value(z)), must(twice.Value(slices.Concat(z, z))) / 2} {
			if exact := must(inner.Value(image)); !(math.Abs(value-exact) <= roundings*unit*float64(len(values))) {
				t.Errorf("%+v %s has the value %v at its prox, want %v", lifted, way, value, exact)
			}
		}
	}
}

// The nearest matrix with orthonormal columns needs vectors even for singular values of 0.
func TestNearestOrthogonalMatrix(t *testing.T) {
	forEachType(t, testNearestOrthogonal[float32], testNearestOrthogonal[float64], testNearestOrthogonal[complex64], testNearestOrthogonal[complex128])
}

func testNearestOrthogonal[T kernels.Scalar](t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, shape := range [][2]int{{3, 3}, {9, 4}, {16, 16}} {
		rows, n := shape[0], shape[1]
		u, v := orthonormal[T](r, rows, n), orthonormal[T](r, n, n)
		op := newOperator[T](spectral.Singular{Rows: rows, Cols: n, F: penalty.Levels{Values: []float64{-1, 1}}}, rows*n)
		for name, value := range spectra {
			for _, size := range []float64{0, 1e-20, 1, 1e20} {
				values := make([]float64, n)
				for k := range values {
					values[k] = size * value(k, n)
				}
				x := narrow[T](compose(u, v, values))
				for _, z := range [][]T{proxOf(op, x, 1), batchOf(op, slices.Concat(x, x), 1)[:len(x)]} {
					q, limit := widen(z), roundings*vec.Epsilon[T]()
					for k := range n * n {
						product := complex(-float64(1-min(k%(n+1), 1)), 0)
						for i := range rows {
							product += cmplx.Conj(q[i*n+k/n]) * q[i*n+k%n]
						}
						if !(cmplx.Abs(product) <= limit) {
							t.Fatalf("%v %s %g: QᴴQ − I has the element %v", shape, name, size, product)
						}
					}
					// Among such matrices the nearest has the largest ⟨Q, X⟩, the sum of the singular values.
					if got, want := real(cmplxs.Dot(q, widen(x))), floats.Sum(values); !(math.Abs(got-want) <= limit*want) || must(op.Value(z)) != 0 {
						t.Errorf("%v %s %g: ⟨Q, X⟩ is %v, want %v, and the value is %v", shape, name, size, got, want, must(op.Value(z)))
					}
				}
			}
		}
	}
}

func TestResultsIgnoreNeighbours(t *testing.T) {
	for _, target := range isa.Available() {
		t.Run(target.String(), func(t *testing.T) {
			defer isa.Use(target)()
			forEachType(t, testNeighbours[float32], testNeighbours[float64], testNeighbours[complex64], testNeighbours[complex128])
		})
	}
}

func testNeighbours[T kernels.Scalar](t *testing.T) {
	const count = 70
	r := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		f prox.Functional
		n int
	}{
		{spectral.Nuclear{Rows: 4, Cols: 4}, 16},
		{spectral.Singular{Rows: 3, Cols: 5, F: set.LInfBall{Radius: 2}}, 15},
		{spectral.Eigen{F: penalty.LogBarrier{}, Packed: true}, 10},
		{prox.Conjugate(prox.Indicator(spectral.PSD{})), 9},
	} {
		op, x, steps := newOperator[T](c.f, c.n), normal[T](r, count*c.n), make([]float64, count)
		for k := range count {
			own := x[k*c.n:][:c.n]
			switch steps[k] = 0.1 + r.Float64(); k % 9 {
			case 1:
				clear(own[k%2:])
			case 2:
				kernels.Parts(own).Set(r.IntN(c.n), []float64{math.NaN(), math.Inf(1)}[k%2])
			case 3, 4, 5:
				vec.Divide(own, own, []float64{8, 1e-30, math.Pow(vec.Epsilon[T](), -4)}[k%3])
			}
		}
		z := slices.Clone(x)
		must(0, op.ProxBatch(z, z, steps))
		for k := range count {
			own, got := x[k*c.n:][:c.n], z[k*c.n:][:c.n]
			if want := batchOf(op, slices.Concat(own, own), steps[k])[:c.n]; fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("%+v: matrix %d gives %v among others, and %v beside itself", c.f, k, got, want)
			}
			if slices.ContainsFunc(got, func(v T) bool { return v != v != (k%9 == 2) }) {
				t.Fatalf("%+v: %v gives %v", c.f, own, got)
			}
		}
	}
}
