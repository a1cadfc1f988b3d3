package lp

import (
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/lpseries"
)

const (
	// unitRoundoff is the relative error of one rounding.
	unitRoundoff = 0x1p-53
	// inflation covers the roundings in the arithmetic of a bound, and terms of
	// second order in those that it counts.
	inflation = 1 + 0x1p-30
)

// point is the prox of one y, reduced to finding z = x/y. That has no scale, so
// nothing overflows or underflows whatever y and λ are.
type point struct {
	k      *lpseries.Constants
	series *lpseries.Series

	undecided bool
	shrinks   bool    // the answer is neither 0 by the threshold nor y by λ = 0
	trivial   float64 // the answer otherwise

	// Set only if the point shrinks. Both are good to dd.PowerError.
	eps, rho dd.Float
}

func (e *Exponent) locate(y, lambda float64) (point, error) {
	pt := point{k: e.tables().Constants(), series: e.tables().Series()}
	size := math.Abs(y)
	switch {
	case !(size <= math.MaxFloat64):
		return pt, fmt.Errorf("lp: y = %v is not finite", y)
	case !(lambda >= 0 && lambda <= math.MaxFloat64):
		return pt, fmt.Errorf("lp: strength λ = %v is negative or not finite", lambda)
	case lambda == 0:
		pt.trivial = y
		return pt, nil
	}
	tau := e.Threshold(lambda)
	pt.undecided = size > 0 && math.Float64bits(size)-math.Float64bits(tau) <= 1
	if pt.shrinks = size > tau; pt.shrinks {
		power, n := pt.series.Power.At(size)
		strength, up := dd.Split(lambda)
		mantissa, down := dd.Split(size)
		// An ε below 2⁻⁴⁰⁰ may be overstated, by far less than any bound.
		scale := dd.Pow2(max(n+up-down, -500))
		pt.eps = power.Times(strength).Div(dd.Of(mantissa)).Times(pt.k.P * scale)
		pt.rho = pt.eps.Div(pt.k.Radius)
	}
	return pt, nil
}

// gap returns a positive lower bound on 1 − ρ, which is at least 0.3·q.
func (pt *point) gap() float64 { return pt.rho.Neg().Plus(1).Hi - 2*dd.PowerError }

// residual bounds the error of a z > 0 by |Φ(z)|/Φ′, with Φ(z) = z − 1 + ε·z^−q.
// Φ is convex, so between z and the root its slope is at least the lesser of
// Φ′(z) and its value at the jump, r/2. The bound is +Inf if z is so small that
// Φ falls there.
func (pt *point) residual(z float64) float64 {
	power, n := pt.series.Power.At(z)
	derivative := pt.eps.Mul(power).Ldexp(n)
	slope := min(1-pt.k.P/2, 1-pt.k.Q.Hi*derivative.Hi/z) - 8*unitRoundoff
	if !(slope > 0) {
		return math.Inf(1)
	}
	phi := dd.Sum(z, -1).Add(derivative).Hi
	return (math.Abs(phi) + 2*dd.PowerError*derivative.Hi + 0x1p-100) / slope * inflation
}

// estimate is a value of z = x/y.
type estimate struct {
	z, bound     float64
	terms, nodes int
	method       Method
}

// partialSum adds terms of the series until the rest is at most cut or there
// are limit of them. It returns what it added, with its rounding error in Lo,
// and the bound tₙ₊₁/(1 − ρ) on the rest.
func (pt *point) partialSum(cut float64, limit int) (sum dd.Float, terms int, tail float64) {
	rho, gap := pt.rho.Hi, pt.gap()
	for power := rho; ; power *= rho {
		term := float64(pt.series.Coefficient(terms+1) * power)
		if term <= cut*gap || terms == limit {
			return sum, terms, term / gap
		}
		// The terms fall, so this recovers the rounding error exactly.
		next := sum.Hi + term
		sum = dd.Float{Hi: next, Lo: sum.Lo + (term - (next - sum.Hi))}
		terms++
	}
}

// gain returns z = 1 − sum, but no less than its value at the jump. The exact z is
// never below that, so the error can only fall.
func (pt *point) gain(sum dd.Float) float64 { return max(1-sum.Hi-sum.Lo, pt.k.Floor.Hi) }

// seriesRounding bounds the rounding error of gain(partialSum).
//
// Term n carries n times the error of ρ, and n + 1 roundings: (2.04n + 1) units.
// The terms add up to d = 1 − z and Σ n·tₙ = d/Φ′ ≤ 2d, which gives 5.1·d
// units. The subtraction from 1 adds 2z, and the floor at most z.
const seriesRounding = 5.5 * unitRoundoff

// truncated sums the series up to limit terms, or fewer if they bring the bound
// within budget.
func (pt *point) truncated(budget float64, limit int) estimate {
	sum, terms, tail := pt.partialSum(max(budget/(inflation*inflation)-seriesRounding, unitRoundoff/1024), limit)
	z := pt.gain(sum)
	bound := (tail + seriesRounding) * inflation
	if terms >= lpseries.Tabulated {
		bound = max(bound, pt.residual(z))
	}
	return estimate{z: z, bound: bound, terms: terms, method: Series}
}

// seriesReaches reports whether 2^doublings terms bring the bound within budget.
func (pt *point) seriesReaches(budget float64, doublings int) bool {
	power := pt.rho.Hi
	for i := 0; i < doublings && power > 0x1p-200; i++ {
		power *= power
	}
	return pt.series.Coefficient(1<<doublings+1)*power < (budget-seriesRounding)*pt.gap()
}

// hybrid adds the Mellin–Barnes remainder to a few terms, with the coarsest
// quadrature rule whose residual is within budget, or else with the finest.
func (pt *point) hybrid(budget float64) (est estimate) {
	// The cap keeps κ finite where ρ underflows, and the remainder is 0 by then.
	kappa := min(-math.Log(pt.rho.Hi), 1000)
	if pt.rho.Hi > 0.5 {
		kappa = -math.Log1p(pt.rho.Plus(-1).Hi)
	}
	for i := range pt.series.Rules {
		rule := &pt.series.Rules[i]
		if rule.Accuracy > budget && i+1 < len(pt.series.Rules) {
			continue
		}
		sum, terms, _ := pt.partialSum(0, rule.Terms)
		rest, nodes := rule.Remainder(kappa, budget/8)
		sum.Lo += rest
		z := pt.gain(sum)
		if est = (estimate{z, pt.residual(z), terms, nodes, MellinBarnes}); est.bound <= budget {
			break
		}
	}
	return est
}
