package solve_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/solve"
	"github.com/proxkernel/prox/space"
)

// longSum is the mean of (x₀ + aᵢ·x₁ − yᵢ)²/2, summed term by term in Sum. The
// value starts from a pedestal that is taken off at the end.
type longSum[T, Sum float32 | float64] struct {
	a, y     []Sum
	pedestal Sum
}

// newLongSum draws a problem in which a is 0 in all but a share of the terms, and y is
// ±1. Terms that are equal round the same way, so that their errors add up.
func newLongSum[T, Sum float32 | float64](seed uint64, terms int, share float64) (p *longSum[T, Sum], solution []float64) {
	random := rand.New(rand.NewPCG(seed, 5))
	p = new(longSum[T, Sum])
	var count, total [2]float64
	for i := range terms {
		a := 0
		if i == 0 || random.Float64() < share {
			a = 1
		}
		y := math.Copysign(1, random.NormFloat64()+0.1+float64(a))
		p.a, p.y = append(p.a, Sum(a)), append(p.y, Sum(y))
		count[a], total[a] = count[a]+1, total[a]+y
	}
	return p, []float64{total[0] / count[0], total[1]/count[1] - total[0]/count[0]}
}

func (p *longSum[T, Sum]) smooth(grad, x []T) float64 {
	value, n := p.pedestal, Sum(len(p.a))
	var g0, g1 Sum
	for i, a := range p.a {
		r := Sum(x[0]) + a*Sum(x[1]) - p.y[i]
		value, g0, g1 = value+r*r/2, g0+r, g1+a*r
	}
	grad[0], grad[1] = T(g0/n), T(g1/n)
	return float64((value - p.pedestal) / n)
}

func TestRoundingInALongSumIsNoWrongGradient(t *testing.T) {
	t.Run("float64", func(t *testing.T) { testLongSum[float64, float64](t, 1e-5) })
	t.Run("float32", func(t *testing.T) { testLongSum[float32, float32](t, 1e-3) })
	t.Run("float64 summed in float32", func(t *testing.T) { testLongSum[float64, float32](t, 1e-3) })
}

func testLongSum[T, Sum float32 | float64](t *testing.T, tolerance float64) {
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		for seed, terms := range []int{10_000, 10_000, 15_000, 15_000, 30_000, 30_000, 100_000, 1_000_000} {
			if testing.Short() && terms > 30_000 {
				break
			}
			p, want := newLongSum[T, Sum](uint64(seed), terms, []float64{0.05, 0.5}[seed%2])
			p.pedestal = []Sum{0, 0, 1e7}[seed%3]
			problem := solve.Problem[T]{Smooth: p.smooth, Operator: operator(t, noPenalty, space.Euclidean[T](2))}
			r := converge(t, problem, make([]T, 2), settings)
			if got := []float64{float64(r.X[0]), float64(r.X[1])}; floats.Distance(got, want, math.Inf(1)) > tolerance {
				t.Errorf("%d terms: got %v, want %v", terms, got, want)
			}
		}
	})
}

func TestWrongGradientIsAnError(t *testing.T) {
	t.Run("float64", testWrongGradient[float64])
	t.Run("float32", testWrongGradient[float32])
}

func testWrongGradient[T float32 | float64](t *testing.T) {
	p, _ := newLongSum[T, T](1, 10_000, 0.5)
	op := operator(t, prox.Scale(0.01, penalty.L1{}), space.Euclidean[T](2))
	for name, mistake := range map[string]func(grad []T){
		"sign":     func(g []T) { g[0], g[1] = -g[0], -g[1] },
		"one sign": func(g []T) { g[1] = -g[1] },
		"factor":   func(g []T) { g[0], g[1] = 10*g[0], 10*g[1] },
		"swapped":  func(g []T) { g[0], g[1] = g[1], g[0] },
		"offset":   func(g []T) { g[0] += 0.5 },
	} {
		t.Run(name, func(t *testing.T) {
			eachMethod(t, func(t *testing.T, settings solve.Settings) {
				for _, gain := range []float64{1e-6, 1, 1e6} {
					smooth := func(grad, x []T) float64 {
						value := p.smooth(grad, x)
						mistake(grad)
						grad[0], grad[1] = T(gain)*grad[0], T(gain)*grad[1]
						return gain * value
					}
					op = operator(t, prox.Scale(0.01*gain, penalty.L1{}), op.Space())
					r, err := solve.Minimize(t.Context(), solve.Problem[T]{Smooth: smooth, Operator: op}, []T{1, -1}, settings)
					if !errors.Is(err, solve.ErrLineSearch) {
						t.Errorf("gain %g: %v at %v, error %v", gain, r.Termination, r.X, err)
					}
				}
			})
		})
	}
}

// Over a long move, a narrow well makes F and its gradient disagree as noise does.
func TestNarrowWellIsNoNoise(t *testing.T) {
	well := func(grad, x []float64) float64 {
		d := (x[0] - 1) * 1e4
		depth := math.Exp(-d * d / 2)
		grad[0] = 1e4 * d * depth
		return -depth
	}
	reaches(t, well, noPenalty, []float64{1.0001}, []float64{1}, 1e-9)
}

// coarseLogistic is a logistic regression with a ridge, whose sum in float32 starts from a pedestal. A pedestal
// of 1e6 rounds each term to a sixteenth, which is more than the mean varies by in a small ball.
func coarseLogistic(seed uint64, pedestal float32) solve.Smooth[float32] {
	const terms = 300
	random := rand.New(rand.NewPCG(seed, 5))
	var a, y [terms]float64
	for i := range a {
		if a[i] = random.NormFloat64(); seed%2 == 0 {
			a[i] = float64(random.IntN(10) / 9)
		}
		y[i] = math.Copysign(1, 0.1+0.3*a[i]+random.NormFloat64())
	}
	return func(grad, x []float32) float64 {
		sum, u, v := pedestal, float64(x[0]), float64(x[1])
		g0, g1 := 0.01*u, 0.01*v
		for i := range a {
			margin := y[i] * (u + a[i]*v)
			sum += float32(max(-margin, 0) + math.Log1p(math.Exp(-math.Abs(margin))))
			slope := -y[i] / (1 + math.Exp(margin)) / terms
			g0, g1 = g0+slope, g1+slope*a[i]
		}
		grad[0], grad[1] = float32(g0), float32(g1)
		return float64((sum-pedestal)/terms) + 0.005*(u*u+v*v)
	}
}

func TestRoundingAsLargeAsTheVariationIsNoWrongGradient(t *testing.T) {
	ball := operator(t, prox.Indicator(set.L2Ball{Radius: 0.3}), space.Euclidean[float32](2))
	eachMethod(t, func(t *testing.T, settings solve.Settings) {
		for seed := range uint64(40) {
			start := []float32{float32(seed%4/2) * 0.2, 0}
			want := converge(t, solve.Problem[float32]{Smooth: coarseLogistic(seed, 0), Operator: ball}, start, solve.Settings{}).X
			r, err := solve.Minimize(t.Context(), solve.Problem[float32]{Smooth: coarseLogistic(seed, 1e6), Operator: ball}, start, settings)
			if err != nil || math.Hypot(float64(r.X[0]-want[0]), float64(r.X[1]-want[1])) > 1e-3 {
				t.Errorf("seed %d: %v at %v, want %v, error %v", seed, r.Termination, r.X, want, err)
			}
		}
	})
}

func TestWrongGradientDoesNotConverge(t *testing.T) {
	for name, c := range map[string]struct {
		pedestal float32
		mistake  func(grad []float32)
	}{
		"sign under noise":     {1e6, func(g []float32) { g[0], g[1] = -g[0], -g[1] }},
		"one sign under noise": {1e6, func(g []float32) { g[0] = -g[0] }},
		// From the right start F falls all the way to this gradient's zero, so no step fails.
		"offset": {0, func(g []float32) { g[0] += 0.02 }},
	} {
		t.Run(name, func(t *testing.T) {
			eachMethod(t, func(t *testing.T, settings solve.Settings) {
				settings.MaxUpdates = 300
				for seed := range uint64(16) {
					right := coarseLogistic(seed, c.pedestal)
					r, _ := solve.Minimize(t.Context(), solve.Problem[float32]{
						Smooth:   func(grad, x []float32) float64 { defer c.mistake(grad); return right(grad, x) },
						Operator: operator(t, prox.Indicator(set.L2Ball{Radius: 0.3 + float64(seed/8)}), space.Euclidean[float32](2)),
					}, []float32{-0.2, 0}, settings)
					if r.Termination == solve.Converged {
						t.Errorf("seed %d: converged at %v", seed, r.X)
					}
				}
			})
		})
	}
}
