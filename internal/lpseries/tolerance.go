package lpseries

import (
	"math"

	"github.com/proxkernel/prox/internal/dd"
)

// Rounding is the error of a kernel with the full polynomial, in units of ε·|y|.
const Rounding = 4

// fitWithin returns the cheapest polynomial whose kernel errs by at most
// tol·|y|, or the full one, and the bound that it keeps.
func fitWithin[F float32 | float64](k *Constants, tol float64) (c Call[F], bound float64) {
	eps := formatOf[F]().eps()
	full, rounding := fit[F](k, 0.3*eps), Rounding*eps
	for target := 0.9 * (tol - rounding); target > eps; target /= 2 {
		short := fit[F](k, target)
		if short.cost() >= full.cost() {
			break
		}
		if bound := rounding + distance(&short, &full); bound <= tol {
			return short, bound
		}
	}
	return full, rounding
}

// distance bounds the difference between w·P by a and by b, over 0 ≤ w ≤ 1.
//
// That difference is a polynomial in the higher of their roots. One of degree n
// is at most 1/cos(πn/2m) times its largest value at m + 1 Chebyshev points
// (Ehlich and Zeller). With m = 4n the factor is below 1.083; the rest of 1.09
// covers the rounding of the points.
func distance[F float32 | float64](a, b *Call[F]) float64 {
	in := newInterval(float64(a.Ratio), max(a.Roots, b.Roots))
	degree := 1<<in.roots + max((len(a.Series)-1)<<(in.roots-a.Roots), (len(b.Series)-1)<<(in.roots-b.Roots))
	worst := 0.0
	for i := range 4*degree + 1 {
		x := dd.Of(math.Cos(math.Pi * float64(i) / float64(4*degree)))
		s := in.half.Mul(x).Add(in.mid)
		worst = max(worst, math.Abs(a.at(s, in.roots).Sub(b.at(s, in.roots)).Mul(in.weight(x)).Hi))
	}
	return 1.09 * worst
}

// at returns c's polynomial where (1 − Ratio·w)^(1/2^roots) is s.
func (c *Call[F]) at(s dd.Float, roots int) (sum dd.Float) {
	for range roots - c.Roots {
		s = s.Mul(s)
	}
	u := s.Plus(-float64(c.Mid))
	for _, coefficient := range c.Series {
		sum = sum.Mul(u).Plus(float64(coefficient))
	}
	return sum
}

// cost returns the time that c's polynomial takes, in Horner steps.
func (c *Call[F]) cost() int { return c.Roots*formatOf[F]().rootCost + len(c.Series) }
