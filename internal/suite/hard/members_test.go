package hard

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

func TestMembersInLanes(t *testing.T) {
	t.Run("float64", testMembersInLanes[float64])
	t.Run("float32", testMembersInLanes[float32])
}

// Projected rows are members. With one element changed, the array is a member just if that row is.
func testMembersInLanes[T float32 | float64](t *testing.T) {
	const rows = 37
	random := rand.New(rand.NewPCG(1, 2))
	value := func(op *prox.Operator[T], x []T) float64 {
		v, err := op.Value(x)
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	for _, f := range []prox.Functional{
		penalty.Sphere{Radius: 2}, penalty.Sphere{}, set.RotatedCone{}, prox.Conjugate(set.RotatedCone{}),
		set.CappedSimplex{Sum: 1, Lower: list{-0.25}, Upper: list{0.5}},
	} {
		for _, n := range []int{3, 8, 21} {
			one, err := prox.New(f, space.Euclidean[T](n))
			if err != nil {
				t.Fatal(err)
			}
			all, err := prox.New(prox.Along(f, 1, rows, n), space.Euclidean[T](rows*n))
			if err != nil {
				t.Fatal(err)
			}
			x, outside := make([]T, rows*n), 0
			for i := range x {
				x[i] = T(random.NormFloat64())
			}
			if err := all.Prox(x, x, 1); err != nil || value(all, x) != 0 {
				t.Fatalf("%+v on %d: the projection has the value %v (error: %v)", f, n, value(all, x), err)
			}
			for range 100 {
				i := random.IntN(len(x))
				kept := x[i]
				x[i] += T([]float64{math.NaN(), 1, -1, math.Pow(10, -17*random.Float64())}[min(random.IntN(8), 3)])
				got, want := value(all, x), value(one, x[i/n*n:][:n])
				if got != want && (got == got || want == want) {
					t.Fatalf("%+v: an array with the row %v has the value %v, want %v", f, x[i/n*n:][:n], got, want)
				}
				if x[i] = kept; want != 0 {
					outside++
				}
			}
			if outside == 0 {
				t.Errorf("%+v on %d: no change left the set", f, n)
			}
		}
	}
}
