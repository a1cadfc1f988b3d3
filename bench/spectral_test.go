package bench

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/space"
	"github.com/proxkernel/prox/spectral"
)

// plainNuclear is the prox of the nuclear norm as one would write it with gonum/mat.
func plainNuclear(rows, cols int, t float64) func(dst, x []float64) error {
	var svd mat.SVD
	var u, v mat.Dense
	values := make([]float64, min(rows, cols))
	return func(dst, x []float64) error {
		svd.Factorize(mat.NewDense(rows, cols, x), mat.SVDThin)
		svd.UTo(&u)
		svd.VTo(&v)
		svd.Values(values)
		u.Apply(func(_, j int, entry float64) float64 { return entry * max(values[j]-t, 0) }, &u)
		mat.NewDense(rows, cols, dst).Mul(&u, v.T())
		return nil
	}
}

// BenchmarkSpectral times standard normal matrices, at a step that is about their
// median singular value.
func BenchmarkSpectral(b *testing.B) {
	for _, shape := range [][2]int{{3, 3}, {8, 8}, {64, 8}, {8, 64}, {64, 64}, {256, 256}} {
		rows, cols := shape[0], shape[1]
		b.Run(fmt.Sprintf("shape=%dx%d", rows, cols), func(b *testing.B) {
			n, step := rows*cols, 0.8*math.Sqrt(float64(max(rows, cols)))
			x, X := gaussian[float64](1<<16, 1), space.Euclidean[float64](n)
			b.Run("impl=gonum", func(b *testing.B) { rotate(b, x, n, plainNuclear(rows, cols, step)) })
			all := []prox.Functional{spectral.Nuclear{Rows: rows, Cols: cols}, spectral.Rank{Rows: rows, Cols: cols, K: min(rows, cols) / 2}}
			if rows == cols {
				all = append(all, spectral.PSD{})
			}
			for _, f := range all {
				op, err := prox.New(f, X)
				failOn(b, err)
				b.Run(fmt.Sprintf("impl=%T", f), func(b *testing.B) {
					rotate(b, x, n, func(dst, x []float64) error { return op.Prox(dst, x, step) })
				})
			}
		})
	}
}

// BenchmarkSpectralBatch times many small matrices, on one worker and on two.
func BenchmarkSpectralBatch(b *testing.B) {
	x, steps := gaussian[float64](1<<16, 1), []float64{2}
	for workers := 1; workers <= 2; workers++ {
		op, err := prox.New(spectral.Nuclear{Rows: 8, Cols: 8}, space.Euclidean[float64](64), prox.Workers(workers))
		failOn(b, err)
		b.Run(fmt.Sprint("workers=", workers), func(b *testing.B) {
			rotate(b, x, len(x), func(dst, x []float64) error { return op.ProxBatch(dst, x, steps) })
		})
	}
}
