package penalty_test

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
	"github.com/proxkernel/prox/space"
)

// For a seminorm, z is the prox of v in the metric m if and only if m·(v − z) is in the
// dual ball and its product with z is the value there. That ties the traits Restrict,
// InMetric, Gauge and Signs to each other.
func TestGaugesCertifyProxes(t *testing.T) {
	const n = 14
	weights := floats.Span(make([]float64, n), 1.2, 0)
	testkit.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		keep := slices.Sorted(slices.Values(random.Perm(n)[:1+random.IntN(n)]))
		draw := func(entry func() float64) []float64 {
			x := make([]float64, len(keep))
			for i := range x {
				x[i] = entry()
			}
			return x
		}
		build := func(f prox.Functional, in space.Space[float64]) *prox.Operator[float64] {
			op, err := prox.New(f, in)
			if err != nil {
				t.Fatal(err)
			}
			return op
		}
		for _, f := range []prox.Functional{
			penalty.L1{Weights: floats.Span(make([]float64, n), 1, 0.1)}, penalty.SLOPE{Weights: weights},
			penalty.Clustered{L1: 0.1, Fusion: 0.05}, penalty.Fused{L1: 0.2, Fusion: 0.7, Weights: weights[1:]},
		} {
			rule := build(build(prox.Scale(0.7, f), space.Euclidean[float64](n)).Rule().Restrict(keep), space.Euclidean[float64](len(keep))).Rule()
			metric := draw(func() float64 { return math.Exp(2 * random.NormFloat64()) })
			weighted, err := space.Weighted[float64](metric)
			v, z := draw(random.NormFloat64), make([]float64, len(keep))
			if err = cmp.Or(err, build(rule.InMetric(metric), weighted).Prox(z, v, 1)); err != nil {
				t.Fatal(err)
			}
			g := floats.SubTo(make([]float64, len(v)), v, z)
			floats.Mul(g, metric)
			gauge := rule.Gauge(g, 0)
			if math.Abs(floats.Dot(g, z)-rule.Value(z)) > 1e-10 || gauge > 1+1e-10 || rule.Value(z) > 1e-9 && gauge < 1-1e-9 {
				t.Fatalf("%T on %v: the prox of %v is %v, with gauge %v", f, keep, v, z, gauge)
			}
			for range 20 {
				if u := draw(random.NormFloat64); floats.Dot(g, u) > gauge*rule.Value(u)+1e-12 {
					t.Fatalf("%T on %v: %v is no dual norm of %v", f, keep, gauge, g)
				}
			}
			if got, want := rule.Gauge(v, 1), max(rule.Gauge(v, 0), 1); math.Abs(got-want) > 1e-12 {
				t.Fatalf("%T on %v: with a floor the gauge is %v, want %v", f, keep, got, want)
			}
			if rule.Signs == nil {
				continue
			}
			lower, upper := slices.Clone(v), slices.Clone(v)
			rule.Signs(lower, upper, 0.5)
			rule.Prox(z, v, 0.5)
			for i := range z {
				if (lower[i] < 0) != (z[i] < 0) || (upper[i] > 0) != (z[i] > 0) {
					t.Fatalf("on %v: %v and %v do not have the signs of %v", keep, lower, upper, z)
				}
			}
		}
	})
}
