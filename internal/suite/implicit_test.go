package suite

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/penalty"
)

// The tests here take the entries whose prox is the root of an equation over the whole range
// of each type. A result must be within a few roundings of a change of sign of the equation.

// exp returns e^a to about 25 digits. Past ±20000 it is only huge or tiny.
func (a long) exp() long {
	v := min(max(a.rounded(), -20000), 20000)
	if math.Abs(v) == 20000 {
		a = exactly(v)
	}
	n := math.Round(v / math.Ln2)
	rest := a.minus(ln2.times(exactly(n)))
	e := dd.Sum(rest.rounded(), rest.minus(exactly(rest.rounded())).rounded()).Exp()
	return long{newLong().SetMantExp(fromPair(e).Float, int(n))}
}

// fineLog is log to about 25 digits.
func (a long) fineLog() long {
	rough := a.log()
	return rough.plus(a.over(rough.exp()).minus(one))
}

func fromPair(v dd.Float) long { return exactly(v.Hi).plus(exactly(v.Lo)) }

var ln2 = fromPair(dd.Of(2).Log())

// slopes has the derivative of a function and that of its conjugate, which is its inverse.
// They are infinite outside their domains.
type slopes struct {
	f            prox.Functional
	primal, dual func(z long) long
}

func oddPower(factor, base, exponent long) long {
	if base.Sign() == 0 {
		return zero
	}
	return factor.times(base.abs().fineLog().times(exponent).exp()).times(exactly(float64(base.Sign())))
}

var implicits = map[string]func(r *rand.Rand) slopes{
	"Entropy": func(*rand.Rand) slopes {
		return slopes{penalty.Entropy{}, func(z long) long {
			if z.Sign() <= 0 {
				return exactly(math.Inf(-1))
			}
			return one.plus(z.fineLog())
		}, func(p long) long { return p.minus(one).exp() }}
	},
	"Logistic": func(*rand.Rand) slopes {
		return slopes{penalty.Logistic{}, func(z long) long {
			if z.abs().less(exactly(0x1p-40)) {
				return z.half().minus(one).half()
			}
			return zero.minus(one.over(one.plus(z.exp())))
		}, func(p long) long {
			if p.Sign() >= 0 || one.plus(p).Sign() <= 0 {
				return exactly(math.Copysign(math.Inf(1), p.rounded()+0.5))
			}
			return one.plus(p).over(p.abs()).fineLog()
		}}
	},
	"Lp": func(r *rand.Rand) slopes {
		p := 1 + math.Exp([]float64{1, 1, 5, 30}[r.IntN(4)]*between(r, -1, 1))
		degree := exactly(p)
		return slopes{penalty.Lp{P: p},
			func(z long) long { return oddPower(degree, z, degree.minus(one)) },
			func(q long) long { return oddPower(one, q.over(degree), one.over(degree.minus(one))) }}
	},
}

func TestRootsOverTheWholeRange(t *testing.T) {
	for name, entry := range implicits {
		t.Run(name, func(t *testing.T) {
			eachType(t, func(t *testing.T) { checkRoots[float64](t, entry) }, func(t *testing.T) { checkRoots[float32](t, entry) }, nil, nil)
		})
	}
}

func checkRoots[T float32 | float64](t *testing.T, entry func(r *rand.Rand) slopes) {
	r, trials := rand.New(rand.NewPCG(4, *seedFlag)), 100
	if testing.Short() {
		trials = 10
	}
	most, least, _ := format[T]()
	for range trials {
		s, sizes := entry(r), drawSizes[T](r, 3)
		x, step, scale := T(sizes[0]*float64(1-2*r.IntN(2))), sizes[1], []float64{1, sizes[2]}[r.IntN(2)]
		if r.IntN(3) == 0 {
			x, step, scale = T(8*r.NormFloat64()), math.Exp(3*r.NormFloat64()), 1
		}
		if product := scale * step; product < 0x1p-1022 || product > math.MaxFloat64 {
			scale = 1
		}
		op, z := mustNew[T](t, prox.Scale(scale, s.f), nil, 1), make([]T, 2)
		if err := errors.Join(op.Prox(z[:1], []T{x}, step), op.ConjugateProx(z[1:], []T{x}, step)); err != nil {
			t.Fatal(err)
		}
		for k, slope := range []func(z long) long{
			func(z long) long { return exactly(scale).times(s.primal(z)) },
			func(q long) long { return s.dual(q.over(exactly(scale))) },
		} {
			excess := func(z long) int { return z.minus(exactly(float64(x))).plus(exactly(step).times(slope(z))).Sign() }
			got := min(max(float64(z[k]), -most), most)
			if got == got {
				width := exactly(12*vec.Epsilon[T]()*math.Abs(got) + 12*vec.Epsilon[T]()*math.Abs(float64(x)) + 4*least)
				if (got == -most || excess(exactly(got).minus(width)) <= 0) && (got == most || excess(exactly(got).plus(width)) >= 0) {
					continue
				}
			}
			t.Errorf("%s of %v·%#v at %v and step %v is %v", []string{"the prox", "the conjugate prox"}[k], scale, s.f, x, step, z[k])
		}
	}
}

// Far from the origin a prox is much smaller than its argument, and still has its own digits.
func TestSmallRootsKeepTheirDigits(t *testing.T) {
	testkit.EachTarget(t, func(t *testing.T) {
		for _, c := range []struct {
			f             prox.Functional
			x, step, want float64
		}{
			{penalty.Entropy{}, -99, 1, math.Exp(-100)},
			{penalty.Entropy{}, 0, 1e300, 1 / math.E},
			{penalty.Logistic{}, 0, 1e-200, 0.5e-200},
			{penalty.Logistic{}, -1e100, 1e200, 100 * math.Ln10},
			{penalty.Lp{P: 3}, 3e200, 1, 1e100},
			{penalty.Lp{P: 1.5}, 1.5e-100, 1, 1e-200},
			{penalty.Lp{P: 1.5}, 1.5e200, 1e300, 1e-200},
			{prox.Conjugate(penalty.Entropy{}), 1e300, 1, 1 + 300*math.Ln10},
			{prox.Conjugate(prox.Scale(1e307, penalty.Entropy{})), 0, 1e-307, -1e-307 / math.E},
			{prox.Conjugate(penalty.Logistic{}), 100, 1, -math.Exp(-100)},
		} {
			z := []float64{c.x}
			if err := mustNew[float64](t, c.f, nil, 1).Prox(z, z, c.step); err != nil || !(math.Abs(z[0]/c.want-1) < 1e-12) {
				t.Errorf("%#v at %v and step %v: got %v (error: %v), want %v", c.f, c.x, c.step, z[0], err, c.want)
			}
		}
	})
}
