// Package lpseries builds the tables from which the vector kernels and package
// lp evaluate the ℓp prox, and turns them into the constants of one call.
//
// With q = 1 − p, r = 2 − p and τ the threshold, the prox of y > τ is
// y·(1 − w·P) where w = (τ/y)ʳ. As a function of w, P has a square-root branch
// point at 1/R, just past the threshold w = 1, with R = p·2^q. It is smooth in
// √(1 − R·w), and further square roots tame the logarithm that it approaches
// as p → 1, so a polynomial of modest degree reaches full precision.
package lpseries

import (
	"math"

	"github.com/proxkernel/prox/internal/dd"
)

// Constants are the numbers that depend on p alone.
type Constants struct {
	P      float64
	Q, R   dd.Float // 1 − p and 2 − p, exactly
	Floor  dd.Float // 2q/r, the jump over the threshold
	Ratio  dd.Float // p·2^q, the value of ε over the series' radius at the threshold
	Radius dd.Float // q^q/rʳ, the series' radius of convergence in ε
	Gain   dd.Float // (2q)^q/rʳ, so that ε = λp·y^−r = p·Gain·w
}

func newConstants(p float64) Constants {
	q, r := dd.Sum(1, -p), dd.Sum(2, -p)
	return Constants{
		P: p, Q: q, R: r,
		Floor:  q.Times(2).Div(r),
		Ratio:  dd.Of(2).Pow(q).Times(p),
		Radius: q.Pow(q).Div(r.Pow(r)),
		Gain:   q.Times(2).Pow(q).Div(r.Pow(r)),
	}
}

// Exponent holds the tables for one p. Its fields are unexported because
// package lp publishes a type with the same structure.
type Exponent struct {
	constants Constants
	threshold dd.Power // τ(λ), biased upward by its own error
	wide      kernel[float64]
	narrow    kernel[float32]
	series    Series
}

// New returns the tables for 0 < p < 1. The kernels may err by tol·|y| if that
// is more than their rounding.
func New(p, tol float64) *Exponent {
	e := &Exponent{constants: newConstants(p)}
	k := &e.constants

	// The bias keeps the computed τ at or above the true one. Rounding it down
	// then returns a representable τ exactly, and no y ≤ τ is ever active.
	inverse := dd.Of(1).Div(k.R)
	e.threshold.Init(k.Gain.Pow(inverse.Neg()).Mul(dd.Sum(1, dd.PowerError)), inverse)

	e.wide = newKernel[float64](k, tol)
	e.narrow = newKernel[float32](k, tol)
	e.series.init(k)
	return e
}

// Constants returns the numbers that depend on p alone.
// It panics if e is nil or did not come from New.
func (e *Exponent) Constants() *Constants {
	if e == nil || e.constants.P == 0 {
		panic("lp: the Exponent is nil or zero; make it with lp.New")
	}
	return &e.constants
}

// Bounds returns the errors, relative to |y|, that the float64 and the float32
// kernels keep.
func (e *Exponent) Bounds() (wide, narrow float64) {
	e.Constants()
	return e.wide.bound, e.narrow.bound
}

// Series returns the Lagrange series.
func (e *Exponent) Series() *Series {
	e.Constants()
	return &e.series
}

// Jump returns Floor·τ, or NaN if lambda is negative or NaN.
func (e *Exponent) Jump(lambda float64) float64 {
	if !(lambda > 0 && lambda <= math.MaxFloat64) {
		return e.Threshold(lambda)
	}
	floor := e.Constants().Floor
	tau, n := e.threshold.At(lambda)
	return math.Ldexp(tau.Mul(floor).Hi, n)
}

// Threshold returns the largest float64 that the kernels map to 0 at strength
// lambda, or NaN if lambda is negative or NaN.
func (e *Exponent) Threshold(lambda float64) float64 {
	e.Constants()
	switch {
	case lambda == 0 || math.IsInf(lambda, 1):
		return math.Abs(lambda)
	case !(lambda > 0):
		return math.NaN()
	}
	tau, n := e.threshold.At(lambda)
	m, shift, _ := roundDown(tau, 53)
	n += shift
	if n >= -1022 {
		return m * dd.Pow2(n)
	}
	return math.Floor(m*dd.Pow2(n+1074)) * math.SmallestNonzeroFloat64
}

// roundDown returns m in [1, 2) with the given number of bits, n and a
// remainder below one unit of m's last bit, such that x = (m + rest)·2ⁿ.
func roundDown(x dd.Float, precision int) (m float64, n int, rest float64) {
	bits := math.Float64bits(x.Hi)
	if x.Lo < 0 {
		bits--
	}
	down := math.Float64frombits(bits &^ (1<<(53-precision) - 1))
	m, n = dd.Split(down)
	return m, n, (x.Hi - down + x.Lo) * dd.Pow2(-n)
}
