// Package tv computes the prox of one-dimensional total variation, and of its conjugate.
//
// The problem is to minimise Σ tₖ|zₖ₊₁ − zₖ| + Σ mᵢ(zᵢ − xᵢ)²/2. Its solution z is made
// of flat segments. The dual variable uₖ = Σ mᵢ(xᵢ − zᵢ) over i ≤ k lies within ±tₖ, is
// −tₖ at a jump up and tₖ at a jump down, and is 0 at the last element. Isotonic
// regression is the same problem with uₖ in [0, ∞), so its conjugate is here too.
package tv

import (
	"math"

	"github.com/proxkernel/prox/internal/isotonic"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// problem is one such problem, scaled so that its sums cannot overflow.
type problem struct {
	x []float64
	// metric is m, or nil for ones.
	metric []float64
	// strengths is t, or nil if every tₖ is uniform.
	strengths []float64
	uniform   float64
	// monotone asks for isotonic regression, and conjugate for x − z in place of z.
	monotone, conjugate bool
}

// strength returns tₖ.
func (p *problem) strength(k int) float64 {
	switch {
	case k == len(p.x)-1:
		return 0
	case p.strengths == nil:
		return p.uniform
	}
	return p.strengths[k]
}

// isInexact reports whether the running sum of a segment, which is relative to its first
// element, may have cost the level digits.
func (p *problem) isInexact(start, end int, level float64) bool {
	return end-start > 8 && float64(end-start)*math.Abs(level-p.x[start]) > 128*math.Abs(level)
}

// write writes the segment from start to end, over which u goes from in to out.
func (p *problem) write(z []float64, start, end int, level, in, out float64) {
	switch {
	case p.conjugate:
		p.residual(z, start, end, level, in, out)
	case p.isInexact(start, end, level):
		vec.Fill(z[start:end], level+p.correction(start, end, level, in, out))
	default:
		for ; start < end; start++ {
			z[start] = level
		}
	}
}

// correction returns what the level of such a segment lacks.
func (p *problem) correction(start, end int, level, in, out float64) float64 {
	sum, weight := vec.Deviation(p.x, p.metric, start, end, level)
	return (sum + (in - out)) / weight
}

// solveMonotone is solve for isotonic regression.
func (p *problem) solveMonotone(z []float64) {
	if !p.conjugate {
		isotonic.Fit(z, p.x, p.metric)
		return
	}
	blocks, loan := isotonic.Pool(p.x, p.metric, 1) // x − z needs more digits than z
	defer loan.Return()
	start := 0
	for i := range blocks {
		p.residual(z, start, blocks[i].End, blocks[i].Mean(), 0, 0)
		start = blocks[i].End
	}
}

// solve writes the solution to z, which is apart from x, in linear time.
//
// It finds one segment after another: short ones in a table made by vector code, and
// others by scanning ahead, as Condat (2013) does. Scans can cover the same ground again
// and again, so they have a budget, past which the slower but linear tautString takes over.
func (p *problem) solve(z []float64) {
	n := len(p.x)
	var t table
	if p.metric == nil && p.strengths == nil && !p.conjugate && n >= 4*window && kernels.Target() != "portable" {
		t.open()
		defer t.loan.Return()
	}
	start, u, spent := 0, 0.0, 0
	for start < n {
		if t.loan != nil && start > 0 {
			start, u = t.follow(z, p, start, u)
		}
		if spent > 4*start+n+64 {
			p.tautString(z, start, u)
			return
		}
		end, seen, level, sign := p.scan(start, u)
		spent += seen - end
		out := sign * p.strength(end-1)
		if p.conjugate || p.isInexact(start, end, level) {
			p.write(z, start, end, level, u, out)
			start = end
		}
		for u = out; start < end; start++ { // the usual case, without a call
			z[start] = level
		}
	}
}

// scan finds the segment that begins at start, with the dual variable u before it. It
// returns its end, how far it had to look, its level, and the sign of u after it.
// Looking that u up here would turn the conditional moves into branches.
func (p *problem) scan(start int, u float64) (end, seen int, level, sign float64) {
	// Levels are relative to the first element, which keeps a flat signal exact.
	x, metric, strengths, t := p.x, p.metric, p.strengths, p.uniform
	first, sum, weight := x[start], 0.0, 0.0
	// The level lies between −depth and ceiling. Go's min needs no branch, and is
	// quicker than its max.
	depth, ceiling, floorAt, ceilingAt := math.Inf(1), math.Inf(1), start, start
	for k := start; ; k++ {
		m := vec.At(metric, k)
		sum, weight = sum+m*(x[k]-first), weight+m
		if k == len(x)-1 {
			t = 0
		} else if strengths != nil {
			t = strengths[k]
		}
		// A segment that ended here would have the level −deep before a jump down, and
		// high before a jump up.
		share := 1 / weight
		deep, high := ((t-u)-sum)*share, (sum+(u+t))*share
		if -deep > ceiling || -high > depth {
			if -deep > ceiling {
				return ceilingAt + 1, k + 1, first + ceiling, -1
			}
			return floorAt + 1, k + 1, first - depth, 1
		}
		if t == 0 {
			return k + 1, k + 1, first + (sum+u)/weight, 0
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
