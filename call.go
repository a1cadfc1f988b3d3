package prox

import (
	"cmp"
	"runtime"

	"github.com/proxkernel/prox/internal/parallel"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/registry"
)

const (
	// chunk is about the fewest elements that a worker takes at once. Sums are taken
	// chunk by chunk, so that they do not depend on the number of workers.
	chunk = 16384
	// share is the nanoseconds of work that pay for starting one more worker.
	share = 60_000
	// memoryBound is the cost of an element below which a kernel waits for memory.
	memoryBound = 0.3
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

// call is the checked arguments of a long call, which is done in chunks. All but
// a batch need Ranges.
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

func (t *tally) merge(other *tally) {
	t.value += other.value
	t.Add(other.Norm(), other.Largest(), other.Slope)
}

// shares returns how many workers it pays to have for so many elements.
func (e *engine[T]) shares(elements int) int {
	return int(min(float64(elements)*e.Cost/share, 1<<20))
}

func (c *call[T]) run() (total tally) {
	workers := 1
	if shares := c.shares(len(c.x)); shares > 1 && c.workers != 1 {
		workers = min(shares, cmp.Or(c.workers, runtime.GOMAXPROCS(0)))
	}
	c.stride = c.strideFor(workers)
	chunks := (len(c.x)-1)/c.stride + 1
	if workers = min(workers, chunks); workers > 1 {
		return c.spread(chunks, workers)
	}
	for k := range chunks {
		total.merge(new(c.do(k)))
	}
	return total
}

func (c *call[T]) strideFor(workers int) int {
	// Longer strides suit the prefetcher. This one depends on the length alone.
	span, stride := registry.Span(c.n), min(len(c.x)/(32*chunk)+1, 16)*chunk
	isOneKernel := c.kind == proxCall || c.kind == gradCall ||
		c.kind == batchCall && len(c.steps) == 1 && c.Ranges != nil && c.Ranges.Direct.Uniform
	switch {
	case isOneKernel && (workers == 1 || c.Cost < memoryBound):
		// A long call of a kernel writes past the cache. Its bits are the same anyhow.
		return (len(c.x)/workers/chunk + 1) * chunk
	case c.kind == batchCall && (c.Ranges == nil || span <= chunk):
		// Costly points get shorter chunks, so that a few can still be shared.
		return max(int(float64(stride)/max(c.Cost, 1))/span, 1) * span
	}
	return stride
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
		total.merge(&t)
	}
	return total
}

// Do does chunk k for a worker.
func (c *call[T]) Do(k int) { c.tallies[k] = c.do(k) }

func (c *call[T]) do(k int) (t tally) {
	i := k * c.stride
	j := i + min(c.stride, len(c.x)-i)
	switch x := c.x[i:j]; c.kind {
	case proxCall:
		c.proxRange(c.dst[i:j], x, i, c.step)
	case valueCall:
		t.value = c.valueRange(x, i)
	case eachCall:
		c.each(c.dst[i:j], x, c.steps[i:j], i)
	case gradCall:
		c.proxGrad(c.dst[i:j], x, c.grad[i:j], i, c.step)
	case iterateCall:
		c.iterate(&t, c.dst[i:j], x, c.grad[i:j], i, c.step)
	case batchCall:
		steps := c.steps
		if len(steps) > 1 {
			steps = steps[i/c.n : (j-1)/c.n+1]
		}
		c.batch(c.dst[i:j], x, steps, i%c.n)
	}
	return t
}
