package kerneltest

import (
	"math"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/kernels/support"
)

// slack is how many roundings a target may be from the interpreter, where the
// template leaves it a choice.
const slack = 16

// isExact reports whether a graph fixes every rounding.
func isExact(roots []*dag.Node) bool {
	loose := []dag.Op{dag.MulAdd, dag.NegMulAdd, dag.InvSqrt, dag.Series}
	return !dag.Uses(func(n *dag.Node) bool { return slices.Contains(loose, n.Op) }, roots...)
}

func same(a, b float64) bool { return a == b || a != a && b != b }

func hasNaN(z complex128) bool { return math.IsNaN(real(z)) || math.IsNaN(imag(z)) }

func size(z complex128) float64 { return max(math.Abs(real(z)), math.Abs(imag(z))) }

// agrees reports whether got is the named result of mixed element i.
func (s *subject[T]) agrees(got complex128, c testCase, name string, i int, exact bool) bool {
	return slices.ContainsFunc(c.want[i][:], func(results map[string]complex128) bool {
		want, tolerance := results[name], 0.0
		if !exact {
			scale := size(want)
			if input := size(s.entry(s.mixed, len(s.Outputs()), i)); input > scale {
				scale = input
			}
			tolerance = slack * (s.Format().Epsilon()*min(scale, s.Format().Largest()) + s.Format().Smallest())
		}
		near := func(got, want float64) bool { return same(got, want) || math.Abs(got-want) <= tolerance }
		// One part is enough to make a complex number NaN, and then the other means nothing.
		return hasNaN(got) && hasNaN(want) || near(real(got), real(want)) && near(imag(got), imag(want))
	})
}

// checkValues compares the kernel with the interpreter.
func (s *subject[T]) checkValues(t *testing.T) {
	exact := isExact(s.Roots)
	for _, c := range s.cases {
		memory := s.tile(s.mixed, 0, period)
		s.run(memory, c.scalars)
		for i := range period {
			for slice, output := range s.Outputs() {
				if got := s.entry(memory, slice, i); !s.agrees(got, c, output.Name, i, exact) {
					t.Fatalf("%v at %v: %s = %v, want %v", s.row(s.mixed, i), c.scalars, output.Name, got, c.want[i][0][output.Name])
				}
			}
			if len(s.Reductions()) > 0 {
				s.checkTerm(t, c, i, exact)
			}
		}
	}
	if len(s.Reductions()) > 0 {
		for _, n := range append(lengths(), 2*support.Chunk+1) {
			s.checkReductions(t, n)
		}
	}
}

// checkTerm reduces mixed element i alone.
func (s *subject[T]) checkTerm(t *testing.T, c testCase, i int, exact bool) {
	results := s.run(s.tile(s.mixed, i, 1), c.scalars)
	for j, r := range s.Reductions() {
		want := real(c.want[i][0][r.Name])
		if !s.agrees(complex(results[j], 0), c, r.Name, i, exact) && (r.Op != dag.Largest || want >= 0 || results[j] != 0) {
			t.Fatalf("%v at %v: %s = %v, want %v", s.row(s.mixed, i), c.scalars, r.Name, results[j], want)
		}
	}
}

// checkReductions reduces n plain elements.
func (s *subject[T]) checkReductions(t *testing.T, n int) {
	c := s.cases[0]
	results := s.run(s.tile(s.plain, 0, n), c.scalars)
	for j, r := range s.Reductions() {
		var want, lost, scale float64
		for i := range min(n, period) {
			term, repeats := real(c.terms[i][r.Name]), float64((n-i+period-1)/period)
			magnitude := math.Abs(term) + size(s.entry(s.plain, len(s.Outputs()), i))
			if r.Op == dag.Largest {
				want, scale = max(want, term), max(scale, magnitude)
				continue
			}
			term = float64(term * repeats)
			if sum := want + term; !math.IsInf(sum, 0) {
				lost += (want - sum) + term
			}
			want, scale = want+term, scale+magnitude*repeats
		}
		// Each addition in a chunk rounds too, and if the terms repeat, all the same way.
		chunk := support.Chunk
		if s.Format() == dag.Float32 {
			chunk = support.ShortChunk
		}
		roundings := slack + float64(min(n, chunk))/2
		if want += lost; !same(results[j], want) && !(math.Abs(results[j]-want) <= roundings*s.Format().Epsilon()*scale) {
			t.Fatalf("n = %d: %s = %v, want %v", n, r.Name, results[j], want)
		}
	}
}

// checkLong checks a call that is split into chunks and streamed.
func (s *subject[T]) checkLong(t *testing.T, answers table[T]) {
	defer func(bytes uintptr) { isa.StreamBytes = bytes }(isa.StreamBytes)
	isa.StreamBytes = 1
	const n = support.Chunk + 2*period
	for offset := range 2 {
		s.checkPlaced(t, answers, s.shifted(s.newTable(n+margin), offset, n), 0, n)
	}
}
