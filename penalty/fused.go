package penalty

import (
	"cmp"
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Fused is L1·Σ|xᵢ| + Fusion·Σ wᵢ|xᵢ₊₁ − xᵢ|, the fused lasso on a real chain. It is
// the sum of [L1] and [TotalVariation], whose prox is the one after the other. That
// holds only where the metric's weights are all equal, so any other metric is
// refused unless L1 or Fusion is 0.
type Fused struct {
	// L1 and Fusion are finite and not negative.
	L1, Fusion float64
	// Weights are those of [TotalVariation].
	Weights []float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, fused[float32], fused[float64], nil, nil))
}

func fused[T constraints.Float](f Fused, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	edges, err := newChain[T](f.Weights, g, c.Space.Len())
	if err != nil {
		return registry.Rule[T]{}, err
	}
	return plusL1(f.L1, f.Fusion, variationRule(edges), edges.InDual, c)
}

// plusL1 returns the rule of l1·Σ|xᵢ| + fusion·variation. The function inDual is the
// test of membership for the conjugate of such a sum.
func plusL1[T kernels.Scalar](l1, fusion float64, variation registry.Rule[T], inDual func(p []T, l1, fusion float64) bool,
	c registry.Context[T],
) (registry.Rule[T], error) {
	norm, err := c.Resolve(L1{}, c.Space)
	if err := cmp.Or(check.NonNegative.Value("L1", l1), check.NonNegative.Value("Fusion", fusion), err); err != nil {
		return registry.Rule[T]{}, err
	}
	norm, variation = calculus.Scale(l1, norm, c.Space), calculus.Scale(fusion, variation, c.Space)
	switch {
	case fusion == 0:
		return norm, nil
	case l1 == 0:
		return variation, nil
	}
	sum, err := calculus.Sum([]registry.Rule[T]{norm, variation}, c.Space)
	// What the sum's prox takes away is what the first prox does, plus what the second does.
	sum.Conjugate = func(scale float64) (registry.Rule[T], error) {
		first, firstErr := registry.ConjugateOf(variation, scale)
		second, secondErr := registry.ConjugateOf(norm, scale)
		return registry.Rule[T]{
			Indicator: true, Cost: sum.Cost + first.Cost,
			Prox: func(dst, p []T, _ float64) {
				z, loan := scratch.Get[T](len(p))
				defer loan.Return()
				variation.Prox(z, p, scale)
				second.Prox(z, z, 1)
				first.Prox(dst, p, 1)
				vec.AddScaled(dst, dst, z, 1)
			},
			Value: func(p []T) float64 {
				return entry.Indicate(inDual(p, min(scale*l1, math.MaxFloat64)*(1+4*vec.Epsilon[T]()), scale*fusion))
			},
		}, cmp.Or(firstErr, secondErr)
	}
	return sum, err
}
