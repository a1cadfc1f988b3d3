package lp

import (
	"errors"
	"fmt"
	"math"

	"github.com/proxkernel/prox/internal/dd"
	"github.com/proxkernel/prox/internal/lpseries"
)

// ErrTolerance is wrapped by the error for a tolerance that cannot be met.
var ErrTolerance = errors.New("lp: tolerance cannot be met")

// Exponent holds the tables for one p. Make it with [New], once: it serves
// every λ and every element type, and is safe for concurrent use. The methods
// and the kernels panic on a nil or zero Exponent.
type Exponent lpseries.Exponent

// An Option changes what [New] builds. The zero Option changes nothing.
type Option struct {
	tolerance    float64
	hasTolerance bool
}

// Tolerance lets the kernels err by tol·|y|, in return for a shorter polynomial.
// Which elements become 0 does not change, nor do the methods' answers.
// [Exponent.Bound] and [Exponent.Bound32] report the error bound that then holds.
// The least tolerance is 4·2⁻⁵².
func Tolerance(tol float64) Option { return Option{tol, true} }

// New returns the tables for 0 < p < 1. It takes about a millisecond.
func New(p float64, options ...Option) (*Exponent, error) {
	if !(p > 0 && p < 1) {
		return nil, fmt.Errorf("lp: exponent p = %v is not strictly between 0 and 1", p)
	}
	const least = lpseries.Rounding * 0x1p-52
	tol := least
	for _, o := range options {
		if o.hasTolerance {
			tol = o.tolerance
		}
	}
	if err := checkTolerance(tol); err != nil {
		return nil, err
	}
	if tol < least {
		return nil, fmt.Errorf("%w: %v is below the kernels' rounding error of %v", ErrTolerance, tol, least)
	}
	return (*Exponent)(lpseries.New(p, tol)), nil
}

func checkTolerance(tol float64) error {
	if !(tol > 0 && tol <= math.MaxFloat64) {
		return fmt.Errorf("lp: tolerance %v is not positive and finite", tol)
	}
	return nil
}

func (e *Exponent) tables() *lpseries.Exponent { return (*lpseries.Exponent)(e) }

// P returns the exponent.
func (e *Exponent) P() float64 { return e.tables().Constants().P }

// Bound returns b such that the float64 and complex128 kernels are within b·|y|
// and two subnormal steps of the exact answer, for every y and λ. It is at most
// the [Tolerance], and 4·2⁻⁵² without one.
func (e *Exponent) Bound() float64 {
	wide, _ := e.tables().Bounds()
	return wide
}

// Bound32 is [Exponent.Bound] for float32 and complex64. It is never below
// 4·2⁻²³, and otherwise at most the [Tolerance].
func (e *Exponent) Bound32() float64 {
	_, narrow := e.tables().Bounds()
	return narrow
}

// Threshold returns the largest |y| that maps to 0 at strength lambda. It is
// within an ulp of τ, and every larger float64 exceeds τ. It is NaN if lambda
// is negative or NaN.
func (e *Exponent) Threshold(lambda float64) float64 { return e.tables().Threshold(lambda) }

// Jump returns (2λq)^(1/r), the least magnitude of an answer other than 0. It
// is NaN if lambda is negative or NaN.
func (e *Exponent) Jump(lambda float64) float64 { return e.tables().Jump(lambda) }

// Minimisers returns the minimiser nearest to 0 and the farthest. They differ
// only at the threshold, that is for the two float64 on either side of τ, where
// they are 0 and the jump with the sign of y. It returns an error unless y is
// finite and lambda is finite and not negative.
func (e *Exponent) Minimisers(y, lambda float64) (nearest, farthest float64, err error) {
	pt, err := e.locate(y, lambda)
	switch {
	case err != nil:
		return 0, 0, err
	case pt.undecided:
		return 0, math.Copysign(e.Jump(lambda), y), nil
	case !pt.shrinks:
		return pt.trivial, pt.trivial, nil
	}
	x := pt.hybrid(unitRoundoff).z * y
	return x, x, nil
}

// Radius returns q^q/rʳ, the radius of convergence of the series in ε. At the
// threshold, ε is p·2^q times as large, and so always inside.
func (e *Exponent) Radius() float64 { return e.tables().Constants().Radius.Hi }

// Coefficient returns aₙ, which grows like Radius⁻ⁿ and so overflows for large
// n. It panics if n < 1.
func (e *Exponent) Coefficient(n int) float64 {
	growth := e.tables().Constants().Radius.Log().Times(-float64(n))
	log := dd.Of(e.ScaledCoefficient(n)).Log().Add(growth)
	if log.Hi > 1024*math.Ln2 {
		return math.Inf(1)
	}
	return log.Exp().Hi
}

// ScaledCoefficient returns aₙ·Radiusⁿ, which falls as n grows. It panics if
// n < 1.
func (e *Exponent) ScaledCoefficient(n int) float64 {
	if n < 1 {
		panic("lp: coefficients are numbered from 1")
	}
	return e.tables().Series().Coefficient(n)
}
