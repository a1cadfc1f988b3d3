package kernels_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/proxkernel/prox/internal/isa"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/kernels"
	f64 "github.com/proxkernel/prox/kernels/float64"
)

var inf, nan = math.Inf(1), math.NaN()

// coreKernel is a core kernel in a form that fits them all.
type coreKernel[T kernels.Scalar] struct {
	name            string
	weighted, clips bool
	run             func(dst, x []T, w kernels.Reals[T], t float64)
}

func coreKernels[T kernels.Scalar](t *testing.T) []coreKernel[T] {
	e := lpNew(t, 0.7)
	type reals = kernels.Reals[T]
	return []coreKernel[T]{
		{"SoftThreshold", false, false, func(dst, x []T, _ reals, t float64) { kernels.SoftThreshold(dst, x, t) }},
		{"SoftThresholdWeighted", true, false, kernels.SoftThresholdWeighted[T]},
		{"ClipModulus", false, true, func(dst, x []T, _ reals, t float64) { kernels.ClipModulus(dst, x, t) }},
		{"ClipWeighted", true, true, kernels.ClipWeighted[T]},
		{"Lp", false, false, func(dst, x []T, _ reals, t float64) { kernels.Lp(dst, x, e, t) }},
		{"LpWeighted", true, false, func(dst, x []T, w reals, t float64) { kernels.LpWeighted(dst, x, w, e, t) }},
	}
}

func TestSpecialValues(t *testing.T) {
	t.Run("float64", testSpecialValues[float64])
	t.Run("float32", testSpecialValues[float32])
	t.Run("complex128", testSpecialValues[complex128])
	t.Run("complex64", testSpecialValues[complex64])
}

func testSpecialValues[T kernels.Scalar](t *testing.T) {
	f, notANumber := lpFormatOf[T](), complex(nan, 0)
	huge, tiny := complex(f.largest, 0), complex(f.step, 0)
	cases := []struct {
		x               complex128
		t, w            float64
		shrunk, clipped complex128
	}{
		{0, 0, 1, 0, 0}, {0, 1, 1, 0, 0}, {0, inf, 1, 0, 0}, {0, f.step, 1, 0, 0}, {0, 1, 0, 0, 0},
		{-3, 0, 1, -3, 0}, {-3, inf, 1, 0, -3}, {tiny, 0, 1, tiny, 0}, {tiny, 1, 1, 0, tiny},
		{huge, 1, 1, huge, 1}, {-huge, inf, 1, 0, -huge},
		{complex(inf, 0), 2, 1, complex(inf, 0), 2}, {complex(-inf, 0), 0, 1, complex(-inf, 0), 0},
		{complex(-inf, 0), inf, 1, complex(-inf, 0), complex(-inf, 0)},
		{notANumber, 1, 1, notANumber, notANumber}, {notANumber, 0, 1, notANumber, notANumber},
		{notANumber, inf, 1, notANumber, notANumber}, {notANumber, 1, 0, notANumber, notANumber},

		{-3, 1, 0, -3, 0}, {-3, inf, 0, -3, 0}, {-3, 0, inf, -3, 0}, {-3, f.step, inf, 0, -3}, {tiny, f.largest, 0, tiny, 0},
		{-3, f.largest, f.largest, 0, -3}, {complex(inf, 0), 1, inf, complex(inf, 0), complex(inf, 0)},
		{-3, 1, -1, notANumber, notANumber}, {-3, 1, nan, notANumber, notANumber},

		{complex(1, nan), 9, 1, notANumber, notANumber}, {complex(nan, 1), 0.5, 1, notANumber, notANumber},
		{complex(5, -inf), 2, 1, complex(5, -inf), -2i}, {complex(inf, f.largest), 2, 1, complex(inf, f.largest), 2},
		{huge + huge*1i, inf, 1, 0, huge + huge*1i}, {3 + 4i, 1, 0, 3 + 4i, 0},
	}
	all := coreKernels[T](t)
	testkit.EachTarget(t, func(t *testing.T) {
		for _, k := range all {
			for _, c := range cases {
				if c.w != 1 && !k.weighted || imag(c.x) != 0 && !kernels.IsComplex[T]() {
					continue
				}
				want, z := c.shrunk, filled[T](real(c.x), imag(c.x))
				if k.clips {
					want = c.clipped
				}
				k.run(z, z, weights[T](c.w), c.t)
				for i := range z {
					got := complex(lpParts(z, i))
					// Only a complex clip rounds on the way to these answers.
					rounded := k.clips && kernels.IsComplex[T]() && cmplx.Abs(got-want) <= 4*f.eps*c.t && c.t == c.t*c.w && c.t < inf
					if got != want && !rounded && (!cmplx.IsNaN(got) || !cmplx.IsNaN(want)) {
						t.Fatalf("%s(%v, t = %v, w = %v)[%d] = %v, want %v", k.name, c.x, c.t, c.w, i, got, want)
					}
				}
			}
		}
	})
}

func TestInfiniteCornerIsClippedAlongTheDiagonal(t *testing.T) {
	testkit.EachTarget(t, func(t *testing.T) {
		z := filled[complex128](inf, -inf)
		kernels.ClipModulus(z, z, 2)
		checkNear(t, z, 2, complex(math.Sqrt2, -math.Sqrt2))
	})
}

func TestRealKernelsGiveTheSameBitsEverywhere(t *testing.T) {
	t.Run("float64", testSameBits[float64])
	t.Run("float32", testSameBits[float32])
}

func testSameBits[T float32 | float64](t *testing.T) {
	f := lpFormatOf[T]()
	var values, x []T
	for _, v := range []float64{0, f.step, 1e-30, 0.1, 0.3, 1, 7, f.largest, inf, nan} {
		values = append(values, T(v), T(math.Copysign(v, -1)))
	}
	var w []T
	for _, v := range values {
		x, w = append(x, slices.Repeat([]T{v}, len(values))...), append(w, values...)
	}
	check := func(name string, run func(dst []T), formula func(x, w T) T) {
		var first []T
		for _, target := range isa.Available() {
			z, restore := make([]T, len(x)), isa.Use(target)
			run(z)
			restore()
			if first == nil {
				first = z
			}
			for i, got := range z {
				want := formula(x[i], w[i])
				if got != want && (got == got || want == want) || math.Float64bits(float64(got)) != math.Float64bits(float64(first[i])) {
					t.Fatalf("%s(%v, w = %v) = %v on %v and %v on the first target, want %v", name, x[i], w[i], got, target, first[i], want)
				}
			}
		}
	}
	soft := func(x, t T) T {
		if math.IsInf(float64(x), 0) {
			return x
		}
		return T(math.Copysign(float64(max(max(x, -x)-t, 0)), float64(x)))
	}
	check("Orthant", func(dst []T) { kernels.Orthant(dst, x) }, func(x, _ T) T { return max(x, 0) })
	for _, s := range []T{T(f.step), 0.3, 7} {
		bound := func(w T) T {
			if w < 0 {
				return T(nan)
			}
			return s * w
		}
		check("SoftThreshold", func(dst []T) { kernels.SoftThreshold(dst, x, float64(s)) }, func(x, _ T) T { return soft(x, s) })
		check("Clip", func(dst []T) { kernels.Clip(dst, x, 0, float64(s)) }, func(x, _ T) T { return min(max(x, 0), s) })
		check("SoftThresholdWeighted", func(dst []T) { kernels.SoftThresholdWeighted(dst, x, kernels.Parts(w), float64(s)) },
			func(x, w T) T { return soft(x, bound(w)) + min(bound(w), 0) })
		check("ClipWeighted", func(dst []T) { kernels.ClipWeighted(dst, x, kernels.Parts(w), float64(s)) },
			func(x, w T) T { return min(max(x, -bound(w)), bound(w)) })
	}
}

func TestStackSlicesStayOnTheStack(t *testing.T) {
	e := lpNew(t, 0.5)
	if count := testkit.AllocsPerRun(10, func() {
		var x, w [8]float64
		f64.SoftThreshold(x[:], x[:], 1)
		f64.LpWeighted(x[:], x[:], w[:], e, 1)
		kernels.Orthant(x[:], x[:])
	}); count != 0 {
		t.Errorf("%v allocations", count)
	}
}

// TestLongCallLetsTheWorldStop looks for a stop that ends in the middle of a
// call. It depends on no timing: without preemption there can be none.
func TestLongCallLetsTheWorldStop(t *testing.T) {
	if testkit.Race || testing.Short() || runtime.GOMAXPROCS(0) < 2 {
		t.Skip("it watches a large output from a second processor")
	}
	e, x := lpNew(t, 0.99), slices.Repeat([]float64{3}, 1<<23)
	for range 100 {
		dst, done := make([]float64, len(x)), make(chan struct{})
		written := func(i int) bool { return atomic.LoadUint64((*uint64)(unsafe.Pointer(&dst[i]))) != 0 }
		go func() {
			f64.Lp(dst, x, e, 1)
			close(done)
		}()
		for !written(0) {
			runtime.Gosched()
		}
		runtime.ReadMemStats(new(runtime.MemStats))
		midway := !written(len(dst) - 1)
		if <-done; midway {
			return
		}
	}
	t.Error("every stop waited for the whole call")
}

func TestGODEBUGSelectsTheTarget(t *testing.T) {
	const child = "PROX_TEST_PRINT_TARGET"
	if os.Getenv(child) != "" {
		fmt.Println(kernels.Target())
		return
	}
	if testing.Short() {
		t.Skip("it starts processes")
	}
	below := slices.DeleteFunc(isa.Available(), func(t isa.Target) bool { return t == isa.AVX512 })[0].String()
	for setting, want := range map[string]string{"cpu.avx512f=off": below, "cpu.all=off": "portable"} {
		command := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		command.Env = append(os.Environ(), child+"=1", "GODEBUG="+os.Getenv("GODEBUG")+","+setting)
		if out, err := command.Output(); err != nil || !strings.HasPrefix(string(out), want+"\n") {
			t.Errorf("GODEBUG=%s: %q, %v; want %s", setting, out, err, want)
		}
	}
}
