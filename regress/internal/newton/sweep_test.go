package newton

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/face"
	"github.com/proxkernel/prox/regress/internal/loss"
	"github.com/proxkernel/prox/regress/internal/model"
)

// The solver survives wrong proposals, so little else would show them. On a smooth face sweeps,
// and a factor that was found by blocks, must solve the equations that exact products give.
func TestProposalsSolveNewtonsEquations(t *testing.T) {
	const n, p, responses = 300, 60, 3
	random := rand.New(rand.NewPCG(1, 1))
	dense, sparse := mat.NewDense(n, p, nil), design.Sparse{Rows: n, Columns: p, Start: []int{0}}
	for j := range p {
		for i := range n {
			if random.IntN(3) == 0 {
				dense.Set(i, j, random.ExpFloat64())
				sparse.Row, sparse.Values = append(sparse.Row, i), append(sparse.Values, dense.At(i, j))
			}
		}
		sparse.Start = append(sparse.Start, len(sparse.Row))
	}
	y, uneven := array.Split(make([]float64, responses*n), responses), make([]float64, n)
	for i := range n {
		y[random.IntN(responses)][i], uneven[i] = 1, float64(i%3)/n
	}
	for _, c := range []struct {
		name       string
		x          design.Source
		loss       *loss.Kind
		weights    []float64
		covariance bool
	}{
		{"dense", &design.Dense{Matrix: dense}, loss.Gaussian, slices.Repeat([]float64{1.0 / n}, n), false},
		{"sparse", sparse, loss.Gaussian, slices.Repeat([]float64{1.0 / n}, n), false},
		{"covariance", &design.Dense{Matrix: dense}, loss.Gaussian, uneven, true},
		{"dense binomial", &design.Dense{Matrix: dense}, loss.Binomial, uneven, false},
		{"sparse binomial", sparse, loss.Binomial, uneven, false},
		{"dense multinomial", &design.Dense{Matrix: dense}, loss.Multinomial, uneven, false},
		{"sparse multinomial", sparse, loss.Multinomial, uneven, false},
	} {
		m, err := model.New(t.Context(), model.Spec{X: c.x, Loss: c.loss, Responses: y, Weights: c.weights})
		if err != nil {
			t.Fatal(err)
		}
		var all model.Subset
		m.Choose(&all, array.Sequence(m.Penalized))
		x, grad := make([]float64, len(all.Variables)), make([]float64, len(all.Variables))
		for i := range x {
			x[i] = 0.2 * random.NormFloat64()
		}
		if c.covariance {
			m.Expect(100)
		}
		if m.Inspect(&all, grad, x); m.HasCovariance() != c.covariance {
			t.Fatalf("%s: the covariance is not as wanted", c.name)
		}
		for _, size := range []int{0, 4} {
			var f face.Face
			describe := func() *face.Face {
				f.Reset(x, nil)
				for i := range m.Penalized {
					if f.Add(i, 0, 0.05); size > 0 && i%size == 0 {
						f.Norm(array.Sequence(i + size)[i:], 0.02)
					}
				}
				f.Reduce(m, &all)
				return &f
			}
			// Slopes that nearly cancel the gradient keep the step so short that a norm is a parabola.
			short := slices.Clone(grad)
			for _, pool := range describe().Pools {
				short[pool.Members[0].At] = 1e-5*random.NormFloat64() - pool.Slope
			}
			want, swept, factored := make([]float64, len(x)), make([]float64, len(x)), make([]float64, len(x))
			NewStepper(m, new(Workspace), true).Settle(describe(), &all, want, x, slices.Clone(short), Accuracy{})
			NewStepper(m, new(Workspace), m.Family.Coupled()).Step(describe(), factored, x, short)
			sweeper := NewSweeper(m)
			if !sweeper.Handles(describe()) {
				t.Fatalf("%s: the face is refused", c.name)
			}
			sweeper.Propose(&f, swept, x, short, 5e-9)
			length := floats.Distance(want, x, 2)
			if a, b := floats.Distance(swept, want, 2)/length, floats.Distance(factored, want, 2)/length; !(max(a, b) < 5e-3) {
				t.Errorf("%s, groups of %d: sweeps miss by %.2g of the step, and the factor by %.2g", c.name, size, a, b)
			}
		}
	}
}
