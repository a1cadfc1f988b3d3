package prox_test

import (
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/proxkernel/prox"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/penalty"
	"github.com/proxkernel/prox/registry"
	"github.com/proxkernel/prox/set"
	"github.com/proxkernel/prox/space"
)

var (
	l1       = penalty.L1{}
	orthant  = prox.Indicator(set.Orthant{})
	inf, nan = math.Inf(1), math.NaN()
)

func errorOf[V any](_ V, err error) error { return err }

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func gaussian[T kernels.Scalar](n int, seed uint64) []T {
	x, random := make([]T, n), rand.New(rand.NewPCG(seed, 0))
	for parts, i := kernels.Parts(x), 0; i < parts.Len(); i++ {
		parts.Set(i, random.NormFloat64())
	}
	return x
}

func positives(n int, seed uint64) []float64 {
	values := gaussian[float64](n, seed)
	for i, v := range values {
		values[i] = math.Exp(v / 2)
	}
	return values
}

func TestBadCallsLeaveDstUntouched(t *testing.T) {
	op := must(prox.New(prox.Scale(1e10, l1), space.Euclidean[float64](2)))
	memory := []float64{1, 2, 3, 4, 5, 6}
	dst, wide, shifted := memory[:2], memory[:4], memory[1:3]
	x, two := []float64{7, 8}, []float64{7, 8, 9, 10}
	expect := func(want string, errs ...error) {
		t.Helper()
		for _, err := range errs {
			wantError(t, err, want)
		}
		if !slices.Equal(memory, []float64{1, 2, 3, 4, 5, 6}) {
			t.Fatalf("after the error %q dst is %v", want, memory)
		}
	}
	unchecked := must(prox.New(l1, op.Space(), prox.Unchecked()))
	for _, step := range []float64{0, -1, inf, nan} {
		for _, op := range []*prox.Operator[float64]{op, unchecked} {
			expect(fmt.Sprint("step is ", step), op.Prox(dst, x, step), op.ConjugateProx(dst, x, step),
				op.ProxGrad(dst, x, x, step), errorOf(op.Iterate(dst, x, x, step)))
			expect("steps[0]", op.ProxBatch(wide, two, []float64{step}))
		}
		expect("steps[1]", op.ProxBatch(wide, two, []float64{1, step}), op.ProxEach(dst, x, []float64{1, step}))
	}
	expect("out of range", op.Prox(dst, x, 1e300), op.ProxEach(dst, x, []float64{1, 1e300}))
	expect("x has length 4", op.Prox(wide, two, 1), op.ConjugateProx(wide, two, 1), op.ProxEach(wide, two, two),
		errorOf(op.Value(two)), errorOf(op.ConjugateValue(two)))
	expect("dst has length 4", op.Prox(wide, x, 1), op.ProxGrad(wide, x, x, 1), op.ProxBatch(wide, x, x[:1]))
	expect("grad has length 4", op.ProxGrad(dst, x, two, 1), errorOf(op.Iterate(dst, x, two, 1)))
	expect("multiple of 2", op.ProxBatch(memory[:3], two[:3], x[:1]))
	expect("steps has length", op.ProxBatch(wide, two, two), op.ProxBatch(wide, two, nil), op.ProxEach(dst, x, x[:1]))
	expect("overlaps", op.Prox(dst, shifted, 1), op.Prox(shifted, dst, 1), op.ProxGrad(dst, x, shifted, 1),
		op.ProxBatch(wide, memory[2:], x), op.ProxBatch(wide, two, memory[3:5]), op.ProxEach(dst, x, dst))
	expect("certificate", errorOf(op.Certify(dst, x, 1)))

	nonconvex := must(prox.New(penalty.Lp{P: 0.5}, op.Space()))
	expect("needs a convex", nonconvex.ConjugateProx(dst, x, 1), errorOf(nonconvex.ConjugateValue(x)))
}

func TestUncheckedSkipsTheScanOnly(t *testing.T) {
	op, x := must(prox.New(l1, space.Euclidean[float64](2), prox.Unchecked())), []float64{3, 3}
	if err := op.ProxEach(x, x, []float64{1, 0}); err != nil || x[0] != 2 {
		t.Errorf("got %v, %v", x, err)
	}
}

func TestNewNamesTheFault(t *testing.T) {
	X := space.Euclidean[float64](2)
	deep, broad := prox.Functional(l1), prox.Functional(penalty.SquaredL2{})
	for i := range prox.MaxDepth {
		deep = prox.Scale(1, deep)
		if i < 50 {
			broad = prox.Sum(broad, broad)
		}
	}
	identity := func(dst, x []float64) { copy(dst, x) }
	for want, f := range map[string]prox.Functional{
		"is nil":                       prox.Scale(1, nil),
		"C is -1":                      prox.Scale(-1, l1),
		"C is +Inf":                    prox.Scale(inf, l1),
		"scale C is NaN":               prox.Scale(nan, orthant),
		"constant C is NaN":            prox.AddConst(l1, nan),
		"product of the scales":        prox.Scale(1e200, prox.Scale(1e200, l1)),
		"penalty.L1: Weights has len":  prox.Scale(0, penalty.L1{Weights: []float64{1}}),
		"Weights[1] is -1":             penalty.L1{Weights: []float64{1, -1}},
		"penalty.Lp: P is 0":           penalty.Lp{},
		"P is -1.5":                    penalty.Lp{P: -1.5},
		"B has length 1":               prox.Translate(l1, []float64{1}),
		"B[1] is NaN":                  prox.Translate(l1, []float64{1, nan}),
		"element type is not":          prox.Translate(l1, []float32{1, 2}),
		"Mu is 0":                      prox.Envelope(l1, 0),
		"want a space.Product":         prox.Separable(l1, l1),
		"Adjoint is nil":               prox.Compose(l1, prox.Frame[float64]{Apply: identity}),
		"Bound is -1":                  prox.Compose(l1, prox.Frame[float64]{Apply: identity, Adjoint: identity, Bound: -1}),
		"no point is in the domain of": prox.Sum(prox.Translate(orthant, []float64{1, 0}), prox.Conjugate(orthant)),
		"nests deeper than 64":         deep,
		"more than 65536 terms":        broad,
	} {
		_, err := prox.New(f, X)
		if wantError(t, err, want); errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("%v is a capability error", err)
		}
	}
	wantError(t, errorOf(prox.New(l1, space.Euclidean[float64](-1))), "length -1")
	wantError(t, errorOf(prox.New(l1, X, prox.Workers(-1))), "workers")
	wantError(t, errorOf(prox.New(l1, X, prox.Tolerance(nan))), "tolerance")
	wantError(t, errorOf(prox.New(l1, X, prox.WithRegistry(nil))), "registry")
	wantError(t, errorOf(prox.New(l1, X, nil)), "option")
}

func TestNewCopiesParameters(t *testing.T) {
	weights, b, x := []float64{1, 2}, []float64{1, 1}, []float64{5, 5}
	op := must(prox.New(prox.Translate(penalty.L1{Weights: weights}, b), space.Euclidean[float64](2)))
	weights[0], b[1] = 100, 100
	if check(op.Prox(x, x, 1)); !slices.Equal(x, []float64{4, 3}) || must(op.Value(x)) != 7 {
		t.Errorf("got %v", x)
	}
}

func TestFloat32StrengthsOutOfRange(t *testing.T) {
	for _, c := range []struct {
		scale, weight, metric, step float64
		x, want                     float32
	}{
		{1e50, 1, 1, 1e-50, 3, 2},
		{1, 1e-60, 1, 1e60, 3, 2},
		{1, 1e60, 1, 1e-60, 3, 2},
		{1e30, 1, 1e38, 1e8, 3, 2},
		{1, 1, 1e-42, 1e-42, 3, 2},
		{1e-30, 1e30, 1e-30, 1e-30, 3, 2},
		{1e300, 0, 1, 1, 3, 3},
		{1e300, 1, 1, 1, 3e38, 0},
	} {
		f := prox.Scale(c.scale, penalty.L1{Weights: []float64{c.weight}})
		op, z := must(prox.New(f, must(space.Weighted[float32]([]float64{c.metric})))), slices.Repeat([]float32{c.x}, 5)
		check(errors.Join(op.Prox(z[:1], z[:1], c.step), op.ProxEach(z[1:2], z[1:2], []float64{c.step}),
			op.ProxBatch(z[2:4], z[2:4], []float64{c.step, c.step}), op.ProxGrad(z[4:], z[4:], []float32{0}, c.step)))
		if !slices.Equal(z, slices.Repeat([]float32{c.want}, 5)) {
			t.Errorf("%+v gives %v", c, z)
		}
		if got, want := must(op.Value([]float32{2})), 2*c.scale*c.weight; math.Abs(got-want) > 1e-7*want {
			t.Errorf("%+v has the value %v, want %v", c, got, want)
		}
	}
}

func TestConjugateProxStaysInTheDualBall(t *testing.T) {
	t.Run("float32", staysInTheDualBall[float32])
	t.Run("float64", staysInTheDualBall[float64])
}

func staysInTheDualBall[T float32 | float64](t *testing.T) {
	testkit.Check(t, func(t *rapid.T) {
		seed, lambda := rapid.Uint64().Draw(t, "seed"), rapid.Float64Range(1e-3, 2).Draw(t, "lambda")
		for _, metric := range [][]float64{positives(50, seed), slices.Repeat([]float64{1}, 50)} {
			op, p := must(prox.New(prox.Scale(lambda, l1), must(space.Weighted[T](metric)))), gaussian[T](50, seed+1)
			before := slices.Clone(p)
			check(op.ConjugateProx(p, p, rapid.Float64Range(1e-3, 1e3).Draw(t, "step")))
			for i, m := range metric {
				size, was := math.Abs(m*float64(p[i])), math.Abs(m*float64(before[i]))
				if size > lambda || size < min(was, lambda*(1-1e-6)) {
					t.Fatalf("|W·p| went from %v to %v, with λ = %v", was, size, lambda)
				}
			}
		}
	})
}

// TestLongCalls compares every kind of call, with any number of workers, with
// calls on single elements.
func TestLongCalls(t *testing.T) {
	const n = 200_003
	metric, weights, steps := positives(n, 1), positives(n, 2), positives(n, 3)
	x, grad := gaussian[float32](n, 4), gaussian[float32](n, 5)
	functional := func(i, j int) prox.Functional {
		return prox.Sum(penalty.L1{Weights: weights[i:j]}, penalty.SquaredL2{})
	}
	run := func(i, j int, options ...prox.Option) (z [5][]float32, update prox.Update, value float64) {
		op := must(prox.New(heavy{functional(i, j)}, must(space.Weighted[float32](metric[i:j])), append(options, withHeavy)...))
		for k := range z {
			z[k] = make([]float32, j-i)
		}
		x, grad := x[i:j], grad[i:j]
		check(errors.Join(op.Prox(z[0], x, 0.3), op.ConjugateProx(z[1], x, 0.3), op.ProxEach(z[2], x, steps[i:j]), op.ProxGrad(z[3], x, grad, 0.3)))
		return z, must(op.Iterate(z[4], x, grad, 0.3)), must(op.Value(x))
	}
	z, update, value := run(0, n, prox.Workers(1))
	for _, workers := range []int{0, 2, 7} {
		other, otherUpdate, otherValue := run(0, n, prox.Workers(workers))
		if !slices.EqualFunc(z[:], other[:], slices.Equal) || update != otherUpdate || value != otherValue {
			t.Errorf("%d workers change the result: %v and %v, want %v and %v", workers, otherUpdate, otherValue, update, value)
		}
	}
	var sum prox.Update
	for i := 0; i < n; i += 499 {
		j := min(i+499, n)
		part, u, v := run(i, j)
		for k := range z {
			if !slices.Equal(part[k], z[k][i:j]) {
				t.Fatalf("call %d differs from element %d on", k, i)
			}
		}
		sum = prox.Update{Value: sum.Value + u.Value, Norm: math.Hypot(sum.Norm, u.Norm), Max: max(sum.Max, u.Max), Slope: sum.Slope + u.Slope}
		value -= v
	}
	if math.Abs(value)+math.Abs(sum.Value-update.Value)+math.Abs(sum.Norm-update.Norm)+math.Abs(sum.Slope-update.Slope) > 1e-7 || sum.Max != update.Max {
		t.Errorf("got %v, want %v, and the values differ by %v", update, sum, value)
	}
}

// heavy is a functional that claims to be slow, so that workers share its calls.
type heavy struct{ f prox.Functional }

var withHeavy = func() prox.Option {
	r := registry.Default.Clone()
	registry.Must(registry.Register(r, func(h heavy, _ space.Geometry, c registry.Context[float32]) (registry.Rule[float32], error) {
		rule, err := c.Resolve(h.f, c.Space)
		rule.Cost = 20
		return rule, err
	}))
	return prox.WithRegistry(r)
}()

func TestLongBatches(t *testing.T) {
	for _, n := range []int{1, 3, 7, 33, 512, 700, 20_000} {
		k := 3 + 40_000/n
		x, steps := gaussian[float32](n*k, 1), positives(k, 2)
		for _, f := range []prox.Functional{l1, penalty.L1{Weights: positives(n, 3)}, prox.Distance(set.Orthant{})} {
			for _, f := range []prox.Functional{f, heavy{f}} {
				op := must(prox.New(f, space.Euclidean[float32](n), prox.Workers(3), withHeavy))
				for _, steps := range [][]float64{steps, steps[:1], {1e-50}} {
					got, want := make([]float32, n*k), slices.Clone(x)
					check(op.ProxBatch(got, x, steps))
					for i := range k {
						check(op.Prox(want[i*n:][:n], want[i*n:][:n], steps[i%len(steps)]))
					}
					if !slices.Equal(got, want) {
						t.Errorf("%T on %d elements with %d steps differs from a loop", f, n, len(steps))
					}
				}
			}
		}
	}
}

func TestWorkersDoNotAllocate(t *testing.T) {
	if testkit.Race {
		t.Skip("pools drop what they hold")
	}
	const n = 1 << 16
	op, x := must(prox.New(heavy{l1}, space.Euclidean[float32](n), prox.Workers(3), withHeavy)), gaussian[float32](n, 1)
	if got := testkit.AllocsPerRun(20, func() { must(op.Iterate(x, x, x, 1e-3)) }); got > 0 {
		t.Errorf("%v allocations", got)
	}
}

func TestConcurrentCalls(t *testing.T) {
	const n = 40_000
	f := heavy{prox.Envelope(prox.Translate(l1, gaussian[float32](n, 1)), 0.5)}
	op, x := must(prox.New(f, must(space.Weighted[float32](positives(n, 2))), prox.Workers(2), withHeavy)), gaussian[float32](n, 3)
	want := slices.Clone(x)
	update := must(op.Iterate(want, want, x, 0.5))
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 4 {
				z := slices.Clone(x)
				if must(op.Iterate(z, z, x, 0.5)) != update || !slices.Equal(z, want) {
					t.Error("a concurrent call gave another result")
				}
			}
		})
	}
	group.Wait()
}

func TestUpdateAtExtremeSizes(t *testing.T) {
	op := must(prox.New(prox.Sum(), must(space.Weighted[complex128]([]float64{4, 1}))))
	for _, size := range []float64{0, 0x1p-1060, 0x1p-600, 1, 0x1p600} {
		grad := []complex128{complex(3*size, 4*size), 0}
		got := must(op.Iterate(make([]complex128, 2), make([]complex128, 2), grad, 1))
		if want := (prox.Update{Norm: 10 * size, Max: 5 * size, Slope: -100 * size * size}); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	x := make([]complex128, 2)
	if got := must(op.Iterate(x, x, []complex128{0, complex(nan, 0)}, 1)); !math.IsNaN(got.Norm) || !math.IsNaN(got.Max) {
		t.Errorf("NaN does not show in %v", got)
	}
}

func TestToleranceAndCertificate(t *testing.T) {
	t.Run("float32", toleranceAndCertificate[float32])
	t.Run("float64", toleranceAndCertificate[float64])
}

func toleranceAndCertificate[T float32 | float64](t *testing.T) {
	const n, tolerance = 1000, 1e-3
	W, x := must(space.Weighted[T](positives(n, 1))), gaussian[T](n, 2)
	for _, scale := range []float64{0.3, 3e49} {
		f, step := prox.AddConst(prox.Scale(scale, penalty.Lp{P: 0.7}), 1), 0.3/scale
		exact, rough := must(prox.New(f, W)), must(prox.New(f, W, prox.Tolerance(tolerance)))
		want, z := make([]T, n), make([]T, n)
		check(errors.Join(exact.Prox(want, x, step), rough.Prox(z, x, step)))
		worst := 0.0
		for i := range z {
			worst = max(worst, math.Abs(float64((z[i]-want[i])/x[i])))
		}
		bound := must(rough.Certify(z, x, step)).Bound
		if exact.ErrorBound() != 0 || worst == 0 || worst > rough.ErrorBound() || rough.ErrorBound() > tolerance || bound < worst-1e-6 || bound > 4*tolerance {
			t.Errorf("the error is %v, its bound %v and its certificate %v", worst, rough.ErrorBound(), bound)
		}
		if got := must(exact.Certify(x, x, step)).Bound; got < 1 {
			t.Errorf("a wrong answer has the certificate %v", got)
		}
	}
	if op := must(prox.New(prox.Sum(penalty.Lp{P: 0.7}, penalty.SquaredL2{}), W, prox.Tolerance(tolerance))); op.ErrorBound() != 0 {
		t.Error("a sum is inexact")
	}
}

func TestComplexDualBallsOfExtremeRadius(t *testing.T) {
	for _, radius := range []float64{1e-46, 1e-45, 1.2e-41, 1e-20, 4e38, 1e60} {
		for _, f := range []penalty.L1{{}, {Weights: []float64{1, 1, 1}}} {
			op := must(prox.New(prox.Scale(radius, f), space.Euclidean[complex64](3)))
			p := []complex64{3e38 + 3e38i, 1 - 2i, 7e-41 + 5e-41i}
			size := min(radius, cmplx.Abs(complex128(p[0])))
			check(op.ConjugateProx(p, p, 1))
			if got := cmplx.Abs(complex128(p[0])); math.Abs(got-size) > 1e-6*size+3e-45 || must(op.ConjugateValue(p)) != 0 {
				t.Errorf("the radius %v gives %v, with the value %v", radius, p, must(op.ConjugateValue(p)))
			}
		}
	}
}

// moreauOnly is ½‖x‖² with no direct conjugate.
type moreauOnly struct{}

func TestMoreauRefusesAQuotientOutOfRange(t *testing.T) {
	r := new(registry.Registry)
	registry.Must(registry.Register(r, func(moreauOnly, space.Geometry, registry.Context[float32]) (registry.Rule[float32], error) {
		return registry.Rule[float32]{Convex: true, Prox: func(dst, x []float32, step float64) { dst[0] = float32(float64(x[0]) / (1 + step)) }}, nil
	}))
	op, err := prox.New(prox.Conjugate(moreauOnly{}), space.Euclidean[float32](1), prox.WithRegistry(r))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		p       float32
		step    float64
		refused bool
	}{{1e30, 1e-10, true}, {1e-35, 1e10, true}, {1e30, 1e-3, false}, {1e-35, 3, false}, {0, 1e10, false}} {
		dst, p := []float32{7}, []float32{c.p}
		for _, err := range []error{op.Prox(dst, p, c.step), op.ProxBatch(dst, p, []float64{c.step})} {
			want := float64(c.p) / (1 + c.step)
			if c.refused && (err == nil || dst[0] != 7) || !c.refused && (err != nil || math.Abs(float64(dst[0])-want) > 1e-6*float64(c.p)) {
				t.Errorf("%v at step %v gives %v, %v", c.p, c.step, dst[0], err)
			}
		}
	}
}

// TestStepsForEachElementOfAGroup compares them with the metric that they stand for.
func TestStepsForEachElementOfAGroup(t *testing.T) {
	const n = 24
	groups, steps := penalty.GroupL2{Groups: penalty.Blocks(4)}, positives(n, 1)
	x, grad, metric := gaussian[float32](n, 2), gaussian[float32](n, 3), make([]float64, n)
	narrow, moved := make([]float32, n), make([]float32, n)
	for i := range steps {
		narrow[i] = float32(steps[i])
		metric[i], moved[i] = 1/float64(narrow[i]), x[i]-float32(narrow[i]*grad[i])
	}
	for _, c := range [][2]prox.Functional{
		{groups, groups}, {prox.Along(penalty.L2{}, 1, 6, 4), groups}, {prox.Sum(prox.Scale(0.1, l1), groups), prox.Sum(prox.Scale(0.1, l1), groups)},
		{prox.Conjugate(groups), set.GroupBall{Groups: groups.Groups}},
		{prox.Along(set.L2Ball{Radius: 1}, 0, 4, 6), set.GroupBall{Groups: penalty.Planes(4)}},
	} {
		got, want := make([]float32, n), make([]float32, n)
		check(errors.Join(must(prox.New(c[0], space.Euclidean[float32](n))).ProxGradEach32(got, x, grad, narrow),
			must(prox.New(c[1], must(space.Weighted[float32](metric)))).Prox(want, moved, 1)))
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
			t.Errorf("%T gives %v, want %v", c[0], got, want)
		}
	}
	// The direction that L2 keeps is lost among unequal steps.
	op := must(prox.New(prox.Sum(groups, penalty.L2{}), space.Euclidean[float32](n)))
	wantError(t, op.ProxEach32(x, x, narrow), "no exact prox with a step for each element")
}

func TestBadStepsOf32Bits(t *testing.T) {
	op, x := must(prox.New(prox.Scale(1e280, l1), space.Euclidean[float32](2))), []float32{1, 2}
	for want, steps := range map[string][]float32{
		"steps[1] is 0": {1, 0}, "steps[0] is NaN": {float32(nan), 1}, "steps[1] is +Inf": {1, float32(inf)}, "out of range": {1, 1e38},
		"steps has length 0": nil, "overlaps steps": x,
	} {
		wantError(t, op.ProxEach32(x, x, steps), want)
		wantError(t, op.ProxGradEach32(x, x, x, steps), want)
	}
	wantError(t, op.ProxGradEach32(x, x, nil, []float32{1, 1}), "grad has length 0")
	if !slices.Equal(x, []float32{1, 2}) {
		t.Errorf("dst is %v", x)
	}
}
