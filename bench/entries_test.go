package bench

import (
	"fmt"
	"math"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

// versusEntry times a batch of points of n elements, and checks that each peer's answer is
// within tolerance of ours, relative to the largest input.
func versusEntry(b *testing.B, row string, f prox.Functional, n int, inputs arrays, tolerance float64, peers ...string) {
	x := inputs["x"].([]float64)
	op, z, steps := operatorOn[float64](b, f, n, prox.Workers(1)), make([]float64, len(x)), []float64{strength}
	call := func(dst, x []float64) { failOn(b, op.ProxBatch(dst, x, steps)) }
	if n == len(x) {
		call = func(dst, x []float64) { failOn(b, op.Prox(dst, x, strength)) }
	}
	race(b, z, x, []contender[float64]{{name: "copy", run: func(dst, x []float64) { copy(dst, x) }}, {name: "prox", run: call}})
	call(z, x)
	for _, peer := range peers {
		b.Run("impl="+peer, func(b *testing.B) {
			limit := tolerance * kernels.MaxModulus(x)
			for i, theirs := range askPeer(b, "entries.py", inputs, peer, row) {
				if !(math.Abs(theirs-z[i]) <= limit) {
					b.Fatalf("element %d of the answer is %v at %v, and ours is %v", i, theirs, x[i], z[i])
				}
			}
		})
	}
}

// BenchmarkVersusLosses has the parameters of bench/peers/entries.py.
func BenchmarkVersusLosses(b *testing.B) {
	const n = 1 << 16
	w := ramp(n)
	for _, row := range []struct {
		name string
		f    prox.Functional
	}{
		{"logistic", penalty.Logistic{}},
		{"entropy", penalty.Entropy{}},
		{"lp, p = 1.3", penalty.Lp{P: 1.3}},
		{"squared hinge", penalty.SquaredHinge{}},
		{"quantile", penalty.Quantile{Tau: 0.3}},
		{"capped l1", penalty.CappedL1{Cap: 1}},
		{"three levels", penalty.Levels{Values: []float64{-1, 0, 1}}},
		{"weighted elastic net", penalty.ElasticNet{L1: 1, L2: 1, Weights: w}},
		{"weighted MCP", penalty.MCP{Lambda: 1, Gamma: 3, Weights: w}},
		{"weighted SCAD", penalty.SCAD{Lambda: 1, Gamma: 3, Weights: w}},
	} {
		b.Run("row="+row.name, func(b *testing.B) {
			versusEntry(b, row.name, row.f, n, arrays{"x": gaussian[float64](n, 1), "w": w}, 16*0x1p-52, "Numba", "JAX")
		})
	}
}

// BenchmarkVersusExponentialCones allows for SCS, whose search stops short of rounding.
func BenchmarkVersusExponentialCones(b *testing.B) {
	const count = 1 << 16 / 3
	for _, spread := range []float64{0, 1} {
		x, sizes := gaussian[float64](3*count, 1), gaussian[float64](3*count, 2)
		for i := range x {
			x[i] *= math.Exp(spread * sizes[i])
		}
		b.Run(fmt.Sprintf("row=%d cones, %s", count, []string{"normal", "mixed sizes"}[int(spread)]), func(b *testing.B) {
			versusEntry(b, "cones", set.ExponentialCone{}, 3, arrays{"x": x}, 1e-6, "SCS")
		})
	}
}

// BenchmarkTriples times the cones that have three elements, as the rows of a matrix.
func BenchmarkTriples(b *testing.B) {
	const count = 1 << 16 / 3
	for _, cone := range []prox.Set{set.ExponentialCone{}, set.PowerCone{Alpha: 0.3}} {
		name, f := fmt.Sprintf("f=%T", cone), prox.Along(cone, 1, count, 3)
		raceCalls[float64](b, name, f, 3*count)
		raceCalls[float32](b, name, f, 3*count)
	}
}
