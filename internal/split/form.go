package split

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Term is F(A·x), where a nil A is the identity. Dual is the start of its y, or nil for 0.
type Term[T kernels.Scalar] struct {
	F    prox.Functional
	A    *linear.Map[T]
	Dual []T
}

// Form is a problem as s(x) + g(x) + Σ fₖ(Aₖ·x).
type Form[T kernels.Scalar] struct {
	space     space.Space[T]
	gradient  func(grad, x []T) float64 // of s, or nil
	g         *function[T]
	isFree    bool // g is 0
	isWarm    bool // some dual has a start
	isCovered bool // g is a term with an orthogonal map
	terms     []*term[T]
	count     int // of the terms as they were stated
	workers   int

	// columns is nil, or holds the d for which the caller's x is d∘x.
	columns     []float64
	evaluations int
	err         error
}

// NewForm checks the terms, and chooses those that make up g.
func NewForm[T kernels.Scalar](in space.Space[T], smooth func(grad, x []T) float64, terms []Term[T], workers int) (*Form[T], error) {
	f := &Form[T]{space: in, gradient: smooth, count: len(terms), workers: workers}
	var direct, tight []*term[T]
	for k, stated := range terms {
		t, err := f.newTerm(k, stated)
		if err != nil {
			return nil, fmt.Errorf("term %d: %w", k, err)
		}
		if f.terms = append(f.terms, t); t.isIdentity {
			direct = append(direct, t)
		} else if t.a.Traits().Tight > 0 && t.a.Stencil() == nil { // a local one is better fused
			tight = append(tight, t)
		}
	}
	// Only g holds exactly at every x, so constraints have the first claim on it.
	byClaim := func(a, b *term[T]) int { return cmp.Compare(b.claim(), a.claim()) }
	slices.SortStableFunc(direct, byClaim)
	slices.SortStableFunc(tight, byClaim)
	for _, t := range direct {
		f.join(t, t.op)
	}
	// Failing those, a tight map leaves the prox of its term exact.
	for _, t := range tight {
		if f.g == nil {
			f.join(t, prox.Compose(t.op, prox.FrameOf(t.a)))
			f.isCovered = f.g != nil && t.a.Traits().Isometric > 0
		}
	}
	if f.g == nil {
		return f, f.free()
	}
	return f, nil
}

// free sets g to 0.
func (f *Form[T]) free() error {
	zero, err := prox.New(prox.Sum(), f.space)
	if err == nil {
		f.g, f.isFree = f.newFunction(zero, "the zero term"), true
	}
	return err
}

func (f *Form[T]) newTerm(index int, stated Term[T]) (*term[T], error) {
	t := &term[T]{index: index, a: stated.A, isIdentity: stated.A == nil}
	if t.isIdentity {
		t.a = linear.Identity(f.space)
	}
	if err := t.a.Check(f.space); err != nil {
		return nil, err
	}
	op, err := prox.New(stated.F, t.a.Range(), prox.Workers(f.workers))
	if err != nil {
		return nil, err
	}
	t.function = f.newFunction(op, fmt.Sprint("term ", index))
	switch m := t.a.Range().Len(); {
	case !op.Convex():
		return nil, fmt.Errorf("its functional is not convex, or does not say that it is: %w", errors.ErrUnsupported)
	case stated.Dual != nil && len(stated.Dual) != m:
		return nil, fmt.Errorf("its dual has length %d, want %d", len(stated.Dual), m)
	case !finite(vec.Largest(stated.Dual)):
		return nil, fmt.Errorf("%w in its dual", ErrNonFinite)
	}
	t.y, f.isWarm = slices.Clone(stated.Dual), f.isWarm || stated.Dual != nil
	return t, nil
}

// claim ranks the terms that could be part of g.
func (t *term[T]) claim() int {
	switch {
	case t.isConstrained():
		return 2
	case t.modulus > 0:
		return 1
	}
	return 0
}

// join moves a term into g, where it is the functional h of x, if the sum has an exact prox.
func (f *Form[T]) join(t *term[T], h prox.Functional) {
	name := t.name
	if f.g != nil {
		h, name = prox.Sum(f.g.op, h), f.g.name+" or "+name
	}
	if op, err := prox.New(h, f.space, prox.Workers(f.workers)); err == nil {
		g := f.newFunction(op, name)
		if g.modulus = t.modulus * t.a.Traits().Isometric; f.g != nil {
			g.modulus += f.g.modulus
		}
		f.g, f.terms = g, slices.DeleteFunc(f.terms, func(other *term[T]) bool { return other == t })
	}
}

// Operator returns g, and reports whether the problem has no fₖ.
func (f *Form[T]) Operator() (op *prox.Operator[T], ok bool) { return f.g.op, len(f.terms) == 0 }

// constantOf returns the constants that were added to f.
func constantOf[T kernels.Scalar](f registry.Rule[T]) float64 {
	constant := f.Constant
	for _, t := range f.Terms {
		constant += t.Scale * constantOf(t.Rule)
	}
	return constant
}

// modulusOf returns a γ ≥ 0 for which f − γ‖x‖²/2 is convex.
func modulusOf[T kernels.Scalar](f registry.Rule[T]) (gamma float64) {
	switch in := f.Form.Space; {
	case f.Quadratic:
		return f.Curvature
	case f.Elastic != nil && in.IsDiagonal():
		metric := vec.Metric(in.Diagonal())
		_, most := metric.Bounds()
		return f.Elastic.L2 / most
	}
	for _, t := range f.Terms {
		gamma += t.Scale * modulusOf(t.Rule)
	}
	return gamma
}
