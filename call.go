package prox

import (
	"runtime"

	"github.com/proxkernel/prox/internal/parallel"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

const (
	block = registry.Block
	// chunk is about how many elements a worker takes at a time. Sums are taken
	// chunk by chunk, so that they do not depend on the number of workers.
	chunk = 16384
	// share is the nanoseconds of work that pay for starting one more worker.
	share = 60_000
	// shortPoint is the length up to which points with their own steps share
	// kernel calls.
	shortPoint = 48
)

type callKind int

const (
	proxCall callKind = iota
	valueCall
	eachCall
	gradCall
	iterateCall
	batchCall
)

// call is the checked arguments of one method. All but a batch need Ranges.
type call[T kernels.Scalar] struct {
	*engine[T]
	kind         callKind
	dst, x, grad []T
	steps        []float64
	step         float64
	stride       int     // the elements in a chunk
	tallies      []tally // one for each chunk, when workers share the call
}

// tally is the reductions over some elements.
type tally struct {
	value float64
	vec.Move
}

func (t *tally) merge(other tally) {
	t.value += other.value
	t.Merge(other.Move)
}

// shares returns how many workers it pays to have for so many elements.
func (e *engine[T]) shares(elements int) int {
	return int(min(float64(elements)*e.Cost/share, 1<<20))
}

func (c *call[T]) run() (total tally) {
	c.stride = chunk
	if c.kind == batchCall && c.n <= chunk {
		// Costly points get shorter chunks, so that a few can still be shared.
		span := registry.Span(c.n)
		c.stride = max(int(chunk/max(c.Cost, 1))/span, 1) * span
	} else if c.kind == batchCall && c.Ranges == nil {
		c.stride = c.n
	}
	if len(c.x) <= c.stride {
		return c.do(0, len(c.x))
	}
	chunks := (len(c.x)-1)/c.stride + 1
	workers := min(c.shares(len(c.x)), chunks)
	if workers > 1 && c.workers == 0 {
		workers = min(workers, runtime.GOMAXPROCS(0))
	} else if workers > 1 {
		workers = min(workers, c.workers)
	}
	if workers > 1 {
		return c.spread(chunks, workers)
	}
	for k := range chunks {
		total.merge(c.doChunk(k))
	}
	return total
}

func (c *call[T]) spread(chunks, workers int) (total tally) {
	shared, _ := c.calls.Get().(*call[T])
	if shared == nil {
		shared = new(call[T])
	}
	*shared = *c
	tallies, loan := scratch.Get[tally](chunks)
	defer loan.Return()
	shared.tallies = tallies
	parallel.Run(shared, chunks, workers)
	*shared = call[T]{}
	c.calls.Put(shared)
	for _, t := range tallies {
		total.merge(t)
	}
	return total
}

// Do does chunk k for a worker.
func (c *call[T]) Do(k int) { c.tallies[k] = c.doChunk(k) }

func (c *call[T]) doChunk(k int) tally {
	i := k * c.stride
	return c.do(i, i+min(c.stride, len(c.x)-i))
}

// do handles the elements from i up to end.
func (c *call[T]) do(i, end int) (t tally) {
	r := c.Ranges
	switch c.kind {
	case proxCall:
		c.proxRange(c.dst[i:end], c.x[i:end], i, c.step)
	case batchCall:
		c.batch(i, end)
	case iterateCall:
		return c.iterate(i, end)
	case valueCall:
		for ; i < end; i += block {
			t.value += r.Value(c.x[i:min(i+block, end)], i)
		}
	case eachCall:
		for ; i < end; i += block {
			j := min(i+block, end)
			r.ProxEach(c.dst[i:j], c.x[i:j], i, registry.Steps{Values: c.steps[i:j], Repeat: 1, Scale: 1})
		}
	case gradCall:
		for ; i < end; i += block {
			j := min(i+block, end)
			z := c.dst[i:j]
			vec.AddScaled(z, c.x[i:j], c.grad[i:j], -c.step)
			c.proxRange(z, z, i, c.step)
		}
	}
	return t
}

// proxRange is Ranges.Prox for a range of any length.
func (e *engine[T]) proxRange(dst, x []T, at int, step float64) {
	if d := &e.Ranges.Direct; d.Kernel != nil && step >= d.Min && step <= d.Max {
		d.Kernel(dst, x, at, d.Scale*step)
		return
	}
	for i := 0; i < len(x); i += block {
		j := min(i+block, len(x))
		e.Ranges.Prox(dst[i:j], x[i:j], at+i, step)
	}
}

func (c *call[T]) batch(i, end int) {
	n, span, shared := c.n, registry.Span(c.n), len(c.steps) == 1
	stepsOf := func(i, j int) []float64 {
		if shared {
			return c.steps
		}
		return c.steps[i/n : (j-1)/n+1]
	}
	switch {
	case c.Ranges == nil && c.Batch != nil:
		c.Batch(c.dst[i:end], c.x[i:end], stepsOf(i, end), 1)
	case c.Ranges == nil:
		for steps, k := stepsOf(i, end), 0; i < end; i, k = i+n, k+1 {
			c.Prox(c.dst[i:i+n], c.x[i:i+n], steps[min(k, len(steps)-1)])
		}
	case !shared && n <= shortPoint:
		for ; i < end; i += span {
			j := min(i+span, end)
			c.Ranges.ProxEach(c.dst[i:j], c.x[i:j], 0, registry.Steps{Values: stepsOf(i, j), Repeat: n, Scale: 1})
		}
	default:
		if !shared {
			span = n
		}
		// Only the first range can start within a point.
		for at, steps, k := i%span, stepsOf(i, end), 0; i < end; at, k = 0, k+1 {
			j := min(i+span-at, end)
			c.proxRange(c.dst[i:j], c.x[i:j], at, steps[min(k, len(steps)-1)])
			i = j
		}
	}
}

// inPlace reports whether writing dst would lose an input that is still needed.
func (c *call[T]) inPlace() bool {
	return address(c.dst) == address(c.x) || address(c.dst) == address(c.grad)
}

func (c *call[T]) iterate(i, end int) (t tally) {
	var spare []T
	if c.inPlace() {
		memory, loan := scratch.Get[T](min(block, end-i))
		defer loan.Return()
		spare = memory
	}
	for ; i < end; i += block {
		j := min(i+block, end)
		z, x, grad := c.dst[i:j], c.x[i:j], c.grad[i:j]
		if spare != nil {
			z = spare[:j-i]
		}
		vec.AddScaled(z, x, grad, -c.step)
		c.proxRange(z, z, i, c.step)
		if !c.Indicator {
			t.value += c.Ranges.Value(z, i)
		}
		weights := c.weights.Slice(i, j)
		vec.Measure(&t.Move, z, x, grad, &weights)
		if spare != nil {
			copy(c.dst[i:j], z)
		}
	}
	return t
}

// iterateWhole is iterate for a rule without Ranges, in any geometry.
func (c *call[T]) iterateWhole() (t tally) {
	z := c.dst
	if c.inPlace() {
		memory, loan := scratch.Get[T](c.n)
		defer loan.Return()
		z = memory
	}
	vec.AddScaled(z, c.x, c.grad, -c.step)
	c.Prox(z, z, c.step)
	if !c.Indicator {
		t.value = c.Value(z)
	}
	if c.space.IsDiagonal() {
		vec.Measure(&t.Move, z, c.x, c.grad, &c.weights)
	} else {
		d, loan := scratch.Get[T](c.n)
		defer loan.Return()
		vec.AddScaled(d, z, c.x, -1)
		t.Norm.Add(c.space.Norm(d))
		t.Largest, t.Slope = kernels.MaxModulus(d), c.space.Inner(c.grad, d)
	}
	if c.inPlace() {
		copy(c.dst, z)
	}
	return t
}
