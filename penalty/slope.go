package penalty

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/scan/frame"
	"github.com/proxkernel/prox/internal/scan/isotonic"
	"github.com/proxkernel/prox/internal/scan/order"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// SLOPE is Σ wₖ·(the k-th largest modulus), the sorted ℓ1 norm, in a Euclidean space
// of fewer than 2³¹ elements. Its prox keeps the signs or phases and the order of
// the moduli, and sorts only those that can survive. Its conjugate is the indicator
// of the p whose k largest moduli add up to at most w₁ + … + wₖ, for every k.
type SLOPE struct {
	// Weights has one entry for each element. They are finite, not negative and
	// never increase.
	Weights []float64
}

func init() { registry.Must(registry.RegisterAll(registry.Default, slope, slope, slope, slope)) }

func slope[T kernels.Scalar](f SLOPE, _ space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	if err := cmp.Or(order.CheckLen(c.Space.Len()), check.Weights("Weights", f.Weights, c.Space.Len())); err != nil {
		return registry.Rule[T]{}, err
	}
	if len(f.Weights) == 0 {
		return c.Resolve(L1{}, c.Space)
	}
	for i, w := range f.Weights[1:] {
		if w > f.Weights[i] {
			return registry.Rule[T]{}, fmt.Errorf("%s[%d] is %v, want no more than the %v before it", "Weights", i+1, w, f.Weights[i])
		}
	}
	s := sortedL1[T](slices.Clone(f.Weights))
	return registry.Rule[T]{
		Convex: true, Cost: 12, Traits: s.traits(),
		Prox:  func(dst, x []T, step float64) { s.apply(dst, x, step, false) },
		Value: s.value,
		Conjugate: func(scale float64) (registry.Rule[T], error) {
			return registry.Rule[T]{
				Indicator: true, Cost: 20,
				Prox:  func(dst, p []T, _ float64) { s.apply(dst, p, scale, true) },
				Value: func(p []T) float64 { return entry.Indicate(s.inDual(p, scale)) },
			}, nil
		},
	}, nil
}

// sortedL1 is the weights of a SLOPE, of which there is at least one.
type sortedL1[T kernels.Scalar] []float64

func (s sortedL1[T]) traits() registry.Traits {
	sum := rankedSum{func(k int) float64 { return s[k] }, true, SLOPE{s}}
	return sum.traits(registry.Traits{
		Homogeneous: true, SignSymmetric: true, PermutationSymmetric: true,
		Gauge: func(g []float64, floor float64) float64 { return sum.ratio(g, 1, floor) },
		// Zeros come last, and so take the last weights.
		Restrict: func(keep []int) registry.Functional { return SLOPE{s[:len(keep)]} },
		PlusL1: func(scale float64, l1 registry.Elastic) registry.Functional {
			if l1.Weights != nil {
				return nil
			}
			return SLOPE{entry.Map(s, func(w float64) float64 { return scale*w + l1.L1 })}
		},
	})
}

// apply sets dst to the prox at step t, or to what that takes away from x.
func (s sortedL1[T]) apply(dst, x []T, t float64, remainder bool) {
	f, finite := frame.Load(x)
	if !finite {
		frame.Spoil(dst)
		return
	}
	defer f.Release()
	memory, loan := scratch.Get[float64](2 * len(x))
	defer loan.Return()
	from, to := memory[:len(x)], memory[len(x):]
	f.Moduli(from)

	// Of m moduli, those within the m-th threshold go to 0 and do not affect the
	// rest. Dropping them raises that threshold, so repeat while it pays.
	l := order.Above(from, frame.Strength(t, s[len(s)-1], f.Shift))
	defer l.Release()
	for before := len(s); len(l.Values) > 0 && len(l.Values) < before-before/4; {
		before = len(l.Values)
		l.Keep(frame.Strength(t, s[before-1], f.Shift))
	}
	l.Sort()
	thresholds, thresholdsLoan := scratch.Get[float64](len(l.Values))
	defer thresholdsLoan.Return()
	frame.Strengths(thresholds, s, t, f.Shift)
	if remainder {
		copy(to, from)
		isotonic.Remainder(to, &l, thresholds, 0)
	} else {
		clear(to)
		isotonic.Shrink(to, &l, thresholds, 0)
	}
	f.StoreModuli(dst, from, to)
}

// sortModuli returns the nonzero moduli in ascending order.
func sortModuli[T kernels.Scalar](f *frame.Frame[T], n int) order.List {
	moduli, loan := scratch.Get[float64](n)
	defer loan.Return()
	f.Moduli(moduli)
	l := order.Above(moduli, 0)
	l.Sort()
	return l
}

func (s sortedL1[T]) value(x []T) float64 {
	f, finite := frame.Load(x)
	if !finite {
		return vec.Largest(x)
	}
	defer f.Release()
	l := sortModuli(&f, len(x))
	defer l.Release()
	slices.Reverse(l.Values)
	weights := s[:len(l.Values)]
	if f.Shift == 0 {
		return kernels.Inner(l.Values, weights)
	}
	sum := 0.0
	for k, w := range weights {
		sum += frame.Product(w, l.Values[k], -f.Shift)
	}
	return sum
}

func (s sortedL1[T]) inDual(p []T, scale float64) bool {
	f, finite := frame.Load(p)
	if !finite {
		return false
	}
	defer f.Release()
	l := sortModuli(&f, len(p))
	defer l.Release()
	slack, grain, room := 2*frame.Slack[T](len(p)), f.Grain(), 0.0
	for k, modulus := range slices.Backward(l.Values) {
		room += frame.Strength(scale, s[len(l.Values)-1-k], f.Shift) - modulus + (slack*modulus + grain)
		if room < 0 {
			return false
		}
	}
	return true
}
