package spectral

import (
	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Nuclear is the sum of the singular values. Its prox soft-thresholds them at the
// step. Its conjugate is the indicator of the matrices with none above 1.
type Nuclear struct {
	// Rows·Cols is the length of the space.
	Rows, Cols int
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, nuclear[float32], nuclear[float64], nil, nil))
}

func nuclear[T constraints.Float](f Nuclear, _ space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	if err := checkShape(f.Rows, f.Cols, c.Space.Len()); err != nil {
		return registry.Rule[T]{}, err
	}
	s := newShape(f.Rows, f.Cols)
	return registry.Rule[T]{
		Convex: true, Cost: cost(s.short), Traits: registry.Traits{Homogeneous: true},
		Prox: func(dst, x []T, step float64) {
			apply(dst, x, func(z []float64, point scaling.Point[T]) outcome {
				return s.shrink(z, point.Parts, point.Strength(step, 1))
			})
		},
		Value: func(x []T) float64 {
			sum, finite := measure(x, func(point scaling.Point[T]) float64 {
				return scaling.Ldexp(s.summarise(point.Parts, kernels.SumModulus[float64]), -point.Shift)
			})
			if !finite {
				return vec.Largest(x)
			}
			return sum
		},
		Conjugate: func(radius float64) (registry.Rule[T], error) { return spectralBall[T](s, radius), nil },
	}, nil
}

// above returns how many of some descending values exceed t.
func above(values []float64, t float64) (k int) {
	for k < len(values) && values[k] > t {
		k++
	}
	return k
}

func (s *shape) shrink(z, x []float64, t float64) outcome {
	// No singular value exceeds the Frobenius norm, so small blocks need no more.
	if scaling.Norm(x, nil) <= t {
		clear(z)
		return written
	}
	d, ok := s.decompose(x, rightVectors)
	defer d.loan.Return()
	if !ok {
		return failed
	}
	d.filter(z, x, above(d.values, t), func(value float64) float64 { return (value - t) / value })
	return written
}

func spectralBall[T constraints.Float](s *shape, radius float64) registry.Rule[T] {
	return registry.Rule[T]{
		Indicator: true, Cost: 2 * cost(s.short),
		Prox: func(dst, p []T, _ float64) {
			apply(dst, p, func(z []float64, point scaling.Point[T]) outcome {
				return s.clip(z, point.Parts, point.Strength(radius, 1))
			})
		},
		Value: func(p []T) float64 {
			return indicate(p, func(point scaling.Point[T]) float64 {
				return s.summarise(point.Parts, func(values []float64) float64 { return values[0] }) -
					point.Strength(radius, 1) - rounding(point, s.long)
			})
		},
	}
}

// clip builds its result from both sets of vectors. A filter would leave the
// rounding errors of a large x in it, and so miss the ball.
func (s *shape) clip(z, x []float64, radius float64) outcome {
	d, ok := s.decompose(x, allVectors)
	defer d.loan.Return()
	switch {
	case !ok:
		return failed
	case d.values[0] <= radius:
		return unchanged
	}
	parts := view(d.spare, s.short, s.long)
	transpose(parts, d.u)
	for i, value := range d.values {
		scaleRow(parts, i, min(value, radius))
	}
	d.compose(z, parts)
	return written
}
