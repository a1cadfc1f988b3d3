package bench

import (
	"fmt"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

// shortPoints has the entries that take a batch with one point in each lane.
var shortPoints = []struct {
	name string
	of   func(n int) prox.Functional
}{
	{"Simplex", func(int) prox.Functional { return set.Simplex{Sum: 1} }},
	{"L1Ball", func(int) prox.Functional { return set.L1Ball{Radius: 1} }},
	{"LInf", func(int) prox.Functional { return penalty.LInf{} }},
	{"L2", func(int) prox.Functional { return penalty.L2{} }},
	{"L2Ball", func(int) prox.Functional { return set.L2Ball{Radius: 1} }},
	{"Cone", func(int) prox.Functional { return set.SecondOrderCone{} }},
	{"RotatedCone", func(int) prox.Functional { return set.RotatedCone{} }},
	{"Sphere", func(int) prox.Functional { return penalty.Sphere{Radius: 1} }},
	{"CappedSimplex", func(int) prox.Functional {
		return set.CappedSimplex{Sum: 1, Lower: []float64{0}, Upper: []float64{0.6}}
	}},
	{"HalfSpace", func(n int) prox.Functional { return set.HalfSpace{Normal: gaussian[float64](n, 2), Offset: 0.1} }},
	{"Hyperplane", func(n int) prox.Functional { return set.Hyperplane{Normal: gaussian[float64](n, 2), Offset: 0.1} }},
	{"TopK", func(n int) prox.Functional { return penalty.TopK{K: max(n/4, 1)} }},
	{"SLOPE", func(n int) prox.Functional { return penalty.SLOPE{Weights: falling(n)} }},
	{"Clustered", func(n int) prox.Functional { return penalty.Clustered{L1: 0.5, Fusion: 1 / float64(n)} }},
	{"Monotone", func(int) prox.Functional { return set.Monotone{} }},
	{"TotalVariation", func(int) prox.Functional { return penalty.TotalVariation{} }},
	{"Fused", func(int) prox.Functional { return penalty.Fused{L1: 0.5, Fusion: 1} }},
}

// falling returns n weights that fall evenly from 2.
func falling(n int) []float64 {
	weights := make([]float64, n)
	for i := range weights {
		weights[i] = 2 * float64(n-i) / float64(n)
	}
	return weights
}

// raceCalls times a copy, and the prox of f, the value there and the conjugate prox, on n elements.
func raceCalls[T float32 | float64](b *testing.B, name string, f prox.Functional, n int) {
	b.Run(fmt.Sprintf("%s/type=%T", name, T(0)), func(b *testing.B) {
		op, x, z := operatorOn[T](b, f, n), gaussian[T](n, 1), make([]T, n)
		failOn(b, op.Prox(z, x, strength))
		contenders := []contender[T]{
			{name: "copy", run: func(dst, x []T) { copy(dst, x) }},
			{name: "prox", run: func(dst, x []T) { failOn(b, op.Prox(dst, x, strength)) }},
			{name: "value", run: func(_, _ []T) {
				_, err := op.Value(z)
				failOn(b, err)
			}},
		}
		if op.Convex() {
			dual := operatorOn[T](b, prox.Conjugate(f), n)
			contenders = append(contenders, contender[T]{name: "conjugate", run: func(dst, x []T) { failOn(b, dual.Prox(dst, x, strength)) }})
		}
		race(b, make([]T, n), x, contenders)
	})
}

// BenchmarkLines times about 65,536 elements as the rows of a matrix, at lengths on both
// sides of where the method changes.
func BenchmarkLines(b *testing.B) {
	for _, entry := range shortPoints {
		for _, n := range []int{2, 3, 10, 16, 64, 256, 257, 4096} {
			count := 1 << 16 / n
			name, f := fmt.Sprintf("f=%s/length=%d", entry.name, n), prox.Along(entry.of(n), 1, count, n)
			raceCalls[float64](b, name, f, n*count)
			raceCalls[float32](b, name, f, n*count)
		}
	}
}

// BenchmarkGroupSizes times groups in the cache and far outside it.
func BenchmarkGroupSizes(b *testing.B) {
	for _, n := range []int{1 << 16, 1 << 24} {
		for _, size := range []int{2, 3, 8, 10, 64, 1000} {
			for kind, groups := range []penalty.Groups{penalty.Blocks(size), penalty.Planes(size)} {
				name := fmt.Sprintf("groups=%s/size=%d/n=%d", []string{"Blocks", "Planes"}[kind], size, n)
				raceCalls[float64](b, name, penalty.GroupL2{Groups: groups}, n/size*size)
				raceCalls[float32](b, name, penalty.GroupL2{Groups: groups}, n/size*size)
			}
		}
	}
}

// BenchmarkGroupSteps times groups with a float32 step for each element.
func BenchmarkGroupSteps(b *testing.B) {
	const n = 3 << 14
	for _, size := range []int{3, 16, 256} {
		b.Run(fmt.Sprint("size=", size), func(b *testing.B) {
			op, steps := operatorOn[float32](b, penalty.GroupL2{Groups: penalty.Blocks(size)}, n), kernels.RealsOf[float32](randomSteps(n))
			race(b, make([]float32, n), gaussian[float32](n, 1), []contender[float32]{
				{name: "one-step", run: func(dst, x []float32) { failOn(b, op.Prox(dst, x, strength)) }},
				{name: "each", run: func(dst, x []float32) { failOn(b, op.ProxEach32(dst, x, steps.Float32s())) }},
			})
		})
	}
}
