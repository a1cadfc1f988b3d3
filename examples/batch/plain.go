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

// plainSimplex raises the level until no further element falls below it (Michelot's method).
func plainSimplex(dst, x []float64) {
	for first := 0; first < len(x); first += classes {
		point, level := x[first:first+classes], math.Inf(-1)
		for count, before := 0, -1; count != before; {
			sum := 0.0
			before, count = count, 0
			for _, v := range point {
				if v > level {
					sum, count = sum+v, count+1
				}
			}
			level = max(level, (sum-1)/float64(count))
		}
		for i, v := range point {
			dst[first+i] = max(v-level, 0)
		}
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
