package entry

import (
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/kernels/points"
	"github.com/proxkernel/prox/registry"
)

// Batch returns points of n elements as the kernels take them.
func Batch(n int, p registry.Points) points.Batch {
	return points.Batch{Len: n, Count: p.Count, Stride: p.Stride}
}

// StepOf returns the step of point k of a batch, as a Rule.Prox takes it.
func StepOf(steps []float64, scale float64, k int) float64 {
	return rule.Positive(scale * steps[min(k, len(steps)-1)])
}

// AddValue adds the value of an indicator at z to sum, unless that is infinite already.
func AddValue[T any](sum float64, value func(x []T) float64, z []T) float64 {
	if sum > 0 {
		return sum
	}
	return sum + value(z)
}

// Longest is, for each target, the length past which a rule is faster one point at a time.
type Longest struct{ Portable, NEON, AVX2, AVX512 int }

// Allows reports whether points of n elements should go in lanes.
func (l Longest) Allows(n int) bool {
	return n > 1 && n <= [...]int{isa.Portable: l.Portable, isa.NEON: l.NEON, isa.AVX2: l.AVX2, isa.AVX512: l.AVX512}[isa.Active]
}
