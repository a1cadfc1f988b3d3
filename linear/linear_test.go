package linear_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/proxkernel/prox/internal/stencil"
	"github.com/proxkernel/prox/internal/testkit"
	"github.com/proxkernel/prox/internal/vec"
	"github.com/proxkernel/prox/kernels"
	"github.com/proxkernel/prox/linear"
	"github.com/proxkernel/prox/space"
)

func normal[T kernels.Scalar](random *rand.Rand, n int) []T {
	x := make([]T, n)
	for i, parts := 0, kernels.Parts(x); i < parts.Len(); i++ {
		parts.Set(i, random.NormFloat64())
	}
	return x
}

func widen[T kernels.Scalar](x []T) []complex128 {
	wide, parts := make([]complex128, len(x)), kernels.Parts(x)
	for i := range wide {
		if kernels.IsComplex[T]() {
			wide[i] = complex(parts.At(2*i), parts.At(2*i+1))
		} else {
			wide[i] = complex(parts.At(i), 0)
		}
	}
	return wide
}

// formula is a map written for clarity.
type formula func(x []complex128) []complex128

func size(shape []int) int {
	n := 1
	for _, length := range shape {
		n *= length
	}
	return n
}

func differences(shape ...int) formula {
	return func(x []complex128) (y []complex128) {
		for axis, length := range shape {
			stride := size(shape[axis+1:])
			for i := range x {
				if y = append(y, 0); i/stride%length < length-1 {
					y[len(y)-1] = x[i+stride] - x[i]
				}
			}
		}
		return y
	}
}

func times[T kernels.Scalar](d []T) formula {
	return func(x []complex128) []complex128 {
		y := widen(d)
		for i := range y {
			y[i] *= x[i]
		}
		return y
	}
}

func pick(indices []int) formula {
	return func(x []complex128) (y []complex128) {
		for _, i := range indices {
			y = append(y, x[i])
		}
		return y
	}
}

func mallat(h []float64, levels int, shape ...int) formula {
	return func(x []complex128) []complex128 {
		for level := range levels {
			for axis, full := range shape {
				y, stride, length := slices.Clone(x), size(shape[axis+1:]), full>>level
				for i := range y {
					inside := full > 1
					for a := range shape {
						inside = inside && i/size(shape[a+1:])%shape[a] < max(shape[a]>>level, 1)
					}
					if !inside {
						continue
					}
					k := i / stride % full
					y[i] = 0
					for m, tap := range h {
						if k >= length/2 {
							tap = h[len(h)-1-m] * float64(1-m%2*2)
						}
						y[i] += complex(tap, 0) * x[i+((2*k+m+1-len(h)/2+len(h)*length)%length-k)*stride]
					}
				}
				x = y
			}
		}
		return x
	}
}

type example[T kernels.Scalar] struct {
	name  string
	a     *linear.Map[T]
	want  formula
	local bool
}

func examples[T kernels.Scalar](random *rand.Rand) (all []example[T]) {
	for _, shape := range [][]int{{1}, {2}, {1500}, {5, 1}, {1, 7}, {700, 2}, {6, 250}, {3, 1, 4, 5}, {5, 70, 3}, {2, 3, 200}} {
		all = append(all, example[T]{fmt.Sprint("gradient", shape), linear.Gradient[T](shape...), differences(shape...), true})
	}
	for _, c := range [][]int{{1, 0, 6}, {1, 1, 2}, {2, 2, 1100}, {10, 3, 8}, {3, 2, 12, 1, 40}, {4, 3, 16, 8}, {2, 1, 4, 6, 10}, {5, 2, 4, 4, 4, 4}, {2, 3, 1}} {
		h, levels, shape := linear.Daubechies(c[0]), c[1], c[2:]
		all = append(all, example[T]{fmt.Sprint("wavelet", c), linear.Wavelet[T](h, levels, shape...), mallat(h, levels, shape...), false})
	}
	const n = 48
	d, weights, slope := normal[T](random, n), normal[T](random, 2*n), differences(6, 8)
	diagonal, gradient, line := linear.Diagonal(d), linear.Gradient[T](6, 8), linear.Gradient[T](n)
	scattered, repeated := random.Perm(n)[:20], []int{3, 7, 3, 3, 0}
	rows := make([]int, 30)
	for i := range rows {
		rows[i] = (i + 35) % n
	}

	start, row := []int{0}, []int(nil)
	for j := range n {
		for range j % 5 * j {
			row = append(row, random.IntN(3))
		}
		start = append(start, len(row))
	}
	values := normal[T](random, len(row))
	product := func(x []complex128) []complex128 {
		y, entries := make([]complex128, 4), widen(values)
		for j := range n {
			for k := start[j]; k < start[j+1]; k++ {
				y[row[k]] += entries[k] * x[j]
			}
		}
		return y
	}
	scaled := func(f formula) formula {
		return func(x []complex128) []complex128 { return times(slices.Repeat([]float64{-3}, len(f(x))))(f(x)) }
	}
	weighted := func(n int) space.Space[T] {
		w := make([]float64, n)
		for i := range w {
			w[i] = math.Exp(random.NormFloat64())
		}
		s, _ := space.Weighted[T](w)
		return s
	}
	haar := linear.Wavelet[T](linear.Daubechies(1), 2, n)
	return append(all, []example[T]{
		{"identity", linear.Identity(weighted(n)), slices.Clone[[]complex128], true},
		{"diagonal", diagonal, times(d), true},
		{"signs", linear.Diagonal([]T{2, -2, 2}), times([]T{2, -2, 2}), true},
		{"scattered", linear.Selection[T](n, scattered), pick(scattered), false},
		{"repeated", linear.Selection[T](n, repeated), pick(repeated), false},
		{"rows", linear.Selection[T](n, rows), pick(rows), false},
		{"none", linear.Selection[T](n, nil), pick(nil), false},
		{"sparse", linear.Sparse(4, n, start, row, values), product, false},
		{"dense", linear.Dense(2, n, weights), func(x []complex128) []complex128 {
			y := make([]complex128, 2)
			for i, entry := range widen(weights) {
				y[i/n] += entry * x[i%n]
			}
			return y
		}, false},
		{"no columns", linear.Dense[T](2, 0, nil), func([]complex128) []complex128 { return []complex128{0, 0} }, false},
		{"scaled gradient", linear.Scale(-3, gradient), scaled(slope), true},
		{"scaled selection", linear.Scale(-3, linear.Selection[T](n, rows)), scaled(pick(rows)), false},
		{"weighted gradient", linear.Chain(linear.Diagonal(weights), gradient), func(x []complex128) []complex128 { return times(weights)(slope(x)) }, true},
		{"second differences", linear.Chain(gradient, line, diagonal), func(x []complex128) []complex128 { return slope(differences(n)(times(d)(x))) }, true},
		{"gradient twice", linear.Chain(linear.Gradient[T](2*n), gradient), func(x []complex128) []complex128 { return differences(2 * n)(slope(x)) }, false},
		{"local stack", linear.Stack(diagonal, gradient, line), func(x []complex128) []complex128 { return slices.Concat(times(d)(x), slope(x), differences(n)(x)) }, true},
		{"stack", linear.Stack(haar, linear.Identity(haar.Domain())), func(x []complex128) []complex128 { return slices.Concat(mallat(linear.Daubechies(1), 2, n)(x), x) }, false},
		{"synthesis", linear.Chain(linear.Adjoint(haar), haar), slices.Clone[[]complex128], false},
		{"between", gradient.Between(weighted(n), weighted(2*n)), slope, false},
	}...)
}

func TestMaps(t *testing.T) {
	testkit.EachTarget(t, func(t *testing.T) {
		t.Run("float32", testMaps[float32])
		t.Run("float64", testMaps[float64])
		t.Run("complex64", testMaps[complex64])
		t.Run("complex128", testMaps[complex128])
	})
}

func testMaps[T kernels.Scalar](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, e := range examples[T](random) {
		a := e.a
		// Passing as a user's map tests the adjoint and every trait.
		if err := linear.New(a.Domain(), a.Range(), a.Apply, a.Adjoint, a.Traits()).Check(a.Domain()); err != nil {
			t.Fatalf("%s: %v", e.name, err)
		}
		x, y := normal[T](random, a.Domain().Len()), normal[T](random, a.Range().Len())
		image, back := slices.Clone(y), slices.Clone(x)
		a.Apply(image, x)
		a.Adjoint(back, y)
		want := e.want(widen(x))
		tolerance := 32 * vec.Epsilon[T]() * vec.Largest(want)
		if !slices.EqualFunc(widen(image), want, func(u, v complex128) bool { return cmplx.Abs(u-v) <= tolerance }) {
			t.Errorf("%s: got %v, want %v", e.name, image, want)
		}
		if gap := a.Range().Inner(image, y) - a.Domain().Inner(x, back); !(math.Abs(gap) <= 32*vec.Epsilon[T]()*a.Range().Norm(image)*a.Range().Norm(y)) {
			t.Errorf("%s: the adjoint is off by %v", e.name, gap)
		}
		if !testkit.Race {
			if count := testkit.AllocsPerRun(2, func() { a.Apply(image, x); a.Adjoint(back, y) }); count != 0 {
				t.Errorf("%s: %v allocations", e.name, count)
			}
		}
		if (a.Stencil() != nil) != e.local {
			t.Errorf("%s: local is %v", e.name, !e.local)
		} else if e.local {
			testBlocks(t, random, e, x, y, image, back)
		}
	}
}

// testBlocks gives a stencil nothing beyond its halo, and wants the same bits however the vector is cut.
func testBlocks[T kernels.Scalar](t *testing.T, random *rand.Rand, e example[T], x, y, image, back []T) {
	s, n := e.a.Stencil(), len(x)
	r := s.Reach()
	cut := func(v []T, lo, hi int) stencil.Window[T] {
		lo, hi = max(lo, 0), min(hi, n)
		w := stencil.Window[T]{Start: lo, Stride: hi - lo}
		for plane := range slices.Chunk(v, n) {
			w.Data = append(w.Data, plane[lo:hi]...)
		}
		w.Data = slices.Clip(w.Data)
		return w
	}
	forward, backward := cut(y, 0, n), cut(x, 0, n)
	s.AddApply(forward, forward, cut(x, 0, n), 0.3, 0, n)
	s.AddAdjoint(backward, backward, cut(y, 0, n), 0.3, 0, n)
	for _, c := range [][3][]T{{forward.Data, y, image}, {backward.Data, x, back}} {
		rest := make([]T, len(c[0]))
		vec.AddScaled(rest, c[1], c[2], 0.3)
		if vec.AddScaled(rest, rest, c[0], -1); !(vec.Largest(rest) <= 32*vec.Epsilon[T]()*vec.Largest(c[0])) {
			t.Errorf("%s: base + a·A·x is off by %v", e.name, vec.Largest(rest))
		}
	}
	for lo, hi := 0, 0; lo < n; lo = hi {
		hi = min(n, lo+1+random.IntN(1+random.IntN(n/4+1)))
		dst := cut(image, lo, hi)
		if s.AddApply(dst, cut(y, 0, n), cut(x, lo-r.Before, hi+r.After), 0.3, lo, hi); !slices.Equal(dst.Data, cut(forward.Data, lo, hi).Data) {
			t.Errorf("%s: A·x differs on [%d, %d)", e.name, lo, hi)
		}
		dst = cut(back, lo, hi)
		if s.AddAdjoint(dst, cut(x, 0, n), cut(y, lo-r.After, hi+r.Before), 0.3, lo, hi); !slices.Equal(dst.Data, backward.Data[lo:hi]) {
			t.Errorf("%s: A*·y differs on [%d, %d)", e.name, lo, hi)
		}
	}
}

func TestTraits(t *testing.T) {
	haar, rows := linear.Wavelet[float64](linear.Daubechies(1), 1, 4), linear.Selection[float64](4, []int{2, 0})
	for i, c := range []struct {
		a                        *linear.Map[float64]
		square, tight, isometric float64
	}{
		{linear.Gradient[float64](2, 3, 1), 5, 0, 0},
		{linear.Diagonal([]float64{1, -3}), 9, 0, 0},
		{linear.Diagonal([]float64{3, -3}), 9, 9, 9},
		{linear.Selection[float64](4, []int{1, 2, 1}), 2, 0, 0},
		{linear.Scale(2, linear.Chain(rows, haar)), 4, 4, 0},
		{linear.Adjoint(linear.Stack(haar, haar)), 2, 2, 0},
		{linear.Stack(haar, linear.Sparse(1, 4, make([]int, 5), nil, []float64{})), 0, 0, 0},
		{linear.Scale(1e200, linear.Scale(1e200, haar)), 0, 0, 0},
	} {
		got := c.a.Traits()
		if math.Abs(got.NormBound-math.Sqrt(c.square)) > 1e-15 || got.Tight != c.tight || got.Isometric != c.isometric || !got.Concurrent {
			t.Errorf("map %d has %+v, want %+v", i, got, c)
		}
	}
	if own := linear.New(haar.Domain(), haar.Range(), haar.Apply, haar.Adjoint, linear.Traits{}); linear.Stack(haar, linear.Chain(haar, own)).Traits().Concurrent {
		t.Error("a user's map is called concurrently without saying that it may be")
	}
}

func TestDaubechiesFilters(t *testing.T) {
	root, unit := math.Sqrt(3), 4*math.Sqrt2
	if got := linear.Daubechies(2); !slices.EqualFunc(got, []float64{1 + root, 3 + root, 3 - root, 1 - root},
		func(u, v float64) bool { return math.Abs(u-v/unit) < 1e-15 }) {
		t.Errorf("the filter of two moments is %v", got)
	}
	for k := 1; k <= 10; k++ {
		h := linear.Daubechies(k)
		for j := range k {
			moment, overlap := 0.0, -float64(max(1-j, 0))
			for m, v := range h {
				moment += float64(1-m%2*2) * v * math.Pow(float64(m)/float64(k)-1, float64(j))
				if m >= 2*j {
					overlap += v * h[m-2*j]
				}
			}
			if math.Abs(moment) > 4e-15 || math.Abs(overlap) > 4e-15 {
				t.Errorf("filter %d: moment %d is %v, and the shift by %d is off by %v", k, j, moment, 2*j, overlap)
			}
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	in := space.Euclidean[float32](4)
	weighted, _ := space.Weighted[float32]([]float64{1, 2, 3, 4})
	g, haar := linear.Gradient[float32](4), linear.Daubechies(1)
	own := func(apply, adjoint func(dst, x []float32), traits linear.Traits) *linear.Map[float32] {
		return linear.New(in, in, apply, adjoint, traits)
	}
	double := linear.Scale(2, linear.Identity(in)).Apply
	for want, a := range map[string]*linear.Map[float32]{
		"the map is nil":                 nil,
		"not made by a constructor":      {},
		"no axis":                        linear.Gradient[float32](),
		"shape[1] is 0":                  linear.Gradient[float32](4, 0),
		"overflows":                      linear.Gradient[float32](math.MaxInt, 2),
		"takes 5 elements":               linear.Gradient[float32](5),
		"inner product is not that":      linear.Identity(weighted),
		"d[1] is +Inf":                   linear.Diagonal([]float32{1, float32(math.Inf(1))}),
		"indices[1] is 4":                linear.Selection[float32](4, []int{0, 4}),
		"2 × 4, but data has 3":          linear.Dense(2, 4, make([]float32, 3)),
		"start must rise":                linear.Sparse(1, 2, []int{0, 2, 1}, []int{0}, []float32{1}),
		"row[0] is 1":                    linear.Sparse(1, 1, []int{0, 1}, []int{1}, []float32{1}),
		"cannot be halved 70 times":      linear.Wavelet[float32](haar, 70, 4),
		"not orthonormal":                linear.Wavelet[float32]([]float64{0.5, 0.5}, 1, 4),
		"Chain: map 0 takes 4 elements":  linear.Chain(g, linear.Gradient[float32](2, 2)),
		"Stack: map 1: linear: Gradient": linear.Stack(g, linear.Gradient[float32](-1)),
		"no maps":                        linear.Stack[float32](),
		"factor is 1e+50":                linear.Scale(1e50, g),
		"range differ in length":         g.Between(weighted, space.Euclidean[float32](3)),
		"apply or adjoint is nil":        own(g.Apply, nil, linear.Traits{}),
		"must be the adjoint":            linear.Stack(g, linear.Chain(g, own(g.Apply, g.Apply, linear.Traits{}))),
		"inner products of the two":      linear.New(in, weighted, g.Apply, g.Adjoint, linear.Traits{}),
		"does not overwrite":             own(g.Apply, func(dst, _ []float32) { dst[0]++ }, linear.Traits{}),
		"changes its argument":           own(func(dst, x []float32) { copy(dst, x); clear(x) }, g.Adjoint, linear.Traits{}),
		"A·A* multiplies by 4":           own(double, double, linear.Traits{Tight: 1}),
		"A*·A misses":                    own(g.Apply, g.Adjoint, linear.Traits{Isometric: 1}),
		"the norm is at least":           own(g.Apply, g.Adjoint, linear.Traits{NormBound: 1.7}),
	} {
		if err := a.Check(in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	x := make([]float32, 7)
	for want, call := range map[string]func(){
		"overlaps":      func() { g.Apply(x[:4], x[3:]) },
		"a dst of 3":    func() { g.Adjoint(x[:3], x[3:]) },
		"shape[0] is 0": func() { linear.Gradient[float32](0).Apply(nil, nil) },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got the panic %s, want %q", got, want)
				}
			}()
			call()
		}()
	}
}

// The usual mistake in a divergence is at the boundary, which is a small part of an image.
func TestAdjointThatIsWrongInOneRowIsRefused(t *testing.T) {
	const side = 256
	g := linear.Gradient[float32](side, side)
	wrong := linear.New(g.Domain(), g.Range(), g.Apply, func(dst, y []float32) {
		g.Adjoint(dst, y)
		for i := side * (side - 1); i < side*side; i++ {
			dst[i] -= y[i]
		}
	}, linear.Traits{})
	if wrong.Check(g.Domain()) == nil {
		t.Error("it passed")
	}
}
