package bench

import (
	"math"
	"math/cmplx"

	"golang.org/x/exp/constraints"
	"gonum.org/v1/gonum/floats"
)

// The loops here are what a Go programmer would write. They are kept from
// being inlined, as a function in a library would be.

//go:noinline
func plainSoft[F constraints.Float](dst, x []F, t F) {
	for i, v := range x {
		switch {
		case v > t:
			dst[i] = v - t
		case v < -t:
			dst[i] = v + t
		default:
			dst[i] = 0
		}
	}
}

//go:noinline
func plainSoftWeighted[F constraints.Float](dst, x, w []F, t F) {
	for i, v := range x {
		dst[i] = v - min(max(v, -t*w[i]), t*w[i])
	}
}

//go:noinline
func plainClip[F constraints.Float](dst, x []F, lo, hi F) {
	for i, v := range x {
		dst[i] = min(max(v, lo), hi)
	}
}

//go:noinline
func plainClipWeighted[F constraints.Float](dst, x, w []F, t F) {
	for i, v := range x {
		dst[i] = min(max(v, -t*w[i]), t*w[i])
	}
}

//go:noinline
func plainOrthant[F constraints.Float](dst, x []F) {
	for i, v := range x {
		dst[i] = max(v, 0)
	}
}

//go:noinline
func plainRadial[C constraints.Complex](dst, x []C, t float64) {
	for i, v := range x {
		z := complex128(v)
		if r := cmplx.Abs(z); r > t {
			dst[i] = C(complex(real(z)*(1-t/r), imag(z)*(1-t/r)))
		} else {
			dst[i] = 0
		}
	}
}

//go:noinline
func plainNewton[F constraints.Float](dst, x []F, p, t float64) {
	threshold := math.Pow(2*t*(1-p), 1/(2-p)) * (2 - p) / (2 * (1 - p))
	for i, v := range x {
		y := math.Abs(float64(v))
		if y <= threshold {
			dst[i] = 0
			continue
		}
		z := y
		for move := y; move > 1e-8*z; z -= move {
			pull := t * p * math.Pow(z, p-1)
			move = (z - y + pull) / (1 - (1-p)*pull/z)
		}
		dst[i] = F(math.Copysign(z, float64(v)))
	}
}

// gonumSoft is x − clip(x). gonum has no elementwise bound, so the clip is a loop.
func gonumSoft(dst, x []float64, t float64) {
	plainClip(dst, x, -t, t)
	floats.SubTo(dst, x, dst)
}

// gonumSoftWeighted builds the thresholds in dst, and then clips and subtracts.
func gonumSoftWeighted(dst, x, w []float64, t float64) {
	floats.ScaleTo(dst, t, w)
	plainClipWeighted(dst, x, dst, 1)
	floats.SubTo(dst, x, dst)
}
