package bench

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// sorting is an entry that sorts or scans, with the parameters that peers were timed at.
type sorting struct {
	name string
	f    prox.Functional
}

func sortings(n int) []sorting {
	weights := make([]float64, n)
	for i := range weights {
		weights[i] = 1.5 - 1.4*float64(i)/float64(n-1)
	}
	return []sorting{
		{"Simplex", prox.Indicator(set.Simplex{Sum: 1})},
		{"L1Ball", prox.Indicator(set.L1Ball{Radius: float64(n) / 10})},
		{"TopK", penalty.TopK{K: (n + 9) / 10}},
		{"TotalVariation", prox.Scale(0.5, penalty.TotalVariation{})},
		{"SLOPE", penalty.SLOPE{Weights: weights}},
		{"LInf", penalty.LInf{}},
		{"Fused", penalty.Fused{L1: 0.2, Fusion: 0.5}},
		{"Clustered", penalty.Clustered{L1: 0.2, Fusion: 0.5 / float64(n)}},
		{"Monotone", prox.Indicator(set.Monotone{})},
	}
}

// inTurn times run on the points of n elements in x one after another, so that the
// branch predictor cannot learn them.
func inTurn[T kernels.Scalar](b *testing.B, name string, x []T, n int, run func(dst, x []T)) {
	b.Run(name, func(b *testing.B) {
		dst, at := make([]T, n), 0
		run(dst, x[:n])
		for b.Loop() {
			run(dst, x[at:at+n])
			if at += n; at+n > len(x) {
				at = 0
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(n), "ns/elem")
	})
}

func proxInTurn[T kernels.Scalar](b *testing.B, name string, f prox.Functional, X space.Space[T], x []T, step float64) {
	op, err := prox.New(f, X)
	if err != nil {
		return // the entry has no rule for this space
	}
	inTurn(b, name, x, X.Len(), func(dst, x []T) {
		if err := op.Prox(dst, x, step); err != nil {
			b.Fatal(err)
		}
	})
}

// BenchmarkSorts times each entry on standard normal input, beside the copy and
// the sort through which figures from other machines can be compared.
func BenchmarkSorts(b *testing.B) {
	for _, n := range []int{16, 1024, 1 << 16, 1 << 22} {
		b.Run(fmt.Sprint("n=", n), func(b *testing.B) {
			x := gaussian[float64](max(n, 1<<16), 1)
			inTurn(b, "impl=copy", x, n, func(dst, x []float64) { copy(dst, x) })
			inTurn(b, "impl=slices.Sort", x, n, func(dst, x []float64) { copy(dst, x); slices.Sort(dst) })
			for _, s := range sortings(n) {
				proxInTurn(b, "impl="+s.name, s.f, space.Euclidean[float64](n), x, 1)
			}
		})
	}
}

// BenchmarkSortsSpaces times the other element types and a weighted metric.
func BenchmarkSortsSpaces(b *testing.B) {
	const n = 1 << 16
	weights := gaussian[float64](n, 2)
	for i, w := range weights {
		weights[i] = math.Exp(w)
	}
	weighted, err := space.Weighted[float64](weights)
	if err != nil {
		b.Fatal(err)
	}
	for _, s := range sortings(n) {
		proxInTurn(b, "space=float32/impl="+s.name, s.f, space.Euclidean[float32](n), gaussian[float32](n, 1), 1)
		proxInTurn(b, "space=complex128/impl="+s.name, s.f, space.Euclidean[complex128](n), gaussian[complex128](n, 1), 1)
		proxInTurn(b, "space=weighted/impl="+s.name, s.f, weighted, gaussian[float64](n, 1), 1)
	}
}

// BenchmarkSortsInputs times the inputs that defeat naive sorts, pivots and scans.
func BenchmarkSortsInputs(b *testing.B) {
	const n = 1 << 16
	noise := gaussian[float64](n, 1)
	sorted := slices.Sorted(slices.Values(noise))
	for _, input := range []struct {
		name string
		at   func(i int) float64
	}{
		{"sorted", func(i int) float64 { return sorted[i] }},
		{"reversed", func(i int) float64 { return -sorted[i] }},
		{"constant", func(int) float64 { return 2 }},
		{"sparse", func(i int) float64 { return 20 * max(noise[i]-2.3, 0) }},
		{"heavy", func(i int) float64 { return math.Exp(20 * noise[i]) }},
		{"faint", func(i int) float64 { return noise[i] / 20 }},
		{"ramp", func(i int) float64 { return float64(i) * 1e-8 }},
		{"steps", func(i int) float64 { return noise[i/100] + noise[i]/4 }},
	} {
		x := make([]float64, n)
		for i := range x {
			x[i] = input.at(i)
		}
		for _, s := range sortings(n) {
			proxInTurn(b, "input="+input.name+"/impl="+s.name, s.f, space.Euclidean[float64](n), x, 1)
		}
	}
}
