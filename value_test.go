package prox_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// The tests here are of the value at a prox, whose argument a change of variable rounds.

func TestATransformsNoiseIsNotCounted(t *testing.T) {
	for _, n := range []int{32, 97, 4096} {
		X, x, z := space.Euclidean[complex128](n), make([]complex128, n), make([]complex128, n)
		for i := range x {
			x[i] = complex(math.Cos(2*math.Pi*3*float64(i)/float64(n)), 0)
		}
		for _, f := range []prox.Functional{penalty.L0{}, penalty.Lp{P: 0.1}, penalty.TopK{K: 2}} {
			// The exact prox has two coefficients, each the prox of n/2.
			pair, want := must(prox.New(f, space.Euclidean[float64](2))), []float64{float64(n) / 2, float64(n) / 2}
			op := must(prox.New(prox.Compose(f, fftFrame(n)), X))
			check(errors.Join(op.Prox(z, x, 0.01), pair.Prox(want, want, 0.01*float64(n))))
			if got := must(op.Value(z)); !(math.Abs(got-must(pair.Value(want))) < 1e-13) {
				t.Errorf("%T on %d elements has the value %v, want %v", f, n, got, must(pair.Value(want)))
			}
		}
		// A faint tone is no noise.
		for i := range x {
			x[i] += complex(1e-11*math.Cos(2*math.Pi*5*float64(i)/float64(n)), 0)
		}
		if got := must(must(prox.New(prox.Compose(penalty.L0{}, fftFrame(n)), X)).Value(x)); got != 4 {
			t.Errorf("two tones on %d elements count as %v coefficients", n, got)
		}
	}
}

func TestOnlyRoundingIsForgiven(t *testing.T) {
	X := space.Euclidean[float64](1)
	for _, c := range []struct {
		f                prox.Functional
		x, step, outside float64
		want, within     float64
	}{
		{prox.Translate(prox.Conjugate(penalty.Huber{Delta: 0.1}), []float64{1}), 5, 1, 1.1 + 1e-13, 0.005, 1e-16},
		{prox.Conjugate(prox.Sum(penalty.Huber{Delta: 0.1}, penalty.Linear{C: []float64{1}})), 5, 1, 1.1 + 1e-13, 0.005, 1e-16},
		// The exact prox is 1e-12 above the barrier, and the next number 2⁻³³.
		{prox.Translate(penalty.LogBarrier{}, []float64{1e6}), 0, 1e-6, 1e6, 33 * math.Ln2, 1e-14},
		{prox.Translate(prox.Conjugate(penalty.LogBarrier{}), []float64{1e6}), 2e6, 1e-6, 1e6, 33*math.Ln2 - 1, 1e-14},
	} {
		op, z := must(prox.New(c.f, X)), []float64{c.x}
		if check(op.Prox(z, z, c.step)); !(math.Abs(must(op.Value(z))-c.want) <= c.within) {
			t.Errorf("%v has the value %v at its prox, want %v", c.f, must(op.Value(z)), c.want)
		}
		if got := must(op.Value([]float64{c.outside})); got != inf {
			t.Errorf("%v has the value %v outside its domain", c.f, got)
		}
	}
}

// rotation returns an orthogonal map of n elements, times √bound, that keeps the first rows of its result.
func rotation[T float32 | float64](n, rows int, bound float64, seed uint64) prox.Frame[T] {
	v := gaussian[float64](n, seed)
	square, root := kernels.Inner(v, v), math.Sqrt(bound)
	reflect := func(dst, x []T) {
		along := 0.0
		for i := range x {
			along += 2 * v[i] * float64(x[i]) / square
		}
		for i := range dst {
			if dst[i] = T(-root * along * v[i]); i < len(x) {
				dst[i] += T(root) * x[i]
			}
		}
	}
	return prox.Frame[T]{Apply: reflect, Adjoint: reflect, Bound: bound, Range: space.Euclidean[T](rows)}
}

func TestValueAtAProxThroughAnyNesting(t *testing.T) {
	t.Run("float32", valueThroughNesting[float32])
	t.Run("float64", valueThroughNesting[float64])
}

func valueThroughNesting[T float32 | float64](t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range 20 {
			n := 1 + random.IntN(6)
			point := func(n int) []T {
				x := gaussian[T](n, random.Uint64())
				kernels.Divide(kernels.Parts(x), kernels.Parts(x), math.Pow(10, 2-6*random.Float64()))
				return x
			}
			c := gaussian[float64](n, random.Uint64())
			counts := make([]float64, n)
			for i := range counts {
				counts[i] = float64(random.IntN(2))
			}
			leaves := []prox.Functional{
				penalty.LogBarrier{}, penalty.Poisson{Counts: counts}, orthant, set.Box{Lower: c, Upper: c}, set.Simplex{Sum: 1},
				set.Monotone{}, set.L2Ball{Radius: 0.1}, set.SecondOrderCone{}, set.Hyperplane{Normal: c, Offset: 1}, set.L1Ball{Radius: 0.3},
				penalty.Huber{Delta: 0.1}, penalty.Hinge{}, l1, penalty.Linear{C: c}, penalty.Fused{L1: 0.1, Fusion: 0.2}, penalty.LInf{},
				penalty.TopK{K: 1}, penalty.L0{}, prox.Sum(set.Monotone{}, penalty.Huber{Delta: 1}), prox.Sum(set.HalfSpace{Normal: c}, penalty.L2{}),
				prox.Sum(l1, penalty.GroupL2{Groups: penalty.Blocks(n)}), prox.Sum(l1, orthant),
			}
			f := leaves[random.IntN(len(leaves))]
			for range 1 + random.IntN(4) {
				switch random.IntN(7) {
				case 0, 1:
					f = prox.Translate(f, point(n))
				case 2:
					rows := n
					n += random.IntN(2)
					f = prox.Compose(f, rotation[T](n, rows, 1+float64(random.IntN(3)), random.Uint64()))
				case 3:
					f = prox.Conjugate(f)
				case 4:
					f = prox.Scale(math.Exp(random.NormFloat64()), prox.AddConst(f, 1))
				case 5:
					f = prox.Sum(f, penalty.Linear{C: gaussian[float64](n, random.Uint64())})
				case 6:
					f = prox.Envelope(f, 0.5)
				}
			}
			op, err := prox.New(f, space.Euclidean[T](n))
			if errors.Is(err, errors.ErrUnsupported) || err == nil && op.Rule().Value == nil {
				continue
			}
			check(err)
			x, z, step := point(n), make([]T, n), math.Pow(10, 2-8*random.Float64())
			if check(op.Prox(z, x, step)); !(math.Abs(must(op.Value(z))) < inf) {
				t.Fatalf("%#v has the value %v at %v, its prox of %v at step %v", f, must(op.Value(z)), z, x, step)
			}
		}
	})
}

// TestCountThroughAnyNesting takes a point with a known number of nonzeros out through
// changes of variable. The prox at a tiny step moves it by rounding at most.
func TestCountThroughAnyNesting(t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		const n = 8
		x := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 0, 1e-3, -1, 7}), n, n).Draw(t, "x")
		want, f := len(slices.DeleteFunc(slices.Clone(x), func(v float64) bool { return v == 0 })), prox.Functional(penalty.L0{})
		for _, translate := range rapid.SliceOfN(rapid.Bool(), 1, 5).Draw(t, "changes") {
			if seed := rapid.Uint64().Draw(t, "seed"); translate {
				b := gaussian[float64](n, seed)
				kernels.Divide(kernels.Parts(b), kernels.Parts(b), rapid.SampledFrom([]float64{1e-4, 1, 1e4}).Draw(t, "unit"))
				kernels.AddScaled(kernels.Parts(x), kernels.Parts(x), kernels.Parts(b), 1)
				f = prox.Translate(f, b)
			} else {
				a := rotation[float64](n, n, 1, seed)
				a.Adjoint(x, slices.Clone(x))
				f = prox.Compose(f, a)
			}
		}
		op := must(prox.New(f, space.Euclidean[float64](n)))
		if check(op.Prox(x, x, 1e-10)); must(op.Value(x)) != float64(want) {
			t.Fatalf("the value is %v, want %d", must(op.Value(x)), want)
		}
	})
}
