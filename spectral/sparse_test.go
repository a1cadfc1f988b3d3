package spectral_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/spectral"
)

// Zeros and small integers give rows that are orthogonal or equally long from the start.
func TestSparseMatrices(t *testing.T) {
	forEachType(t, testSparse[float32], testSparse[float64], testSparse[complex64], testSparse[complex128])
}

func testSparse[T kernels.Scalar](t *testing.T) {
	r, trials := rand.New(rand.NewPCG(7, 0)), 60
	if testing.Short() {
		trials = 8
	}
	for trial := range trials {
		rows, cols, count := 3+trial/2%4, 3+r.IntN(4), 40
		if trial%15 == 14 {
			rows, cols, count = 7+r.IntN(24), 7+r.IntN(24), 4
		}
		f := prox.Functional(spectral.Nuclear{Rows: rows, Cols: cols})
		if trial%2 == 0 {
			f, cols = spectral.PSD{}, rows
		}
		n := rows * cols
		op, x := newOperator[T](f, n), normal[T](r, count*n)
		for i, parts := 0, kernels.Parts(x); trial%3 == 0 && i < parts.Len(); i++ {
			parts.Set(i, float64(r.IntN(5)-2))
		}
		for i := range x {
			if r.IntN(rows) > 0 {
				x[i] = 0
			}
		}
		batch := slices.Collect(slices.Chunk(batchOf(op, x, 0.5), n))
		for k, x := range slices.Collect(slices.Chunk(x, n)) {
			want, limit := byGonum(widen(x), rows, cols, trial%2 == 0), 64*vec.Epsilon[T]()*op.Space().Norm(x)
			if alone := proxOf(op, x, 0.5); !(distance(alone, want) <= limit && distance(batch[k], want) <= limit) {
				t.Fatalf("%#v at %v gives %v, and in a batch %v, want %v", f, x, alone, batch[k], want)
			}
		}
	}
}

// byGonum returns the projection onto the PSD cone, or else the prox of half the nuclear norm. The real matrix
// [A −B; B A] has each value of A + iB twice.
func byGonum(x []complex128, rows, cols int, psd bool) []complex128 {
	m := mat.NewDense(2*rows, 2*cols, nil)
	for k, v := range x {
		i, j := k/cols, k%cols
		m.Set(i, j, real(v))
		m.Set(rows+i, cols+j, real(v))
		m.Set(rows+i, j, imag(v))
		m.Set(i, cols+j, -imag(v))
	}
	var u, v, z mat.Dense
	var values []float64
	threshold := 0.5
	if psd {
		var eigen mat.EigenSym
		z.Add(m, m.T())
		z.Scale(0.5, &z)
		eigen.Factorize(mat.NewSymDense(2*rows, z.RawMatrix().Data), true)
		eigen.VectorsTo(&u)
		v, values, threshold = u, eigen.Values(nil), 0
	} else {
		var svd mat.SVD
		svd.Factorize(m, mat.SVDThin)
		svd.UTo(&u)
		svd.VTo(&v)
		values = svd.Values(nil)
	}
	for i, value := range values {
		values[i] = max(value-threshold, 0)
	}
	z.Product(&u, mat.NewDiagDense(len(values), values), v.T())
	want := make([]complex128, len(x))
	for k := range want {
		want[k] = complex(z.At(k/cols, k%cols), z.At(rows+k/cols, k%cols))
	}
	return want
}
