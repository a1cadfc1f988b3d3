package group

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/proxkernel/prox/internal/loops"
	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/support"
)

// longestLoop is the most groups for one loop that does everything.
const longestLoop = 1024

// scalingPass is a pass that multiplies the groups by their gains. It is done up to first.
type scalingPass[F float, T kernels.Scalar] struct {
	pass[F, T]
	gain
	dst   []T
	first int
}

func scaleAll[F float, T kernels.Scalar](p *partition[T], dst, x []T, r radii, g gain, redo func(g int, dst, x []T)) {
	var s scalingPass[F, T]
	defer s.begin(p, x, r).Return()
	s.gain, s.dst, s.Scalars = g, dst, [3]F{F(g.share), F(g.factor), F(g.slack)}
	s.PastCache = support.Stream(dst, x) && tile.Width[F]() > 1 && p.listed == nil && !p.isCones && !p.inCache
	numbers, lanes := s.Runs.Count*s.Runs.Len, tile.Width[F]()/2
	switch {
	case p.listed != nil || s.isShifted() || p.isPlanes() && p.Len > planesAtOnce:
	case (numbers == 2 || numbers == 3 && p.Stride > 1) && !s.PastCache && (numbers <= lanes || lanes == 0 && p.onePoint):
		// With a lane for each number, tile.Squares fuses nothing, and so gives the same bits.
		s.scaleShortest(redo)
	case p.Count >= tile.Width[F]() && (numbers > 3 || s.PastCache):
		s.scaleInOneLoop(min(longestLoop, support.Chunk>>bits.Len(uint(numbers-1))), redo)
	}
	if s.first < p.Count {
		s.scaleInSteps(redo)
	}
	if s.PastCache {
		tile.Fence()
	}
}

// finish follows the scaling of n groups, of which some may be left to redo.
func (s *scalingPass[F, T]) finish(n int, unsure bool, redo func(g int, dst, x []T)) {
	if s.isCones {
		setHeights(kernels.View[F](s.dst), s.radii, s.lengths[:n], s.first, s.Runs.Step, F(2*s.factor))
	}
	for k := 0; unsure && k < n; k++ {
		if math.IsNaN(float64(s.lengths[k])) {
			s.visit(s.dst, s.dst, s.first+k, redo)
		}
	}
	s.first += n
}

// scaleShortest takes groups of two or three numbers. Most of their time goes into roots and
// quotients, of which an elementwise kernel has the most under way.
func (s *scalingPass[F, T]) scaleShortest(redo func(g int, dst, x []T)) {
	for s.first < s.Count {
		n, stride := min(longestLoop/2, s.Count-s.first), s.Runs.Stride
		if s.first == 0 || s.hasRadii() {
			s.setRadii(s.first, n)
		}
		dst, x := kernels.View[F](s.dst)[s.first*s.Runs.Step:], kernels.View[F](s.x)[s.first*s.Runs.Step:]
		lengths, radii := s.lengths[:n], s.radii[:n]
		var sum float64
		switch {
		case s.Runs.Count == 3:
			sum = loops.ScaleThreePlanes(dst[:n], dst[stride:][:n], dst[2*stride:][:n], reals[F](lengths),
				x[:n], x[stride:][:n], x[2*stride:][:n], reals[F](radii), s.share, s.factor, s.slack)
		case s.Runs.Count == 2:
			sum = loops.ScaleTwoPlanes(dst[:n], dst[stride:][:n], reals[F](lengths), x[:n], x[stride:][:n], reals[F](radii), s.share, s.factor, s.slack)
		case kernels.IsNarrow[F]():
			sum = scalePairs[complex64](dst, x, lengths, radii, s.gain)
		default:
			sum = scalePairs[complex128](dst, x, lengths, radii, s.gain)
		}
		s.finish(n, math.IsNaN(sum), redo)
	}
}

// scalePairs takes neighbours as the parts of a complex number.
func scalePairs[C complex64 | complex128, F float](dst, x, lengths, radii []F, g gain) float64 {
	pairs := func(x []F) []C { return unsafe.Slice((*C)(unsafe.Pointer(&x[:2*len(radii)][0])), len(radii)) }
	return loops.ScalePairs(pairs(dst), reals[C](lengths), pairs(x), reals[C](radii), g.share, g.factor, g.slack)
}

// scaleInOneLoop takes all whole tiles, at most so many groups at a time.
func (s *scalingPass[F, T]) scaleInOneLoop(most int, redo func(g int, dst, x []T)) {
	if !s.hasRadii() {
		s.setRadii(0, tile.Width[F]())
	}
	for s.first < s.Count {
		n, at := min(most, s.Count-s.first), s.first*s.Runs.Step
		if s.hasRadii() {
			s.setRadii(s.first, n)
		}
		done, unsure := s.Apply(kernels.View[F](s.dst)[at:], kernels.View[F](s.x)[at:], s.lengths[:n], s.radii, s.hasRadii())
		if s.finish(done, unsure, redo); done < n {
			return
		}
	}
}

// scaleInSteps takes any groups, with one loop for each of the squares, the gains and the scaling.
func (s *scalingPass[F, T]) scaleInSteps(redo func(g int, dst, x []T)) {
	for start, shifted := s.first, s.isShifted(); s.first < s.Count; {
		n, known := min(s.size, s.Count-s.first), s.size
		if shifted {
			known += lookAhead
		}
		known = min(known, s.Count-s.first)
		if s.measure(s.first, known); s.first == start || s.hasRadii() {
			s.setRadii(s.first, known)
		}
		sum := loops.NormGains(reals[F](s.gains[:known]), reals[F](s.lengths[:known]), reals[F](s.squares[:known]), reals[F](s.radii[:known]),
			s.share, s.factor, s.slack)
		t, at := tile.Tiles[F]{Data: s.gains, Width: tile.Width[F](), Size: tile.Width[F]()}, s.first*s.Runs.Step
		switch {
		case s.listed != nil:
			s.listed.amplify(s.dst, s.x, reals[T](s.gains[:n]), s.first)
		case shifted:
			s.scaleShifted(t, n)
		default:
			tile.Scale(kernels.View[F](s.dst)[at:], kernels.View[F](s.x)[at:], &t, n, &s.Runs, s.PastCache)
		}
		s.finish(n, math.IsNaN(sum), redo)
	}
}

// isShifted reports whether planes are written past the cache, but do not all start a cache line.
func (s *scalingPass[F, T]) isShifted() bool {
	return s.PastCache && s.Stride > 1 && !s.Runs.Aligned(unsafe.Pointer(&s.dst[0]), int(unsafe.Sizeof(F(0))))
}

// scaleShifted scales count groups from first on. Only whole cache lines can be written past the cache, and
// each plane has its own alignment. So a plane's part of the tile is shifted to the right, by as much as it takes.
func (s *scalingPass[F, T]) scaleShifted(t tile.Tiles[F], count int) {
	dst, x, n, first := kernels.View[F](s.dst), kernels.View[F](s.x), s.Runs.Len, s.first
	run := tile.Runs{Count: 1, Len: n, Step: n}
	for at := first * n; at < s.Len*s.Runs.Stride; at += s.Runs.Stride {
		shift := min(tile.Unaligned(dst[at:], n), s.Count-first)
		if t.Data = s.gains; first == 0 {
			tile.Scale(dst[at:], x[at:], &t, shift, &run, false)
		}
		t.Data = s.gains[shift:]
		tile.Scale(dst[at+shift*n:], x[at+shift*n:], &t, min(count, s.Count-first-shift), &run, true)
	}
}
