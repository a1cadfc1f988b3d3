package kerneltest

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/kernels"
)

const (
	// widest is the most elements in any unrolled body.
	widest = 128
	// offsets is the most real numbers in a vector.
	offsets = 16
	// margin is the room, in elements, for offsets and sentinels.
	margin = 3 * offsets
)

// sentinel fills the memory around the slices.
var sentinel = []byte{0xa5}

// lengths returns every length to past the unrolled body, and some at which
// kernels align their output.
func lengths() []int {
	var all []int
	for n := 0; n <= widest+2*offsets; n++ {
		if !testing.Short() || n <= 2*offsets+1 || n%11 == 0 {
			all = append(all, n)
		}
	}
	return append(all, 2*widest+1, 4*widest+9, 9*widest-1)
}

// repeat fills dst with the elements of src from start on, over and over.
func (s *subject[T]) repeat(dst, src table[T], slice, start int) {
	to, from := bytesOf(dst[slice]), bytesOf(src[slice])
	for at := start * len(from) / period; len(to) > 0; at = 0 {
		to = to[copy(to, from[at:]):]
	}
}

// tile returns new memory with n elements of src, from start on.
func (s *subject[T]) tile(src table[T], start, n int) table[T] {
	memory := s.newTable(n)
	for slice := range memory {
		s.repeat(memory, src, slice, start)
	}
	return memory
}

// shifted cuts n elements from each slice, each at another alignment. Offsets
// count real numbers, as a complex number is aligned only to its parts.
func (s *subject[T]) shifted(memory table[T], offset, n int) table[T] {
	cut := slices.Clone(memory)
	for slice := range cut {
		from := offsets + offset*(2*slice+1)%offsets
		cut[slice] = cut[slice].Slice(from, from+n*s.parts(slice))
	}
	return cut
}

// firstDifference returns the first position at which a and b differ, other
// than in the payload of a NaN, or −1.
func firstDifference[T kernels.Scalar](a, b kernels.Reals[T]) int {
	if bytes.Equal(bytesOf(a), bytesOf(b)) {
		return -1
	}
	for i := range a.Len() {
		if x, y := a.At(i), b.At(i); math.Float64bits(x) != math.Float64bits(y) && (x == x || y == y) {
			return i
		}
	}
	return -1
}

// checkPlaced runs the kernel in the given memory on mixed elements from start
// on. Every slice must end up with the bits that it has in answers.
func (s *subject[T]) checkPlaced(t *testing.T, answers, memory table[T], start, n int) {
	t.Helper()
	for slice := range memory {
		s.repeat(memory, s.mixed, slice, start)
	}
	s.run(memory, s.cases[0].scalars)
	for slice, want := range s.tile(answers, start, n) {
		overwritten := slice > 0 && n > 0 && &bytesOf(memory[slice])[0] == &bytesOf(memory[0])[0]
		if i := firstDifference(memory[slice], want); i >= 0 && !overwritten {
			t.Fatalf("n = %d from %d: part %d of %s is %v, but %v elsewhere", n, start, i, s.Slices[slice].Name, memory[slice].At(i), want.At(i))
		}
	}
}

// answers returns the mixed elements with the active target's outputs.
func (s *subject[T]) answers() table[T] {
	answers := s.tile(s.mixed, 0, period)
	s.run(answers, s.cases[0].scalars)
	return answers
}

// checkPositions checks that results depend on no index, length, alignment or
// neighbour, that an output may be an input, and that nothing else is written.
func (s *subject[T]) checkPositions(t *testing.T) {
	answers, step := s.answers(), 1
	if testing.Short() {
		step = 7
	}
	for _, n := range lengths() {
		room, sums := s.newTable(n+margin), []float64(nil)
		blank := bytes.Repeat(sentinel, (n+margin)*s.Element.Bytes())
		for _, slice := range room {
			copy(bytesOf(slice), blank)
		}
		for offset := 0; offset < offsets; offset += step {
			memory, start := s.shifted(room, offset, n), (n*offsets+offset)*31%period
			s.checkPlaced(t, answers, memory, start, n)
			if len(s.Reductions()) > 0 {
				for slice := range memory {
					s.repeat(memory, s.plain, slice, 0)
				}
				got := s.run(memory, s.cases[0].scalars)
				if sums != nil && !slices.EqualFunc(got, sums, same) {
					t.Fatalf("n = %d: results %v at offset %d, but %v at another", n, got, offset, sums)
				}
				sums = got
			}
			for slice := range memory {
				copy(bytesOf(memory[slice]), blank)
				if !bytes.HasPrefix(blank, bytesOf(room[slice])) {
					t.Fatalf("n = %d at offset %d: wrote outside %s", n, offset, s.Slices[slice].Name)
				}
			}
		}
		for slice := len(s.Outputs()); slice < len(s.Slices) && s.Slices[0].Output; slice++ {
			if s.parts(slice) == s.parts(0) {
				memory := s.shifted(s.newTable(n+margin), n%offsets, n)
				memory[slice] = memory[0]
				s.checkPlaced(t, answers, memory, n%period, n)
			}
		}
	}
	s.checkLong(t, answers)
}

// checkGuardPages puts every slice just after, and just before, a page that
// cannot be read. A stray access ends the test binary.
func (s *subject[T]) checkGuardPages(t *testing.T) {
	answers, all := s.answers(), lengths()
	var rooms table[T]
	for range s.Slices {
		rooms = append(rooms, kernels.Parts(asElements[T](guarded(t, slices.Max(all)*s.Element.Bytes()))))
	}
	for _, n := range all {
		first, last := slices.Clone(rooms), slices.Clone(rooms)
		for slice, room := range rooms {
			first[slice] = room.Slice(0, n*s.parts(slice))
			last[slice] = room.Slice(room.Len()-n*s.parts(slice), room.Len())
		}
		s.checkPlaced(t, answers, first, 0, n)
		s.checkPlaced(t, answers, last, n%period, n)
	}
}

func (s *subject[T]) checkAllocations(t *testing.T) {
	a := s.args(s.tile(s.plain, 0, period), s.cases[0].scalars)
	if count := testing.AllocsPerRun(3, func() { s.call(a) }); count != 0 {
		t.Errorf("%v allocations in a call", count)
	}
}

// checkPanics checks that each kind of bad call panics before it writes.
func (s *subject[T]) checkPanics(t *testing.T) {
	const n = 40
	refuses := func(what string, corrupt func(memory table[T], scalars []float64)) {
		room, scalars := s.tile(s.plain, 0, period), slices.Clone(s.cases[0].scalars)
		memory := s.shifted(room, 0, n)
		corrupt(memory, scalars)
		defer func() {
			if _, worded := recover().(string); !worded {
				t.Errorf("%s: no panic with a message", what)
			}
			for slice := range room {
				if firstDifference(room[slice], s.plain[slice]) >= 0 {
					t.Errorf("%s: %s was written", what, s.Slices[slice].Name)
				}
			}
		}()
		s.run(memory, scalars)
	}
	for slice, other := range s.Slices {
		if len(s.Slices) > 1 {
			refuses("short "+other.Name, func(m table[T], _ []float64) { m[slice] = m[slice].Slice(0, (n-1)*s.parts(slice)) })
		}
		for output := range min(slice, len(s.Outputs())) {
			shift := func(m table[T], from, to int) { m[to] = m[from].Slice(1, 1+n*s.parts(to)) }
			refuses(other.Name+" after an output's start", func(m table[T], _ []float64) { shift(m, output, slice) })
			refuses(other.Name+" before an output's start", func(m table[T], _ []float64) { shift(m, slice, output) })
		}
	}
	for i, scalar := range s.Scalars {
		if scalar.Check != dag.Unchecked {
			refuses("negative "+scalar.Name, func(_ table[T], scalars []float64) { scalars[i] = -1 })
			refuses("NaN "+scalar.Name, func(_ table[T], scalars []float64) { scalars[i] = math.NaN() })
		}
	}
}
