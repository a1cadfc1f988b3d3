package penalty

import (
	"cmp"
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/order"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// TopK is 0 for a point with at most K nonzero elements, and +Inf for any other, in
// a Euclidean or weighted space of fewer than 2³¹ elements. It is not convex. In the
// metric m its prox keeps the K elements with the largest mᵢ|xᵢ|² as they are, and
// sets the rest to 0. Among equals it keeps those that come first.
type TopK struct {
	// K is not negative, and may exceed the length.
	K int
}

func init() { registry.Must(registry.RegisterAll(registry.Default, topK, topK, topK, topK)) }

func topK[T kernels.Scalar](f TopK, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	if f.K < 0 {
		return registry.Rule[T]{}, fmt.Errorf("%s is %d, want a number that is not negative", "K", f.K)
	}
	within, err := entry.Range(c.Space.Len(), g)
	var gains []float64
	for _, m := range within.Weights {
		gains = append(gains, math.Sqrt(m))
	}
	return topKRule[T](f, c.Space.Len(), gains), cmp.Or(order.CheckLen(c.Space.Len()), err)
}

// topKRule returns the rule that ranks n elements by their moduli, times any gains.
func topKRule[T kernels.Scalar](f TopK, n int, gains []float64) registry.Rule[T] {
	traits := entry.Symmetric(f)
	traits.Homogeneous, traits.Subadditive = true, true
	traits.Face = func(face registry.Face, x []float64, _ float64) {
		for i, v := range x {
			if v == 0 {
				face.Fix(i)
			}
		}
	}
	r := registry.Rule[T]{
		Indicator: true, Cost: 2, Traits: traits,
		Prox: func(dst, x []T, _ float64) {
			switch nonzeros := loops.HardThresholdValue(x); {
			case nonzeros <= float64(f.K):
				copy(dst, x)
			case math.IsNaN(nonzeros):
				vec.FillNaN(dst)
			case f.K == 0:
				clear(dst)
			default:
				keepLargest(dst, x, gains, f.K)
			}
		},
		Value: func(x []T) float64 { return entry.Indicate(loops.HardThresholdValue(x) <= float64(f.K)) },
	}
	switch {
	case gains != nil || !longestTopK.Allows(n):
	case kernels.IsComplex[T]():
		return entry.WithLanesOfModuli(n, r, topKRule[float64](f, n, nil))
	default:
		r.Lanes = topKLanes(n, f.K, r.Prox)
	}
	return r
}

// Past these lengths a search in each point is faster than a sorting network.
var longestTopK = entry.Longest{Portable: 24, NEON: 96, AVX2: 144, AVX512: 192}

func topKLanes[T kernels.Scalar](n, k int, prox func(dst, x []T, step float64)) *registry.Lanes[T] {
	return &registry.Lanes[T]{
		Prox: func(dst, x []T, at registry.Points, _ []float64, _ float64) {
			loops.KeepLargest(dst, x, entry.Batch(n, at), float64(k), func(_ int, z []T) { prox(z, z, 1) })
		},
		Value: func(x []T, at registry.Points) float64 {
			return entry.Indicate(loops.MostNonzeros(x, entry.Batch(n, at)) <= float64(k))
		},
	}
}

func keepLargest[T kernels.Scalar](dst, x []T, gains []float64, k int) {
	keys, loan := scratch.Get[float64](len(x))
	defer loan.Return()
	rank := func(shift int) (float64, int) {
		parts, loan := scaling.Float64s(x, shift)
		defer loan.Return()
		scaling.Moduli[T](keys, parts)
		if gains != nil {
			kernels.Multiply(kernels.Parts(keys), kernels.Parts(keys), kernels.Parts(gains))
		}
		return order.Select(keys, k, kernels.MaxModulus(keys))
	}
	// Only the keys near the k-th need to be in range.
	kth, ties := rank(0)
	switch {
	case gains == nil && !kernels.IsComplex[T]():
		// The keys are exact, and a kernel can finish unless a tie needs breaking.
		if int(kernels.CountOutside(kernels.Parts(keys), kth, math.Inf(1))) == len(x)-k {
			loops.Keep(dst, x, kth)
			return
		}
	case kth > math.MaxFloat64:
		kth, ties = rank(-600)
	case kth < 0x1p-1000:
		kth, ties = rank(600)
	}
	var choices [2]T // indexing takes no branch
	for i, key := range keys {
		keep := 0
		if key > kth {
			keep = 1
		}
		if ties > 0 && key == kth {
			keep, ties = 1, ties-1
		}
		choices[1] = x[i]
		dst[i] = choices[keep]
	}
}
