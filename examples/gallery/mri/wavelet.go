package main

import (
	"github.com/proxkernel/prox"
)

const levels = 4

// haar returns the orthogonal Haar transform of a side×side image. It works in
// place, so each coefficient stays at a corner of the block that it describes.
func haar(side int) prox.Frame[complex64] {
	// mix transforms each 2×2 block of the pixels that are gap apart, and is its own inverse.
	mix := func(x []complex64, gap int) {
		for row := 0; row < side; row += 2 * gap {
			top, bottom := x[row*side:], x[(row+gap)*side:]
			for i := 0; i < side; i += 2 * gap {
				a, b := top[i]+top[i+gap], top[i]-top[i+gap]
				c, d := bottom[i]+bottom[i+gap], bottom[i]-bottom[i+gap]
				top[i], top[i+gap], bottom[i], bottom[i+gap] = (a+c)*0.5, (b+d)*0.5, (a-c)*0.5, (b-d)*0.5
			}
		}
	}
	return prox.Frame[complex64]{
		Apply: func(dst, x []complex64) {
			copy(dst, x)
			for level := range levels {
				mix(dst, 1<<level)
			}
		},
		Adjoint: func(dst, x []complex64) {
			copy(dst, x)
			for level := levels - 1; level >= 0; level-- {
				mix(dst, 1<<level)
			}
		},
	}
}
