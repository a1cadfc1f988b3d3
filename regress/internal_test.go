package regress

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/penalty"
)

func normals(random *rand.Rand, n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = random.NormFloat64()
	}
	return x
}

// A wrong factor would only slow fits down, so nothing else would show it.
func TestFactorFollowsItsColumns(t *testing.T) {
	const n, p = 70, 45
	random := rand.New(rand.NewPCG(1, 1))
	x := newDenseColumns(n, p)
	copy(x.data, normals(random, len(x.data)))
	g := gram{curvature: slices.Repeat([]float64{0.5}, n)}
	for range 300 {
		j := random.IntN(p)
		if k := slices.Index(g.index, j); k >= 0 {
			g.drop(k)
		} else {
			g.add(&model{x: x}, j, 2)
		}
		want, got := normals(random, g.size), make([]float64, g.size)
		for a, i := range g.index {
			got[a] = 2 * want[a]
			for b, j := range g.index {
				got[a] += 0.5 * floats.Dot(x.column(i), x.column(j)) * want[b]
			}
		}
		if g.solve(got); !floats.EqualApprox(got, want, 1e-8) {
			t.Fatalf("on columns %v: got %v, want %v", g.index, got, want)
		}
	}
}

// TestRestrictionsKeepTheWholePenalty compares each form, on a random subset,
// with its functional on all variables.
func TestRestrictionsKeepTheWholePenalty(t *testing.T) {
	const n = 14
	weights := floats.Span(make([]float64, n), 1.2, 0)
	m := &model{penalized: n, block: n}
	testkit.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		held := random.Perm(n)[:1+random.IntN(n)]
		slices.Sort(held)
		for _, f := range []prox.Functional{
			penalty.SLOPE{Weights: weights}, penalty.Clustered{L1: 0.1, Fusion: 0.05}, penalty.Fused{L1: 0.2, Fusion: 0.7, Weights: weights[1:]},
		} {
			form := m.asGauged([]term{{Scaled: prox.Scaled{C: 1, F: f}}}).(gauged)
			whole, wholeErr := euclidean(f, n)
			part, err := form.restrict(held)
			if err = cmp.Or(err, wholeErr); err != nil {
				t.Fatal(err)
			}
			v, z := normals(random, len(held)), make([]float64, len(held))
			cost := func(z []float64) float64 {
				padded := make([]float64, n)
				scatter(padded, z, held)
				want, wholeErr := whole.Value(padded)
				if got, err := part.Value(z); cmp.Or(err, wholeErr) != nil || math.Abs(got-want) > 1e-12 {
					t.Fatalf("%T: the value is %v, want %v", f, got, want)
				}
				return want
			}
			// For a seminorm, z is the prox of v if and only if v − z is in the dual
			// ball and its product with z is the value there.
			if err := part.Prox(z, v, 1); err != nil {
				t.Fatal(err)
			}
			if c, ok := form.(*chain); ok {
				lower, upper := slices.Clone(v), slices.Clone(v)
				c.confine(lower, upper, held)
				for i := range z {
					if (lower[i] < 0) != (z[i] < 0) || (upper[i] > 0) != (z[i] > 0) {
						t.Fatalf("on %v: %v and %v do not have the signs of %v", held, lower, upper, z)
					}
				}
			}
			g := floats.SubTo(make([]float64, len(v)), v, z)
			gauge := form.gauge(g, held, 0)
			if math.Abs(floats.Dot(g, z)-cost(z)) > 1e-12 || gauge > 1+1e-12 || cost(z) > 1e-9 && gauge < 1-1e-9 {
				t.Fatalf("%T on %v: the prox of %v is %v, with gauge %v", f, held, v, z, gauge)
			}
			for range 20 {
				if u := normals(random, len(held)); floats.Dot(g, u) > gauge*cost(u)+1e-12 {
					t.Fatalf("%T on %v: %v is no dual norm of %v", f, held, gauge, g)
				}
			}
			if got, want := form.gauge(v, held, 1), max(form.gauge(v, held, 0), 1); math.Abs(got-want) > 1e-12 {
				t.Fatalf("%T on %v: with a floor the gauge is %v, want %v", f, held, got, want)
			}
		}
	})
}
