package bench

import (
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/kernels"
)

// kernelSizes run from one vector, through the first two caches, to memory.
var kernelSizes = []int{8, 1024, 1 << 16, 1 << 24}

// gaussian returns n elements whose parts are standard normal.
func gaussian[T kernels.Scalar](n int, seed uint64) []T {
	x, random := make([]T, n), rand.New(rand.NewPCG(seed, 0))
	for parts, i := kernels.Parts(x), 0; i < parts.Len(); i++ {
		parts.Set(i, random.NormFloat64())
	}
	return x
}

// contender is one way to do a benchmark's work on dst and x.
type contender[T kernels.Scalar] struct {
	name string
	run  func(dst, x []T)
	// target is the one to run on, if the contender is a kernel.
	target *isa.Target
}

// onEachTarget returns a kernel as one contender for each target.
func onEachTarget[T kernels.Scalar](run func(dst, x []T)) []contender[T] {
	var all []contender[T]
	for _, target := range isa.Available() {
		all = append(all, contender[T]{target.String(), run, &target})
	}
	return all
}

// race times each contender on the same input, and reports ns per element.
func race[T kernels.Scalar](b *testing.B, dst, x []T, contenders []contender[T]) {
	for _, c := range contenders {
		b.Run("impl="+c.name, func(b *testing.B) {
			if c.target != nil {
				defer isa.Use(*c.target)()
			}
			c.run(dst, x) // maps the pages of dst
			for b.Loop() {
				c.run(dst, x)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(len(x)), "ns/elem")
		})
	}
}
