package main

import (
	"math"
	"math/cmplx"
)

// These are the loops that one would write without the library.

func plainSoft(dst, x []float64) {
	for i, v := range x {
		dst[i] = v - min(max(v, -strength), strength)
	}
}

func plainOrthant(dst, x []float64) {
	for i, v := range x {
		dst[i] = max(v, 0)
	}
}

func plainRadialSoft(dst, x []complex128) {
	for i, z := range x {
		gain := max(1-strength/cmplx.Abs(z), 0)
		dst[i] = complex(gain*real(z), gain*imag(z))
	}
}

var lpThreshold = math.Pow(2*strength*(1-exponent), 1/(2-exponent)) * (2 - exponent) / (2 * (1 - exponent))

// lpGain returns the share of y ≥ 0 that the prox keeps, by Newton's method.
func lpGain(y float64) float64 {
	if y <= lpThreshold {
		return 0
	}
	z := y
	for move := y; move > 1e-8*z; z -= move {
		pull := strength * exponent * math.Pow(z, exponent-1)
		move = (z - y + pull) / (1 - (1-exponent)*pull/z)
	}
	return z / y
}

func plainLp(dst, x []float64) {
	for i, v := range x {
		dst[i] = lpGain(math.Abs(v)) * v
	}
}

func plainRadialLp(dst, x []complex128) {
	for i, z := range x {
		gain := lpGain(cmplx.Abs(z))
		dst[i] = complex(gain*real(z), gain*imag(z))
	}
}
