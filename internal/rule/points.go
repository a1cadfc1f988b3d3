package rule

import (
	"math"

	"github.com/proxkernel/prox/kernels"
)

// Points says where some points lie in a slice.
type Points struct {
	Count int
	// Stride is 1 for points laid end to end. Otherwise element i of point k is at
	// i·Stride + k, and Count is at most Stride.
	Stride int
}

// Lanes is a rule of many points at once. See registry.Lanes.
type Lanes[T kernels.Scalar] struct {
	Prox  func(dst, x []T, p Points, steps []float64, scale float64)
	Value func(x []T, p Points) float64
	// Strided says that the functions take any Stride.
	Strided bool
}

var one = []float64{1}

// Pointwise returns the form of functions that take one whole point. The prox may
// have a form with a step scale·steps[i] for each element, and one for many points.
func Pointwise[T kernels.Scalar](shape Shape[T], prox func(dst, x []T, step float64), value ValueFunc[T],
	each func(dst, x []T, steps []float64, scale float64), lanes *Lanes[T],
) Form[T] {
	n := shape.Space.Len()
	shape.Elementwise, shape.TakesEach = false, each != nil
	f := New(shape, func(dst, x []T, _ int, s Steps) {
		isEach := s.Values != nil && s.Repeat < n
		if s.Values == nil {
			s.Values, s.Scale = one, Positive(s.Scale)
		}
		if lanes != nil && s.Batch && !isEach && len(x) > 0 {
			lanes.Prox(dst, x, Points{len(x) / n, 1}, s.Values, s.Scale)
			return
		}
		for i, k, last := 0, 0, len(s.Values)-1; i < len(x); i, k = i+n, k+1 {
			if isEach {
				each(dst[i:i+n], x[i:i+n], s.Values[i:i+n], s.Scale)
			} else {
				prox(dst[i:i+n], x[i:i+n], Positive(s.Scale*s.Values[min(k, last)]))
			}
		}
	}, value)
	f.span, f.onePoint, f.lanes = math.MaxInt, true, lanes
	return f.WithKernel(Kernel[T]{Prox: func(dst, x []T, _ int, t float64) { prox(dst, x, t) }, Max: math.MaxFloat64, End: n})
}

// Strided reports whether f has a prox, and a value, of points that lie side by side.
func (f *Form[T]) Strided() (prox, value bool) {
	prox = f.lanes != nil && f.lanes.Strided
	return prox, prox && f.lanes.Value != nil
}

// ProxStrided sets dst to the prox of such points.
func (f *Form[T]) ProxStrided(dst, x []T, p Points, step float64) {
	f.lanes.Prox(dst, x, p, one, Positive(f.scale*step))
}

// ValueStrided returns the sum of their values.
func (f *Form[T]) ValueStrided(x []T, p Points) float64 {
	return f.scale*f.lanes.Value(x, p) + float64(p.Count)*f.constant
}
