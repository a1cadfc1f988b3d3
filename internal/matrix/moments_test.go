package matrix

import (
	"math"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/testkit"
)

func TestMomentsMatchTheirDefinition(t *testing.T) {
	testkit.EachTarget(t, func(t *testing.T) {
		r := newRand()
		for _, n := range []int{1, 3, 96, 250} {
			for _, p := range []int{1, 2, 7, 8, 25, 31, 70} {
				a, shift, more := random[float64](r, n, p), random[float64](r, 1, p).Data, [][]float64{random[float64](r, 1, n).Data, random[float64](r, 1, n).Data}[:p%3]
				weights := slices.Repeat([]float64{0.5}, n)
				for i := 0; n%2 == p%2 && i < n; i++ {
					weights[i] = float64(r.IntN(4))
				}
				z := New[float64](n, p+1+len(more))
				for i := range n {
					for j, v := range a.Row(i) {
						z.Row(i)[j] = v - shift[j]
					}
					z.Row(i)[p] = 1
					for k, column := range more {
						z.Row(i)[p+1+k] = column[i]
					}
				}
				got, ok := Moments(a, shift, more, weights, func() bool { return true })
				if !ok || got.Rows != z.Cols {
					t.Fatalf("%d × %d: the result has %d rows", n, p, got.Rows)
				}
				want := naive(Transposed, z, weights, Plain, z)
				for i := range got.Rows {
					for j, v := range got.Row(i) {
						if !(math.Abs(v-real(want(i, j))) <= 1e-13*float64(n)) {
							t.Fatalf("%d × %d: entry %d, %d is %v, want %v", n, p, i, j, v, real(want(i, j)))
						}
					}
				}
				if _, ok := Moments(a, shift, more, weights, func() bool { return false }); ok {
					t.Fatal("it did not give up")
				}
			}
		}
	})
}
