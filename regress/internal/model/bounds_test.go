package model

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox/regress/internal/array"
	"github.com/proxkernel/prox/regress/internal/design"
	"github.com/proxkernel/prox/regress/internal/loss"
)

// Along a walk, a survey's derivatives must be those of a full pass, or bounds on them, and most must be bounds.
func TestBoundsHold(t *testing.T) {
	const n, p, responses, steps = 90, 200, 2, 40
	random := rand.New(rand.NewPCG(1, 1))
	dense, sparse := mat.NewDense(n, p, nil), design.Sparse{Rows: n, Columns: p, Start: []int{0}}
	for j := range p {
		for i := range n {
			if random.IntN(1+j%20) == 0 {
				dense.Set(i, j, random.ExpFloat64())
				sparse.Row, sparse.Values = append(sparse.Row, i), append(sparse.Values, dense.At(i, j))
			}
		}
		sparse.Start = append(sparse.Start, len(sparse.Row))
	}
	weights := slices.Repeat([]float64{0, 0.1 / n, 2.9 / n}, n/3)
	for name, c := range map[string]struct {
		Spec
		unit float64 // of the responses
	}{
		"dense":       {Spec{X: &design.Dense{Matrix: dense}, Loss: loss.Gaussian}, 1},
		"tiny":        {Spec{X: &design.Dense{Matrix: dense}, Loss: loss.Gaussian}, 1e-170},
		"uncentred":   {Spec{X: sparse, Loss: loss.Poisson, NoIntercept: true, ByFeature: true}, 1},
		"multinomial": {Spec{X: sparse, Loss: loss.Multinomial, Unpenalized: []int{3}}, 1},
	} {
		random = rand.New(rand.NewPCG(1, 2)) // the cases come in any order
		c.Weights, c.Responses = weights, array.Split(make([]float64, responses*n), responses)
		for i := range n {
			c.Responses[random.IntN(responses)][i] = c.unit
		}
		m, err := New(t.Context(), c.Spec)
		if err != nil {
			t.Fatal(err)
		}
		vector := func() []float64 { return make([]float64, len(m.Column)) }
		factor, x, got, want, image := vector(), vector(), vector(), vector(), vector()
		for v := range factor {
			factor[v] = 0.5 + random.Float64()
		}
		m.Configure(factor, 0.1, x)
		var all Subset
		m.Choose(&all, array.Sequence(m.Penalized))
		b, loose := NewBounds(m), 0
		check := func() {
			for at, g := range got {
				if isLoose := slices.Contains(b.Loose, at); isLoose && !(g >= math.Abs(want[at])) || !isLoose && !(math.Abs(g-want[at]) <= 1e-13*c.unit) {
					t.Fatalf("%s: derivative %d is %v, want %v; loose: %v", name, at, g, want[at], isLoose)
				}
			}
		}
		for step := range steps {
			for v := range 1 + step/4 {
				x[7*v] += 0.01 * c.unit * float64(min(step%9, 1)) // it sometimes rests
			}
			m.last = evaluation{}
			value := m.Evaluate(&all, want, x)
			m.last = evaluation{}
			if surveyed := b.Survey(&all, got, x); math.Abs(surveyed-value) > 1e-14*value {
				t.Fatalf("%s: the loss is %v, want %v", name, surveyed, value)
			}
			check()
			m.Evaluate(&all, vector(), factor) // elsewhere
			for at, g := range got {
				image[at] = max(g-0.8*floats.Norm(want[:m.Penalized], math.Inf(1)), 0)
			}
			b.Tighten(&all, got, x, image)
			if check(); slices.ContainsFunc(b.Loose, func(at int) bool { return image[at] != 0 }) {
				t.Fatalf("%s: a variable that moves is still loose", name)
			}
			loose += len(b.Loose)
		}
		if c.unit == 1 && loose < steps*len(x)/3 {
			t.Errorf("%s: only %d of %d derivatives were spared", name, loose, steps*len(x))
		}
	}
}
