package registry_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/space"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

type (
	base       struct{}
	child      struct{ base }
	grandchild struct{ *child }
	wrapper    struct{ prox.Functional }
	cycle      struct{ *cycle }

	baseGeometry  struct{}
	childGeometry struct{ baseGeometry }

	meters float64
)

func (baseGeometry) Inner(x, y []float64) float64 { return x[0] * y[0] }

// marked returns a rule whose prox and value both tell which rule it is.
func marked[F, G any, T ~float32 | ~float64](mark T) registry.Builder[F, G, T] {
	return func(F, G, registry.Context[T]) (registry.Rule[T], error) {
		return registry.Rule[T]{
			Prox:  func(dst, _ []T, _ float64) { dst[0] = mark },
			Value: func([]T) float64 { return float64(mark) },
		}, nil
	}
}

func markOf[T ~float32 | ~float64](t *testing.T, op *prox.Operator[T]) T {
	x := []T{0}
	registry.Must(op.Prox(x, x, 1))
	if value := must(op.Value(x)); value != float64(x[0]) {
		t.Errorf("the prox of rule %v comes with the value of rule %v", x[0], value)
	}
	return x[0]
}

func TestLookUpOrder(t *testing.T) {
	r, X := new(registry.Registry), must(space.New[float64](1, &childGeometry{}))
	var built []*prox.Operator[float64]
	// Each rule outranks those before it.
	for i, register := range []func(mark float64) error{
		func(mark float64) error { return registry.Register(r, marked[base, space.Geometry](mark)) },
		func(mark float64) error { return registry.Register(r, marked[base, baseGeometry](mark)) },
		func(mark float64) error { return registry.Register(r, marked[base, childGeometry](mark)) },
		func(mark float64) error { return registry.Register(r, marked[child, space.Geometry](mark)) },
		func(mark float64) error { return registry.Register(r, marked[child, baseGeometry](mark)) },
		func(mark float64) error { return registry.Register(r, marked[grandchild, space.Geometry](mark)) },
		func(mark float64) error { return registry.Replace(r, marked[grandchild, space.Geometry](mark)) },
		func(mark float64) error { return registry.Register(r, marked[wrapper, space.Geometry](mark)) },
	} {
		registry.Must(register(float64(i)))
		built = append(built, must(prox.New(wrapper{grandchild{&child{base: base{}}}}, X, prox.WithRegistry(r))))
	}
	for i, op := range built {
		if got := markOf(t, op); got != float64(i) {
			t.Errorf("operator %d has rule %v", i, got)
		}
	}
}

func TestEmbeddingInheritsParametersAndCalculus(t *testing.T) {
	type lasso struct {
		name string
		penalty.L1
	}
	for _, f := range []prox.Functional{
		lasso{"lasso", penalty.L1{Weights: []float64{2}}}, &penalty.L1{Weights: []float64{2}}, wrapper{prox.Scale(2, penalty.L1{})},
	} {
		op, x := must(prox.New(f, space.Euclidean[float64](1))), []float64{5}
		if err := op.Prox(x, x, 1); err != nil || x[0] != 3 || must(op.Value(x)) != 6 {
			t.Errorf("%T gives %v, %v", f, x, err)
		}
	}
}

func TestElementTypes(t *testing.T) {
	r := new(registry.Registry)
	private := prox.WithRegistry(r)
	registry.Must(registry.Register(r, marked[base, space.Geometry](1.0)))
	if got := markOf(t, must(prox.New(base{}, space.Euclidean[meters](1), private))); got != 1 {
		t.Errorf("a defined type has rule %v, want that of its base", got)
	}
	registry.Must(registry.Register(r, marked[base, space.Geometry](meters(2))))
	if own, plain := markOf(t, must(prox.New(base{}, space.Euclidean[meters](1), private))),
		markOf(t, must(prox.New(base{}, space.Euclidean[float64](1), private))); own != 2 || plain != 1 {
		t.Errorf("got the rules %v and %v, want 2 and 1", own, plain)
	}
	// The rule of base would be another function.
	registry.Must(registry.Register(r, marked[child, space.Geometry](float32(3))))
	if _, err := prox.New(child{}, space.Euclidean[float64](1), private); !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), "on float32 in any") {
		t.Errorf("got the error %v", err)
	}
}

func TestRegistration(t *testing.T) {
	r, X := registry.Default.Clone(), space.Euclidean[float64](1)
	var wins atomic.Int32
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			if err := registry.Register(r, marked[base, space.Identity](float64(i))); err == nil {
				wins.Add(1)
			} else if !errors.Is(err, registry.ErrDuplicate) {
				t.Error(err)
			}
			must(prox.New(base{}, X, prox.WithRegistry(r)))
			must(prox.New(penalty.L1{}, X, prox.WithRegistry(r)))
		})
	}
	group.Wait()
	if wins.Load() != 1 {
		t.Errorf("%d registrations of one rule succeeded", wins.Load())
	}
	if _, err := prox.New(base{}, X); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("a private rule reached the default registry: %v", err)
	}
	before := r.Keys()
	err := registry.RegisterAll(r, marked[base, space.Identity](float32(1)), marked[base, space.Identity](1.0), nil, nil)
	if !errors.Is(err, registry.ErrDuplicate) || !slices.Equal(before, r.Keys()) {
		t.Errorf("a registration that failed with %v changed the registry", err)
	}
	for i, err := range []error{
		registry.Register(r, marked[fmt.Stringer, space.Identity](1.0)),
		registry.Register(r, marked[base, fmt.Stringer](1.0)),
		registry.Register[base, space.Diagonal, float64](r, nil),
		registry.Register(nil, marked[base, space.Diagonal](1.0)),
		registry.RegisterKernels[child](r, registry.Kernels{Float32: shrinkageKernel[float32](), Complex128: shrinkageKernel[complex128]()}),
	} {
		if err == nil {
			t.Errorf("bad registration %d succeeded", i)
		}
	}
}

func TestEndlessFunctionalsAreRefused(t *testing.T) {
	r, loop := new(registry.Registry), &cycle{}
	loop.cycle = loop
	registry.Must(registry.Register(r, func(f base, _ space.Geometry, c registry.Context[float64]) (registry.Rule[float64], error) {
		return c.Resolve(f, c.Space)
	}))
	for want, f := range map[string]prox.Functional{"or itself": loop, "nests deeper": base{}, "register a rule": grandchild{}} {
		if _, err := prox.New(f, space.Euclidean[float64](1), prox.WithRegistry(r)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

// TestAPlainKernelIsEnough compares the least that can be registered with L1.
func TestAPlainKernelIsEnough(t *testing.T) {
	r := registry.Default.Clone()
	registry.Must(registry.RegisterKernels[shrinkage](r, registry.Kernels{
		Convex:  true,
		Float32: registry.Kernel[float32]{Plain: kernels.SoftThreshold[float32], Value: kernels.SumModulus[float32]},
		Float64: registry.Kernel[float64]{Plain: kernels.SoftThreshold[float64], Value: kernels.SumModulus[float64]},
	}))
	W := must(space.Weighted[float32]([]float64{2, 4, 0.5}))
	results := func(f prox.Functional) []float32 {
		op := must(prox.New(prox.Scale(2, f), W, prox.WithRegistry(r)))
		dual := must(prox.New(prox.Conjugate(prox.Scale(2, f)), W, prox.WithRegistry(r)))
		x, z := []float32{3, -0.25, -8}, make([]float32, 15)
		registry.Must(errors.Join(op.Prox(z[:3], x, 0.5), op.ProxEach(z[3:6], x, []float64{1, 0.25, 0.5}),
			op.ConjugateProx(z[6:9], x, 0x1p-200), dual.ProxEach(z[9:12], x, []float64{1, 0x1p200, 4})))
		z[12] = float32(must(op.Value(x)))
		z[13] = float32(must(op.Iterate(x, x, x, 0.25)).Value)
		return z
	}
	if got, want := results(shrinkage{}), results(penalty.L1{}); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
