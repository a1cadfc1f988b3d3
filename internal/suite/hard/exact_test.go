package hard

import (
	"cmp"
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

// The references here have so many digits that they are exact for our purposes.
func exact(v float64) *big.Float { return new(big.Float).SetPrec(2000).SetFloat64(v) }

func plus(a, b *big.Float) *big.Float  { return new(big.Float).Add(a, b) }
func minus(a, b *big.Float) *big.Float { return new(big.Float).Sub(a, b) }
func times(a, b *big.Float) *big.Float { return new(big.Float).Mul(a, b) }
func over(a, b *big.Float) *big.Float  { return new(big.Float).Quo(a, b) }

func rounded(a *big.Float) float64 {
	v, _ := a.Float64()
	return v
}

func clamp(v, lo, hi *big.Float) *big.Float {
	return slices.MinFunc([]*big.Float{slices.MaxFunc([]*big.Float{v, lo}, (*big.Float).Cmp), hi}, (*big.Float).Cmp)
}

func each[From, To any](values []From, f func(From) To) []To {
	mapped := make([]To, len(values))
	for i, v := range values {
		mapped[i] = f(v)
	}
	return mapped
}

// exactSimplex projects by sorting. The level is the highest of those that the
// first k elements would have alone.
func exactSimplex(x, metric []float64, sum float64) []float64 {
	key := func(i int) *big.Float { return times(exact(x[i]), exact(vec.At(metric, i))) }
	ranked := make([]int, len(x))
	for i := range ranked {
		ranked[i] = i
	}
	slices.SortFunc(ranked, func(i, j int) int {
		if a, b := x[i]*vec.At(metric, i), x[j]*vec.At(metric, j); a != b {
			return cmp.Compare(b, a)
		}
		return key(j).Cmp(key(i))
	})
	level, total, rate := exact(math.Inf(-1)), exact(-sum), exact(0)
	for _, i := range ranked {
		if key(i).Cmp(level) <= 0 {
			break
		}
		total, rate = plus(total, exact(x[i])), plus(rate, over(exact(1), exact(vec.At(metric, i))))
		level = over(total, rate)
	}
	z := make([]float64, len(x))
	for i := range z {
		if above := minus(key(i), level); above.Sign() > 0 {
			z[i] = rounded(over(above, exact(vec.At(metric, i))))
		}
	}
	return z
}

func TestLevelsAreExact(t *testing.T) {
	eachInput(t, func(t *testing.T, r *rand.Rand, in input) {
		for _, c := range [][2]float64{{1, 0}, {5, 0}, {70, 0}, {4500, 0}, {5, 1}, {70, 1}, {5, 8}, {70, 8}, {30, 80}} {
			n := int(c[0])
			if testing.Short() && n > 100 && in.name != "normal" {
				continue
			}
			x, metric := in.draw(r, n), spread(r, n, c[1])
			moduli := make([]float64, n)
			for i, v := range x {
				moduli[i] = math.Abs(v)
			}
			for _, sum := range []float64{1e-30, 1, c[0] / 3} {
				// In a Euclidean space the error is small beside the sum, and not just x.
				what, tolerance := fmt.Sprint(c, sum), 1e-14*sum
				if metric != nil {
					tolerance += 1e-14 * kernels.MaxModulus(x)
				}
				near(t, "simplex"+what, proxOf(t, set.Simplex{Sum: sum}, x, metric, 1), exactSimplex(x, metric, sum), tolerance)
				want := x
				if kernels.SumModulus(x) > sum {
					want = exactSimplex(moduli, metric, sum)
					for i, v := range x {
						want[i] = math.Copysign(want[i], v)
					}
				}
				near(t, "ball"+what, proxOf(t, set.L1Ball{Radius: sum}, x, metric, 1), want, tolerance)
			}
		}
	})
}

// exactVariation minimises by dynamic programming. The derivative of the least cost of
// the first k elements is a list of lines, each of which holds from a knot on.
func exactVariation(x []*big.Float, metric, edges []float64) []*big.Float {
	type line struct{ from, slope, offset *big.Float }
	lines := []line{{exact(math.Inf(-1)), exact(0), exact(0)}}
	// reach returns where the derivative has the value v, and on which line.
	reach := func(v float64) (*big.Float, int) {
		for j := len(lines) - 1; ; j-- {
			if at := over(minus(exact(v), lines[j].offset), lines[j].slope); at.Cmp(lines[j].from) >= 0 {
				return at, j
			}
		}
	}
	lows, highs := make([]*big.Float, len(x)), make([]*big.Float, len(x))
	for k, edge := range append(slices.Clone(edges), 0) {
		m := exact(vec.At(metric, k))
		for j, l := range lines {
			lines[j] = line{l.from, plus(l.slope, m), minus(l.offset, times(m, x[k]))}
		}
		low, first := reach(-edge)
		high, last := reach(edge)
		lines[first].from = low
		lines = slices.Concat([]line{{exact(math.Inf(-1)), exact(0), exact(-edge)}}, lines[first:last+1], []line{{high, exact(0), exact(edge)}})
		lows[k], highs[k] = low, high
	}
	for k := len(x) - 2; k >= 0; k-- {
		lows[k] = clamp(lows[k+1], lows[k], highs[k])
	}
	return lows
}

func TestVariationIsExact(t *testing.T) {
	eachInput(t, func(t *testing.T, r *rand.Rand, in input) {
		for _, c := range [][3]float64{{2, 0, 0}, {7, 1, 1}, {100, 0, 0}, {100, 1, 0}, {60, 0, 9}, {60, 9, 0}, {60, 9, 9}, {40, 40, 40}} {
			n := int(c[0])
			if testing.Short() && n > 40 {
				n = 25
			}
			x, metric, weights := in.draw(r, n), spread(r, n, c[1]), spread(r, n-1, c[2])
			tolerance := 1e-14 * kernels.MaxModulus(x)
			for _, step := range []float64{0x1p-9, 0.5, 4, 0x1p70} {
				edges := make([]float64, n-1)
				for i := range edges {
					edges[i] = step * vec.At(weights, i)
				}
				f, want := penalty.TotalVariation{Weights: weights}, each(exactVariation(each(x, exact), metric, edges), rounded)
				near(t, fmt.Sprint(c, step), proxOf(t, f, x, metric, step), want, tolerance)
				for i := range want {
					want[i] = x[i] - want[i]
				}
				if c[1] <= 1 {
					near(t, fmt.Sprint("conjugate", c, step), proxOf(t, prox.Conjugate(prox.Scale(step, f)), x, metric, 1), want, 10*tolerance)
				}
			}
		}
	})
}

// checkDual tests the optimality conditions of a prox whose dual variable, the partial
// sum of x − z, is in [least, most].
func checkDual(t *testing.T, z, x []float64, least, most float64) {
	t.Helper()
	size := kernels.MaxModulus(x)
	dual, slack := 0.0, 0.0
	for k := range x {
		dual, slack = dual+(x[k]-z[k]), slack+1e-13*size
		low, high := least, most
		switch {
		case k == len(x)-1:
			low, high = 0, 0
		case z[k+1] > z[k]+1e-13*size:
			high = least
		case z[k+1] < z[k]-1e-13*size:
			low = most
		}
		if !(dual >= low-slack && dual <= high+slack) {
			t.Fatalf("the dual variable after element %d is %v, want %v to %v", k, dual, low, high)
		}
		if low == high {
			dual, slack = low, 0
		}
	}
}

func TestLongSignalsAreOptimal(t *testing.T) {
	testkit.EachTarget(t, func(t *testing.T) {
		eachInput(t, func(t *testing.T, r *rand.Rand, in input) {
			for _, n := range []int{24, 25, 254, 255, 256, 503, 5000} {
				x := in.draw(r, n)
				for _, step := range []float64{1e-20, 0.01, 0.5, 1, 30} {
					checkDual(t, proxOf(t, penalty.TotalVariation{}, x, nil, step), x, -step, step)
				}
				checkDual(t, proxOf(t, set.Monotone{}, x, nil, 1), x, 0, math.Inf(1))
			}
		})
	})
}
