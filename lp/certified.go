package lp

import (
	"fmt"
	"math"
	"strconv"

	"github.com/proxkernel/prox/internal/dd"
)

// Method names the way in which an answer was found.
type Method int

const (
	// Exact means that no arithmetic was needed: the answer is 0 by the
	// threshold, or y because λ is 0.
	Exact Method = iota
	// Series is the Lagrange series with its a priori tail bound.
	Series
	// MellinBarnes is a short series plus its remainder as an integral,
	// certified by the residual.
	MellinBarnes
)

// String returns the name of the method.
func (m Method) String() string {
	switch m {
	case Exact:
		return "exact"
	case Series:
		return "series"
	case MellinBarnes:
		return "Mellin–Barnes"
	}
	return "Method(" + strconv.Itoa(int(m)) + ")"
}

// Certificate is an answer together with a proof of its accuracy.
type Certificate struct {
	// X is the answer.
	X float64
	// Bound is at least |X − exact|, rounding included.
	Bound float64
	// Terms counts the terms of the series, and Nodes the points of the
	// quadrature.
	Terms, Nodes int
	// Method is how X was found.
	Method Method
	// Undecided is set for the two float64 on either side of the threshold.
	// There 0 and the jump are equally good to rounding. X takes the side that
	// [Exponent.Threshold] gives, and Bound is its distance from the minimiser
	// on that side.
	Undecided bool
}

const (
	// The series is cheaper than the integral up to about 2^cheapDoublings terms.
	cheapDoublings = 7
	maxDoublings   = 20
	// MaxTerms is the most terms that the series is summed to.
	MaxTerms = 1 << maxDoublings
)

// Certified returns the prox of y at strength lambda with a bound of at most
// tol·|y|. It sums the series where that is cheap, and otherwise adds the
// Mellin–Barnes remainder to a few terms.
//
// Every tol from 1e-14 up can be met, unless tol·|y| is less than the smallest
// subnormal number. The error wraps [ErrTolerance] for one that cannot. It is
// also an error unless y is finite, lambda is finite and not negative, and tol
// is finite and positive.
func (e *Exponent) Certified(y, lambda, tol float64) (Certificate, error) {
	return e.certify(y, lambda, tol, func(pt point, budget float64) estimate {
		if pt.seriesReaches(budget, cheapDoublings) {
			if est := pt.truncated(budget, 1<<cheapDoublings); est.bound <= budget {
				return est
			}
		}
		return pt.hybrid(budget)
	})
}

// Series is [Exponent.Certified] by the series alone. Near the threshold that
// takes about 100/q terms at full precision, and it refuses at once if
// [MaxTerms] are too few.
func (e *Exponent) Series(y, lambda, tol float64) (Certificate, error) {
	return e.certify(y, lambda, tol, func(pt point, budget float64) estimate {
		if !pt.seriesReaches(budget, cheapDoublings) {
			// The bound of a long series is its residual, which may be twice its error.
			if budget = (budget + seriesRounding) / 3; !pt.seriesReaches(budget, maxDoublings) {
				return estimate{bound: math.Inf(1), method: Series}
			}
		}
		return pt.truncated(budget, MaxTerms)
	})
}

// MellinBarnes is [Exponent.Certified] by the hybrid alone, however far y is
// from the threshold.
func (e *Exponent) MellinBarnes(y, lambda, tol float64) (Certificate, error) {
	return e.certify(y, lambda, tol, func(pt point, budget float64) estimate { return pt.hybrid(budget) })
}

// PartialSum returns the series cut off after the given number of terms, from 0
// to [MaxTerms], with whatever bound that gives. It stops sooner once the rest
// is far below rounding. It checks y and lambda as [Exponent.Certified] does.
func (e *Exponent) PartialSum(y, lambda float64, terms int) (Certificate, error) {
	pt, err := e.locate(y, lambda)
	switch {
	case err != nil:
		return Certificate{}, err
	case terms < 0 || terms > MaxTerms:
		return Certificate{}, fmt.Errorf("lp: %d terms is not between 0 and %d", terms, MaxTerms)
	case !pt.shrinks:
		return Certificate{X: pt.trivial, Undecided: pt.undecided}, nil
	}
	return pt.certificate(y, pt.truncated(0, terms)), nil
}

// Residual returns a bound on |x − exact| for a claimed prox x of y, wherever
// it came from. The bound is at most about twice the true error if x is on the
// right side of the jump. At the threshold either minimiser counts as exact.
// It is an error unless x and y are finite and lambda is finite and not
// negative.
func (e *Exponent) Residual(x, y, lambda float64) (float64, error) {
	pt, err := e.locate(y, lambda)
	if err != nil {
		return 0, err
	}
	if !(math.Abs(x) <= math.MaxFloat64) {
		return 0, fmt.Errorf("lp: x = %v is not finite", x)
	}
	// The exact answer lies between 0 and y.
	bound := max(math.Abs(x), distance(x, y))
	if z := x / y; !pt.shrinks {
		bound = distance(x, pt.trivial)
	} else if z > 0 && z <= 2 {
		bound = min(bound, absolute(pt.residual(z)+unitRoundoff*z, y, 0))
	}
	if pt.undecided {
		// An ulp of y and of τ moves the root by at most twice as much.
		jump := distance(x, math.Copysign(e.Jump(lambda), y)) + absolute(6*unitRoundoff, y, 3)
		bound = min(bound, math.Abs(x), jump*inflation)
	}
	return bound, nil
}

// distance returns |a − b|, rounded up.
func distance(a, b float64) float64 {
	d := dd.Sum(a, -b)
	if d.Lo != 0 && (d.Lo > 0) == (d.Hi > 0) {
		return math.Nextafter(math.Abs(d.Hi), math.Inf(1))
	}
	return math.Abs(d.Hi)
}

// certify runs a method for z = x/y. Its error budget is tol, less the rounding of
// the product z·y.
func (e *Exponent) certify(y, lambda, tol float64, method func(pt point, budget float64) estimate) (Certificate, error) {
	pt, err := e.locate(y, lambda)
	if err == nil {
		err = checkTolerance(tol)
	}
	if err != nil {
		return Certificate{}, err
	}
	if !pt.shrinks {
		return Certificate{X: pt.trivial, Undecided: pt.undecided}, nil
	}
	size, allowed := math.Abs(y), min(tol, 1)
	if size < tiny {
		allowed = (math.Floor(allowed*steps(size)) - 0.5) / steps(size)
	}
	budget := allowed/(inflation*inflation) - unitRoundoff
	est := method(pt, budget)
	if !(est.bound <= budget) {
		return Certificate{}, fmt.Errorf("%w: %v by the %v method, at p = %v, y = %v and λ = %v",
			ErrTolerance, tol, est.method, pt.k.P, y, lambda)
	}
	return pt.certificate(y, est), nil
}

func (pt *point) certificate(y float64, est estimate) Certificate {
	return Certificate{
		X: est.z * y, Bound: absolute(est.bound+unitRoundoff*est.z, y, 0.5),
		Terms: est.terms, Nodes: est.nodes, Method: est.method, Undecided: pt.undecided,
	}
}

// tiny is a size of y above which no error bound is subnormal.
const tiny = 0x1p-900

// steps returns size < tiny as a multiple of the smallest subnormal number.
func steps(size float64) float64 { return math.Ldexp(size, 1074) }

// absolute returns relative·|y| plus some subnormal steps, rounded up.
func absolute(relative, y, extraSteps float64) float64 {
	size := math.Abs(y)
	if size < tiny {
		return math.Ceil(relative*inflation*steps(size)+extraSteps) * math.SmallestNonzeroFloat64
	}
	return relative * inflation * size
}
