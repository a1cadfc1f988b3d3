package lp

import (
	"fmt"
	"math"
	"math/big"

	"github.com/proxkernel/prox/internal/dd"
)

// MaxDenominator is the largest denominator of a [Rational].
const MaxDenominator = 256

// Rational is an exponent p = a/b. Every b-th term of its series then makes a
// generalised hypergeometric series, so that with M = 2b − a and ρ = ε/Radius
//
//	x/y = 1 − Σ aⱼεʲ·ₘ₊₁Fₘ(upperⱼ; lowerⱼ; ρᵇ), summed over j = 1, …, b.
//
// Make it with [NewRational]. It is safe for concurrent use.
type Rational struct {
	exponent *Exponent
	a, b     int
}

// NewRational returns the exponent a/b, for 0 < a < b. In lowest terms b may be
// at most [MaxDenominator].
func NewRational(a, b int) (*Rational, error) {
	if a <= 0 || b <= a {
		return nil, fmt.Errorf("lp: exponent %d/%d does not have 0 < a < b", a, b)
	}
	lowest := big.NewRat(int64(a), int64(b))
	a, b = int(lowest.Num().Int64()), int(lowest.Denom().Int64())
	if b > MaxDenominator {
		return nil, fmt.Errorf("lp: exponent %d/%d has a denominator above %d", a, b, MaxDenominator)
	}
	e, err := New(float64(a) / float64(b))
	return &Rational{e, a, b}, err
}

// Fraction returns a and b in lowest terms.
func (r *Rational) Fraction() (a, b int) { return r.a, r.b }

// Exponent returns the tables for the float64 nearest to a/b.
func (r *Rational) Exponent() *Exponent { return r.exponent }

// Parameters returns the M + 1 upper and the M lower parameters of the j-th
// hypergeometric function. It panics unless 1 ≤ j ≤ b.
func (r *Rational) Parameters(j int) (upper, lower []float64) {
	if j < 1 || j > r.b {
		panic(fmt.Sprintf("lp: hypergeometric function %d is not between 1 and %d", j, r.b))
	}
	// run appends (first/b + i)/n for 0 ≤ i < n, each with a single rounding.
	run := func(list []float64, first, n int) []float64 {
		for i := range n {
			list = append(list, float64(first+i*r.b)/float64(n*r.b))
		}
		return list
	}
	order, m := 2*r.b-r.a, r.b-r.a
	upper = run(append(make([]float64, 0, order+1), 1), order*j-r.b, order)
	lower = run(run(make([]float64, 0, order), (j+1)*r.b, r.b), m*j, m)
	return upper, lower
}

// Prox returns the prox of y at strength lambda by the hypergeometric form, to
// a few roundings of |y|. It takes ε and the threshold from [Rational.Exponent],
// and so agrees with the kernels at every scale. It returns an error unless y
// is finite and lambda is finite and not negative.
func (r *Rational) Prox(y, lambda float64) (float64, error) {
	pt, err := r.exponent.locate(y, lambda)
	if err != nil || !pt.shrinks {
		return pt.trivial, err
	}
	argument := dd.Of(1)
	for range r.b {
		argument = argument.Mul(pt.rho)
	}
	var sum dd.Float
	power := pt.rho
	for j := 1; j <= r.b; j++ {
		upper, lower := r.Parameters(j)
		sum = sum.Add(hypergeometric(upper, lower, argument.Hi).Mul(power).Times(pt.series.Coefficient(j)))
		power = power.Mul(pt.rho)
	}
	return pt.gain(sum) * y, nil
}

// hypergeometric sums a series whose first upper parameter is 1, which cancels
// the factorial, and whose terms fall at least as fast as the powers of x < 1.
func hypergeometric(upper, lower []float64, x float64) (sum dd.Float) {
	for k, term := 0.0, 1.0; term > unitRoundoff/8*(1-x); k++ {
		sum = sum.Plus(term)
		term *= x
		for i, below := range lower {
			term *= (upper[i+1] + k) / (below + k)
		}
	}
	return sum
}

// Half returns the prox of y at strength lambda for p = ½, from the roots of a
// cubic. It is NaN if either argument is, or if lambda is negative.
func Half(y, lambda float64) float64 {
	const sqrt3 = 1.7320508075688772935274463415058723669
	size := math.Abs(y)
	rho := lambda / size / math.Sqrt(size) * (0.75 * sqrt3)
	if !(rho > 0 && rho < math.Sqrt2/2*(1-4*unitRoundoff)) {
		return trivialProx(y, lambda, rho)
	}
	// This is ⅔·(1 + cos(2π/3 − ⅔·arccos ρ)), with the 1 taken out.
	sin, cos := math.Sincos(math.Asin(rho) / 3)
	return y * (1 - 2.0/3*sin*(sqrt3*cos+sin))
}

// TwoThirds returns the prox of y at strength lambda for p = ⅔, from the roots
// of a quartic. It is NaN if either argument is, or if lambda is negative.
//
// The float64 nearest to ⅔ is 4e-17 less, so New(2.0/3) solves a problem whose
// λ differs by a factor of |y|^4e-17. That shows only at extreme scales.
func TwoThirds(y, lambda float64) float64 {
	const atThreshold = 0.39685026299204986868792640981807706510 // 2^(−4/3)
	size := math.Abs(y)
	eps := lambda / size / math.Cbrt(size) * (2.0 / 3)
	if !(eps > 0 && eps < atThreshold*(1-4*unitRoundoff)) {
		return trivialProx(y, lambda, eps)
	}
	// t = ∛(x/y) solves t⁴ − t + ε = 0, with the resolvent a³ − 4εa − 1 = 0.
	c := math.Cbrt(0.5 + math.Sqrt(0.25-64.0/27*eps*eps*eps))
	a := c + 4.0/3*eps/c
	root := math.Sqrt(a)
	t := (root + math.Sqrt(2/root-a)) / 2
	return y * (1 - eps/t)
}

// trivialProx returns the answer where a closed form does not apply, which is y, 0
// or NaN. eps is any positive multiple of λ·|y|^−r.
func trivialProx(y, lambda, eps float64) float64 {
	switch {
	case !(lambda >= 0) || math.IsNaN(y):
		return math.NaN()
	case lambda == 0 || eps == 0 || math.IsInf(y, 0):
		return y
	}
	return 0
}
