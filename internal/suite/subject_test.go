package suite

import (
	"errors"
	"fmt"
	"hash/crc64"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// The suite runs on a named type too.
type named float32

func TestEntries(t *testing.T) {
	for _, e := range slices.Concat(entries, derivedEntries()) {
		t.Run(e.name, func(t *testing.T) {
			t.Run("float64", func(t *testing.T) { testEntry[float64, float64](t, e) })
			t.Run("float32", func(t *testing.T) { testEntry[float32, float64](t, e) })
			t.Run("complex128", func(t *testing.T) { testEntry[complex128, complex128](t, e) })
			t.Run("complex64", func(t *testing.T) { testEntry[complex64, complex128](t, e) })
			if !strings.Contains(e.name, "/") || strings.HasPrefix(e.name, "calculus/") {
				t.Run("named", func(t *testing.T) { testEntry[named, float64](t, e) })
			}
		})
	}
}

// subject is an entry in one space. W is T in 64 bits.
type subject[T, W kernels.Scalar] struct {
	*testing.T
	entry
	twin
	random *rand.Rand
	n      int
	op     *prox.Operator[T]
	X      space.Space[T]
	wide   space.Space[W]
	metric []float64 // nil unless diagonal
}

func testEntry[T, W kernels.Scalar](t *testing.T, e entry) {
	lengths := e.lengths
	if lengths == nil {
		lengths = []int{0, 1, 2, 3, 9, 37, 600}
	}
	for g, name := range []string{"euclidean", "weighted", "dense"} {
		for _, n := range lengths {
			// An empty weighted space is Euclidean, and one weight is uniform.
			supported := geometry(g) <= e.geometry && (!e.realOnly || !kernels.IsComplex[T]())
			if !supported && n < 4 || n > 40 && (testing.Short() || g == int(anyGeometry)) {
				continue
			}
			t.Run(fmt.Sprintf("%s/n=%d", name, n), func(t *testing.T) {
				seed := crc64.Checksum([]byte(t.Name()), crc64.MakeTable(crc64.ISO))
				s := &subject[T, W]{T: t, entry: e, random: rand.New(rand.NewPCG(seed, *seedFlag)), n: n}
				s.twin = e.draw(s.random, n)
				s.makeSpaces(geometry(g))
				var err error
				if s.op, err = prox.New(s.functional(), s.X); supported {
					s.must(err)
					s.checkAll()
				} else {
					s.refused("New", err)
				}
			})
		}
	}
}

// typed is a functional that holds elements, and so differs with their type.
type typed struct {
	f32, f64, c64, c128, named prox.Functional
}

func forType[T kernels.Scalar](f prox.Functional) prox.Functional {
	all, ok := f.(typed)
	if !ok {
		return f
	}
	return map[any]prox.Functional{
		float32(0): all.f32, float64(0): all.f64, complex64(0): all.c64, complex128(0): all.c128, named(0): all.named,
	}[T(0)]
}

func (s *subject[T, W]) functional() prox.Functional { return forType[T](s.f) }

func (s *subject[T, W]) makeSpaces(g geometry) {
	weights := uniform(s.random, s.n, 0.3, 4)
	for i, w := range weights {
		weights[i] = float64(float32(w))
	}
	s.X, s.wide = spaceOf[T](s.T, g, weights), spaceOf[W](s.T, g, weights)
	if s.factors != nil {
		s.X, s.wide = productOf[T](s.T, g, weights, s.factors(s.n)), productOf[W](s.T, g, weights, s.factors(s.n))
	}
	switch g {
	case euclidean:
		s.metric = slices.Repeat([]float64{1}, s.n)
	case weighted:
		s.metric = weights
	}
}

func spaceOf[T kernels.Scalar](t *testing.T, g geometry, weights []float64) space.Space[T] {
	X, err := space.Euclidean[T](len(weights)), error(nil)
	switch g {
	case weighted:
		X, err = space.Weighted[T](weights)
	case anyGeometry:
		X, err = space.New[T](len(weights), banded[T]{weights})
	}
	if err != nil {
		t.Fatal(err)
	}
	return X
}

func productOf[T kernels.Scalar](t *testing.T, g geometry, weights []float64, lengths []int) space.Space[T] {
	var factors []space.Space[T]
	for _, n := range lengths {
		factors, weights = append(factors, spaceOf[T](t, g, weights[:n])), weights[n:]
	}
	X, err := space.Product(factors...)
	if err != nil {
		t.Fatal(err)
	}
	return X
}

// banded is a geometry that couples neighbours.
type banded[T kernels.Scalar] struct{ diagonal []float64 }

func (g banded[T]) Inner(x, y []T) (sum float64) {
	xs, ys, parts := kernels.Parts(x), kernels.Parts(y), vec.PartsPerElement[T]()
	for i := range xs.Len() {
		sum += g.diagonal[i/parts] * xs.At(i) * ys.At(i)
		if i >= parts {
			sum += (xs.At(i) - xs.At(i-parts)) * (ys.At(i) - ys.At(i-parts))
		}
	}
	return sum
}

func toComplex[T kernels.Scalar](x []T) []complex128 {
	z, parts := make([]complex128, len(x)), kernels.Parts(x)
	for i := range z {
		if kernels.IsComplex[T]() {
			z[i] = complex(parts.At(2*i), parts.At(2*i+1))
		} else {
			z[i] = complex(parts.At(i), 0)
		}
	}
	return z
}

func fromComplex[T kernels.Scalar](z []complex128) []T {
	x := make([]T, len(z))
	parts := kernels.Parts(x)
	for i, v := range z {
		if kernels.IsComplex[T]() {
			parts.Set(2*i, real(v))
			parts.Set(2*i+1, imag(v))
		} else {
			parts.Set(i, real(v))
		}
	}
	return x
}

func largest(x []complex128) (size float64) {
	for _, v := range x {
		size = max(size, cmplx.Abs(v))
	}
	return size
}

// points returns k points of about the given size, with some zeros and ties.
func (s *subject[T, W]) points(k int, size float64) []T {
	z := make([]complex128, k*s.n)
	for i := range z {
		switch kind := s.random.IntN(10); {
		case kind == 0:
		case kind == 1 && i > 0:
			z[i] = z[i-1]
		default:
			z[i] = complex(between(s.random, -size, size), between(s.random, -size, size))
		}
	}
	return fromComplex[T](z)
}

func (s *subject[T, W]) step() float64 { return math.Exp(between(s.random, -2.5, 2)) }

// rounding is the error allowed in a result of size 1.
func (s *subject[T, W]) rounding() float64 { return 32 * vec.Epsilon[T]() * math.Sqrt(float64(s.n+1)) }

func (s *subject[T, W]) must(err error) {
	if err != nil {
		s.Helper()
		s.Fatal(err)
	}
}

func (s *subject[T, W]) refused(what string, err error) {
	s.Helper()
	refusal, ok := errors.AsType[*prox.CapabilityError](err)
	if !ok || !errors.Is(err, errors.ErrUnsupported) || refusal.Functional == "" || refusal.Geometry == "" || refusal.Hint == "" {
		s.Fatalf("%s: got the error %v, want a full capability error", what, err)
	}
}

func (s *subject[T, W]) proxOf(x []T, step float64) []T {
	// A rule must not count on zeros in dst.
	z := slices.Repeat([]T{7}, s.n)
	s.must(s.op.Prox(z, x, step))
	return z
}

func (s *subject[T, W]) valueOf(x []T) float64 {
	value, err := s.op.Value(x)
	s.must(err)
	return value
}

func (s *subject[T, W]) inner(x, y []complex128) float64 {
	return s.wide.Inner(fromComplex[W](x), fromComplex[W](y))
}

func (s *subject[T, W]) near(what string, got []T, want []complex128, tolerance float64) {
	for i, v := range toComplex(got) {
		if v != want[i] && !(cmplx.Abs(v-want[i]) <= tolerance) {
			s.Helper()
			s.Fatalf("%s: element %d is %v, want %v ± %.2g, for %.300s", what, i, v, want[i], tolerance, fmt.Sprintf("%+v", s.functional()))
		}
	}
}

func (s *subject[T, W]) nearValue(what string, got, want, tolerance float64) {
	if got != want && (!(math.Abs(got-want) <= tolerance) || math.IsInf(want, 0)) {
		s.Helper()
		s.Fatalf("%s is %v, want %v ± %.2g", what, got, want, tolerance)
	}
}
