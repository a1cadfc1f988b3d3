package kernels_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox/internal/lpref"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/lp"
)

// lpFormat describes the real type of T.
type lpFormat struct {
	eps, step, largest float64
	low, high          int // the range of exponents
	round              func(float64) float64
}

func lpFormatOf[T kernels.Scalar]() lpFormat {
	if kernels.IsNarrow[T]() {
		return lpFormat{0x1p-23, 0x1p-149, math.MaxFloat32, -149, 128, func(x float64) float64 { return float64(float32(x)) }}
	}
	return lpFormat{0x1p-52, 0x1p-1074, math.MaxFloat64, -1074, 1024, func(x float64) float64 { return x }}
}

func lpNew(t *testing.T, p float64, options ...lp.Option) *lp.Exponent {
	t.Helper()
	e, err := lp.New(p, options...)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// lpSample is a call of the ℓp kernel with its answers in math/big.
type lpSample[T kernels.Scalar] struct {
	lpFormat
	t       float64
	x       []T
	w       kernels.Reals[T] // empty for the plain kernel
	answers []lpAnswer
}

type lpAnswer struct {
	modulus, gain *big.Float
	excess        float64 // ln(|x|/τ)
}

func lpParts[T kernels.Scalar](x []T, i int) (re, im float64) {
	parts := kernels.Parts(x[i : i+1])
	if parts.Len() == 2 {
		im = parts.At(1)
	}
	return parts.At(0), im
}

func lpHypot(a, b *big.Float) *big.Float {
	return a.Sqrt(a.Add(a.Mul(a, a), b.Mul(b, b)))
}

// newLpSample draws n elements that crowd toward their thresholds. Its weights
// are ordinary, or as extreme as t and so able to cancel it.
func newLpSample[T kernels.Scalar](rng *rand.Rand, ref *lpref.Solver, weighted bool, n int) *lpSample[T] {
	s := &lpSample[T]{lpFormat: lpFormatOf[T](), x: make([]T, n)}
	s.t = s.round(lpref.Strength(rng, s.low, s.high))
	if weighted {
		s.w = kernels.MakeReals[T](n)
	}
	for i := range n {
		lambda := lpref.Big(s.t)
		if weighted {
			s.w.Set(i, lpref.Strength(rng, s.low, s.high))
			lambda.Mul(lambda, lpref.Big(s.w.At(i)))
		}
		size := lpref.Float(ref.Threshold(lambda)) * lpref.Distance(rng, 2-math.Log2(s.eps))
		size = min(max(size, 4*s.step), s.largest)
		sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
		if parts := kernels.Parts(s.x[i : i+1]); parts.Len() == 2 {
			parts.Set(0, size*cos)
			parts.Set(1, size*sin)
		} else {
			parts.Set(0, math.Copysign(size, sin))
		}
		re, im := lpParts(s.x, i)
		a := lpAnswer{modulus: lpHypot(lpref.Big(re), lpref.Big(im))}
		a.gain, a.excess = ref.Solve(a.modulus, lambda)
		s.answers = append(s.answers, a)
	}
	return s
}

func (s *lpSample[T]) prox(e *lp.Exponent) []T {
	z := make([]T, len(s.x))
	if s.w.Len() > 0 {
		kernels.LpWeighted(z, s.x, s.w, e, s.t)
	} else {
		kernels.Lp(z, s.x, e, s.t)
	}
	return z
}

// certify checks z[i:j].
func (s *lpSample[T]) certify(e *lp.Exponent, z []T, i, j int) (bound, undecided float64) {
	if s.w.Len() > 0 {
		return kernels.LpResidualWeighted(z[i:j], s.x[i:j], s.w.Slice(i, j), e, s.t)
	}
	return kernels.LpResidual(z[i:j], s.x[i:j], e, s.t)
}

// error returns the error of z[i] less some subnormal steps, relative to |x[i]|.
// Within zone of the threshold it takes the nearer side.
func (s *lpSample[T]) error(z []T, i int, zone, steps float64) float64 {
	a := s.answers[i]
	zRe, zIm := lpParts(z, i)
	xRe, xIm := lpParts(s.x, i)
	from := func(gain *big.Float) float64 {
		d := lpHypot(lpref.Error(zRe, xRe, gain), lpref.Error(zIm, xIm, gain))
		return lpref.Float(d.Quo(d.Sub(d, lpref.Big(steps*s.step)), a.modulus))
	}
	switch {
	case a.excess > zone:
		return from(a.gain)
	case a.excess < -zone:
		return from(lpref.Big(0))
	}
	return min(from(a.gain), from(lpref.Big(0)))
}

// eachLpSample calls test on samples of the plain and the weighted kernel.
func eachLpSample[T kernels.Scalar](t *testing.T, exponents int, test func(t *testing.T, p float64, s []*lpSample[T])) {
	t.Helper()
	if testing.Short() {
		exponents = 4
	}
	rng := rand.New(rand.NewPCG(5, 4))
	for _, p := range lpref.Exponents(rng, exponents) {
		ref := lpref.New(p)
		var samples []*lpSample[T]
		for i := range 8 {
			samples = append(samples, newLpSample[T](rng, ref, i%2 == 1, 40))
		}
		testkit.EachTarget(t, func(t *testing.T) { test(t, p, samples) })
	}
}

func TestLpKeepsItsBound(t *testing.T) {
	t.Run("float64", testLpKeepsItsBound[float64])
	t.Run("float32", testLpKeepsItsBound[float32])
	t.Run("complex128", testLpKeepsItsBound[complex128])
	t.Run("complex64", testLpKeepsItsBound[complex64])
}

func testLpKeepsItsBound[T kernels.Scalar](t *testing.T) {
	worst := map[bool]float64{}
	eachLpSample(t, 22, func(t *testing.T, p float64, samples []*lpSample[T]) {
		for j, e := range []*lp.Exponent{lpNew(t, p), lpNew(t, p, lp.Tolerance(1e-11)), lpNew(t, p, lp.Tolerance(1e-4))} {
			bound := e.Bound()
			if kernels.IsNarrow[T]() {
				bound = e.Bound32()
			}
			for _, s := range samples {
				z := s.prox(e)
				for i, a := range s.answers {
					err := s.error(z, i, 8*s.eps, 2)
					if !(err <= bound) || a.excess < -8*s.eps && z[i] != 0 {
						t.Errorf("p = %v, t = %v, x = %v, weighted %v: %v errs by %.2f bounds, %.3g from the threshold",
							p, s.t, s.x[i], s.w.Len() > 0, z[i], err/bound, a.excess)
					}
					if weighted := s.w.Len() > 0; j == 0 {
						worst[weighted] = max(worst[weighted], err/s.eps)
					}
				}
			}
		}
	})
	t.Logf("the worst error is %.2f eps, and %.2f eps with weights", worst[false], worst[true])
}

func TestLpThresholdIsTheLastZero(t *testing.T) {
	rng := rand.New(rand.NewPCG(6, 4))
	for _, p := range lpref.Exponents(rng, 10) {
		e := lpNew(t, p)
		testkit.EachTarget(t, func(t *testing.T) {
			for range 1000 {
				lambda := lpref.Strength(rng, -1074, 1024)
				tau := e.Threshold(lambda)
				z := []float64{-tau, math.Nextafter(tau, math.Inf(1))}
				kernels.Lp(z, z, e, lambda)
				if z[0] != 0 || z[1] == 0 && e.Jump(lambda) > 0x1p-1074 {
					t.Fatalf("p = %v, λ = %v: the threshold %v and the next number give %v", p, lambda, tau, z)
				}
			}
		})
	}
}

func TestLpAgreesWithRationalForms(t *testing.T) {
	for fraction, radical := range map[[2]int]func(y, lambda float64) float64{{1, 2}: lp.Half, {2, 3}: lp.TwoThirds, {4, 5}: nil} {
		rng := rand.New(rand.NewPCG(7, 4))
		r, err := lp.NewRational(fraction[0], fraction[1])
		if err != nil {
			t.Fatal(err)
		}
		x, z := make([]float64, 500), make([]float64, 500)
		for i := range x {
			x[i] = r.Exponent().Threshold(0.8) * lpref.Distance(rng, 48)
		}
		kernels.Lp(z, x, r.Exponent(), 0.8)
		for i, y := range x {
			want, err := r.Prox(y, 0.8)
			if tol := 0x1p-50 * y; err != nil || math.Abs(z[i]-want) > tol || radical != nil && math.Abs(z[i]-radical(y, 0.8)) > tol {
				t.Errorf("p = %v, y = %v: the kernel gives %v, the hypergeometric form %v, %v", fraction, y, z[i], want, err)
			}
		}
	}
}
