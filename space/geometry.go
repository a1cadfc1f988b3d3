package space

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/proxkernel/prox/internal/embedding"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/scratch"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
)

// Geometry is a value that stands for a kind of inner product. Rules are
// registered for its type, and a rule for the type Geometry itself serves all.
type Geometry any

// Diagonal is the geometry of a weighted space.
type Diagonal vec.Metric

// Weights returns the diagonal, or nil if it is all ones. The caller must not
// change it.
func (g Diagonal) Weights() []float64 { return (*vec.Metric)(&g).Weights() }

// Weight returns entry i of the diagonal.
func (g Diagonal) Weight(i int) float64 { return vec.At(g.Weights(), i) }

func (g Diagonal) diagonal() []float64 { return g.Weights() }

// Identity is the geometry of a Euclidean space. It embeds a Diagonal of ones,
// so a rule for Diagonal serves it too.
type Identity struct{ Diagonal }

// BlockDiagonal is the geometry of a product with a factor that is not diagonal.
type BlockDiagonal struct{}

// InnerProduct is a geometry given by its inner product, which must be real,
// symmetric and positive definite.
type InnerProduct[T kernels.Scalar] interface {
	Inner(x, y []T) float64
}

// Metric is a geometry with ⟨x, y⟩ = Re Σ conj(xᵢ)·(My)ᵢ, for a self-adjoint and
// positive definite M. ApplyMetric sets dst, which is never x, to Mx.
type Metric[T kernels.Scalar] interface {
	ApplyMetric(dst, x []T)
}

// New returns the space of n elements with a geometry of the caller's own. That
// is an [InnerProduct] or a [Metric], or else embeds a [Diagonal] or an [Identity],
// whose inner product and rules it then inherits.
//
// An operator calls an InnerProduct or a Metric from several workers only if it also
// has a method Concurrent() bool that returns true.
func New[T kernels.Scalar](n int, geometry Geometry) (Space[T], error) {
	if n < 0 {
		return Space[T]{}, errNegativeLength
	}
	lineage, err := embedding.Lineage(geometry)
	if err != nil {
		return Space[T]{}, fmt.Errorf("space: %w", err)
	}
	g, embeds := geometry.(interface{ diagonal() []float64 })
	if len(lineage) == 0 || embeds && !slices.ContainsFunc(lineage, func(v any) bool { _, ok := v.(Diagonal); return ok }) {
		return Space[T]{}, fmt.Errorf("space: the geometry %T is nil, or embeds one that is", geometry)
	}
	s := Space[T]{n, &shape[T]{geometry: geometry}}
	switch g := geometry.(type) {
	case InnerProduct[T]:
		s.shape.inner = g.Inner
	case Metric[T]:
		s.shape.inner = func(x, y []T) float64 {
			image, loan := scratch.Get[T](n)
			defer loan.Return()
			g.ApplyMetric(image, y)
			return scaling.Inner(x, image, nil)
		}
	}
	if s.shape.inner != nil {
		safe, ok := geometry.(interface{ Concurrent() bool })
		s.shape.serial = !ok || !safe.Concurrent()
	}
	switch {
	case embeds && s.shape.inner != nil:
		return Space[T]{}, fmt.Errorf("space: %T embeds a diagonal geometry, whose rules would ignore its own inner product", geometry)
	case embeds && g.diagonal() != nil:
		weighted, err := Weighted[T](g.diagonal())
		if err != nil {
			return Space[T]{}, err
		}
		if weighted.n != n {
			return Space[T]{}, fmt.Errorf("space: %T has %d weights, want %d", geometry, weighted.n, n)
		}
		s.shape.metric = weighted.shape.metric
	case !embeds && s.shape.inner == nil:
		return Space[T]{}, fmt.Errorf("space: %T has neither Inner(x, y []%[2]v) float64 nor ApplyMetric(dst, x []%[2]v)",
			geometry, reflect.TypeFor[T]())
	}
	return s, nil
}
