package bench

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/proxkernel/prox/kernels"
	c128 "github.com/proxkernel/prox/kernels/complex128"
	c64 "github.com/proxkernel/prox/kernels/complex64"
	f32 "github.com/proxkernel/prox/kernels/float32"
	f64 "github.com/proxkernel/prox/kernels/float64"
	"github.com/proxkernel/prox/lp"
)

// strength is the threshold, and the λ of ℓp.
const strength = 0.5

func newExponent(b *testing.B, p float64) *lp.Exponent {
	e, err := lp.New(p)
	if err != nil {
		b.Fatal(err)
	}
	return e
}

// versus races a kernel on each target against copy and its rivals, at each size.
func versus[T kernels.Scalar](b *testing.B, op string, kernel func(dst, x []T), rivals ...contender[T]) {
	all := slices.Concat([]contender[T]{{name: "copy", run: func(dst, x []T) { copy(dst, x) }}}, onEachTarget(kernel), rivals)
	for _, n := range kernelSizes {
		b.Run(fmt.Sprintf("op=%s/type=%T/n=%d", op, T(0), n), func(b *testing.B) {
			race(b, make([]T, n), gaussian[T](n, 1), all)
		})
	}
}

func plain[T kernels.Scalar](run func(dst, x []T)) contender[T] {
	return contender[T]{name: "plain", run: run}
}

func gonum(run func(dst, x []float64)) contender[float64] {
	return contender[float64]{name: "gonum", run: run}
}

func BenchmarkKernel(b *testing.B) {
	e := newExponent(b, 0.7)
	w := gaussian[float64](slices.Max(kernelSizes), 2)
	for i := range w {
		w[i] = math.Abs(w[i])
	}
	v := kernels.RealsOf[float32](w).Float32s()

	versus(b, "soft", func(dst, x []float64) { f64.SoftThreshold(dst, x, strength) },
		plain(func(dst, x []float64) { plainSoft(dst, x, strength) }),
		gonum(func(dst, x []float64) { gonumSoft(dst, x, strength) }))
	versus(b, "soft", func(dst, x []float32) { f32.SoftThreshold(dst, x, strength) },
		plain(func(dst, x []float32) { plainSoft(dst, x, strength) }))
	versus(b, "soft", func(dst, x []complex128) { c128.SoftThreshold(dst, x, strength) },
		plain(func(dst, x []complex128) { plainRadial(dst, x, strength) }))
	versus(b, "soft", func(dst, x []complex64) { c64.SoftThreshold(dst, x, strength) },
		plain(func(dst, x []complex64) { plainRadial(dst, x, strength) }))

	versus(b, "soft-weighted", func(dst, x []float64) { f64.SoftThresholdWeighted(dst, x, w[:len(x)], strength) },
		plain(func(dst, x []float64) { plainSoftWeighted(dst, x, w, strength) }),
		gonum(func(dst, x []float64) { gonumSoftWeighted(dst, x, w[:len(x)], strength) }))
	versus(b, "soft-weighted", func(dst, x []float32) { f32.SoftThresholdWeighted(dst, x, v[:len(x)], strength) },
		plain(func(dst, x []float32) { plainSoftWeighted(dst, x, v, strength) }))
	versus(b, "soft-weighted", func(dst, x []complex128) { c128.SoftThresholdWeighted(dst, x, w[:len(x)], strength) })
	versus(b, "soft-weighted", func(dst, x []complex64) { c64.SoftThresholdWeighted(dst, x, v[:len(x)], strength) })

	versus(b, "clip", func(dst, x []float64) { f64.Clip(dst, x, -1, 1) },
		plain(func(dst, x []float64) { plainClip(dst, x, -1, 1) }))
	versus(b, "clip", func(dst, x []float32) { f32.Clip(dst, x, -1, 1) },
		plain(func(dst, x []float32) { plainClip(dst, x, -1, 1) }))

	versus(b, "clip-weighted", func(dst, x []float64) { f64.ClipWeighted(dst, x, w[:len(x)], strength) },
		plain(func(dst, x []float64) { plainClipWeighted(dst, x, w, strength) }))
	versus(b, "clip-weighted", func(dst, x []float32) { f32.ClipWeighted(dst, x, v[:len(x)], strength) },
		plain(func(dst, x []float32) { plainClipWeighted(dst, x, v, strength) }))
	versus(b, "clip-weighted", func(dst, x []complex128) { c128.ClipWeighted(dst, x, w[:len(x)], strength) })
	versus(b, "clip-weighted", func(dst, x []complex64) { c64.ClipWeighted(dst, x, v[:len(x)], strength) })

	versus(b, "orthant", func(dst, x []float64) { f64.Orthant(dst, x) }, plain(func(dst, x []float64) { plainOrthant(dst, x) }))
	versus(b, "orthant", func(dst, x []float32) { f32.Orthant(dst, x) }, plain(func(dst, x []float32) { plainOrthant(dst, x) }))

	versus(b, "lp", func(dst, x []float64) { f64.Lp(dst, x, e, strength) },
		plain(func(dst, x []float64) { plainNewton(dst, x, 0.7, strength) }))
	versus(b, "lp", func(dst, x []float32) { f32.Lp(dst, x, e, strength) })
	versus(b, "lp", func(dst, x []complex128) { c128.Lp(dst, x, e, strength) })
	versus(b, "lp", func(dst, x []complex64) { c64.Lp(dst, x, e, strength) })
	versus(b, "lp-weighted", func(dst, x []float64) { f64.LpWeighted(dst, x, w[:len(x)], e, strength) })
	versus(b, "lp-weighted", func(dst, x []float32) { f32.LpWeighted(dst, x, v[:len(x)], e, strength) })
}

func BenchmarkKernelExponent(b *testing.B) {
	const n = 1 << 16
	for _, p := range []float64{0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95, 0.99, 0.9999} {
		e := newExponent(b, p)
		b.Run(fmt.Sprint("p=", p), func(b *testing.B) {
			race(b, make([]float64, n), gaussian[float64](n, 1), onEachTarget(func(dst, x []float64) { f64.Lp(dst, x, e, strength) }))
		})
	}
}

// BenchmarkKernelInput looks for cliffs: inputs on which a kernel is much
// slower than on dense, aligned data.
func BenchmarkKernelInput(b *testing.B) {
	e := newExponent(b, 0.7)
	awkward(b, "soft", func(dst, x []float64) { f64.SoftThreshold(dst, x, 1e-9) })
	awkward(b, "soft", func(dst, x []complex128) { c128.SoftThreshold(dst, x, 1e-9) })
	awkward(b, "lp", func(dst, x []float64) { f64.Lp(dst, x, e, 1e-9) })
	awkward(b, "lp", func(dst, x []complex128) { c128.Lp(dst, x, e, 1e-9) })
}

func awkward[T float64 | complex128](b *testing.B, op string, kernel func(dst, x []T)) {
	const n = 1 << 14
	// replace gives one element in every so many, at random, one of the values.
	replace := func(x []T, every float64, values ...T) []T {
		for i, r := range gaussian[float64](len(x), 3) {
			if math.Erfc(math.Abs(r)/math.Sqrt2) < 1/every {
				x[i] = values[i%len(values)]
			}
		}
		return x
	}
	extremes := make([]T, 5)
	for i, v := range []float64{math.MaxFloat64, -math.SmallestNonzeroFloat64, 1e-300, math.Inf(1), math.NaN()} {
		kernels.Parts(extremes[i:]).Set(0, v)
	}
	shared := gaussian[T](n, 1)
	for _, input := range []struct {
		name   string
		dst, x []T
	}{
		{"dense", make([]T, n), gaussian[T](n, 1)},
		{"unaligned", make([]T, n+1)[1:], gaussian[T](n+3, 1)[3:]},
		{"in-place", shared, shared},
		{"zeros", make([]T, n), replace(gaussian[T](n, 1), 1.5, 0)},
		{"extremes", make([]T, n), replace(gaussian[T](n, 1), 100, extremes...)},
	} {
		b.Run(fmt.Sprintf("op=%s/type=%T/input=%s", op, T(0), input.name), func(b *testing.B) {
			race(b, input.dst, input.x, onEachTarget(kernel))
		})
	}
}
