package tv

import (
	"math"

	"github.com/proxkernel/prox/internal/vec"
)

// short is the longest segment whose running sum needs no second pass, if all weights are 1.
// Segments are written in order, so a short one is written as if it had this length: a loop
// of its own length would be mispredicted.
const short = 8

// write writes the segment from start to end, over which u goes from in to out. Its level
// is x[start] + offset, which comes from a running sum of differences from x[start].
func (p *problem) write(z []float64, start, end int, offset, in, out float64) {
	switch {
	case !p.conjugate:
		p.fill(z, start, end, p.x[start]+offset, in, out)
	case end-start <= short && start+short <= len(p.x) && p.isUniform():
		subtractShort((*[short]float64)(z[start:]), (*[short]float64)(p.x[start:]), offset)
	default:
		p.residual(z, start, end, p.x[start]+offset, in, out)
	}
}

// fill sets such a segment to its level. It corrects that where the running sum may have cost
// it digits: if the first element is far off, and the segment is long or that element may be light.
func (p *problem) fill(z []float64, start, end int, level, in, out float64) {
	far, size := math.Abs(level-p.x[start]), math.Abs(level)
	if float64(end-start)*far > 128*size && end-start > short || p.metric != nil && far > 4*size {
		level += p.correction(start, end, level, in, out)
	}
	if end-start > 8*short || end+2*short > len(z) {
		vec.Fill(z[start:end], level)
		return
	}
	for ; start < end; start += 2 * short {
		fillShort((*[short]float64)(z[start:]), level)
		fillShort((*[short]float64)(z[start+short:]), level)
	}
}

func fillShort(z *[short]float64, level float64) {
	z[0], z[1], z[2], z[3], z[4], z[5], z[6], z[7] = level, level, level, level, level, level, level, level
}

// subtractShort sets q to x less the level x[0] + offset, without the rounding of that level.
func subtractShort(q, x *[short]float64, offset float64) {
	first := x[0]
	q[0], q[1], q[2], q[3] = 0-offset, (x[1]-first)-offset, (x[2]-first)-offset, (x[3]-first)-offset
	q[4], q[5], q[6], q[7] = (x[4]-first)-offset, (x[5]-first)-offset, (x[6]-first)-offset, (x[7]-first)-offset
}

// correction returns what the level of such a segment lacks.
func (p *problem) correction(start, end int, level, in, out float64) float64 {
	sum, weight := vec.Deviation(p.x, p.metric, start, end, level)
	return (sum + (in - out)) / weight
}
