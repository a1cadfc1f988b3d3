// Package lp holds what the proximal operator of λ·|x|ᵖ, 0 < p < 1, needs for
// each exponent.
package lp

import (
	"fmt"

	"github.com/proxkernel/prox/internal/lpseries"
)

// Exponent holds the tables for one p. Make it with [New], once: it serves
// every λ and every element type, and is safe for concurrent use. The methods
// and the kernels panic on a nil or zero Exponent.
type Exponent lpseries.Exponent

// New returns the tables for 0 < p < 1. It takes about a millisecond.
func New(p float64) (*Exponent, error) {
	if !(p > 0 && p < 1) {
		return nil, fmt.Errorf("lp: exponent p = %v is not strictly between 0 and 1", p)
	}
	return (*Exponent)(lpseries.New(p)), nil
}

func (e *Exponent) tables() *lpseries.Exponent { return (*lpseries.Exponent)(e) }

// P returns the exponent.
func (e *Exponent) P() float64 { return e.tables().Constants().P }

// Threshold returns the largest |y| that maps to 0 at strength lambda. It is
// within an ulp of τ = (2λq)^(1/r)·r/(2q), where q = 1 − p and r = 2 − p, and
// every larger float64 exceeds τ. It is NaN if lambda is negative or NaN.
func (e *Exponent) Threshold(lambda float64) float64 { return e.tables().Threshold(lambda) }
