package lpseries

import (
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/dd"
)

const (
	// nodes is the degree of the Chebyshev interpolant that a fit shortens.
	nodes = 64
	// maxDegree leaves enough of the interpolant over to show what is cut off.
	maxDegree = 44
	// maxRoots is more square roots than any p needs.
	maxRoots = 7
	// maxGrowth limits Σ|cₖuᵏ| over k ≥ 1, and with it the rounding error of
	// Horner's rule.
	maxGrowth = 0.5
	// negligible is a size below which a number cannot affect a result. Smaller
	// ones are avoided because subnormal operands are slow.
	negligible = 0x1p-70
)

// fit returns the cheapest Ratio, Mid, Roots and Series that approximate w·P
// to within tol.
func fit[F float32 | float64](k *Constants, tol float64) Call[F] {
	var best Call[F]
	bestCost, rootCost := math.MaxInt, formatOf[F]().rootCost
	ratio := F(min(max(k.Ratio.Hi, 0x1p-30), 1))
	cos := newCosines()
	for roots := 1; roots <= maxRoots && roots*rootCost+2 < bestCost; roots++ {
		in := newInterval(float64(ratio), roots)
		chebyshev := in.shorten(in.interpolate(k, cos), cos, tol)
		cost := roots*rootCost + len(chebyshev)
		if chebyshev == nil || cost >= bestCost {
			continue
		}
		mid := F(in.mid.Hi)
		series, growth := make([]F, len(chebyshev)), 0.0
		for i, c := range slices.Backward(in.monomials(chebyshev, float64(mid))) {
			if math.Abs(c.Hi) > negligible {
				series[len(series)-1-i] = F(c.Hi)
			}
			if i > 0 {
				growth = (growth + math.Abs(c.Hi)) * in.half.Hi
			}
		}
		if growth <= maxGrowth {
			best, bestCost = Call[F]{Ratio: ratio, Mid: mid, Roots: roots, Series: series}, cost
		}
	}
	if best.Series == nil {
		panic("lp: internal error: no polynomial fits")
	}
	return best
}

// cosines holds cos(πi/nodes) over a whole period.
type cosines [2 * nodes]dd.Float

func newCosines() *cosines {
	var c cosines
	c[0] = dd.Of(1)
	for n := 2; n < nodes; n *= 2 {
		c[1] = c[1].Plus(1).Times(0.5).Sqrt()
	}
	for i := 2; i < len(c); i++ {
		c[i] = c[i-1].Mul(c[1]).Times(2).Sub(c[i-2])
	}
	return &c
}

// interval is the range mid ± half of s = (1 − ratio·w)^(1/2^roots) as w runs
// over [0, 1].
type interval struct {
	ratio     float64
	roots     int
	mid, half dd.Float
}

func newInterval(ratio float64, roots int) interval {
	low := dd.Sum(1, -ratio)
	for range roots {
		low = low.Sqrt()
	}
	return interval{ratio, roots, low.Plus(1).Times(0.5), low.Neg().Plus(1).Times(0.5)}
}

// weight returns w at s = mid + half·x.
func (in interval) weight(x dd.Float) dd.Float {
	s := in.half.Mul(x).Add(in.mid)
	for range in.roots {
		s = s.Mul(s)
	}
	return s.Neg().Plus(1).Div(dd.Of(in.ratio))
}

// interpolate returns the Chebyshev coefficients of P on the interval.
func (in interval) interpolate(k *Constants, cos *cosines) []dd.Float {
	var values [nodes + 1]dd.Float
	z, gain := dd.Of(1), k.Gain.Times(k.P)
	for i := range values {
		var power dd.Float
		z, power = solve(k.Q, gain.Mul(in.weight(cos[i])), z)
		values[i] = gain.Mul(power)
	}
	values[0], values[nodes] = values[0].Times(0.5), values[nodes].Times(0.5)
	c := make([]dd.Float, nodes+1)
	for n := range c {
		for i, v := range values {
			c[n] = c[n].Add(v.Mul(cos[n*i%len(cos)]))
		}
		c[n] = c[n].Times(2.0 / nodes)
	}
	c[0], c[nodes] = c[0].Times(0.5), c[nodes].Times(0.5)
	return c
}

// solve returns the larger root z of z − 1 + eps·z^−q, and z^−q. The function
// is convex, so Newton's method descends to the root from any z above it.
func solve(q, eps, z dd.Float) (root, power dd.Float) {
	for {
		power = z.Pow(q.Neg())
		pull := eps.Mul(power)
		step := z.Plus(-1).Add(pull).Hi / (1 - q.Hi*pull.Hi/z.Hi)
		change := step / z.Hi
		z = z.Plus(-step)
		if !(math.Abs(change) > 0x1p-38) {
			return z, power.Add(power.Times(q.Hi * change))
		}
	}
}

// shorten returns the shortest prefix of c that is within tol of the whole once
// multiplied by w, or nil if that is longer than maxDegree allows.
func (in interval) shorten(c []dd.Float, cos *cosines, tol float64) []dd.Float {
	var weights, tail [nodes + 1]float64
	for i := range weights {
		weights[i] = in.weight(cos[i]).Hi
	}
	n := nodes
	for ; n > 1; n-- {
		worst := 0.0
		for i, w := range weights {
			tail[i] += float64(c[n].Hi * cos[n*i%len(cos)].Hi)
			worst = max(worst, math.Abs(w*tail[i]))
		}
		if worst > tol {
			break
		}
	}
	if n > maxDegree {
		return nil
	}
	return c[:n+1]
}

// monomials converts Chebyshev coefficients on the interval to those of the
// powers of u = s − origin, lowest first, by Clenshaw's rule on polynomials.
func (in interval) monomials(c []dd.Float, origin float64) []dd.Float {
	slope := dd.Of(2).Div(in.half)
	shift := in.mid.Neg().Plus(origin).Mul(slope) // 2x = slope·u + shift
	b, previous := make([]dd.Float, len(c)), make([]dd.Float, len(c))
	for n, lower := range slices.Backward(c) {
		if n == 0 {
			slope, shift = slope.Times(0.5), shift.Times(0.5)
		}
		for i := range b {
			previous[i] = b[i].Mul(shift).Add(lower).Sub(previous[i])
			lower = b[i].Mul(slope)
		}
		b, previous = previous, b
	}
	return b
}
