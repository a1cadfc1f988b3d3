package solve_test

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// leastSquares is ½‖Ax − b‖², computed in complex128 whatever T is.
type leastSquares[T kernels.Scalar] struct {
	a        [][]complex128
	b        []complex128
	metric   []float64
	residual []complex128
}

func widen[T kernels.Scalar](x []T, i int) complex128 {
	if parts := kernels.Parts(x); kernels.IsComplex[T]() {
		return complex(parts.At(2*i), parts.At(2*i+1))
	}
	return complex(kernels.Parts(x).At(i), 0)
}

func store[T kernels.Scalar](x []T, i int, v complex128) {
	if parts := kernels.Parts(x); kernels.IsComplex[T]() {
		parts.Set(2*i, real(v))
		parts.Set(2*i+1, imag(v))
	} else {
		parts.Set(i, real(v))
	}
}

// randomProblem has columns of unit size that share a part, which makes it stiff.
func randomProblem[T kernels.Scalar](seed uint64, rows, columns int, shared float64) *leastSquares[T] {
	random := rand.New(rand.NewPCG(seed, 1))
	normal := func() complex128 {
		if kernels.IsComplex[T]() {
			return complex(random.NormFloat64(), random.NormFloat64()) / complex(math.Sqrt(2*float64(rows)), 0)
		}
		return complex(random.NormFloat64()/math.Sqrt(float64(rows)), 0)
	}
	p := &leastSquares[T]{residual: make([]complex128, rows), metric: slices.Repeat([]float64{1}, columns)}
	for range rows {
		row, common := make([]complex128, columns), normal()
		for j := range row {
			row[j] = complex(1-shared, 0)*normal() + complex(shared, 0)*common
		}
		p.a, p.b = append(p.a, row), append(p.b, 3*row[0]-2*row[1]+normal())
	}
	return p
}

func (p *leastSquares[T]) smooth(grad, x []T) float64 {
	value := 0.0
	for i, row := range p.a {
		r := -p.b[i]
		for j, a := range row {
			r += a * widen(x, j)
		}
		p.residual[i] = r
		value += (real(r)*real(r) + imag(r)*imag(r)) / 2
	}
	for j := range grad {
		store(grad, j, p.partial(j)/complex(p.metric[j], 0))
	}
	return value
}

// partial is the derivative in coordinate j at the last point evaluated.
func (p *leastSquares[T]) partial(j int) (sum complex128) {
	for i, row := range p.a {
		sum += cmplx.Conj(row[j]) * p.residual[i]
	}
	return sum
}

// lassoViolation is how far x is from the optimality conditions of the lasso.
func (p *leastSquares[T]) lassoViolation(x []T, lambda float64) float64 {
	p.smooth(make([]T, len(x)), x)
	worst := 0.0
	for j := range x {
		if z := widen(x, j); z == 0 {
			worst = max(worst, cmplx.Abs(p.partial(j))-lambda)
		} else {
			worst = max(worst, cmplx.Abs(p.partial(j)+z*complex(lambda/cmplx.Abs(z), 0)))
		}
	}
	return worst
}

func (p *leastSquares[T]) with(t testing.TB, f prox.Functional) solve.Problem[T] {
	t.Helper()
	return solve.Problem[T]{Smooth: p.smooth, Operator: operator(t, f, space.Euclidean[T](len(p.metric)))}
}

func operator[T kernels.Scalar](t testing.TB, f prox.Functional, domain space.Space[T]) *prox.Operator[T] {
	t.Helper()
	op, err := prox.New(f, domain)
	if err != nil {
		t.Fatal(err)
	}
	return op
}

func converge[T kernels.Scalar](t *testing.T, p solve.Problem[T], start []T, settings solve.Settings) solve.Result[T] {
	t.Helper()
	r, err := solve.Minimize(t.Context(), p, start, settings)
	if err != nil || r.Termination != solve.Converged || r.Mapping > r.Tolerance {
		t.Fatalf("%v with %+v, error %v", r.Termination, r.Progress, err)
	}
	return r
}

// parabola is c·(x − centre)²/2 in one variable.
func parabola(c, centre float64) solve.Smooth[float64] {
	return func(grad, x []float64) float64 {
		grad[0] = c * (x[0] - centre)
		return grad[0] * (x[0] - centre) / 2
	}
}

func scalarLasso(t *testing.T, smooth solve.Smooth[float64], lambda float64) solve.Problem[float64] {
	t.Helper()
	return solve.Problem[float64]{Smooth: smooth, Operator: operator(t, prox.Scale(lambda, penalty.L1{}), space.Euclidean[float64](1))}
}

func eachMethod(t *testing.T, test func(t *testing.T, settings solve.Settings)) {
	t.Helper()
	t.Run("accelerated", func(t *testing.T) { test(t, solve.Settings{}) })
	t.Run("plain", func(t *testing.T) { test(t, solve.Settings{Method: solve.Plain}) })
}
