package prox

import (
	"github.com/proxkernel/prox/internal/parallel"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

const (
	// chunk is about the fewest elements that a worker takes at once. Sums are taken
	// chunk by chunk, so that they do not depend on the number of workers.
	chunk = 16384
	// memoryBound is the cost of an element below which a kernel waits for memory.
	memoryBound = 0.3
)

type callKind int

const (
	proxCall callKind = iota // of one point or a batch
	valueCall
	gradCall
	eachCall
	iterateCall
)

// call is the checked arguments of a long call, which is done in chunks.
type call[T kernels.Scalar] struct {
	*engine[T]
	kind         callKind
	dst, x, grad []T
	steps        rule.Steps
	each         rule.Each
	stride       int     // the elements in a chunk
	tallies      []tally // one for each chunk, when workers share the call
	total        tally
}

// tally is the reductions over some elements.
type tally struct {
	value float64
	scaling.Move
}

func (t *tally) merge(other *tally) {
	t.value += other.value
	t.Add(other.Norm(), other.Largest(), other.Slope)
}

// run does a call, and returns the error of a Proximable that fails.
func (e *engine[T]) run(c *call[T]) (err error) {
	if e.fallible {
		defer catch(&err)
	}
	c.engine = e
	workers := parallel.Workers(float64(len(c.x))*c.cost, c.workers)
	c.stride = max(c.strideFor(workers), 1)
	chunks := max(len(c.x)-1, 0)/c.stride + 1
	if workers = min(workers, chunks); workers > 1 {
		c.spread(chunks, workers)
		return nil
	}
	for k := range chunks {
		c.total.merge(new(c.do(k)))
	}
	return nil
}

func (c *call[T]) strideFor(workers int) int {
	// Longer strides suit the prefetcher. This one depends on the length alone.
	span, stride := c.form.Span(), min(len(c.x)/(32*chunk)+1, 16)*chunk
	if c.cost > rule.LaneCost && c.form.BatchSize == 0 {
		span = rule.Span(c.n)
	}
	if c.form.Elementwise && c.steps.Values == nil && c.kind != valueCall && c.kind != iterateCall && (workers == 1 || c.cost < memoryBound) {
		// A long call of a kernel writes past the cache. Its bits are the same anyhow.
		return (len(c.x)/workers/chunk + 1) * chunk
	}
	if span > 0 && (!c.form.Elementwise || len(c.x) > c.n && span <= chunk) {
		// Whole points. Costly ones get shorter chunks, so that a few can still be shared.
		return max(int(float64(stride)/max(c.cost, 1))/span, 1) * span
	}
	return stride
}

func (c *call[T]) spread(chunks, workers int) {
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
		c.total.merge(&t)
	}
}

// Do does chunk k for a worker.
func (c *call[T]) Do(k int) { c.tallies[k] = c.do(k) }

func (c *call[T]) do(k int) (t tally) {
	i := k * c.stride
	j := i + min(c.stride, len(c.x)-i)
	switch x, steps := c.x[i:j], c.steps; c.kind {
	case proxCall:
		if steps.Values != nil {
			steps.Values = steps.Values[i/steps.Repeat : (j-1)/steps.Repeat+1]
		}
		c.form.Prox(c.dst[i:j], x, i%max(c.n, 1), steps)
	case valueCall:
		t.value = c.form.Value(x, i)
	case gradCall:
		c.form.ProxGrad(c.dst[i:j], x, c.grad[i:j], i, steps.Scale)
	case eachCall:
		var grad []T
		if c.grad != nil {
			grad = c.grad[i:j]
		}
		c.form.ProxEach(c.dst[i:j], x, grad, i, c.each.Slice(i, j))
	case iterateCall:
		c.iterate(&t, c.dst[i:j], x, c.grad[i:j], i, steps.Scale)
	}
	return t
}
