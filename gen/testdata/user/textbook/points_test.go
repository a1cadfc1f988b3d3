package textbook

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox/kernels/points"
)

// The longest points are past what assembly takes.
func TestRanks(t *testing.T) {
	const count = 37
	for _, length := range []int{1, 2, 3, 5, 16, 33, 1024, 1100} {
		x, sorted, ranks := make([]float32, count*length), make([]float32, count*length), make([]float32, count*length)
		r := rand.New(rand.NewPCG(1, 2))
		for k := range count {
			for i, v := range r.Perm(length) {
				x[k*length+i] = float32(v)
			}
		}
		Ranks(sorted, ranks, x, points.Batch{Len: length, Count: count, Stride: 1})
		for point := range slices.Chunk(sorted, length) {
			if !slices.IsSorted(point) || !slices.Equal(ranks, x) {
				t.Fatalf("points of %d are not sorted and ranked", length)
			}
		}
	}
}

func TestCubeRoot(t *testing.T) {
	x, roots := fill(func(i int) float64 { return math.Exp(float64(i%41 - 20)) }), make([]float64, n)
	CubeRoot(roots, x)
	for i, v := range x {
		if !(math.Abs(roots[i]/math.Cbrt(v)-1) < 1e-15) {
			t.Fatalf("the cube root of %v is %v", v, roots[i])
		}
	}
}

func TestPointKernelsCheckTheirArguments(t *testing.T) {
	x := []float64{1, 2, 4, 8, 16, 32}
	for want, call := range map[string]func(){
		"too short":                func() { Differences(x, x, points.Batch{Len: 1, Count: 6, Stride: 1}) },
		"dst has the wrong length": func() { Differences(x, x, points.Batch{Len: 2, Count: 2, Stride: 1}) },
		"x has the wrong length":   func() { Differences(x, x[:4], points.Batch{Len: 2, Count: 2, Stride: 3}) },
		"at least Count":           func() { Differences(x, x, points.Batch{Len: 2, Count: 3, Stride: 2}) },
		"dst overlaps x in part":   func() { Differences(x[1:5], x[:4], points.Batch{Len: 2, Count: 2, Stride: 1}) },
		"no kernel for complex128": func() { CubeRoot([]complex128{1}, []complex128{1}) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got %s, want %q", got, want)
				}
			}()
			call()
		}()
	}
	if sum := Differences(x, x, points.Batch{Len: 3, Count: 2, Stride: 2}); sum != 12 || !slices.Equal(x, []float64{1, 2, 3, 6, 12, 24}) {
		t.Errorf("the columns give %v and %v", x, sum)
	}
}
