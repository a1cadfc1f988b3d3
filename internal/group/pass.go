package group

import (
	"math/bits"

	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/tile"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// pass is the state of a pass over the tiles of x, whose real type is F.
type pass[F float, T kernels.Scalar] struct {
	partition[T]
	tile.Norms[F]
	x     []T
	given radii
	size  int // the groups in a tile
	// These have a number for each group of a tile. Spare is for the sums of some planes.
	squares, radii, gains, lengths, spare []F
}

// lookAhead is the most numbers in a cache line. See scaleShifted.
const lookAhead = 16

func reals[T kernels.Scalar, F float](x []F) kernels.Reals[T] {
	return kernels.Reals[T](kernels.Parts(x))
}

// begin prepares s, and returns the loan of its memory.
func (s *pass[F, T]) begin(p *partition[T], x []T, r radii) *scratch.Loan {
	s.partition, s.x, s.given = *p, x, r
	s.Runs = tile.RunsOf(p.Len, p.Stride, vec.PartsPerElement[T]())
	if s.Summed = s.Runs; p.isCones {
		s.Summed, s.Skip = tile.RunsOf(p.Len-1, p.Stride, 1), p.Stride
		s.Summed.Step = s.Runs.Step
	}
	switch width := max(tile.Width[F](), lookAhead); {
	case p.listed != nil:
		s.size = p.listed.tile()
	case p.Stride == 1:
		s.size = max(tileLen>>bits.Len(uint(s.Runs.Len-1)), width)
	default:
		s.size = 32 * width
	}
	pitch, levels := (min(max(s.size, longestLoop), p.Count)+3*lookAhead)&^(lookAhead-1), 0
	if p.isPlanes() {
		levels = bits.Len(uint((p.Len - 1) / planesAtOnce))
	}
	memory, loan := scratch.Get[F](tile.NormMemory + (4+levels)*pitch)
	s.Memory, memory = memory[:tile.NormMemory], memory[tile.NormMemory:]
	s.squares, s.radii, s.gains, s.lengths, s.spare = memory, memory[pitch:], memory[2*pitch:], memory[3*pitch:], memory[4*pitch:]
	return loan
}

// hasRadii reports whether each group has a radius of its own.
func (s *pass[F, T]) hasRadii() bool { return len(s.given.weights) > 1 || s.isCones }

// setRadii fills in those of count groups from first on.
func (s *pass[F, T]) setRadii(first, count int) {
	switch radii := s.radii[:count]; {
	case s.isCones:
		firsts(radii, kernels.View[F](s.x), first, s.Runs.Step)
	case s.hasRadii():
		vec.Spread(kernels.Parts(radii), s.given.weights[first:], 1, s.given.scale)
	default:
		vec.Fill(radii, F(s.given.at(0)))
	}
}

// measure fills in the squares of count groups from first on.
func (s *pass[F, T]) measure(first, count int) {
	switch dst, at := s.squares[:count], first*s.Runs.Step+s.Skip; {
	case s.listed != nil:
		s.listed.squares(reals[T](dst), s.x, first)
	case s.isPlanes():
		s.sumPlanes(dst, s.spare, at, s.Len)
	default:
		tile.Squares(dst, kernels.View[F](s.x)[at:], &s.Summed)
	}
}

// sumPlanes sums the squares of so many planes by pairwise summation.
func (s *pass[F, T]) sumPlanes(dst, spare []F, at, planes int) {
	if runs := s.Runs; planes <= planesAtOnce {
		runs.Count = planes
		tile.Squares(dst, kernels.View[F](s.x)[at:], &runs)
		return
	}
	half, second := planes/2, spare[:len(dst)]
	s.sumPlanes(dst, spare, at, half)
	s.sumPlanes(second, spare[len(dst):], at+half*s.Runs.Stride, planes-half)
	vec.AddScaled(dst, dst, second, 1)
}

func visitAll[F float, T kernels.Scalar](p *partition[T], x []T, r radii, visit func(t sums[T]) bool) {
	var s pass[F, T]
	defer s.begin(p, x, r).Return()
	for first := 0; first < p.Count; first += s.size {
		n := min(s.size, p.Count-first)
		if s.measure(first, n); first == 0 || s.hasRadii() {
			s.setRadii(first, n)
		}
		if !visit(sums[T]{first, reals[T](s.squares[:n]), reals[T](s.radii[:n]), reals[T](s.gains[:n]), reals[T](s.lengths[:n])}) {
			return
		}
	}
}
