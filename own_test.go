package prox_test

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

// softThreshold is the ℓ1 norm with no registration. It says that it is separable and no more.
type softThreshold struct{ err error }

func (softThreshold) Convex() bool            { return true }
func (softThreshold) Traits() registry.Traits { return registry.Traits{Separable: true} }

func (f softThreshold) Prox(dst, x []float64, step float64) error {
	kernels.SoftThreshold(dst, x, step)
	return f.err
}

func (f softThreshold) Value(x []float64) (float64, error) { return floats.Norm(x, 1), f.err }

// declaredL1 says that it is the ℓ1 norm.
type declaredL1 struct{ softThreshold }

func (declaredL1) Traits() registry.Traits { return registry.Traits{Elastic: &registry.Elastic{L1: 1}} }

func TestMethodsAndOperatorsAreTerms(t *testing.T) {
	X, groups := space.Euclidean[float64](4), penalty.GroupL2{Groups: penalty.Blocks(2)}
	built := must(prox.New(l1, X))
	type embedding struct{ *prox.Operator[float64] }
	results := func(f prox.Functional) []float64 {
		op, x, z := must(prox.New(f, X)), gaussian[float64](8, 1), make([]float64, 12)
		check(errors.Join(op.ProxBatch(z[:8], x, []float64{0.3, 0.1}), op.ConjugateProx(z[8:], x[:4], 0.5)))
		return append(z, must(op.Value(z[:4])), must(op.Iterate(x[:4], x[:4], x[4:], 0.2)).Value)
	}
	for _, use := range []func(f prox.Functional) prox.Functional{
		func(f prox.Functional) prox.Functional { return f },
		func(f prox.Functional) prox.Functional {
			return prox.Sum(prox.Scale(2, f), orthant, penalty.SquaredL2{})
		},
		func(f prox.Functional) prox.Functional {
			return prox.Envelope(prox.Translate(f, gaussian[float64](4, 2)), 0.5)
		},
	} {
		for _, f := range []prox.Functional{softThreshold{}, &softThreshold{}, declaredL1{}, built, embedding{built}} {
			if _, isEmbedding := f.(embedding); isEmbedding && errors.Is(errorOf(prox.New(use(f), X)), errors.ErrUnsupported) {
				continue // it may override Prox, so it inherits no traits
			}
			if got, want := results(use(f)), results(use(l1)); !floats.EqualApprox(got, want, 1e-14) {
				t.Errorf("%T gives %v, want %v", f, got, want)
			}
		}
	}
	for _, f := range []prox.Functional{declaredL1{}, built} {
		if got, want := results(prox.Sum(f, groups)), results(prox.Sum(l1, groups)); !floats.EqualApprox(got, want, 1e-14) {
			t.Errorf("%T with groups gives %v, want %v", f, got, want)
		}
	}

	W := must(space.Weighted[float64]([]float64{1, 2, 3, 4}))
	wantError(t, errorOf(prox.New(prox.Sum(softThreshold{}, groups), X)), "a sum is exact")
	wantError(t, errorOf(prox.New(softThreshold{}, W)), "needs a Euclidean space")
	wantError(t, errorOf(prox.New(built, W)), "another space")
	wantError(t, errorOf(prox.New(embedding{built}, space.Euclidean[float64](3))), "another space")
	wantError(t, errorOf(prox.New(built, space.Euclidean[float32](4))), "[]float32")
	wantError(t, errorOf(prox.New(must(prox.New(penalty.Lp{P: 0.5}, X, prox.Tolerance(0.01))), X)), "tolerance")

	// Operators count toward the limits, as their functionals do.
	var err error
	for op := built; err == nil; {
		op, err = prox.New(prox.Sum(op, op), X)
	}
	wantError(t, err, "terms")
}

func TestAMethodsErrorIsReturned(t *testing.T) {
	broken := errors.New("broken")
	for _, n := range []int{0, 2, 50_000} {
		X := space.Euclidean[float64](n)
		op, x := must(prox.New(prox.Scale(2, must(prox.New(softThreshold{broken}, X))), X)), make([]float64, n)
		errs := []error{errorOf(op.Value(x)), errorOf(op.Iterate(x, x, x, 1))}
		if n > 0 {
			errs = append(errs, op.Prox(x, x, 1), op.ConjugateProx(x, x, 1), op.ProxBatch(x, x, []float64{1}), op.ProxGrad(x, x, x, 1),
				errorOf(prox.New(prox.Sum(op, orthant), X)))
		}
		for i, err := range errs {
			if !errors.Is(err, broken) {
				t.Errorf("call %d on %d elements has the error %v", i, n, err)
			}
		}
	}
}

// turnstile notices a call that starts before another has ended.
type turnstile struct {
	inside, overlaps atomic.Int32
	concurrent       bool
}

func (s *turnstile) Concurrent() bool { return s.concurrent }

func (s *turnstile) pass(dst, x []float64) {
	if s.inside.Add(1) > 1 {
		s.overlaps.Add(1)
	}
	runtime.Gosched()
	copy(dst, x)
	s.inside.Add(-1)
}

type (
	watchedSet        struct{ *turnstile }
	watchedGeometry   struct{ *turnstile }
	watchedFunctional struct{ *turnstile }
)

func (watchedSet) Convex() bool                                       { return true }
func (s watchedSet) Project(dst, x []float64, _ space.Space[float64]) { s.pass(dst, x) }
func (g watchedGeometry) ApplyMetric(dst, x []float64)                { g.pass(dst, x) }
func (watchedFunctional) Value([]float64) (float64, error)            { return 0, nil }

func (f watchedFunctional) Prox(dst, x []float64, _ float64) error {
	f.pass(dst, x)
	return nil
}

func TestOwnCodeIsSharedOnlyIfItSaysSo(t *testing.T) {
	const n = 256
	E, half := space.Euclidean[float64](n), space.Euclidean[float64](n/2)
	x := gaussian[float64](2048*n, 1)
	for _, concurrent := range []bool{false, true} {
		s := &turnstile{concurrent: concurrent}
		G := must(space.New[float64](n/2, watchedGeometry{s}))
		identity := func(dst, x []float64) { copy(dst, x) }
		for i, c := range []struct {
			f prox.Functional
			X space.Space[float64]
		}{
			{prox.Distance(watchedSet{s}), E},
			{prox.Scale(2, must(prox.New(watchedFunctional{s}, E))), E},
			{prox.Conjugate(prox.Compose(l1, prox.Frame[float64]{Apply: s.pass, Adjoint: s.pass, Concurrent: concurrent})), E},
			{penalty.L2{}, must(space.Product(G, half))},
			{prox.Compose(penalty.L2{}, prox.Frame[float64]{Apply: identity, Adjoint: identity, Concurrent: true, Range: G}), half},
		} {
			s.overlaps.Store(0)
			op := must(prox.New(c.f, c.X, prox.Workers(4)))
			check(op.ProxBatch(x, x, []float64{1}))
			if op.Rule().Serial == concurrent || !concurrent && s.overlaps.Load() > 0 {
				t.Errorf("case %d: Serial is %v, and %d calls overlapped", i, op.Rule().Serial, s.overlaps.Load())
			}
		}
	}
}

func TestABatchThroughOneFFT(t *testing.T) {
	const n = 1024
	points := 512
	if testing.Short() {
		points = 64
	}
	f, X, x := prox.Compose(l1, fftFrame(n)), space.Euclidean[complex128](n), gaussian[complex128](points*n, 1)
	got, want := make([]complex128, len(x)), make([]complex128, len(x))
	check(errors.Join(must(prox.New(f, X)).ProxBatch(got, x, []float64{0.01}), must(prox.New(f, X, prox.Workers(1))).ProxBatch(want, x, []float64{0.01})))
	if !slices.Equal(got, want) {
		t.Error("the default differs from one worker")
	}
}

// fftFrame is not safe for concurrent use.
func fftFrame(n int) prox.Frame[complex128] {
	fft := fourier.NewCmplxFFT(n)
	return prox.Frame[complex128]{
		Apply:   func(dst, x []complex128) { fft.Coefficients(dst, x) },
		Adjoint: func(dst, y []complex128) { fft.Sequence(dst, y) },
		Bound:   float64(n),
	}
}

// counted is the ℓ2 norm, with a Batch that counts its calls.
type counted struct{ batches *int }

func TestTheCalculusKeepsBatches(t *testing.T) {
	r := registry.Default.Clone()
	registry.Must(registry.Register(r, func(f counted, _ space.Geometry, c registry.Context[float64]) (registry.Rule[float64], error) {
		norm, err := c.Resolve(penalty.L2{}, c.Space)
		return registry.Rule[float64]{Convex: true, Prox: norm.Prox, Batch: func(dst, x []float64, steps []float64, scale float64) {
			*f.batches++
			for k := range len(x) / 3 {
				norm.Prox(dst[3*k:][:3], x[3*k:][:3], scale*steps[k%len(steps)])
			}
		}}, err
	}))
	f, b := counted{new(int)}, []float64{1, 2, 3}
	for _, g := range []prox.Functional{
		prox.Scale(2, f), prox.Translate(f, b), prox.Envelope(f, 0.5), prox.Conjugate(f), prox.Sum(f, penalty.Linear{C: b}, penalty.SquaredL2{}),
	} {
		op, x := must(prox.New(g, space.Euclidean[float64](3), prox.WithRegistry(r))), gaussian[float64](3000, 1)
		for _, steps := range [][]float64{{0.5}, positives(1000, 2)} {
			*f.batches = 0
			got, want := make([]float64, 3000), make([]float64, 3000)
			check(op.ProxBatch(got, x, steps))
			for k := range 1000 {
				check(op.Prox(want[3*k:][:3], x[3*k:][:3], steps[k%len(steps)]))
			}
			if *f.batches == 0 || *f.batches > 10 || !floats.EqualApprox(got, want, 1e-14) {
				t.Errorf("%T takes %d batches, and errs by %v", g, *f.batches, floats.Distance(got, want, math.Inf(1)))
			}
		}
	}
}

// doubled is twice the ℓ1 norm, from a builder that changes a resolved rule.
type doubled struct{}

func TestAChangedRuleIsHeeded(t *testing.T) {
	r := registry.Default.Clone()
	registry.Must(registry.Register(r, func(_ doubled, _ space.Geometry, c registry.Context[float64]) (registry.Rule[float64], error) {
		once, err := c.Resolve(l1, c.Space)
		twice := once
		twice.Prox = func(dst, x []float64, step float64) { once.Prox(dst, x, 2*step) }
		twice.Value = func(x []float64) float64 { return 2 * once.Value(x) }
		return twice, err
	}))
	op, x := must(prox.New(prox.Sum(doubled{}, penalty.SquaredL2{}), space.Euclidean[float64](1), prox.WithRegistry(r))), []float64{6}
	if check(op.Prox(x, x, 1)); x[0] != 2 || must(op.Value(x)) != 6 {
		t.Errorf("got %v, want [2]", x)
	}
}

// streamed is Σ cᵢ·xᵢ, from a builder that does not check the length of c.
type streamed struct{ c []float64 }

func streamedRule[T float32 | float64](f streamed, l *registry.Layout[T]) (registry.Elementwise[T], error) { //nolint:unparam // a builder's signature
	c := l.Stream(f.c)
	return registry.Elementwise[T]{Prox: func(dst, x []T, at int, t float64) {
		kernels.AddScaled(kernels.Parts(dst), kernels.Parts(x), c.Slice(at, at+len(x)), -t)
	}}, nil
}

func TestAStreamOfTheWrongLengthIsAnError(t *testing.T) {
	r := new(registry.Registry)
	registry.Must(registry.RegisterElementwise(r, streamedRule[float32], streamedRule[float64], nil, nil))
	for length := range 7 {
		f := streamed{make([]float64, length)}
		for _, err := range []error{
			errorOf(prox.New(f, space.Euclidean[float32](4), prox.WithRegistry(r))), errorOf(prox.New(f, space.Euclidean[float64](4), prox.WithRegistry(r))),
		} {
			if length == 1 || length == 4 {
				check(err)
			} else {
				wantError(t, err, "want 1 or 4")
			}
		}
	}
}

func TestANilGeometryIsAnError(t *testing.T) {
	type pointsToDiagonal struct{ *space.Diagonal }
	type pointsToIdentity struct{ *space.Identity }
	for _, g := range []space.Geometry{nil, (*space.Diagonal)(nil), (*space.Identity)(nil), pointsToDiagonal{}, &pointsToIdentity{}, (*gram)(nil)} {
		wantError(t, errorOf(space.New[float64](2, g)), "is nil")
	}
}
