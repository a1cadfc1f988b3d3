package penalty

import (
	"cmp"
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/isotonic"
	"github.com/proxkernel/prox/internal/order"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Clustered is L1·Σ|xᵢ| + Fusion·Σ_{i<j}|xᵢ − xⱼ|, the clustered lasso, in a real
// Euclidean space of n < 2³¹ elements. Its prox keeps the order of the elements and
// takes one sort. Its conjugate is the indicator of the p in which any k elements
// add up to within ±(L1·k + Fusion·k·(n − k)).
type Clustered struct {
	// L1 and Fusion are finite and not negative.
	L1, Fusion float64
}

// allPairs is Σ_{i<j}|xᵢ − xⱼ|.
type allPairs struct{}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, clustered[float32], clustered[float64], nil, nil))
	registry.Must(registry.RegisterAll(registry.Default, pairs[float32], pairs[float64], nil, nil))
}

func clustered[T constraints.Float](f Clustered, _ space.Identity, c registry.Context[T]) (r registry.Rule[T], err error) {
	if err := cmp.Or(order.CheckLen(c.Space.Len()), check.NonNegative.Value("L1", f.L1), check.NonNegative.Value("Fusion", f.Fusion)); err != nil {
		return r, err
	}
	r, err = calculus.Add(c, registry.Term[T]{Scale: f.Fusion, F: allPairs{}}, registry.Term[T]{Scale: f.L1, F: L1{}})
	r.Restrict, r.Gauge = f.restrict(c.Space.Len()), f.gauge
	return r, err
}

// ranked returns f on n elements that are not negative, as a sum over their ranks.
func (f Clustered) ranked(n int) rankedSum {
	return rankedSum{weight: func(k int) float64 { return f.L1 + f.Fusion*float64(n-1-2*k) }, same: allPairs{}}
}

func (f Clustered) gauge(g []float64, floor float64) float64 {
	if f.L1 == 0 {
		return math.Inf(1)
	}
	sum := f.ranked(len(g))
	return sum.ratio(g, -1, sum.ratio(g, 1, floor))
}

// restrict returns the trait Restrict of f on n elements. Each element at 0 pulls on the
// others as the ℓ1 term does.
func (f Clustered) restrict(n int) func(keep []int) registry.Functional {
	return func(keep []int) registry.Functional { return Clustered{f.L1 + f.Fusion*float64(n-len(keep)), f.Fusion} }
}

func pairs[T constraints.Float](_ allPairs, _ space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	within, _ := scaling.NewRange(c.Space.Len(), nil)
	s := pairSum[T]{within}
	return isotonic.WithPairLanes(c.Space.Len(), registry.Rule[T]{
		Convex: true, Cost: 12,
		Traits: Clustered{Fusion: 1}.ranked(c.Space.Len()).traits(registry.Traits{
			Ordinal: true, PermutationSymmetric: true, Restrict: Clustered{Fusion: 1}.restrict(c.Space.Len()),
			PlusL1: func(scale float64, l1 registry.Elastic) registry.Functional {
				if l1.Weights != nil {
					return nil
				}
				return Clustered{l1.L1, scale}
			},
		}),
		Prox:  func(dst, x []T, step float64) { s.apply(dst, x, step, false) },
		Value: s.value,
		Conjugate: func(scale float64) (registry.Rule[T], error) {
			return registry.Rule[T]{
				Indicator: true, Cost: 20,
				Prox:  func(dst, p []T, _ float64) { s.apply(dst, p, scale, true) },
				Value: func(p []T) float64 { return entry.Indicate(s.inDual(p, scale)) },
			}, nil
		},
	}), nil
}

// pairSum computes allPairs, which weighs the k-th largest element by n + 1 − 2k.
type pairSum[T kernels.Scalar] struct{ within *scaling.Range }

func sortParts[T kernels.Scalar](point *scaling.Point[T]) order.List {
	l := order.Above(point.Parts, math.Inf(-1))
	l.Sort()
	return l
}

// apply sets dst to the prox at step t, or to x minus that, which is the prox of the conjugate.
func (s pairSum[T]) apply(dst, x []T, t float64, conjugate bool) {
	if len(x) == 0 {
		return
	}
	point, finite := scaling.Load(s.within, x)
	if !finite {
		vec.FillNaN(dst)
		return
	}
	defer point.Release()
	l, n := sortParts(&point), len(x)
	defer l.Release()
	// Half of this strength already makes one cluster, and more could overflow.
	t = min(point.Strength(t, 1), 2*(l.Values[n-1]-l.Values[0])/float64(n))
	weights, loan := scratch.Get[float64](n)
	defer loan.Return()
	for k := range weights {
		weights[k] = t * float64(n-1-k-k)
	}
	z, outputLoan := point.Output(dst)
	defer outputLoan.Return()
	if ranked := (isotonic.Ranked{Weights: weights, Linear: true, Floor: math.Inf(-1)}); conjugate {
		ranked.ConjugateProx(z, &l)
	} else {
		ranked.Prox(z, &l)
	}
	point.Store(dst, z)
}

// value counts each gap between sorted neighbours once for every pair that
// spans it, so nothing cancels.
func (s pairSum[T]) value(x []T) (sum float64) {
	point, finite := scaling.Load(s.within, x)
	if !finite {
		return vec.Largest(x)
	}
	defer point.Release()
	l := sortParts(&point)
	defer l.Release()
	for k := 1; k < len(x); k++ {
		sum += (l.Values[k] - l.Values[k-1]) * (float64(k) * float64(len(x)-k))
	}
	return scaling.Ldexp(sum, -point.Shift)
}

func (s pairSum[T]) inDual(p []T, scale float64) bool {
	point, finite := scaling.Load(s.within, p)
	if !finite {
		return false
	}
	defer point.Release()
	l, n := sortParts(&point), len(p)
	defer l.Release()
	t := point.Strength(scale, 1)
	allowed := vec.SumError[T](n)*kernels.SumModulus(point.Parts) + float64(n)*point.UnderflowError()
	var lowest, highest float64
	for k := 1; k <= n; k++ {
		lowest, highest = lowest+l.Values[k-1], highest+l.Values[n-k]
		if max(-lowest, highest) > t*float64(k)*float64(n-k)+allowed {
			return false
		}
	}
	return true
}
