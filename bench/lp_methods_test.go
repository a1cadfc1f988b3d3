package bench

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox/internal/lpref"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/lp"
)

const (
	lpLambda = 0.8
	// lpPoints is too many for a branch predictor to memorise.
	lpPoints = 1 << 15
	// lpFull is the accuracy at which methods are compared, relative to |y|. It
	// is the kernel's own.
	lpFull = 0x1p-50
)

// lpBand is a range of y/τ − 1, sampled evenly in its logarithm.
type lpBand struct {
	name      string
	low, high float64
}

func lpBands() []lpBand {
	return []lpBand{{"near", 1e-9, 1e-3}, {"middle", 0.1, 3}, {"far", 30, 1e4}}
}

func (band lpBand) sample(e *lp.Exponent, n int) []float64 {
	rng, x := rand.New(rand.NewPCG(7, 1)), make([]float64, n)
	for i := range x {
		x[i] = math.Copysign(e.Threshold(lpLambda)*(1+band.low*math.Pow(band.high/band.low, rng.Float64())), rng.NormFloat64())
	}
	return x
}

func lpExponents() []float64 { return []float64{0.1, 0.5, 2.0 / 3, 0.9, 0.99} }

func lpExponent(tb testing.TB, p float64, options ...lp.Option) *lp.Exponent {
	tb.Helper()
	e, err := lp.New(p, options...)
	if err != nil {
		tb.Fatal(err)
	}
	return e
}

type lpMethod struct {
	name string
	tol  float64
	run  func(dst, x []float64)
}

// lpMethods returns every way to the prox within tol·|y|. The certified ones
// are asked for no less than the 1e-14 that they promise.
func lpMethods(tb testing.TB, p, tol float64) []lpMethod {
	tb.Helper()
	e := lpExponent(tb, p, lp.Tolerance(tol))
	s, proved := newLpProblem(e, lpLambda), max(tol, 1e-14)
	rootFinder := func(name string, solve func(y, tol float64) float64) lpMethod {
		return lpMethod{name, tol, func(dst, x []float64) { s.each(dst, x, tol/2, solve) }}
	}
	certified := func(name string, method func(y, lambda, tol float64) (lp.Certificate, error)) lpMethod {
		return lpMethod{name, proved, func(dst, x []float64) {
			for i, y := range x {
				c, err := method(y, lpLambda, proved)
				if err != nil {
					tb.Fatal(err)
				}
				dst[i] = c.X
			}
		}}
	}
	methods := []lpMethod{
		{"kernel", tol, func(dst, x []float64) { kernels.Lp(dst, x, e, lpLambda) }},
		rootFinder("bisection", s.bisection), rootFinder("newton", s.newton), rootFinder("halley", s.halley),
		certified("certified", e.Certified), certified("series", e.Series), certified("mellinbarnes", e.MellinBarnes),
	}
	if form := map[float64]func(y, lambda float64) float64{0.5: lp.Half, 2.0 / 3: lp.TwoThirds}[p]; form != nil {
		methods = append(methods, lpMethod{"closed", tol, func(dst, x []float64) {
			for i, y := range x {
				dst[i] = form(y, lpLambda)
			}
		}})
	}
	return methods
}

// A comparison means nothing unless every method is as accurate as it claims.
func TestLpMethodsAreEquallyAccurate(t *testing.T) {
	n := 100
	if testing.Short() {
		n = 4
	}
	for _, p := range lpExponents() {
		e, ref := lpExponent(t, p), lpref.New(p)
		for _, band := range lpBands() {
			x, dst := band.sample(e, n), make([]float64, n)
			for _, m := range append(lpMethods(t, p, lpFull), lpMethods(t, p, 1e-8)...) {
				m.run(dst, x)
				for i, y := range x {
					gain, _ := ref.Solve(lpref.Big(math.Abs(y)), lpref.Big(lpLambda))
					if err := lpref.Float(lpref.Error(dst[i], y, gain)) / math.Abs(y); !(err <= m.tol) {
						t.Errorf("%s at p = %v, y = %v errs by %.3g, over %.3g", m.name, p, y, err, m.tol)
					}
				}
			}
		}
	}
}

// BenchmarkLpMethods compares the methods on elements that are all above the
// threshold.
func BenchmarkLpMethods(b *testing.B) {
	for _, tol := range []float64{lpFull, 1e-8} {
		for _, p := range lpExponents() {
			for _, band := range lpBands() {
				b.Run(fmt.Sprintf("tol=%.0e/p=%.2g/y=%s", tol, p, band.name), func(b *testing.B) {
					points := band.sample(lpExponent(b, p), lpPoints)
					for _, m := range lpMethods(b, p, tol) {
						x, contenders := points, []contender[float64]{{name: m.name, run: m.run}}
						switch {
						case m.name == "kernel":
							contenders = onEachTarget(m.run)
						case m.name == "series" && band.name == "near" && p > 0.8:
							x = x[:256] // each takes thousands of terms
						}
						race(b, make([]float64, len(x)), x, contenders)
					}
				})
			}
		}
	}
}

// BenchmarkLpOne takes one element at a time, each with a λ of its own.
func BenchmarkLpOne(b *testing.B) {
	e := lpExponent(b, 0.7)
	s := newLpProblem(e, lpLambda)
	oneByOne := func(name string, prox func(dst, x []float64, lambda float64)) contender[float64] {
		return contender[float64]{name: name, run: func(dst, x []float64) {
			for i := range x {
				prox(dst[i:i+1], x[i:i+1], lpLambda-float64(i)*1e-9)
			}
		}}
	}
	for _, band := range lpBands() {
		b.Run("y="+band.name, func(b *testing.B) {
			race(b, make([]float64, lpPoints), band.sample(e, lpPoints), []contender[float64]{
				oneByOne("kernel", func(dst, x []float64, lambda float64) { kernels.Lp(dst, x, e, lambda) }),
				oneByOne("halley", func(dst, x []float64, lambda float64) {
					s.tau = e.Threshold(lambda)
					s.each(dst, x, lpFull/2, s.halley)
				}),
			})
		})
	}
}

// BenchmarkLpTolerance shows what a tolerance buys.
func BenchmarkLpTolerance(b *testing.B) {
	for _, p := range []float64{0.1, 0.7, 0.99, 0.9999} {
		for _, tol := range []float64{lpFull, 1e-12, 1e-8, 1e-4} {
			b.Run(fmt.Sprintf("p=%v/tol=%.0e", p, tol), func(b *testing.B) {
				e := lpExponent(b, p, lp.Tolerance(tol))
				race(b, make([]float64, lpPoints), lpBands()[1].sample(e, lpPoints),
					onEachTarget(func(dst, x []float64) { kernels.Lp(dst, x, e, lpLambda) }))
			})
		}
	}
}

// BenchmarkLpResidual compares certifying a slice with computing it, on dense
// answers and on answers that are nearly all 0.
func BenchmarkLpResidual(b *testing.B) {
	benchmarkLpResidual[float64](b)
	benchmarkLpResidual[float32](b)
	benchmarkLpResidual[complex128](b)
	benchmarkLpResidual[complex64](b)
}

func benchmarkLpResidual[T kernels.Scalar](b *testing.B) {
	x, w := gaussian[T](lpPoints, 1), kernels.MakeReals[T](lpPoints)
	for i, v := range gaussian[float64](lpPoints, 2) {
		w.Set(i, math.Exp(v/8))
	}
	for _, c := range []struct {
		name      string
		p, lambda float64
	}{{"p=0.1/answers=dense", 0.1, 0.3}, {"p=0.7/answers=dense", 0.7, 0.3}, {"p=0.7/answers=sparse", 0.7, 4}} {
		for _, weighted := range []bool{false, true} {
			b.Run(fmt.Sprintf("type=%T/%s/weighted=%v", x[0], c.name, weighted), func(b *testing.B) {
				e, z := lpExponent(b, c.p), make([]T, len(x))
				prox := func(z, x []T) { kernels.Lp(z, x, e, c.lambda) }
				check := func(z, x []T) { kernels.LpResidual(z, x, e, c.lambda) }
				if weighted {
					prox = func(z, x []T) { kernels.LpWeighted(z, x, w, e, c.lambda) }
					check = func(z, x []T) { kernels.LpResidualWeighted(z, x, w, e, c.lambda) }
				}
				prox(z, x)
				b.Run("op=prox", func(b *testing.B) { race(b, z, x, onEachTarget(prox)) })
				b.Run("op=check", func(b *testing.B) { race(b, z, x, onEachTarget(check)) })
			})
		}
	}
}
