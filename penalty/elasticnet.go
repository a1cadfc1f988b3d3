package penalty

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// ElasticNet is Σ wᵢ·(L1·|xᵢ| + (L2/2)·|xᵢ|²), where L1 and L2 are finite and not negative.
// With t = step·wᵢ/mᵢ in the metric m, its prox is the soft threshold at t·L1, over
// 1 + t·L2. Its conjugate is Σ max(|mᵢ·pᵢ| − wᵢ·L1, 0)²/(2·wᵢ·L2).
type ElasticNet struct {
	L1, L2 float64
	// Weights are finite and not negative.
	Weights []float64
}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, elasticNet, elasticNet, elasticNet, elasticNet))
	registry.Must(registry.RegisterAll(registry.Default, elastic, elastic, elastic, elastic))
}

// elastic returns the quickest rule for the elastic terms of a sum.
func elastic[T kernels.Scalar](f registry.Elastic, _ space.Diagonal, c registry.Context[T]) (r registry.Rule[T], err error) {
	if f.L2 != 0 && f.Weights == nil {
		return c.Resolve(ElasticNet{L1: f.L1, L2: f.L2}, c.Space)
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
	e, err := loops.ElasticNetElementwise(l, f.L1, f.L2)
	e.Traits.Elastic = &registry.Elastic{L1: f.L1, L2: f.L2}
	term := e.Value
	e.ValueWeighted = func(x []T, _ int, w kernels.Reals[T]) float64 {
		squares := scaling.InnerWeighted(x, x, w)
		if scaling.IsSafe(squares) {
			return entry.Times(f.L1, kernels.SumModulusWeighted(x, w)) + f.L2*squares/2
		}
		sum := 0.0 // a term may be in range where its square is not
		for i := range x {
			if x[i] != 0 {
				sum += entry.Times(w.At(i), term(x[i:i+1], 0))
			}
		}
		return sum
	}
	if e.Weights = f.Weights; f.Weights != nil && f.L2 != 0 { // which is no registry.Elastic
		f.Weights = slices.Clone(f.Weights)
		e.Traits.Restrict = func(keep []int) registry.Functional { return ElasticNet{f.L1, f.L2, entry.Pick(f.Weights, keep)} }
		e.Traits.Face = entry.Kinked(f.Weights, func(w, r float64) entry.Piece {
			return entry.Piece{Slope: w * (f.L1 + f.L2*r), Curvature: w * f.L2, Upper: math.Inf(1)}
		})
		if f.L1 == 0 {
			e.Traits.Face = func(face registry.Face, x []float64, scale float64) {
				for i, w := range f.Weights {
					face.Add(i, scale*w*f.L2*x[i], scale*w*f.L2)
				}
			}
		}
	}
	if f.L2 == 0 { // the conjugate is then an indicator
		e.Conjugate = func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
			return entry.Discs(l, entry.Map(s, func(s float64) float64 { return min(s*f.L1, math.MaxFloat64) }))
		}
	}
	return e, err
}
