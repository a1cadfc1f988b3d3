package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

type catalogueEntry struct {
	name string
	f    prox.Functional
}

// elementwiseEntries are the entries that take O(n) without a sort or a scan,
// with parameters at which standard normal data meets every branch. The length
// must be a multiple of 64.
func elementwiseEntries(n int) []catalogueEntry {
	random, normal := rand.New(rand.NewPCG(3, 4)), gaussian[float64](n, 5)
	counts, labels, lower := make([]float64, n), make([]int, n), make([]float64, n)
	for i := range n {
		counts[i], labels[i], lower[i] = float64(random.IntN(4)), random.IntN(n/8), -random.Float64()
	}
	groups := func(g penalty.Groups) prox.Functional { return penalty.GroupL2{Groups: g} }
	return []catalogueEntry{
		{"L0", penalty.L0{}},
		{"MCP", penalty.MCP{Lambda: 1, Gamma: 3}},
		{"SCAD", penalty.SCAD{Lambda: 0.5, Gamma: 3.7}},
		{"LogSum", penalty.LogSum{Eps: 0.3}},
		{"ElasticNet", penalty.ElasticNet{L1: 1, L2: 0.5}},
		{"Huber", penalty.Huber{Delta: 0.5}},
		{"Hinge", penalty.Hinge{}},
		{"LogBarrier", penalty.LogBarrier{}},
		{"Poisson", penalty.Poisson{Counts: counts}},
		{"Linear", penalty.Linear{C: normal}},
		{"L2", penalty.L2{}},
		{"Blocks2", groups(penalty.Blocks(2))},
		{"Blocks8", groups(penalty.Blocks(8))},
		{"Blocks64", groups(penalty.Blocks(64))},
		{"Planes2", groups(penalty.Planes(2))},
		{"Planes8", groups(penalty.Planes(8))},
		{"Labels", groups(penalty.Labels(labels))},
		{"SortedLabels", groups(penalty.Labels(slices.Sorted(slices.Values(labels))))},
		{"Box", set.Box{Lower: []float64{-1}, Upper: []float64{1}}},
		{"BoxEach", set.Box{Lower: lower, Upper: counts}},
		{"LInfBall", set.LInfBall{Radius: 1}},
		{"L2Ball", set.L2Ball{Radius: math.Sqrt(float64(n)) / 2}},
		{"HalfSpace", set.HalfSpace{Normal: normal, Offset: -float64(n)}},
		{"SecondOrderCone", set.SecondOrderCone{}},
	}
}

func oneWorker[T kernels.Scalar](b *testing.B, f prox.Functional, X space.Space[T]) *prox.Operator[T] {
	op, err := prox.New(f, X, prox.Workers(1))
	if err != nil {
		b.Skip(err)
	}
	return op
}

// BenchmarkElementwise times each entry through the operator, beside a copy.
func BenchmarkElementwise(b *testing.B) {
	for _, n := range []int{1 << 10, 1 << 16, 1 << 23} {
		b.Run(fmt.Sprintf("type=float64/n=%d", n), func(b *testing.B) { raceEntries[float64](b, n) })
		b.Run(fmt.Sprintf("type=float32/n=%d", n), func(b *testing.B) { raceEntries[float32](b, n) })
		b.Run(fmt.Sprintf("type=complex64/n=%d", n), func(b *testing.B) { raceEntries[complex64](b, n) })
	}
}

func raceEntries[T kernels.Scalar](b *testing.B, n int) {
	dst, x := make([]T, n), gaussian[T](n, 1)
	b.Run("f=none", func(b *testing.B) {
		race(b, dst, x, []contender[T]{{name: "copy", run: func(dst, x []T) { copy(dst, x) }}})
	})
	for _, e := range elementwiseEntries(n) {
		b.Run("f="+e.name, func(b *testing.B) {
			op, inside := oneWorker(b, e.f, space.Euclidean[T](n)), make([]T, n)
			if err := op.Prox(inside, x, 0.5); err != nil {
				b.Fatal(err)
			}
			contenders := []contender[T]{
				{name: "prox", run: func(dst, x []T) { _ = op.Prox(dst, x, 0.5) }},
				{name: "value", run: func(_, _ []T) { _, _ = op.Value(inside) }},
			}
			if op.Convex() {
				contenders = append(contenders, contender[T]{name: "conjugate", run: func(dst, x []T) { _ = op.ConjugateProx(dst, x, 0.5) }})
			}
			race(b, dst, x, contenders)
		})
	}
}

// BenchmarkBlockSizes times the group lasso for sizes that take different loops.
func BenchmarkBlockSizes(b *testing.B) {
	for _, size := range []int{1, 3, 4, 5, 6, 10, 16, 25, 100, 1000} {
		b.Run(fmt.Sprint("size=", size), func(b *testing.B) {
			n := 1 << 16 / size * size
			op := oneWorker(b, penalty.GroupL2{Groups: penalty.Blocks(size)}, space.Euclidean[float64](n))
			race(b, make([]float64, n), gaussian[float64](n, 1), []contender[float64]{
				{name: "prox", run: func(dst, x []float64) { _ = op.Prox(dst, x, 0.5) }},
			})
		})
	}
}

// BenchmarkShortPoints times points of three elements, in a batch and one by one.
func BenchmarkShortPoints(b *testing.B) {
	const n, k = 3, 1 << 14
	steps := slices.Repeat([]float64{0.5, 1}, k/2)
	for _, e := range []catalogueEntry{
		{"L2", penalty.L2{}}, {"L2Ball", set.L2Ball{Radius: 1}}, {"SecondOrderCone", set.SecondOrderCone{}},
		{"HalfSpace", set.HalfSpace{Normal: []float64{1, -2, 3}}}, {"MCP", penalty.MCP{Lambda: 1, Gamma: 3}},
		{"GroupL2", penalty.GroupL2{Groups: penalty.Blocks(3)}},
	} {
		b.Run("f="+e.name, func(b *testing.B) {
			op := oneWorker(b, e.f, space.Euclidean[float64](n))
			race(b, make([]float64, n*k), gaussian[float64](n*k, 1), []contender[float64]{
				{name: "batch", run: func(dst, x []float64) { _ = op.ProxBatch(dst, x, steps) }},
				{name: "loop", run: func(dst, x []float64) {
					for i, step := range steps {
						_ = op.Prox(dst[n*i:][:n], x[n*i:][:n], step)
					}
				}},
			})
		})
	}
}
