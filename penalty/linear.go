package penalty

import (
	"math"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/entry"
	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Linear is ⟨C, x⟩, on real spaces. Its prox is x − step·C in every geometry, and its
// conjugate is the indicator of the point C, rounded to the element type.
type Linear struct {
	// C has a finite entry for each element.
	C []float64
}

func init() {
	registry.Must(registry.RegisterElementwise(registry.Default, slopes, slopes, nil, nil))
	registry.Must(registry.RegisterAll(registry.Default, linear, linear, nil, nil))
}

func slopes[T constraints.Float](f Linear, l *registry.Layout[T]) (registry.Elementwise[T], error) {
	if err := check.Finite.Slice("C", f.C, l.Len); err != nil {
		return registry.Elementwise[T]{}, err
	}
	c, exact := l.Stream(f.C), entry.Map(f.C, l.Scalar)
	return registry.Elementwise[T]{
		Convex: true, InMetric: true,
		Traits: registry.Traits{Quadratic: true, Homogeneous: true, DataUnits: true, InMetric: func(weights []float64) registry.Functional {
			return Linear{entry.Representer(exact, weights)}
		}, Face: func(face registry.Face, _ []float64, scale float64) {
			for i, c := range exact {
				face.Add(i, scale*c, 0)
			}
		}},
		Prox: func(dst, x []T, at int, t float64) {
			kernels.AddScaled(kernels.Parts(dst), kernels.Parts(x), c.Slice(at, at+len(x)), -t)
		},
		ProxWeighted: func(dst, x []T, at int, w kernels.Reals[T], t float64) {
			loops.Descend(dst, x, c.Slice(at, at+len(x)), w, t)
		},
		Value: func(x []T, at int) float64 { return scaling.Inner(entry.Elements(c)[at:at+len(x)], x, nil) },
		ValueWeighted: func(x []T, at int, w kernels.Reals[T]) float64 {
			return scaling.InnerWeighted(entry.Elements(c)[at:at+len(x)], x, w)
		},
		Conjugate: func(l *registry.Layout[T], s []float64) (registry.Elementwise[T], error) {
			point := entry.Map(exact, func(c float64) float64 { return float64(T(s[0] * c)) })
			return entry.Between(l, point, point)
		},
	}, nil
}

// linear serves the geometries that are not diagonal, whose inner product takes C
// in the element type.
func linear[T constraints.Float](f Linear, _ space.Geometry, c registry.Context[T]) (registry.Rule[T], error) {
	plain, err := c.Resolve(f, space.Euclidean[T](c.Space.Len()))
	slope, exponent := scaling.Normalise[T](f.C)
	return registry.Rule[T]{
		Convex: true, Cost: plain.Cost, Traits: registry.Traits{Quadratic: true, Homogeneous: true, DataUnits: true},
		Prox: plain.Prox, Conjugate: plain.Conjugate,
		Value: func(x []T) float64 { return math.Ldexp(c.Space.Inner(slope, x), exponent) },
	}, err
}
