package split

import (
	"unsafe"

	"github.com/proxkernel/prox/internal/parallel"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/kernels"
)

const (
	// blockBytes is the size of a block of one plane, of which several fit in the L1 cache.
	blockBytes = 8192
	// windowBytes is how much of the state a fused sweep may expect to stay in the L2 cache.
	windowBytes = 640 << 10
	// deepest is the most updates in one sweep.
	deepest = 16
	// chunk is how many pixels a worker takes at once. Sums are taken chunk by chunk, so that
	// they do not depend on the number of workers.
	chunk = 16384
	// alignment is a number of elements that is whole cache lines in every type.
	alignment = 16
	// elementCost is roughly the nanoseconds that half an update takes for one element.
	elementCost = 0.4
)

// buffers is the working memory of a step: three blocks, each with all its planes.
type buffers[T kernels.Scalar] [3][]T

func (w *buffers[T]) window(k, lo, hi int) stencil.Window[T] {
	return stencil.Window[T]{Data: w[k], Start: lo, Stride: hi - lo}
}

func carve[T kernels.Scalar](memory []T) buffers[T] {
	size := len(memory) / 3
	return buffers[T]{memory[:size], memory[size : 2*size], memory[2*size:]}
}

// pass is a job that goes over all the pixels of g or of one term.
type pass int

const (
	primalPass pass = iota
	dualPass
	measuredPrimalPass
	measuredDualPass
	residualPass
	primalValuePass
	dualValuePass
	// These two do whole updates.
	bandPass
	seamPass
)

// sweep schedules the steps of updates on blocks and workers.
//
// Where every map is local and every functional acts on pixels, it is fused: it does several
// updates in one pass over memory, with each half update trailing the one before by the reach of the
// maps. A worker does this on a band of the pixels, which shrinks by that reach at each half update so
// that it needs nothing from another band. The triangles that this leaves at the seams follow.
// Each pixel sees the same operations however the work is cut.
type sweep[T kernels.Scalar] struct {
	s             *Solver[T]
	block, planes int // the length of a block, and its most planes
	fused         bool
	before, after int // the reach of all the maps
	depth         int // the most updates in a sweep

	// wholes serves the steps that need whole vectors, and spare the maps that do.
	wholes buffers[T]
	spare  []T

	// These describe the pass under way.
	pass  pass
	term  *term[T]
	steps []step
	bands int
	sums  []sums // for each chunk
}

func (w *sweep[T]) init(s *Solver[T]) {
	n, bytes := s.space.Len(), int(unsafe.Sizeof(T(0)))
	*w = sweep[T]{s: s, block: blockBytes / bytes, planes: 1, steps: make([]step, 0, deepest), sums: make([]sums, n/chunk+1)}
	local, vectors := true, 3
	for _, f := range s.terms {
		reach, isLocal := stencil.Reach{Planes: 1}, f.a.Stencil() != nil
		if isLocal {
			if f.stencil, reach = f.a.Stencil(), f.a.Stencil().Reach(); kernels.IsNarrow[T]() {
				f.stencil = narrowMap[T]{f.a.Stencil()}
			}
		}
		if local = local && isLocal; f.y == nil {
			f.y = make([]T, f.space.Len())
		}
		f.anchor = make([]T, len(f.y))
		f.bind(reach.Planes, isLocal, true)
		w.before, w.after = max(w.before, reach.Before), max(w.after, reach.After)
		w.planes, vectors = max(w.planes, reach.Planes), vectors+reach.Planes
	}
	s.g.bind(1, local && s.gradient == nil, false)
	w.fused = s.g.inBlocks
	for _, f := range s.terms {
		if w.fused = w.fused && f.inBlocks; f.stencil == nil {
			f.stencil = wholeMap[T]{f.a, w.spareVector()}
		}
	}
	w.before, w.after = alignUp(w.before), alignUp(w.after)
	w.depth = min(max(windowBytes/(vectors*bytes)/max(w.before+w.after, 1), deepest/4), deepest)
}

func alignUp(i int) int { return (i + alignment - 1) &^ (alignment - 1) }

// longest returns the length of the longest vector.
func (f *Form[T]) longest() int {
	n := f.space.Len()
	for _, t := range f.terms {
		n = max(n, t.space.Len())
	}
	return n
}

func (w *sweep[T]) spareVector() []T {
	if w.spare == nil {
		w.spare = make([]T, w.s.longest())
	}
	return w.spare
}

// vectors returns three whole vectors of length n, which hold nothing from one step to the next.
func (w *sweep[T]) vectors(n int) (a, b, c []T) {
	if w.wholes[0] == nil {
		w.wholes = carve(make([]T, 3*w.s.longest()))
	}
	return w.wholes[0][:n], w.wholes[1][:n], w.wholes[2][:n]
}

// update does from one update up to limit.
func (w *sweep[T]) update(limit int) {
	s, n := w.s, w.s.space.Len()
	if !w.fused {
		w.steps = append(w.steps[:0], s.nextStep())
		w.steps[0].keep = true
		w.run(primalPass, nil)
		for _, f := range s.terms {
			w.run(dualPass, f)
		}
		return
	}
	count, reach := min(limit, w.depth), max(w.before+w.after, 1)
	// The seams of one band must not meet.
	w.bands = max(min(parallel.Workers(float64(n)*elementCost*float64(count*(w.planes+1)), s.workers), n/(4*reach+chunk)), 1)
	if w.bands > 1 {
		count = min(count, (n/w.bands-alignment)/(2*reach)-1)
	}
	w.steps = w.steps[:0]
	for range count {
		w.steps = append(w.steps, s.nextStep())
	}
	w.steps[count-1].keep = true
	w.share(bandPass, w.bands, w.bands)
	w.share(seamPass, w.bands-1, w.bands-1)
}

// run does a pass over the pixels of a term, or of g if that is nil, and returns its sums.
func (w *sweep[T]) run(job pass, t *term[T]) (total sums) {
	f := w.s.g
	if w.term = t; t != nil {
		f = t.function
	}
	if w.pass = job; !f.inBlocks {
		w.vectors(0)
		w.visit(&total, &w.wholes, 0, f.size)
		return total
	}
	chunks := max(f.size-1, 0)/chunk + 1
	w.share(job, chunks, parallel.Workers(float64(f.space.Len())*elementCost, w.s.workers))
	for k := range chunks {
		total.merge(&w.sums[k])
	}
	return total
}

func (w *sweep[T]) share(job pass, chunks, workers int) {
	if w.pass = job; min(workers, chunks) > 1 {
		parallel.Run(w, chunks, min(workers, chunks))
		return
	}
	for k := range chunks {
		w.Do(k)
	}
}

// Do does chunk, band or seam k of the pass.
func (w *sweep[T]) Do(k int) {
	memory, loan := scratch.Get[T](3 * w.planes * w.block)
	defer loan.Return()
	n, work := w.s.space.Len(), carve(memory)
	edge := func(k int) int {
		if k == w.bands {
			return n
		}
		return n / w.bands * k &^ (alignment - 1)
	}
	switch w.pass {
	case bandPass:
		w.wavefront(&work, edge(k), edge(k+1), min(k, 1), min(w.bands-1-k, 1))
	case seamPass:
		w.wavefront(&work, edge(k+1), edge(k+1), -1, -1)
	default:
		var total sums
		for lo, end := k*chunk, min((k+1)*chunk, n); lo < end; lo += w.block {
			w.visit(&total, &work, lo, min(lo+w.block, end))
		}
		w.sums[k] = total
	}
}

// visit does the pass on one block.
func (w *sweep[T]) visit(total *sums, work *buffers[T], lo, hi int) {
	switch s, f := w.s, w.term; w.pass {
	case primalPass:
		s.primalStep(&w.steps[0], work, lo, hi)
	case dualPass:
		s.dualStep(f, &w.steps[0], work, lo, hi)
	case measuredPrimalPass:
		s.measuredPrimalStep(total, &w.steps[0], work, lo, hi)
	case measuredDualPass:
		s.measuredDualStep(total, f, &w.steps[0], work, lo, hi)
	case residualPass:
		s.addResidual(total, work, lo, hi)
	case primalValuePass:
		total.value += s.g.valueAtProx(s.g.whole(s.x), lo, hi)
	case dualValuePass:
		total.value += f.value(s.image(f, work, lo, hi), lo, hi)
	}
}

// wavefront does all the updates of the sweep on the pixels from start up to end. With each
// half update, an end moves inwards by the reach if its sign is 1, and outwards if it is −1.
func (w *sweep[T]) wavefront(work *buffers[T], start, end, startSign, endSign int) {
	s, span := w.s, len(w.steps)*(w.before+w.after)
	for front := start; front < end+2*span; front += w.block {
		// A half update reads the one before from left elements back to right elements on, in all.
		left, right := 0, 0
		block := func() (lo, hi int) {
			first, last := start+startSign*left, end-endSign*right
			if startSign < 0 { // a seam is what the bands on its two sides leave
				first, last = start-right, end+left
			}
			return max(front-right, first), min(front-right+w.block, last)
		}
		for k := range w.steps {
			if lo, hi := block(); lo < hi {
				s.primalStep(&w.steps[k], work, lo, hi)
			}
			left, right = left+w.before, right+w.after
			if lo, hi := block(); lo < hi {
				for _, f := range s.terms {
					s.dualStep(f, &w.steps[k], work, lo, hi)
				}
			}
			left, right = left+w.after, right+w.before
		}
	}
}
