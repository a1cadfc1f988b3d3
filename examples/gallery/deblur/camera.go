package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// scene is a test card: bars that get finer, rings, a diamond and dots.
func scene(x, y float64) float64 {
	switch r := math.Hypot(x+0.45, y+0.2); {
	case math.Abs(x) < 0.85 && math.Abs(y-0.6) < 0.25:
		return math.Mod(math.Floor(3*math.Exp(1.35*(x+0.85))), 2)
	case r < 0.4:
		return []float64{0.9, 0.1, 0.65, 1}[int(10*r)]
	case max(math.Abs(x-0.45), math.Abs(y+0.2)) < 0.14:
		return 0.05
	case math.Abs(x-0.45)+math.Abs(y+0.2) < 0.42:
		return 0.85
	case math.Abs(x) < 0.9 && math.Hypot(math.Remainder(x, 0.12), y+0.8) < 0.03-0.02*x:
		return 1
	}
	return 0.3
}

// camera is the linear map K on side×side images. Their pixels form one ring,
// row after row, so that a shift across or down is a rotation of the slice.
type camera struct {
	side int
	taps []float64 // a Gaussian, centred in the middle
	work []float64
}

func newCamera(side int) *camera {
	const width, radius = 2.6, 8
	taps := make([]float64, 2*radius+1)
	for i := range taps {
		d := float64(i-radius) / width
		taps[i] = math.Exp(-d * d / 2)
	}
	floats.Scale(1/floats.Sum(taps), taps)
	return &camera{side, taps, make([]float64, side*side)}
}

// photograph returns x blurred, with noise.
func (k *camera) photograph(x []float64) []float64 {
	const noise = 0.01
	y, random := make([]float64, len(x)), rand.New(rand.NewPCG(1, 1))
	k.blur(y, x)
	for i := range y {
		y[i] += noise * random.NormFloat64()
	}
	return y
}

// apply sets dst to K·x.
func (k *camera) apply(dst, x []float64) {
	n := len(x)
	k.blur(dst[:n], x)
	addShifted(floats.ScaleTo(dst[n:2*n], -1, x), 1, x, 1)
	addShifted(floats.ScaleTo(dst[2*n:], -1, x), 1, x, k.side)
}

// adjoint sets dst to Kᵀ·p.
func (k *camera) adjoint(dst, p []float64) {
	n := len(dst)
	k.blur(dst, p[:n])
	floats.Sub(dst, p[n:2*n])
	floats.Sub(dst, p[2*n:])
	addShifted(dst, 1, p[n:2*n], -1)
	addShifted(dst, 1, p[2*n:], -k.side)
}

// blur sets dst to B·x. B is symmetric.
func (k *camera) blur(dst, x []float64) {
	along := func(dst, x []float64, stride int) {
		clear(dst)
		for i, tap := range k.taps {
			addShifted(dst, tap, x, (i-len(k.taps)/2)*stride)
		}
	}
	along(k.work, x, 1)
	along(dst, k.work, k.side)
}

// addShifted adds a·x[i+shift] to each dst[i], round the ring.
func addShifted(dst []float64, a float64, x []float64, shift int) {
	n := len(x)
	shift = (shift + n) % n
	floats.AddScaled(dst[:n-shift], a, x[shift:])
	floats.AddScaled(dst[n-shift:], a, x[:shift])
}
