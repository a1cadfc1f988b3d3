package lpseries

import (
	"math"
	"math/cmplx"

	"github.com/proxkernel/prox/internal/dd"
)

// Tabulated is the last n whose coefficient is correctly rounded. Later ones
// rest on package math, so their accuracy is measured and not proved.
const Tabulated = 129

// Series is z = 1 − Σ bₙρⁿ, where z = x/y solves (1 − z)·z^q = ε and ρ is ε
// over the radius of convergence.
type Series struct {
	// Power gives x^−q.
	Power dd.Power
	// Rules evaluate what a few terms leave out, the coarsest first.
	Rules [3]Rule

	q, r         float64
	coefficients [Tabulated + 1]float64
}

func (s *Series) init(k *Constants) {
	s.q, s.r = k.Q.Hi, k.R.Hi
	s.Power.Init(dd.Of(1), k.Q.Neg())

	// Γ(nr − 1)/(n!·Γ(nq)) is the product of (nq + i − 2)/i over 2 ≤ i ≤ n.
	scale := dd.Of(1) // radiusⁿ/n!, with a factor of 16ⁿ that keeps it in range
	for n := 1; n <= Tabulated; n++ {
		scale = scale.Mul(k.Radius).Times(16).Div(dd.Of(float64(n)))
		b, nq := scale, k.Q.Times(float64(n))
		for i := range n - 1 {
			b = b.Mul(nq.Plus(float64(i)))
		}
		s.coefficients[n] = math.Ldexp(b.Hi, -4*n)
	}
	s.initRules()
}

// Coefficient returns bₙ for n ≥ 1.
func (s *Series) Coefficient(n int) float64 {
	if n <= Tabulated {
		return s.coefficients[n]
	}
	return s.untabulated(n)
}

// untabulated is apart from Coefficient so that the compiler inlines that.
func (s *Series) untabulated(n int) float64 {
	x := float64(n)
	if s.q*x < asymptotic {
		return real(s.continued(complex(x, 0)))
	}
	// This is continued in real arithmetic, several times as fast.
	return math.Sqrt(s.q/(2*math.Pi*s.r*x)) / (s.r*x - 1) * math.Exp(binet(s.r*x)-binet(x)-binet(s.q*x))
}

// continued returns bₙ for a complex n with a real part above 1. The large
// factors of Stirling's formula cancel against the radius, so this is accurate
// however large n is.
func (s *Series) continued(n complex128) complex128 {
	q, r := complex(s.q, 0), complex(s.r, 0)
	return cmplx.Sqrt(q/(2*math.Pi*r*n)) / (r*n - 1) * stirling(r*n) / (stirling(n) * stirling(q*n))
}

// stirling returns Γ(x) over Stirling's approximation √(2π)·x^(x−½)·e^−x, for x
// in the right half-plane.
func stirling(x complex128) complex128 {
	shift := math.Ceil(max(asymptotic-real(x), 0))
	far := x + complex(shift, 0)
	ratio := cmplx.Exp(binet(far))
	if shift == 0 {
		return ratio
	}
	product := complex(math.Exp(shift), 0)
	for i := range int(shift) {
		product *= (x + complex(float64(i), 0)) / far
	}
	return ratio * cmplx.Pow(far/x, x-0.5) / product
}

// asymptotic is the real part from which binet is good to 3e-17.
const asymptotic = 10

// binet returns the logarithm of stirling for a large x.
func binet[T float64 | complex128](x T) T {
	inverse := 1 / x
	t := inverse * inverse
	return inverse * (1.0/12 + t*(-1.0/360+t*(1.0/1260+t*(-1.0/1680+t*(1.0/1188+t*(-691.0/360360+t*(1.0/156)))))))
}
