package kerneltest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/kernels/points"
)

// distinct is the number of test points, which repeat in larger batches. It is prime, so
// that each comes to every lane, beside changing neighbours.
const distinct = 13

// pointSubject is a kernel with loops or points, at one length.
type pointSubject[T kernels.Scalar] struct {
	*dag.Kernel
	call   func(*Args[T])
	length int // in elements
	inputs []dag.Point
	// want has the interpreter's answers, fused and unfused, and seen the first that the target gave.
	want   [][2]dag.Point
	gaveUp [][2]bool
	seen   map[[3]int]float64
	exact  bool
	memory [][]byte // between guard pages
}

func runProgram[T kernels.Scalar](t *testing.T, k *dag.Kernel, call func(*Args[T])) {
	lengths, memory := []int{1, 2, 3, 4, 7, 10, 21}, make([][]byte, len(k.Slices))
	if !k.HasPoints() {
		lengths = lengths[:1]
	}
	for i := range memory {
		memory[i] = guarded(t, 1<<18)
	}
	for _, length := range lengths {
		if length*k.Element.Parts() < k.Program.MinLen {
			continue
		}
		s := &pointSubject[T]{Kernel: k, call: call, length: length, memory: memory}
		s.exact = !slices.ContainsFunc(dag.Flatten(k.Program.Body), func(s *dag.Statement) bool { return !isExact(s.Roots) })
		s.fill()
		for _, target := range isa.Available() {
			t.Run(fmt.Sprint(target, "/", length), func(t *testing.T) {
				defer isa.Use(target)()
				s.seen = map[[3]int]float64{}
				for i, count := range []int{0, 1, 6, distinct, 64, 67, 1100 / length} {
					s.check(t, points.Batch{Len: length, Count: count, Stride: 1}, i%2 == 0, false)
					s.check(t, points.Batch{Len: length, Count: count, Stride: 1}, i%2 == 1, true)
					if k.HasPoints() {
						s.check(t, points.Batch{Len: length, Count: count, Stride: max(count+i%3, 2)}, i > 0, i%2 == 0)
					}
				}
			})
		}
	}
}

// numbers returns how many real numbers a point has in slice.
func (s *pointSubject[T]) numbers(slice dag.Slice) int {
	if slice.Shape == dag.OfPoints || slice.Shape == dag.OfTable {
		return s.length * s.Element.Parts()
	}
	return 1
}

// fill draws the points. The first are ordinary, and then come ties, extremes and NaN.
func (s *pointSubject[T]) fill() {
	random, format := rand.New(rand.NewPCG(3, uint64(s.length))), s.Element.Format
	special := []float64{0, format.Smallest(), format.Largest(), math.Inf(1), math.Inf(-1), math.NaN()}
	interpret := dag.PointInterpreter(s.Kernel)
	for k := range distinct {
		in := dag.Point{}
		for i, scalar := range s.Scalars {
			in[scalar.Name] = []float64{0.625 * float64(1+2*i)}
		}
		for _, slice := range s.Inputs() {
			values := make([]float64, s.numbers(slice))
			for i := range values {
				if values[i] = format.Round(2 * random.NormFloat64()); slice.Reals || slice.Shape == dag.OfEach {
					values[i] = math.Abs(values[i])
				} else if k == 6 {
					values[i] = math.Round(values[i])
				}
			}
			if slice.Shape == dag.OfTable && k > 0 {
				values = s.inputs[0][slice.Name]
			} else if at := k - (distinct - len(special)); at >= 0 && slice.Shape != dag.OfEach {
				values[random.IntN(len(values))] = special[at]
			}
			in[slice.Name] = values
		}
		var want [2]dag.Point
		var gaveUp [2]bool
		for i := range want {
			want[i], gaveUp[i] = interpret(in, s.numbers(dag.Slice{Shape: dag.OfPoints}), i == 1)
		}
		s.inputs, s.want, s.gaveUp = append(s.inputs, in), append(s.want, want), append(s.gaveUp, gaveUp)
	}
}

// index returns where number i of point k is in a slice.
func (s *pointSubject[T]) index(slice dag.Slice, b points.Batch, k, i int) int {
	switch parts := s.Element.Parts(); {
	case slice.Shape == dag.OfTable:
		return i
	case slice.Shape == dag.OfPoints && b.Stride > 1:
		return (i/parts*b.Stride+k)*parts + i%parts
	}
	return k*s.numbers(slice) + i
}

// untouched fills the memory that a kernel must leave alone.
const untouched = -77

// arguments lays out a batch against the guard page at one end or the other.
func (s *pointSubject[T]) arguments(b points.Batch, atEnd bool) *Args[T] {
	a := &Args[T]{Batch: b, Results: make([]float64, len(s.Reductions()))}
	for _, scalar := range s.Scalars {
		a.Scalars = append(a.Scalars, s.inputs[0][scalar.Name][0])
	}
	for j, slice := range s.Slices {
		n, bytes := 0, s.Element.Format.Bytes()
		if b.Count > 0 || slice.Shape == dag.OfTable {
			n = s.index(slice, b, b.Count-1, s.numbers(slice)-1) + 1
		}
		memory := s.memory[j][:n*bytes]
		if atEnd {
			memory = s.memory[j][len(s.memory[j])-n*bytes:]
		}
		a.Elements = append(a.Elements, asElements[T](memory))
		a.Reals, a.Float64s = append(a.Reals, kernels.Reals[T](kernels.Parts(asElements[float32](memory)))), append(a.Float64s, make([]float64, n))
		for i := range n {
			a.Reals[j].Set(i, untouched)
		}
		for k := range b.Count {
			for i, v := range s.inputs[k%distinct][slice.Name] {
				a.Float64s[j][s.index(slice, b, k, i)] = v
				a.Reals[j].Set(s.index(slice, b, k, i), v)
			}
		}
	}
	return a
}

func (s *pointSubject[T]) check(t *testing.T, b points.Batch, atEnd, inPlace bool) {
	a, redone := s.arguments(b, atEnd), make([]bool, b.Count)
	first := slices.IndexFunc(s.Slices, func(slice dag.Slice) bool { return slice.Shape == dag.OfPoints && !slice.Output })
	if in := len(s.Outputs()); inPlace && in > 0 && s.Slices[0].Shape == s.Slices[in].Shape {
		a.Elements[0], a.Reals[0] = a.Elements[in], a.Reals[in]
	}
	a.Redo = func(k int, point []T) {
		for i, want := range s.inputs[k%distinct][s.Slices[first].Name] {
			if got := kernels.Parts(point).At(i); !same(got, want) {
				t.Fatalf("%+v: redo got %v as number %d of point %d, want %v", b, got, i, k, want)
			}
			kernels.Parts(point).Set(i, float64(i))
		}
		redone[k] = true
	}
	s.call(a)
	for k := range b.Count {
		if !slices.Contains(s.gaveUp[k%distinct][:], redone[k]) {
			t.Fatalf("%+v: giving up on %v is %v", b, s.inputs[k%distinct], redone[k])
		}
	}
	s.checkOutputs(t, a, redone)
	s.checkResults(t, a, redone)
	if a.Redo = func(int, []T) {}; b.Count == distinct && !inPlace && alwaysAllocates(func() { s.call(a) }) {
		t.Error("it allocates")
	}
}

// alwaysAllocates tries f many times, since a pool may drop what it holds.
func alwaysAllocates(f func()) bool {
	for range 50 {
		if testing.AllocsPerRun(1, f) == 0 {
			return false
		}
	}
	return true
}

// near reports whether got is want, or as close as the template's choice of roundings allows.
func (s *pointSubject[T]) near(got, want, scale float64) bool {
	return same(got, want) || !s.exact && math.Abs(got-want) <= slack*float64(s.length)*s.Element.Format.Epsilon()*max(scale, math.Abs(want))
}

func (s *pointSubject[T]) checkOutputs(t *testing.T, a *Args[T], redone []bool) {
	first := slices.IndexFunc(s.Slices, func(slice dag.Slice) bool { return slice.Shape == dag.OfPoints })
	for j, slice := range s.Outputs() {
		for k := range a.Batch.Count {
			in, scale := s.inputs[k%distinct], 0.0
			for _, v := range in[s.Inputs()[0].Name] {
				scale = max(scale, math.Abs(v))
			}
			for i := range s.numbers(slice) {
				at, key := s.index(slice, a.Batch, k, i), [3]int{j, k % distinct, i}
				got := a.Reals[j].At(at)
				agrees := func(want dag.Point) bool { return s.near(got, s.Element.Format.Round(want[slice.Name][i]), scale) }
				if redone[k] && j == first && got != float64(i) || !redone[k] && !slices.ContainsFunc(s.want[k%distinct][:], agrees) {
					t.Fatalf("%+v: point %d is %v, and has %s[%d] = %v, want %v", a.Batch, k, in, slice.Name, i, got, s.want[k%distinct][0][slice.Name])
				}
				if before, ok := s.seen[key]; ok && !redone[k] && (!same(got, before) || got == 0 && math.Signbit(got) != math.Signbit(before)) {
					t.Fatalf("%+v: point %d has %s[%d] = %v, but %v in another place", a.Batch, k, slice.Name, i, got, before)
				}
				s.seen[key] = got
				a.Reals[j].Set(at, untouched)
			}
		}
		for i := range a.Reals[j].Len() {
			if a.Reals[j].At(i) != untouched {
				t.Fatalf("%+v: %s[%d] is in no point, and has changed", a.Batch, slice.Name, i)
			}
		}
	}
}

func (s *pointSubject[T]) checkResults(t *testing.T, a *Args[T], redone []bool) {
	for j, r := range s.Reductions() {
		var want, scale float64
		for k := range a.Batch.Count {
			if term := s.want[k%distinct][0][r.Name][0]; !redone[k] && r.Op == dag.Largest {
				want, scale = max(want, term), max(scale, math.Abs(term))
			} else if !redone[k] {
				want, scale = want+term, scale+math.Abs(term)
			}
		}
		tolerance := (slack*float64(s.length) + float64(a.Batch.Count)) * s.Format().Epsilon() * scale
		if got := a.Results[j]; !same(got, want) && !(math.Abs(got-want) <= tolerance) && !math.IsInf(scale, 0) {
			t.Fatalf("%+v: %s = %v, want %v", a.Batch, r.Name, got, want)
		}
	}
}
