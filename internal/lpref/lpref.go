// Package lpref solves the ℓp prox in math/big, for tests. It shares no code
// with the library, and finds the root by Newton's method.
package lpref

import (
	"math"
	"math/big"
)

// precision leaves 100 good bits after the worst cancellation, at p = 1 − 2⁻⁵³.
const precision = 192

// Big returns x at the working precision.
func Big(x float64) *big.Float { return fresh().SetFloat64(x) }

func fresh() *big.Float { return new(big.Float).SetPrec(precision) }

func add(a, b *big.Float) *big.Float { return fresh().Add(a, b) }
func sub(a, b *big.Float) *big.Float { return fresh().Sub(a, b) }
func mul(a, b *big.Float) *big.Float { return fresh().Mul(a, b) }
func quo(a, b *big.Float) *big.Float { return fresh().Quo(a, b) }

// Float returns the float64 nearest to x.
func Float(x *big.Float) float64 {
	f, _ := x.Float64()
	return f
}

// Solver solves the problem for one p.
type Solver struct {
	p, q, r, one *big.Float
	ln2          *big.Float
	taylor       [14]*big.Float // 1/n!
	logK         *big.Float     // τʳ = K·λ
}

// New returns the solver for 0 < p < 1.
func New(p float64) *Solver {
	s := &Solver{p: Big(p), one: Big(1), ln2: Big(0)}
	s.q, s.r = sub(s.one, s.p), sub(Big(2), s.p)
	for n := 1; n < precision; n++ {
		s.ln2 = add(s.ln2, quo(Big(math.Ldexp(1, -n)), Big(float64(n))))
	}
	s.taylor[0] = s.one
	for n := 1; n < len(s.taylor); n++ {
		s.taylor[n] = quo(s.taylor[n-1], Big(float64(n)))
	}
	twiceQ := add(s.q, s.q)
	s.logK = add(s.log(twiceQ), mul(s.r, s.log(quo(s.r, twiceQ))))
	return s
}

func (s *Solver) exp(x *big.Float) *big.Float {
	const halvings = 10
	n := math.Round(Float(x) / math.Ln2)
	t := sub(x, mul(s.ln2, Big(n)))
	t.SetMantExp(t, -halvings)
	sum, scratch := Big(0), fresh()
	for i := len(s.taylor) - 1; i >= 0; i-- {
		sum.Add(scratch.Mul(sum, t), s.taylor[i])
	}
	for range halvings {
		sum, scratch = scratch.Mul(sum, sum), sum
	}
	return sum.SetMantExp(sum, int(n))
}

// log corrects the float64 logarithm by three terms of ln(1 + d).
func (s *Solver) log(x *big.Float) *big.Float {
	mantissa := fresh()
	n := x.MantExp(mantissa)
	guess := math.Log(Float(mantissa))
	d := sub(mul(mantissa, s.exp(Big(-guess))), s.one)
	correction := sub(d, mul(mul(d, d), sub(Big(0.5), Big(Float(d)/3))))
	return add(add(Big(guess), correction), mul(s.ln2, Big(float64(n))))
}

// Threshold returns τ for lambda > 0.
func (s *Solver) Threshold(lambda *big.Float) *big.Float {
	return s.exp(quo(add(s.logK, s.log(lambda)), s.r))
}

// Solve returns x/y for the minimiser x other than 0, and ln(y/τ), for positive
// y and lambda. That minimiser is the answer if ln(y/τ) > 0. Otherwise the
// answer is 0, and gain is its value at the threshold.
func (s *Solver) Solve(y, lambda *big.Float) (gain *big.Float, excess float64) {
	logLoad := sub(s.log(lambda), mul(s.r, s.log(y)))
	excess = -Float(add(logLoad, s.logK)) / Float(s.r)
	if excess <= 0 {
		return quo(add(s.q, s.q), s.r), excess
	}
	eps := mul(s.p, s.exp(logLoad))

	// z − 1 + ε·z^−q = 0, in float64 first, arranged so that nothing cancels.
	q, e, rest, z := Float(s.q), Float(eps), Float(sub(s.one, eps)), 1.0
	for range 12 {
		extra := e * math.Expm1(-q*math.Log(z))
		slope := q * (e + extra) / z
		z = (rest - extra - slope*z) / (1 - slope)
	}
	// One step in full precision doubles the digits.
	root := Big(z)
	pull := quo(eps, s.exp(mul(s.q, s.log(root))))
	step := quo(add(sub(root, s.one), pull), sub(s.one, quo(mul(s.q, pull), root)))
	if !(math.Abs(Float(step)) <= 1e-12*z) {
		panic("lpref: Newton's method has not converged")
	}
	return sub(root, step), excess
}

// Error returns |x − gain·y|.
func Error(x, y float64, gain *big.Float) *big.Float {
	d := sub(Big(x), mul(Big(y), gain))
	return d.Abs(d)
}
