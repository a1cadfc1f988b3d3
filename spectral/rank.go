package spectral

import (
	"fmt"

	"golang.org/x/exp/constraints"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Rank is 0 for a matrix of rank at most K, to rounding, and +Inf for any other. It is
// not convex. Its prox keeps the K largest singular values. If the next one equals
// the last of them there are many nearest matrices, and it returns one.
type Rank struct {
	// Rows·Cols is the length of the space.
	Rows, Cols int
	// K is not negative, and may exceed either.
	K int
}

func init() {
	registry.Must(registry.RegisterAll(registry.Default, rank[float32], rank[float64], nil, nil))
}

func rank[T constraints.Float](f Rank, _ space.Identity, c registry.Context[T]) (registry.Rule[T], error) {
	if err := checkShape(f.Rows, f.Cols, c.Space.Len()); err != nil {
		return registry.Rule[T]{}, err
	}
	if f.K < 0 {
		return registry.Rule[T]{}, fmt.Errorf("%s is %d, want a number that is not negative", "K", f.K)
	}
	s, k := newShape(f.Rows, f.Cols), f.K
	return registry.Rule[T]{
		Indicator: true, Cost: cost(s.short),
		Prox: func(dst, x []T, _ float64) {
			apply(dst, x, func(z []float64, point scaling.Point[T]) outcome {
				return s.truncate(z, point.Parts, k, vec.Epsilon[T]())
			})
		},
		Value: func(x []T) float64 {
			return indicate(x, func(point scaling.Point[T]) float64 {
				if k >= s.short {
					return 0
				}
				return s.summarise(point.Parts, func(values []float64) float64 { return values[k] }) - rounding(point, s.long)
			})
		},
	}, nil
}

func (s *shape) truncate(z, x []float64, k int, epsilon float64) outcome {
	if k >= s.short {
		return unchanged
	}
	d, ok := s.decompose(x, rightVectors)
	defer d.loan.Return()
	switch {
	case !ok:
		return failed
	case d.values[k] <= 2*epsilon*d.values[0]:
		return unchanged
	}
	d.filter(z, x, k, func(float64) float64 { return 1 })
	return written
}
