package split

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/space"
)

// run does some updates of a problem, once change has had its way with the schedule.
func run[T kernels.Scalar](t *testing.T, terms []Term[T], n, workers int, change func(w *sweep[T])) (x []T, objective float64) {
	t.Helper()
	form, err := NewForm(space.Euclidean[T](n), nil, terms, workers)
	if err != nil {
		t.Fatal(err)
	}
	s, err := NewSolver(form, make([]T, n), Options{MaxUpdates: 24, Step: 0.3})
	if err != nil {
		t.Fatal(err)
	}
	change(&s.sweep)
	for status := Running; status == Running && err == nil; {
		status, err = s.Advance(math.MaxInt)
	}
	if objective, _ = s.Objective(); err != nil {
		t.Fatal(err)
	}
	x, _ = s.Solution()
	return x, objective
}

func testSweep[T kernels.Scalar](t *testing.T, fidelity prox.Functional, shape ...int) {
	gradient := linear.Gradient[T](shape...)
	n := gradient.Domain().Len()
	data, weights := make([]T, n), make([]T, n)
	randomDirection(gradient.Domain(), data, math.Sqrt(float64(n)), rand.NewPCG(1, 1))
	vec.Spread(kernels.Parts(weights), []float64{0.5}, 2*n, 1)
	terms := []Term[T]{
		{F: prox.Translate(fidelity, data)},
		{F: prox.Scale(0.4, penalty.GroupL2{Groups: penalty.Planes(len(shape))}), A: gradient},
		{F: prox.Scale(0.1, penalty.L1{}), A: linear.Chain(linear.Diagonal(weights), linear.Gradient[T](n))},
	}
	want, objective := run(t, terms, n, 1, func(w *sweep[T]) {
		if !w.fused {
			t.Fatal("the update is not fused")
		}
		w.fused = false // which leaves one pass for each half update
	})
	for workers, change := range map[int]func(*sweep[T]){
		1: func(w *sweep[T]) { w.depth = 3 },
		2: func(*sweep[T]) {},
		5: func(w *sweep[T]) { w.depth = deepest },
	} {
		if x, got := run(t, terms, n, workers, change); !slices.Equal(x, want) || got != objective {
			t.Errorf("%d workers reach %v, want the bits of %v", workers, got, objective)
		}
	}
}

func TestSweepsGiveTheSameBits(t *testing.T) {
	for _, shape := range [][]int{{201, 233}, {1, 60_001}, {61, 30, 37}} {
		t.Run(fmt.Sprint(shape), func(t *testing.T) {
			testSweep[float64](t, penalty.SquaredL2{}, shape...)
			if !testing.Short() {
				testSweep[float32](t, penalty.L1{}, shape...)
				testSweep[complex64](t, penalty.SquaredL2{}, shape...)
			}
		})
		if testing.Short() {
			break
		}
	}
}

func TestLargestSingularValue(t *testing.T) {
	// The matrix with 1 on the diagonal and above it has the singular values 2·cos(k·π/(2n + 1)).
	for n := 1; n <= 20; n++ {
		want := 3e100 * 2 * math.Cos(math.Pi/float64(2*n+1))
		if got := largestSingularValue(slices.Repeat([]float64{3e100}, 2*n-1)); got < want*(1-1e-15) || got > want*1.001 {
			t.Errorf("order %d: %v, want %v", n, got, want)
		}
	}
}
