package spectral_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
	"github.com/proxkernel/prox/spectral"
)

// The prox Z of ⟨S, ·⟩ − ln det solves Z − X + t·S = t·Z⁻¹.
func TestGraphicalLassoStep(t *testing.T) {
	const step = 0.7
	for _, n := range []int{3, 12, 40} {
		r := rand.New(rand.NewPCG(9, 10))
		x, s := mat.NewDense(n, n, normal[float64](r, n*n)), mat.NewDense(n, n, normal[float64](r, n*n))
		x.Add(mat.DenseCopyOf(x.T()), x)
		s.Add(mat.DenseCopyOf(s.T()), s)
		op := newOperator[float64](prox.Sum(penalty.Linear{C: s.RawMatrix().Data}, spectral.Eigen{F: penalty.LogBarrier{}}), n*n)
		z, residual := mat.NewDense(n, n, batchOf(op, x.RawMatrix().Data, step)), new(mat.Dense)
		must(0, residual.Inverse(z))
		residual.Apply(func(i, j int, inverse float64) float64 { return z.At(i, j) - x.At(i, j) + step*(s.At(i, j)-inverse) }, residual)
		logDet, _ := mat.LogDet(z)
		got, want := must(op.Value(z.RawMatrix().Data)), floats.Dot(s.RawMatrix().Data, z.RawMatrix().Data)-logDet
		if miss := mat.Norm(residual, 2); !(miss <= 1e-10) || !(math.Abs(got-want) <= 1e-10) {
			t.Errorf("order %d: the residual is %g, and the value %v where %v is wanted", n, miss, got, want)
		}
	}
}

// What is done to a functional of the spectrum can as well be done to its F.
func TestCalculusCommutesWithTheSpectrum(t *testing.T) {
	lift := func(f prox.Functional) prox.Functional { return spectral.Singular{Rows: 5, Cols: 4, F: f} }
	x := normal[complex128](rand.New(rand.NewPCG(11, 12)), 3*20)
	for _, change := range []func(prox.Functional) prox.Functional{
		func(f prox.Functional) prox.Functional { return prox.AddConst(prox.Scale(3, f), 2) },
		func(f prox.Functional) prox.Functional { return prox.Conjugate(prox.Scale(2, f)) },
		func(f prox.Functional) prox.Functional { return prox.Conjugate(prox.Conjugate(f)) },
		func(f prox.Functional) prox.Functional { return prox.Envelope(f, 0.3) },
		func(f prox.Functional) prox.Functional { return prox.Sum(f, penalty.SquaredL2{}) },
		func(f prox.Functional) prox.Functional { return prox.Sum(f, prox.Indicator(set.L2Ball{Radius: 2})) },
		func(f prox.Functional) prox.Functional { return prox.Distance(prox.Conjugate(f)) },
	} {
		outside, inside := newOperator[complex128](change(lift(penalty.L1{})), 20), newOperator[complex128](lift(change(penalty.L1{})), 20)
		z := batchOf(inside, x, 0.4)
		got, want := must(inside.Value(z[:20])), must(outside.Value(z[:20]))
		if miss := distance(z, batchOf(outside, x, 0.4)); !(miss <= 1e-13) || !(math.Abs(got-want) <= 1e-13) {
			t.Errorf("%+v: the proxes differ by %g, and the values are %v and %v", change(penalty.L1{}), miss, got, want)
		}
	}
}

// These sets ignore the order of the elements only because their parameters are all equal.
func TestEqualParametersAreSymmetric(t *testing.T) {
	ones, x := []float64{1, 1}, []float64{2, 3, 3, 2} // with the eigenvalues 5 and −1
	for _, c := range []struct {
		f    prox.Functional
		want []float64
	}{
		{set.Hyperplane{Normal: ones, Offset: 1}, []float64{0.5, 3, 3, 0.5}},
		{set.Box{Lower: []float64{0, 0}, Upper: ones}, []float64{0.5, 0.5, 0.5, 0.5}},
	} {
		if z := proxOf(newOperator[float64](spectral.Eigen{F: c.f}, 4), x, 1); !floats.EqualApprox(z, c.want, 1e-14) {
			t.Errorf("%+v gives %v, want %v", c.f, z, c.want)
		}
	}
}

func TestLinesAndWorkersGiveTheBitsOfABatch(t *testing.T) {
	const count = 75
	for _, shape := range [][2]int{{3, 3}, {40, 9}} {
		f, n := spectral.Nuclear{Rows: shape[0], Cols: shape[1]}, shape[0]*shape[1]
		x := normal[float64](rand.New(rand.NewPCG(13, 14)), n*count)
		transposed := func(x []float64) []float64 { return mat.DenseCopyOf(mat.NewDense(count, n, x).T()).RawMatrix().Data }
		want := batchOf(newOperator[float64](f, n), x, 1)
		shared := func(f prox.Functional, n int) *prox.Operator[float64] {
			return must(prox.New(f, space.Euclidean[float64](n), prox.Workers(3)))
		}
		if !slices.Equal(batchOf(shared(f, n), x, 1), want) || !slices.Equal(proxOf(shared(prox.Along(f, 1, count, n), len(x)), x, 1), want) ||
			!slices.Equal(proxOf(shared(prox.Along(f, 0, n, count), len(x)), transposed(x), 1), transposed(want)) {
			t.Errorf("%+v depends on how its batch is given", f)
		}
	}
}
