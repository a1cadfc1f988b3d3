package rule

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/vec"
)

// shortPoint is the length up to which points with their own steps share the calls
// of an elementwise form.
const shortPoint = 32

// Prox sets dst to the prox of a run. The run starts at element at of a point, and
// may go on through any number of points. Unless f is elementwise it is whole points.
func (f *Form[T]) Prox(dst, x []T, at int, s Steps) {
	s.Scale *= f.scale
	switch k := &f.kernel; {
	case s.Batch && f.onePoint:
		f.prox(dst, x, at, s)
	case s.Values == nil && k.takes(s.Scale) && len(x) <= k.End-at:
		k.Prox(dst, x, at, s.Scale)
	case s.Values == nil:
		f.inPieces(dst, x, at, s.At(Positive(s.Scale)))
	case len(s.Values) == 1 || f.Elementwise && s.Repeat > shortPoint:
		// Each step serves enough elements for a call of its own.
		i := 0
		for index, step := range s.Values {
			j := i + s.Repeat - at
			if index == len(s.Values)-1 {
				j = len(x)
			}
			if t := s.Scale * step; k.takes(t) {
				k.Prox(dst[i:j], x[i:j], at, t)
			} else {
				f.inPieces(dst[i:j], x[i:j], at, s.At(Positive(t)))
			}
			i, at = j, 0
		}
	default:
		f.inPieces(dst, x, at, s)
	}
}

func (k *Kernel[T]) takes(t float64) bool { return t >= k.Min && t <= k.Max && t > 0 }

// inPieces cuts a run into the pieces that the functions of f take.
func (f *Form[T]) inPieces(dst, x []T, at int, s Steps) {
	direct := s.Values == nil && f.kernel.takes(s.Scale) && f.kernel.End >= f.span
	for own := s; len(x) > 0; {
		size := min(len(x), f.span-at)
		if f.Elementwise && !direct {
			size = min(size, Block)
		}
		if s.Values != nil {
			count := size
			if s.Repeat > 1 {
				count /= s.Repeat
			}
			own.Values, s.Values = s.Values[:count], s.Values[count:]
		}
		if direct {
			f.kernel.Prox(dst[:size], x[:size], at, s.Scale)
		} else {
			f.prox(dst[:size], x[:size], at, own)
		}
		if dst, x, at = dst[size:], x[size:], at+size; at == f.span {
			at = 0
		}
	}
}

// CacheBlock returns how many elements of a run to pass through several kernels in
// turn: 8 KiB of them, or all if f needs whole points.
func (f *Form[T]) CacheBlock() int {
	if f.Elementwise {
		return 8192 / int(unsafe.Sizeof(T(0)))
	}
	return f.Space.Len()
}

// ProxGrad sets dst to the prox of x − step·grad, for a run within one point.
func (f *Form[T]) ProxGrad(dst, x, grad []T, at int, step float64) {
	k, t := &f.kernel, f.scale*step
	direct := k.takes(t)
	if direct && k.Grad != nil && vec.Fits[T](step) {
		k.Grad(dst, x, grad, step, t)
		return
	}
	// Only dst need stay in cache here, and longer blocks suit the prefetcher.
	for i, size := 0, 2*f.CacheBlock(); i < len(x); i += size {
		j := min(i+size, len(x))
		z := dst[i:j]
		if vec.AddScaled(z, x[i:j], grad[i:j], -step); direct {
			k.Prox(z, z, at+i, t)
		} else {
			f.Prox(z, z, at+i, Step(step))
		}
	}
}
