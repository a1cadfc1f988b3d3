package rule

import (
	"math"

	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Each is a step for each element of a run, in one width or the other.
type Each struct {
	Wide   []float64
	Narrow []float32
	// Fit says that the steps are known to be within the form's [Form.EachRange].
	Fit bool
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

// EachRange returns the steps that the kernels of f take for each element, in T's
// width, which are given in 32 bits or not. It is empty if f has no such kernel.
func (f *Form[T]) EachRange(narrow bool) (lo, hi float64) {
	k := &f.kernel
	lo, hi = 0, math.MaxFloat64
	if kernels.IsNarrow[T]() && !narrow {
		lo, hi = scaling.Normal[T]()
	}
	switch {
	case k.Each == nil || !k.takes(f.scale):
		return 1, 0
	case k.AnyEach:
		return lo, hi
	}
	return max(lo, k.Min/f.scale), min(hi, k.Max/f.scale)
}

// ProxEach sets dst to the prox of x − steps∘grad, or of x if grad is nil, with those
// steps. The run is within one point, and f takes a step for each element.
func (f *Form[T]) ProxEach(dst, x, grad []T, at int, steps Each) {
	k, size, isNarrow := &f.kernel, max(2*f.CacheBlock(), 1), steps.Narrow != nil
	lo, hi := f.EachRange(isNarrow)
	allFit := lo <= hi && steps.Fit || lo == 0 && hi == math.MaxFloat64
	if allFit && isNarrow == kernels.IsNarrow[T]() && (grad == nil || k.GradEach != nil) {
		size = max(len(x), 1) // there is one kernel, which a long call lets write past the cache
	}
	for i := 0; i < len(x); i += size {
		j := min(i+size, len(x))
		z, y, g, part := dst[i:j], x[i:j], Part(grad, i, j), steps.Slice(i, j)
		if !allFit && !part.Within(lo, hi) {
			f.proxEachWide(z, y, g, at+i, part)
			continue
		}
		w, loan := inWidthOf[T](part)
		switch {
		case g == nil:
			k.Each(z, y, at+i, w, f.scale)
		case k.GradEach != nil:
			k.GradEach(z, y, g, w, f.scale)
		default:
			kernels.SubtractProduct(z, y, g, w)
			k.Each(z, z, at+i, w, f.scale)
		}
		loan.Return()
	}
}

// proxEachWide is ProxEach by way of steps in 64 bits, which every form takes.
func (f *Form[T]) proxEachWide(dst, x, grad []T, at int, steps Each) {
	wide, loan := inWidthOf[float64](steps)
	defer loan.Return()
	switch {
	case grad == nil:
	case steps.Narrow != nil || !kernels.IsNarrow[T]() || steps.Within(scaling.Normal[T]()):
		w, loan := inWidthOf[T](steps)
		defer loan.Return()
		kernels.SubtractProduct(dst, x, grad, w)
		x = dst
	default:
		vec.AddScaledEach(dst, x, grad, steps.Wide, 1, -1)
		x = dst
	}
	f.Prox(dst, x, at, Steps{Scale: 1, Values: wide.Float64s(), Repeat: 1})
}

// inWidthOf returns the steps in T's width, and the loan of their memory.
func inWidthOf[T kernels.Scalar](e Each) (kernels.Reals[T], *scratch.Loan) {
	switch isNarrow := e.Narrow != nil; {
	case isNarrow && kernels.IsNarrow[T]():
		return kernels.Reals[T](kernels.Parts(e.Narrow)), nil
	case !isNarrow && !kernels.IsNarrow[T]():
		return kernels.Reals[T](kernels.Parts(e.Wide)), nil
	}
	memory, loan := scratch.Get[T](e.Len())
	w := kernels.Parts(memory).Slice(0, e.Len())
	if kernels.IsNarrow[T]() {
		vec.Spread(w, e.Wide, 1, 1)
	} else {
		vec.Convert(w.Float64s(), e.Narrow)
	}
	return w, loan
}
