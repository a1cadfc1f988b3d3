package lpseries

import "math"

// Check holds the constants of one residual check.
type Check[F float32 | float64] struct {
	Call[F]

	// Threshold and Beyond are the numbers on either side of τ.
	Threshold, Beyond F
	// Slope turns w = (τ/z)ʳ into λp·z^−r.
	Slope F
	// HalfP is p/2 and Jump is w at the jump, so that Φ′ = 1 − HalfP·w/Jump.
	HalfP, Jump F
}

// PrepareCheck is [Prepare] for a residual check.
func PrepareCheck[F float32 | float64](c *Check[F], e *Exponent, lambda F, degree int) {
	Prepare(&c.Call, e, lambda, degree)
	k := e.Constants()
	// The floor keeps Slope·w normal, and is far below any rounding.
	c.Slope, c.HalfP = F(max(k.Gain.Times(k.P).Hi, 0x1p-60)), F(max(k.P, 0x1p-60)/2)
	c.Jump = F(0.5 / (k.Q.Hi * k.Gain.Hi))

	tau := e.Threshold(float64(lambda))
	c.Threshold, c.Beyond = F(tau), F(tau)
	switch {
	case lambda == 0:
	case formatOf[F]().precision == 53:
		c.Beyond = F(math.Nextafter(tau, math.Inf(1)))
	case float64(c.Threshold) > tau:
		c.Threshold = F(math.Nextafter32(float32(tau), 0))
	default:
		c.Beyond = F(math.Nextafter32(float32(tau), float32(math.Inf(1))))
	}
}
