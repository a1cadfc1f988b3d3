package space_test

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[V any](_ V, err error) error { return err }

func TestInnerAndNormOverTheWholeRange(t *testing.T) {
	t.Run("float64", wholeRange[float64])
	t.Run("float32", wholeRange[float32])
	t.Run("complex128", wholeRange[complex128])
	t.Run("complex64", wholeRange[complex64])
}

// wholeRange compares with math/big, on numbers of every size.
func wholeRange[T kernels.Scalar](t *testing.T) {
	lowest, highest, epsilon := -1073, 1023, 0x1p-52
	if kernels.IsNarrow[T]() {
		lowest, highest, epsilon = -148, 127, 0x1p-23
	}
	testkit.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 20).Draw(t, "n")
		fill := func(r kernels.Reals[T], least float64) {
			from := rapid.IntRange(lowest, highest).Draw(t, "from")
			for i := range r.Len() {
				r.Set(i, math.Ldexp(rapid.Float64Range(least, 1).Draw(t, "m"), rapid.IntRange(from, min(from+40, highest)).Draw(t, "e")))
			}
		}
		x, y, w := make([]T, n), make([]T, n), kernels.MakeReals[T](n)
		xs, ys := kernels.Parts(x), kernels.Parts(y)
		fill(xs, -1)
		fill(ys, -1)
		X, weights := space.Euclidean[T](n), slices.Repeat([]float64{1}, n)
		if rapid.Bool().Draw(t, "weighted") {
			fill(w, 0.5)
			for i := range weights {
				weights[i] = w.At(i)
			}
			X = must(space.Weighted[T](weights))
		}
		exact := func(v float64) *big.Float { return big.NewFloat(v).SetPrec(300) }
		inner, size, square := exact(0), exact(0), exact(0)
		for i := range xs.Len() {
			wx := exact(xs.At(i))
			wx.Mul(wx, exact(weights[i*n/xs.Len()]))
			term := exact(0).Mul(wx, exact(ys.At(i)))
			inner.Add(inner, term)
			size.Add(size, term.Abs(term))
			square.Add(square, wx.Mul(wx, exact(xs.At(i))))
		}
		want, _ := inner.Float64()
		slack, _ := size.Mul(size, exact(32*epsilon)).Float64()
		if got := X.Inner(x, y); got != want && !(math.Abs(got-want) <= slack+0x1p-1073) {
			t.Errorf("Inner = %v, want %v", got, want)
		}
		want, _ = square.Sqrt(square).Float64()
		if got := X.Norm(x); got != want && !(math.Abs(got-want) <= 16*epsilon*want+0x1p-1073) {
			t.Errorf("Norm = %v, want %v", got, want)
		}
	})
}

func TestFloat32SumsStayAccurate(t *testing.T) {
	n := 100_000_000
	if testing.Short() {
		n = 1 << 20
	}
	x := slices.Repeat([]float32{0.1}, n)
	want := float64(x[0]) * math.Sqrt(float64(n))
	if got := space.Euclidean[float32](n).Norm(x); math.Abs(got/want-1) > 1e-11 {
		t.Errorf("Norm = %v, want %v", got, want)
	}
}

// plain is the Euclidean inner product, in float32 and with no care for range.
type plain struct{}

func (plain) Inner(x, y []float32) float64 { return float64(x[0]*y[0] + x[1]*y[1]) }

func TestOwnGeometryAndItsProduct(t *testing.T) {
	X := must(space.New[float32](2, plain{}))
	P := must(space.Product(X, must(space.Weighted[float32]([]float64{144}))))
	if _, ok := P.Geometry().(space.BlockDiagonal); !ok || P.IsDiagonal() || P.Weights() != nil || len(P.Factors()) != 2 {
		t.Errorf("the product has the geometry %T and %d factors", P.Geometry(), len(P.Factors()))
	}
	for _, size := range []float32{0, 0x1p-100, 1, 0x1p100} {
		if got := P.Norm([]float32{3 * size, 4 * size, size}); math.Abs(got-13*float64(size)) > 1e-15*got {
			t.Errorf("Norm = %v, want %v", got, 13*size)
		}
	}
	if got := P.Inner([]float32{1, 2, 3}, []float32{4, 5, 1}); got != 446 {
		t.Errorf("Inner = %v, want 446", got)
	}
}

func TestNonFiniteElementsShow(t *testing.T) {
	inf, nan := math.Inf(1), math.NaN()
	for _, X := range []space.Space[float64]{space.Euclidean[float64](2), must(space.Weighted[float64]([]float64{2, 3}))} {
		if got := X.Norm([]float64{-inf, 1}); got != inf {
			t.Errorf("Norm with an infinity = %v", got)
		}
		if got := X.Norm([]float64{inf, nan}); !math.IsNaN(got) {
			t.Errorf("Norm with NaN = %v", got)
		}
		if got := X.Inner([]float64{0, 0}, []float64{nan, 1}); !math.IsNaN(got) {
			t.Errorf("Inner with NaN = %v", got)
		}
	}
}

type heir struct{ space.Diagonal }

type impostor struct {
	space.Identity
	plain
}

func TestWeightsAreCopiedAndInherited(t *testing.T) {
	weights := []float64{9, 16}
	W := must(space.Weighted[float64](weights))
	weights[0] = 0
	H := must(space.New[float64](2, heir{W.Geometry().(space.Diagonal)}))
	if got := H.Norm([]float64{1, 1}); got != 5 || !H.IsDiagonal() {
		t.Errorf("Norm = %v, want 5", got)
	}
}

func TestErrors(t *testing.T) {
	nested, deep := space.Euclidean[float64](1), error(nil)
	for i := 0; i <= space.MaxDepth && deep == nil; i++ {
		nested, deep = space.Product(nested, nested)
	}
	huge, two := space.Euclidean[float64](math.MaxInt), must(space.Weighted[float64]([]float64{1, 1e60})).Geometry()
	for want, err := range map[string]error{
		"weights[1] is 0":            errorOf(space.Weighted[float64]([]float64{1, 0})),
		"weights[0] is -1":           errorOf(space.Weighted[float64]([]float64{-1})),
		"weights[0] is NaN":          errorOf(space.Weighted[complex128]([]float64{math.NaN()})),
		"weights[0] is +Inf":         errorOf(space.Weighted[float64]([]float64{math.Inf(1)})),
		"which is 0 as a float32":    errorOf(space.Weighted[float32]([]float64{1e-60})),
		"which is +Inf as a float32": errorOf(space.Weighted[complex64]([]float64{1e60})),
		"weights[1] is 1e+60":        errorOf(space.New[float32](2, two)),
		"has 2 weights, want 3":      errorOf(space.New[float64](3, two)),
		"Inner(x, y []float64)":      errorOf(space.New[float64](2, plain{})),
		"ignore its own inner":       errorOf(space.New[float32](2, impostor{})),
		"length is negative":         errorOf(space.Product(space.Euclidean[float64](-1))),
		"overflows":                  errorOf(space.Product(huge, huge)),
		"nest deeper":                deep,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
