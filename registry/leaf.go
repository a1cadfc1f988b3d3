package registry

import (
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// leaf is an Elementwise with its weighting in T's width.
type leaf[T kernels.Scalar] struct {
	Elementwise[T]
	weighting
	termReals, strengthReals kernels.Reals[T]
	// kernel is the prox of a range of any length.
	kernel func(dst, x []T, at int, step float64)
}

func newLeaf[T kernels.Scalar](e Elementwise[T], w weighting) *leaf[T] {
	if e.ProxWeighted == nil {
		e.ProxWeighted = func(dst, x []T, at int, w kernels.Reals[T], t float64) {
			for i := range x {
				e.Prox(dst[i:i+1], x[i:i+1], at+i, t*w.At(i))
			}
		}
	}
	if e.ValueWeighted == nil {
		e.ValueWeighted = func(x []T, at int, w kernels.Reals[T]) (sum float64) {
			for i := range x {
				sum += w.At(i) * e.Value(x[i:i+1], at+i)
			}
			return sum
		}
	}
	l := &leaf[T]{Elementwise: e, weighting: w, kernel: e.Prox}
	l.termReals, l.strengthReals = vec.Narrow[T](w.terms), vec.Narrow[T](w.strengths)
	if w.strengths != nil {
		l.kernel = func(dst, x []T, at int, step float64) {
			l.ProxWeighted(dst, x, at, l.strengthReals.Slice(at, at+len(x)), step)
		}
	}
	return l
}

func (l *leaf[T]) ranges() Ranges[T] {
	r := Ranges[T]{Prox: l.kernel, ProxEach: l.proxEach, Value: l.Value}
	if l.Value != nil && l.terms != nil {
		r.Value = func(x []T, at int) float64 { return l.ValueWeighted(x, at, l.termReals.Slice(at, at+len(x))) }
	}
	return r
}

func (l *leaf[T]) proxEach(dst, x []T, at int, steps Steps) {
	if l.Indicator {
		l.Prox(dst, x, at, 1)
		return
	}
	if steps.Repeat == 1 && l.strengths == nil && !kernels.IsNarrow[T]() {
		l.ProxWeighted(dst, x, at, vec.Narrow[T](steps.Values), steps.Scale)
		return
	}
	memory, loan := scratch.Get[T](len(x))
	defer loan.Return()
	w := kernels.Parts(memory).Slice(0, len(x))
	vec.Spread(w, steps.Values, steps.Repeat, steps.Scale)
	if l.strengths != nil {
		kernels.Multiply(w, w, l.strengthReals.Slice(at, at+len(x)))
	}
	l.ProxWeighted(dst, x, at, w, 1)
}

func (l *leaf[T]) certify(z, x []T, step float64) (float64, int) {
	var bound, undecided float64
	if l.strengths == nil {
		bound, undecided = l.Certify(z, x, step)
	} else {
		bound, undecided = l.CertifyWeighted(z, x, l.strengthReals.Slice(0, len(x)), step)
	}
	if undecided > 0 { // and not NaN
		return bound, int(undecided)
	}
	return bound, 0
}
