package penalty

import (
	"cmp"
	"math"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// ElasticNet is L1·Σ|xᵢ| + (L2/2)·Σ|xᵢ|², where both are finite and not negative.
// With t = step/mᵢ in the metric m, its prox is the soft threshold at t·L1, over
// 1 + t·L2. Its conjugate is Σ max(|mᵢ·pᵢ| − L1, 0)²/(2·L2).
type ElasticNet struct{ L1, L2 float64 }

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, elasticNet, elasticNet, elasticNet, elasticNet))
	registry.Must(registry.RegisterAll(registry.Default, elastic, elastic, elastic, elastic))
}

// elastic returns the quickest rule for the elastic terms of a sum.
func elastic[T kernels.Scalar](f registry.Elastic, _ space.Diagonal, c registry.Context[T]) (r registry.Rule[T], err error) {
	if f.L2 != 0 && f.Weights == nil {
		return c.Resolve(ElasticNet{f.L1, f.L2}, c.Space)
	}
	terms := []registry.Term[T]{{Scale: f.L1, F: L1{f.Weights}}}
	if f.L2 != 0 {
		terms = append(terms, registry.Term[T]{Scale: 1, F: ElasticNet{L2: f.L2}})
	}
	if err := check.NonNegative.Value("L1", f.L1); err != nil {
		return r, err
	}
	return calculus.Add(c, terms...)
}

func elasticNet[T kernels.Scalar](f ElasticNet, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	if err := cmp.Or(check.NonNegative.Value("L1", f.L1), check.NonNegative.Value("L2", f.L2)); err != nil {
		return registry.Elementwise[T]{}, err
	}
	a, b := l.Scalar(f.L1), l.Scalar(f.L2)
	e := registry.Kernel[T]{
		Plain:    func(dst, x []T, t float64) { loops.ElasticNet(dst, x, t, a, b) },
		Weighted: func(dst, x []T, w kernels.Reals[T], t float64) { loops.ElasticNetWeighted(dst, x, w, t, a, b) },
		Value:    func(x []T) float64 { return loops.SumElasticNet(x, a, b) },
	}.Elementwise()
	e.Convex, e.Traits.Elastic = true, &registry.Elastic{L1: a, L2: b}
	e.Conjugate = func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
		radii := entry.Map(s, func(s float64) float64 { return min(s*a, math.MaxFloat64) })
		if b == 0 {
			return entry.Discs(l, radii)
		}
		return elasticNetDual(entry.NewStream(l, radii), entry.StreamOf(l, s, func(s float64) float64 { return s * b })), nil
	}
	return e, nil
}

func elasticNetDual[T kernels.Scalar](radii, softness entry.Stream[T]) registry.Elementwise[T] {
	return entry.Dual(
		func(dst, p []T, at int, w kernels.Reals[T], t float64) {
			loops.ElasticNetDual(dst, p, radii.For(p, at), softness.For(p, at), w, t)
		},
		func(p []T, at int, w kernels.Reals[T]) float64 {
			return loops.SumElasticNetDual(p, radii.For(p, at), softness.For(p, at), w)
		})
}
