package tv

import (
	"math"

	loops "github.com/proxkernel/prox/internal/loops/float64"
	"github.com/proxkernel/prox/internal/scratch"
)

const (
	// window is how many elements loops.Segments looks at.
	window = 6
	// side is the room for one sign of the dual variable, and what a jump up adds to a code.
	side = 256
	// stretch is how many starts a table covers. No segment ends past its side.
	stretch = side - 8
	// A table pays if it decides a segment in so many elements.
	sparsest = 8
)

// table speeds up the prox of noisy data, whose segments are short.
//
// It holds, for each start in a stretch of a uniform problem and for either
// sign of the dual variable, the segment that would begin there. Following it takes no
// branch that depends on the data, whereas a scan mispredicts several a segment.
type table struct {
	entries *entries
	loan    *scratch.Loan
	// The stretch is from base up to end, and is filled if live.
	base, end int
	live      bool
	// found counts the segments that began in the stretch, and that a table would decide.
	found int
}

// entries has the stretch after a jump down, and then that after a jump up.
type entries struct{ offsets, codes [2 * side]float64 }

func (t *table) open() {
	memory, loan := scratch.Get[entries](1)
	t.entries, t.loan, t.end = &memory[0], loan, sparsest // the first few elements show whether it will pay
}

// move makes the stretch begin at start, and fills it unless the segments of the
// last one were too long for that to pay.
func (t *table) move(p *problem, start int) {
	n := min(stretch, len(p.x)-window-start)
	t.live = n > 0 && sparsest*t.found > start-t.base
	t.base, t.end, t.found = start, start+max(n, 1), 0
	if !t.live {
		return
	}
	x, e := p.x[start:], t.entries
	for up, u := range [2]float64{p.uniform, -p.uniform} {
		loops.Segments(e.offsets[up*side:][:n], e.codes[up*side:][:n],
			x[:n], x[1:][:n], x[2:][:n], x[3:][:n], x[4:][:n], x[5:][:n], u-p.uniform, u+p.uniform)
	}
}

// follow writes segments from start on, and returns the start and the u of
// the first that needs a scan. It may write a few elements past that start.
func (t *table) follow(z []float64, p *problem, start int, u float64) (int, float64) {
	for {
		if start >= t.end {
			t.move(p, start)
		}
		if !t.live {
			return start, u
		}
		n, i := uint32(t.end-t.base), uint32(start-t.base)+side*uint32(math.Float64bits(u)>>63)
		i, found := t.entries.walk(z[t.base:], p.x[t.base:], i, n, p.conjugate)
		start, u, t.found = t.base+int(i%side), (1-float64(i/side*2))*p.uniform, t.found+found
		if i%side < n {
			return start, u
		}
	}
}

// walk follows segments from entry i until one is undecided or starts past n. It
// returns that entry, and how many it wrote.
func (e *entries) walk(z, x []float64, i, n uint32, conjugate bool) (uint32, int) {
	found := 0
	for ; i%side < n; found++ {
		code := uint32(math.Float64bits(e.codes[i%(2*side)]))
		if code == 0 {
			break
		}
		at := int(i % side)
		offset, from, to := e.offsets[i%(2*side)], (*[window]float64)(x[at:at+window]), (*[window]float64)(z[at:at+window])
		if first := from[0]; conjugate {
			to[0], to[1], to[2] = 0-offset, (from[1]-first)-offset, (from[2]-first)-offset
			to[3], to[4], to[5] = (from[3]-first)-offset, (from[4]-first)-offset, (from[5]-first)-offset
		} else {
			level := first + offset
			to[0], to[1], to[2], to[3], to[4], to[5] = level, level, level, level, level, level
		}
		i = uint32(at) + code
	}
	return i, found
}
