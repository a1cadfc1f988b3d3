package demo

import (
	"math"
	"math/rand/v2"
)

// TestCard is a scene for Render: bars that get finer, rings, a diamond and dots.
func TestCard(x, y float64) float64 {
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

// AddNoise adds normal noise of this deviation to x, the same on every run, and returns x.
func AddNoise(x []float64, deviation float64) []float64 {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range x {
		x[i] += deviation * random.NormFloat64()
	}
	return x
}
