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
			switch {
			case gains == nil && !kernels.IsComplex[T]() && kernels.IsNarrow[T]():
				keepReals(kernels.View[float32](dst), kernels.View[float32](x), f.K)
			case gains == nil && !kernels.IsComplex[T]():
				keepReals(kernels.View[float64](dst), kernels.View[float64](x), f.K)
			default:
				keepByKeys(dst, x, gains, f.K)
			}
		},
		Value: func(x []T) float64 { return entry.Indicate(loops.HardThresholdValue(x) <= float64(f.K)) },
	}
	switch {
	case !longestTopK.Allows(n):
	case gains != nil || kernels.IsComplex[T]():
		return entry.WithLanesOfKeys(n, gains, r, topKRule[float64](f, n, nil))
	default:
		r.Lanes = topKLanes(n, f.K, r.Prox)
	}
	return r
}

var (
	// Past these lengths a search by counting is faster than a sorting network.
	longestSorted = entry.Longest{Portable: 24, NEON: 64, AVX2: 64, AVX512: 32}
	// Past these one point at a time is faster than either.
	longestTopK = entry.Longest{Portable: 24, NEON: 128, AVX2: 224, AVX512: 320}
)

func topKLanes[T kernels.Scalar](n, k int, prox func(dst, x []T, step float64)) *registry.Lanes[T] {
	keep := loops.KeepLargestSearching[T]
	if longestSorted.Allows(n) || k == 0 {
		keep = loops.KeepLargest[T]
	}
	redo := func(_ int, z []T) { prox(z, z, 1) }
	return &registry.Lanes[T]{
		Prox: func(dst, x []T, at registry.Points, _ []float64, _ float64) {
			keep(dst, x, entry.Batch(n, at), float64(k), redo)
		},
		Value: func(x []T, at registry.Points) float64 {
			return entry.Indicate(loops.MostNonzeros(x, entry.Batch(n, at)) <= float64(k))
		},
	}
}

// keepReals is the prox of real elements in a Euclidean space.
func keepReals[F float32 | float64](dst, x []F, k int) { keepCut(dst, x, order.Select(x, k)) }

// keepCut sets dst to x where the cut keeps it, and to 0 elsewhere.
func keepCut[F float32 | float64](dst, x []F, cut order.Cut) {
	if math.IsNaN(cut.Level) {
		vec.FillNaN(dst)
		return
	}
	loops.Keep(dst[:cut.End], x[:cut.End], cut.Level)
	if cut.End < len(x) {
		loops.Keep(dst[cut.End:], x[cut.End:], order.After[F](cut.Level))
	}
}

// keepByKeys is the prox of any elements.
func keepByKeys[T kernels.Scalar](dst, x []T, gains []float64, k int) {
	nonzeros := loops.HardThresholdValue(x)
	switch {
	case nonzeros <= float64(k):
		copy(dst, x)
		return
	case math.IsNaN(nonzeros):
		vec.FillNaN(dst)
		return
	}
	memory, loan := scratch.Get[float64](2 * len(x))
	defer loan.Return()
	keys, kept := memory[:len(x)], memory[len(x):]
	rank := func(shift int) order.Cut {
		parts, loan := scaling.Float64s(x, shift)
		defer loan.Return()
		scaling.Moduli[T](keys, parts)
		if gains != nil {
			kernels.Multiply(kernels.Parts(keys), kernels.Parts(keys), kernels.Parts(gains))
		}
		return order.Select(keys, k)
	}
	// Only the keys near the k-th need to be in range.
	cut := rank(0)
	if cut.Level > math.MaxFloat64 {
		cut = rank(-600)
	} else if cut.Level < 0x1p-1000 {
		cut = rank(600)
	}
	keepCut(kept, keys, cut)
	// Zeros keep their signs, as they do in lanes.
	for i := 0; int(nonzeros) < len(x) && i < len(x); i++ {
		if x[i] == 0 {
			keys[i], kept[i] = 1, 1
		}
	}
	copy(dst, x)
	scaling.SetModuli(dst, keys, kept)
}
