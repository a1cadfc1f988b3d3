package matrix

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// eachType runs the four instances of a test on every target.
func eachType(t *testing.T, tests ...func(*testing.T)) {
	testkit.EachTarget(t, func(t *testing.T) {
		for i, name := range []string{"float32", "float64", "complex64", "complex128"} {
			t.Run(name, tests[i])
		}
	})
}

func newRand() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// random returns a normal matrix with NaN between its rows and none after the last.
func random[T kernels.Scalar](r *rand.Rand, rows, cols int) Dense[T] {
	stride := cols + r.IntN(3)
	a := Dense[T]{rows, cols, stride, make([]T, max((rows-1)*stride+cols, 0))}
	vec.FillNaN(a.Data)
	for i := range rows {
		for j := range cols {
			a.Row(i)[j] = narrow[T](complex(r.NormFloat64(), r.NormFloat64()))
		}
	}
	return a
}

func (a Dense[T]) clone() Dense[T] {
	a.Data = slices.Clone(a.Data)
	return a
}

// at returns element (i, j) of op(a).
func (a Dense[T]) at(op Op, i, j int) complex128 {
	if op.transposes() {
		i, j = j, i
	}
	if op.conjugates() {
		return cmplx.Conj(widen(a.Data[i*a.Stride+j]))
	}
	return widen(a.Data[i*a.Stride+j])
}

// naive returns the elements of op(a)·diag(weights)·op(b), by the definition.
func naive[T kernels.Scalar](opA Op, a Dense[T], weights []float64, opB Op, b Dense[T]) func(i, j int) complex128 {
	_, depth := a.shape(opA)
	return func(i, j int) (sum complex128) {
		for k := range depth {
			sum += a.at(opA, i, k) * complex(vec.At(weights, k), 0) * b.at(opB, k, j)
		}
		return sum
	}
}

// mustMatch compares a matrix with a formula: everywhere if it is small, and else in a sample of each row.
func mustMatch[T kernels.Scalar](t *testing.T, what string, got Dense[T], want func(i, j int) complex128, tolerance float64) {
	t.Helper()
	step := 1 + got.Rows*got.Cols/1500
	for i := range got.Rows {
		for j := i % step; j < got.Cols; j += step {
			if miss := cmplx.Abs(got.at(Plain, i, j) - want(i, j)); !(miss <= tolerance) {
				t.Fatalf("%s: element (%d, %d) is %v, want %v within %.2g", what, i, j, got.at(Plain, i, j), want(i, j), tolerance)
			}
		}
	}
}

func mustKeepGaps[T kernels.Scalar](t *testing.T, what string, a Dense[T]) {
	t.Helper()
	for i, v := range a.Data {
		if (v != v) != (i%a.Stride >= a.Cols) {
			t.Fatalf("%s: position %d of the data is %v", what, i, v)
		}
	}
}

func randomOperand[T kernels.Scalar](r *rand.Rand, op Op, rows, cols int) Dense[T] {
	if op.transposes() {
		return random[T](r, cols, rows)
	}
	return random[T](r, rows, cols)
}

// randomWeights returns nil half of the time.
func randomWeights(r *rand.Rand, n int) (weights []float64) {
	for range n * r.IntN(2) {
		weights = append(weights, 2*r.Float64()-1)
	}
	return weights
}

func TestProducts(t *testing.T) {
	eachType(t, testProducts[float32], testProducts[float64], testProducts[complex64], testProducts[complex128])
}

func testProducts[T kernels.Scalar](t *testing.T) {
	r := newRand()
	// Each side in turn spans several blocks, or is a vector, or is empty.
	shapes := [][3]int{{101, 9, 5}, {7, 530, 3}, {7, 9, 270}, {1, 37, 22}, {39, 1, 35}, {1, 1, 4200}, {1, 4200, 5}, {3, 4, 0}, {0, 3, 2}, {2, 0, 2}}
	for trial := range 16 * len(shapes) {
		opA, opB, shape := Op(trial%4), Op(trial/4%4), shapes[trial/16]
		if testing.Short() && r.IntN(4) > 0 {
			continue
		}
		for _, shape := range [][3]int{shape, {1 + r.IntN(14), 1 + r.IntN(70), 1 + r.IntN(9)}} {
			m, n, k := shape[0], shape[1], shape[2]
			a, b, before := randomOperand[T](r, opA, m, k), randomOperand[T](r, opB, k, n), random[T](r, m, n)
			c, weights, beta := before.clone(), randomWeights(r, k), float64(r.IntN(3))/2
			if beta == 0 {
				vec.FillNaN(c.Data)
			}
			MultiplyWeighted(c, -1.5, opA, a, weights, opB, b, beta)
			what, sum := fmt.Sprint(shape, opA, opB, beta, weights != nil), naive(opA, a, weights, opB, b)
			mustMatch(t, what, c, func(i, j int) complex128 { return -1.5*sum(i, j) + complex(beta, 0)*before.at(Plain, i, j) },
				8*float64(k+1)*vec.Epsilon[T]())
			mustKeepGaps(t, what, c)
		}
	}
}

func TestGram(t *testing.T) {
	eachType(t, testGram[float32], testGram[float64], testGram[complex64], testGram[complex128])
}

func testGram[T kernels.Scalar](t *testing.T) {
	r := newRand()
	for trial, shape := range [][2]int{{0, 2}, {1, 9}, {3, 0}, {5, 300}, {17, 4}, {33, 7}, {70, 3}, {blockBytes/sizeOf[T]() + 9, 2}} {
		n, k, op, beta := shape[0], shape[1], Op(trial%4), float64(trial%3)
		a, before, weights := randomOperand[T](r, op, n, k), random[T](r, n, n), randomWeights(r, k)
		mirror(before)
		c := before.clone()
		for i := range n {
			vec.FillNaN(c.Row(i)[i+1:])
		}
		Gram(c, 2, op, a, weights, beta)
		what, sum := fmt.Sprint(shape, op), naive(op, a, weights, op^Adjoint, a)
		mustMatch(t, what, c, func(i, j int) complex128 { return 2*sum(i, j) + complex(beta, 0)*before.at(Plain, i, j) },
			16*float64(k+1)*vec.Epsilon[T]())
		mustMatch(t, what, c, func(i, j int) complex128 { return c.at(Adjoint, i, j) }, 0)
		mustKeepGaps(t, what, c)
	}
}

func TestCholesky(t *testing.T) {
	eachType(t, testCholesky[float32], testCholesky[float64], testCholesky[complex64], testCholesky[complex128])
}

func testCholesky[T kernels.Scalar](t *testing.T) {
	r := newRand()
	for _, n := range []int{0, 1, 7, 17, 75} {
		a := random[T](r, n, n)
		Gram(a, 1/float64(n+1), Plain, random[T](r, n, 2*n), nil, 0)
		l := a.clone()
		for i := range n {
			vec.FillNaN(l.Row(i)[i+1:])
		}
		if got := Cholesky(l); got != n {
			t.Fatalf("order %d has %d pivots", n, got)
		}
		triangle, tolerance := l.clone(), 16*math.Sqrt(float64(n))*vec.Epsilon[T]()
		for i := range n {
			clear(triangle.Row(i)[i+1:])
			vec.FillNaN(l.Row(i)[i+1:])
		}
		mustMatch(t, "L·Lᴴ", a, naive(Plain, triangle, nil, Adjoint, triangle), tolerance)
		for _, op := range []Op{Plain, Adjoint} {
			for _, cols := range []int{0, 1, 43} {
				b := random[T](r, n, cols)
				x := b.clone()
				SolveLower(op, l, x)
				mustMatch(t, "op(L)·x", b, naive(op, triangle, nil, Plain, x), tolerance)
			}
		}
		if bad := 2 * n / 3; n > 0 {
			a.Row(bad)[bad] = 0
			if got := Cholesky(a); got != bad {
				t.Errorf("order %d with a zero at %d has %d pivots", n, bad, got)
			}
		}
	}
}

func TestWrongShapesPanic(t *testing.T) {
	a, short := random[float64](newRand(), 3, 4), Dense[float64]{3, 3, 3, make([]float64, 8)}
	square := View(make([]float64, 9), 3, 3)
	for i, call := range []func(){
		func() { Multiply(square, 1, Plain, a, Plain, a, 0) },
		func() { Multiply(short, 1, Plain, a, Adjoint, a, 0) },
		func() { Gram(square, 1, Plain, a, []float64{1}, 0) },
		func() { Copy(square, Plain, a) },
		func() { Cholesky(a) },
		func() { SolveLower(Plain, a, square) },
		func() { a.Slice(0, 4, 0, 1) },
	} {
		func() {
			defer func() {
				if got := recover(); got != errShape {
					t.Errorf("call %d panics with %v", i, got)
				}
			}()
			call()
		}()
	}
}
