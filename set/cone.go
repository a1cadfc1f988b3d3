package set

import (
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/group"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// SecondOrderCone is √(x₁² + x₂² + …) ≤ x₀, in a real space whose metric is the same
// for x₁, x₂, …. Membership allows for the rounding of the root. The conjugate of its
// indicator is that of the polar cone, which in a Euclidean space is its negative.
type SecondOrderCone struct{}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, secondOrderCone, secondOrderCone, nil, nil))
}

func secondOrderCone[T constraints.Float](_ SecondOrderCone, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	ratio := 1.0 // of the metric of x₁ to that of x₀
	if m := g.Weights(); len(m) > 1 {
		ratio = m[1] / m[0]
		if slices.Min(m[1:]) != slices.Max(m[1:]) || ratio < 0x1p-100 || ratio > 0x1p100 {
			return registry.Rule[T]{}, registry.Unsupported("it needs one weight for all elements but the first, within 2¹⁰⁰ times the first's")
		}
	}
	rule := cone[T]{axis: 1, slope: 1, ofHeight: 1 / (1 + ratio), ofRadius: ratio / (1 + ratio)}.rule(c.Space.Len(), ratio == 1)
	rule.Conjugate = func(float64) (registry.Rule[T], error) {
		return cone[T]{axis: -1, slope: 1 / ratio, ofHeight: ratio / (1 + ratio), ofRadius: ratio / (1 + ratio)}.rule(c.Space.Len(), ratio == 1), nil
	}
	return rule, nil
}

// cone is radius ≤ slope·height, where the height is axis·x₀ and the radius is the
// norm of the rest. A point that projects onto its side gets there the height
// ofHeight·height + ofRadius·radius.
type cone[T constraints.Float] struct{ axis, slope, ofHeight, ofRadius float64 }

// rule returns the rule for points of n elements. The kernels for batches need a uniform metric.
func (c cone[T]) rule(n int, uniform bool) registry.Rule[T] {
	r := registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 0.3, Traits: registry.Traits{Homogeneous: true},
		Prox:  c.project,
		Value: func(x []T) float64 { return entry.Indicate(len(x) == 0 || c.contains(x)) },
	}
	inTiles := !kernels.IsNarrow[T]() && group.TakesCones(n)
	if !uniform || !inTiles && !longest.Allows(n) {
		return r
	}
	// Between these heights a result neither overflows in T nor loses digits to underflow.
	lo, hi, value := -0x1p60*vec.Floor[T](-math.SmallestNonzeroFloat64), vec.Floor[T](math.MaxFloat64), r.Value
	r.Lanes = &registry.Lanes[T]{
		Prox: func(dst, x []T, at registry.Points, _ []float64, _ float64) {
			loops.ProjectCones(dst, x, entry.Batch(n, at), c.axis, c.slack(0), lo, hi, func(_ int, z []T) { c.project(z, z, 1) })
		},
		Value: func(x []T, at registry.Points) (sum float64) {
			outside := loops.OutsideCones(x, entry.Batch(n, at), c.axis, c.slack(n), func(_ int, z []T) { sum = entry.AddValue(sum, value, z) })
			return sum + entry.Indicate(outside == 0)
		},
	}
	if inTiles {
		r.Lanes.Prox = func(dst, x []T, at registry.Points, _ []float64, _ float64) {
			group.ProjectCones(kernels.View[float64](dst), kernels.View[float64](x), entry.Batch(n, at), c.axis,
				func(z []float64) { c.project(kernels.View[T](z), kernels.View[T](z), 1) })
		}
	}
	return r
}

// slack returns the factor that allows for the rounding of a radius, if n of its squares
// may have been added in another order.
func (cone[T]) slack(n int) float64 {
	if n == 0 {
		return 1 - 2*vec.Epsilon[T]()
	}
	return 1 - 2*vec.Epsilon[T]() - float64(min(n, group.LongestCone)+4)*0x1p-53
}

func (c cone[T]) holds(height, radius float64, n int) bool {
	return height >= 0 && radius*c.slack(n) <= min(c.slope*height, math.MaxFloat64)
}

// overflows reports whether x is finite though its radius is not. A smaller
// multiple then stands in for it, since a cone is the same at every scale.
func overflows[T constraints.Float](x []T, radius float64) bool {
	return radius > math.MaxFloat64 && vec.Largest(x) <= math.MaxFloat64
}

func (c cone[T]) contains(x []T) bool {
	radius := scaling.Length(x[1:])
	if !overflows(x, radius) {
		return c.holds(c.axis*float64(x[0]), radius, len(x))
	}
	scaled, loan := scratch.Get[T](len(x))
	defer loan.Return()
	scaling.Multiply(scaled, x, scaling.Widen(scaling.Headroom))
	return c.contains(scaled)
}

func (c cone[T]) project(dst, x []T, _ float64) {
	if len(x) == 0 {
		return
	}
	height, radius := c.axis*float64(x[0]), scaling.Length(x[1:])
	if c.holds(height, radius, 0) || radius > math.MaxFloat64 && c.contains(x) {
		copy(dst, x)
		return
	}
	if overflows(x, radius) {
		scaling.Multiply(dst, x, scaling.Widen(scaling.Headroom))
		c.project(dst, dst, 0)
		scaling.Multiply(dst, dst, scaling.Widen(1/scaling.Headroom))
		return
	}
	if height = c.ofHeight*height + c.ofRadius*radius; height <= 0 {
		clear(dst)
		return
	}
	scaling.Multiply(dst[1:], x[1:], scaling.Widen(c.slope*height).Div(scaling.Widen(radius)))
	// The rest has been rounded, and the height makes up for that.
	if radius = scaling.Length(dst[1:]); height == height && !c.holds(float64(T(height)), radius, 0) {
		height = -vec.Floor[T](-math.Nextafter(radius/c.slope, math.Inf(1)))
	}
	dst[0] = T(c.axis * height)
}
