package penalty

import (
	"errors"
	"math"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Sphere is 0 if ‖x‖ = Radius, and otherwise +Inf, in every geometry. It is not convex. Its
// prox is Radius·x/‖x‖, and at 0 the member on the first axis. Membership allows for the
// rounding of the norm.
type Sphere struct {
	// Radius is not negative, and finite in the element type.
	Radius float64
}

func init() { registry.Must(registry.RegisterAll(registry.Default, sphere, sphere, sphere, sphere)) }

var longestSphere = entry.Longest{Portable: 8, NEON: 16, AVX2: 24, AVX512: 32}

func sphere[T kernels.Scalar](f Sphere, _ space.Geometry, c registry.Context[T]) (registry.Rule[T], error) {
	in, n := c.Space, c.Space.Len()
	radii := check.Between(0, vec.Floor[T](math.MaxFloat64), "a number that is not negative, and is finite in the element type")
	if err := radii.Value("Radius", f.Radius); err != nil {
		return registry.Rule[T]{}, err
	}
	if n == 0 && f.Radius > 0 {
		return registry.Rule[T]{}, errors.New("the space has no elements, so the sphere is empty")
	}
	normOf, radius := in.Norm, scaling.Widen(f.Radius)
	isEuclidean := in.IsDiagonal() && in.Weights() == nil
	if isEuclidean {
		normOf = scaling.Length[T]
	}
	norm := func(x []T) scaling.Wide {
		if norm := normOf(x); scaling.IsSafe(norm) || norm != norm {
			return scaling.Widen(norm)
		}
		return scaling.Homogeneous(x, normOf)
	}
	project := func(dst, x []T, _ float64) {
		length := norm(x)
		if length.IsZero() && n > 0 {
			clear(dst)
			dst[0], x = 1, dst
			length = norm(x)
		}
		scaling.Multiply(dst, x, radius.Div(length))
	}
	// Each element of a member may have been rounded to a subnormal number.
	metric := vec.Metric(in.Diagonal())
	_, heaviest := metric.Bounds()
	slack := f.Radius*vec.SumError[T](min(n, 1<<14)) - 2*math.Sqrt(float64(n))*math.Sqrt(max(heaviest, 1))*vec.Floor[T](-math.SmallestNonzeroFloat64)
	r := registry.Rule[T]{
		Indicator: true, Cost: 0.3, Traits: registry.Traits{Radial: true}, Prox: project,
		Value: func(x []T) float64 { return entry.Indicate(math.Abs(norm(x).Float64()-f.Radius) <= slack) },
	}
	if isEuclidean && longestSphere.Allows(n) {
		r.Lanes = &registry.Lanes[T]{Prox: func(dst, x []T, at registry.Points, _ []float64, _ float64) {
			loops.Normalize(dst, x, entry.Batch(n, at), f.Radius, func(_ int, z []T) { project(z, z, 1) })
		}}
		value := r.Value
		r.Lanes.Value = func(x []T, at registry.Points) (sum float64) {
			loops.CheckLengths(x, entry.Batch(n, at), f.Radius-slack/2, f.Radius+slack/2, func(_ int, z []T) { sum = entry.AddValue(sum, value, z) })
			return sum
		}
	}
	return r, nil
}
