package matrix

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// spectra give value i of n.
var spectra = map[string]func(i, n float64) float64{
	"even":     func(i, n float64) float64 { return 1 - 2*i/n },
	"equal":    func(_, _ float64) float64 { return 1 },
	"repeated": func(i, _ float64) float64 { return math.Mod(i, 3) - 1 },
	"cluster":  func(i, _ float64) float64 { return 1 + i*0x1p-52 },
	"graded":   func(i, n float64) float64 { return math.Pow(1e-30, i/n) },
	"rank two": func(i, _ float64) float64 { return max(2-i, 0) },
}

// patterns give element (i, j) of a matrix of order n. They are symmetric.
var patterns = map[string]func(i, j, n float64) float64{
	"zero":        func(_, _, _ float64) float64 { return 0 },
	"ones":        func(_, _, _ float64) float64 { return 1 },
	"Hilbert":     func(i, j, _ float64) float64 { return 1 / (i + j + 1) },
	"graded down": func(i, j, n float64) float64 { return math.Cos(i*j) * math.Pow(1e-170, (i+j)/n) },
	"graded up":   func(i, j, n float64) float64 { return math.Cos(i*j) * math.Pow(1e-20, 2-(i+j)/n) },
	"Wilkinson":   func(i, j, n float64) float64 { return band(i, j, math.Abs(math.Mod(i, 21)-10), 1) / n },
	"path":        func(i, j, _ float64) float64 { return band(i, j, 0, 1) },
	"near one":    func(i, j, _ float64) float64 { return band(i, j, 1, 0x1p-50) },
}

func band(i, j, diagonal, beside float64) float64 {
	switch math.Abs(i - j) {
	case 0:
		return diagonal
	case 1:
		return beside
	}
	return 0
}

// withSpectrum reflects a diagonal matrix on both sides, by the same reflections if it is to be Hermitian.
func withSpectrum(r *rand.Rand, rows, cols int, values []float64, hermitian, isComplex bool) Dense[complex128] {
	a := New[complex128](rows, cols)
	for i, value := range values {
		a.Row(i)[i] = complex(value, 0)
	}
	var v Dense[complex128]
	for step := range 6 {
		if step%2 == 0 || !hermitian {
			v = New[complex128](a.Rows, 1)
			for i := range v.Data {
				if v.Data[i] = complex(r.NormFloat64(), 0); isComplex {
					v.Data[i] += complex(0, r.NormFloat64())
				}
			}
		}
		w, next := New[complex128](1, a.Cols), New[complex128](a.Cols, a.Rows)
		Multiply(w, 1, Adjoint, v, Plain, a, 0)
		Multiply(a, -2/kernels.Inner(v.Data, v.Data), Plain, v, Plain, w, 1)
		Copy(next, Adjoint, a)
		a = next
	}
	return a
}

// eachMatrix calls f with hard matrices of one shape, and their values where those are known.
func eachMatrix[T kernels.Scalar](rows, cols int, hermitian bool, f func(name string, a Dense[T], values []float64)) {
	n, a := min(rows, cols), random[T](newRand(), rows, cols)
	use := func(name string, values []float64, element func(i, j int) complex128) {
		for i := range rows {
			for j := range cols {
				a.Row(i)[j] = narrow[T](element(i, j))
			}
		}
		if hermitian {
			mirror(a)
		}
		f(fmt.Sprintf("%s %d × %d", name, rows, cols), a, values)
	}
	use("normal", nil, func(i, j int) complex128 { return a.at(Plain, i, j) })
	if testing.Short() && n > 20 {
		return
	}
	for name, spectrum := range spectra {
		values := make([]float64, n)
		for i := range values {
			if values[i] = spectrum(float64(i), float64(n)); !hermitian {
				values[i] = math.Abs(values[i])
			}
		}
		slices.Sort(values)
		slices.Reverse(values)
		exact := withSpectrum(newRand(), rows, cols, values, hermitian, kernels.IsComplex[T]())
		use(name, values, func(i, j int) complex128 { return exact.at(Plain, i, j) })
	}
	for name, pattern := range patterns {
		use(name, nil, func(i, j int) complex128 {
			return complex(pattern(float64(i), float64(j), float64(max(rows, cols))), 0)
		})
	}
}

// mustFactor checks that a is u·diag(values)·vᴴ with orthonormal columns, which proves the values too.
func mustFactor[T kernels.Scalar](t *testing.T, name string, a, u Dense[T], values []float64, v Dense[T], want []float64) {
	t.Helper()
	if len(values) == 0 {
		return
	}
	// The errors of a sum grow with its length where all its terms are equal, as in a matrix of ones.
	tolerance := float64(20+max(a.Rows, a.Cols)/2) * vec.Epsilon[T]()
	norm := max(values[0], -values[len(values)-1])
	mustMatch(t, name, a, naive(Plain, u, values, Adjoint, v), tolerance*norm)
	for _, q := range []Dense[T]{u, v} {
		products := New[T](q.Cols, q.Cols)
		Gram(products, 1, Adjoint, q, nil, 0)
		mustMatch(t, name+": QᴴQ", products, func(i, j int) complex128 { return complex(band(float64(i), float64(j), 1, 0), 0) }, tolerance)
	}
	for i, value := range values {
		if i > 0 && value > values[i-1] || want != nil && math.Abs(value-want[i]) > tolerance*norm {
			t.Fatalf("%s: value %d is wrong in %v, want %v", name, i, values, want)
		}
	}
}

// inParts asks for the columns in two calls.
func inParts[T kernels.Scalar](rows, cols int, get func(Dense[T], int, int)) Dense[T] {
	q := random[T](newRand(), rows, cols)
	get(q.Slice(0, rows, cols/3, cols), cols/3, cols)
	get(q.Slice(0, rows, 0, cols/3), 0, cols/3)
	return q
}

func TestEigen(t *testing.T) {
	eachType(t, testEigen[float32], testEigen[float64], testEigen[complex64], testEigen[complex128])
}

func testEigen[T kernels.Scalar](t *testing.T) {
	for _, n := range []int{0, 1, 2, 3, 16, 43} {
		eachMatrix(n, n, true, func(name string, a Dense[T], want []float64) {
			lower := a.clone()
			for i := range n {
				vec.FillNaN(lower.Row(i)[i+1:])
			}
			e, ok := NewEigen(lower, true)
			defer e.Release()
			alone, _ := NewEigen(lower, false)
			defer alone.Release()
			if !ok || !slices.Equal(alone.Values, e.Values) {
				t.Fatalf("%s: ok is %v, with the values %v, and without vectors %v", name, ok, e.Values, alone.Values)
			}
			v := inParts(n, n, e.Vectors)
			mustFactor(t, name, a, v, e.Values, v, want)
		})
	}
}

func TestSVD(t *testing.T) {
	eachType(t, testSVD[float32], testSVD[float64], testSVD[complex64], testSVD[complex128])
}

func testSVD[T kernels.Scalar](t *testing.T) {
	for _, shape := range [][2]int{{0, 3}, {3, 0}, {1, 1}, {1, 5}, {5, 1}, {2, 2}, {4, 5}, {16, 16}, {41, 35}, {21, 50}, {90, 3}} {
		rows, cols, n := shape[0], shape[1], min(shape[0], shape[1])
		eachMatrix(rows, cols, false, func(name string, a Dense[T], want []float64) {
			s, ok := NewSVD(a, true)
			defer s.Release()
			alone, _ := NewSVD(a, false)
			defer alone.Release()
			if !ok || !slices.Equal(alone.Values, s.Values) || n > 0 && math.Signbit(s.Values[n-1]) {
				t.Fatalf("%s: ok is %v, with the values %v, and without vectors %v", name, ok, s.Values, alone.Values)
			}
			mustFactor(t, name, a, inParts(rows, n, s.Left), s.Values, inParts(cols, n, s.Right), want)
		})
	}
}

// TestLargeSides takes the wider panels, and the calls that are cut short.
func TestLargeSides(t *testing.T) {
	if testing.Short() || testkit.Race {
		t.Skip("the matrices are large")
	}
	for _, shape := range [][2]int{{260, 2100}, {530, 530}} {
		a := random[float64](newRand(), shape[0], shape[1])
		s, _ := NewSVD(a, true)
		mustFactor(t, fmt.Sprint(shape), a, inParts(a.Rows, a.Rows, s.Left), s.Values, inParts(a.Cols, a.Rows, s.Right), nil)
		s.Release()
	}
}

func TestAnyScale(t *testing.T) {
	eachType(t, testAnyScale[float32], testAnyScale[float64], testAnyScale[complex64], testAnyScale[complex128])
}

func testAnyScale[T kernels.Scalar](t *testing.T) {
	values := func(a Dense[T]) ([]float64, bool) {
		e, eigenOK := NewEigen(a, false)
		defer e.Release()
		s, ok := NewSVD(a, false)
		defer s.Release()
		if ok != eigenOK {
			t.Errorf("NewSVD reports %v, and NewEigen %v", ok, eigenOK)
		}
		return slices.Concat(e.Values, s.Values), ok
	}
	a, scaled := New[T](9, 9), New[T](9, 9)
	for i := range a.Data {
		a.Data[i] = narrow[T](complex(float64(i*i%7-3), float64(i%5)))
	}
	want, _ := values(a)
	exponents := []int{-1074, -600, 600, 1015}
	if kernels.IsNarrow[T]() {
		exponents = []int{-149, -70, 70, 125}
	}
	for _, exponent := range exponents {
		scaling.Shift(scaled.Data, a.Data, exponent)
		got, ok := values(scaled)
		if !ok || !slices.EqualFunc(got, want, func(got, want float64) bool { return got == math.Ldexp(want, exponent) }) {
			t.Errorf("times 2^%d the values are %v, want that multiple of %v", exponent, got, want)
		}
	}
	for _, bad := range []float64{math.NaN(), math.Inf(-1)} {
		a.Row(5)[2] = fromReal[T](bad)
		if _, ok := values(a); ok {
			t.Errorf("a matrix with %v is accepted", bad)
		}
	}
}

func TestDiagonalIsExact(t *testing.T) {
	a := View([]float64{3, 0, 0, 0, -0x1p900, 0, 0, 0, 0.1}, 3, 3)
	e, _ := NewEigen(a, false)
	defer e.Release()
	s, _ := NewSVD(a, false)
	defer s.Release()
	if !slices.Equal(e.Values, []float64{3, 0.1, -0x1p900}) || !slices.Equal(s.Values, []float64{0x1p900, 3, 0.1}) {
		t.Errorf("the eigenvalues are %v, and the singular values %v", e.Values, s.Values)
	}
}

func TestNothingAllocates(t *testing.T) {
	if testkit.Race {
		t.Skip("pools drop memory under the race detector")
	}
	a, square, v := random[complex64](newRand(), 70, 40), New[complex64](40, 40), New[complex64](70, 40)
	if n := testkit.AllocsPerRun(3, func() {
		Gram(square, 1, Adjoint, a, nil, 0)
		e, _ := NewEigen(square, true)
		defer e.Release()
		Cholesky(square)
		e.Vectors(square, 0, 40)
		s, _ := NewSVD(a, true)
		defer s.Release()
		s.Left(v, 0, 40)
		s.Right(square, 0, 40)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
