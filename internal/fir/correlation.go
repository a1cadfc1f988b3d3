package fir

import (
	"maps"
	"slices"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/kernels"
)

// Correlation returns the function that sets dst[i] to Σ taps[j]·x[i + j − origin], where the
// indices run over every axis and wrap around. The function is safe for concurrent use.
//
// It extends x periodically, after which each tap is one offset in a flat array.
func Correlation[T kernels.Scalar](taps []float64, tapShape, origin, shape []int) func(dst, x []T) {
	c := &correlation[T]{shape: slices.Clone(shape), origin: slices.Clone(origin), size: 1}
	for a, length := range shape {
		c.padded = append(c.padded, length+tapShape[a]-1)
		c.size *= c.padded[a]
	}
	// Outputs a row apart share most of their inputs, if the kernel has several rows.
	const shortestRun, longestRun = 128, 512
	if c.apart = longestRun; len(shape) > 1 {
		row := c.padded[len(shape)-1]
		c.apart = (shortestRun + row - 1) / row * row
	}
	c.run = (c.apart-1)/((c.apart+longestRun-1)/longestRun) + 1
	p, q := map[int]float64{0: 0}, map[int]float64{}
	for j, tap := range taps {
		if offset := c.paddedIndex(j, tapShape); tap != 0 {
			p[offset], q[offset+c.apart] = tap, tap
		}
	}
	c.offsets = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(p)), maps.Keys(q)))))
	for _, offset := range c.offsets {
		c.bank.P, c.bank.Q = append(c.bank.P, p[offset]), append(c.bank.Q, q[offset])
	}
	if len(c.offsets)%2 != 0 {
		c.offsets, c.bank.P, c.bank.Q = append(c.offsets, 0), append(c.bank.P, 0), append(c.bank.Q, 0)
	}
	return c.apply
}

type correlation[T kernels.Scalar] struct {
	shape, origin, padded []int
	size                  int // of the padded array
	// The bank gives two runs of outputs at a time, this far apart, from the inputs at these offsets.
	bank       Bank
	offsets    []int
	run, apart int
}

// paddedIndex returns where element i of an array of the given shape lies in the padded one.
func (c *correlation[T]) paddedIndex(i int, shape []int) (at int) {
	for a, stride := len(shape)-1, 1; a >= 0; a-- {
		at, i, stride = at+i%shape[a]*stride, i/shape[a], stride*c.padded[a]
	}
	return at
}

func (c *correlation[T]) apply(dst, x []T) {
	last := len(c.shape) - 1
	width, paddedWidth := c.shape[last], c.padded[last]
	// The result overwrites the extension from the front, two runs behind the inputs.
	lag := 2 * c.apart
	memory, loan := scratch.Get[T](c.size + 2*lag)
	defer loan.Return()
	extended := memory[lag:]
	clear(extended[c.size:])
	for row := range c.size / paddedWidth {
		from := 0
		for a, rest, stride := last-1, row, width; a >= 0; a-- {
			from += Wrap(rest%c.padded[a]-c.origin[a], c.shape[a]) * stride
			rest, stride = rest/c.padded[a], stride*c.shape[a]
		}
		ReadWrapped(extended[row*paddedWidth:][:paddedWidth], x[from:][:width], -c.origin[last])
	}
	for start, end := 0, c.paddedIndex(len(x)-1, c.shape)+1; start < end; start += lag {
		for i := start; i < min(start+c.apart, end); i += c.run {
			count := min(c.run, start+c.apart-i, end-i)
			Apply(&c.bank, memory[i:][:count], memory[i+c.apart:][:count], func(m int) []T { return extended[i+c.offsets[m]:][:count] })
		}
	}
	for i := 0; i < len(dst); i += width {
		copy(dst[i:i+width], memory[c.paddedIndex(i, c.shape):])
	}
}
