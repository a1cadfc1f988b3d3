package suite

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

// The tests here hold the elementwise entries to their textbook definitions, in
// arithmetic so long that nothing overflows or cancels, over the whole range of
// each type.

// long is a number with enough digits for any sum of a few products of float64s.
type long struct{ *big.Float }

func newLong() *big.Float { return new(big.Float).SetPrec(6000) }

func exactly(v float64) long { return long{newLong().SetFloat64(v)} }

func (a long) plus(b long) long  { return long{newLong().Add(a.Float, b.Float)} }
func (a long) minus(b long) long { return long{newLong().Sub(a.Float, b.Float)} }
func (a long) times(b long) long { return long{newLong().Mul(a.Float, b.Float)} }
func (a long) over(b long) long  { return long{newLong().Quo(a.Float, b.Float)} }
func (a long) half() long        { return long{newLong().SetMantExp(a.Float, -1)} }
func (a long) abs() long         { return long{newLong().Abs(a.Float)} }
func (a long) root() long        { return long{newLong().Sqrt(a.Float)} }
func (a long) less(b long) bool  { return a.Cmp(b.Float) < 0 }

func (a long) rounded() float64 {
	v, _ := a.Float64()
	return v
}

// log has only the digits of a float64, but has them near 1 too.
func (a long) log() long {
	if d := a.minus(one); d.abs().less(exactly(0x1p-60)) {
		return d
	} else if d.abs().less(exactly(0.5)) {
		return exactly(math.Log1p(d.rounded()))
	}
	mantissa := long{newLong()}
	exponent := a.MantExp(mantissa.Float)
	return exactly(math.Log(mantissa.rounded()) + float64(exponent)*math.Ln2)
}

var zero, one, infinity = exactly(0), exactly(1), exactly(math.Inf(1))

// scalar is a function of one variable. A global minimiser of t·phi(z) + (z − x)²/2
// is among the candidates, which are its kinks and the stationary points of its pieces.
type scalar struct {
	f          prox.Functional
	phi        func(z long) long
	candidates func(x, t long) []long
	// even says that phi depends on |z| alone, and the rest is for x ≥ 0.
	even bool
	// size is that of the terms of phi(z), if they can cancel.
	size func(z long) long
}

func (s scalar) value(z long) long {
	if s.even {
		z = z.abs()
	}
	return s.phi(z)
}

func (s scalar) prox(x, t long) (best long) {
	if s.even && x.less(zero) {
		return zero.minus(s.prox(x.abs(), t))
	}
	least := infinity
	for _, z := range s.candidates(x, t) {
		if cost := t.times(s.value(z)).plus(z.minus(x).times(z.minus(x)).half()); cost.less(least) {
			best, least = z, cost
		}
	}
	return best
}

// largerRoot returns the larger z with z² − b·z − c = 0, or 0 if there is none.
func largerRoot(b, c long) long {
	square := b.half().times(b.half()).plus(c)
	if square.less(zero) {
		return zero
	}
	return b.half().plus(square.root())
}

// overOrZero returns a/b, or 0 where a piece has no curvature.
func overOrZero(a, b long) long {
	if b.Sign() == 0 {
		return zero
	}
	return a.over(b)
}

// scalars makes each entry from two positive parameters.
var scalars = map[string]func(p, q float64) scalar{
	"L0": func(_, _ float64) scalar {
		return scalar{f: penalty.L0{}, even: true,
			phi:        func(z long) long { return exactly(float64(z.Sign())) },
			candidates: func(x, _ long) []long { return []long{zero, x} },
		}
	},
	"ElasticNet": func(p, q float64) scalar {
		a, b := exactly(p), exactly(q)
		return scalar{f: penalty.ElasticNet{L1: p, L2: q}, even: true,
			phi:        func(z long) long { return a.times(z).plus(b.times(z).times(z).half()) },
			candidates: func(x, t long) []long { return []long{zero, x.minus(t.times(a)).over(one.plus(t.times(b)))} },
		}
	},
	"Huber": func(p, _ float64) scalar {
		delta := exactly(p)
		return scalar{f: penalty.Huber{Delta: p}, even: true,
			phi: func(z long) long {
				if z.less(delta) {
					return z.times(z).half()
				}
				return delta.times(z.minus(delta.half()))
			},
			candidates: func(x, t long) []long { return []long{x.over(one.plus(t)), x.minus(t.times(delta))} },
		}
	},
	"Hinge": func(_, _ float64) scalar {
		return scalar{f: penalty.Hinge{},
			phi:        func(z long) long { return one.minus(z).plus(one.minus(z).abs()).half() },
			candidates: func(x, t long) []long { return []long{x, one, x.plus(t)} },
		}
	},
	"SquaredHinge": func(_, _ float64) scalar {
		return scalar{f: penalty.SquaredHinge{},
			phi:        func(z long) long { return one.minus(z).times(one.minus(z).plus(one.minus(z).abs())).half() },
			candidates: func(x, t long) []long { return []long{x, x.half().plus(t).over(one.half().plus(t))} },
		}
	},
	"Quantile": func(p, _ float64) scalar {
		p = min(p, 1/p)
		tau := exactly(p)
		return scalar{f: penalty.Quantile{Tau: p},
			phi:        func(z long) long { return tau.times(z).plus(z.abs().minus(z).half()) },
			candidates: func(x, t long) []long { return []long{zero, x.minus(t.times(tau)), x.plus(t).minus(t.times(tau))} },
		}
	},
	"CappedL1": func(p, _ float64) scalar {
		ceiling := exactly(p)
		return scalar{f: penalty.CappedL1{Cap: p}, even: true,
			phi:        func(z long) long { return z.plus(ceiling).minus(z.minus(ceiling).abs()).half() },
			candidates: func(x, t long) []long { return []long{zero, x, x.minus(t)} },
		}
	},
	"LogBarrier": func(_, _ float64) scalar {
		return scalar{f: penalty.LogBarrier{},
			phi: func(z long) long {
				if z.Sign() <= 0 {
					return infinity
				}
				return zero.minus(z.log())
			},
			candidates: func(x, t long) []long { return []long{largerRoot(x, t)} },
		}
	},
	"Poisson": func(p, _ float64) scalar {
		c := exactly(p)
		return scalar{f: penalty.Poisson{Counts: []float64{p}},
			phi: func(z long) long {
				if z.Sign() <= 0 {
					return infinity
				}
				return z.minus(c.times(z.log()))
			},
			candidates: func(x, t long) []long { return []long{largerRoot(x.minus(t), t.times(c))} },
			size:       func(z long) long { return z.abs() },
		}
	},
	"Linear": func(p, _ float64) scalar {
		return scalar{f: penalty.Linear{C: []float64{p}},
			phi:        exactly(p).times,
			candidates: func(x, t long) []long { return []long{x.minus(t.times(exactly(p)))} },
		}
	},
	"MCP": func(p, q float64) scalar {
		lambda, gamma := exactly(p), exactly(q)
		return scalar{f: penalty.MCP{Lambda: p, Gamma: q}, even: true,
			phi: func(z long) long {
				if z.less(gamma.times(lambda)) {
					return lambda.times(z).minus(z.times(z).half().over(gamma))
				}
				return gamma.times(lambda).times(lambda).half()
			},
			candidates: func(x, t long) []long {
				return []long{zero, x, gamma.times(lambda), overOrZero(x.minus(t.times(lambda)).times(gamma), gamma.minus(t))}
			},
		}
	},
	"SCAD": func(p, q float64) scalar {
		q = 1 + max(q, 0x1p-52)
		lambda, gamma := exactly(p), exactly(q)
		far, taper := gamma.times(lambda), gamma.minus(one)
		return scalar{f: penalty.SCAD{Lambda: p, Gamma: q}, even: true,
			phi: func(z long) long {
				switch {
				case z.less(lambda):
					return lambda.times(z)
				case z.less(far):
					return far.times(z).minus(z.times(z).plus(lambda.times(lambda)).half()).over(taper)
				}
				return lambda.times(lambda).times(gamma.plus(one)).half()
			},
			candidates: func(x, t long) []long {
				return []long{zero, x, lambda, far, x.minus(t.times(lambda)), overOrZero(taper.times(x).minus(t.times(far)), taper.minus(t))}
			},
		}
	},
	"LogSum": func(p, _ float64) scalar {
		eps := exactly(p)
		return scalar{f: penalty.LogSum{Eps: p}, even: true,
			phi:        func(z long) long { return one.plus(z.over(eps)).log() },
			candidates: func(x, t long) []long { return []long{zero, largerRoot(x.minus(eps), x.times(eps).minus(t))} },
		}
	},
	"Box": func(p, q float64) scalar {
		lo, hi := exactly(-p), exactly(q)
		return scalar{f: set.Box{Lower: []float64{-p}, Upper: []float64{q}},
			phi:        func(z long) long { return exactly(indicate(!z.less(lo) && !hi.less(z))) },
			candidates: func(x, _ long) []long { return []long{x, lo, hi} },
		}
	},
	"LInfBall": func(p, _ float64) scalar {
		return scalar{f: set.LInfBall{Radius: p}, even: true,
			phi:        func(z long) long { return exactly(indicate(!exactly(p).less(z))) },
			candidates: func(x, _ long) []long { return []long{x, exactly(p)} },
		}
	},
}

func TestScalarsOverTheWholeRange(t *testing.T) {
	for name, entry := range scalars {
		t.Run(name, func(t *testing.T) {
			t.Run("float64", func(t *testing.T) { checkScalar[float64](t, entry) })
			t.Run("float32", func(t *testing.T) { checkScalar[float32](t, entry) })
			if entry(1, 1).even {
				t.Run("complex128", func(t *testing.T) { checkScalar[complex128](t, entry) })
				t.Run("complex64", func(t *testing.T) { checkScalar[complex64](t, entry) })
			}
		})
	}
}

// format is the largest and the smallest positive number of T, and the exponent of the first.
func format[T kernels.Scalar]() (most, least float64, reach int) {
	if kernels.IsNarrow[T]() {
		return math.MaxFloat32, math.SmallestNonzeroFloat32, 127
	}
	return math.MaxFloat64, math.SmallestNonzeroFloat64, 1023
}

// drawSizes returns numbers that are each near 1, near a common unit, near its square, or
// anywhere. The first may have any size that T holds, and the others go beyond
// the range of float32.
func drawSizes[T kernels.Scalar](r *rand.Rand, count int) []float64 {
	_, _, reach := format[T]()
	anywhere := func() int { return r.IntN(2*reach+20) - reach - 20 }
	unit := []int{0, anywhere(), anywhere() / 2, reach, -reach - 8}[r.IntN(5)]
	sizes := make([]float64, count)
	for i := range sizes {
		exponent := []int{0, unit, unit, 2 * unit, anywhere()}[r.IntN(5)] + r.IntN(5) - 2
		if exponent = min(max(exponent, -1020), 1020); i == 0 {
			exponent = min([]int{unit, unit, anywhere()}[r.IntN(3)]+r.IntN(5)-2, reach)
		}
		sizes[i] = math.Ldexp(between(r, 1, 1.99), exponent)
	}
	return sizes
}

func checkScalar[T kernels.Scalar](t *testing.T, entry func(p, q float64) scalar) {
	r, trials := rand.New(rand.NewPCG(1, *seedFlag)), 120
	if testing.Short() {
		trials = 10
	}
	most, least, _ := format[T]()
	var checks []func(t *testing.T)
	for range trials {
		sizes := drawSizes[T](r, 4)
		s, step := entry(sizes[2], sizes[3]), sizes[1]
		op, err := prox.New(s.f, space.Euclidean[T](1))
		if err != nil {
			t.Fatal(err)
		}
		x := fromComplex[T]([]complex128{complex(sizes[0]*float64(1-2*r.IntN(2)), sizes[0]*between(r, -1, 1))})
		re, im := exactly(real(toComplex(x)[0])), exactly(imag(toComplex(x)[0]))
		y := re
		if kernels.IsComplex[T]() {
			y = re.times(re).plus(im.times(im)).root()
		}
		// expect compares a call with the element that has x's phase and the length z.
		expect := func(what string, z long, call func(dst []T) error) {
			want := complex(z.rounded(), 0)
			if kernels.IsComplex[T]() && y.Sign() != 0 {
				want = complex(re.times(z).over(y).rounded(), im.times(z).over(y).rounded())
			}
			if z.abs().rounded() > most/2 && y.abs().less(z.abs()) {
				return
			}
			tolerance := y.abs().plus(z.abs()).times(exactly(12*vec.Epsilon[T]())).rounded() + 4*least
			checks = append(checks, func(t *testing.T) {
				dst := make([]T, 1)
				if err := call(dst); err != nil {
					t.Fatal(err)
				}
				if got := toComplex(dst)[0]; !(math.Abs(real(got-want)) <= tolerance && math.Abs(imag(got-want)) <= tolerance) {
					t.Errorf("%s of %#v at %v and step %v is %v, want %v", what, s.f, x, step, got, want)
				}
			})
		}
		z := s.prox(y, exactly(step))
		expect("the prox", z, func(dst []T) error { return op.Prox(dst, x, step) })
		expect("ProxEach", z, func(dst []T) error { return op.ProxEach(dst, x, []float64{step}) })
		// staysInside checks that rounding does not take a result out of its domain.
		staysInside := func(what string, z, value long, call func(dst, x []T, step float64) error, valueOf func([]T) (float64, error)) {
			if z.abs().rounded() < 0x1p100 && value.abs().rounded() < 0x1p500 {
				checks = append(checks, func(t *testing.T) {
					dst := make([]T, 1)
					err := call(dst, x, step)
					if got, valueErr := valueOf(dst); errors.Join(err, valueErr) != nil || !(math.Abs(got) <= math.MaxFloat64) {
						t.Errorf("%s of %#v at %v and step %v is %v, with the value %v", what, s.f, x, step, dst, got)
					}
				})
			}
		}
		staysInside("the feasible prox", z, s.value(z), op.Prox, op.Value)
		if op.Convex() {
			z := s.prox(y.over(exactly(step)), one.over(exactly(step)))
			q := y.minus(exactly(step).times(z))
			expect("the conjugate prox", q, func(dst []T) error { return op.ConjugateProx(dst, x, step) })
			staysInside("the feasible conjugate prox", q, q.times(z).minus(s.value(z)), op.ConjugateProx, op.ConjugateValue)
		}
		value, size := s.value(y), zero
		if s.size != nil {
			size = s.size(y)
		}
		tolerance := 12*vec.Epsilon[T]()*(math.Abs(value.rounded())+size.rounded()) + 1e-300
		if y.Sign() > 0 && y.rounded() < 0x1p-1022 && kernels.IsComplex[T]() {
			tolerance += 2 * value.rounded() * (least / y.rounded()) // the modulus is subnormal
		}
		checks = append(checks, func(t *testing.T) {
			got, err := op.Value(x)
			if err != nil || got != value.rounded() && !(math.Abs(got-value.rounded()) <= tolerance) {
				t.Errorf("the value of %#v at %v is %v, want %v (error: %v)", s.f, x, got, value.rounded(), err)
			}
		})
	}
	testkit.EachTarget(t, func(t *testing.T) {
		for _, check := range checks {
			check(t)
		}
	})
}
