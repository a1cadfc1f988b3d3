package penalty

import (
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scan/chain"
	"github.com/proxkernel/prox/internal/scan/frame"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// TotalVariation is Σ wᵢ|xᵢ₊₁ − xᵢ|, in a real space that is Euclidean or weighted.
// Its prox is made of exactly flat segments, and takes linear time on every input.
// In the metric m its conjugate is the indicator of the p whose partial sums of
// mᵢ·pᵢ are within ±wᵢ, and end at 0.
type TotalVariation struct {
	// Weights has one entry for each of the n − 1 edges, finite and not negative.
	// A weight of 0 cuts the chain.
	Weights []float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, totalVariation[float32], totalVariation[float64], nil, nil))
}

func totalVariation[T constraints.Float](f TotalVariation, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	edges, err := newChain[T](f.Weights, g, c.Space.Len())
	r := variationRule(edges)
	r.Traits = fusedLasso{fusion: 1, edges: edges.Weights}.traits(r.Traits, c.Space.Len())
	r.Face = fusedLasso{edges: edges.Weights}.variationFace
	r.PlusL1 = func(scale float64, l1 registry.Elastic) registry.Functional {
		return fusedLasso{l1, scale, edges.Weights}
	}
	return r, err
}

func newChain[T kernels.Scalar](weights []float64, g space.Diagonal, n int) (*chain.Chain[T], error) {
	if err := check.Weights("Weights", weights, max(n-1, 0)); err != nil {
		return nil, err
	}
	metric, err := frame.NewMetric(g.Weights())
	return &chain.Chain[T]{Metric: metric, Weights: slices.Clone(weights)}, err
}

func variationRule[T constraints.Float](edges *chain.Chain[T]) registry.Rule[T] {
	return registry.Rule[T]{
		Convex: true, Cost: 8, Traits: registry.Traits{Ordinal: true},
		Prox:      edges.Prox,
		Value:     func(x []T) float64 { return variation(x, edges.Weights) },
		Conjugate: edges.Conjugate,
	}
}

func variation[T constraints.Float](x []T, weights []float64) (sum float64) {
	switch {
	case len(x) < 2:
		return 0 * vec.Largest(x) // NaN shows
	case weights == nil:
		return loops.Jumps(x[1:], x[:len(x)-1])
	}
	f := frame.Scaled(x, 0)
	defer f.Release()
	next, last := f.Parts[1:], f.Parts[:len(x)-1]
	if sum = loops.JumpsWeighted(next, last, weights); sum <= math.MaxFloat64 {
		return sum
	}
	// A jump can overflow where its term does not.
	sum = 0
	for i, w := range weights {
		sum += 2 * (w * math.Abs(next[i]/2-last[i]/2))
	}
	return sum
}
