package hard

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/order"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

func TestSortAndSelect(t *testing.T) {
	eachInput(t, func(t *testing.T, r *rand.Rand, in input) {
		lengths := []int{1, 20, 21, 512, 513, 9000}
		if !testing.Short() {
			lengths = append(lengths, 270000) // takes three passes
		}
		for _, n := range lengths {
			x := in.draw(r, n)
			l, seen := order.Above(x, math.Inf(-1)), make([]bool, n)
			l.Sort()
			for k, place := range l.Places {
				if seen[place.Index()] || x[place.Index()] != l.Values[k] {
					t.Fatalf("place %d of %d is wrong", k, n)
				}
				seen[place.Index()] = true
			}
			if len(l.Values) != n || !slices.IsSorted(l.Values) {
				t.Fatalf("%d values are not sorted", n)
			}
			l.Release()
			if n > 9000 {
				x = x[:40000] // which takes a sample
				n = len(x)
			}
			sorted, narrow := descending(each(x, math.Abs)), each(x, func(v float64) float32 { return float32(v) })
			testkit.EachTarget(t, func(t *testing.T) {
				for _, k := range []int{1, 1 + n/10, 1 + r.IntN(n), n} {
					checkCut(t, x, k, sorted[k-1])
					checkCut(t, narrow, k, float32(sorted[k-1]))
				}
			})
		}
	})
}

// checkCut checks that the cut keeps the k largest moduli, of which kth is the least.
func checkCut[F float32 | float64](t *testing.T, x []F, k int, kth F) {
	t.Helper()
	cut, kept := order.Select(x, k), 0
	for i, v := range x {
		modulus := max(v, -v)
		if modulus == 0 && cut.Level == 0 { // to keep a zero is to drop it
			continue
		}
		keeps := float64(modulus) > cut.Level || float64(modulus) == cut.Level && i < cut.End
		if kept += order.Bit(keeps); modulus != kth && keeps != (modulus > kth) {
			t.Fatalf("the cut %v of %d among %d is wrong about %v, as the least to stay is %v", cut, k, len(x), v, kth)
		}
	}
	if kept > k || kept < k && kth != 0 {
		t.Fatalf("the cut %v keeps %d among %d, want %d", cut, kept, len(x), k)
	}
}

// norms returns the convex penalties, with whether each takes a metric.
func norms(r *rand.Rand, n int, strength float64) (all []prox.Functional, weighted int) {
	return []prox.Functional{
		prox.Scale(strength, penalty.LInf{}),
		prox.Scale(strength, penalty.TotalVariation{}),
		prox.Scale(strength, penalty.TotalVariation{Weights: spread(r, n-1, 2)}),
		prox.Scale(strength, penalty.SLOPE{Weights: descending(spread(r, n, 0.5))}),
		prox.Scale(strength, penalty.SLOPE{Weights: descending(spread(r, n, 12))}),
		penalty.Fused{L1: strength / 3, Fusion: strength},
		penalty.Clustered{L1: strength / 3, Fusion: strength / float64(n)},
		penalty.Clustered{Fusion: strength},
	}, 3
}

// A norm's prox z is optimal if x − z is in the dual ball and ⟨x − z, z⟩ is the norm of z.
func TestDualityCloses(t *testing.T) {
	eachInput(t, func(t *testing.T, r *rand.Rand, in input) {
		for _, n := range []int{4, 50, 2000} {
			x := in.draw(r, n)
			all, _ := norms(r, n, math.Exp(2*r.NormFloat64()))
			for i, f := range all {
				z, q := proxOf(t, f, x, nil, 1), proxOf(t, prox.Conjugate(f), x, nil, 1)
				sum := make([]float64, n)
				vec.AddScaled(sum, z, q, 1)
				near(t, fmt.Sprint("norm ", i), sum, x, 1e-13*kernels.MaxModulus(x))
				value, reach := valueOf(t, f, z, nil), kernels.SumModulus(q)*kernels.MaxModulus(x)
				near(t, fmt.Sprint("the value of norm ", i), []float64{value}, []float64{kernels.Inner(q, z)}, 1e-12*(reach+value))
			}
		}
	})
}

func TestProjectionsAreMembers(t *testing.T) {
	t.Run("float64", func(t *testing.T) { testMembers[float64](t, 1e-310, 1e-150, 1, 1e280) })
	t.Run("float32", func(t *testing.T) { testMembers[float32](t, 1e-41, 1, 1e12) })
	t.Run("complex128", func(t *testing.T) { testMembers[complex128](t, 1e-310, 1, 1e280) })
	t.Run("complex64", func(t *testing.T) { testMembers[complex64](t, 1e-41, 1, 1e12) })
}

func testMembers[T kernels.Scalar](t *testing.T, scales ...float64) {
	eachInput(t, func(t *testing.T, r *rand.Rand, in input) {
		trials := 60
		if testing.Short() {
			trials = 6
		}
		for trial := range trials {
			n := []int{1, 2, 3, 10, 40, 300}[trial%6]
			if trial == 59 {
				n = 4200
			}
			scale, strength := scales[r.IntN(len(scales))], scales[r.IntN(len(scales))]*math.Exp(2*r.NormFloat64())
			x, metric := make([]T, n), spread(r, n, float64(r.IntN(3)*r.IntN(5)))
			for i, v := range in.draw(r, n*vec.PartsPerElement[T]()) {
				kernels.Parts(x).Set(i, min(max(v, -1e20), 1e20)*scale)
			}
			all, weighted := norms(r, n, max(strength, 1e-320))
			for i := range all {
				all[i] = prox.Conjugate(all[i])
			}
			all = append(all, set.L1Ball{Radius: strength}, penalty.TopK{K: n / 2},
				set.Simplex{Sum: strength}, set.Monotone{}, prox.Conjugate(set.Monotone{}))
			for i, f := range all {
				if kernels.IsComplex[T]() && !slices.Contains([]int{0, 3, 4, 8, 9}, i) {
					continue
				}
				m := metric
				if i >= weighted && i < 8 {
					m = nil
				}
				if z := proxOf(t, f, x, m, 1); valueOf(t, f, z, m) != 0 {
					t.Errorf("set %d of size %g misses its projection of %d elements of scale %g (metric %v)", i, strength, n, scale, m != nil)
				}
			}
		}
	})
}

func TestTopKKeepsTheFirstOfEquals(t *testing.T) {
	eachInput(t, func(t *testing.T, r *rand.Rand, in input) {
		const n = 700
		x, k, ranked := in.draw(r, n), r.IntN(n), make([]int, n)
		for i := range ranked {
			ranked[i] = i
		}
		slices.SortStableFunc(ranked, func(i, j int) int { return cmp.Compare(math.Abs(x[j]), math.Abs(x[i])) })
		want := make([]float64, n)
		for _, i := range ranked[:k] {
			want[i] = x[i]
		}
		near(t, k, proxOf(t, penalty.TopK{K: k}, x, nil, 1), want, 0)
	})
}

// An algorithm that is quadratic on any of these would take minutes for each.
func TestLongInputsFinish(t *testing.T) {
	if testing.Short() {
		t.Skip("the inputs are long")
	}
	const n = 1 << 18
	all := []prox.Functional{
		penalty.TotalVariation{}, penalty.TopK{K: n / 2}, penalty.Clustered{Fusion: 0.5 / n}, set.Monotone{}, set.Simplex{Sum: 1},
	}
	eachInput(t, func(t *testing.T, r *rand.Rand, in input) {
		x := in.draw(r, n)
		for _, f := range all {
			if z := proxOf(t, f, x, nil, 1); math.IsInf(valueOf(t, f, z, nil), 0) {
				t.Errorf("%T: the prox is outside the domain", f)
			}
		}
	})
}
