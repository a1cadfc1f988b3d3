// Package chain solves total variation problems along a chain, and their duals.
//
// The prox z of x is made of flat segments. Across the edge after element k it
// carries the tension u = Σ mᵢ(xᵢ − zᵢ) over i ≤ k, which is within the edge's
// strength t, is −t at a jump up and t at a jump down, and is 0 past the end.
package chain

import (
	"math"

	"github.com/proxkernel/prox/internal/scan/frame"
	"github.com/proxkernel/prox/kernels"
)

// Problem is to minimise Σ tᵢ|zᵢ₊₁ − zᵢ| + Σ mᵢ(zᵢ − xᵢ)²/2, within a frame.
type Problem struct {
	X []float64
	// Masses is nil for ones.
	Masses []float64
	// Strengths has one entry for each edge, or is nil if all are Strength.
	Strengths []float64
	Strength  float64
}

// edge returns the strength of the edge after element k.
func (p *Problem) edge(k int) float64 {
	switch {
	case k == len(p.X)-1:
		return 0
	case p.Strengths == nil:
		return p.Strength
	}
	return p.Strengths[k]
}

// Solve sets z, which is apart from X, to the minimiser in linear time.
//
// It finds one segment after another: short ones in a table made by vector code,
// and others by scanning ahead. Scans can cover the same ground again and again,
// so they have a budget, past which the slower but linear funnel takes over.
func (p *Problem) Solve(z []float64) {
	n := len(p.X)
	var t table
	if p.Masses == nil && p.Strengths == nil && n >= 4*window && kernels.Target() != "portable" {
		t.open()
		defer t.loan.Return()
	}
	start, tension, spent := 0, 0.0, 0
	for start < n {
		if t.loan != nil && start > 0 {
			start, tension = t.follow(z, p, start, tension)
		}
		if spent > 4*start+n+64 {
			p.funnel(z, start, tension)
			return
		}
		end, seen, level, sign := p.scan(start, tension)
		spent += seen - end
		for ; start < end; start++ {
			z[start] = level
		}
		tension = sign * p.edge(end-1)
	}
}

// scan finds the segment that begins at start with the given tension. It returns
// its end, how far it had to look, its level, and the sign of the tension after it.
// Looking that tension up here would turn the conditional moves into branches.
func (p *Problem) scan(start int, tension float64) (end, seen int, level, sign float64) {
	// Levels are relative to the first element, which keeps a flat signal exact.
	x, masses, strengths, t := p.X, p.Masses, p.Strengths, p.Strength
	first, sum, mass := x[start], 0.0, 0.0
	// The level lies between −depth and ceiling. Go's min needs no branch, and is
	// quicker than its max.
	depth, ceiling, floorAt, ceilingAt := math.Inf(1), math.Inf(1), start, start
	for k := start; ; k++ {
		m := frame.At(masses, k)
		sum, mass = sum+m*(x[k]-first), mass+m
		if k == len(x)-1 {
			t = 0
		} else if strengths != nil {
			t = strengths[k]
		}
		share := 1 / mass
		deep, high := ((t-tension)-sum)*share, (sum+(tension+t))*share
		if -deep > ceiling || -high > depth {
			if -deep > ceiling {
				return ceilingAt + 1, k + 1, first + ceiling, -1
			}
			return floorAt + 1, k + 1, first - depth, 1
		}
		if t == 0 {
			return k + 1, k + 1, first + (sum+tension)/mass, 0
		}
		if deep <= depth {
			floorAt = k
		}
		if high <= ceiling {
			ceilingAt = k
		}
		depth, ceiling = min(depth, deep), min(ceiling, high)
	}
}
