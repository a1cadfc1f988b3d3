package rule

import "github.com/proxkernel/prox/kernels"

// Pixels says where some pixels of a point lie in a slice. Pixel First + j, for j
// below Count, has its element of plane r at r·Stride + j.
type Pixels struct{ First, Count, Stride int }

// Planar is a functional of a point that is Planes planes laid end to end, where the
// functional is a sum over the pixels and the metric is diagonal. Pixel j is element j of
// each plane. The result for a pixel must not depend on which others share its call.
type Planar[T kernels.Scalar] struct {
	Planes int
	// Prox sets the pixels of dst, which may be x, to their prox.
	Prox func(dst, x []T, p Pixels, step float64)
	// Value returns the terms of the pixels. It may be nil.
	Value func(x []T, p Pixels) float64
}

// WithPlanar returns f, which is not yet scaled or raised, with its form on pixels.
func (f Form[T]) WithPlanar(p *Planar[T]) Form[T] {
	f.planar = p
	return f
}

// InPlanes returns f as a sum over the pixels of so many planes, or nil if it is
// not known to be one.
func (f *Form[T]) InPlanes(planes int) *Planar[T] {
	own, n := *f, f.Space.Len()/planes
	in := &Planar[T]{Planes: planes}
	switch inner := f.planar; {
	case f.Elementwise:
		in.Prox = func(dst, x []T, p Pixels, step float64) {
			for r := range planes {
				own.Prox(dst[r*p.Stride:][:p.Count], x[r*p.Stride:][:p.Count], r*n+p.First, Step(step))
			}
		}
		in.Value = func(x []T, p Pixels) (sum float64) {
			for r := range planes {
				sum += own.Value(x[r*p.Stride:][:p.Count], r*n+p.First)
			}
			return sum
		}
	case inner != nil && inner.Planes == planes && (inner.Value != nil || !f.HasValue):
		in.Prox = func(dst, x []T, p Pixels, step float64) { inner.Prox(dst, x, p, Positive(own.scale*step)) }
		in.Value = func(x []T, p Pixels) float64 {
			if p.First == 0 {
				return own.scale*inner.Value(x, p) + own.constant
			}
			return own.scale * inner.Value(x, p)
		}
	default:
		return nil
	}
	if !f.HasValue {
		in.Value = nil
	}
	return in
}
