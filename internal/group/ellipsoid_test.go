package group_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

func exact(v float64) *big.Float { return new(big.Float).SetPrec(128).SetFloat64(v) }

func plus(a, b *big.Float) *big.Float  { return new(big.Float).Add(a, b) }
func times(a, b *big.Float) *big.Float { return new(big.Float).Mul(a, b) }
func over(a, b *big.Float) *big.Float  { return new(big.Float).Quo(a, b) }

// exactSplit returns the projection of x onto ‖z‖₂ ≤ r, or ‖m∘z‖₂ ≤ r if dual, in the
// metric m, and x minus that. It bisects for the multiplier, first on its exponent.
func exactSplit(x, m []float64, r *big.Float, dual bool) (projection, rest []float64) {
	projection, rest = make([]float64, len(x)), make([]float64, len(x))
	outside := func(lambda *big.Float) bool {
		sum := exact(0)
		for i := range x {
			c := exact(1)
			if dual {
				c = exact(m[i])
			}
			pull := times(lambda, times(c, c))
			unit := over(exact(x[i]), plus(exact(m[i]), pull))
			z := times(unit, exact(m[i]))
			projection[i], _ = z.Float64()
			rest[i], _ = times(unit, pull).Float64()
			sum = plus(sum, times(times(c, z), times(c, z)))
		}
		return sum.Cmp(times(r, r)) > 0
	}
	lambda := exact(0)
	if !outside(lambda) {
		return projection, rest
	}
	exponent := -1 << 14
	for step := 1 << 14; step > 0; step /= 2 {
		if outside(new(big.Float).SetMantExp(exact(1), exponent+step)) {
			exponent += step
		}
	}
	for k := range 70 {
		if next := plus(lambda, new(big.Float).SetMantExp(exact(1), exponent-k)); outside(next) {
			lambda = next
		}
	}
	outside(lambda)
	return projection, rest
}

func TestGroupsInAnyMetric(t *testing.T) {
	t.Run("float64", func(t *testing.T) { testAnyMetric[float64](t, 300) })
	t.Run("float32", func(t *testing.T) { testAnyMetric[float32](t, 36) })
	t.Run("complex128", func(t *testing.T) { testAnyMetric[complex128](t, 300) })
	t.Run("complex64", func(t *testing.T) { testAnyMetric[complex64](t, 36) })
}

// Each element must lie between the exact ones for radii that are a few roundings
// larger and smaller, to its own rounding.
func testAnyMetric[T kernels.Scalar](t *testing.T, reach float64) {
	random, trials := rand.New(rand.NewPCG(1, 2)), 120
	if testing.Short() {
		trials = 15
	}
	draw := func(decades float64) float64 { return math.Pow(10, decades*(2*random.Float64()-1)) }
	decades := func() float64 { return []float64{0.5, 9, reach}[random.IntN(3)] }
	epsilon, least := vec.Epsilon[T](), -vec.Floor[T](-math.SmallestNonzeroFloat64)
	for trial := range trials {
		n, ball := 2+random.IntN(5), trial%2 == 0
		x, metric, ofMetric, ofPoint := make([]T, n), make([]float64, n), decades(), decades()
		for i := range metric {
			metric[i] = draw(ofMetric)
		}
		parts := kernels.Parts(x)
		xs, ms := make([]float64, parts.Len()), make([]float64, parts.Len())
		for i := range xs {
			parts.Set(i, draw(ofPoint)*float64(random.IntN(5)-2))
			xs[i], ms[i] = parts.At(i), metric[i/vec.PartsPerElement[T]()]
		}
		weight, step := draw(ofPoint), draw(ofMetric)
		if k := random.IntN(n); trial%3 == 0 && xs[k] != 0 { // one element alone is on the boundary
			weight, step = math.Abs(xs[k]), ms[k]
		}
		// Several copies of the group, as blocks, as planes or scattered beside a longer group, go in lanes.
		copies, groups := 1+trial/2%2*4, []penalty.Groups{penalty.Blocks(n), penalty.Planes(n)}[trial/4%2]
		labels, _ := groups.Labels(copies * n)
		if copies > 1 && trial%5 == 1 {
			labels = append(labels, 0, 0)
			random.Shuffle(len(labels), func(i, j int) { labels[i], labels[j] = labels[j], labels[i] })
			groups = penalty.Labels(labels)
		}
		all, allMetric, last := make([]T, len(labels)), make([]float64, len(labels)), []int{}
		for i, seen := 0, make([]int, copies); i < len(labels); i++ {
			all[i], allMetric[i] = x[seen[labels[i]]%n], metric[seen[labels[i]]%n]
			if seen[labels[i]]++; labels[i] == copies-1 {
				last = append(last, i)
			}
		}
		weights := slices.Repeat([]float64{weight}, copies)
		f, proxRadius, dualRadius := prox.Functional(penalty.GroupL2{Groups: groups, Weights: weights}), times(exact(weight), exact(step)), exact(weight)
		if ball {
			f, proxRadius, dualRadius = set.GroupBall{Groups: groups, Radii: weights}, dualRadius, proxRadius
		}
		X, err := space.Weighted[T](allMetric)
		if err != nil {
			t.Fatal(err)
		}
		op, err := prox.New(f, X)
		if err != nil {
			t.Fatal(err)
		}
		check := func(call func(dst, x []T, step float64) error, value func([]T) (float64, error), r *big.Float, projects bool) {
			results, z := make([]T, len(all)), make([]T, n)
			if err := call(results, all, step); err != nil {
				t.Fatal(err)
			}
			for k, i := range last {
				z[k] = results[i]
			}
			low, lowRest := exactSplit(xs, ms, times(r, exact(1-4*epsilon)), !ball)
			high, highRest := exactSplit(xs, ms, times(r, exact(1+4*epsilon)), !ball)
			if !projects {
				low, high = lowRest, highRest
			} else if v, err := value(results); v != 0 || err != nil {
				t.Errorf("%+v in %v: the projection of %v has the value %v (error: %v)", f, metric, x, v, err)
			}
			for i := range xs {
				got, margin := kernels.Parts(z).At(i), 6*epsilon*max(math.Abs(low[i]), math.Abs(high[i]))+2*least
				if !(got >= min(low[i], high[i])-margin && got <= max(low[i], high[i])+margin) {
					t.Errorf("%+v in %v at %v, step %v: part %d is %v, want %v to %v", f, metric, x, step, i, got, low[i], high[i])
				}
			}
		}
		check(op.Prox, op.Value, proxRadius, ball)
		check(op.ConjugateProx, op.ConjugateValue, dualRadius, !ball)
	}
}

// The heavy element's projection is subnormal, and has only three digits.
func TestSubnormalElementDoesNotShrinkTheRest(t *testing.T) {
	metric, x, z := []float64{4.9e18, 7.5e9, 7.6e33}, []float32{245, 3e6, 1e8}, make([]float32, 3)
	X, _ := space.Weighted[float32](metric)
	for _, weight := range []float64{1.1e-8, 1.2e-8, 1.3e-8, 1.4e-8} {
		op, err := prox.New(penalty.GroupL2{Groups: penalty.Blocks(3), Weights: []float64{weight}}, X)
		if err != nil {
			t.Fatal(err)
		}
		want, _ := exactSplit([]float64{245, 3e6, 1e8}, metric, exact(weight), true)
		if err := op.ConjugateProx(z, x, 1); err != nil || !(math.Abs(float64(z[1])/want[1]-1) <= 0x1p-21) {
			t.Errorf("got %v, want %v (error: %v)", z, want, err)
		}
	}
}

// The prox z of a·L1 + b·GroupL2 has mᵢ(xᵢ − zᵢ) = a·sign(zᵢ) + b·zᵢ/‖z‖ where zᵢ ≠ 0.
func TestSparseGroupLassoInAnyMetric(t *testing.T) {
	const n, a, b = 5, 0.4, 0.7
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		x, z, m := make([]float64, n), make([]float64, n), make([]float64, n)
		for i := range x {
			m[i] = math.Pow(10, 18*random.Float64()-9)
			x[i] = random.NormFloat64() / m[i]
		}
		X, _ := space.Weighted[float64](m)
		op, err := prox.New(prox.Sum(prox.Scale(b, penalty.GroupL2{Groups: penalty.Blocks(n)}), prox.Scale(a, penalty.L1{})), X)
		if err != nil {
			t.Fatal(err)
		}
		if err := op.Prox(z, x, 1); err != nil {
			t.Fatal(err)
		}
		length, excess := space.Euclidean[float64](n).Norm(z), 0.0
		for i := range z {
			force := m[i] * (x[i] - z[i])
			if z[i] == 0 {
				excess = math.Hypot(excess, max(math.Abs(force)-a, 0))
			} else if want := math.Copysign(a, z[i]) + b*z[i]/length; !(math.Abs(force-want) <= 1e-14) {
				t.Fatalf("in %v at %v: the force on element %d is %v, want %v", m, x, i, force, want)
			}
		}
		if excess > b || excess > 0 && slices.Max(z) != slices.Min(z) {
			t.Fatalf("in %v at %v: the zeros of %v are not optimal", m, x, z)
		}
	}
}
