package penalty

import (
	"cmp"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Fused is L1·Σ|xᵢ| + Fusion·Σ wᵢ|xᵢ₊₁ − xᵢ|, the fused lasso, in a real space that is
// Euclidean or weighted. It is the sum of [L1] and [TotalVariation]. Its prox takes
// one of total variation if the metric's weights are all equal, and otherwise two.
type Fused struct {
	// L1 and Fusion are finite and not negative.
	L1, Fusion float64
	// Weights are those of [TotalVariation].
	Weights []float64
}

// fusedLasso is Fused with weights on the ℓ1 term too, as sums and restrictions give.
type fusedLasso struct {
	l1     registry.Elastic
	fusion float64
	edges  []float64 // nil for ones
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, fused[float32], fused[float64], nil, nil))
	registry.Must(registry.RegisterAll(registry.Default, weightedFused[float32], weightedFused[float64], nil, nil))
}

func fused[T constraints.Float](f Fused, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	if err := check.Weights("Weights", f.Weights, max(c.Space.Len()-1, 0)); err != nil {
		return registry.Rule[T]{}, err
	}
	return weightedFused(fusedLasso{registry.Elastic{L1: f.L1}, f.Fusion, slices.Clone(f.Weights)}, g, c)
}

func weightedFused[T constraints.Float](f fusedLasso, _ space.Diagonal, c registry.Context[T]) (r registry.Rule[T], err error) {
	if err := cmp.Or(check.NonNegative.Value("L1", f.l1.L1), check.NonNegative.Value("Fusion", f.fusion)); err != nil {
		return r, err
	}
	r, err = calculus.Add(c,
		registry.Term[T]{Scale: f.fusion, F: TotalVariation{f.edges}}, registry.Term[T]{Scale: f.l1.L1, F: L1{f.l1.Weights}})
	r.Traits = f.traits(r.Traits, c.Space.Len())
	return r, err
}

// traits adds to t those that f on n elements shares with total variation.
func (f fusedLasso) traits(t registry.Traits, n int) registry.Traits {
	t.InMetric = calculus.Itself[[]float64](f)
	t.Restrict = func(keep []int) registry.Functional { return f.restrict(n, keep) }
	t.Gauge, t.Signs = f.gauge, f.signs
	return t
}

// edge returns the weight between the elements i and i + 1 of n, which is 0 past the ends.
func (f fusedLasso) edge(i, n int) float64 {
	switch {
	case i < 0 || i >= n-1:
		return 0
	case f.edges == nil:
		return 1
	}
	return f.edges[i]
}

// restrict returns f on the elements keep out of n. An edge to an element at 0 becomes
// an ℓ1 term on its other end.
func (f fusedLasso) restrict(n int, keep []int) fusedLasso {
	edges, cut := make([]float64, max(len(keep)-1, 0)), make([]float64, len(keep))
	for k, i := range keep {
		if k == 0 || keep[k-1] != i-1 {
			cut[k] = f.edge(i-1, n)
		}
		if k+1 < len(keep) && keep[k+1] == i+1 {
			edges[k] = f.edge(i, n)
		} else {
			cut[k] += f.edge(i, n)
		}
	}
	l1 := f.l1.Restrict(keep)
	if slices.ContainsFunc(cut, func(w float64) bool { return w > 0 }) {
		l1 = l1.Plus(registry.Elastic{L1: f.fusion, Weights: cut})
	}
	return fusedLasso{l1, f.fusion, edges}
}
