package lpseries

import "math"

// Check holds the constants of one residual check. Checks run in float64; the
// generator expects the type parameter.
type Check[F float64] struct {
	Call[F]

	// Pull turns (τ/z)ʳ into λp·z^−r.
	Pull F
	// Threshold is τ rounded down, and Beyond the next number.
	Threshold, Beyond F
	// With w = (τ/z)ʳ at most Reach, 1/Φ′ is at most the larger of Steepest and
	// Intercept + Gradient·w, everywhere between z and the root.
	Reach, Steepest, Intercept, Gradient F
}

// newCheck returns the parts of a Check that depend on p alone.
//
// Φ′ is 1 − (p/2)·w/jump, where jump is w at the jump. A rounded answer can lie
// below that, so a chord of the convex 1/Φ′ covers w up to 1.5·jump.
func newCheck(k *Constants) Check[float64] {
	const inflation = 1 + 0x1p-18 // for errors of second order, in float32 too
	jump := 1 / k.Q.Times(2).Mul(k.Gain).Hi
	atJump, atReach := inflation/(1-0.5*k.P), inflation/(1-0.75*k.P)
	gradient := 2 * (atReach - atJump)
	return Check[float64]{
		Pull:  max(k.Gain.Times(k.P).Hi, negligible),
		Reach: 1.5 * jump, Steepest: atJump, Intercept: atJump - gradient, Gradient: gradient / jump,
	}
}

// PrepareCheck is [Prepare] for a residual check.
func PrepareCheck(c *Check[float64], e *Exponent, lambda float64, degree int) {
	tau := e.Threshold(lambda)
	*c = e.check
	c.Threshold, c.Beyond = tau, tau
	if lambda > 0 {
		c.Beyond = math.Nextafter(tau, math.Inf(1))
	}
	Prepare(&c.Call, e, lambda, degree)
}
