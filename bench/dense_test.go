package bench

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/dense"
	"github.com/proxkernel/prox/internal/matrix"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// versusDense times run, which writes z, against the same work in dense.py. The matrix a has the given columns.
func versusDense[T kernels.Scalar](b *testing.B, work string, a, x []T, cols int, z []T, run func()) {
	run()
	b.Run("impl=prox", func(b *testing.B) {
		for b.Loop() {
			run()
		}
	})
	for _, peer := range []string{"NumPy", "PyTorch"} {
		b.Run("impl="+peer, func(b *testing.B) {
			answer, ours := askPeer(b, "dense.py", arrays{"a": a, "x": x}, peer, work, fmt.Sprintf("%T", a[0]), cols), kernels.Parts(z)
			limit := 4096 * vec.Epsilon[T]() * kernels.MaxModulus(z)
			for i := range ours.Len() {
				if !(math.Abs(answer[i]-ours.At(i)) <= limit) {
					b.Fatalf("number %d is %v, and ours is %v", i, answer[i], ours.At(i))
				}
			}
		})
	}
}

func productRow[T kernels.Scalar](b *testing.B, n int) {
	b.Run(fmt.Sprintf("row=product, %dx%[1]d %T", n, T(0)), func(b *testing.B) {
		a, x, z := matrix.View(gaussian[T](n*n, 1), n, n), matrix.View(gaussian[T](n*n, 2), n, n), matrix.New[T](n, n)
		versusDense(b, "product", a.Data, x.Data, n, z.Data, func() { matrix.Multiply(z, 1, matrix.Plain, a, matrix.Plain, x, 0) })
	})
}

func gramRow[T kernels.Scalar](b *testing.B, m, n int) {
	b.Run(fmt.Sprintf("row=Gram matrix, %dx%d %T", m, n, T(0)), func(b *testing.B) {
		a, z := matrix.View(gaussian[T](m*n, 1), m, n), matrix.New[T](n, n)
		versusDense(b, "gram", a.Data, []T{}, n, z.Data, func() { matrix.Gram(z, 1, matrix.Adjoint, a, nil, 0) })
	})
}

func BenchmarkVersusProducts(b *testing.B) {
	productRow[float64](b, 200)
	gramRow[float64](b, 200, 200)
	if testing.Short() {
		return
	}
	productRow[float64](b, 1000)
	productRow[float32](b, 500)
	productRow[complex64](b, 300)
	productRow[complex128](b, 300)
	gramRow[float64](b, 5000, 200)
	gramRow[float64](b, 1000, 1000)
	gramRow[float32](b, 2000, 500)
}

func BenchmarkVersusLeastSquares(b *testing.B) {
	shapes := [][2]int{{200, 100}, {300, 1000}}
	if testing.Short() {
		shapes = shapes[:1]
	}
	for _, shape := range shapes {
		for _, count := range []int{1, 512} {
			m, n := shape[0], shape[1]
			b.Run(fmt.Sprintf("row=%dx%d, %d at once", m, n, count), func(b *testing.B) {
				a, x, z, steps := gaussian[float64](m*n, 1), gaussian[float64](count*n, 2), make([]float64, count*n), []float64{0.01}
				f := dense.LeastSquares{A: mat.NewDense(m, n, a), B: vec.Tile([]float64{1}, m)}
				op := operatorOn[float64](b, f, n, prox.Workers(1))
				versusDense(b, "prox", a, x, n, z, func() { failOn(b, op.ProxBatch(z, x, steps)) })
			})
		}
	}
}
