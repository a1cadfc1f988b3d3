package hard

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
)

// The tests here hold each element to its own rounding, beside a huge element or on
// top of a common offset.

type point = []*big.Float

func exactIsotonic(x point, metric []float64) (z point) {
	type block struct {
		sum, weight *big.Float
		count       int
	}
	var blocks []block
	for i, v := range x {
		b := block{times(v, exact(vec.At(metric, i))), exact(vec.At(metric, i)), 1}
		for len(blocks) > 0 {
			last := blocks[len(blocks)-1]
			if times(last.sum, b.weight).Cmp(times(b.sum, last.weight)) <= 0 {
				break
			}
			b, blocks = block{plus(b.sum, last.sum), plus(b.weight, last.weight), b.count + last.count}, blocks[:len(blocks)-1]
		}
		blocks = append(blocks, b)
	}
	for _, b := range blocks {
		z = append(z, slices.Repeat(point{over(b.sum, b.weight)}, b.count)...)
	}
	return z
}

// exactRanked takes weight(k) from the k-th largest element, and restores the order.
func exactRanked(x point, weight func(k int) *big.Float) point {
	indices, y, z := make([]int, len(x)), make(point, len(x)), make(point, len(x))
	for i := range indices {
		indices[i] = i
	}
	slices.SortFunc(indices, func(i, j int) int { return x[i].Cmp(x[j]) })
	for k, i := range indices {
		y[k] = minus(x[i], weight(len(x)-1-k))
	}
	for k, v := range exactIsotonic(y, nil) {
		z[indices[k]] = v
	}
	return z
}

// monotoneCase is a functional whose exact prox at step 1 rises with each element of x.
type monotoneCase struct {
	f     prox.Functional
	exact func(x point) point
	// shift is how far the rounding of an intermediate result of that size may move x.
	shift float64
}

func monotoneCases(r *rand.Rand, n int, metric []float64, t float64) []monotoneCase {
	edges, weights := spread(r, n-1, 1), descending(spread(r, n, 2))
	variation := func(edges []float64) func(point) point {
		return func(x point) point {
			return exactVariation(x, metric, each(edges, func(w float64) float64 { return t * w }))
		}
	}
	soft := func(v *big.Float) *big.Float { return minus(v, clamp(v, exact(-t), exact(t))) }
	ones := slices.Repeat([]float64{1}, n-1)
	cases := []monotoneCase{
		{f: set.Monotone{}, exact: func(x point) point { return exactIsotonic(x, metric) }},
		{f: prox.Scale(t, penalty.TotalVariation{}), exact: variation(ones)},
		{f: prox.Scale(t, penalty.TotalVariation{Weights: edges}), exact: variation(edges)},
	}
	if metric != nil {
		return cases
	}
	return append(cases,
		monotoneCase{penalty.Fused{L1: t, Fusion: t}, func(x point) point { return each(variation(ones)(x), soft) }, t},
		monotoneCase{f: penalty.Clustered{Fusion: t}, exact: func(x point) point {
			return exactRanked(x, func(k int) *big.Float { return times(exact(t), exact(float64(n-1-2*k))) })
		}},
		// The points are made positive for this one.
		monotoneCase{f: prox.Scale(t, penalty.SLOPE{Weights: weights}), exact: func(x point) point {
			z := exactRanked(x, func(k int) *big.Float { return exact(t * weights[k]) })
			return each(z, func(v *big.Float) *big.Float { return clamp(v, exact(0), exact(math.Inf(1))) })
		}})
}

func TestSortsAndScansKeepEachElementsDigits(t *testing.T) {
	t.Run("float64", func(t *testing.T) { testOwnDigits[float64](t, 1.7e9, 1e-200, 1e17, 1e305, math.MaxFloat64) })
	t.Run("float32", func(t *testing.T) { testOwnDigits[float32](t, 1e3, 1e-30, 1e9, 1e30, math.MaxFloat32) })
}

func testOwnDigits[T float32 | float64](t *testing.T, offset, tiny float64, outliers ...float64) {
	r, trials := rand.New(rand.NewPCG(5, *seed)), 120
	if testing.Short() {
		trials = 12
	}
	for trial := range trials {
		n, unit := []int{3, 8, 40}[trial%3], []float64{1, 1e-3, tiny}[r.IntN(3)]
		x, base := make([]T, n), []float64{0, offset * unit}[r.IntN(2)]
		for i := range x {
			x[i] = T(base + unit*r.NormFloat64())
		}
		for range r.IntN(3) {
			x[r.IntN(n)] = T(outliers[r.IntN(len(outliers))] * float64(r.IntN(3)-1))
		}
		metric := spread(r, n, []float64{0, 0, 1, 9}[r.IntN(4)])
		for k, c := range monotoneCases(r, n, metric, math.Ldexp(unit, r.IntN(12)-8)) {
			for i := 0; k == 5 && i < n; i++ {
				x[i] = max(x[i], -x[i])
			}
			checkOwnDigits(t, fmt.Sprintf("trial %d, case %d", trial, k), c, x, metric)
		}
	}
}

// The prox must lie between the exact ones of x moved down and up by a few roundings.
// The conjugate prox must be right to the rounding of its largest element in a segment.
func checkOwnDigits[T float32 | float64](t *testing.T, what string, c monotoneCase, x []T, metric []float64) {
	t.Helper()
	rounding, least := 8*vec.Epsilon[T](), -vec.Floor[T](-math.SmallestNonzeroFloat64)
	moved := func(by float64) point {
		return each(x, func(v T) *big.Float { return plus(exact(float64(v)), exact(by*math.Abs(float64(v))+by*c.shift)) })
	}
	low, want, high := c.exact(moved(-rounding)), c.exact(moved(0)), c.exact(moved(rounding))
	rest, sizes := make([]float64, len(x)), map[float64]float64{}
	for i := range x {
		rest[i] = rounded(minus(exact(float64(x[i])), want[i]))
		sizes[rounded(want[i])] = max(sizes[rounded(want[i])], math.Abs(rest[i]))
	}
	if kernels.MaxModulus(rest) > vec.Floor[T](math.MaxFloat64) {
		return
	}
	for _, proxOf := range []func(*testing.T, prox.Functional, []T, []float64, float64) []T{proxOf[T], proxInBatch[T]} {
		z, q := proxOf(t, c.f, x, metric, 1), proxOf(t, prox.Conjugate(c.f), x, metric, 1)
		for i := range x {
			margin := rounding*math.Abs(rounded(want[i])) + least
			if got := float64(z[i]); !(got >= rounded(low[i])-margin && got <= rounded(high[i])+margin) {
				t.Errorf("%s: element %d of the prox is %v, want %v", what, i, got, rounded(want[i]))
			}
			if !(math.Abs(float64(q[i])-rest[i]) <= rounding*(sizes[rounded(want[i])]+c.shift)+least) {
				t.Errorf("%s: element %d of the conjugate prox is %v, want %v", what, i, q[i], rest[i])
			}
		}
		if valueOf(t, prox.Conjugate(c.f), q, metric) != 0 {
			t.Errorf("%s: the conjugate prox is outside its domain", what)
		}
	}
}

// Long sums on top of an offset are checked in big numbers where that is quick.
func TestLongBlocksKeepTheirDigits(t *testing.T) {
	if testing.Short() {
		t.Skip("the inputs are long")
	}
	const n = 20_000
	r := rand.New(rand.NewPCG(6, *seed))
	for _, first := range []float64{1.7e9, 0, 1e15, 1e305} {
		x := input{at: func(r *rand.Rand, _, _ float64) float64 { return -1.7e9 + 1e-3*r.NormFloat64() }}.draw(r, n)
		x[0] = first
		cases := monotoneCases(r, n, nil, 0x1p-10)
		checkOwnDigits(t, fmt.Sprint("Clustered after ", first), cases[4], x, nil)
		checkOwnDigits(t, fmt.Sprint("Monotone after ", first), cases[0], x, nil)
	}
}

// These functionals ignore a common offset, so the point without it is a reference.
func TestOffsetsCostNoDigits(t *testing.T) {
	const offset, ulp = 1.7e9, 0x1p-22
	n := 300_000
	if testing.Short() {
		n = 3000
	}
	r := rand.New(rand.NewPCG(7, *seed))
	x := input{at: func(r *rand.Rand, _, _ float64) float64 { return offset + 1e-3*r.NormFloat64() }}.draw(r, n)
	centred := each(x, func(v float64) float64 { return v - offset })
	for _, metric := range [][]float64{nil, spread(r, n, 0.5), spread(r, n, 4)} {
		normal := spread(r, n, 0.3)
		for i := 0; i < n; i += 2 { // so that its inner product with the offset is 0
			normal[i], normal[i+1] = normal[i]*vec.At(metric, i+1), -normal[i]*vec.At(metric, i)
		}
		all := []prox.Functional{
			set.Monotone{}, prox.Scale(1e-3, penalty.TotalVariation{}), prox.Scale(0.1, penalty.TotalVariation{}), penalty.TotalVariation{},
			penalty.Clustered{Fusion: 1e-3 / float64(n)}, penalty.Clustered{Fusion: 1}, set.Hyperplane{Normal: normal, Offset: 1e-5 * float64(n)},
		}
		for k, f := range all {
			if _, clustered := f.(penalty.Clustered); clustered && metric != nil || k == 6 && metric != nil && kernels.MaxModulus(metric) > 10 {
				continue
			}
			what, tolerance := fmt.Sprint("case ", k, " with a metric: ", metric != nil), 1e-6*ulp
			near(t, what, each(proxOf(t, f, x, metric, 1), func(v float64) float64 { return v - offset }), proxOf(t, f, centred, metric, 1), 3*ulp)
			if k == 6 {
				tolerance = 3 * ulp // an inner product has the rounding of its terms
			}
			near(t, what, proxOf(t, prox.Conjugate(f), x, metric, 1), proxOf(t, prox.Conjugate(f), centred, metric, 1), tolerance)
		}
	}
}

// An element that a functional leaves alone, or treats apart, must not change the others.
func TestHugeElementsLeaveTheRestAlone(t *testing.T) {
	t.Run("float64", func(t *testing.T) { testRestAlone[float64](t, 1e20, 1e305, math.MaxFloat64) })
	t.Run("float32", func(t *testing.T) { testRestAlone[float32](t, 1e12, math.MaxFloat32) })
	t.Run("complex128", func(t *testing.T) { testRestAlone[complex128](t, 1e305, math.MaxFloat64) })
	t.Run("complex64", func(t *testing.T) { testRestAlone[complex64](t, math.MaxFloat32) })
}

// testRestAlone compares the results with those for a first element that is merely large.
func testRestAlone[T kernels.Scalar](t *testing.T, outliers ...float64) {
	r := rand.New(rand.NewPCG(8, *seed))
	for _, n := range []int{4, 64, 4400} {
		labels, normal := make([]int, n), spread(r, n, 1)
		for i := 1; i < n; i++ {
			labels[i] = 1 + i%3
		}
		normal[0] = 0
		type signed struct {
			f            prox.Functional
			sign         float64
			real, metric bool
		}
		for k, c := range []signed{
			{penalty.GroupL2{Groups: penalty.Labels(labels)}, 1, false, true},
			{set.GroupBall{Groups: penalty.Labels(labels)}, 1, false, true},
			{penalty.LInf{}, -1, false, true},
			{set.L1Ball{Radius: 2}, 1, false, true},
			{penalty.TopK{K: n / 2}, 1, false, true},
			{penalty.SLOPE{Weights: descending(spread(r, n, 0.5))}, -1, false, false},
			{set.Simplex{Sum: 2}, 1, true, true},
			{set.Simplex{Sum: 2}, -1, true, true},
			{penalty.Fused{L1: 0.3, Fusion: 0.5}, 1, true, true},
			{penalty.Clustered{L1: 0.3, Fusion: 0.5 / float64(n)}, -1, true, false},
			{set.Monotone{}, -1, true, true},
			{set.SecondOrderCone{}, 1, true, false},
			{set.SecondOrderCone{}, -1, true, false},
			{set.Hyperplane{Normal: normal, Offset: 1}, 1, true, true},
			{set.HalfSpace{Normal: normal, Offset: -1}, -1, true, true},
		} {
			for _, metric := range [][]float64{nil, spread(r, n, 1)} {
				if c.real && kernels.IsComplex[T]() || metric != nil && !c.metric {
					continue
				}
				x, all := make([]T, n), []prox.Functional{c.f, prox.Conjugate(c.f)}
				for i, v := range inputs[0].draw(r, n*vec.PartsPerElement[T]()) {
					kernels.Parts(x).Set(i, v)
				}
				if !build[T](t, c.f, n, metric).Convex() {
					all = all[:1]
				}
				for dual, f := range all {
					rest := func(first float64) []float64 {
						kernels.Parts(x).Set(0, c.sign*first)
						z := kernels.Parts(proxOf(t, f, x, metric, 1)[1:])
						values := make([]float64, z.Len())
						for i := range values {
							values[i] = z.At(i)
						}
						return values
					}
					for _, outlier := range outliers {
						near(t, fmt.Sprint("case ", k, ", conjugate ", dual, ", beside ", outlier), rest(outlier), rest(1e4), 32*vec.Epsilon[T]())
					}
				}
			}
		}
	}
}

func TestALightFirstElementCostsItsSegmentNoDigits(t *testing.T) {
	x, metric := []float64{1, 1e-5, -1}, []float64{1e-3, 4, 1}
	want := exactVariation(each(x, exact), metric, []float64{0.25, 1e-3})
	got := proxOf(t, penalty.TotalVariation{Weights: []float64{0.25, 1e-3}}, x, metric, 1)
	near(t, "the segment", got[:2], each(want[:2], rounded), 1e-18)
}

// The fit never starts above the mean of the first few elements, whatever the rounding of later ones.
func TestCancellingOutliersDoNotLiftEarlierElements(t *testing.T) {
	x := []float64{4e-4, 1e-4, -4.5e-4, 1e17, 9e-4, -1e17, 1e-4, -1e-4}
	testkit.EachTarget(t, func(t *testing.T) {
		if z := proxInBatch(t, set.Monotone{}, x, nil, 1); !(z[0] <= 1.7e-5) {
			t.Errorf("got %v", z)
		}
	})
}
