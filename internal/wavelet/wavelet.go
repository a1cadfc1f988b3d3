// Package wavelet has the periodic orthogonal wavelet transform of an array, by Mallat's algorithm.
//
// Along an axis, a scaling filter h of length F and its mirror g[m] = (−1)^m·h[F − 1 − m] give
//
//	smooth[k] = Σ h[m]·x[2k + m − offset],  detail[k] = Σ g[m]·x[2k + m − offset]
//
// with offset = F/2 − 1 and indices that wrap around.
package wavelet

import (
	"fmt"
	"slices"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/fir"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// Transform is the transform of one shape. It is safe for concurrent use.
type Transform[T kernels.Scalar] struct {
	analysis, synthesis fir.Bank
	offset, levels, n   int
	// shape has no axis of length 1, and strides are in elements.
	shape, strides []int
}

// New returns the transform, or an error that names the argument at fault.
func New[T kernels.Scalar](filter []float64, levels int, shape []int) (*Transform[T], error) {
	n, err := check.Shape(shape)
	if err != nil {
		return nil, err
	}
	if err := checkFilter(filter); err != nil {
		return nil, err
	}
	if levels < 0 {
		return nil, fmt.Errorf("there are %d levels, want 0 or more", levels)
	}
	taps := len(filter)
	w := &Transform[T]{offset: taps/2 - 1, levels: levels, n: n}
	stride := n
	for i, length := range shape {
		if length == 1 {
			continue
		}
		if length>>levels<<levels != length {
			return nil, fmt.Errorf("shape[%d] is %d, which cannot be halved %d times", i, length, levels)
		}
		stride /= length
		w.shape, w.strides = append(w.shape, length), append(w.strides, stride)
	}
	if n == 1 {
		w.levels = 0
	}
	h, g := slices.Clone(filter), slices.Clone(filter)
	slices.Reverse(g)
	for m := 1; m < taps; m += 2 {
		g[m] = -g[m]
	}
	w.analysis = fir.Bank{P: h, Q: g}
	// The pair x[2k − offset], x[2k + 1 − offset] comes from smooth[j], detail[j] for j from k − offset to k.
	for m := taps - 2; m >= 0; m -= 2 {
		w.synthesis.P = append(w.synthesis.P, h[m], g[m])
		w.synthesis.Q = append(w.synthesis.Q, h[m+1], g[m+1])
	}
	return w, nil
}

// Len returns the number of elements in the array.
func (w *Transform[T]) Len() int { return w.n }

// Analyse sets dst to the coefficients of x.
func (w *Transform[T]) Analyse(dst, x []T) {
	if w.levels == 0 {
		copy(dst, x)
	}
	spare, loan := scratch.Get[T](w.n)
	defer loan.Return()
	for level := range w.levels {
		w.level(dst, x, spare, level, false)
		x = dst
	}
}

// Synthesise sets dst to the array whose coefficients are y.
func (w *Transform[T]) Synthesise(dst, y []T) {
	copy(dst, y)
	spare, loan := scratch.Get[T](w.n)
	defer loan.Return()
	for level := w.levels - 1; level >= 0; level-- {
		w.level(dst, dst, spare, level, true)
	}
}

// level filters the corner of one level along every axis, from x, which may be dst. The passes
// alternate between dst and spare so that the last writes dst.
func (w *Transform[T]) level(dst, x, spare []T, level int, inverse bool) {
	last := len(w.shape) - 1
	width := w.shape[last] >> level
	if last%2 != 0 {
		dst, spare = spare, dst
	} else if &x[0] == &dst[0] {
		for i := range w.lines(level, last) {
			at := w.lineStart(i, level, last)
			copy(spare[at:at+width], x[at:])
		}
		x = spare
	}
	buffer, loan := scratch.Get[T](4*piece + 2*len(w.analysis.P))
	defer loan.Return()
	for axis := range w.shape {
		for i := range w.lines(level, axis) {
			switch at := w.lineStart(i, level, axis); {
			case axis != last:
				w.filterRows(dst[at:], x[at:], w.shape[axis]>>level, w.strides[axis], width, inverse)
			case inverse:
				w.synthesiseLine(dst[at:at+width], x[at:at+width], buffer)
			default:
				w.analyseLine(dst[at:at+width], x[at:at+width], buffer)
			}
		}
		x, dst, spare = dst, spare, dst
	}
}

// lines returns how many places a level's corner has on the axes other than the last and the one given.
func (w *Transform[T]) lines(level, axis int) int {
	count := 1
	for a, length := range w.shape[:len(w.shape)-1] {
		if a != axis {
			count *= length >> level
		}
	}
	return count
}

// lineStart returns the index of place i of those that lines counts.
func (w *Transform[T]) lineStart(i, level, axis int) (at int) {
	for a := len(w.shape) - 2; a >= 0; a-- {
		if length := w.shape[a] >> level; a != axis {
			at, i = at+i%length*w.strides[a], i/length
		}
	}
	return at
}

// filterRows filters along an axis other than the last, whose entries are rows of the given width.
func (w *Transform[T]) filterRows(dst, x []T, length, stride, width int, inverse bool) {
	half := length / 2
	row := func(v []T, i int) []T { return v[i*stride:][:width] }
	for k := range half {
		if inverse {
			fir.Apply(&w.synthesis, row(dst, fir.Wrap(2*k-w.offset, length)), row(dst, fir.Wrap(2*k+1-w.offset, length)),
				func(m int) []T { return row(x, m%2*half+fir.Wrap(k-w.offset+m/2, half)) })
		} else {
			fir.Apply(&w.analysis, row(dst, k), row(dst, half+k), func(m int) []T { return row(x, fir.Wrap(2*k+m-w.offset, length)) })
		}
	}
}

// piece is how many pairs of a line are filtered at a time.
const piece = 512

// analyseLine filters along the last axis. With the even and odd elements apart, each tap reads a run.
func (w *Transform[T]) analyseLine(dst, x, buffer []T) {
	half := len(x) / 2
	for k := 0; k < half; k += piece {
		count := min(piece, half-k)
		pairs := count + w.offset
		run, phases := buffer[:2*pairs], buffer[2*pairs:]
		fir.ReadWrapped(run, x, 2*k-w.offset)
		deinterleave(phases[:pairs], phases[pairs:2*pairs], run)
		fir.Apply(&w.analysis, dst[k:][:count], dst[half+k:][:count], func(m int) []T { return phases[m%2*pairs+m/2:][:count] })
	}
}

// synthesiseLine is the inverse of analyseLine.
func (w *Transform[T]) synthesiseLine(dst, y, buffer []T) {
	half := len(y) / 2
	for k := 0; k < half; k += piece {
		count := min(piece, half-k)
		pairs := count + w.offset
		halves, even, odd := buffer[:2*pairs], buffer[2*pairs:][:count], buffer[2*pairs+count:][:count]
		fir.ReadWrapped(halves[:pairs], y[:half], k-w.offset)
		fir.ReadWrapped(halves[pairs:], y[half:], k-w.offset)
		fir.Apply(&w.synthesis, even, odd, func(m int) []T { return halves[m%2*pairs+m/2:][:count] })
		run := halves[:2*count]
		interleave(run, even, odd)
		copy(dst, run[copy(dst[fir.Wrap(2*k-w.offset, len(dst)):], run):])
	}
}
