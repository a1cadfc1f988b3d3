package kerneltest

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/proxkernel/prox/internal/dag"
	"github.com/proxkernel/prox/internal/lpseries"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/lp"
)

// period is the number of test elements, which repeat in longer slices. It is
// prime, so that each comes to every lane.
const period = 499

// subject is one kernel under test.
type subject[T kernels.Scalar] struct {
	*dag.Kernel
	call     func(*Args[T])
	exponent *lp.Exponent
	// plain has elements of moderate size. mixed starts with a long run of
	// those, and then has zeros, extremes, infinities and NaNs among them.
	plain, mixed table[T]
	// cases are the scalars to try, the most ordinary first.
	cases []testCase
}

// table has the real numbers of each slice of a kernel.
type table[T kernels.Scalar] []kernels.Reals[T]

// testCase is a choice of scalars, with the interpreter's answers for it.
type testCase struct {
	scalars []float64
	// want has the results for each mixed element, fused and unfused, and
	// terms has those for each plain one.
	want  [][2]map[string]complex128
	terms []map[string]complex128
}

func newSubject[T kernels.Scalar](t *testing.T, k *dag.Kernel, call func(*Args[T])) *subject[T] {
	s := &subject[T]{Kernel: k, call: call}
	if k.Setup != nil {
		var err error
		if s.exponent, err = lp.New(0.7); err != nil {
			t.Fatal(err)
		}
	}
	s.fill()
	interpret := dag.Interpreter(k)
	for _, first := range []float64{0.625, 0x1p-30, 0x1p60} {
		var c testCase
		for i := range k.Scalars {
			c.scalars = append(c.scalars, first*float64(1+2*i))
		}
		in := dag.Inputs{Scalars: s.named(t, c.scalars)}
		for i := range period {
			in.Slices, in.Unfused = s.row(s.plain, i), false
			c.terms = append(c.terms, interpret(in))
			in.Slices = s.row(s.mixed, i)
			fused := interpret(in)
			in.Unfused = true
			c.want = append(c.want, [2]map[string]complex128{fused, interpret(in)})
		}
		if s.cases = append(s.cases, c); len(k.Scalars) == 0 {
			break
		}
	}
	return s
}

func (s *subject[T]) parts(slice int) int { return s.ElementOf(s.Slices[slice]).Parts() }

func (s *subject[T]) newTable(n int) table[T] {
	out := make(table[T], len(s.Slices))
	for i := range out {
		out[i] = kernels.MakeReals[T](n * s.parts(i))
	}
	return out
}

func (s *subject[T]) fill() {
	random, format := rand.New(rand.NewPCG(1, 2)), s.Element.Format
	special := []float64{0, 0, 0, 1, format.Smallest(), format.Largest(), math.Inf(1), math.NaN()}
	s.plain, s.mixed = s.newTable(period), s.newTable(period)
	for slice := range s.Slices {
		for i := range s.plain[slice].Len() {
			v := 2 * random.NormFloat64()
			if s.Slices[slice].Reals {
				v = math.Abs(v)
			}
			s.plain[slice].Set(i, v)
			switch choice := random.IntN(4); {
			case i/s.parts(slice) < period*3/5:
			case choice == 0:
				v = math.Copysign(special[random.IntN(len(special))], random.NormFloat64())
			case choice == 1:
				v = math.Ldexp(v, random.IntN(2*format.Bias()+20)-format.Bias()-24)
			}
			s.mixed[slice].Set(i, v)
		}
	}
}

func (s *subject[T]) entry(from table[T], slice, i int) complex128 {
	if s.parts(slice) == 1 {
		return complex(from[slice].At(i), 0)
	}
	return complex(from[slice].At(2*i), from[slice].At(2*i+1))
}

func (s *subject[T]) row(from table[T], i int) map[string]complex128 {
	row := map[string]complex128{}
	for slice := range s.Slices {
		row[s.Slices[slice].Name] = s.entry(from, slice, i)
	}
	return row
}

// named returns the scalars, and the fields that the setup makes of them.
func (s *subject[T]) named(t *testing.T, scalars []float64) map[string][]float64 {
	named := map[string][]float64{}
	for i, scalar := range s.Scalars {
		named[scalar.Name] = scalars[i : i+1]
	}
	if s.Setup == nil {
		return named
	}
	prepare := map[string]map[dag.Format]func(*lp.Exponent, float64, int) reflect.Value{
		"Prepare":      {dag.Float64: lpState(lpseries.Prepare[float64]), dag.Float32: lpState(lpseries.Prepare[float32])},
		"PrepareCheck": {dag.Float64: lpState(lpseries.PrepareCheck[float64]), dag.Float32: lpState(lpseries.PrepareCheck[float32])},
	}[s.Setup.Func.Name][s.Format()]
	if prepare == nil {
		t.Fatalf("unknown setup %v", s.Setup.Func)
	}
	number := func(v reflect.Value) float64 { return v.Convert(reflect.TypeFor[float64]()).Float() }
	state := prepare(s.exponent, scalars[0], s.Element.Parts())
	for _, field := range reflect.VisibleFields(state.Type()) {
		if field.Anonymous {
			continue
		}
		v := state.FieldByIndex(field.Index)
		if v.Kind() != reflect.Slice {
			named[field.Name] = []float64{number(v)}
			continue
		}
		for _, coefficient := range v.Seq2() {
			named[field.Name] = append(named[field.Name], number(coefficient))
		}
	}
	return named
}

func lpState[S any, F float32 | float64](prepare func(*S, *lpseries.Exponent, F, int)) func(*lp.Exponent, float64, int) reflect.Value {
	return func(e *lp.Exponent, lambda float64, parts int) reflect.Value {
		var state S
		prepare(&state, (*lpseries.Exponent)(e), F(lambda), parts)
		return reflect.ValueOf(state)
	}
}

// args returns the arguments for a call on the given memory.
func (s *subject[T]) args(memory table[T], scalars []float64) *Args[T] {
	a := &Args[T]{
		Elements: make([][]T, len(memory)),
		Reals:    memory,
		Exponent: s.exponent,
		Scalars:  slices.Clone(scalars),
		Results:  make([]float64, len(s.Reductions())),
	}
	for i, reals := range memory {
		a.Elements[i] = asElements[T](bytesOf(reals))
	}
	return a
}

// run calls the kernel, and returns its reductions.
func (s *subject[T]) run(memory table[T], scalars []float64) []float64 {
	a := s.args(memory, scalars)
	s.call(a)
	return a.Results
}

func bytesOf[T kernels.Scalar](r kernels.Reals[T]) []byte {
	floats := r.Float32s()
	if floats == nil {
		floats = kernels.View[float32](r.Float64s())
	}
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(floats))), 4*len(floats))
}

func asElements[T kernels.Scalar](b []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(T(0))))
}
