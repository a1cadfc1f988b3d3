package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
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
	{"HalfSpace", func(n int) prox.Functional { return set.HalfSpace{Normal: normals[float64](n), Offset: 0.1} }},
	{"Hyperplane", func(n int) prox.Functional { return set.Hyperplane{Normal: normals[float64](n), Offset: 0.1} }},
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

func normals[T float32 | float64](n int) []T {
	r, x := rand.New(rand.NewPCG(1, uint64(n))), make([]T, n)
	for i := range x {
		x[i] = T(r.NormFloat64())
	}
	return x
}

// timeCalls times the prox, the conjugate prox and the value of f on size elements.
func timeCalls[T float32 | float64](b *testing.B, name string, f prox.Functional, size int) {
	for _, call := range []string{"Prox", "Conjugate", "Value"} {
		b.Run(fmt.Sprintf("%s/%T/%s", call, T(0), name), func(b *testing.B) {
			g := f
			if call == "Conjugate" {
				g = prox.Conjugate(f)
			}
			op, err := prox.New(g, space.Euclidean[T](size), prox.Workers(1))
			if err != nil {
				b.Fatal(err)
			}
			x, dst := normals[T](size), make([]T, size)
			for err = op.Prox(dst, x, 0.5); b.Loop() && err == nil; {
				if call == "Value" {
					_, err = op.Value(dst)
				} else {
					err = op.Prox(dst, x, 0.5)
				}
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/element")
		})
	}
}

// BenchmarkLines times about 65,536 elements, as the rows of a matrix and as its columns.
func BenchmarkLines(b *testing.B) {
	for _, entry := range shortPoints {
		for _, n := range []int{2, 3, 4, 8, 10, 16, 32, 64, 65, 128, 129, 256, 257, 1024, 4096} {
			count := 1 << 16 / n / 16 * 16
			for _, axis := range []struct {
				name string
				f    prox.Functional
			}{{"Rows", prox.Along(entry.of(n), 1, count, n)}, {"Columns", prox.Along(entry.of(n), 0, n, count)}} {
				name := fmt.Sprint(entry.name, "/", axis.name, "/", n)
				timeCalls[float64](b, name, axis.f, n*count)
				timeCalls[float32](b, name, axis.f, n*count)
			}
		}
	}
}

// BenchmarkGroupSizes times groups in the cache and far outside it, beside a copy.
func BenchmarkGroupSizes(b *testing.B) {
	for _, size := range []int{1 << 16, 1 << 24} {
		b.Run(fmt.Sprint("Prox/float64/Copy/0/", size), func(b *testing.B) {
			x, dst := normals[float64](size), make([]float64, size)
			for copy(dst, x); b.Loop(); {
				copy(dst, x)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/element")
		})
		for _, n := range []int{2, 3, 4, 10, 16, 33, 64, 100, 1000} {
			for kind, groups := range []penalty.Groups{penalty.Blocks(n), penalty.Planes(n)} {
				name := fmt.Sprint([]string{"Blocks", "Planes"}[kind], "/", n, "/", size)
				timeCalls[float64](b, name, penalty.GroupL2{Groups: groups}, size/n*n)
				timeCalls[float32](b, name, penalty.GroupL2{Groups: groups}, size/n*n)
			}
		}
	}
}
