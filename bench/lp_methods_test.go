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
	for _, p := range lpExponents() {
		e, ref := lpExponent(t, p), lpref.New(p)
		for _, band := range lpBands() {
			x, dst := band.sample(e, 100), make([]float64, 100)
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

func lpTime(b *testing.B, name string, n int, run func()) {
	b.Helper()
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			run()
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/float64(n), "ns/element")
	})
}

// BenchmarkLpMethods compares the methods on elements that are all above the
// threshold.
func BenchmarkLpMethods(b *testing.B) {
	for _, tol := range []float64{lpFull, 1e-8} {
		for _, p := range lpExponents() {
			methods := lpMethods(b, p, tol)
			for _, band := range lpBands() {
				points, dst := band.sample(lpExponent(b, p), lpPoints), make([]float64, lpPoints)
				for _, m := range methods {
					x := points
					if m.name == "series" && band.name == "near" {
						x = x[:256] // each takes thousands of terms
					}
					name := fmt.Sprintf("tol=%.0e/p=%.2g/y=%s/impl=%s", tol, p, band.name, m.name)
					lpTime(b, name, len(x), func() { m.run(dst[:len(x)], x) })
				}
			}
		}
	}
}

// BenchmarkLpOne times a single element, with a new λ at every call.
func BenchmarkLpOne(b *testing.B) {
	e := lpExponent(b, 0.7)
	x, dst, i := lpBands()[1].sample(e, lpPoints), make([]float64, 1), 0
	next := func() (y []float64, lambda float64) {
		i = (i + 1) % len(x)
		return x[i : i+1], lpLambda - float64(i)*1e-9
	}
	s := newLpProblem(e, lpLambda)
	lpTime(b, "impl=kernel", 1, func() {
		y, lambda := next()
		kernels.Lp(dst, y, e, lambda)
	})
	lpTime(b, "impl=halley", 1, func() {
		y, lambda := next()
		s.tau = e.Threshold(lambda)
		s.each(dst, y, lpFull/2, s.halley)
	})
}

// BenchmarkLpTolerance shows what a tolerance buys.
func BenchmarkLpTolerance(b *testing.B) {
	for _, p := range []float64{0.1, 0.7, 0.99, 0.9999} {
		for _, tol := range []float64{lpFull, 1e-12, 1e-8, 1e-4} {
			e := lpExponent(b, p, lp.Tolerance(tol))
			x, dst := lpBands()[1].sample(e, lpPoints), make([]float64, lpPoints)
			lpTime(b, fmt.Sprintf("p=%v/tol=%.0e", p, tol), len(x), func() { kernels.Lp(dst, x, e, lpLambda) })
		}
	}
}

// BenchmarkLpResidual compares certifying a slice with computing it.
func BenchmarkLpResidual(b *testing.B) {
	benchmarkLpResidual[float64](b, func(re, _ float64) float64 { return re })
	benchmarkLpResidual[float32](b, func(re, _ float64) float32 { return float32(re) })
	benchmarkLpResidual[complex128](b, func(re, im float64) complex128 { return complex(re, im) })
	benchmarkLpResidual[complex64](b, func(re, im float64) complex64 { return complex64(complex(re, im)) })
}

func benchmarkLpResidual[T kernels.Scalar](b *testing.B, element func(re, im float64) T) {
	b.Helper()
	rng := rand.New(rand.NewPCG(7, 2))
	x, z, w := make([]T, lpPoints), make([]T, lpPoints), kernels.MakeReals[T](lpPoints)
	for i := range x {
		x[i] = element(2*rng.NormFloat64(), 2*rng.NormFloat64())
		w.Set(i, 0.5+rng.Float64())
	}
	for _, p := range []float64{0.1, 0.7, 0.99} {
		e := lpExponent(b, p)
		name := func(weighted bool, impl string) string {
			return fmt.Sprintf("type=%T/weighted=%v/p=%v/impl=%s", x[0], weighted, p, impl)
		}
		kernels.Lp(z, x, e, lpLambda)
		lpTime(b, name(false, "prox"), len(x), func() { kernels.Lp(z, x, e, lpLambda) })
		lpTime(b, name(false, "check"), len(x), func() { kernels.LpResidual(z, x, e, lpLambda) })
		kernels.LpWeighted(z, x, w, e, lpLambda)
		lpTime(b, name(true, "prox"), len(x), func() { kernels.LpWeighted(z, x, w, e, lpLambda) })
		lpTime(b, name(true, "check"), len(x), func() { kernels.LpResidualWeighted(z, x, w, e, lpLambda) })
	}
}
