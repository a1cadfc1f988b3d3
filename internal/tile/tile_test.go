package tile

import (
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/isa"
)

// The tests of every generated kernel with points cover Load and Store.

func counting[F Float](n int) []F {
	x := make([]F, n)
	for i := range x {
		x[i] = F(i + 1)
	}
	return x
}

func testTranspose[F Float](t *testing.T) {
	sides := []int{1, 2, 3, 4, 5, 8, 17, 32, 33, 129, 259}
	for _, rows := range sides {
		for _, columns := range sides {
			stride, dstStride := columns+1, rows+2
			x, want := counting[F]((rows-1)*stride+columns), make([]F, (columns-1)*dstStride+rows)
			dst := slices.Clone(want)
			done := Transpose(dst, dstStride, x, stride, rows, columns)
			for at := 0; done && at < rows*columns; at++ {
				want[at%columns*dstStride+at/columns] = x[at/columns*stride+at%columns]
			}
			if !slices.Equal(dst, want) || !done && min(rows, columns) >= 32 && isa.Active != isa.Portable {
				t.Fatalf("%v: %d × %d is wrong", isa.Active, rows, columns)
			}
		}
	}
}

func TestTranspose(t *testing.T) {
	for _, target := range isa.Available() {
		restore := isa.Use(target)
		testTranspose[float32](t)
		testTranspose[float64](t)
		restore()
	}
}

func TestStream(t *testing.T) {
	for _, target := range isa.Available() {
		restore := isa.Use(target)
		for start := range 17 {
			for _, n := range []int{0, 5, 16, 31, 100} {
				x, dst, want := counting[float32](n), make([]float32, 140), make([]float32, 140)
				Stream(dst[start:][:n], x, nil)
				if copy(want[start:], x); !slices.Equal(dst, want) {
					t.Errorf("%v: %d numbers at %d are wrong", target, n, start)
				}
			}
		}
		restore()
	}
}

// The points are end to end, and then side by side in runs of one number and of two.
func testSquares[F Float](t *testing.T) {
	for n := 1; n < 70; n++ {
		count := []int{150, 3, 64, 17}[n%4]
		x, got, strided := counting[F](count*n), make([]F, count), make([]F, count)
		for i := range x {
			x[i] = 1 / x[i]
		}
		Squares(got, x, new(RunsOf(n, 1, 1)))
		for k, sum := range got {
			var want float64
			for _, v := range x[k*n:][:n] {
				want += float64(v) * float64(v)
			}
			if ratio := float64(sum) / want; !(ratio > 1-1e-6 && ratio < 1+1e-6) {
				t.Fatalf("%v: point %d of length %d gives %v, want %v", isa.Active, k, n, sum, want)
			}
		}
		for run := 1; run <= 2-n%2; run++ {
			columns := make([]F, len(x))
			for at, v := range x {
				columns[(at%n/run*count+at/n)*run+at%run] = v
			}
			if Squares(strided, columns, new(RunsOf(n/run, count, run))); !slices.Equal(strided, got) {
				t.Fatalf("%v: length %d differs in runs of %d", isa.Active, n, run)
			}
		}
	}
}

func TestSquares(t *testing.T) {
	for _, target := range isa.Available() {
		restore := isa.Use(target)
		testSquares[float32](t)
		testSquares[float64](t)
		restore()
	}
}
