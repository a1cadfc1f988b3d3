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

// A wrong factor would mostly slow fits down, so little else would show it.
func TestFactorFollowsItsPools(t *testing.T) {
	const n, p = 70, 45
	random := rand.New(rand.NewPCG(1, 1))
	x := mat.NewDense(n, p, nil)
	x.Apply(func(int, int, float64) float64 { return random.NormFloat64() }, x)
	m, err := model.New(t.Context(), model.Spec{
		X: &design.Dense{Matrix: x}, Loss: loss.Gaussian, Responses: [][]float64{make([]float64, n)}, Weights: slices.Repeat([]float64{1.0 / n}, n),
	})
	if err != nil {
		t.Fatal(err)
	}
	var (
		all model.Subset
		f   face.Face
	)
	m.Choose(&all, array.Sequence(p))
	h, point := newHessian(m, new(Workspace), 0, 1), make([]float64, p+1)
	h.readCurvature()
	h.reweigh()
	check := func() {
		t.Helper()
		want, got, cached := make([]float64, len(h.rows)), make([]float64, len(h.rows)), make([]float64, len(h.rows))
		for i := range want {
			want[i] = random.NormFloat64()
		}
		h.factorize(got)
		h.times(got, want, true)
		if h.times(cached, want, false); !floats.EqualApprox(cached, got, 1e-12) {
			t.Fatalf("the entries give %v, and the columns %v", cached, got)
		}
		if h.factor.solve(got); !floats.EqualApprox(got, want, 1e-8) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	bends := make([]float64, p)
	for round := range 300 {
		bends[random.IntN(p)] = random.Float64()
		point[random.IntN(p)] = float64(random.IntN(4))
		f.Reset(point, nil)
		for i := range f.Block(0, p) {
			if f.Add(i, 0, float64(round/50)+bends[i]); point[i] == 0 {
				f.Fix(i)
			}
			f.Order(i, max(i-1, 0))
		}
		f.Reduce(m, &all)
		h.follow(f.Pools, nil)
		check()
		if i, j := random.IntN(len(h.rows)), random.IntN(len(h.rows)); i < j {
			h.rows[j].pool.Curvature += h.rows[i].pool.Curvature
			h.merge(i, j)
			check()
		}
	}

	// A concave piece in the middle, once all entries are known.
	for _, bend := range []float64{0, -2} {
		f.Reset(point, nil)
		f.Add(p/2, 0, bend)
		f.Reduce(m, &all)
		h.follow(f.Pools, nil)
		ray, got, want := make([]float64, p+1), make([]float64, p+1), make([]float64, p+1)
		if h.factor.size = 0; h.factorize(ray) != (bend == 0) {
			t.Fatalf("the curvature %v is misjudged", bend)
		} else if bend == 0 {
			continue
		}
		h.timesRay(got, ray)
		if h.times(want, ray, true); !floats.EqualApprox(got, want, 1e-8) || floats.Dot(want, ray) >= 0 {
			t.Fatalf("the product with the ray is %v, want %v", got, want)
		}
	}
}
