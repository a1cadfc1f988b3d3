package main

import (
	"math"

	"github.com/proxkernel/prox/examples/gallery/internal/demo"
)

// film returns a video of two balls that cross a street while the daylight fades and
// the windows light up, and the same video without the balls. That one has rank 2.
func film() (video, background []float64) {
	for k := range pictures {
		t := float64(k) / (pictures - 1)
		background = append(background, demo.Render(side, func(x, y float64) float64 { return street(x, y, t) })...)
		video = append(video, demo.Render(side, func(x, y float64) float64 {
			switch {
			case math.Hypot(x-(2.2*t-1.1), y-(0.9*math.Abs(math.Sin(7*t))-0.7)) < 0.12:
				return 1
			case math.Hypot(x-(1.1-2.2*t), y-(0.7-0.5*t)) < 0.09:
				return 0
			}
			return street(x, y, t)
		})...)
	}
	return video, background
}

// street returns the brightness of a row of houses at the time t, from 0 to 1.
func street(x, y, t float64) float64 {
	daylight, lamps := 1-0.4*t, 0.2+0.4*t
	house := math.Floor(2*x + 2)
	switch {
	case y < -0.6:
		return 0.3 * daylight
	case y > 0.1+0.2*math.Mod(3*house, 4)-0.2:
		return (0.9 - 0.2*y) * daylight
	case math.Sin(8*math.Pi*x-math.Pi/2) > 0 && math.Sin(24*y) > 0:
		return lamps
	}
	return (0.45 + 0.1*math.Mod(house, 2)) * daylight
}
