package prox

import (
	"cmp"

	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// Functional is a plain value that stands for a function f. Any type is one if it, or
// a type that it embeds, has a rule in the registry, is a [Set] or is [Proximable],
// as an [*Operator] is.
type Functional = registry.Functional

// Combination is a functional made of others by a function of this package.
// Its type and fields tell how.
type Combination interface {
	// Operands returns the functionals and sets that it is made of.
	Operands() []Functional
}

// Scale returns c·f, for a finite c ≥ 0. At c = 0 the prox is the identity, but
// an indicator keeps its set.
func Scale(c float64, f Functional) Functional { return Scaled{c, f} }

// Scaled is the result of [Scale].
type Scaled struct {
	C float64
	F Functional
}

// Operands returns F.
func (f Scaled) Operands() []Functional { return []Functional{f.F} }

// AddConst returns f + c, which has the prox of f.
func AddConst(f Functional, c float64) Functional { return Raised{f, c} }

// Raised is the result of [AddConst].
type Raised struct {
	F Functional
	C float64
}

// Operands returns F.
func (f Raised) Operands() []Functional { return []Functional{f.F} }

// Indicator returns the functional that is 0 on a convex set and +Inf outside.
// Its prox is the projection, at any step.
func Indicator(set Set) Functional { return Indicated{set} }

// Indicated is the result of [Indicator].
type Indicated struct{ Set Set }

// Operands returns Set.
func (f Indicated) Operands() []Functional { return []Functional{f.Set} }

// Sum returns the sum of the terms. Constants, linear terms and squared norms
// fold into any other. Beside those there may be one term, or convex terms whose
// [registry.Traits] show that their proxes can apply one after another:
//
//   - a separable functional and boxes, on real data;
//   - an ℓ1 norm or an orthant, and a functional that ignores signs;
//   - total variation or an order constraint, and an ℓ1 norm or a functional that
//     ignores the order of the elements;
//   - a norm or a cone, and a function of the space's norm.
//
// In the middle two cases the second functional may be one such as MCP, which is not convex.
// [New] refuses every other sum, and [NewEvaluator] still gives its value.
func Sum(terms ...Functional) Functional { return Summed{terms} }

// Summed is the result of [Sum].
type Summed struct{ Terms []Functional }

// Operands returns Terms.
func (f Summed) Operands() []Functional { return f.Terms }

// Min returns the least of the terms, which for sets is their union. It is not convex. Its prox
// is that of the term that does best, and of the first at a tie.
func Min(terms ...Functional) Functional { return Least{terms} }

// Least is the result of [Min].
type Least struct{ Terms []Functional }

// Operands returns Terms.
func (f Least) Operands() []Functional { return f.Terms }

// Separable returns Σ terms[k](xₖ), where xₖ is the part of x in factor k of a
// [space.Product]. An empty [Sum] leaves a factor free.
func Separable(terms ...Functional) Functional { return Separated{terms} }

// Separated is the result of [Separable].
type Separated struct{ Terms []Functional }

// Operands returns Terms.
func (f Separated) Operands() []Functional { return f.Terms }

// Translate returns f(x − b). T must be the element type of the space.
func Translate[T kernels.Scalar](f Functional, b []T) Functional { return Translated[T]{f, b} }

// Translated is the result of [Translate].
type Translated[T kernels.Scalar] struct {
	F Functional
	B []T
}

// Operands returns F.
func (f Translated[T]) Operands() []Functional { return []Functional{f.F} }

// Conjugate returns f*(p) = sup ⟨p, x⟩ − f(x), in the space's inner product, for
// a convex f.
func Conjugate(f Functional) Functional { return Conjugated{f} }

// Conjugated is the result of [Conjugate].
type Conjugated struct{ F Functional }

// Operands returns F.
func (f Conjugated) Operands() []Functional { return []Functional{f.F} }

// Frame is a linear map A with A·A* = Bound·I: a unitary map such as an FFT or an
// orthogonal wavelet transform, a choice of entries, or the synthesis operator
// of a tight frame. [New] tries that identity, and refuses a map that fails it.
type Frame[T kernels.Scalar] struct {
	// Apply sets dst to Ax, and Adjoint sets dst to A*y in the inner products of
	// the two spaces. They leave their argument as it is, and never get it as dst.
	Apply, Adjoint func(dst, x []T)
	// Range is the space of Ax. The zero value means that of x.
	Range space.Space[T]
	// Bound is positive. Zero means 1.
	Bound float64
	// Concurrent says that Apply and Adjoint are safe to call from several
	// goroutines at once. Only then do workers share a batch.
	Concurrent bool

	check func(domain space.Space[T]) error // of the map that FrameOf was given
}

// FrameOf returns a tight map, such as a wavelet transform or a selection, as a frame.
func FrameOf[T kernels.Scalar](a *linear.Map[T]) Frame[T] {
	if a == nil {
		return Frame[T]{check: a.Check}
	}
	traits := a.Traits()
	return Frame[T]{a.Apply, a.Adjoint, a.Range(), traits.Tight, traits.Concurrent, a.Check}
}

// Map returns the frame as a linear map on the given space.
func (a Frame[T]) Map(domain space.Space[T]) *linear.Map[T] {
	if a.check != nil {
		if err := a.check(domain); err != nil {
			return linear.Invalid[T](err)
		}
	}
	return linear.New(domain, cmp.Or(a.Range, domain), a.Apply, a.Adjoint, linear.Traits{Tight: cmp.Or(a.Bound, 1), Concurrent: a.Concurrent})
}

// Compose returns f(Ax). T must be the element type of the space.
func Compose[T kernels.Scalar](f Functional, a Frame[T]) Functional { return Composed[T]{f, a} }

// Composed is the result of [Compose].
type Composed[T kernels.Scalar] struct {
	F Functional
	A Frame[T]
}

// Operands returns F.
func (f Composed[T]) Operands() []Functional { return []Functional{f.F} }

// Envelope returns the Moreau envelope min f(z) + ‖z − x‖²/(2·mu), for mu > 0.
// That of an indicator is the squared distance over 2·mu.
func Envelope(f Functional, mu float64) Functional { return Enveloped{f, mu} }

// Enveloped is the result of [Envelope].
type Enveloped struct {
	F  Functional
	Mu float64
}

// Operands returns F.
func (f Enveloped) Operands() []Functional { return []Functional{f.F} }

// Distance returns the distance to a convex set, in the space's norm.
func Distance(set Set) Functional { return Distanced{set} }

// Distanced is the result of [Distance].
type Distanced struct{ Set Set }

// Operands returns Set.
func (f Distanced) Operands() []Functional { return []Functional{f.Set} }
