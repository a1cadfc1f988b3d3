package group

import (
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels/points"
)

// LongestCone is the most elements in a cone that goes side by side with others.
const LongestCone = longGroup

// TakesCones reports whether ProjectCones is the fastest way for points of n elements.
func TakesCones(n int) bool { return n >= 8 && n <= LongestCone && isa.Active != isa.Portable }

// ProjectCones projects each point onto ‖(x₁, x₂, …)‖ ≤ axis·x₀, where axis is 1 or −1. It takes x₁, x₂, …
// as a group whose radius is x₀, and leaves to redo the points that are out of range.
func ProjectCones(dst, x []float64, b points.Batch, axis float64, redo func(z []float64)) {
	p := partition[float64]{Batch: b, isCones: true}
	p.scaleTiles(dst, x, radii{}, gain{0.5, axis / 2, 1 + vec.Epsilon[float64]()}, func(_ int, z, _ []float64) { redo(z) })
}

// firsts sets dst to x₀ of the cones from first on, which are step apart.
func firsts[F float](dst, x []F, first, step int) {
	for k := range dst {
		dst[k] = x[(first+k)*step]
	}
}

// setHeights gives x₀ its new value. That is the new length of the rest, unless the point was
// in the cone but for rounding, or is yet to be redone.
func setHeights[F float](dst, old, lengths []F, first, step int, axis F) {
	slack := F(1 + 2*vec.Epsilon[F]())
	for k, length := range lengths {
		height := old[k]
		if length > slack*axis*height {
			height = axis*max(length, 0) + 0
		}
		dst[(first+k)*step] = height
	}
}
