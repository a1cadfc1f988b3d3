package bench

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// The sweep times every entry of the catalogue on one core, and varies one
// thing at a time from a Prox of sweepLen standard normal values.
const sweepLen = 1 << 16

// swept is an entry with parameters at which it moves such values.
type swept struct {
	name string
	of   func(n int) prox.Functional
}

func always(f prox.Functional) func(int) prox.Functional {
	return func(int) prox.Functional { return f }
}

// ramp returns n values that fall from 1.5 to 0.1.
func ramp(n int) []float64 {
	w := make([]float64, n)
	for i := range w {
		w[i] = 1.5 - 1.4*float64(i)/float64(n-1)
	}
	return w
}

var catalogue = []swept{
	{"L1", always(penalty.L1{})},
	{"L1-weights", func(n int) prox.Functional { return penalty.L1{Weights: ramp(n)} }},
	{"Lp", always(penalty.Lp{P: 0.7})},
	{"L0", always(penalty.L0{})},
	{"SquaredL2", always(penalty.SquaredL2{})},
	{"L2", always(penalty.L2{})},
	{"Linear", func(n int) prox.Functional { return penalty.Linear{C: ramp(n)} }},
	{"ElasticNet", always(penalty.ElasticNet{L1: 1, L2: 1})},
	{"Huber", always(penalty.Huber{Delta: 1})},
	{"Hinge", always(penalty.Hinge{})},
	{"LogBarrier", always(penalty.LogBarrier{})},
	{"Poisson", func(n int) prox.Functional { return penalty.Poisson{Counts: ramp(n)} }},
	{"MCP", always(penalty.MCP{Lambda: 1, Gamma: 3})},
	{"SCAD", always(penalty.SCAD{Lambda: 1, Gamma: 3.7})},
	{"LogSum", always(penalty.LogSum{Eps: 0.5})},
	{"MCP-weights", func(n int) prox.Functional { return penalty.MCP{Lambda: 1, Gamma: 3, Weights: ramp(n)} }},
	{"SCAD-weights", func(n int) prox.Functional { return penalty.SCAD{Lambda: 1, Gamma: 3.7, Weights: ramp(n)} }},
	{"ElasticNet-weights", func(n int) prox.Functional { return penalty.ElasticNet{L1: 1, L2: 1, Weights: ramp(n)} }},
	{"Logistic", always(penalty.Logistic{})},
	{"SquaredHinge", always(penalty.SquaredHinge{})},
	{"Entropy", always(penalty.Entropy{})},
	{"Quantile", always(penalty.Quantile{Tau: 0.3})},
	{"CappedL1", always(penalty.CappedL1{Cap: 1})},
	{"Lp-convex", always(penalty.Lp{P: 1.3})},
	{"Levels", always(penalty.Levels{Values: []float64{-1, 0, 1}})},
	{"Blocks", func(n int) prox.Functional { return penalty.GroupL2{Groups: penalty.Blocks(min(n, 8))} }},
	{"Planes", always(penalty.GroupL2{Groups: penalty.Planes(2)})},
	{"Labels", func(n int) prox.Functional {
		ids := make([]int, n)
		for i := range ids {
			ids[i] = i * 37 % n / 8
		}
		return penalty.GroupL2{Groups: penalty.Labels(ids)}
	}},
	{"LInf", always(penalty.LInf{})},
	{"SLOPE", func(n int) prox.Functional { return prox.Scale(1/strength, penalty.SLOPE{Weights: ramp(n)}) }},
	{"TotalVariation", always(penalty.TotalVariation{})},
	{"Fused", always(penalty.Fused{L1: 0.4, Fusion: 1})},
	{"Clustered", func(n int) prox.Functional { return penalty.Clustered{L1: 0.4, Fusion: 1 / float64(n)} }},
	{"TopK", func(n int) prox.Functional { return penalty.TopK{K: (n + 9) / 10} }},
	{"Orthant", always(set.Orthant{})},
	{"Box", always(set.Box{Lower: []float64{-1}, Upper: []float64{1}})},
	{"LInfBall", always(set.LInfBall{Radius: 1})},
	{"L2Ball", always(set.L2Ball{Radius: 1})},
	{"L1Ball", func(n int) prox.Functional { return set.L1Ball{Radius: float64(n) / 10} }},
	{"GroupBall", always(set.GroupBall{Groups: penalty.Planes(2)})},
	{"Simplex", always(set.Simplex{Sum: 1})},
	{"HalfSpace", func(n int) prox.Functional { return set.HalfSpace{Normal: ramp(n), Offset: -float64(n)} }},
	{"Hyperplane", func(n int) prox.Functional { return set.Hyperplane{Normal: ramp(n), Offset: 1} }},
	{"SecondOrderCone", always(set.SecondOrderCone{})},
	{"RotatedCone", always(set.RotatedCone{})},
	{"Slab", func(n int) prox.Functional {
		return set.Slab{Normal: ramp(n), Lower: float64(n), Upper: 2 * float64(n)}
	}},
	{"Sphere", always(penalty.Sphere{Radius: 1})},
	{"CappedSimplex", func(n int) prox.Functional {
		return set.CappedSimplex{Sum: float64(n) / 10, Lower: []float64{0}, Upper: []float64{1}}
	}},
	{"Rescale", func(n int) prox.Functional { return prox.Rescale(penalty.Hinge{}, ramp(n)) }},
	{"Min", always(prox.Min(penalty.L1{}, penalty.Huber{Delta: 1}))},
	{"Monotone", always(set.Monotone{})},
}

// rotate times run on the points of n elements in x one after another, so that
// the branch predictor cannot learn them.
func rotate[T kernels.Scalar](b *testing.B, x []T, n int, run func(dst, x []T) error) {
	dst, at := make([]T, n), 0
	skipOrFail(b, run(dst, x[:n]))
	for b.Loop() {
		failOn(b, run(dst, x[at:at+n]))
		if at += n; at+n > len(x) {
			at = 0
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(n), "ns/elem")
}

func skipOrFail(b *testing.B, err error) {
	if errors.Is(err, errors.ErrUnsupported) {
		b.SkipNow()
	}
	failOn(b, err)
}

// sweep runs a benchmark named after a case for each entry that has a rule in the space.
func sweep[T kernels.Scalar](b *testing.B, name string, in space.Space[T], run func(b *testing.B, op *prox.Operator[T])) {
	for _, entry := range catalogue {
		b.Run("op="+entry.name+"/"+name, func(b *testing.B) {
			op, err := prox.New(entry.of(in.Len()), in, prox.Workers(1))
			skipOrFail(b, err)
			run(b, op)
		})
	}
}

func sweepProx[T kernels.Scalar](b *testing.B, name string, in space.Space[T], x []T) {
	sweep(b, name, in, func(b *testing.B, op *prox.Operator[T]) {
		rotate(b, x, in.Len(), func(dst, x []T) error { return op.Prox(dst, x, strength) })
	})
}

// BenchmarkSweepSize also times the copy and the sort through which figures
// from other machines can be compared.
func BenchmarkSweepSize(b *testing.B) {
	for _, n := range []int{8, 1024, sweepLen, 1 << 20, 1 << 24} {
		if n > sweepLen && testing.Short() {
			break
		}
		name, x := fmt.Sprint("n=", n), gaussian[float64](max(n, sweepLen), 1)
		b.Run("op=copy/"+name, func(b *testing.B) {
			rotate(b, x, n, func(dst, x []float64) error { copy(dst, x); return nil })
		})
		b.Run("op=slices.Sort/"+name, func(b *testing.B) {
			rotate(b, x, n, func(dst, x []float64) error { copy(dst, x); slices.Sort(dst); return nil })
		})
		sweepProx(b, name, space.Euclidean[float64](n), x)
	}
}

func BenchmarkSweepSpace(b *testing.B) {
	sweepSpaces[float64](b)
	sweepSpaces[float32](b)
	sweepSpaces[complex128](b)
	sweepSpaces[complex64](b)
}

func sweepSpaces[T kernels.Scalar](b *testing.B) {
	weighted, err := space.Weighted[T](randomSteps(sweepLen))
	failOn(b, err)
	x := gaussian[T](sweepLen, 1)
	sweepProx(b, fmt.Sprintf("space=%T", x[0]), space.Euclidean[T](sweepLen), x)
	sweepProx(b, fmt.Sprintf("space=%T-weighted", x[0]), weighted, x)
}

func BenchmarkSweepTarget(b *testing.B) {
	for _, target := range isa.Available() {
		restore := isa.Use(target)
		sweepProx(b, "target="+target.String(), space.Euclidean[float64](sweepLen), gaussian[float64](sweepLen, 1))
		restore()
	}
}

func BenchmarkSweepCall(b *testing.B) {
	sweepCalls[float64](b)
	sweepCalls[float32](b)
	sweepCalls[complex128](b)
	sweepCalls[complex64](b)
}

func sweepCalls[T kernels.Scalar](b *testing.B) {
	const short = 4 // the length of a point in a batch
	type operator = *prox.Operator[T]
	x, grad, steps := gaussian[T](sweepLen, 1), gaussian[T](sweepLen, 2), randomSteps(sweepLen)
	for _, call := range []struct {
		name string
		n    int
		run  func(op operator, dst, x []T) error
	}{
		{"Prox", sweepLen, func(op operator, dst, x []T) error { return op.Prox(dst, x, strength) }},
		{"ConjugateProx", sweepLen, func(op operator, dst, x []T) error { return op.ConjugateProx(dst, x, strength) }},
		{"Value", sweepLen, func(op operator, _, x []T) error { _, err := op.Value(x); return err }},
		{"ProxEach", sweepLen, func(op operator, dst, x []T) error { return op.ProxEach(dst, x, steps) }},
		{"ProxGrad", sweepLen, func(op operator, dst, x []T) error { return op.ProxGrad(dst, x, grad, strength) }},
		{"Iterate", sweepLen, func(op operator, dst, x []T) error { _, err := op.Iterate(dst, x, grad, strength); return err }},
		{"ProxBatch", short, func(op operator, dst, x []T) error { return op.ProxBatch(dst, x, steps[:sweepLen/short]) }},
	} {
		sweep(b, fmt.Sprintf("type=%T/call=%s", x[0], call.name), space.Euclidean[T](call.n), func(b *testing.B, op operator) {
			rotate(b, x, sweepLen, func(dst, x []T) error { return call.run(op, dst, x) })
		})
	}
}

// BenchmarkSweepInput has the inputs that defeat naive sorts, pivots and scans,
// or take slow paths in the processor.
func BenchmarkSweepInput(b *testing.B) {
	noise := gaussian[float64](sweepLen, 1)
	sorted := slices.Sorted(slices.Values(noise))
	for _, input := range []struct {
		name string
		at   func(i int) float64
	}{
		{"dense", func(i int) float64 { return noise[i] }},
		{"unaligned", func(i int) float64 { return noise[i] }},
		{"sparse", func(i int) float64 { return 20 * max(noise[i]-2.3, 0) }},
		{"sorted", func(i int) float64 { return sorted[i] }},
		{"reversed", func(i int) float64 { return -sorted[i] }},
		{"tied", func(i int) float64 { return math.Round(noise[i]) }},
		{"constant", func(int) float64 { return 2 }},
		{"heavy", func(i int) float64 { return math.Exp(20 * noise[i]) }},
		{"subnormal", func(i int) float64 { return noise[i] * 1e-310 }},
		{"steps", func(i int) float64 { return noise[i/100] + noise[i]/4 }},
		{"ramp", func(i int) float64 { return float64(i) * 1e-8 }},
	} {
		x := make([]float64, sweepLen+1)[:sweepLen]
		if input.name == "unaligned" {
			x = x[1 : sweepLen+1]
		}
		for i := range x {
			x[i] = input.at(i)
		}
		sweepProx(b, "input="+input.name, space.Euclidean[float64](sweepLen), x)
	}
}

func BenchmarkSweepNew(b *testing.B) {
	for _, n := range []int{8, sweepLen} {
		for _, entry := range catalogue {
			b.Run(fmt.Sprintf("op=%s/n=%d", entry.name, n), func(b *testing.B) {
				f, X := entry.of(n), space.Euclidean[float64](n)
				b.ReportAllocs()
				for b.Loop() {
					_, err := prox.New(f, X)
					failOn(b, err)
				}
			})
		}
	}
}

// BenchmarkSweepMemory reports all that New and a first call allocate. It should
// be the same for each element at ten times the size.
func BenchmarkSweepMemory(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		dst, x := make([]float64, n), gaussian[float64](n, 1)
		for _, entry := range catalogue {
			b.Run(fmt.Sprintf("op=%s/n=%d", entry.name, n), func(b *testing.B) {
				var before, after runtime.MemStats
				f := entry.of(n)
				for b.Loop() {
					runtime.GC() // twice empties the pools
					runtime.GC()
					runtime.ReadMemStats(&before)
					failOn(b, operatorOn[float64](b, f, n).Prox(dst, x, strength))
					runtime.ReadMemStats(&after)
				}
				b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/float64(n), "B/elem")
			})
		}
	}
}
