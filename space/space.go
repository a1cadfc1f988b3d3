// Package space describes where points live: their length, their element type
// and the inner product in which a prox is taken.
//
// Inner products are real. On complex data ⟨x, y⟩ = Re Σ conj(xᵢ)·wᵢ·yᵢ.
package space

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Space is the slices of one length, with an inner product. It is immutable,
// and cheap to copy. The zero value is the Euclidean space of length 0.
type Space[T kernels.Scalar] struct {
	n     int
	shape *shape[T] // nil in a plain Euclidean space
}

type shape[T kernels.Scalar] struct {
	geometry Geometry
	metric   vec.Metric
	factors  []Space[T]
	inner    func(x, y []T) float64 // nil if the geometry is diagonal
	serial   bool                   // inner is not safe for concurrent use
	depth    int                    // of products within products
}

// Euclidean returns the space of n elements with ⟨x, y⟩ = Re Σ conj(xᵢ)·yᵢ.
// prox.New and [Product] refuse it if n is negative.
func Euclidean[T kernels.Scalar](n int) Space[T] { return Space[T]{n: n} }

// Weighted returns the space with ⟨x, y⟩ = Re Σ conj(xᵢ)·weights[i]·yᵢ. The weights
// are copied. They must be finite and positive, also once rounded to T's width.
func Weighted[T kernels.Scalar](weights []float64) (Space[T], error) {
	if err := check.Positive.Slice("weights", weights); err != nil {
		return Space[T]{}, fmt.Errorf("space: %w", err)
	}
	if kernels.IsNarrow[T]() {
		for i, w := range weights {
			if narrowed := float64(float32(w)); narrowed == 0 || math.IsInf(narrowed, 0) {
				return Space[T]{}, fmt.Errorf("space: weights[%d] is %v, which is %v as a float32", i, w, narrowed)
			}
		}
	}
	metric := vec.NewMetric[T](slices.Clone(weights))
	return Space[T]{len(weights), &shape[T]{geometry: Diagonal(metric), metric: metric}}, nil
}

// Len returns the number of elements in a point.
func (s Space[T]) Len() int { return s.n }

// Geometry returns the value by whose type rules are looked up: an [Identity],
// a [Diagonal], a [BlockDiagonal], or what was given to [New].
func (s Space[T]) Geometry() Geometry {
	if s.shape == nil {
		return Identity{}
	}
	return s.shape.geometry
}

// IsDiagonal reports whether the space is Euclidean or weighted.
func (s Space[T]) IsDiagonal() bool { return s.shape == nil || s.shape.inner == nil }

// Equal reports whether two spaces are known to have the same points and inner product.
// Spaces with a geometry of the caller's own are equal only if one is a copy of the other.
func (s Space[T]) Equal(other Space[T]) bool {
	return s == other || s.n == other.n && s.IsDiagonal() && other.IsDiagonal() && slices.Equal(s.Weights(), other.Weights())
}

// Concurrent reports whether Inner and Norm may be called from several goroutines at
// once. That is so unless they call a geometry that has not said so: see [New].
func (s Space[T]) Concurrent() bool { return s.shape == nil || !s.shape.serial }

// Weights returns the weights of a weighted space, and nil for any other. The
// caller must not change them.
func (s Space[T]) Weights() []float64 { return s.metric().Weights() }

// Diagonal returns the diagonal of a weighted space, and one of ones for any other.
func (s Space[T]) Diagonal() Diagonal {
	if s.shape == nil {
		return Diagonal{}
	}
	return Diagonal(s.shape.metric)
}

func (s Space[T]) metric() *vec.Metric {
	if s.shape == nil {
		return nil
	}
	return &s.shape.metric
}

// Inner returns ⟨x, y⟩. In the built-in geometries it is summed in float64, and
// terms that overflow or underflow do no harm. It panics if x or y does not have
// the space's length.
func (s Space[T]) Inner(x, y []T) float64 {
	s.mustHold(x)
	s.mustHold(y)
	if s.IsDiagonal() {
		return scaling.Inner(x, y, s.metric())
	}
	return s.shape.inner(x, y)
}

// Norm returns √⟨x, x⟩, even where the square is out of range. It panics if x
// does not have the space's length.
func (s Space[T]) Norm(x []T) float64 {
	s.mustHold(x)
	if s.IsDiagonal() {
		return scaling.Norm(x, s.metric())
	}
	if s.shape.factors == nil {
		return scaling.NormOf(x, s.shape.inner)
	}
	norm := 0.0
	for _, factor := range s.shape.factors {
		norm = scaling.Hypot(norm, factor.Norm(x[:factor.n]))
		x = x[factor.n:]
	}
	return norm
}

func (s Space[T]) mustHold(x []T) {
	if len(x) != s.n {
		panic(fmt.Sprintf("space: a point of length %d in a space of length %d", len(x), s.n))
	}
}

var errNegativeLength = errors.New("space: the length is negative")
