package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// BenchmarkSolverUpdate times the solver's own work: the smooth term is a
// diagonal quadratic, which takes two passes.
func BenchmarkSolverUpdate(b *testing.B) {
	const updates = 50
	for _, n := range []int{16, 1024, 262_144} {
		random := rand.New(rand.NewPCG(1, 1))
		curvature, start := make([]float64, n), make([]float64, n)
		for i := range n {
			curvature[i], start[i] = math.Pow(1e-6, random.Float64()), random.NormFloat64()
		}
		op, err := prox.New(prox.Scale(1e-9, penalty.L1{}), space.Euclidean[float64](n))
		if err != nil {
			b.Fatal(err)
		}
		p := solve.Problem[float64]{Operator: op, Smooth: func(grad, x []float64) float64 {
			f64.Multiply(grad, x, curvature)
			return f64.Inner(grad, x) / 2
		}}
		for method, name := range []string{solve.Accelerated: "accelerated", solve.Plain: "plain"} {
			b.Run(fmt.Sprintf("n=%d/impl=%s", n, name), func(b *testing.B) {
				var solver solve.Solver[float64]
				settings := solve.Settings{Method: solve.Method(method), MaxUpdates: updates, Tolerance: 1e-30}
				for b.Loop() {
					if r, err := solver.Minimize(b.Context(), p, start, settings); err != nil || r.Updates != updates {
						b.Fatalf("%d updates, error %v", r.Updates, err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*updates), "ns/update")
			})
		}
	}
}
