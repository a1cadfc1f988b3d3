package solve

import (
	"errors"
	"fmt"
	"math"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Schedule is a summable sequence of tolerances, one for each update. [Geometric]
// and [Power] make one.
type Schedule struct{ first, ratio, exponent float64 }

// Geometric returns the schedule first·ratioᵏ, for 0 < ratio < 1.
func Geometric(first, ratio float64) Schedule { return Schedule{first: first, ratio: ratio} }

// Power returns the schedule first/(k + 1)^exponent, for an exponent above 1.
func Power(first, exponent float64) Schedule { return Schedule{first, 1, exponent} }

// At returns the tolerance of update k, counting from 0.
func (s Schedule) At(k int) float64 {
	return s.first * math.Pow(s.ratio, float64(k)) * math.Pow(float64(k)+1, -s.exponent)
}

func (s Schedule) check() error {
	if !(s.first > 0 && finite(s.first)) {
		return fmt.Errorf("the schedule starts at %v, want a finite positive tolerance", s.first)
	}
	if !(s.ratio > 0 && s.ratio < 1 || s.ratio == 1 && s.exponent > 1 && finite(s.exponent)) {
		return errors.New("the schedule is not summable: want a ratio between 0 and 1, or a finite exponent above 1")
	}
	return nil
}

// InexactLp is an ℓp operator that is only as accurate as a schedule asks.
//
// As a Problem's Operator it selects the [Plain] method. Update k then has the
// zeros and signs of the exact one, and lies within the schedule's k-th
// tolerance of it, or as near as rounding allows. The distance δ is certified
// and reported as Progress.CertifiedError, and for a step t below 1/L
//
//	objective⁺ ≤ objective − (1/t − L)·‖x⁺ − x‖²/2 + δ²/(2t).
//
// Its methods are those of the exact operator.
type InexactLp[T kernels.Scalar] struct {
	*prox.Operator[T]
	schedule Schedule
	variants []*prox.Operator[T] // ever more accurate, down to the exact one
}

// NewInexactLp returns the inexact operator of f, which is a penalty.Lp with
// P < 1, scaled or not.
func NewInexactLp[T kernels.Scalar](f prox.Functional, domain space.Space[T], schedule Schedule) (*InexactLp[T], error) {
	if err := schedule.check(); err != nil {
		return nil, fmt.Errorf("solve: %w", err)
	}
	op := &InexactLp[T]{schedule: schedule}
	// Tables take a while to build, so updates choose among a few.
	for _, tolerance := range []float64{1e-3, 1e-5, 1e-7, 1e-10, 1e-13, 0} {
		variant, err := prox.New(f, domain, prox.Tolerance(tolerance))
		if err != nil {
			return nil, err
		}
		op.variants, op.Operator = append(op.variants, variant), variant
	}
	zero := make([]T, domain.Len())
	if _, err := op.Certify(zero, zero, 1); err != nil {
		return nil, err
	}
	return op, nil
}

var errNotBuilt = errors.New("an InexactLp must come from NewInexactLp")

func (op InexactLp[T]) isBuilt() bool { return op.Operator != nil && op.variants != nil }

// Prox is that of the exact operator.
func (op InexactLp[T]) Prox(dst, x []T, step float64) error {
	if !op.isBuilt() {
		return errNotBuilt
	}
	return op.Operator.Prox(dst, x, step)
}

// Value is that of the exact operator.
func (op InexactLp[T]) Value(x []T) (float64, error) {
	if !op.isBuilt() {
		return 0, errNotBuilt
	}
	return op.Operator.Value(x)
}

// proxWithin sets dst to the prox of x with an error of at most allowed. It returns
// certified bounds on the error, in norm and in any entry.
func (op *InexactLp[T]) proxWithin(dst, x []T, step, allowed float64) (inNorm, inEntry float64, err error) {
	size := op.Space().Norm(x)
	for i, variant := range op.variants {
		last := i == len(op.variants)-1
		if !last && !(variant.ErrorBound()*size <= allowed) {
			continue
		}
		if err := variant.Prox(dst, x, step); err != nil {
			return 0, 0, err
		}
		c, err := variant.Certify(dst, x, step)
		if err != nil || last || c.Bound*size <= allowed && c.Bound < 1 {
			return c.Bound * size, c.Bound * kernels.MaxModulus(x), err
		}
	}
	panic("unreachable")
}
