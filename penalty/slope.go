package penalty

import (
	"cmp"
	"fmt"
	"slices"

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
	return slopeRule[T](slices.Clone(f.Weights)), nil
}

func slopeRule[T kernels.Scalar](weights []float64) registry.Rule[T] {
	within, _ := scaling.NewRange(len(weights), nil)
	s := &sortedL1[T]{weights, within}
	r := registry.Rule[T]{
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
	}
	if kernels.IsComplex[T]() {
		return entry.WithLanesOfModuli(len(weights), r, slopeRule[float64](weights))
	}
	return isotonic.WithModuliLanes(weights, r)
}

// sortedL1 is a SLOPE with at least one weight.
type sortedL1[T kernels.Scalar] struct {
	weights []float64
	within  *scaling.Range
}

func (s *sortedL1[T]) traits() registry.Traits {
	sum := rankedSum{func(k int) float64 { return s.weights[k] }, true, SLOPE{s.weights}}
	return sum.traits(registry.Traits{
		Homogeneous: true, SignSymmetric: true, PermutationSymmetric: true,
		Gauge: func(g []float64, floor float64) float64 { return sum.ratio(g, 1, floor) },
		// Zeros come last, and so take the last weights.
		Restrict: func(keep []int) registry.Functional { return SLOPE{s.weights[:len(keep)]} },
		PlusL1: func(scale float64, l1 registry.Elastic) registry.Functional {
			if l1.Weights != nil {
				return nil
			}
			return SLOPE{entry.Map(s.weights, func(w float64) float64 { return scale*w + l1.L1 })}
		},
	})
}

// apply sets dst to the prox at step t, or to x minus that, which is the prox of the conjugate.
func (s *sortedL1[T]) apply(dst, x []T, t float64, conjugate bool) {
	point, finite := scaling.Load(s.within, x)
	if !finite {
		vec.FillNaN(dst)
		return
	}
	defer point.Release()
	memory, loan := scratch.Get[float64](2 * len(x))
	defer loan.Return()
	from, to := memory[:len(x)], memory[len(x):]
	scaling.Moduli[T](from, point.Parts)

	// Of m moduli, those within the m-th threshold go to 0 and do not affect the rest. Dropping
	// them raises that threshold, and counting is so much quicker than sorting that it pays to repeat.
	floor := point.Strength(t, s.weights[len(x)-1])
	for before := len(x); len(x) > vec.Short; {
		left := int(kernels.CountOutside(kernels.Parts(from), 0, floor))
		if left > 0 {
			floor = point.Strength(t, s.weights[left-1])
		}
		if left == 0 || before-left <= len(x)/64 {
			break
		}
		before = left
	}
	l := order.Above(from, floor)
	defer l.Release()
	l.Sort()
	thresholds, thresholdsLoan := scratch.Get[float64](len(l.Values))
	defer thresholdsLoan.Return()
	point.Strengths(thresholds, s.weights, t)
	if conjugate {
		copy(to, from)
		isotonic.Ranked{Weights: thresholds}.ConjugateProx(to, &l)
	} else {
		clear(to)
		isotonic.Ranked{Weights: thresholds}.Prox(to, &l)
	}
	point.StoreModuli(dst, from, to)
}

// sortModuli returns the nonzero moduli in ascending order.
func sortModuli[T kernels.Scalar](point *scaling.Point[T], n int) order.List {
	moduli, loan := scratch.Get[float64](n)
	defer loan.Return()
	scaling.Moduli[T](moduli, point.Parts)
	l := order.Above(moduli, 0)
	l.Sort()
	return l
}

func (s *sortedL1[T]) value(x []T) float64 {
	point, finite := scaling.Load(s.within, x)
	if !finite {
		return vec.Largest(x)
	}
	defer point.Release()
	l := sortModuli(&point, len(x))
	defer l.Release()
	slices.Reverse(l.Values)
	weights := s.weights[:len(l.Values)]
	if point.Shift == 0 {
		return kernels.Inner(l.Values, weights)
	}
	sum := 0.0
	for k, w := range weights {
		sum += scaling.Product(w, l.Values[k], -point.Shift)
	}
	return sum
}

func (s *sortedL1[T]) inDual(p []T, scale float64) bool {
	point, finite := scaling.Load(s.within, p)
	if !finite {
		return false
	}
	defer point.Release()
	l := sortModuli(&point, len(p))
	defer l.Release()
	relative, absolute, room := vec.SumError[T](len(p)), point.UnderflowError(), 0.0
	for k, modulus := range slices.Backward(l.Values) {
		room += point.Strength(scale, s.weights[len(l.Values)-1-k]) - modulus + (relative*modulus + absolute)
		if room < 0 {
			return false
		}
	}
	return true
}
