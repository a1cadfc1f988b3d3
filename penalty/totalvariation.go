package penalty

import (
	"cmp"
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	f64 "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/tv"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// TotalVariation is Σ wᵢ|xᵢ₊₁ − xᵢ|, in a real space that is Euclidean or weighted.
// Its prox is made of exactly flat segments, and takes linear time on every input.
// In the metric m its conjugate is the indicator of the p whose partial sums of
// mᵢ·pᵢ are within ±wᵢ, and end at 0.
type TotalVariation struct {
	// Weights has one entry for each of the n − 1 edges, finite and not negative.
	// A weight of 0 cuts the signal in two.
	Weights []float64
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, totalVariation[float32], totalVariation[float64], nil, nil))
}

func totalVariation[T constraints.Float](f TotalVariation, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	within, err := entry.Range(c.Space.Len(), g)
	if err := cmp.Or(check.Weights("Weights", f.Weights, max(c.Space.Len()-1, 0)), err); err != nil {
		return registry.Rule[T]{}, err
	}
	edges := &tv.Functional[T]{Range: within, Weights: slices.Clone(f.Weights)}
	r := registry.Rule[T]{
		Convex: true, Cost: 8, Traits: registry.Traits{Ordinal: true},
		Prox:      edges.Prox,
		Value:     func(x []T) float64 { return variation(x, edges.Weights) },
		Conjugate: edges.Conjugate,
	}
	r.Traits = fusedLasso{fusion: 1, edges: edges.Weights}.traits(r.Traits, c.Space.Len())
	r.Face = fusedLasso{edges: edges.Weights}.variationFace
	r.PlusL1 = func(scale float64, l1 registry.Elastic) registry.Functional {
		return fusedLasso{l1, scale, edges.Weights}
	}
	return edges.WithLanes(c.Space.Len(), r), nil
}

func variation[T constraints.Float](x []T, weights []float64) (sum float64) {
	if len(x) < 2 {
		return 0 * vec.Largest(x) // NaN shows
	}
	if weights == nil {
		// The jumps of float32 data may overflow, and then are taken again in float64.
		if sum = loops.Jumps(x[1:], x[:len(x)-1]); sum <= math.MaxFloat64 {
			return sum
		}
	}
	parts, loan := scaling.Float64s(x, 0)
	defer loan.Return()
	next, last := parts[1:], parts[:len(x)-1]
	if weights == nil {
		return loops.Jumps(next, last)
	}
	if sum = f64.JumpsWeighted(next, last, weights); sum <= math.MaxFloat64 {
		return sum
	}
	// A jump can overflow where its term does not.
	sum = 0
	for i, w := range weights {
		sum += 2 * (w * math.Abs(next[i]/2-last[i]/2))
	}
	return sum
}
