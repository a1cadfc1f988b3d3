package bench

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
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

// spectralRow is a prox of matrices: the nuclear norm's, or the projection onto the PSD cone.
type spectralRow struct {
	prox       string
	rows, cols int
	step       float64
}

// versusSpectra times a row on x against the peers, whose answers must agree with ours.
func versusSpectra[T kernels.Scalar](b *testing.B, r spectralRow, x []T, peers ...string) {
	f := map[string]prox.Functional{"nuclear": spectral.Nuclear{Rows: r.rows, Cols: r.cols}, "PSD": spectral.PSD{}}[r.prox]
	op, z, steps := operatorOn[T](b, f, r.rows*r.cols, prox.Workers(1)), make([]T, len(x)), []float64{r.step}
	failOn(b, op.ProxBatch(z, x, steps))
	b.Run("impl=prox", func(b *testing.B) {
		for b.Loop() {
			failOn(b, op.ProxBatch(z, x, steps))
		}
	})
	for _, peer := range append(peers, "NumPy", "PyTorch") {
		b.Run("impl="+peer, func(b *testing.B) {
			answer, ours := askPeer(b, "spectra.py", arrays{"x": x}, peer, r.prox, fmt.Sprintf("%T", x[0]), r.rows, r.cols, r.step), kernels.Parts(z)
			limit := 4096 * vec.Epsilon[T]() * kernels.MaxModulus(x)
			for i := range ours.Len() {
				if !(math.Abs(answer[i]-ours.At(i)) <= limit) {
					b.Fatalf("number %d is %v, and ours is %v", i, answer[i], ours.At(i))
				}
			}
		})
	}
}

// symmetric returns count matrices that are a standard normal one plus its transpose.
func symmetric(side, count int) []float64 {
	x := gaussian[float64](side*side*count, 1)
	for own := range slices.Chunk(x, side*side) {
		a := mat.NewDense(side, side, own)
		a.Add(mat.DenseCopyOf(a.T()), a)
	}
	return x
}

func BenchmarkVersusSmallMatrices(b *testing.B) {
	for _, side := range []int{3, 4, 8, 12, 16} {
		count := 1 << 16 / (side * side) / 16 * 16
		b.Run(fmt.Sprintf("row=nuclear norm, %d of %dx%[2]d", count, side), func(b *testing.B) {
			versusSpectra(b, spectralRow{"nuclear", side, side, 0.5}, gaussian[float64](side*side*count, 1), "prototype")
		})
		b.Run(fmt.Sprintf("row=PSD, %d of %dx%[2]d", count, side), func(b *testing.B) {
			versusSpectra(b, spectralRow{"PSD", side, side, 1}, symmetric(side, count))
		})
	}
	b.Run("row=nuclear norm, 4096 of 64x12 complex64", func(b *testing.B) {
		if testing.Short() {
			b.Skip("the batch is large")
		}
		versusSpectra(b, spectralRow{"nuclear", 64, 12, 10}, gaussian[complex64](64*12*4096, 1))
	})
}

func BenchmarkVersusLargeMatrices(b *testing.B) {
	shapes := [][2]int{{64, 64}, {128, 128}, {256, 256}, {512, 512}, {2000, 100}}
	if testing.Short() {
		shapes = shapes[:1]
	}
	for _, shape := range shapes {
		for _, share := range []int{2, 10} {
			rows, cols, kept := shape[0], shape[1], shape[1]/share
			b.Run(fmt.Sprintf("row=nuclear norm, %dx%d, %d%% kept", rows, cols, 100/share), func(b *testing.B) {
				x, svd := gaussian[float64](rows*cols, 1), mat.SVD{}
				svd.Factorize(mat.NewDense(rows, cols, x), mat.SVDNone)
				values := svd.Values(nil)
				versusSpectra(b, spectralRow{"nuclear", rows, cols, (values[kept-1] + values[kept]) / 2}, x)
			})
			if rows != cols {
				continue
			}
			b.Run(fmt.Sprintf("row=PSD, %dx%d, %d%% kept", rows, cols, 100/share), func(b *testing.B) {
				x, eigen := symmetric(rows, 1), mat.EigenSym{}
				eigen.Factorize(mat.NewSymDense(rows, x), false)
				values := eigen.Values(nil)
				for i := range rows {
					x[i*rows+i] -= (values[rows-kept-1] + values[rows-kept]) / 2
				}
				versusSpectra(b, spectralRow{"PSD", rows, cols, 1}, x)
			})
		}
	}
}
