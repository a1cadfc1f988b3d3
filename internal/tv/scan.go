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
	"github.com/proxkernel/prox/internal/order"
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

// isUniform reports whether all elements weigh 1, and all edges have one strength.
func (p *problem) isUniform() bool { return p.metric == nil && p.strengths == nil }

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
// It finds one segment after another by scanning ahead, as Condat (2013) does, or on noisy
// data in a table made by vector code. On a slope each scan looks far past a short segment,
// and there a staircase is quicker. Both may still cover the same ground again and again,
// so they have a budget, past which the slower but linear tautString takes over.
func (p *problem) solve(z []float64) {
	n := len(p.x)
	var t table
	inVectors := p.isUniform() && kernels.Target() != "portable"
	if inVectors && n >= 4*window {
		t.open()
		defer t.loan.Return()
	}
	// spent counts all elements that were looked at in vain, and debt how much more the recent
	// scans cost than a staircase would have.
	start, u, spent, debt, stairCost := 0, 0.0, 0, 0, generalCost
	singles := 0 // how many scans in a row have looked far for a single element, as on a smooth slope
	if inVectors {
		stairCost = uniformCost
	}
	for start < n {
		if t.loan != nil && start > 0 && (t.live || start >= t.end) {
			from := start
			start, u = t.follow(z, p, start, u)
			debt = max(debt-stairCost*(start-from), 0)
		}
		if spent > 16*start+4*n+256 {
			p.tautString(z, start, u)
			return
		}
		var end, seen int
		var offset, sign float64
		if p.isUniform() && u != 0 {
			end, seen, offset, sign = p.scanUniform(start, u)
		} else {
			end, seen, offset, sign = p.scan(start, u)
		}
		out := sign * p.strength(end-1)
		p.write(z, start, end, offset, u, out)
		spent, debt = spent+seen-end, max(debt+scanCost+(seen-start)-stairCost*(end-start), 0)
		t.found += order.Bit(seen-start <= window)
		singles = (singles + 1) * order.Bit(end == start+1) * order.Bit(seen-end >= window)
		if start, u = end, out; sign == 0 {
			continue
		}
		if debt > mostDebt || singles > 1 && p.isSmooth(start, -sign) {
			start = p.copyRun(z, start, -sign)
			start, seen = p.staircase(z, start, max(seen, start), -sign)
			u, spent, debt, singles = sign*p.strength(start-1), spent+seen-start, 0, 0
		}
	}
}

// These are in units of the time that a scan takes for an element: what it takes to begin and end
// a scan, what a noisy staircase takes for an element of a uniform problem in vector code and of any other, and what it takes to begin one.
const scanCost, uniformCost, generalCost, mostDebt = 20, 9, 24, 600

// scan finds the segment that begins at start, with the dual variable u before it. It
// returns its end, how far it had to look, its level less x[start], and the sign of u after it.
// Looking that u up here would turn the conditional moves into branches.
func (p *problem) scan(start int, u float64) (end, seen int, offset, sign float64) {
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
				return ceilingAt + 1, k + 1, ceiling, -1
			}
			return floorAt + 1, k + 1, -depth, 1
		}
		if t == 0 {
			return k + 1, k + 1, (sum + u) / weight, 0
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

// scanUniform is scan after a jump in a uniform problem. With the signal turned so that the jump was down,
// the level is at least x[start]. So its bounds are not negative, and compare as their bits do.
func (p *problem) scanUniform(start int, u float64) (end, seen int, offset, sign float64) {
	x, turn := p.x[start:], math.Copysign(1, u)
	b, k, sum := narrow(x[:len(x)-1], turn, 2*p.uniform)
	falls := order.Bit(b.floorAt < b.ceilingAt)
	if b.floor <= b.ceiling { // the last element decides
		level := (sum + turn*(x[k]-x[0]) + p.uniform) / float64(k+1)
		k, falls = k+1, order.Bit(level < math.Float64frombits(uint64(b.floor)))
		if k == 1 || falls == 0 && level <= math.Float64frombits(uint64(b.ceiling)) {
			return start + k, start + k, turn * level, 0
		}
	}
	// A branch on which bound holds would be mispredicted half of the time.
	last, level := b.ceilingAt^(b.ceilingAt^b.floorAt)&-falls, b.ceiling^(b.ceiling^b.floor)&-int64(falls)
	return start + last + 1, start + k, turn * math.Float64frombits(uint64(level)), turn * signs[falls&1]
}

var signs = [2]float64{-1, 1}

// bracket is the bits of the bounds on a level, and the elements that set them.
type bracket struct {
	floor, ceiling     int64
	floorAt, ceilingAt int
}

// narrow is the loop of scanUniform, in a function of its own so that its values stay in registers.
// Go has conditional moves only for integers.
func narrow(x []float64, turn, width float64) (b bracket, k int, sum float64) {
	b.ceiling = math.MaxInt64
	for near := x[:min(len(x), len(shares))]; k < len(near); {
		sum += turn * (near[k] - near[0])
		if b, k = b.with(k, sum*shares[k], (sum+width)*shares[k]), k+1; b.floor > b.ceiling {
			return b, k, sum
		}
	}
	for ; k < len(x) && b.floor <= b.ceiling; k++ {
		sum += turn * (x[k] - x[0])
		share := 1 / float64(k+1)
		b = b.with(k, sum*share, (sum+width)*share)
	}
	return b, k, sum
}

// with returns b after element k, which bounds the level by low and high.
func (b bracket) with(k int, low, high float64) bracket {
	if bits := int64(math.Float64bits(low)); bits >= b.floor {
		b.floor, b.floorAt = bits, k
	}
	if bits := int64(math.Float64bits(high)); bits <= b.ceiling {
		b.ceiling, b.ceilingAt = bits, k
	}
	return b
}

// shares[i] is 1/(i + 1), since a division would be the slowest part of that loop.
var shares = [256]float64(isotonic.Shares(256))
