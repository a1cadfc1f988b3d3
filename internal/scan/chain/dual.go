package chain

import (
	"math"

	"github.com/proxkernel/prox/internal/scan/frame"
)

// limits returns the range of the tension across the edge after element k.
type limits func(k int) (least, most float64)

func (p *Problem) limits(rising bool) limits {
	return func(k int) (least, most float64) {
		if rising && k < len(p.X)-1 {
			return 0, math.Inf(1)
		}
		return -p.edge(k), p.edge(k)
	}
}

// Remainder replaces the minimiser z by X − z, which is the projection of X onto the
// domain of the conjugate. The plain difference would miss that set by the rounding
// errors of X, whose largest magnitude is size. If rising is set, the problem is
// instead the projection onto non-decreasing sequences.
func (p *Problem) Remainder(z []float64, size float64, rising bool) {
	x, limit := p.X, p.limits(rising)
	noise := 0x1p-44 * size // the sign of a smaller jump is not to be trusted
	for start, tension := 0, 0.0; start < len(x); {
		end, sum, mass := start, 0.0, 0.0
		for jumped := false; !jumped; end++ {
			m := frame.At(p.Masses, end)
			sum, mass = sum+m*(x[end]-z[end]), mass+m
			least, most := limit(end)
			jumped = least == most || math.Abs(z[end+1]-z[end]) > noise
		}
		least, out := limit(end - 1)
		if end < len(x) && z[end] > z[end-1] {
			out = least
		}
		// The tension at both ends of a segment is known, and fixes its mean.
		// The second correction is for the rounding errors of the first.
		correction, strayed := (out-tension-sum)/mass, false
		sum = 0
		for k := start; k < end; k++ {
			z[k] = x[k] - z[k] + correction
			sum += frame.At(p.Masses, k) * z[k]
		}
		correction = (out - tension - sum) / mass
		for free := tension; start < end; start++ {
			m, q := frame.At(p.Masses, start), z[start]+correction
			free += m * q
			least, most := limit(start)
			next := min(max(free, least), most)
			if start == end-1 {
				next = out
			} else if math.Abs(next-free) > 0x1p-50*math.Abs(next) {
				strayed = true
			}
			if strayed {
				q = (next - tension) / m
			}
			z[start], tension = q, next
		}
	}
}

// Bears reports whether X is in the domain of the conjugate, once up to spare has been
// taken from each mᵢ·xᵢ. It allows each element a relative error of slack, and an
// absolute one of grain.
func (p *Problem) Bears(spare, slack, grain float64, rising bool) bool {
	limit := p.limits(rising)
	var low, high, allowed float64 // the tension can be anywhere from low to high
	for k, v := range p.X {
		m := frame.At(p.Masses, k)
		allowed += m * (slack*math.Abs(v) + grain)
		least, most := limit(k)
		low, high = max(low+m*v-spare, least), min(high+m*v+spare, most)
		if low > high+allowed {
			return false
		}
	}
	return true
}
