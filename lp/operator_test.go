package lp_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/lp"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

func TestOperatorKeepsAndCertifiesItsTolerance(t *testing.T) {
	t.Run("float64", testOperator[float64])
	t.Run("float32", testOperator[float32])
	t.Run("complex128", testOperator[complex128])
	t.Run("complex64", testOperator[complex64])
}

func testOperator[T kernels.Scalar](t *testing.T) {
	const n, p, scale, tol = 3000, 0.7, 0.3, 1e-4
	rng, e := rand.New(rand.NewPCG(9, 4)), must(lp.New(p))
	at := func(x []T, i int) complex128 {
		parts := kernels.Parts(x[i : i+1])
		if parts.Len() == 2 {
			return complex(parts.At(0), parts.At(1))
		}
		return complex(parts.At(0), 0)
	}
	for _, spread := range []float64{0, 1} {
		// The last two steps are beyond float32.
		for _, step := range []float64{1, 1e-42, 1e42} {
			x, z, metric := make([]T, n), make([]T, n), make([]float64, n)
			for parts, i := kernels.Parts(x), 0; i < parts.Len(); i++ {
				parts.Set(i, 2*e.Threshold(scale*step)*rng.NormFloat64())
				metric[i%n] = math.Exp(spread * rng.NormFloat64())
			}
			X := space.Euclidean[T](n)
			if spread > 0 {
				X = must(space.Weighted[T](metric))
			}
			op := must(prox.New(prox.Scale(scale, penalty.Lp{P: p}), X, prox.Tolerance(tol)))
			if err := op.Prox(z, x, step); err != nil {
				t.Fatal(err)
			}
			worst, largest := 0.0, 0
			for i := range x {
				y := at(x, i)
				gain := must(e.Certified(cmplx.Abs(y), scale*step/metric[i], 1e-14)).X / cmplx.Abs(y)
				if err := cmplx.Abs(at(z, i)/y - complex(gain, 0)); err > worst {
					worst, largest = err, i
				}
			}
			c := must(op.Certify(z, x, step))
			if worst < tol/100 || worst > op.ErrorBound() || op.ErrorBound() > tol || worst > c.Bound || c.Bound > 2*tol {
				t.Errorf("spread %v, step %v: error %.3g, promised %.3g, certified %+v", spread, step, worst, op.ErrorBound(), c)
			}
			z[largest] = 0
			if c := must(op.Certify(z, x, step)); !(c.Bound >= 1) {
				t.Errorf("spread %v, step %v: a wrong zero is certified as %+v", spread, step, c)
			}
		}
	}
}
