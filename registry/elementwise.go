package registry

import (
	"cmp"
	"errors"
	"math"

	"github.com/proxkernel/prox/internal/check"
	"github.com/proxkernel/prox/internal/rule"
	"github.com/proxkernel/prox/internal/scaling"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/space"
)

// Elementwise describes f(x) = Σ wᵢ·φᵢ(xᵢ) by the kernels of φ. The metric, the
// weights, batches, workers and fused steps are not its concern.
//
// Each function gets a run of elements that starts at index at of the streams
// of its [Layout]. Only Prox is required.
type Elementwise[T kernels.Scalar] struct {
	// Prox sets dst[i] to argmin t·φᵢ(z) + ½|z − x[i]|².
	Prox func(dst, x []T, at int, t float64)
	// ProxWeighted is Prox with t·w[i] in place of t. An indicator has no use for it.
	ProxWeighted func(dst, x []T, at int, w kernels.Reals[T], t float64)
	// ProxGrad is Prox of x − step·grad in one kernel, for a Uniform rule. Only
	// the cheapest kernels gain by it.
	ProxGrad func(dst, x, grad []T, step, t float64)
	// ProxGradEach is the same for ProxWeighted of x[i] − steps[i]·grad[i], with the weights steps.
	ProxGradEach func(dst, x, grad []T, steps kernels.Reals[T], t float64)
	// Value returns Σ φᵢ(x[i]).
	Value func(x []T, at int) float64
	// ValueWeighted returns Σ w[i]·φᵢ(x[i]). It speeds up Weights and InMetric.
	ValueWeighted func(x []T, at int, w kernels.Reals[T]) float64
	// Conjugate describes ψᵢ = (sᵢ·φᵢ)*, the conjugate in one variable. The
	// strengths s have one entry for all elements, or one each. They take in
	// the scale, the weights and the metric, and are rounded down.
	Conjugate func(l *Layout[T], s []float64) (Elementwise[T], error)
	// Certify and CertifyWeighted are Rule.Certify for Prox and ProxWeighted.
	Certify         func(z, x []T, t float64) (bound, undecided float64)
	CertifyWeighted func(z, x []T, w kernels.Reals[T], t float64) (bound, undecided float64)

	// Weights are the wᵢ, finite and not negative. Nil means ones.
	Weights []float64
	// InMetric says that the wᵢ are the metric's instead, as in ½‖x‖² and ⟨c, x⟩.
	InMetric bool
	// Uniform says that Prox ignores at, so that a whole batch can be one call.
	Uniform bool

	// The other fields are those of Rule, but a Cost of zero means 0.15.
	Convex, Indicator bool
	Cost, ErrorBound  float64
	// Traits describe Σ φᵢ(xᵢ), with no weights. What follows from the other
	// fields, such as Separable, need not be set.
	Traits Traits
}

// ElementwiseBuilder validates a functional and describes it.
type ElementwiseBuilder[F any, T kernels.Scalar] func(f F, l *Layout[T]) (Elementwise[T], error)

// Layout converts the parameters of an [Elementwise] for its kernels.
//
// Data of 32 bits is computed in 64 whenever a strength, or a parameter that
// went through Scalar or Stream, is so large or small that it might not fit.
type Layout[T kernels.Scalar] struct {
	// Len is the length of a point.
	Len int
	// Tolerance is that of the Context.
	Tolerance float64
	// Narrow says that the data has 32 bits. If T has 64, results are rounded
	// afterwards, and must still be in the domain then.
	Narrow bool

	extreme bool
	err     error // of the first stream with a wrong length
}

// Scalar returns v, and takes note of its size.
func (l *Layout[T]) Scalar(v float64) float64 {
	if size := math.Abs(v); kernels.IsNarrow[T]() && (size < 1/scaling.NarrowParameter && size != 0 || size > scaling.NarrowParameter && size <= math.MaxFloat64) {
		l.extreme = true
	}
	return v
}

// Stream returns a copy of a parameter that has one value for all elements or
// one for each; any other length fails prox.New. A kernel takes
// stream.Slice(at, at+len(x)) of it.
func (l *Layout[T]) Stream(values []float64) kernels.Reals[T] {
	l.err = cmp.Or(l.err, check.Length("a parameter given to Layout.Stream", len(values), 1, l.Len))
	for i := 0; kernels.IsNarrow[T]() && i < len(values); i++ {
		l.Scalar(values[i])
	}
	return vec.Narrow[T](vec.Tile(values, rule.Span(l.Len)))
}

// RegisterElementwise registers F in Euclidean and weighted spaces. It takes one
// generic function four times, with nil for the complex types if F is real.
func RegisterElementwise[F any](r *Registry, f32 ElementwiseBuilder[F, float32], f64 ElementwiseBuilder[F, float64],
	c64 ElementwiseBuilder[F, complex64], c128 ElementwiseBuilder[F, complex128],
) error {
	if f32 != nil && f64 == nil || c64 != nil && c128 == nil {
		return errors.New("registry: an elementwise rule in 32 bits needs its twin in 64")
	}
	return RegisterAll(r, elementwise(f32, f64), elementwise[F, float64, float64](f64, nil),
		elementwise(c64, c128), elementwise[F, complex128, complex128](c128, nil))
}

// elementwise returns the builder of T's rule. W is T in 64 bits.
func elementwise[F any, T, W kernels.Scalar](own ElementwiseBuilder[F, T], wide ElementwiseBuilder[F, W]) Builder[F, space.Diagonal, T] {
	if own == nil {
		return nil
	}
	return func(f F, _ space.Diagonal, c Context[T]) (Rule[T], error) {
		return elementwiseRule(f, c,
			func(l *Layout[T]) (Elementwise[T], error) { return own(f, l) },
			func(l *Layout[W]) (Elementwise[W], error) { return wide(f, l) })
	}
}

// Kernel is a generated prox for one element type.
type Kernel[T kernels.Scalar] struct {
	// Plain sets dst[i] to argmin t·φ(z) + ½|z − x[i]|².
	Plain func(dst, x []T, t float64)
	// Weighted is Plain with t·w[i] in place of t.
	Weighted func(dst, x []T, w kernels.Reals[T], t float64)
	// Value returns Σ φ(x[i]). It may be nil.
	Value func(x []T) float64
}

// Kernels is a generated prox for each element type. A type may be left out,
// but one of 32 bits needs its twin of 64.
type Kernels struct {
	// Convex says that φ is convex, and so has a conjugate prox.
	Convex bool
	// Traits are those of an [Elementwise].
	Traits Traits

	Float32    Kernel[float32]
	Float64    Kernel[float64]
	Complex64  Kernel[complex64]
	Complex128 Kernel[complex128]
}

// RegisterKernels registers F as Σ φ(xᵢ) in Euclidean and weighted spaces.
func RegisterKernels[F any](r *Registry, k Kernels) error {
	return RegisterElementwise(r, fromKernel[F](k, k.Float32), fromKernel[F](k, k.Float64),
		fromKernel[F](k, k.Complex64), fromKernel[F](k, k.Complex128))
}

func fromKernel[F any, T kernels.Scalar](all Kernels, k Kernel[T]) ElementwiseBuilder[F, T] {
	if k.Plain == nil {
		return nil
	}
	e := Elementwise[T]{
		Convex: all.Convex, Traits: all.Traits, Uniform: true,
		Prox: func(dst, x []T, _ int, t float64) { k.Plain(dst, x, t) },
	}
	if k.Weighted != nil {
		e.ProxWeighted = func(dst, x []T, _ int, w kernels.Reals[T], t float64) { k.Weighted(dst, x, w, t) }
	}
	if k.Value != nil {
		e.Value = func(x []T, _ int) float64 { return k.Value(x) }
	}
	return func(F, *Layout[T]) (Elementwise[T], error) { return e, nil }
}
