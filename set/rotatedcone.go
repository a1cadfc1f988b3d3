package set

import (
	"fmt"
	"math"
	"slices"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/calculus"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// RotatedCone is x₂² + x₃² + … ≤ 2x₀x₁ with x₀, x₁ ≥ 0, in a real space of at least two elements
// whose metric is the same for x₂, x₃, …. Membership allows for rounding. The conjugate of its
// indicator is that of the polar cone, which in a Euclidean space is its negative.
type RotatedCone struct{}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, rotatedCone, rotatedCone, nil, nil))
}

func rotatedCone[T constraints.Float](s RotatedCone, g space.Diagonal, c registry.Context[T]) (registry.Rule[T], error) {
	n, weights := c.Space.Len(), g.Weights()
	if n < 2 {
		return registry.Rule[T]{}, fmt.Errorf("the space has %d elements, want at least 2", n)
	}
	if len(weights) > 2 && slices.Min(weights[2:]) != slices.Max(weights[2:]) {
		return registry.Rule[T]{}, registry.Unsupported("it needs one weight for all elements but the first two")
	}
	if n == 2 { // the cone is then an orthant, in any metric
		weights = nil
	}
	m, err := nearWeights(weights)
	if err != nil {
		return registry.Rule[T]{}, err
	}
	cone := power{1, 0.5, math.Ln2 / 2, m}
	r := newRotated[T](cone, n).rule(n)
	r.InMetric = calculus.Itself[[]float64](s)
	r.Conjugate = func(float64) (registry.Rule[T], error) { return newRotated[T](cone.polar(), n).rule(n), nil }
	return r, nil
}

// rotated is a power cone with an alpha of ½, in x₀, x₁ and the norm of the rest.
type rotated[T constraints.Float] struct {
	sign, slope float64
	// solve projects those three in a metric that is not uniform. In one that is, there is a formula.
	solve func(dst, x []float64, step float64)
	// rounding is the relative error of a norm, and least the spacing of the subnormal numbers.
	rounding, least float64
	// Above tiny that spacing does not matter.
	tiny float64
}

func newRotated[T constraints.Float](c power, n int) *rotated[T] {
	r := &rotated[T]{sign: c.sign, slope: math.Sqrt2, rounding: vec.SumError[T](min(n, 1<<14)), least: -vec.Floor[T](-math.SmallestNonzeroFloat64)}
	r.tiny = 0x1p60 * r.least
	if m := c.metric; m[0] != m[2] || m[1] != m[2] {
		r.slope, r.solve, r.rounding = math.Exp(c.offset), powerRule[float64](c).Prox, r.rounding+0x1p-44
	}
	return r
}

func (c *rotated[T]) rule(n int) registry.Rule[T] {
	r := registry.Rule[T]{
		Convex: true, Indicator: true, Cost: 0.3, Traits: registry.Traits{Homogeneous: true}, Prox: c.project,
		Value: func(x []T) float64 { return entry.Indicate(c.contains(x)) },
	}
	if c.solve == nil && longest.Allows(n) {
		r.Lanes = &registry.Lanes[T]{Prox: func(dst, x []T, at registry.Points, _ []float64, _ float64) {
			loops.ProjectRotatedCones(dst, x, entry.Batch(n, at), c.sign, c.tiny, vec.Floor[T](math.MaxFloat64), func(_ int, z []T) { c.project(z, z, 1) })
		}}
		value := r.Value
		r.Lanes.Value = func(x []T, at registry.Points) (sum float64) {
			loops.CheckRotatedCones(x, entry.Batch(n, at), c.sign, 2*(1+c.rounding), func(_ int, z []T) { sum = entry.AddValue(sum, value, z) })
			return sum
		}
	}
	return r
}

func (c *rotated[T]) holds(a, b, radius, rounding float64) bool {
	return a >= 0 && b >= 0 && (radius == 0 || radius*(1-rounding)/c.slope <= math.Sqrt(a)*math.Sqrt(b))
}

func (c *rotated[T]) contains(x []T) bool {
	radius := scaling.Length(x[2:])
	if !overflows(x, radius) {
		if radius < c.tiny { // the elements may have been rounded to subnormal numbers
			radius = max(radius-math.Sqrt(float64(len(x)))*c.least, 0)
		}
		a, b, rounding := c.sign*float64(x[0]), c.sign*float64(x[1]), c.rounding
		if c.solve != nil && a > 0 && b > 0 { // which tests in logarithms, and so has their rounding
			rounding += 0x1p-50 * math.Abs(float64(math.Ilogb(a)-math.Ilogb(b)))
		}
		return c.holds(a, b, radius, rounding)
	}
	scaled, loan := scratch.Get[T](len(x))
	defer loan.Return()
	scaling.Multiply(scaled, x, scaling.Widen(scaling.Headroom))
	return c.contains(scaled)
}

func (c *rotated[T]) project(dst, x []T, _ float64) {
	a, b, radius := c.sign*float64(x[0]), c.sign*float64(x[1]), scaling.Length(x[2:])
	switch size := max(math.Abs(a), math.Abs(b), radius); {
	case c.holds(a, b, radius, 4*vec.Epsilon[T]()):
		copy(dst, x)
		return
	case overflows(x, size):
		scaling.Multiply(dst, x, scaling.Widen(scaling.Headroom))
		c.project(dst, dst, 0)
		scaling.Multiply(dst, dst, scaling.Widen(1/scaling.Headroom))
		return
	case !(size <= math.MaxFloat64):
		vec.FillNaN(dst)
		return
	}
	gain := 0.0
	switch {
	case radius == 0:
		a, b = max(a, 0), max(b, 0)
	case c.solve == nil:
		a, b, gain = rotate(a, b, radius)
	default:
		z, loan := scratch.Get[float64](3)
		defer loan.Return()
		z[0], z[1], z[2] = c.sign*a, c.sign*b, radius
		c.solve(z, z, 1)
		a, b, gain = c.sign*z[0], c.sign*z[1], z[2]/radius
	}
	if scaling.Multiply(dst[2:], x[2:], scaling.Widen(gain)); gain > 0 && min(a, b) < c.tiny {
		a, b = a+c.least, b+c.least // which rounds them into the cone
	}
	dst[0], dst[1] = T(c.sign*a+0), T(c.sign*b+0)
}

// rotate projects a point outside radius² ≤ 2ab onto that cone, and returns the new a and b and the
// factor of the radius. It is the second-order cone in (a + b)/√2 and (a − b)/√2, in forms that do not cancel.
func rotate(a, b, radius float64) (_, _, gain float64) {
	shift := 0
	if size := max(math.Abs(a), math.Abs(b), radius); size < 0x1p-400 || size > 0x1p400 {
		shift = math.Ilogb(size)
	}
	x, y, r := scaling.Ldexp(a, -shift), scaling.Ldexp(b, -shift), scaling.Ldexp(radius, -shift)
	sum, gap := x+y, math.Abs(x-y)
	length := max(math.Sqrt(gap*gap+2*r*r), r)
	if gain = (sum + length) / 2; sum < 0 {
		gain = (r*r - 2*x*y) / (length - sum)
	}
	if gain = min(gain/length, 1); !(gain > 0) {
		return 0, 0, 0
	}
	larger := scaling.Ldexp(gain*(length+gap)/2, shift)
	lesser := gain * radius * (r / (length + gap))
	if r < 0x1p-500 { // the square may underflow in these units, and not in those of x
		lesser = scaling.Widen(gain*radius).Mul(scaling.Widen(radius)).Div(scaling.Widen(scaling.Ldexp((length+gap)/4, shift))).Float64() / 4
	}
	if a < b {
		return lesser, larger, gain
	}
	return larger, lesser, gain
}
