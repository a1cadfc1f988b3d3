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
				Stream(dst[start:][:n], x)
				if copy(want[start:], x); !slices.Equal(dst, want) {
					t.Errorf("%v: %d numbers at %d are wrong", target, n, start)
				}
			}
		}
		restore()
	}
}

func testSquares[F Float](t *testing.T) {
	for n := Width[F]() / 2; n < 70 && Width[F]() > 1; n++ {
		x, got, want := counting[F](3*n), make([]F, 3), make([]F, 3)
		for i, v := range x {
			want[i/n] += v * v // these integers are exact
		}
		if Squares(got, x, n, 1); !slices.Equal(got, want) {
			t.Errorf("%v: points of %d give %v, want %v", isa.Active, n, got, want)
		}
		got, want = make([]F, n-1), make([]F, n-1)
		for k := range want {
			want[k] = x[k]*x[k] + x[n+k]*x[n+k] + x[2*n+k]*x[2*n+k]
		}
		if Squares(got, x, 3, n); !slices.Equal(got, want) {
			t.Errorf("%v: a stride of %d gives %v, want %v", isa.Active, n, got, want)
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
