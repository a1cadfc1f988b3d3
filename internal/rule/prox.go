package rule

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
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

// Each is a step for each element of a run, in one width or the other.
type Each struct {
	Wide   []float64
	Narrow []float32
	// Direct says that the steps are known to be within the range of the form's kernel.
	Direct bool
}

// Len returns the number of steps.
func (e Each) Len() int { return len(e.Wide) + len(e.Narrow) }

// Slice returns the steps from i up to j.
func (e Each) Slice(i, j int) Each {
	if e.Narrow != nil {
		e.Narrow = e.Narrow[i:j]
	} else {
		e.Wide = e.Wide[i:j]
	}
	return e
}

// At returns step i.
func (e Each) At(i int) float64 {
	if e.Narrow != nil {
		return float64(e.Narrow[i])
	}
	return e.Wide[i]
}

// Within reports whether every step is in [lo, hi].
func (e Each) Within(lo, hi float64) bool {
	if e.Narrow != nil {
		return vec.Within(e.Narrow, lo, hi)
	}
	return vec.Within(e.Wide, lo, hi)
}

// ProxEach sets dst to the prox of x − steps∘grad, or of x if grad is nil, with those
// steps. The run is within one point, and f takes a step for each element.
func (f *Form[T]) ProxEach(dst, x, grad []T, at int, steps Each) {
	k, size := &f.kernel, max(2*f.CacheBlock(), 1)
	if steps.Direct && grad == nil && k.Each != nil && (steps.Narrow != nil) == kernels.IsNarrow[T]() {
		size = max(len(x), 1) // there is one kernel, which a long call lets write past the cache
	}
	for i := 0; i < len(x); i += size {
		j := min(i+size, len(x))
		z, y, part := dst[i:j], x[i:j], steps.Slice(i, j)
		// In 64 bits a kernel takes any step.
		direct := k.Each != nil && (!kernels.IsNarrow[T]() || part.Direct || part.Within(k.Min/f.scale, k.Max/f.scale))
		w, loan, fits := reals[T](part, direct || grad != nil)
		if grad != nil && fits {
			kernels.SubtractProduct(z, y, grad[i:j], w)
			y = z
		} else if grad != nil {
			vec.AddScaledEach(z, y, grad[i:j], part.Wide, 1, -1)
			y = z
		}
		switch {
		case direct && fits:
			k.Each(z, y, at+i, w, f.scale)
		case part.Narrow == nil:
			f.Prox(z, y, at+i, Steps{Scale: 1, Values: part.Wide, Repeat: 1})
		default:
			values, valuesLoan := scratch.Get[float64](j - i)
			vec.Convert(values, part.Narrow)
			f.Prox(z, y, at+i, Steps{Scale: 1, Values: values, Repeat: 1})
			valuesLoan.Return()
		}
		loan.Return()
	}
}

// reals returns the steps in T's width, if they are wanted and fit.
func reals[T kernels.Scalar](e Each, wanted bool) (w kernels.Reals[T], loan *scratch.Loan, fits bool) {
	switch isNarrow := e.Narrow != nil; {
	case isNarrow && kernels.IsNarrow[T]():
		return kernels.Reals[T](kernels.Parts(e.Narrow)), nil, true
	case !isNarrow && !kernels.IsNarrow[T]():
		return kernels.Reals[T](kernels.Parts(e.Wide)), nil, true
	case !wanted || !isNarrow && !e.Within(0x1p-126, 0x1p127):
		return w, nil, false
	}
	memory, loan := scratch.Get[T](e.Len())
	if w = kernels.Parts(memory).Slice(0, e.Len()); kernels.IsNarrow[T]() {
		vec.Convert(w.Float32s(), e.Wide)
	} else {
		vec.Convert(w.Float64s(), e.Narrow)
	}
	return w, loan, true
}
