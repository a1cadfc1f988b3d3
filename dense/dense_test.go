package dense_test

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
	"github.com/proxkernel/prox/dense"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

func spaceOf[T kernels.Scalar](t *testing.T, n int, weights []float64) space.Space[T] {
	if weights == nil {
		return space.Euclidean[T](n)
	}
	in, err := space.Weighted[T](weights)
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func build[T kernels.Scalar](t *testing.T, f prox.Functional, n int, weights []float64, options ...prox.Option) *prox.Operator[T] {
	t.Helper()
	op, err := prox.New(f, spaceOf[T](t, n, weights), options...)
	if err != nil {
		t.Fatal(err)
	}
	return op
}

func proxOf(t *testing.T, op *prox.Operator[float64], x []float64, step float64) []float64 {
	t.Helper()
	z := make([]float64, len(x))
	if err := op.Prox(z, x, step); err != nil {
		t.Fatal(err)
	}
	return z
}

func valueOf(t *testing.T, op *prox.Operator[float64], x []float64) float64 {
	t.Helper()
	value, err := op.Value(x)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func rows(cols int, data ...float64) *mat.Dense { return mat.NewDense(len(data)/cols, cols, data) }

func symmetric(a, b, c float64) *mat.SymDense { return mat.NewSymDense(2, []float64{a, b, b, c}) }

func TestErrorsNameTheCause(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		f    prox.Functional
		want string
	}{
		{dense.LeastSquares{}, "A is nil"},
		{dense.LeastSquares{A: (*mat.Dense)(nil)}, "A is nil"},
		{dense.LeastSquares{A: &mat.Dense{}}, "A is 0 × 0"},
		{dense.LeastSquares{A: rows(3, 1, 2, 3)}, "A is 1 × 3, want a column for each of the space's 2"},
		{dense.LeastSquares{A: rows(2, 1, 2, nan, 4)}, "A[1, 0] is NaN"},
		{dense.LeastSquares{A: rows(2, 1, 2), B: []float64{1, 2}}, "B has length 2, want 1"},
		{dense.LeastSquares{A: rows(2, 1, 2), B: []float64{math.Inf(1)}}, "B[0] is +Inf"},
		{dense.LeastSquares{A: rows(2, 1.5e308, 1.5e308)}, "out of range"},
		{dense.Quadratic{}, "Q is nil"},
		{dense.Quadratic{Q: mat.NewSymDense(3, nil)}, "Q is 3 × 3"},
		{dense.Quadratic{Q: symmetric(1, nan, 1)}, "Q[0, 1] is NaN"},
		{dense.Quadratic{Q: symmetric(1, 0, 1), C: []float64{1}}, "C has length 1, want 2"},
		{dense.Quadratic{Q: symmetric(1, 0, 1), C: []float64{1, nan}}, "C[1] is NaN"},
		{dense.Quadratic{Q: symmetric(1, 2, 1)}, "Q is indefinite, with eigenvalues from -1 to 3"},
		{dense.Quadratic{Q: symmetric(1, 1+1e-10, 1)}, "indefinite"},
		{dense.Quadratic{Q: symmetric(0, 1e-300, 0)}, "indefinite"},
		{dense.Quadratic{Q: symmetric(1, 0, -1e-13)}, "indefinite"},
		{dense.Quadratic{Q: symmetric(-1, 0, -1)}, "indefinite"},
		{dense.Quadratic{Q: symmetric(1e6, 1.5, 1e-6)}, "indefinite"},
		{dense.Affine{}, "A is nil"},
		{dense.Affine{A: rows(2, 1, 2, 2, 4), B: []float64{1, 3}}, "inconsistent: row 1"},
		{dense.Affine{A: rows(2, 1, 2, 1e-20, 2e-20), B: []float64{1, 1.0000000001e-20}}, "inconsistent"},
		{dense.Affine{A: rows(2, 1, 0, 0, 1, 0, 1), B: []float64{1e12, 1, 2}}, "inconsistent"},
		{dense.Affine{A: rows(2, 0, 0), B: []float64{1e-30}}, "inconsistent: row 0"},
		{dense.Affine{A: rows(2, 1e-300, 0), B: []float64{1e300}}, "out of range"},
	} {
		if _, err := prox.New(c.f, space.Euclidean[float64](2)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%T gives the error %v, want one with %q", c.f, err, c.want)
		}
	}
	if _, err := prox.New(dense.Affine{A: rows(1, 1), B: []float64{1e60}}, space.Euclidean[float32](1)); err == nil {
		t.Error("a set with no float32 member is accepted")
	}
}

func TestEdges(t *testing.T) {
	identity := mat.NewDiagDense(2, []float64{1, 1})
	for i, c := range []struct {
		f       prox.Functional
		x, want []float64
		step    float64
		value   float64 // at x
	}{
		{dense.LeastSquares{A: &mat.Dense{}}, nil, nil, 1, 0},
		{dense.Quadratic{Q: &mat.SymDense{}}, nil, nil, 1, 0},
		{dense.Affine{A: &mat.Dense{}}, nil, nil, 1, 0},
		{dense.LeastSquares{A: rows(2, 0, 0), B: []float64{4}}, []float64{1, 2}, []float64{1, 2}, 1, 8},
		{dense.LeastSquares{A: rows(1, 3, 4).T()}, []float64{3, 4}, []float64{1.5, 2}, 0.04, 312.5},
		{dense.LeastSquares{A: identity}, []float64{1, 2}, []float64{1e-300, 2e-300}, 1e300, 2.5},
		{dense.LeastSquares{A: rows(1, 1e200), B: []float64{3e200}}, []float64{1}, []float64{3}, 1e-300, math.Inf(1)},
		{dense.LeastSquares{A: rows(1, 1e-150), B: []float64{3e-150}}, []float64{1}, []float64{2}, 1e300, 2e-300},
		{dense.LeastSquares{A: rows(2, 4, -4)}, []float64{1.7e308, 1.7e308}, []float64{1.7e308, 1.7e308}, 1, 0},
		{dense.Quadratic{Q: symmetric(0, 0, 0), C: []float64{1, -1}}, []float64{1, 2}, []float64{-2, 5}, 3, -1},
		{dense.Quadratic{Q: symmetric(1, 0, 0), C: []float64{1e20, 1}}, []float64{-1e20, 0}, []float64{-1e20, -1e30}, 1e30, -5e39},
		{dense.Quadratic{Q: symmetric(1, 1e-16, -1e-17)}, []float64{2, 1}, []float64{1, 1}, 1, 2},
		{dense.Affine{A: rows(2, 0, 0)}, []float64{1, 2}, []float64{1, 2}, 1, 0},
		{dense.Affine{A: rows(2, 1, 0), B: []float64{3}}, []float64{1e300, 2}, []float64{3, 2}, 1, math.Inf(1)},
		{dense.Affine{A: rows(2, 1, 1)}, []float64{1.7e308, 1.5e308}, []float64{1e307, -1e307}, 1, math.Inf(1)},
		{dense.Affine{A: rows(2, 1, 1), B: []float64{3}}, []float64{1, 2 + 1e-12}, []float64{1 - 5e-13, 2 + 5e-13}, 1, math.Inf(1)},
	} {
		op := build[float64](t, c.f, len(c.x), nil)
		near := func(got, want float64) bool { return got == want || math.Abs(got-want) <= 1e-14*math.Abs(want) }
		if got := proxOf(t, op, c.x, c.step); !slices.EqualFunc(got, c.want, near) {
			t.Errorf("case %d: the prox is %v, want %v", i, got, c.want)
		}
		if got := valueOf(t, op, c.x); !near(got, c.value) {
			t.Errorf("case %d: the value is %v, want %v", i, got, c.value)
		}
	}
}

// TestConjugateKeepsItsDigits has steps at which Moreau's identity would cancel, or overflow.
func TestConjugateKeepsItsDigits(t *testing.T) {
	// The conjugate of 2x² + 3y is p²/8 where q = 3.
	op, z := build[float64](t, dense.Quadratic{Q: symmetric(4, 0, 0), C: []float64{0, 3}}, 2, nil), make([]float64, 2)
	for _, step := range []float64{1e-300, 1, 1e20, 1e300} {
		err, want := op.ConjugateProx(z, []float64{1e20, 1e20}, step), 1e20/(1+step/4)
		if err != nil || math.Abs(z[0]/want-1) > 1e-15 || z[1] != 3 {
			t.Errorf("at step %v the result is %v, %v, want [%v 3]", step, z, err, want)
		}
	}
}

// TestLargeBatch checks optimality at a size that takes every blocked routine, and that workers change no bit.
func TestLargeBatch(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	const n, count = 70, 450
	for _, m := range []int{45, 200} {
		a, b, x, steps := mat.NewDense(m, n, normals(r, m*n)), normals(r, m), normals(r, count*n), powers(r, count, 4)
		x[5*n] = math.NaN()
		var results [2][]float64
		for k, workers := range []int{1, 3} {
			results[k] = slices.Clone(x)
			op := build[float64](t, dense.LeastSquares{A: a, B: b}, n, nil, prox.Workers(workers))
			if err := op.ProxBatch(results[k], results[k], steps); err != nil {
				t.Fatal(err)
			}
		}
		if !floats.Same(results[0], results[1]) || floats.Count(math.IsNaN, results[0]) != n {
			t.Fatal("the result depends on the workers, or NaN is not in just its own point")
		}
		for k := 0; k < count; k += 7 {
			z := results[0][k*n:][:n]
			gradient := times(a.T(), floats.SubTo(make([]float64, m), times(a, z), b))
			floats.AddScaledTo(gradient, z, steps[k], gradient)
			mustBeNear(t, fmt.Sprint("point ", k), gradient, x[k*n:][:n], z, nil, 1e-14*(1+steps[k]*float64(m)))
		}
	}
}

// TestCalculusOfBatches sends batches through the constructions that cut them into pieces.
func TestCalculusOfBatches(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 12))
	const n, count = 30, 300
	f := dense.LeastSquares{A: mat.NewDense(20, n, normals(r, 20*n)), B: normals(r, 20)}
	x, z := normals(r, count*n), make([]float64, count*n)
	for _, f := range []prox.Functional{f, prox.Translate(f, normals(r, n)), prox.Conjugate(f), prox.Sum(f, penalty.SquaredL2{})} {
		op, want := build[float64](t, f, n, nil), []float64{}
		for point := range slices.Chunk(x, n) {
			want = append(want, proxOf(t, op, point, 0.5)...)
		}
		if err := op.ProxBatch(z, x, []float64{0.5}); err != nil {
			t.Fatal(err)
		}
		mustBeNear(t, "the batch", z, want, x, nil, 1e-14)
		mustBeNear(t, "the rows", proxOf(t, build[float64](t, prox.Along(f, 1, count, n), count*n, nil), x, 0.5), want, x, nil, 1e-14)
		columns := func(x []float64) []float64 { return mat.DenseCopyOf(mat.NewDense(count, n, x).T()).RawMatrix().Data }
		mustBeNear(t, "the columns", proxOf(t, build[float64](t, prox.Along(f, 0, n, count), count*n, nil), columns(x), 0.5), columns(want), x, nil, 1e-14)
	}
}

// TestRoundedDependence has matrices whose rank is low only to rounding.
func TestRoundedDependence(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for _, shape := range [][3]int{{5, 8, 3}, {30, 9, 8}, {60, 80, 50}, {300, 40, 1}} {
		m, n, rank := shape[0], shape[1], shape[2]
		var a mat.Dense
		var q mat.SymDense
		factor := mat.NewDense(rank, n, normals(r, rank*n))
		a.Mul(mat.NewDense(m, rank, normals(r, m*rank)), factor)
		q.SymOuterK(1, a.T())
		solution, x := normals(r, n), normals(r, n)
		want := exactProx(factor, times(factor, solution), nil, x, 1e40)
		b := normals(r, m)
		value, residual := valueOf(t, build[float64](t, dense.LeastSquares{A: &a, B: b}, n, nil), x), floats.Distance(times(&a, x), b, 2)
		if math.Abs(value/(residual*residual/2)-1) > 1e-13 {
			t.Errorf("%v: the value is %v, and the residual %v", shape, value, residual)
		}
		c := times(&q, solution)
		floats.Scale(-1, c)
		for _, f := range []prox.Functional{
			dense.Affine{A: &a, B: times(&a, solution)}, dense.LeastSquares{A: &a, B: times(&a, solution)}, dense.Quadratic{Q: &q, C: c},
		} {
			mustBeNear(t, fmt.Sprintf("%T %v", f, shape), proxOf(t, build[float64](t, f, n, nil), x, 1e40), want, x, nil, 1e-10)
		}
	}
}

func ExampleLeastSquares() {
	a := mat.NewDense(3, 2, []float64{1, 0, 0, 2, 1, 1})
	op, err := prox.New(dense.LeastSquares{A: a, B: []float64{1, 4, 3}}, space.Euclidean[float64](2))
	if err != nil {
		panic(err)
	}
	z := make([]float64, 2)
	for _, step := range []float64{0.1, 1e9} { // one factorisation serves both
		if err := op.Prox(z, []float64{0, 0}, step); err != nil {
			panic(err)
		}
		fmt.Printf("%.3f\n", z)
	}
	// Output:
	// [0.274 0.715]
	// [1.000 2.000]
}
