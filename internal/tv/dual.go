package tv

import (
	"math"

	"github.com/proxkernel/prox/internal/vec"
)

// bounds returns the interval that holds the dual variable uₖ.
func (p *problem) bounds(k int) (least, most float64) {
	if p.monotone && k < len(p.x)-1 {
		return 0, math.Inf(1)
	}
	return -p.strength(k), p.strength(k)
}

// residual sets q to x − z on the segment from start to end, where z is about level and
// the dual variable goes from in to out. That is the prox of the conjugate, a projection.
// It is right to its own rounding, whereas the plain difference would have that of x.
func (p *problem) residual(q []float64, start, end int, level, in, out float64) {
	if end == start+1 {
		q[start] = (out - in) / vec.At(p.metric, start)
		return
	}
	correction := p.correction(start, end, level, in, out)
	// The sums of mᵢqᵢ can still leave their bounds where the segment all but splits. u
	// follows them, and is clamped wherever they stray by more than inDual allows.
	sum, size, k := in, math.Abs(in), start
	if least, most := p.bounds(start); p.isUniform() {
		for ; k < end-1; k++ { // the usual case, where they stay within
			v := (p.x[k] - level) - correction
			if sum+v < least || sum+v > most {
				break
			}
			q[k], sum, size = v, sum+v, size+math.Abs(v)
		}
	}
	for u := sum; k < end; k++ {
		m, clamped := vec.At(p.metric, k), u != sum
		v := (p.x[k] - level) - correction
		sum += m * v
		least, most := p.bounds(k)
		if k == end-1 {
			least, most = out, out
		}
		if slack := 0x1p-50 * (size + math.Abs(m*v)); clamped || k < end-1 && (sum < least-slack || sum > most+slack) {
			next := min(max(sum, least), most)
			v, u = (next-u)/m, next
		} else {
			u = sum
		}
		q[k], size = v, size+math.Abs(m*v)
	}
}

// inDual reports whether x is in the domain of the conjugate, which is that each uₖ = Σ mᵢxᵢ
// is within its bounds. It allows each element the given errors.
func (p *problem) inDual(relative, absolute float64) bool {
	var low, high, allowed float64 // uₖ, clamped from below and from above
	for k, v := range p.x {
		m := vec.At(p.metric, k)
		allowed += m*(relative*math.Abs(v)+absolute) + absolute // the bounds may be subnormal too
		least, most := p.bounds(k)
		low, high = max(low+m*v, least), min(high+m*v, most)
		if low > high+allowed {
			return false
		}
	}
	return true
}
